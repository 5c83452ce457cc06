//! The folder of checkpoint files. There is one for each set of globs, locked by the process that follows
//! them, so that processes can share the folder. At its start, a process takes the logs that it follows
//! out of the other files, so that editing a glob loses no position.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashSet;

use super::error::CheckpointError;
use super::record::{Checkpoint, Globs, LogRecord, checksum};
use crate::state_files::{self, create_private};

const EXTENSION: &str = "jsonl";

pub struct CheckpointFile {
    path: PathBuf,
    _lock: File,
}

/// A start in progress. Until it is dropped, no other process can start with this folder.
pub struct Takeover {
    file: CheckpointFile,
    /// `None` at the first start with these globs.
    pub own: Option<Checkpoint>,
    /// The checkpoints of other globs that no process is following.
    others: Vec<Other>,
    /// The logs for this process, from its own file and the others.
    pub logs: Vec<Arc<LogRecord>>,
    _folder_lock: File,
}

struct Other {
    path: PathBuf,
    /// Without the logs that were taken.
    checkpoint: Checkpoint,
    has_changed: bool,
}

impl Takeover {
    pub fn begin(
        folder: &Path,
        sources: &[Globs],
        is_followed: impl Fn(&LogRecord) -> bool,
    ) -> Result<Self, CheckpointError> {
        let folder_lock = lock_folder(folder).map_err(failed(folder))?;
        let path = folder.join(name_for(sources)).with_extension(EXTENSION);
        let locked = |followed: &Path, path: &Path| CheckpointError::Locked {
            followed: followed.into(),
            path: path.into(),
        };
        let lock = state_files::lock_beside(&path).map_err(failed(&path))?;
        let lock = lock.ok_or_else(|| locked(&sources[0].path[0], &path))?;
        let file = CheckpointFile { path: path.clone(), _lock: lock };
        let own = path.exists().then(|| read(&path)).transpose()?;
        let mut logs = own.as_ref().map(|own| own.logs.clone()).unwrap_or_default();
        let mut others = Vec::new();
        for entry in fs::read_dir(folder).map_err(failed(folder))? {
            let other = entry.map_err(failed(folder))?.path();
            if other == path || other.extension() != Some(EXTENSION.as_ref()) {
                continue;
            }
            let mut checkpoint = read(&other)?;
            if is_locked(&other).map_err(failed(&other))? {
                match checkpoint.logs.iter().find(|log| is_followed(log)) {
                    Some(log) => return Err(locked(&log.name, &other)),
                    None => continue,
                }
            }
            // Its process may have saved it and ended since it was read.
            checkpoint = read(&other)?;
            let count = logs.len();
            logs.extend(checkpoint.logs.extract_if(.., |log| is_followed(log)));
            others.push(Other { path: other, checkpoint, has_changed: logs.len() > count });
        }
        // A crash in an earlier start may have left a log in two files.
        let mut homes = HashSet::new();
        logs.retain(|log| homes.insert(log.home.clone()));
        Ok(Self { file, own, others, logs, _folder_lock: folder_lock })
    }

    pub fn others(&self) -> impl Iterator<Item = &Checkpoint> {
        self.others.iter().map(|other| &other.checkpoint)
    }

    /// Saves this process's first checkpoint, and only then removes its logs from the other files.
    pub fn finish(self, first: &Checkpoint) -> Result<CheckpointFile, CheckpointError> {
        self.file.save(first)?;
        for Other { path, checkpoint, .. } in self.others.iter().filter(|other| other.has_changed) {
            let removed =
                || fs::remove_file(path).and_then(|()| fs::remove_file(path.with_extension("lock")));
            if checkpoint.logs.is_empty() { removed() } else { write(path, checkpoint) }
                .map_err(failed(path))?;
        }
        Ok(self.file)
    }
}

impl CheckpointFile {
    pub fn save(&self, checkpoint: &Checkpoint) -> Result<(), CheckpointError> {
        write(&self.path, checkpoint).map_err(failed(&self.path))
    }
}

fn name_for(sources: &[Globs]) -> String {
    let mut sources = sources.to_vec();
    sources.sort();
    checksum(serde_json::json!(sources).to_string().as_bytes())
}

fn is_locked(path: &Path) -> io::Result<bool> {
    Ok(state_files::try_lock(create_private(&path.with_extension("lock"))?)?.is_none())
}

fn lock_folder(folder: &Path) -> io::Result<File> {
    state_files::create_folder(folder)?;
    let lock = create_private(&folder.join("start.lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn read(path: &Path) -> Result<Checkpoint, CheckpointError> {
    let bytes = fs::read(path).map_err(failed(path))?;
    Checkpoint::decode(&bytes).map_err(|problem| CheckpointError::Refused { path: path.into(), problem })
}

fn write(path: &Path, checkpoint: &Checkpoint) -> io::Result<()> {
    state_files::replace(path, &checkpoint.encode())
}

fn failed(path: &Path) -> impl Fn(io::Error) -> CheckpointError {
    move |cause| CheckpointError::Io { path: path.into(), cause }
}
