//! Keeps the usage of worker-scoped quotas on disk, in one file for each quota.

mod error;
mod file;
mod format;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use error::DiskError;
use file::QuotaFile;
use tokio::sync::Mutex;

use crate::config::{Pipeline, ProcessorConfig, Scope};
use crate::engine::{Claims, LeaseAnswer, LeaseRequest};

const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct DiskStore {
    /// By quota name.
    files: Arc<Mutex<HashMap<String, QuotaFile>>>,
    directory: Option<PathBuf>,
    is_dry_run: bool,
    /// Set while events wait because usage cannot be written.
    pub is_failing: Arc<AtomicBool>,
}

impl DiskStore {
    /// Opens what the pipeline's quotas need. Without a quota, it touches nothing.
    pub fn open(pipeline: &Pipeline) -> Result<Self, DiskError> {
        let (mut files, directory) = (HashMap::new(), data_directory(pipeline));
        let is_dry_run = pipeline.is_dry_run;
        open_files(&mut files, directory.as_deref(), quota_names(&pipeline.processors), is_dry_run)?;
        Ok(Self { files: Arc::new(Mutex::new(files)), directory, is_dry_run, is_failing: Arc::default() })
    }

    /// Opens the files of quotas that a reload adds. None is closed: a removed quota still returns its lease.
    pub async fn open_more(&self, processors: Vec<ProcessorConfig>) -> Result<(), DiskError> {
        let (names, directory) = (quota_names(&processors), self.directory.clone());
        if names.is_empty() {
            return Ok(());
        }
        let (mut files, is_dry_run) = (self.files.clone().lock_owned().await, self.is_dry_run);
        let opening = tokio::task::spawn_blocking(move || {
            open_files(&mut files, directory.as_deref(), names, is_dry_run)
        });
        opening.await?
    }

    /// Tries until it succeeds, since an event may only pass on capacity that is on disk.
    pub async fn lease(&self, requests: Vec<LeaseRequest>) -> Vec<LeaseAnswer> {
        loop {
            match self.try_lease(requests.clone()).await {
                Ok(answers) => {
                    if self.is_failing.swap(false, Ordering::Relaxed) {
                        log::info!("quota usage can be written again");
                    }
                    return answers;
                }
                Err(error) if !self.is_failing.swap(true, Ordering::Relaxed) => {
                    log::error!("{error}. Matching events wait until it can be written");
                }
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    pub async fn try_lease(&self, requests: Vec<LeaseRequest>) -> Result<Vec<LeaseAnswer>, DiskError> {
        // Locked here rather than on the thread, so that requests reach the disk in order.
        let mut files = self.files.clone().lock_owned().await;
        let answer = move |LeaseRequest { name, holder, claims, .. }| match (files.get_mut(&name), claims) {
            (Some(file), Claims::Quota(claims)) => {
                Ok(LeaseAnswer::new(holder, 1, file.grant(holder, &claims)?))
            }
            _ => Err(DiskError::NoFile(name)),
        };
        let answers = tokio::task::spawn_blocking(|| requests.into_iter().map(answer).collect());
        answers.await?
    }
}

fn quota_names(processors: &[ProcessorConfig]) -> Vec<String> {
    let local = processors.iter().filter(|processor| processor.enabled && processor.scope == Scope::Worker);
    local.filter_map(|processor| Some(processor.quota()?.name.clone())).collect()
}

/// Opens the files that are not open yet. If one fails, none is added.
fn open_files(
    files: &mut HashMap<String, QuotaFile>,
    directory: Option<&Path>,
    names: Vec<String>,
    is_dry_run: bool,
) -> Result<(), DiskError> {
    let mut opened = Vec::new();
    for name in names.into_iter().filter(|name| !files.contains_key(name)) {
        let file = QuotaFile::open(directory.ok_or(DiskError::NoDirectory)?, &name, is_dry_run)?;
        opened.push((name, file));
    }
    files.extend(opened);
    Ok(())
}

/// `data_dir`, or else the user's state directory.
pub fn data_directory(pipeline: &Pipeline) -> Option<PathBuf> {
    pipeline
        .data_dir
        .clone()
        .or_else(|| Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("logweir")))
}
