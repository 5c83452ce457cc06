//! The connection to the server that holds one processor's keys.

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, FromRedisValue, RedisResult,
    ScriptInvocation,
};

use crate::fixed_limits::STORE_ANSWER;

#[derive(Default)]
pub struct NodeConnection(Option<MultiplexedConnection>);

impl NodeConnection {
    /// Runs a script. After an error, the next call reconnects to `server` and resolves its name again.
    pub async fn call<T: FromRedisValue>(
        &mut self,
        server: &ConnectionInfo,
        script: &ScriptInvocation<'_>,
    ) -> RedisResult<T> {
        let mut connection = match self.0.take() {
            Some(connection) => connection,
            None => connect(server.clone()).await?,
        };
        let mut reply = script.invoke_async(&mut connection).await;
        // A cluster redirects to the node that has the keys.
        if let Some((address, _slot)) = reply.as_ref().err().and_then(|error| error.redirect_node())
            && let Some(owner) = at_address(server, address)
        {
            connection = connect(owner).await?;
            reply = script.invoke_async(&mut connection).await;
        }
        reply.inspect(|_| self.0 = Some(connection))
    }
}

async fn connect(server: ConnectionInfo) -> RedisResult<MultiplexedConnection> {
    let timeout = Some(STORE_ANSWER);
    let config = AsyncConnectionConfig::new().set_connection_timeout(timeout).set_response_timeout(timeout);
    let client = Client::open(server.set_tcp_settings(TcpSettings::default().set_nodelay(true)))?;
    client.get_multiplexed_async_connection_with_config(&config).await
}

/// The settings of `server`, with another `HOST:PORT`. An empty host stands for the same host.
fn at_address(server: &ConnectionInfo, address: &str) -> Option<ConnectionInfo> {
    let (new_host, new_port) = address.rsplit_once(':')?;
    let mut address = server.addr().clone();
    let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) = &mut address else {
        return None;
    };
    *port = new_port.parse().ok()?;
    if !new_host.is_empty() {
        *host = new_host.trim_matches(['[', ']']).to_owned();
    }
    Some(server.clone().set_addr(address))
}
