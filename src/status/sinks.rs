//! Which sinks can deliver at the moment.

use std::sync::Arc;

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

#[derive(Clone, Default)]
pub struct SinkStates(Arc<watch::Sender<Vec<(String, SinkStatus)>>>);

impl SinkStates {
    /// A sink is up until it finds otherwise.
    pub fn add(&self, id: &str) -> SinkState {
        self.0.send_modify(|all| all.push((id.to_owned(), SinkStatus::Up)));
        SinkState { all: self.clone(), index: self.0.borrow().len() - 1 }
    }

    /// Each sink's id, and whether it is up.
    pub fn all(&self) -> Vec<(String, bool)> {
        self.0.borrow().iter().map(|(id, status)| (id.clone(), status.is_up())).collect()
    }

    /// Waits while any sink is blocking. With `senders_time_out`, an overdue sink counts as blocking too.
    pub async fn unblocked(&self, senders_time_out: bool) {
        let blocks =
            |status| status == SinkStatus::Blocking || (senders_time_out && status == SinkStatus::Overdue);
        let is_clear = |all: &Vec<(_, _)>| !all.iter().any(|(_, status)| blocks(*status));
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
        self.all.0.borrow()[self.index].1.is_up()
    }

    pub fn set(&self, status: SinkStatus) {
        self.all.0.send_if_modified(|all| std::mem::replace(&mut all[self.index].1, status) != status);
    }
}
