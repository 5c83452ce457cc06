//! What Redis Cluster asks of a client, beyond following redirects.
//!
//! The redis crate's cluster client needs `CLUSTER SLOTS` in the ACL, connects to nodes that hold none of our
//! keys, and checks a certificate only against the address that the cluster gives.

use std::sync::Arc;
use std::time::Duration;

use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::{Cmd, Pipeline, RedisFuture, Value};
use tokio::time::sleep;

use super::error::CallError;
use super::servers::Servers;
use crate::config::StoreAddress;

const REFRESH_INTERVAL: Duration = Duration::from_secs(10);

/// Keeps the list of nodes fresh, so that any of them can say where the keys are once this one has died.
pub async fn learn_nodes(servers: Arc<Servers>, mut connection: MultiplexedConnection) {
    loop {
        match redis::cmd("CLUSTER").arg("NODES").query_async::<String>(&mut connection).await {
            // A node that has left the cluster lists only itself.
            Ok(nodes) if nodes.lines().count() > 1 => {
                servers.learn_all(&nodes.lines().flat_map(addresses).collect::<Vec<_>>());
            }
            Err(error) if error.code() == Some("NOPERM") => {
                let denied = CallError::new(&error, &servers.config.url);
                servers.warn_once(&format!("{denied}, or the worker may not find a node that takes over"));
            }
            _ => {}
        }
        sleep(REFRESH_INTERVAL).await;
    }
}

/// Where a node may be reached, from its line `ID IP:PORT@BUS_PORT[,HOSTNAME[,…]] …`.
fn addresses(line: &str) -> Vec<StoreAddress> {
    let mut parts = line.split(' ').nth(1).unwrap_or_default().split(['@', ',']);
    let Some(StoreAddress { host: ip, port }) = parts.next().and_then(StoreAddress::parse) else {
        return Vec::new();
    };
    let hosts = parts.nth(1).into_iter().chain([&*ip]).filter(|host| !host.is_empty());
    hosts.map(|host| StoreAddress { host: host.to_owned(), port }).collect()
}

/// A connection to a node that is importing a slot, which serves a command only straight after `ASKING`.
/// A call is three commands if the node has yet to load the script.
pub struct Asking<'a>(pub &'a mut MultiplexedConnection);

impl ConnectionLike for Asking<'_> {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async move {
            let mut both = redis::pipe();
            both.cmd("ASKING").add_command(command.clone());
            let mut replies = self.0.send_packed_commands(&both, 0, 2).await?;
            let reply = replies.pop().unwrap_or(Value::Nil);
            Value::Array(replies).extract_error().and(Ok(reply))
        })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        self.0.req_packed_commands(pipeline, offset, count)
    }

    fn get_db(&self) -> i64 {
        self.0.get_db()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_has_its_hostname_and_its_address() {
        for (line, expected) in [
            ("a1 10.0.0.1:7000@17000 master - 0", &["10.0.0.1:7000"][..]),
            ("a1 fd00::1:7000@17000,,tls-port=0 slave b2 0", &["[fd00::1]:7000"]),
            ("a1 10.0.0.1:7000@17000,one.test master - 0", &["one.test:7000", "10.0.0.1:7000"]),
            ("a1 :0@0 master,noaddr - 0", &[]),
            ("", &[]),
        ] {
            assert_eq!(addresses(line).iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
        }
    }
}
