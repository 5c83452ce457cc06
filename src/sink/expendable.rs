//! The `stdout` and `file` sinks with `when_down: drop`. They write a copy of their lines, so that a
//! write that hangs holds on to nothing else.

use std::fs::File;
use std::io::{self, IoSlice};
use std::path::PathBuf;
use std::sync::Arc;

use tokio::signal::unix::Signal;
use tokio::task::spawn_blocking;

use super::local;
use super::transport::{Failure, Message, Transport};

pub struct Expendable {
    /// `None` for stdout.
    path: Option<PathBuf>,
    name: String,
    rotations: Signal,
}

impl Expendable {
    pub fn new(path: Option<PathBuf>) -> Result<Self, String> {
        let name = path.as_ref().map_or("stdout".into(), |path| path.display().to_string());
        Ok(Self { path, name, rotations: local::rotations()? })
    }
}

impl Transport for Expendable {
    type Connection = Arc<File>;

    fn target(&self) -> &str {
        &self.name
    }

    async fn connect(&mut self) -> io::Result<Arc<File>> {
        let path = self.path.clone();
        spawn_blocking(move || path.as_deref().map_or_else(local::stdout, local::open)).await?.map(Arc::new)
    }

    async fn send(&mut self, file: &mut Arc<File>, message: &Message) -> Result<(), Failure> {
        let (file, bytes) = (file.clone(), message.bytes.clone());
        let write = move || local::write_all(&file, &mut [IoSlice::new(&bytes)], &mut 0);
        Ok(spawn_blocking(write).await.map_err(io::Error::from)??)
    }

    async fn ended(&mut self, _: &mut Arc<File>) {
        self.rotations.recv().await;
    }
}
