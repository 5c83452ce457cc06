//! What is wrong in the pipelines of the workers that answered, the worst first.

use super::answers::Overview;
use super::fleet::Fleet;
use super::{format, sum};

pub struct Alert {
    pub text: String,
    /// Events are being lost or held up now.
    pub is_severe: bool,
}

pub fn alerts(fleet: &Fleet) -> Vec<Alert> {
    let (all, mut alerts) = (fleet.readings().count(), Vec::new());
    let mut add = |is_severe, text| alerts.push(Alert { text, is_severe });
    let on = |some| if all > 1 { format!(" on {}", format::workers(some, all)) } else { String::new() };
    let count = |test: fn(&Overview) -> bool| fleet.readings().filter(|(_, it)| test(&it.overview)).count();

    for sink in sum::sinks::sum(fleet).into_iter().filter(|sink| sink.down > 0) {
        let cause = sink.last_error.map(|error| format!(": {}", error.message)).unwrap_or_default();
        add(true, format!("sink {} is down{}{cause}", sink.id, on(sink.down)));
    }
    if let down @ 1.. = count(|it| it.store.as_ref().is_some_and(|store| !store.up)) {
        add(true, format!("the store is out of reach{}", on(down)));
    }
    let quotas = sum::quotas::sum(fleet);
    if let [first, others @ ..] = &quotas.iter().filter(|it| it.runs_out_in.is_some()).collect::<Vec<_>>()[..]
    {
        let verb = if first.is_used_up() { "is" } else { "runs out" };
        let place = if first.is_shared || first.workers == 1 { "" } else { " on a worker" };
        let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
        let (name, partition, when) = (first.name, &first.partition, first.runs_out_text());
        add(first.is_used_up(), format!("quota {name} {verb} {when}{place} for {partition}{more}"));
    }
    let totals = sum::counts(fleet, |overview| overview.totals);
    for (events, fate) in [(totals.undelivered, "undelivered"), (totals.refused, "refused")] {
        if events > 0.0 {
            add(false, format!("{} {fate} since the start", format::count(events)));
        }
    }
    if let queuing @ 1.. = count(|it| it.flow_control.queued > 0.0) {
        add(false, format!("flow control has a queue{}", on(queuing)));
    }
    if let dry @ 1.. = count(|it| it.is_dry_run) {
        add(false, format!("dry run{}: the excess is counted, and passes", on(dry)));
    }
    alerts.sort_by_key(|alert| !alert.is_severe);
    alerts
}
