//! What browsers may do. The headers are those that they send.

use serde_json::json;

use super::{NOISY, THROTTLE, start};
use crate::harness::Sandbox;

#[test]
fn only_a_page_of_the_api_s_own_origin_is_served() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, "");
    let own = format!("http://{}", api.address);
    for (name, value) in [
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", &own.replace("127.0.0.1", "localhost")),
        ("Origin", "https://site.example"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "same-site"),
        ("Sec-Fetch-Site", "cross-site"),
    ] {
        let page = api.with(name, value);
        page.send("PATCH", NOISY, json!({"threshold": 1})).refused(403, name);
        for (method, path) in [("GET", "/v1/overview"), ("GET", "/metrics"), ("OPTIONS", NOISY)] {
            let reply = page.send(method, path, "");
            let headers = &reply.refused(403, name).headers;
            assert!(headers.keys().all(|name| !name.as_str().starts_with("access-control")));
        }
    }
    let proxied = api.with("Origin", "https://logs.example");
    for allowed in [
        api.with("Origin", &own),
        api.with("Sec-Fetch-Site", "none"),
        api.with("Sec-Fetch-Site", "cross-site").with("Sec-Fetch-Dest", "document"),
        proxied.with("Sec-Fetch-Site", "same-origin"),
        proxied.with("X-Forwarded-Host", "logs.example"),
    ] {
        let reply = allowed.send("GET", NOISY, "");
        assert_eq!(reply.ok()["threshold"], 10);
        assert_eq!(
            ["cache-control", "x-content-type-options"].map(|it| reply.header(it)),
            ["no-store", "nosniff"]
        );
    }
}

#[test]
fn with_a_token_another_origin_needs_it_and_is_granted_no_cors() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, "api: {address: '127.0.0.1:0', token: t}");
    let page = api.with("Origin", "https://site.example").with("Sec-Fetch-Site", "cross-site");
    for (method, path, status) in
        [("OPTIONS", NOISY, 401), ("GET", "/v1/overview", 401), ("GET", "/metrics", 200)]
    {
        let reply = page.send(method, path, "");
        assert_eq!(reply.status, status, "{path}");
        assert!(reply.headers.keys().all(|name| !name.as_str().starts_with("access-control")));
        assert_eq!(reply.header("cross-origin-resource-policy"), "same-origin");
    }
    page.with("Authorization", "Bearer t").send("PATCH", NOISY, json!({"threshold": 1})).ok();
}

#[test]
fn a_browser_that_dns_rebinding_may_have_sent_needs_the_token_for_metrics() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, "api: {address: '127.0.0.1:0', token: t}");
    let (browser, name) = (api.with("Accept-Language", "en"), "site.example:9686");
    browser.with("Host", name).send("GET", "/metrics", "").refused(401, "Bearer");
    browser.with("Host", name).with("Authorization", "Bearer t").metrics();
    browser.with("Host", "192.0.2.1:9686").metrics();
    api.with("Host", name).metrics();
}

#[test]
fn open_dashboards_leave_reads_for_ctl() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, "api: {address: '127.0.0.1:0', reads_per_minute: 10}");
    let browser = api.with("Accept-Language", "en");
    (0..8).for_each(|_| drop(browser.get(NOISY)));
    browser.send("GET", NOISY, "").refused(429, "dashboards");
    api.send("GET", "/v1/overview", "").refused(429, "dashboards");
    assert_ne!(browser.send("GET", "/", "").status, 429);
    browser.send("PATCH", NOISY, json!({"threshold": 1})).ok();
    api.get(NOISY);
    api.with("Accept-Language", "*").get(NOISY);
    api.send("GET", NOISY, "").refused(429, "used up");
}
