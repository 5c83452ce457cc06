//! The URL of a fleet's store. It may hold passwords, which are never shown.

use std::fmt;

use percent_encoding::percent_decode_str;
use redis::{ConnectionAddr, IntoConnectionInfo};

use super::scalar::InvalidValue;

const SENTINEL_PORT: u16 = 26379;
const MALFORMED: &str = "this is not a Redis URL; write redis://host:6379, or in full \
    rediss://user:password@host:6379/0 (rediss is TLS), with any of / ? # @ % in the password percent-encoded";
const MALFORMED_SENTINEL: &str = "this is not a Sentinel URL; write 'redis+sentinel://a:26379,b:26379/NAME' \
    in quotes, or in full 'rediss+sentinel://user:password@a:26379,b:26379/NAME/0?sentinel_user=USER&\
    sentinel_password=PASSWORD', with any of / ? # @ % & in a password percent-encoded";

#[derive(Clone, PartialEq)]
pub struct StoreUrl {
    /// One server, the seeds of a cluster, or the sentinels. Never empty.
    pub addresses: Vec<StoreAddress>,
    pub is_tls: bool,
    pub login: Option<Login>,
    pub database: i64,
    pub sentinel: Option<Sentinel>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoreAddress {
    /// An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
}

#[derive(Clone, PartialEq)]
pub struct Login {
    pub user: Option<String>,
    pub password: String,
}

#[derive(Clone, PartialEq)]
pub struct Sentinel {
    pub master_name: String,
    /// For the sentinels themselves.
    pub login: Option<Login>,
}

impl StoreUrl {
    /// The error does not quote the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, InvalidValue> {
        Ok(match text.split_once("://") {
            Some(("redis" | "rediss", _)) => Self::of_server(text).ok_or(MALFORMED)?,
            Some(("redis+sentinel", rest)) => Self::of_sentinels("redis", rest).ok_or(MALFORMED_SENTINEL)?,
            Some(("rediss+sentinel", rest)) => {
                Self::of_sentinels("rediss", rest).ok_or(MALFORMED_SENTINEL)?
            }
            _ if text.contains("sentinel:") => return Err(MALFORMED_SENTINEL.into()),
            _ => return Err(MALFORMED.into()),
        })
    }

    fn of_server(text: &str) -> Option<Self> {
        // In a password, these would turn part of it into the host, which is shown.
        let server = text.into_connection_info().ok().filter(|_| !text.contains(['#', '?']))?;
        let (host, port, is_tls) = match server.addr().clone() {
            ConnectionAddr::Tcp(host, port) => (host, port, false),
            ConnectionAddr::TcpTls { host, port, .. } => (host, port, true),
            _ => return None,
        };
        let settings = server.redis_settings();
        let user = settings.username().map(String::from);
        Some(Self {
            addresses: vec![StoreAddress { host, port }],
            is_tls,
            login: settings.password().map(|password| Login { user, password: password.into() }),
            database: settings.db(),
            sentinel: None,
        })
    }

    /// `text` is `[LOGIN@]HOST[:PORT],…/NAME[/DATABASE][?QUERY]`.
    fn of_sentinels(scheme: &str, text: &str) -> Option<Self> {
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        // An `@` in the path means that a password has a `/`, and an `=` that the query lacks its `?`. Either
        // way a password would be shown as part of the name.
        let (authority, path) = text.split_once('/').filter(|(_, path)| !path.contains(['@', '#', '=']))?;
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let (name, database) = path.split_once('/').unwrap_or((path, ""));
        let mut urls = hosts.split(',').map(|host| {
            let has_port = host.contains(':') && !host.ends_with(']');
            let port = if has_port { String::new() } else { format!(":{SENTINEL_PORT}") };
            Self::of_server(&format!("{scheme}://{login}{host}{port}/{database}"))
        });
        let mut url = urls.next()??;
        for other in urls {
            url.addresses.extend(other?.addresses);
        }
        let (mut user, mut password) = (None, None);
        for parameter in query.split_terminator('&') {
            match parameter.split_once('=')? {
                ("sentinel_user", value) => user = Some(decode(value)?),
                ("sentinel_password", value) => password = Some(decode(value)?),
                _ => return None,
            }
        }
        let login = match (user, password) {
            (user, Some(password)) => Some(Login { user, password }),
            (None, None) => url.login.clone(),
            (Some(_), None) => return None,
        };
        Some(Self { sentinel: Some(Sentinel { master_name: decode(name)?, login }), ..url })
    }

    /// Masks the passwords in a server's error, which may quote the command that it was sent.
    pub fn without_passwords(&self, text: &str) -> String {
        let logins = self.login.iter().chain(self.sentinel.iter().flat_map(|sentinel| &sentinel.login));
        let mut passwords: Vec<_> = logins.map(|login| &login.password).collect();
        // The longer first, since it may contain the other.
        passwords.sort_by_key(|password| std::cmp::Reverse(password.len()));
        passwords.into_iter().fold(text.to_owned(), |text, password| text.replace(password, "***"))
    }
}

/// Percent-decodes text that must not be empty.
fn decode(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8().ok().filter(|text| !text.is_empty())?.into_owned())
}

impl StoreAddress {
    /// Reads `HOST:PORT` as a server writes it, which is with no brackets around an IPv6 address.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = text.rsplit_once(':')?;
        Some(Self { host: host.trim_matches(['[', ']']).to_owned(), port: port.parse().ok()? })
    }
}

impl fmt::Display for StoreAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let scheme = if self.is_tls { "rediss" } else { "redis" };
        let addresses = self.addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
        match &self.sentinel {
            Some(sentinel) => {
                write!(f, "{scheme}+sentinel://{addresses}/{}", sentinel.master_name.escape_debug())
            }
            None => write!(f, "{scheme}://{addresses}"),
        }
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
