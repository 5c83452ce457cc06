//! Reads the pipeline file again, on SIGHUP or when its content changes.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::config::Pipeline;

/// Polling the content follows renames and swapped links, which a watch on the file would miss.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The file's bytes, or why they cannot be had.
pub type Content = Result<Vec<u8>, String>;
pub type Reload = Result<Pipeline, String>;

/// The pipeline file, and the flags that go with it.
pub trait Origin: Send + Sync {
    fn read(&self) -> Content;
    fn parse(&self, content: Vec<u8>) -> Reload;
}

pub struct Reloader {
    pub origin: Arc<dyn Origin>,
    /// With `--watch-config`, the content that was last acted on.
    pub watched: Option<Content>,
}

pub fn start(reloader: Option<Reloader>) -> io::Result<mpsc::Receiver<Reload>> {
    let (mut hangups, (sender, reloads)) = (signal(SignalKind::hangup())?, mpsc::channel(1));
    tokio::spawn(async move {
        if let Some(reloader) = reloader {
            reloader.run(hangups, sender).await;
            return;
        }
        while hangups.recv().await.is_some() {
            log::warn!("SIGHUP: there is nothing to reload without --config");
        }
    });
    Ok(reloads)
}

impl Reloader {
    async fn run(mut self, mut hangups: Signal, reloads: mpsc::Sender<Reload>) -> Option<()> {
        let mut last_seen = None;
        loop {
            let is_signalled = tokio::select! {
                hangup = hangups.recv() => hangup.map(|()| true)?,
                () = sleep(POLL_INTERVAL), if self.watched.is_some() => false,
            };
            let origin = self.origin.clone();
            let content = spawn_blocking(move || origin.read()).await.ok()?;
            // Content that differs from a moment ago may be half written.
            let is_settled = last_seen.replace(content.clone()).as_ref() == Some(&content);
            if is_signalled || (is_settled && self.watched.as_ref() != Some(&content)) {
                self.watched = self.watched.map(|_| content.clone());
                let origin = self.origin.clone();
                reloads.send(spawn_blocking(move || origin.parse(content?)).await.ok()?).await.ok()?;
            }
        }
    }
}
