//! The settings that network sources and sinks share: addresses, TLS and proxies.

pub mod read;
mod url;

use std::fmt;
use std::path::PathBuf;

use hyper::header::HeaderValue;
use rustls::pki_types::ServerName;
pub use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub struct Listen {
    pub address: String,
    pub tls: Option<ServerTls>,
}

impl Listen {
    pub fn describe(&self) -> String {
        let tls = match &self.tls {
            None => "",
            Some(ServerTls { ca_file: None, .. }) => " over TLS",
            Some(_) => " over TLS with client certificates",
        };
        format!("{}{tls}", self.address)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    /// `HOST:PORT`.
    pub address: String,
    pub tls: Option<ClientTls>,
    pub proxy: Option<Proxy>,
}

impl Remote {
    pub fn describe(&self) -> String {
        format!("{self}{}", if self.tls.is_some() { " over TLS" } else { "" })
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.address)?;
        self.proxy.iter().try_for_each(|proxy| write!(f, " through the proxy {}", proxy.address))
    }
}

/// An HTTP proxy.
#[derive(Clone, Debug, PartialEq)]
pub struct Proxy {
    /// `HOST:PORT`.
    pub address: String,
    pub authorization: Option<HeaderValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServerTls {
    pub identity: Identity,
    /// If set, clients must present a certificate signed by this CA.
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClientTls {
    pub identity: Option<Identity>,
    /// Without it, the system's roots are trusted.
    pub ca_file: Option<PathBuf>,
    /// The name that the receiver's certificate must match.
    pub server_name: ServerName<'static>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub crt_file: PathBuf,
    pub key_file: PathBuf,
}
