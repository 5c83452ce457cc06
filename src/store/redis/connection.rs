//! The connection to the server that holds one processor's keys, which follows them when they move.

use std::sync::Arc;
use std::time::Duration;

use redis::{FromRedisValue, RedisError, ScriptInvocation};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::cluster::{self, Asking};
use super::error::CallError;
use super::node::{Hello, Node};
use super::sentinel;
use super::servers::Servers;
use crate::config::StoreAddress;
use crate::fixed_limits::STORE_ANSWER;

/// In a row. Nodes that disagree about a slot would send a call round in a circle.
const MOST_REDIRECTS: usize = 5;
const TRY_AGAIN_PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct NodeConnection(Option<Route>);

struct Route {
    owner: Node,
    /// The node that a cluster is moving the keys to.
    importer: Option<Node>,
    /// Follows the cluster's nodes or Sentinel's master. It ends only if `owner` has been replaced.
    watcher: Option<AbortOnDropHandle<()>>,
}

impl NodeConnection {
    /// Runs a script. After an error, the next call looks for the server afresh.
    pub async fn call<T: FromRedisValue>(
        &mut self,
        servers: &Arc<Servers>,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, CallError> {
        let is_current = |route: &Route| !route.watcher.as_ref().is_some_and(AbortOnDropHandle::is_finished);
        let mut route = match self.0.take().filter(is_current) {
            Some(route) => route,
            None => Route::find(servers).await?,
        };
        let reply = route.call(servers, script).await;
        match reply {
            Ok(_) => self.0 = Some(route),
            // It may accept connections and still be cut off from its cluster.
            Err(_) => servers.try_last(&route.owner.address),
        }
        reply
    }
}

impl Route {
    async fn find(servers: &Arc<Servers>) -> Result<Self, CallError> {
        if let Some(settings) = &servers.config.url.sentinel {
            let (owner, sentinel) = sentinel::find_master(servers, settings).await?;
            let watch = sentinel::watch(servers.clone(), settings.clone(), sentinel, owner.address.clone());
            return Ok(Self { owner, importer: None, watcher: Some(spawn(watch)) });
        }
        let open = |servers: Arc<Servers>, address, deadline| async move {
            let (node, hello) = Node::open_server(&servers.config, &address, deadline).await?;
            // An address that was learned may have gone to an unrelated server since.
            match hello.says("mode", "cluster") || servers.config.url.addresses.contains(&address) {
                true => Ok((node, hello)),
                false => Err(CallError::Unreachable(format!("{address} has left the cluster"))),
            }
        };
        Ok(Self::to(servers, servers.first_answer(open).await?))
    }

    fn to(servers: &Arc<Servers>, (owner, hello): (Node, Hello)) -> Self {
        if hello.says("mode", "standalone") && servers.config.url.addresses.len() > 1 {
            servers.warn_once(
                "is a list of servers that are not a cluster, so workers that reach different ones share \
                 nothing; name one server, or use redis+sentinel:// for failover",
            );
        }
        let learn = || spawn(cluster::learn_nodes(servers.clone(), owner.connection.clone()));
        Self { watcher: hello.says("mode", "cluster").then(learn), owner, importer: None }
    }

    async fn call<T: FromRedisValue>(
        &mut self,
        servers: &Arc<Servers>,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, CallError> {
        let (patience, mut redirects, mut is_asking) = (Instant::now() + STORE_ANSWER, 0, false);
        loop {
            let (node, reply) = match self.importer.as_mut().filter(|_| is_asking) {
                Some(node) => (&node.address, script.invoke_async(&mut Asking(&mut node.connection)).await),
                None => (&self.owner.address, script.invoke_async(&mut self.owner.connection).await),
            };
            let error = match reply {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            is_asking = error.code() == Some("ASK");
            match redirect(&error, node).filter(|_| redirects < MOST_REDIRECTS) {
                Some(target) => {
                    redirects += 1;
                    self.follow(servers, &target, is_asking).await.map_err(|error| error.at(&target))?;
                }
                // Some of the keys have moved, and no node runs a script until all have.
                None if error.code() == Some("TRYAGAIN") && Instant::now() < patience => {
                    redirects = 0;
                    sleep(TRY_AGAIN_PAUSE).await;
                }
                None => return Err(self.explain(servers, &error).await),
            }
        }
    }

    /// `ASK` holds for one call, and `MOVED` for good.
    async fn follow(
        &mut self,
        servers: &Arc<Servers>,
        target: &StoreAddress,
        is_asking: bool,
    ) -> Result<(), CallError> {
        if is_asking && self.importer.as_ref().is_some_and(|node| node.address == *target) {
            return Ok(());
        }
        let (node, hello) = Node::open_server(&servers.config, target, Instant::now() + STORE_ANSWER).await?;
        servers.learn(target);
        match is_asking {
            true => self.importer = Some(node),
            false => *self = Self::to(servers, (node, hello)),
        }
        Ok(())
    }

    async fn explain(&mut self, servers: &Servers, error: &RedisError) -> CallError {
        let explain = |error: &RedisError| CallError::new(error, &servers.config.url);
        let error = explain(error);
        // Redis 7.0 does not say which command it denied a script. TIME is the one that ACLs tend to lack.
        if matches!(error, CallError::ScriptDenied)
            && let Err(denial) = redis::cmd("TIME").exec_async(&mut self.owner.connection).await
        {
            return explain(&denial);
        }
        error
    }
}

/// Where a `MOVED` or `ASK` from `sender` points. An empty host stands for the sender's.
fn redirect(error: &RedisError, sender: &StoreAddress) -> Option<StoreAddress> {
    let target = StoreAddress::parse(error.redirect_node()?.0)?;
    Some(if target.host.is_empty() { StoreAddress { host: sender.host.clone(), ..target } } else { target })
}

fn spawn(task: impl Future<Output = ()> + Send + 'static) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(task))
}
