//! A Unix socket that asks for a reload and, unlike SIGHUP, tells what came of it.
//!
//! To connect is to ask. The worker answers with an `Answer` in JSON, and closes the connection.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};

/// Names the socket, for the worker and for `logweir reload`. It is not a flag, so that it still holds
/// in a unit whose `ExecStart` was overridden.
pub const VARIABLE: &str = "LOGWEIR_RELOAD_SOCKET";

/// Lets a shortage of file descriptors pass.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Answer {
    Applied { warning: Option<String> },
    Refused { reason: String },
}

#[derive(Debug, thiserror::Error)]
#[error("cannot listen for reloads at {}: {cause}. Set {VARIABLE} to a free path of this worker's own", path.display())]
pub struct BindError {
    path: PathBuf,
    cause: io::Error,
}

pub fn path() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

pub struct ReloadSocket(UnixListener);

impl ReloadSocket {
    pub fn bind(path: &Path) -> Result<Self, BindError> {
        let bind = || {
            if is_abandoned(path) {
                fs::remove_file(path)?;
            }
            let listener = UnixListener::bind(path)?;
            // A refusal quotes the pipeline file.
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
            Ok(Self(listener))
        };
        bind().map_err(|cause| BindError { path: path.into(), cause })
    }

    pub async fn accept(&self) -> Caller {
        loop {
            match self.0.accept().await {
                Ok((stream, _)) => return Caller(stream),
                Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }
}

/// Whether a worker that has ended left its socket there. The probe is a datagram socket, which a live
/// listener turns away as of the wrong type, so that it is not taken for a request.
fn is_abandoned(path: &Path) -> bool {
    let probe = || std::os::unix::net::UnixDatagram::unbound()?.connect(path);
    fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket())
        && probe().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

/// Waits for the outcome of the reload that it asked for.
pub struct Caller(UnixStream);

impl Caller {
    /// Does not wait, since the caller may not be reading.
    pub fn answer(mut self, answer: &Answer) {
        let text = serde_json::json!(answer).to_string();
        tokio::spawn(async move { _ = self.0.write_all(text.as_bytes()).await });
    }
}
