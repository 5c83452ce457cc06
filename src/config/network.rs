//! The settings of the sources and sinks that use the network.

use std::fmt;
use std::path::PathBuf;

use hyper::{HeaderMap, Uri};
use rustls::pki_types::ServerName;

use crate::wire::Compression;

#[derive(Clone, Debug, PartialEq)]
pub struct Listen {
    pub address: String,
    pub tls: Option<ServerTls>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    /// `HOST:PORT`.
    pub address: String,
    pub tls: Option<ClientTls>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServerTls {
    pub identity: Identity,
    /// With it, clients must show a certificate that it vouches for.
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClientTls {
    pub identity: Option<Identity>,
    /// Without it, the system's roots are trusted.
    pub ca_file: Option<PathBuf>,
    /// What the receiver's certificate must be for.
    pub server_name: ServerName<'static>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub crt_file: PathBuf,
    pub key_file: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HttpSink {
    pub remote: Remote,
    pub request: RequestHead,
    pub compression: Option<Compression>,
    pub encoding: Encoding,
}

/// Services put their keys in paths and queries as well as headers, so none of this is ever shown.
#[derive(Clone, PartialEq)]
pub struct RequestHead {
    pub path_and_query: Uri,
    pub headers: HeaderMap,
}

impl fmt::Debug for RequestHead {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("RequestHead(hidden)")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Ndjson,
    JsonArray,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForwardSink {
    pub remote: Remote,
    /// For events that have none.
    pub tag: String,
    pub require_ack: bool,
    pub retain_metadata: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhenDown {
    #[default]
    Wait,
    Drop,
}
