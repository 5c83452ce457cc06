//! Limits the API's reads and writes in any minute.

use std::collections::VecDeque;
use std::time::Instant;

use parking_lot::Mutex;

use crate::config::ApiRateLimits;

const MINUTE: u64 = 60;

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Write,
}

pub struct ApiRateLimiter {
    pub settings: Mutex<ApiRateLimits>,
    /// Indexed by [`Access`].
    used: [Mutex<LastMinute>; 2],
    origin: Instant,
}

impl ApiRateLimiter {
    pub fn new(settings: ApiRateLimits) -> Self {
        Self { settings: Mutex::new(settings), used: Default::default(), origin: Instant::now() }
    }

    pub(super) fn value(&self, access: Access) -> u32 {
        match access {
            Access::Read => self.settings.lock().reads_per_minute,
            Access::Write => self.settings.lock().writes_per_minute,
        }
    }

    pub(super) fn usage(&self, access: Access) -> u32 {
        self.used[access as usize].lock().total(self.origin.elapsed().as_secs())
    }

    /// Counts a request, or gives the seconds until there is room for it. Those that poll leave a fifth of the
    /// quota, so that open dashboards cannot lock out `ctl`.
    pub(super) fn take(&self, access: Access, is_polling: bool) -> Result<(), u64> {
        let quota = self.value(access);
        let quota = if is_polling { quota - quota.div_ceil(5).min(quota.saturating_sub(1)) } else { quota };
        self.used[access as usize].lock().take(quota, self.origin.elapsed().as_secs())
    }
}

/// A sliding window: each second that had requests, with their count.
#[derive(Default)]
struct LastMinute(VecDeque<(u64, u32)>);

impl LastMinute {
    fn total(&mut self, now: u64) -> u32 {
        self.0.retain(|(second, _)| second + MINUTE > now);
        self.0.iter().map(|(_, count)| count).sum()
    }

    fn take(&mut self, quota: u32, now: u64) -> Result<(), u64> {
        let (mut used, mut free_at) = (self.total(now), now);
        for (second, count) in &self.0 {
            if used >= quota {
                (used, free_at) = (used - count, second + MINUTE);
            }
        }
        if free_at > now {
            return Err(free_at - now);
        }
        match self.0.back_mut() {
            Some((second, count)) if *second == now => *count += 1,
            _ => self.0.push_back((now, 1)),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::LastMinute;

    #[test]
    fn the_wait_is_until_enough_requests_are_a_minute_old() {
        let mut minute = LastMinute::default();
        assert_eq!([0, 0, 20, 30].map(|now| minute.take(3, now)), [Ok(()), Ok(()), Ok(()), Err(30)]);
        assert_eq!(minute.take(1, 30), Err(50));
        assert_eq!([59, 60, 60, 60].map(|now| minute.take(3, now)), [Err(1), Ok(()), Ok(()), Err(20)]);
        assert_eq!((minute.total(80), minute.total(120)), (2, 0));
    }
}
