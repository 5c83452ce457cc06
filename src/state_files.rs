//! Creates, locks and replaces the files in which a worker keeps its state.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// A process that has just been killed keeps its lock for a moment, which must not fail its restart.
const LOCK_WAIT: Duration = Duration::from_secs(1);
const LOCK_PAUSE: Duration = Duration::from_millis(10);

/// Syncs the parent of each new folder, or a power cut could take the folder with all that is in it.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let new = folder.ancestors().take_while(|path| !path.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    folder.ancestors().skip(1).take(new).try_for_each(|parent| File::open(parent)?.sync_all())
}

/// An empty file that only its owner may read, since state holds values from the logs.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// `None` if another process has the lock. It lasts as long as the handle.
pub fn try_lock(handle: File) -> io::Result<Option<File>> {
    lock_within(handle, Duration::ZERO)
}

/// Like [`try_lock`], but waits a moment for the other process to end.
pub fn lock(handle: File) -> io::Result<Option<File>> {
    lock_within(handle, LOCK_WAIT)
}

/// Locks a file that stands for `path`, which itself may be replaced. Creates their folder if it is missing.
pub fn lock_beside(path: &Path) -> io::Result<Option<File>> {
    create_folder(folder_of(path))?;
    lock(create_private(&path.with_extension("lock"))?)
}

/// Writes under another name and renames, so that a crash or a power cut leaves a whole file.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = path.with_extension("new");
    let mut file = create_private(&temporary)?;
    file.write_all(bytes)?;
    file.sync_data()?;
    fs::rename(temporary, path)
}

/// Makes a rename to `path` outlast a power cut, which could otherwise bring the earlier file back.
pub fn sync_name(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn lock_within(handle: File, wait: Duration) -> io::Result<Option<File>> {
    let deadline = Instant::now() + wait;
    loop {
        match handle.try_lock() {
            Ok(()) => return Ok(Some(handle)),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(LOCK_PAUSE),
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
    }
}
