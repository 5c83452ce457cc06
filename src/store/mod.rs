//! Where leases are kept.

mod disk;
mod inspect;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use disk::QuotaFile;
use tokio::sync::Mutex;

use crate::config::{Pipeline, ProcessorKind};
use crate::engine::{LeaseAnswer, LeaseRequest};

const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Store {
    /// By quota name.
    files: Arc<Mutex<HashMap<String, QuotaFile>>>,
}

impl Store {
    /// Opens what the pipeline's quotas need. Without a quota, it touches nothing.
    pub fn open(pipeline: &Pipeline) -> Result<Self, String> {
        let mut files = HashMap::new();
        for processor in pipeline.processors.iter().filter(|processor| processor.enabled) {
            if let ProcessorKind::Quota(quota) = &processor.kind {
                let directory = pipeline.data_dir.clone().or_else(default_directory);
                let directory =
                    directory.ok_or("there is no home directory to keep quota usage in; set data_dir")?;
                files.insert(quota.name.clone(), QuotaFile::open(&directory, &quota.name)?);
            }
        }
        Ok(Self { files: Arc::new(Mutex::new(files)) })
    }

    /// Tries until it succeeds, since an event may only pass on capacity that is on disk.
    pub async fn lease(&self, requests: Vec<LeaseRequest>) -> Vec<LeaseAnswer> {
        let mut has_failed = false;
        loop {
            match self.try_lease(requests.clone()).await {
                Ok(answers) => {
                    if has_failed {
                        log::info!("quota usage can be written again");
                    }
                    return answers;
                }
                Err(error) if !std::mem::replace(&mut has_failed, true) => {
                    log::error!("{error}. Matching events wait until it can be written");
                }
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    pub async fn try_lease(&self, requests: Vec<LeaseRequest>) -> Result<Vec<LeaseAnswer>, String> {
        // Locked here rather than on the thread, so that requests reach the disk in order.
        let mut files = self.files.clone().lock_owned().await;
        let answer = move |LeaseRequest::Quota(claims)| match files.get_mut(&claims.name) {
            Some(file) => file.grant(&claims).map(LeaseAnswer::Quota),
            None => Err(format!("quota {} has no store", claims.name)),
        };
        let answers = tokio::task::spawn_blocking(|| requests.into_iter().map(answer).collect());
        answers.await.map_err(|error| error.to_string())?
    }
}

fn default_directory() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("logweir"))
}
