//! Which day a quota's usage counts towards, on a clock that can be wrong.

/// The current quota day, counted from 1970 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Day {
    pub number: u64,
    /// The day that the clock last showed. It is before `number` if the clock has been set back.
    pub by_clock: u64,
}

impl Day {
    pub fn new(today: u64) -> Self {
        Self { number: today, by_clock: today }
    }

    /// Returns whether a new day begins. Setting the clock back never begins one. After a step back of more
    /// than a day, the clock's next midnight does; otherwise one wrong date would freeze the usage.
    pub fn advance(&mut self, today: u64) -> bool {
        let is_new = today > self.number || (self.is_far_ahead_of(today) && today > self.by_clock);
        *self = Self { number: if is_new { today } else { self.number }, by_clock: today };
        is_new
    }

    pub fn is_far_ahead_of(&self, today: u64) -> bool {
        self.number > today + 1
    }
}
