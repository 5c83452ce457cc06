//! Finds the master through Sentinel, as its client specification says, and notices when it is replaced.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use redis::Cmd;
use tokio::time::{Instant, sleep};

use super::error::CallError;
use super::node::{Node, auth, parse};
use super::servers::Servers;
use crate::config::{Sentinel, StoreAddress};
use crate::fixed_limits::STORE_ANSWER;

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// Connects to the master. Also returns the sentinel that named it.
pub async fn find_master(servers: &Arc<Servers>, settings: &Sentinel) -> Result<(Node, Node), CallError> {
    let attempt = |servers: Arc<Servers>, address, deadline| {
        let settings = settings.clone();
        async move {
            let (sentinel, address) = ask(&servers, &settings, &address, deadline).await?;
            match Node::open_server(&servers.config, &address, Instant::now() + STORE_ANSWER).await {
                // The sentinel has not heard of a failover yet, but the next one may have.
                Ok((_, hello)) if hello.says("role", "replica") => Err(CallError::NotMaster.at(&address)),
                Ok((master, _)) => Ok((master, sentinel)),
                Err(error) => Err(error.at(&address)),
            }
        }
    };
    servers.first_answer(attempt).await
}

/// Returns when a sentinel names another master.
///
/// Sentinel disconnects the clients of a master that it demotes, but only seconds after the failover, or not
/// at all if it cannot reach it. Meanwhile the fleet would be split between two masters.
pub async fn watch(servers: Arc<Servers>, settings: Sentinel, mut sentinel: Node, master: StoreAddress) {
    let attempt = |servers: Arc<Servers>, address, deadline| {
        let settings = settings.clone();
        async move { ask(&servers, &settings, &address, deadline).await }
    };
    loop {
        sleep(WATCH_INTERVAL).await;
        let named = match master_query(&settings).query_async(&mut sentinel.connection).await {
            Ok(Some((host, port))) => StoreAddress { host, port },
            // A master goes on working without its sentinels.
            _ => {
                let Ok((other, named)) = servers.first_answer(attempt).await else { continue };
                sentinel = other;
                named
            }
        };
        if named != master {
            return;
        }
    }
}

/// Asks one sentinel for the master's address, and learns of the other sentinels.
async fn ask(
    servers: &Servers,
    settings: &Sentinel,
    address: &StoreAddress,
    deadline: Instant,
) -> Result<(Node, StoreAddress), CallError> {
    let others = redis::cmd("SENTINEL").arg(("SENTINELS", &settings.master_name)).clone();
    let commands = settings.login.iter().map(auth).chain([others, master_query(settings)]).collect();
    // The reply to AUTH is not read: the login may be the master's, and a sentinel may need none.
    let (sentinel, mut replies) = Node::open(&servers.config, address, commands, deadline).await?;
    let master: Option<(String, u16)> = replies.pop().map_or(Ok(None), parse).map_err(|error| {
        match CallError::new(&error, &servers.config.url) {
            CallError::NoPassword => CallError::SentinelPassword,
            error => error,
        }
    })?;
    let (host, port) = master.ok_or(CallError::UnknownMaster)?;
    if let Some(Ok(others)) = replies.pop().map(parse::<Vec<HashMap<String, String>>>) {
        let others = others.iter().filter_map(|other| {
            Some(StoreAddress { host: other.get("ip")?.clone(), port: other.get("port")?.parse().ok()? })
        });
        servers.learn_all(&others.chain([address.clone()]).collect::<Vec<_>>());
    }
    Ok((sentinel, StoreAddress { host, port }))
}

fn master_query(settings: &Sentinel) -> Cmd {
    redis::cmd("SENTINEL").arg(("GET-MASTER-ADDR-BY-NAME", &settings.master_name)).clone()
}
