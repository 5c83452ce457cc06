//! Tells from the headers that browsers set whether a request comes from another site's page.

use std::net::Ipv4Addr;

use axum::http::HeaderMap;

use crate::config::is_loopback;

fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    headers.get_all(name).iter().map(|value| value.to_str().unwrap_or_default())
}

/// After DNS rebinding, a page's requests carry its own site's name in Host.
pub fn has_loopback_host(headers: &HeaderMap) -> bool {
    values(headers, "host").all(is_loopback)
}

/// The header that shows a page of another origin, if one does. Another port is another origin.
pub fn foreign_header(headers: &HeaderMap) -> Option<&'static str> {
    let is = |name, wanted: &str| values(headers, name).eq([wanted]);
    // A page cannot read what a link to the API opens.
    let is_link = is("sec-fetch-dest", "document") && !headers.contains_key("origin");
    if !is_link && values(headers, "sec-fetch-site").any(|site| !matches!(site, "same-origin" | "none")) {
        return Some("Sec-Fetch-Site");
    }
    // A proxy may have changed Host. A page cannot add X-Forwarded-Host without CORS, which is never granted.
    let is_own = |origin: &str| {
        let authority = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        let mut hosts = values(headers, "host").chain(values(headers, "x-forwarded-host"));
        authority.is_some_and(|authority| hosts.any(|host| host.eq_ignore_ascii_case(authority)))
    };
    (!is("sec-fetch-site", "same-origin") && !values(headers, "origin").all(is_own)).then_some("Origin")
}

/// Browsers always send Accept-Language, and a page cannot take it away. curl and scrapers send none.
fn is_browser(headers: &HeaderMap) -> bool {
    headers.contains_key("accept-language")
}

/// Tells a person's browser from Node's `fetch`, which sends `*`.
pub fn names_a_language(headers: &HeaderMap) -> bool {
    values(headers, "accept-language").any(|languages| languages != "*")
}

/// Whether a browser has come by a name that DNS rebinding could have pointed here. That takes plain HTTP, over
/// which browsers send no Sec-Fetch headers.
pub fn may_be_rebound(headers: &HeaderMap) -> bool {
    let is_address = |host: &str| {
        host.starts_with('[') || host.split(':').next().is_some_and(|it| it.parse::<Ipv4Addr>().is_ok())
    };
    is_browser(headers)
        && !headers.contains_key("sec-fetch-mode")
        && !values(headers, "host").all(|host| is_loopback(host) || is_address(host))
}
