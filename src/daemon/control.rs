//! The one task that changes settings: for the API, the fleet or a reload, or when a ttl is up.
//!
//! A change is made on a copy, and is stored, and what it needs is opened, before the engine hears of it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::engine_task::Reconfigure;
use super::overrides::OverrideSync;
use super::reload::{Reload, ReloadError, ReloadRequest};
use super::reload_socket::Answer;
use crate::admin::AdminState;
use crate::config::{Pipeline, find_local_zones};
use crate::control::{
    Author, Change, ChangeError, ChangeRequest, Journal, LiveLimits, LiveProcessors, Origin,
};
use crate::store::DiskStore;
use crate::tls;

/// How often a worker asks the fleet for changes to emergency overrides.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct Control {
    /// The pipeline as it was at the start, with the credentials of the last reload.
    pub running: watch::Sender<Arc<Pipeline>>,
    pub live: watch::Sender<LiveProcessors>,
    pub limits: LiveLimits,
    pub overrides: OverrideSync,
    pub admin: Arc<AdminState>,
    pub engine: mpsc::Sender<Reconfigure>,
    pub disk: DiskStore,
    pub config_locked: CancellationToken,
}

impl Control {
    pub async fn run(
        mut self,
        mut changes: mpsc::Receiver<ChangeRequest>,
        mut reloads: mpsc::Receiver<ReloadRequest>,
    ) {
        let mut next_poll = Instant::now() + POLL_INTERVAL;
        loop {
            let is_open = !self.config_locked.is_cancelled();
            let expiry = self.live.borrow().next_expiry().into_iter().chain(self.limits.next_expiry()).min();
            // At least once a day, so that no stored time is too far ahead for the clock.
            let wake = expiry.unwrap_or_default().min(self.now() + Duration::from_secs(86_400));
            tokio::select! {
                Some(ChangeRequest { change, author, reply }) = changes.recv() => {
                    // A client that was told that it timed out must not get its change after all.
                    if !reply.is_closed() {
                        _ = reply.send(self.change(change, author).await);
                    }
                }
                Some(request) = reloads.recv() => self.reload(request).await,
                () = sleep_until((self.overrides.started + wake).into()), if is_open && expiry.is_some() => {
                    self.expire().await;
                }
                () = sleep_until(next_poll), if is_open && self.overrides.store.needs_polling() => {
                    self.poll().await;
                    next_poll = Instant::now() + POLL_INTERVAL;
                }
                else => return,
            }
        }
    }

    async fn change(&mut self, change: Change, author: Author) -> Result<Value, ChangeError> {
        let mut journal = Journal::default();
        match change {
            Change::PatchLimits(body) => {
                self.limits.patch(&body, author, self.now(), &mut journal)?;
                self.apply_limits();
                self.admin.record(journal);
                Ok(Value::Null)
            }
            Change::Patch { processor, body } => {
                let mut live = self.live.borrow().clone();
                live.patch(&processor, &body, author, self.now(), &mut journal)?;
                self.apply(live, journal).await?;
                self.live.borrow().show(&processor, self.now())
            }
            Change::PutOverride { processor, name, body } => {
                let put =
                    |live: &mut LiveProcessors, now| live.put_override(&processor, &name, &body, author, now);
                self.change_override(&processor, true, put).await
            }
            Change::DeleteOverride { processor, name } => {
                let delete =
                    |live: &mut LiveProcessors, now| live.delete_override(&processor, &name, author, now);
                self.change_override(&processor, false, delete).await
            }
        }
    }

    async fn change_override(
        &mut self,
        processor: &str,
        is_put: bool,
        change: impl FnOnce(&mut LiveProcessors, Duration) -> Result<(), ChangeError>,
    ) -> Result<Value, ChangeError> {
        // First, so that this change follows every one that another worker has already answered.
        if self.overrides.store.is_fleet_up() {
            self.poll().await;
        }
        if self.config_locked.is_cancelled() {
            return Err(ChangeError::ShuttingDown);
        }
        let (mut live, mut journal, now) = (self.live.borrow().clone(), Journal::default(), self.now());
        change(&mut live, now)?;
        live.overrides.records.note_changes(
            &self.live.borrow().overrides.records,
            Origin::Api,
            now,
            &mut journal,
        );
        // Before storing takes its time, so that the end of even the shortest ttl is reported.
        live.refresh(now, &mut journal);
        let failures = self.overrides.exchange(&mut live, &mut journal).await;
        let fields = self.overrides.outcome(failures, is_put)?;
        self.apply(live, journal).await?;
        let shown = self.live.borrow().show(processor, self.now());
        let mut answer = shown.unwrap_or_else(|_| json!({"id": processor, "emergency_overrides": []}));
        fields.into_iter().for_each(|(key, value)| answer[key] = value);
        Ok(answer)
    }

    /// Takes the fleet's changes, and stores what could not be stored before.
    async fn poll(&mut self) {
        let (mut live, mut journal) = (self.live.borrow().clone(), Journal::default());
        self.overrides.exchange(&mut live, &mut journal).await;
        if live.overrides.records != self.live.borrow().overrides.records {
            // This opens nothing, so only a shutdown can refuse it.
            _ = self.apply(live, journal).await;
        }
    }

    async fn reload(&mut self, ReloadRequest { reload, caller }: ReloadRequest) {
        let answer = match self.try_reload(reload).await {
            Ok(warning) => {
                warning.iter().for_each(|warning| log::warn!("{warning}"));
                log::info!("reloaded the pipeline file");
                Answer::Applied { warning }
            }
            Err(error) => {
                let reason = error.with_advice();
                log::error!("the reload is refused, and nothing has changed: {reason}");
                self.admin.record(Journal::refused_reload(&error.without_secrets()));
                Answer::Refused { reason }
            }
        };
        self.admin.reloads.lock().count(matches!(answer, Answer::Applied { .. }));
        if let Some(caller) = caller {
            caller.answer(&answer);
        }
    }

    /// Gives a warning if a part of the file has to wait for a restart.
    async fn try_reload(&mut self, reload: Reload) -> Result<Option<String>, ReloadError> {
        let (file, mut live, mut journal) = (reload?, self.live.borrow().clone(), Journal::default());
        let before = self.running.borrow().clone();
        let mut running = Pipeline::clone(&before);
        running.take_credentials(&file);
        tls::check_sinks(running.all_sinks().filter(|sink| before.sink(&sink.id) != Some(sink)))?;
        let needs_restart = running.fixed_keys_that_differ(&file).join(", ");
        let old = self.settings();
        let mut undone = (live.reload(&file, self.now(), &mut journal))
            .map_err(|cause| ReloadError::NeedsRestart { keys: needs_restart.clone(), cause })?;
        let has_ended_overrides = !journal.entries.is_empty();
        self.apply(live, journal).await?;
        self.running.send_replace(running.into());
        undone.extend(self.limits.reload(&file));
        self.apply_limits();
        if has_ended_overrides {
            self.poll().await;
        }
        self.admin.record(Journal::reload(&old, &self.settings(), &undone));
        Ok((!needs_restart.is_empty()).then(|| format!("the change to {needs_restart} needs a restart")))
    }

    async fn expire(&mut self) {
        let (mut live, mut journal, now) = (self.live.borrow().clone(), Journal::default(), self.now());
        self.limits.expire(now, &mut journal);
        self.apply_limits();
        self.admin.record(std::mem::take(&mut journal));
        let outcome = match live.expire_patches(now, &mut journal) {
            Ok(()) => self.apply(live, journal).await,
            refused => refused,
        };
        if let Err(ChangeError::Invalid(cause)) = outcome {
            log::error!("a PATCH has reached its ttl, but holds until the next reload: {cause}");
            self.live.send_modify(|live| live.keep_expired_patches(now));
        }
    }

    async fn apply(&mut self, mut live: LiveProcessors, mut journal: Journal) -> Result<(), ChangeError> {
        live.refresh(self.now(), &mut journal);
        let (before, mut processors) = (self.live.borrow().in_force(), live.in_force());
        let changed: Vec<_> = processors.iter().filter(|each| !before.contains(each)).cloned().collect();
        find_local_zones(&mut processors, jiff::tz::TimeZone::try_system)
            .map_err(|error| ChangeError::Invalid(error.to_string()))?;
        self.disk.open_more(changed).await.map_err(|error| ChangeError::Invalid(error.to_string()))?;
        let (reply, outcome) = oneshot::channel();
        let _ = self.engine.send(Reconfigure { processors, reply }).await;
        outcome.await.map_err(|_| ChangeError::ShuttingDown)?;
        self.live.send_replace(live);
        self.admin.record(journal);
        Ok(())
    }

    fn apply_limits(&self) {
        let (runs, requests) = self.limits.in_force();
        self.admin.flow_control.adjust(runs);
        *self.admin.rate_limiter.settings.lock() = requests;
    }

    /// All that a reload can change and the history may show.
    fn settings(&self) -> Value {
        json!({"processors": self.live.borrow().settings(), "limits": self.limits.tree()})
    }

    fn now(&self) -> Duration {
        self.overrides.started.elapsed()
    }
}
