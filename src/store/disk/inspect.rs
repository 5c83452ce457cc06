//! Checks a quota file on a copy in memory, since redb writes to any file that it opens.

use std::panic;

use redb::backends::InMemoryBackend;
use redb::{Database, ReadableDatabase, StorageBackend};

use super::file::{FORMAT_VERSION, META};

/// The error completes a sentence about the file.
pub fn check(content: &[u8]) -> Result<(), String> {
    // redb meets some kinds of damage with a panic, whose message would only mislead.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let version = panic::catch_unwind(|| format_version(content));
    panic::set_hook(hook);
    match version {
        Ok(Ok(Some(FORMAT_VERSION))) => Ok(()),
        Ok(Ok(Some(newer))) if newer > FORMAT_VERSION => Err(format!(
            "is from a newer logweir (format {newer}; this one reads {FORMAT_VERSION}) and was left as it is. Upgrade, or choose another data_dir"
        )),
        _ => Err("is damaged and was left as it is. Restore it, or move it away to start the day's usage from zero".into()),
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
