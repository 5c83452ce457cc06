//! Which sinks can deliver at the moment.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::watch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SinkStatus {
    Up,
    /// It is up, but its receiver is taking unusually long, and nothing more can be sent meanwhile.
    Overdue,
    /// It does not deliver, but more input may go on to the other sinks, or show that it is back.
    Down,
    /// It is retrying, and new input could only queue up behind what it has.
    Blocking,
}

impl SinkStatus {
    fn is_up(self) -> bool {
        matches!(self, Self::Up | Self::Overdue)
    }
}

struct Entry {
    id: String,
    status: SinkStatus,
    /// Whether its disk buffer takes events, if it has one. The sources then depend on that alone.
    buffer: Option<SinkStatus>,
    last_error: Option<SinkError>,
}

impl Entry {
    fn is_up(&self) -> bool {
        self.status.is_up() && self.buffer.is_none_or(SinkStatus::is_up)
    }
}

#[derive(Clone)]
pub struct SinkError {
    pub time: Timestamp,
    pub message: String,
}

#[derive(Clone, Default)]
pub struct SinkStates(Arc<watch::Sender<Vec<Entry>>>);

impl SinkStates {
    /// A sink is up until it finds otherwise.
    pub fn add(&self, id: &str) -> SinkState {
        let entry = Entry { id: id.to_owned(), status: SinkStatus::Up, buffer: None, last_error: None };
        self.0.send_modify(|all| all.push(entry));
        SinkState { all: self.clone(), index: self.0.borrow().len() - 1 }
    }

    /// Each sink's id, and whether it is up.
    pub fn all(&self) -> Vec<(String, bool)> {
        self.0.borrow().iter().map(|sink| (sink.id.clone(), sink.is_up())).collect()
    }

    /// Whether the sink is up, and its last error, which stays after it has recovered.
    pub fn health(&self, id: &str) -> (bool, Option<SinkError>) {
        let all = self.0.borrow();
        all.iter().find(|sink| sink.id == id).map_or((true, None), |it| (it.is_up(), it.last_error.clone()))
    }

    /// Waits while any sink is blocking. With `senders_time_out`, an overdue sink counts as blocking too.
    pub async fn unblocked(&self, senders_time_out: bool) {
        let blocks =
            |status| status == SinkStatus::Blocking || (senders_time_out && status == SinkStatus::Overdue);
        let is_clear = |all: &Vec<Entry>| !all.iter().any(|sink| blocks(sink.buffer.unwrap_or(sink.status)));
        let _ = self.0.subscribe().wait_for(is_clear).await;
    }
}

#[derive(Clone)]
pub struct SinkState {
    all: SinkStates,
    index: usize,
}

impl SinkState {
    pub fn is_up(&self) -> bool {
        self.all.0.borrow()[self.index].status.is_up()
    }

    pub fn set(&self, status: SinkStatus) {
        self.all.0.send_if_modified(|all| std::mem::replace(&mut all[self.index].status, status) != status);
    }

    /// The API shows `message`, so it must quote neither a URL nor a receiver's answer, which may repeat a key
    /// or log text.
    pub fn set_error(&self, message: impl ToString) {
        let error = SinkError { time: Timestamp::now(), message: message.to_string() };
        self.all.0.send_if_modified(|all| {
            all[self.index].last_error = Some(error);
            false
        });
    }

    pub fn set_buffer(&self, status: SinkStatus) {
        self.all.0.send_if_modified(|all| all[self.index].buffer.replace(status) != Some(status));
    }
}
