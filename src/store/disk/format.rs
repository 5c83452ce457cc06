//! The version of a quota file's format, and the check that a file is readable.

use std::panic;

use redb::backends::InMemoryBackend;
use redb::{Database, ReadableDatabase, StorageBackend, TableDefinition};

use super::error::OpenError;

pub const FORMAT_VERSION: u64 = 1;
/// Holds `format`; `day`, which the accounts are for; and `clock_day`, which the clock last showed.
pub const META: TableDefinition<&str, u64> = TableDefinition::new("meta");

/// Works on a copy in memory, since redb writes to any file that it opens.
pub fn check(content: &[u8]) -> Result<(), OpenError> {
    // redb panics on some kinds of damage, with a message that would only mislead.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let version = panic::catch_unwind(|| format_version(content));
    panic::set_hook(hook);
    match version {
        Ok(Ok(Some(FORMAT_VERSION))) => Ok(()),
        Ok(Ok(Some(found))) if found > FORMAT_VERSION => {
            Err(OpenError::Newer { found, supported: FORMAT_VERSION })
        }
        _ => Err(OpenError::Damaged),
    }
}

fn format_version(content: &[u8]) -> Result<Option<u64>, redb::Error> {
    let copy = InMemoryBackend::new();
    copy.set_len(content.len() as u64)?;
    copy.write(0, content)?;
    let mut database = Database::builder().create_with_backend(copy)?;
    // A bad checksum is an error. `false` is not damage: a sound file gives it after a crash.
    database.check_integrity()?;
    Ok(database.begin_read()?.open_table(META)?.get("format")?.map(|version| version.value()))
}
