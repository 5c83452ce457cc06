//! Where events come from: one file for each transport, and the intake that they share.

mod decode;
mod draining;
mod intake;
mod listener;
mod local;
mod reading;
mod stream;
mod tcp;

pub use intake::Intake;
pub use local::{OVERLONG_LINES_NAMED, overlong_message};
pub use stream::{LocalStream, name_of};

use crate::config::{Source, SourceKind};

/// Starts every source. The input has ended once they have all dropped their intake.
///
/// Files and stdin are read one after another, on `threads` threads.
pub async fn start(sources: &[Source], threads: usize, intake: Intake) -> Result<(), String> {
    let (mut listeners, mut locals) = (Vec::new(), Vec::new());
    for source in sources {
        match &source.kind {
            SourceKind::Stdin | SourceKind::File { .. } => locals.push(source.clone()),
            SourceKind::Tcp { address } => {
                listeners.push((listener::Listener::bind("tcp", address).await?, source))
            }
        }
    }
    for (listener, source) in listeners {
        tokio::spawn(tcp::serve(listener, source.format.clone(), intake.clone()));
    }
    local::start(locals, threads, intake).map_err(|error| format!("cannot start reading: {error}"))
}
