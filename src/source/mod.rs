//! Where events come from: one file or folder for each transport, and the intake that they share.

mod abandoned;
mod ack;
mod decode;
mod draining;
mod entrance;
mod fingerprint;
mod forward;
mod http;
mod intake;
mod listener;
mod local;
mod reading;
mod repeats;
mod stream;
mod tcp;

use std::pin::Pin;
use std::sync::Arc;

use bytesize::ByteSize;
pub use intake::{Intake, QUEUED_BATCHES};
use listener::Listener;
pub use local::{OVERLONG_LINES_NAMED, overlong_message};
use repeats::Repeats;
pub use stream::{LocalStream, name_of};
use tokio::sync::watch;

use crate::config::{Pipeline, SinkKind, SourceKind};
use crate::wire::Protocol;

/// Starts every source. The input has ended once they have all dropped their intake, which a
/// connection does only after its last acknowledgement.
///
/// Files and stdin are read one after another, on `threads` threads.
pub async fn start(
    running: &watch::Receiver<Arc<Pipeline>>,
    threads: usize,
    intake: Intake,
) -> Result<(), String> {
    let pipeline = running.borrow().clone();
    let keeps_records = pipeline.all_sinks().any(|sink| matches!(sink.kind, SinkKind::Forward(_)));
    // None is served until all are bound.
    let (mut servers, mut locals) = (Vec::<Pin<Box<dyn Future<Output = ()> + Send>>>::new(), Vec::new());
    let repeats = Repeats::new();
    for (index, source) in pipeline.sources.iter().enumerate() {
        let bind = |protocol, listen| Listener::bind(protocol, listen, &intake.ledger);
        let (format, intake) = (source.format.clone(), intake.clone());
        match &source.kind {
            SourceKind::Stdin | SourceKind::File { .. } => locals.push(source.clone()),
            SourceKind::Tcp(listen) => {
                servers.push(Box::pin(tcp::serve(bind(Protocol::Lines, listen).await?, format, intake)));
            }
            SourceKind::Http { listen, .. } => {
                let (listener, running) = (bind(Protocol::Http, listen).await?, running.clone());
                let token = Box::new(move || running.borrow().sources[index].kind.token().cloned());
                servers.push(Box::pin(http::serve(listener, format, token, repeats.clone(), intake)));
            }
            SourceKind::Forward { listen, dedupe } => {
                let (listener, repeats) =
                    (bind(Protocol::Forward, listen).await?, dedupe.then(|| repeats.clone()));
                servers.push(Box::pin(forward::serve(listener, repeats, keeps_records, intake)));
            }
        }
    }
    servers.into_iter().for_each(|server| drop(tokio::spawn(server)));
    local::start(locals, threads, intake).map_err(|error| format!("cannot start reading: {error}"))
}

/// Completes "refused…".
fn overlong_lines(max_line_bytes: usize) -> String {
    format!(
        "a line longer than max_line_bytes ({}); raise it to let such lines in",
        ByteSize(max_line_bytes as u64)
    )
}
