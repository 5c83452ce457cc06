//! The URL of a fleet's store. It may hold a password, so only its scheme, host and port are ever shown.

use std::fmt;

use redis::{ConnectionAddr, ConnectionInfo, IntoConnectionInfo};

use super::scalar::InvalidValue;

#[derive(Clone)]
pub struct StoreUrl {
    text: String,
    server: ConnectionInfo,
}

impl StoreUrl {
    /// The error does not quote the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, InvalidValue> {
        let has_scheme = ["redis://", "rediss://"].iter().any(|scheme| text.starts_with(scheme));
        // In a password, these would turn part of it into the host, which is shown.
        let is_plain = !text.contains(['#', '?']);
        let server = text.into_connection_info().ok().filter(|_| has_scheme && is_plain);
        let malformed = "this is not a Redis URL; write redis://host:6379, or in full \
                         rediss://user:password@host:6379/0 (rediss is TLS), with any of / ? # @ % in the password \
                         percent-encoded";
        Ok(Self { text: text.to_owned(), server: server.ok_or(malformed)? })
    }

    pub fn server(&self) -> &ConnectionInfo {
        &self.server
    }

    /// Masks the password in a server's error, which may quote the command that it was sent.
    pub fn without_password(&self, text: &str) -> String {
        let password = self.server.redis_settings().password();
        password.map_or(text.to_owned(), |password| text.replace(password, "***"))
    }
}

impl PartialEq for StoreUrl {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_tls = matches!(self.server.addr(), ConnectionAddr::TcpTls { .. });
        write!(f, "redis{}://{}", if is_tls { "s" } else { "" }, self.server.addr())
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
