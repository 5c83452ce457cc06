//! The addresses at which to start looking for the keys: the URL's, and those learned from them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::error::CallError;
use crate::config::{StoreAddress, StoreConfig};
use crate::fixed_limits::STORE_ANSWER;

/// How long one address is tried alone, before the next is tried too.
const HEAD_START: Duration = Duration::from_millis(100);

pub struct Servers {
    pub config: StoreConfig,
    /// In the order in which to try them.
    known: Mutex<Vec<StoreAddress>>,
    warnings: Mutex<Vec<String>>,
}

impl Servers {
    pub fn new(config: StoreConfig) -> Arc<Self> {
        Arc::new(Self { known: config.url.addresses.clone().into(), config, warnings: Mutex::default() })
    }

    /// The first success of `attempt` at any address, which is then the first to be tried next time.
    ///
    /// The attempts overlap and share a deadline for their first answer, so several silent servers cost
    /// no more time than one.
    pub async fn first_answer<T: Send + 'static, Attempt>(
        self: &Arc<Self>,
        attempt: impl Fn(Arc<Self>, StoreAddress, Instant) -> Attempt,
    ) -> Result<T, CallError>
    where
        Attempt: Future<Output = Result<T, CallError>> + Send + 'static,
    {
        let (mut untried, deadline) = (self.known.lock().clone().into_iter(), Instant::now() + STORE_ANSWER);
        let (mut attempts, mut errors) = (JoinSet::new(), Vec::new());
        loop {
            let is_first = attempts.is_empty() && errors.is_empty();
            if let Some(address) = untried.next().filter(|_| is_first || Instant::now() < deadline) {
                let outcome = attempt(self.clone(), address.clone(), deadline);
                attempts.spawn(async move { (address, outcome.await) });
            }
            tokio::select! {
                finished = attempts.join_next() => match finished {
                    Some(Ok((address, Ok(answer)))) => {
                        self.known.lock().sort_by_key(|each| *each != address);
                        return Ok(answer);
                    }
                    Some(Ok((address, Err(error)))) => {
                        self.try_last(&address);
                        errors.push(error);
                    }
                    Some(Err(_)) | None => {
                        return Err(errors.into_iter().max_by_key(CallError::rank).unwrap_or(CallError::Silent));
                    }
                },
                () = sleep(HEAD_START) => {}
            }
        }
    }

    pub fn try_last(&self, address: &StoreAddress) {
        self.known.lock().sort_by_key(|each| each == address);
    }

    pub fn learn(&self, address: &StoreAddress) {
        let mut known = self.known.lock();
        if !known.contains(address) {
            known.push(address.clone());
        }
    }

    /// Replaces what was learned. The URL's addresses stay, since a name may come to mean a new server.
    pub fn learn_all(&self, addresses: &[StoreAddress]) {
        self.known.lock().retain(|each| addresses.contains(each) || self.config.url.addresses.contains(each));
        addresses.iter().for_each(|address| self.learn(address));
    }

    pub fn warn_once(&self, problem: &str) {
        let mut warnings = self.warnings.lock();
        if !warnings.iter().any(|each| each == problem) {
            warnings.push(problem.to_owned());
            log::warn!("the store {} {problem}", self.config.url);
        }
    }
}
