//! Why a call to the store failed, in words that say what to do.

use redis::RedisError;

use crate::config::{StoreAddress, StoreUrl};
use crate::fixed_limits::STORE_ANSWER;
use crate::printable::printable;
use crate::tls::TlsError;

/// Each message follows "the store <url>".
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("gave no answer in {STORE_ANSWER:?}")]
    Silent,
    #[error("is unreachable: {0}")]
    Unreachable(String),
    #[error("is unreachable: {0}")]
    TlsFiles(#[from] TlsError),
    #[error("is unreachable: {0}; check `ca_file` and `server_name` in `store.tls`")]
    UntrustedServer(String),
    #[error(
        "ended the TLS connection, as Redis does without a client certificate that it trusts; \
         check `crt_file` and `key_file` in `store.tls`"
    )]
    UntrustedClient,
    #[error("refused the password (authentication failed); check the user and password in `store`")]
    WrongPassword,
    #[error("needs a password (authentication failed); add it to `store`")]
    NoPassword,
    #[error(
        "has sentinels that need another password (authentication failed); add ?sentinel_password=… to the URL"
    )]
    SentinelPassword,
    #[error("does not let this user run {name}; add `+{0}` to its ACL", name = .0.to_uppercase().replace('|', " "))]
    CommandDenied(String),
    #[error("does not let this user run a command in a script; `ACL LOG` names it, so add that to its ACL")]
    ScriptDenied,
    #[error("does not let this user read and write its keys; add `~logweir:*` to its ACL")]
    KeysDenied,
    #[error("is a sentinel; write its URL as redis+sentinel://HOST:PORT/NAME")]
    IsSentinel,
    #[error("has no sentinel that knows this master; check the name at the end of the URL")]
    UnknownMaster,
    #[error("is not a master, so a failover may be under way")]
    NotMaster,
    #[error("is moving this limit's keys to another node")]
    Migrating,
    #[error("at {0} {1}")]
    At(StoreAddress, Box<Self>),
    #[error("answered with an error: {0}")]
    Answer(String),
}

impl CallError {
    pub fn new(error: &RedisError, url: &StoreUrl) -> Self {
        // Redis tells most of these apart only in their text.
        let text = error.to_string();
        let has = |words: &[&str]| words.iter().any(|words| text.contains(words));
        let denied = text.split_once("permissions to run the '").and_then(|(_, rest)| rest.split_once('\''));
        match (error.code(), denied) {
            _ if error.is_timeout() => Self::Silent,
            (None, _) if error.is_io_error() => Self::Unreachable(text),
            (Some("WRONGPASS"), _) => Self::WrongPassword,
            (Some("ERR"), _) if has(&["without any password configured"]) => Self::WrongPassword,
            (Some("NOAUTH"), _) => Self::NoPassword,
            (Some("TRYAGAIN"), _) => Self::Migrating,
            (_, Some((command, _))) => Self::CommandDenied(printable(command)),
            _ if has(&["script can't run this command"]) => Self::ScriptDenied,
            _ if has(&["permissions to access", "script can't access"]) => Self::KeysDenied,
            _ => Self::Answer(printable(&url.without_passwords(&text))),
        }
    }

    /// Names the server, for one that the URL does not name.
    pub fn at(self, address: &StoreAddress) -> Self {
        Self::At(address.clone(), Box::new(self))
    }

    /// Of the errors of several servers, the one of the highest rank says most.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Unreachable(_) => 0,
            Self::Silent => 1,
            Self::At(..) => 3,
            _ => 2,
        }
    }
}
