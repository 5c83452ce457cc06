//! TLS to a server, a cluster and Sentinel.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::server::{Redis, free_port};
use super::{Fleet, TEN, assert_outage, cluster, pipeline, throttle};
use crate::harness::{Sandbox, events};

/// Two workers see each other. They may take several attempts, since a debug build's handshake is slow.
fn assert_reached(store: &str) {
    Fleet::start(2, store, &throttle(TEN));
}

/// An authority, and for each name a certificate that has only that name.
struct Certificates(Sandbox);

impl Certificates {
    fn new() -> Self {
        let (sandbox, mut params) = (Sandbox::new(), CertificateParams::default());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "ca");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        sandbox.write("ca.crt", issuer.pem());
        for name in ["localhost", "127.0.0.1", "other.test"] {
            let (key, params) =
                (KeyPair::generate().unwrap(), CertificateParams::new([name.into()]).unwrap());
            sandbox.write(&format!("{name}.crt"), params.signed_by(&key, &issuer).unwrap().pem());
            sandbox.write(&format!("{name}.key"), key.serialize_pem());
        }
        Self(sandbox)
    }

    fn files(&self, name: &str) -> [String; 3] {
        ["ca.crt", &format!("{name}.crt"), &format!("{name}.key")]
            .map(|it| self.0.path(it).display().to_string())
    }

    /// A server's settings. By default it demands a client certificate.
    fn settings(&self, name: &str, port: u16) -> [(&str, String); 4] {
        let [ca, crt, key] = self.files(name);
        [
            ("tls-port", port.to_string()),
            ("tls-ca-cert-file", ca),
            ("tls-cert-file", crt),
            ("tls-key-file", key),
        ]
    }

    /// A server, and its port for TLS.
    fn serve(&self, name: &str, start: fn(&[&str]) -> Redis, more: &[&str]) -> (Redis, u16) {
        let port = free_port();
        let options = self.settings(name, port).map(|(key, value)| [format!("--{key}"), value]).concat();
        (start(&options.iter().map(String::as_str).chain(more.iter().copied()).collect::<Vec<_>>()), port)
    }

    fn store(&self, url: &str, more: &str) -> String {
        let [ca, crt, key] = self.files("other.test");
        format!("{{urls: ['{url}'], tls: {{ca_file: {ca}, crt_file: {crt}, key_file: {key}, {more}}}}}")
    }
}

#[test]
#[ignore = "needs redis-server"]
fn tls_works_with_a_trusted_certificate_only() {
    let (sandbox, port) = (Sandbox::new(), free_port().to_string());
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    sandbox.write("crt", issued.cert.pem()).write("key", issued.signing_key.serialize_pem());
    let [crt, key] = ["crt", "key"].map(|name| sandbox.path(name).display().to_string());
    let _redis = Redis::start(&[
        "--tls-port",
        &port,
        "--tls-cert-file",
        &crt,
        "--tls-key-file",
        &key,
        "--tls-auth-clients",
        "no",
    ]);
    let url = format!("rediss://127.0.0.1:{port}");
    assert_outage(&url, "invalid peer certificate");

    sandbox.write("p.yaml", pipeline(&url, &throttle(TEN)));
    let worker = sandbox.start_with(&["-c", "p.yaml"], |command| {
        command.env("SSL_CERT_FILE", &crt).env_remove("SSL_CERT_DIR")
    });
    worker.api().wait_for_metric("logweir_store_workers", 1);
}

#[test]
fn a_system_without_roots_is_an_outage() {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", pipeline(&format!("rediss://127.0.0.1:{}", free_port()), &throttle(TEN)));
    let mut worker = sandbox.start_with(&["-c", "p.yaml"], |command| {
        command.env("SSL_CERT_FILE", "/dev/null").env_remove("SSL_CERT_DIR")
    });
    worker.feed(events("api", 0..50));
    let finished = worker.finish().exited(0);
    assert!(finished.stderr.contains("trusts no certificates"), "{}", finished.stderr);
    assert_eq!(finished.count("sent"), 10);
}

#[test]
#[ignore = "needs redis-server"]
fn a_client_certificate_is_presented_and_the_server_s_name_is_checked() {
    let certificates = Certificates::new();
    let (_redis, port) = certificates.serve("localhost", Redis::start, &[]);
    let [by_name, by_address] = ["localhost", "127.0.0.1"].map(|host| format!("rediss://{host}:{port}"));
    let [ca, ..] = certificates.files("localhost");
    assert_outage(&format!("{{urls: '{by_name}', tls: {{ca_file: {ca}}}}}"), "`crt_file` and `key_file`");
    assert_outage(&certificates.store(&by_address, ""), "not valid for name");
    assert_outage(&certificates.store(&by_name, "server_name: other.test"), "not valid for name");
    assert_reached(&certificates.store(&by_name, ""));
    assert_reached(&certificates.store(&by_address, "server_name: localhost"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_node_that_is_named_by_address_needs_a_certificate_for_that_or_for_the_url_s_host() {
    let certificates = Certificates::new();
    for name in ["localhost", "127.0.0.1", "other.test"] {
        let [(owner, _), (entrance, port)] = [name, "localhost"]
            .map(|name| certificates.serve(name, cluster::node, &["--tls-cluster", "yes"]));
        cluster::join(&owner, &entrance);
        let store = certificates.store(&format!("rediss://localhost:{port}"), "");
        match name {
            "other.test" => assert_outage(&store, "not valid for name"),
            _ => assert_reached(&store),
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn tls_covers_the_sentinels_and_the_master() {
    let (certificates, port) = (Certificates::new(), free_port());
    let (_master, master_port) = certificates.serve("localhost", Redis::start, &[]);
    let mut lines =
        certificates.settings("localhost", port).map(|(key, value)| format!("{key} {value}")).to_vec();
    lines.extend(["tls-replication yes".into(), format!("sentinel monitor main 127.0.0.1 {master_port} 1")]);
    let _sentinel = Redis::sentinel(&lines);
    for scheme in ["redis", "rediss"] {
        let url = format!("{scheme}+sentinel://localhost:{port}/main");
        assert_reached(&certificates.store(&url, ""));
    }
}
