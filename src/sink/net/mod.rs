//! What the network sinks share: opening a connection, and sending many requests on one.

mod dialer;
mod pipelined;
mod proxy;
mod writer;

use std::error::Error;
use std::io;
use std::time::Duration;

pub use dialer::{Dialer, Socket};
pub use pipelined::{Channel, Pipelined, PipelinedProtocol};
use tokio::time::timeout;
pub use writer::Writer;

pub async fn within<T>(
    limit: Duration,
    what: &str,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no {what} within {limit:?}"));
    timeout(limit, work).await.map_err(late)?
}

/// hyper's own message leaves out the cause, such as a refused certificate.
pub fn with_cause(error: hyper::Error) -> io::Error {
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    io::Error::other(cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")))
}
