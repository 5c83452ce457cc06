//! The `tcp` sink: lines to one receiver, with reconnection.
//!
//! TCP has no acknowledgement that a program can see, and a write to a receiver that has gone
//! succeeds. So the sink watches for the receiver's close, and keeps its last writes: a receiver
//! that leaves data unread answers with a reset, and those writes then go again.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

use super::link::Link;
use super::parcel::Consignment;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long after a write its reset may take to come back.
const RESET_WAIT: Duration = Duration::from_millis(200);
/// The writes that are kept: those this close to the last one, up to about what sockets buffer.
const KEPT_SPAN: Duration = Duration::from_secs(1);
const KEPT_BYTES: usize = 16 << 20;

pub async fn send(address: String, link: Link) {
    let mut sender = Sender { link, current: None, kept: VecDeque::new(), kept_bytes: 0 };
    let mut pause = FIRST_PAUSE;
    while sender.has_work().await {
        let started = Instant::now();
        let Err(error) = sender.use_one_connection(&address).await else { continue };
        if sender.link.state.set_up(false) {
            log::warn!(
                "sink {} cannot send to {address}: {error}. Retrying; the sources wait",
                sender.link.id
            );
        }
        pause = if started.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
        sleep(pause).await;
    }
}

struct Sender {
    link: Link,
    current: Option<Consignment>,
    /// Whole lines that were written but perhaps not read.
    kept: VecDeque<(Instant, Vec<u8>)>,
    kept_bytes: usize,
}

impl Sender {
    async fn has_work(&mut self) -> bool {
        if self.current.is_none() && self.kept.is_empty() {
            self.current = self.link.consignments.recv().await;
        }
        self.current.is_some() || !self.kept.is_empty()
    }

    /// Ends well if the receiver closes having read everything, or if there is no more to send.
    async fn use_one_connection(&mut self, address: &str) -> io::Result<()> {
        let mut stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
        stream.set_nodelay(true)?;
        if self.link.state.set_up(true) {
            log::info!("sink {} is connected to {address} again", self.link.id);
        }
        for (written_at, lines) in &mut self.kept {
            stream.write_all(lines).await?;
            *written_at = Instant::now();
        }
        loop {
            if let Some(consignment) = &mut self.current {
                let lines = consignment.slices().collect::<Vec<_>>().concat();
                stream.write_all(&lines).await?;
                consignment.deliver_all();
                self.current = None;
                self.keep(lines);
            }
            tokio::select! {
                biased;
                closed = closed(&mut stream) => break closed?,
                next = self.link.consignments.recv() => self.current = next,
            }
            if self.current.is_none() {
                stream.shutdown().await?;
                timeout(RESET_WAIT, closed(&mut stream)).await.unwrap_or(Ok(()))?;
                return self.forget_kept(&stream);
            }
        }
        if let Some((written_at, _)) = self.kept.back() {
            tokio::time::sleep_until(*written_at + RESET_WAIT).await;
        }
        self.forget_kept(&stream)
    }

    fn keep(&mut self, lines: Vec<u8>) {
        while let Some((written_at, oldest)) = self.kept.front()
            && (self.kept_bytes > KEPT_BYTES || written_at.elapsed() > KEPT_SPAN)
        {
            self.kept_bytes -= oldest.len();
            self.kept.pop_front();
        }
        self.kept_bytes += lines.len();
        self.kept.push_back((Instant::now(), lines));
    }

    fn forget_kept(&mut self, stream: &TcpStream) -> io::Result<()> {
        stream.take_error()?.map_or(Ok(()), Err)?;
        self.kept.clear();
        self.kept_bytes = 0;
        Ok(())
    }
}

/// Ends when the receiver closes. Anything that it says is ignored.
async fn closed(stream: &mut TcpStream) -> io::Result<()> {
    while stream.read(&mut [0; 256]).await? > 0 {}
    Ok(())
}
