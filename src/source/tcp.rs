//! The `tcp` source: lines from many clients.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::Poll;

use tokio::io::{AsyncRead, ReadBuf};

use super::listener::Listener;
use super::{Intake, overlong_message};
use crate::event::{Format, Framed, Framer};

pub async fn serve(listener: Listener, format: Format, intake: Intake) {
    let serve_one = |stream, peer| _ = tokio::spawn(read_lines(stream, peer, format.clone(), intake.clone()));
    listener.accept_all(&intake.stop, serve_one).await;
}

async fn read_lines(mut stream: impl AsyncRead + Unpin, peer: SocketAddr, format: Format, intake: Intake) {
    let mut framer = Framer::new(format, intake.max_line_bytes);
    let mut unfinished = intake.memory.unfinished();
    let mut has_warned = false;
    let mut refuse = |lines: usize, message: &dyn Fn() -> String| {
        intake.ledger.refuse(lines);
        if lines > 0 && !std::mem::replace(&mut has_warned, true) {
            log::warn!("{}", message());
        }
    };
    loop {
        unfinished.set(framer.unfinished_bytes());
        let read = tokio::select! {
            biased;
            () = unfinished.refused() => {
                refuse(framer.cut_off().into(), &|| format!("{peer}: refused an unfinished line, the largest of those that fill the input memory"));
                continue;
            }
            read = async { intake.memory.room().await; read_some(&mut stream, &mut framer).await } => read,
        };
        let (Framed { batch, overlong }, has_ended) = match read {
            Ok(Some(framed)) => (framed, false),
            Ok(None) => (framer.finish(), true),
            Err(error) => {
                return refuse(framer.cut_off().into(), &|| {
                    format!("{peer}: refused a line that was cut off: {error}")
                });
            }
        };
        refuse(overlong.len(), &|| overlong_message(&peer.to_string(), overlong[0], intake.max_line_bytes));
        let is_engine_gone = !batch.is_empty() && intake.queue.send(intake.receive(batch)).await.is_err();
        if has_ended || is_engine_gone {
            return;
        }
    }
}

async fn read_some(stream: &mut (impl AsyncRead + Unpin), framer: &mut Framer) -> io::Result<Option<Framed>> {
    poll_fn(|context| {
        let read = framer.read(|buffer| {
            let mut buffer = ReadBuf::new(buffer);
            match Pin::new(&mut *stream).poll_read(context, &mut buffer) {
                Poll::Ready(Ok(())) => Ok(buffer.filled().len()),
                Poll::Ready(Err(error)) => Err(Poll::Ready(Err(error))),
                Poll::Pending => Err(Poll::Pending),
            }
        });
        read.map_or_else(|interruption| interruption, |framed| Poll::Ready(Ok(framed)))
    })
    .await
}
