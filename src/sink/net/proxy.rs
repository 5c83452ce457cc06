//! Asks an HTTP proxy for a tunnel to a receiver.

use std::io;

use hyper::client::conn::http1::handshake;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode, upgrade};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::with_cause;
use crate::config::Proxy;

/// `stream` is connected to the proxy, and is given back once it leads to `address`.
pub async fn tunnel(stream: TcpStream, proxy: &Proxy, address: &str) -> io::Result<TcpStream> {
    let (mut requests, connection) = handshake(TokioIo::new(stream)).await.map_err(with_cause)?;
    let _task = AbortOnDropHandle::new(tokio::spawn(connection.with_upgrades()));
    let mut request =
        Request::connect(address).header(HOST, address).body(String::new()).map_err(io::Error::other)?;
    request.headers_mut().extend(proxy.authorization.clone().map(|value| (PROXY_AUTHORIZATION, value)));
    let response = requests.send_request(request).await.map_err(with_cause)?;
    let status = response.status();
    if !status.is_success() {
        let advice = match status {
            StatusCode::PROXY_AUTHENTICATION_REQUIRED => "check the user and password in `proxy`",
            _ => "check that it can reach the receiver, and allows CONNECT to that port",
        };
        return Err(io::Error::other(format!("the proxy answered {status}; {advice}")));
    }
    let tunnel = upgrade::on(response).await.map_err(with_cause)?.downcast::<TokioIo<TcpStream>>();
    Ok(tunnel.expect("it is the stream that hyper was given").io.into_inner())
}
