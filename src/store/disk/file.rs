//! One quota's usage for the day, in a redb file of its own. Each partition, which is a quota's word for
//! a group, has one row.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use redb::{Database, ReadableTable, TableDefinition};

use super::error::{DiskError, OpenError};
use super::format::{self, FORMAT_VERSION, META};
use crate::engine::Grants;
use crate::limiter::{DailyLimit, Day, QuotaAccount, QuotaClaim, QuotaShare, Unit, Usage};
use crate::store::safe_name;

/// Each partition's account, by its key.
const ACCOUNTS: TableDefinition<&[u8], AccountRow> = TableDefinition::new("accounts");
const CACHE_BYTES: usize = 8 << 20;

/// The id of the meter that spends from the account; the events and bytes reserved for it; those that
/// earlier meters used; and the limit, if any, that is exhausted (`true` if it is in bytes).
type AccountRow = (u64, (u64, u64), (u64, u64), Option<(bool, u64)>);

pub struct QuotaFile {
    path: PathBuf,
    /// `None` after an error, since redb has to be opened again then.
    database: Option<Database>,
    /// Mixed into meter ids, so that usage from before a restart counts as another meter's.
    salt: u64,
    _lock: File,
}

impl QuotaFile {
    pub fn open(directory: &Path, name: &str) -> Result<Self, DiskError> {
        let path = directory.join(format!("quota-{}.redb", safe_name(name)));
        let opened = Self::open_path(&path, directory).map_err(Box::new);
        opened.map_err(|cause| DiskError::Open { quota: name.into(), path, cause })
    }

    fn open_path(path: &Path, directory: &Path) -> Result<Self, OpenError> {
        fs::create_dir_all(directory)?;
        let lock = File::create(path.with_extension("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Locked,
            TryLockError::Error(error) => error.into(),
        })?;
        match fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => create(path, directory)?,
            content => format::check(&content?)?,
        }
        let database = Some(open_database(path)?);
        Ok(Self { path: path.into(), database, salt: RandomState::new().hash_one(0), _lock: lock })
    }

    /// Reserves what each partition's claim asks for, as far as its limit allows, and returns the results
    /// in order. They are on disk by then. `today` counts days from 1970 in UTC.
    pub fn grant(
        &mut self,
        holder: u64,
        today: u64,
        claims: &[(Vec<u8>, QuotaClaim)],
    ) -> Result<Grants, DiskError> {
        let mut attempt = || {
            let database = self.database.take().map_or_else(|| open_database(&self.path), Ok)?;
            let shares = commit_claims(&database, holder ^ self.salt, today, claims)?;
            self.database = Some(database);
            Ok(shares)
        };
        attempt().map_err(Box::new).map_err(|cause| DiskError::Write { path: self.path.clone(), cause })
    }
}

fn commit_claims(
    database: &Database,
    holder: u64,
    today: u64,
    claims: &[(Vec<u8>, QuotaClaim)],
) -> Result<Grants, redb::Error> {
    let transaction = database.begin_write()?;
    let (mut day, mut shares);
    {
        let mut meta = transaction.open_table(META)?;
        let stored_day = meta.get("day")?.map_or(0, |day| day.value());
        let by_clock = meta.get("clock_day")?.map_or(stored_day, |day| day.value());
        day = Day { number: stored_day, by_clock };
        if day.advance(today) {
            meta.insert("day", day.number)?;
            transaction.delete_table(ACCOUNTS)?;
        }
        if today != by_clock {
            meta.insert("clock_day", today)?;
        }
        let mut accounts = transaction.open_table(ACCOUNTS)?;
        shares = Vec::with_capacity(claims.len());
        for (key, claim) in claims {
            let mut account =
                accounts.get(&key[..])?.map_or_else(QuotaAccount::default, |row| from_row(row.value()));
            shares.push(account.grant(holder, *claim));
            accounts.insert(&key[..], to_row(account))?;
        }
    }
    transaction.commit()?;
    // redb mistakes a damaged last commit for an interrupted one, and silently rolls it back. With an
    // empty commit on top, that loses nothing.
    database.begin_write()?.commit()?;
    // Only Redis can lose its data and go on serving.
    Ok(Grants::Quota { day: day.number, shares, has_lost_data: false })
}

/// Builds the file under another name and renames it, so that a crash leaves no partial file.
fn create(path: &Path, directory: &Path) -> Result<(), redb::Error> {
    let temporary = path.with_extension("new");
    let file = File::options().read(true).write(true).create(true).truncate(true).open(&temporary)?;
    let database = Database::builder().create_file(file)?;
    let transaction = database.begin_write()?;
    transaction.open_table(META)?.insert("format", FORMAT_VERSION)?;
    transaction.commit()?;
    drop(database);
    fs::rename(temporary, path)?;
    Ok(File::open(directory)?.sync_all()?)
}

fn open_database(path: &Path) -> Result<Database, redb::Error> {
    let mut database = Database::builder().set_cache_size(CACHE_BYTES).open(path)?;
    // `format::check` works on a copy in memory, so the file's own list of free pages is rebuilt here.
    database.check_integrity()?;
    Ok(database)
}

fn to_row(QuotaAccount { holder, share }: QuotaAccount) -> AccountRow {
    let pair = |usage: Usage| (usage.events, usage.bytes);
    let closed = share.exhausted_limit.map(|limit| (limit.enforce == Unit::Bytes, limit.limit));
    (holder, pair(share.own), pair(share.others), closed)
}

fn from_row((holder, own, others, closed): AccountRow) -> QuotaAccount {
    let usage = |(events, bytes)| Usage { events, bytes };
    let limit =
        |(is_bytes, limit)| DailyLimit { enforce: if is_bytes { Unit::Bytes } else { Unit::Events }, limit };
    QuotaAccount {
        holder,
        share: QuotaShare { own: usage(own), others: usage(others), exhausted_limit: closed.map(limit) },
    }
}
