//! The settings of the HTTP API.

mod read;

use std::fmt;
use std::net::IpAddr;

pub use read::{
    DEFAULT_API_ADDRESS, FLOW_CONTROL_KEYS, RATE_LIMIT_KEYS, adjusted, read_api, read_secrets, read_token,
};
use subtle::ConstantTimeEq;

#[derive(Clone, Debug, PartialEq)]
pub struct Api {
    pub address: String,
    pub token: Option<Token>,
    pub rate_limits: ApiRateLimits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ApiRateLimits {
    pub reads_per_minute: u32,
    pub writes_per_minute: u32,
}

impl Default for ApiRateLimits {
    fn default() -> Self {
        Self { reads_per_minute: 6_000, writes_per_minute: 1_200 }
    }
}

/// The accepted bearer tokens or API keys: one, or several during a rotation. They are never printed.
#[derive(Clone, PartialEq)]
pub struct Token(pub(super) Vec<String>);

impl Token {
    /// Adding or removing a token takes a restart, so that a half-edited file cannot switch authentication
    /// on or off.
    pub(super) fn rotate(token: &mut Option<Self>, new: &Option<Self>) {
        if token.is_some() && new.is_some() {
            token.clone_from(new);
        }
    }

    /// The one that a client sends.
    pub fn first(&self) -> &str {
        &self.0[0]
    }

    /// Checks the value of an `Authorization` header, in constant time.
    pub fn accepts(&self, authorization: &[u8]) -> bool {
        authorization
            .split_at_checked("Bearer ".len())
            .is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case(b"Bearer ") && self.contains(token))
    }

    /// Compares in constant time.
    pub fn contains(&self, secret: &[u8]) -> bool {
        self.0.iter().any(|known| secret.trim_ascii().ct_eq(known.as_bytes()).into())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Token(hidden)")
    }
}

/// Whether `HOST` or `HOST:PORT` means this machine, whatever a name server says.
pub fn is_loopback(authority: &str) -> bool {
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    let address = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inside) => inside.parse().map(IpAddr::V6),
        None => host.parse().map(IpAddr::V4),
    };
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}
