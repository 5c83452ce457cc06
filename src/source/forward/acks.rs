//! Writes a connection's acks in order, each once its events are delivered or dropped.

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::fixed_limits::UNFINISHED_MESSAGE;
use crate::memory::Charge;
use crate::source::abandoned::AbandonedRequests;
use crate::source::ack::Completion;
use crate::source::fingerprint::Fingerprint;

const MAX_PENDING: usize = 1024;

/// Encoded acks that are written once `completion` succeeds.
pub struct PendingAcks {
    pub acks: Vec<u8>,
    /// Identify the chunks if the sender leaves and sends them again. Empty with `dedupe`, which does that.
    pub fingerprints: Vec<Fingerprint>,
    pub completion: Completion,
    pub _charge: Charge,
}

pub fn channel() -> (Sender<PendingAcks>, Receiver<PendingAcks>) {
    mpsc::channel(MAX_PENDING)
}

/// Ends early if an ack cannot be sent, so that the sender retries. Returns whether it sent any.
pub async fn write_all(
    mut queue: Receiver<PendingAcks>,
    output: &mut (impl AsyncWrite + Unpin),
    sender_left: &CancellationToken,
    abandoned: &AbandonedRequests,
) -> bool {
    let mut has_acked = false;
    while let Some(mut pending) = queue.recv().await {
        let write = async {
            let write = async { output.write_all(&pending.acks).await.and(output.flush().await) };
            abandoned.watch(pending.completion.wait()).await
                && matches!(timeout(UNFINISHED_MESSAGE, write).await, Ok(Ok(())))
        };
        if sender_left.run_until_cancelled(write).await != Some(true) {
            queue.close();
            for PendingAcks { fingerprints, completion, .. } in
                std::iter::successors(Some(pending), |_| queue.try_recv().ok())
            {
                fingerprints.into_iter().for_each(|chunk| abandoned.insert(chunk, completion.clone()));
            }
            break;
        }
        has_acked = true;
    }
    has_acked
}
