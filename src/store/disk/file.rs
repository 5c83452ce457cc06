//! One quota's redb file, or for a dry run a copy of it in memory.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use redb::Database;

use super::error::{DiskError, OpenError};
use super::format::{self, FORMAT_VERSION, META, open_in_memory};
use super::tables::commit_claims;
use crate::engine::{Grants, QuotaClaims};
use crate::state_files::{create_private, lock_beside, sync_name};
use crate::store::safe_name;

const CACHE_BYTES: usize = 8 << 20;
/// A file that is read while a worker writes to it can look damaged, so a dry run reads it this often.
const COPY_ATTEMPTS: usize = 20;

pub struct QuotaFile {
    path: PathBuf,
    /// `None` after an error, since redb has to be opened again then.
    database: Option<Database>,
    /// Mixed into meter ids, so that usage from before a restart counts as another meter's.
    salt: u64,
    /// `None` for a copy.
    lock: Option<File>,
}

impl QuotaFile {
    pub fn open(directory: &Path, name: &str, is_dry_run: bool) -> Result<Self, DiskError> {
        let path = directory.join(format!("quota-{}.redb", safe_name(name)));
        let opened = match is_dry_run {
            true => copy(&path).map(|database| (database, None)),
            false => lock_and_open(&path).map(|(database, lock)| (database, Some(lock))),
        };
        match opened {
            Ok((database, lock)) => {
                Ok(Self { path, database: Some(database), salt: RandomState::new().hash_one(0), lock })
            }
            Err(cause) => Err(DiskError::Open { quota: name.into(), path, cause: Box::new(cause) }),
        }
    }

    /// Reserves what each partition's claim asks for, as far as its limit allows, and returns the results
    /// in order. They are on disk by then.
    pub fn grant(&mut self, holder: u64, claims: &QuotaClaims) -> Result<Grants, DiskError> {
        let mut attempt = || {
            let reopen = || if self.lock.is_some() { open_database(&self.path) } else { open_in_memory(&[]) };
            let database = self.database.take().map_or_else(reopen, Ok)?;
            let grants = commit_claims(&database, holder ^ self.salt, claims)?;
            self.database = Some(database);
            Ok(grants)
        };
        attempt().map_err(Box::new).map_err(|cause| DiskError::Write { path: self.path.clone(), cause })
    }
}

fn lock_and_open(path: &Path) -> Result<(Database, File), OpenError> {
    let lock = lock_beside(path)?.ok_or(OpenError::Locked)?;
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => create(path)?,
        content => format::check(&content?)?,
    }
    Ok((open_database(path)?, lock))
}

/// Takes no lock and writes nothing, so that it works beside a worker that has the file open.
fn copy(path: &Path) -> Result<Database, OpenError> {
    let mut problem = String::from("it is damaged");
    for _ in 0..COPY_ATTEMPTS {
        match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(open_in_memory(&[])?),
            Err(error) => problem = error.to_string(),
            Ok(content) => match format::check(&content) {
                Err(OpenError::Damaged) => {}
                outcome => return outcome.and_then(|()| Ok(open_in_memory(&content)?)),
            },
        }
    }
    log::warn!("cannot read {}: {problem}. The dry run starts from zero", path.display());
    Ok(open_in_memory(&[])?)
}

/// Builds the file under another name and renames it, so that a crash leaves no partial file.
fn create(path: &Path) -> Result<(), redb::Error> {
    let temporary = path.with_extension("new");
    let database = Database::builder().create_file(create_private(&temporary)?)?;
    let transaction = database.begin_write()?;
    transaction.open_table(META)?.insert("format", FORMAT_VERSION)?;
    transaction.commit()?;
    drop(database);
    fs::rename(temporary, path)?;
    Ok(sync_name(path)?)
}

fn open_database(path: &Path) -> Result<Database, redb::Error> {
    let mut database = Database::builder().set_cache_size(CACHE_BYTES).open(path)?;
    // `format::check` works on a copy in memory, so the file's own list of free pages is rebuilt here.
    database.check_integrity()?;
    Ok(database)
}
