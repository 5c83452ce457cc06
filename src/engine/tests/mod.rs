//! The engine on a fake clock, with stores in memory.

mod adapt;
mod counts;
mod delay;
mod event_time;
mod fleet;
mod group_search;
mod history;
mod overrides;
mod priority;
mod quota;
mod quota_periods;
mod quota_warnings;
mod ranking;
mod reload;
mod rig;
mod throttle;
mod total;
