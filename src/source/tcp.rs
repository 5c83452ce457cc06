//! The `tcp` source: lines from many clients.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, ReadBuf};

use super::listener::Listener;
use super::reading::{Interruption, Reading};
use super::{Intake, overlong_message};
use crate::event::{Format, Framed, Framer};
use crate::flow::Run;

pub async fn serve(listener: Listener, format: Format, intake: Intake) {
    let serve_one = |stream, peer| {
        // A rejected connection is closed here, before the next one takes a descriptor.
        if let Ok(run) = intake.gate.enter(peer) {
            tokio::spawn(read_lines(run.watch(stream), run, peer, format.clone(), intake.clone()));
        }
    };
    listener.accept_all(&intake.stop, serve_one).await;
}

async fn read_lines(
    mut stream: impl AsyncRead + Unpin,
    run: Run,
    peer: SocketAddr,
    format: Format,
    intake: Intake,
) {
    run.started().await;
    let mut framer = Framer::new(format, intake.max_line_bytes);
    let mut reading = Reading::new(run, &intake.memory);
    let mut has_warned = false;
    let mut refuse = |lines: usize, message: &dyn Fn() -> String| {
        intake.ledger.refuse(lines);
        if lines > 0 && !std::mem::replace(&mut has_warned, true) {
            log::warn!("{}", message());
        }
    };
    loop {
        let read = reading.next(|context| poll_lines(&mut stream, &mut framer, context)).await;
        let (Framed { batch, overlong }, has_ended) = match read {
            Ok(Some(framed)) => (framed, false),
            Ok(None) => (framer.finish(), true),
            Err(why) => {
                // The framer skips the rest of the line, so the lines after it are whole.
                refuse(framer.cut_off().into(), &|| format!("{peer}: refused a line that {why}"));
                reading.finish_message();
                match why {
                    Interruption::Broken(_) => return,
                    _ => continue,
                }
            }
        };
        if !batch.bytes().is_empty() {
            reading.finish_message();
        }
        reading.hold(framer.unfinished_bytes());
        refuse(overlong.len(), &|| overlong_message(&peer.to_string(), overlong[0], intake.max_line_bytes));
        let is_engine_gone = !batch.is_empty() && intake.queue.send(intake.receive(batch)).await.is_err();
        if has_ended || is_engine_gone {
            return;
        }
    }
}

fn poll_lines(
    stream: &mut (impl AsyncRead + Unpin),
    framer: &mut Framer,
    context: &mut Context,
) -> Poll<io::Result<Option<Framed>>> {
    let read = framer.read(|buffer| {
        let mut buffer = ReadBuf::new(buffer);
        match Pin::new(&mut *stream).poll_read(context, &mut buffer) {
            Poll::Ready(Ok(())) => Ok(buffer.filled().len()),
            Poll::Ready(Err(error)) => Err(Poll::Ready(Err(error))),
            Poll::Pending => Err(Poll::Pending),
        }
    });
    read.map_or_else(|interruption| interruption, |framed| Poll::Ready(Ok(framed)))
}
