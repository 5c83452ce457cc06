//! Accepts connections for the network sources.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use super::draining::Draining;

/// The kernel cuts this to its own limit.
const ACCEPT_QUEUE: i32 = 65_535;
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new().with_time(Duration::from_secs(60));

pub struct Listener(TcpListener);

impl Listener {
    pub async fn bind(transport: &str, address: &str) -> Result<Self, String> {
        let bind = async {
            let listener = TcpListener::bind(address).await?;
            SockRef::from(&listener).listen(ACCEPT_QUEUE)?;
            log::info!("listening on {} ({transport})", listener.local_addr()?);
            io::Result::Ok(Self(listener))
        };
        bind.await.map_err(|error| {
            format!("cannot listen on {address}: {error}. Choose another address, or stop what uses it")
        })
    }

    /// Hands each connection to `serve` until `stop`, those that wait in the kernel by then included.
    pub async fn accept_all(self, stop: &CancellationToken, mut serve: impl FnMut(Draining, SocketAddr)) {
        let mut start = |stream: TcpStream, peer| {
            let _ = SockRef::from(&stream).set_tcp_keepalive(&KEEPALIVE);
            serve(Draining::new(stream, stop.clone()), peer);
        };
        let mut has_warned = false;
        while let Some(accepted) = stop.run_until_cancelled(self.0.accept()).await {
            match accepted {
                Ok((stream, peer)) => start(stream, peer),
                Err(error) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        log::warn!("cannot accept a connection, so it waits: {error}");
                    }
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        }
        let Ok(listener) = self.0.into_std() else { return };
        for (stream, peer) in std::iter::from_fn(|| listener.accept().ok()).take(ACCEPT_QUEUE as usize) {
            if let Ok(stream) = stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)) {
                start(stream, peer);
            }
        }
    }
}
