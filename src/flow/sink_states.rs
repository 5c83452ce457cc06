//! Which sinks can deliver at the moment.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct SinkStates(Arc<Mutex<Vec<(String, SinkState)>>>);

impl SinkStates {
    /// A sink is up until it finds otherwise.
    pub fn add(&self, id: &str) -> SinkState {
        let state = SinkState(Arc::new(AtomicBool::new(true)));
        self.0.lock().push((id.to_owned(), state.clone()));
        state
    }

    /// Each sink's id, and whether it is up.
    pub fn all(&self) -> Vec<(String, bool)> {
        self.0.lock().iter().map(|(id, state)| (id.clone(), state.is_up())).collect()
    }
}

#[derive(Clone)]
pub struct SinkState(Arc<AtomicBool>);

impl SinkState {
    pub fn is_up(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Returns whether that is a change.
    pub fn set_up(&self, is_up: bool) -> bool {
        self.0.swap(is_up, Ordering::Relaxed) != is_up
    }
}
