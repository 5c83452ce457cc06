//! A connection to one server or sentinel.

use std::collections::HashMap;
use std::io;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, FromRedisValue, RedisConnectionInfo, RedisResult, Value};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;

use super::error::CallError;
use crate::config::{Login, StoreAddress, StoreConfig};
use crate::fixed_limits::STORE_ANSWER;
use crate::tls;

pub struct Node {
    pub address: StoreAddress,
    pub connection: MultiplexedConnection,
    _driver: AbortOnDropHandle<()>,
}

/// What a server says of itself in answer to `HELLO`, which no ACL can deny, unlike `ROLE` or `INFO`.
pub struct Hello(HashMap<String, Value>);

impl Hello {
    pub fn says(&self, field: &str, value: &str) -> bool {
        self.0.get(field).is_some_and(|found| *found == Value::BulkString(value.into()))
    }
}

impl Node {
    /// Connects to a server that holds keys, logs in and selects the database.
    pub async fn open_server(
        config: &StoreConfig,
        address: &StoreAddress,
        deadline: Instant,
    ) -> Result<(Self, Hello), CallError> {
        let url = &config.url;
        let select = (url.database != 0).then(|| redis::cmd("SELECT").arg(url.database).clone());
        let commands = url.login.iter().map(auth).chain(select).chain([redis::cmd("HELLO").arg(2).clone()]);
        let (node, mut replies) = Self::open(config, address, commands.collect(), deadline).await?;
        // A proxy may not know HELLO.
        let hello = Hello(replies.pop().and_then(|reply| parse(reply).ok()).unwrap_or_default());
        replies.into_iter().try_for_each(parse::<()>).map_err(|error| CallError::new(&error, url))?;
        if hello.says("mode", "sentinel") { Err(CallError::IsSentinel) } else { Ok((node, hello)) }
    }

    /// Connects, and sends the first commands in one round trip. The host is looked up every time.
    pub async fn open(
        config: &StoreConfig,
        address: &StoreAddress,
        commands: Vec<Cmd>,
        deadline: Instant,
    ) -> Result<(Self, Vec<Value>), CallError> {
        let tls = config.tls.as_ref().map(|tls| tls::store_connector(tls, &config.url, &address.host));
        let tls = tls.transpose()?;
        let opened = async {
            let stream = TcpStream::connect((&*address.host, address.port)).await.map_err(unreachable)?;
            stream.set_nodelay(true).map_err(unreachable)?;
            let stream = match tls {
                Some((connector, name)) => {
                    Either::Right(connector.connect(name, stream).await.map_err(unreachable)?)
                }
                None => Either::Left(stream),
            };
            let failed = |error| CallError::new(&error, &config.url);
            let no_setup = RedisConnectionInfo::default().set_skip_set_lib_name();
            let timeouts = AsyncConnectionConfig::new().set_response_timeout(Some(STORE_ANSWER));
            let (mut connection, driver) =
                MultiplexedConnection::new_with_config(&no_setup, stream, timeouts).await.map_err(failed)?;
            let _driver = AbortOnDropHandle::new(tokio::spawn(driver));
            let mut pipeline = redis::pipe();
            commands.into_iter().for_each(|command| _ = pipeline.add_command(command));
            let replies =
                match connection.send_packed_commands(&pipeline, 0, pipeline.len()).await.map_err(failed) {
                    // In TLS 1.3 a client is refused after its handshake, and a reset may overtake the alert.
                    Err(CallError::Unreachable(_)) if config.tls.is_some() => Err(CallError::UntrustedClient),
                    replies => replies,
                }?;
            Ok((Self { address: address.clone(), connection, _driver }, replies))
        };
        timeout_at(deadline, opened).await.unwrap_or(Err(CallError::Silent))
    }
}

pub fn auth(Login { user, password }: &Login) -> Cmd {
    redis::cmd("AUTH").arg(user).arg(password).clone()
}

pub fn parse<T: FromRedisValue>(reply: Value) -> RedisResult<T> {
    Ok(T::from_redis_value(reply.extract_error()?)?)
}

fn unreachable(error: io::Error) -> CallError {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => CallError::UntrustedServer(error.to_string()),
        _ => CallError::Unreachable(error.to_string()),
    }
}
