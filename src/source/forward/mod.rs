//! The `forward` source. A connection is read on while its earlier messages wait for their acks.

mod acks;
mod read_ahead;
mod reader;

use std::net::SocketAddr;
use std::sync::Arc;

use read_ahead::ReadAhead;
use reader::Reader;
use tokio_util::sync::CancellationToken;

use super::Intake;
use super::abandoned::AbandonedRequests;
use super::entrance::{Connection, Entrance, close_gently};
use super::listener::Listener;
use super::repeats::Repeats;
use crate::flow::Run;

struct Server {
    entrance: Arc<Entrance>,
    /// With `dedupe`.
    repeats: Option<Arc<Repeats>>,
    abandoned: AbandonedRequests,
    /// Only a Forward sink has a use for the MessagePack.
    keeps_records: bool,
    intake: Intake,
}

pub async fn serve(listener: Listener, repeats: Option<Arc<Repeats>>, keeps_records: bool, intake: Intake) {
    let server = Arc::new(Server {
        entrance: listener.entrance.clone(),
        repeats,
        abandoned: AbandonedRequests::default(),
        keeps_records,
        intake: intake.clone(),
    });
    listener
        .serve_runs(&intake, move |connection, run, peer| converse(server.clone(), connection, run, peer))
        .await;
}

async fn converse(server: Arc<Server>, connection: Connection, run: Run, peer: SocketAddr) {
    server.abandoned.catch_up().await;
    let (input, mut output) = tokio::io::split(connection);
    let (mut input, sender_left) =
        (ReadAhead::new(input, server.intake.memory.clone()), CancellationToken::new());
    let (owed, to_write) = acks::channel();
    let reader = Reader::new(&server, run, peer, owed, &mut input, &sender_left);
    let writer = acks::write_all(to_write, &mut output, &sender_left, &server.abandoned);
    let ((), has_acked) = tokio::join!(reader.read_all(), writer);
    // A sender that asks for no acks learns only from a reset that it has been refused.
    if has_acked {
        close_gently(input.input.unsplit(output)).await;
    }
}
