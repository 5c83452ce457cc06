//! How the reloads of the pipeline file have gone.

#[derive(Clone, Copy, Default)]
pub struct Reloads {
    pub applied: u64,
    pub refused: u64,
    pub was_last_refused: bool,
}

impl Reloads {
    pub fn count(&mut self, is_applied: bool) {
        *(if is_applied { &mut self.applied } else { &mut self.refused }) += 1;
        self.was_last_refused = !is_applied;
    }
}
