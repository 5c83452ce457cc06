//! Opens a connection to a receiver.

use std::io;
use std::time::Duration;

use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

use crate::config::Remote;
use crate::limits::{CONNECT_TIME, KEEPALIVE};
use crate::tls;

pub type Socket = Either<TcpStream, TlsStream<TcpStream>>;

pub struct Dialer {
    pub address: String,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Dialer {
    pub fn new(Remote { address, tls }: &Remote) -> Result<Self, String> {
        let tls =
            tls.as_ref().map(|tls| tls::connector(tls).map(|connector| (connector, tls.server_name.clone())));
        Ok(Self { address: address.clone(), tls: tls.transpose()? })
    }

    /// Looks the host up every time, since a receiver may come back at another address.
    pub async fn dial(&self) -> io::Result<Socket> {
        within(CONNECT_TIME, "connection", async {
            let stream = TcpStream::connect(&self.address).await?;
            stream.set_nodelay(true)?;
            SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
            Ok(match &self.tls {
                Some((connector, name)) => Either::Right(connector.connect(name.clone(), stream).await?),
                None => Either::Left(stream),
            })
        })
        .await
    }
}

pub async fn within<T>(
    limit: Duration,
    what: &str,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no {what} within {limit:?}"));
    timeout(limit, work).await.map_err(late)?
}
