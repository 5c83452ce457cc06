//! Writes a connection's acks in order, each once its events are settled.

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::timeout;

use crate::flow::Charge;
use crate::limits::UNFINISHED_MESSAGE;
use crate::source::tab::Settled;

const MOST_OWED: usize = 1024;

pub struct Owed {
    pub acks: Vec<u8>,
    pub settled: Settled,
    pub _charge: Charge,
}

pub fn channel() -> (Sender<Owed>, Receiver<Owed>) {
    mpsc::channel(MOST_OWED)
}

/// Ends early if an ack cannot be given, so that the sender tries again. Returns whether any was.
pub async fn write_all(mut owed: Receiver<Owed>, output: &mut (impl AsyncWrite + Unpin)) -> bool {
    let mut has_acked = false;
    while let Some(Owed { acks, settled, _charge }) = owed.recv().await
        && settled.await.is_ok()
    {
        let write = async { output.write_all(&acks).await.and(output.flush().await) };
        let Ok(Ok(())) = timeout(UNFINISHED_MESSAGE, write).await else { break };
        has_acked = true;
    }
    has_acked
}
