//! TLS on each protocol, from one logweir's sink to another's source.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{numbers, start};
use crate::harness::{Sandbox, Worker, events};

const PROTOCOLS: [&str; 3] = ["tcp", "http", "forward"];
pub const SERVER: &str = "crt_file: server.crt, key_file: server.key";
const CLIENT: &str = "crt_file: client.crt, key_file: client.key";

/// `ca` vouches for `server`, at 127.0.0.1 and logs.test, and for `client`. `other-ca` does for `stranger`.
pub fn with_certificates() -> Sandbox {
    let sandbox = Sandbox::new();
    for (authority, subjects) in [("ca", &["server", "client"][..]), ("other-ca", &["stranger"])] {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, authority);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        sandbox.write(&format!("{authority}.crt"), issuer.pem());
        for subject in subjects {
            let key = KeyPair::generate().unwrap();
            let params = CertificateParams::new(["127.0.0.1".into(), "logs.test".into()]).unwrap();
            sandbox.write(&format!("{subject}.crt"), params.signed_by(&key, &issuer).unwrap().pem());
            sandbox.write(&format!("{subject}.key"), key.serialize_pem());
        }
    }
    sandbox
}

pub fn receiver(sandbox: &Sandbox, protocol: &str, tls: Option<&str>) -> Worker {
    let tls = tls.map(|keys| format!("tls: {{{keys}}}")).unwrap_or_default();
    start(sandbox, &format!("sources: [{{type: {protocol}, address: '127.0.0.1:0', {tls}}}]"))
}

fn sender(sandbox: &Sandbox, receiver: &Worker, protocol: &str, tls: Option<&str>) -> Worker {
    let address = receiver.address(protocol);
    let target = match protocol {
        "http" => format!("url: 'http{}://{address}'", if tls.is_some() { "s" } else { "" }),
        _ => format!("address: '{address}'"),
    };
    let tls = tls.map(|keys| format!("tls: {{{keys}}}")).unwrap_or_default();
    start(sandbox, &format!("shutdown_timeout: 100ms\nsinks: [{{type: {protocol}, {target}, {tls}}}]"))
}

#[test]
fn events_pass_with_and_without_client_certificates() {
    let sandbox = with_certificates();
    // As an editor on Windows saves it.
    sandbox.write("ca.crt", format!("\u{feff}{}", sandbox.read("ca.crt").replace('\n', "\r\n")));
    for protocol in PROTOCOLS {
        for (demand, offer) in [("", "server_name: logs.test"), ("ca_file: ca.crt", CLIENT)] {
            let receiver = receiver(&sandbox, protocol, Some(&format!("{SERVER}, {demand}")));
            let mut sender =
                sender(&sandbox, &receiver, protocol, Some(&format!("ca_file: ca.crt, {offer}")));
            sender.feed(events("api", 0..20_000));
            let sent = sender.finish().exited(0);
            receiver.wait_for_lines(20_000);
            let received = receiver.terminate().exited(0);
            assert!(numbers(received.text()).into_iter().eq(0..20_000), "{protocol}");
            assert!(!(sent.stderr + &received.stderr).contains("warning"), "{protocol}: {}", received.stderr);
        }
    }
}

#[test]
fn a_failed_handshake_is_reported_by_both_sides_and_harms_no_other_sender() {
    let sandbox = with_certificates();
    let (good, wrong_ca) = (format!("ca_file: ca.crt, {CLIENT}"), format!("ca_file: other-ca.crt, {CLIENT}"));
    let wrong_name = format!("{good}, server_name: other.test");
    for protocol in PROTOCOLS {
        let receiver = receiver(&sandbox, protocol, Some(&format!("{SERVER}, ca_file: ca.crt")));
        for (tls, at_sender, at_receiver) in [
            ("ca_file: ca.crt", "CertificateRequired", "peer sent no certificates"),
            ("ca_file: ca.crt, crt_file: stranger.crt, key_file: stranger.key", "UnknownCA", "UnknownIssuer"),
            (&wrong_ca, "UnknownIssuer", "UnknownCA"),
            (&wrong_name, "not valid for name", "BadCertificate"),
        ] {
            let mut sender = sender(&sandbox, &receiver, protocol, Some(tls));
            sender.feed("refused\n");
            sender.wait_for_stderr("cannot send");
            receiver.wait_for_stderr(at_receiver);
            let run = sender.terminate();
            assert!(run.stderr.contains(at_sender), "{protocol}: {}", run.stderr);
            // With no acks, a refusal that is slow to come finds the event counted as sent.
            assert!(protocol == "tcp" || run.count("undelivered") == 1);
        }
        let mut sender = sender(&sandbox, &receiver, protocol, Some(&good));
        sender.feed(events("api", 0..1));
        sender.finish().exited(0);
        let run = receiver.terminate().exited(0);
        assert!(numbers(run.text()) == [0] && run.count("refused") >= 4, "{}", run.report);
    }
}

#[test]
fn tls_on_one_side_only_is_named_with_its_fix() {
    let sandbox = with_certificates();
    for protocol in PROTOCOLS {
        for (source, sink, fix) in [
            (Some(SERVER), None, "turn TLS on in the sender"),
            (None, Some("ca_file: ca.crt"), "give the source `tls`"),
        ] {
            let receiver = receiver(&sandbox, protocol, source);
            let mut sender = sender(&sandbox, &receiver, protocol, sink);
            sender.feed("refused\n");
            receiver.wait_for_stderr(fix);
            assert_eq!(receiver.terminate().exited(0).count("received"), 0);
        }
    }
}

#[test]
fn a_wrong_file_is_exit_2_and_no_key_is_printed() {
    let sandbox = with_certificates();
    let key = sandbox.read("server.key");
    sandbox.write("damaged.key", key.replace("-----END", "!"));
    for (tls, problem) in [
        ("crt_file: missing.crt, key_file: server.key", "tls.crt_file missing.crt"),
        ("crt_file: server.key, key_file: server.key", "holds no certificate"),
        ("crt_file: server.crt, key_file: damaged.key", "holds no private key"),
        ("crt_file: server.crt, key_file: client.key", "give the key of the first certificate"),
        (&format!("{SERVER}, ca_file: server.key"), "tls.ca_file server.key"),
    ] {
        let run = receiver(&sandbox, "tcp", Some(tls)).wait().exited(2);
        assert!(
            run.stderr.contains(problem) && !run.stderr.contains(key.lines().nth(1).unwrap()),
            "{}",
            run.stderr
        );
    }
}
