//! How long to pause before a retry.

use std::time::Duration;

use crate::fixed_limits::RETRY_AFTER;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Exponential backoff, with jitter so that workers do not all retry together.
pub fn pause(failures: u32, retry_after: Option<Duration>) -> Duration {
    let doubled = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1)));
    let own = doubled.min(LONGEST_PAUSE).mul_f64(0.5 + fastrand::f64() / 2.0);
    own.max(retry_after.unwrap_or_default().min(RETRY_AFTER).mul_f64(1.0 + fastrand::f64() / 10.0))
}
