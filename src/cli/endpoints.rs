//! Says in plain words what a source or a sink does, for `check`.

use crate::config::units::size;
use crate::config::{
    Concurrency, Delivery, Encoding, ForwardSink, HttpSink, Listen, Remote, Sink, SinkKind, Source,
    SourceKind, WhenDown,
};

pub fn source(Source { kind, decoding }: &Source) -> String {
    match kind {
        SourceKind::Stdin => format!("stdin, as {decoding}"),
        SourceKind::File { path } => format!("the file {}, as {decoding}", path.display()),
        SourceKind::Tcp(on) => format!("TCP clients on {}, as {decoding}", listen(on)),
        SourceKind::Http { listen: on, token } => {
            format!(
                "HTTP requests on {}{}, as {decoding}",
                listen(on),
                when(token.is_some(), ", with the token")
            )
        }
        SourceKind::Forward { listen: on, dedupe } => {
            format!("Forward clients on {}{}", listen(on), when(*dedupe, "; a repeated chunk is taken once"))
        }
    }
}

pub fn sink(Sink { id, kind, delivery }: &Sink) -> Vec<String> {
    let job = match kind {
        SinkKind::Stdout => "writes to stdout".into(),
        SinkKind::File { path } => format!("appends to the file {}", path.display()),
        SinkKind::Tcp(to) => format!("sends over TCP to {}", remote(to)),
        SinkKind::Http(HttpSink { remote: to, compression, encoding, .. }) => {
            let body = if *encoding == Encoding::Ndjson { "lines" } else { "JSON arrays" };
            let compression = compression.map(|how| format!(", compressed with {}", how.name()));
            format!("posts {body} to {}{}", remote(to), compression.unwrap_or_default())
        }
        SinkKind::Forward(ForwardSink { remote: to, tag, require_ack, retain_metadata }) => format!(
            "forwards to {}, {} acks{}; events with no tag get `{tag}`",
            remote(to),
            if *require_ack { "with" } else { "without" },
            when(*retain_metadata, ", keeping Fluent Bit's metadata"),
        ),
    };
    let drops = when(delivery.when_down == WhenDown::Drop, "; while it is down, its events are dropped");
    let mut lines = vec![format!("{id}: {job}{drops}")];
    lines.extend(kind.remote().map(|_| format!("{id}: {}", requests(delivery))));
    lines
}

fn requests(Delivery { concurrency, max_request, dead_letter, .. }: &Delivery) -> String {
    let at_a_time = match concurrency {
        Concurrency::Fixed(1) => "one request at a time".into(),
        Concurrency::Fixed(count) => format!("{count} requests at a time"),
        Concurrency::Auto => "as many requests at a time as the receiver keeps up with".into(),
    };
    let events = (max_request.events < usize::MAX).then(|| format!(" and {} events", max_request.events));
    let rejected = dead_letter.as_ref().map(|path| format!("is appended to {}", path.display()));
    format!(
        "{at_a_time}, of at most {}{}; what is rejected for good {}",
        size(max_request.bytes as u128),
        events.unwrap_or_default(),
        rejected.as_deref().unwrap_or("is lost, and counted"),
    )
}

fn listen(Listen { address, tls }: &Listen) -> String {
    let demands_certificates = tls.as_ref().is_some_and(|tls| tls.ca_file.is_some());
    format!(
        "{address}{}{}",
        when(tls.is_some(), " over TLS"),
        when(demands_certificates, " with client certificates")
    )
}

fn remote(remote: &Remote) -> String {
    format!("{remote}{}", when(remote.tls.is_some(), " over TLS"))
}

fn when(is_so: bool, words: &str) -> &str {
    if is_so { words } else { "" }
}
