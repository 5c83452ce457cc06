//! What is known of each worker that was named.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::answers::TrafficSeries;
use super::reading::{ReadError, Reading};
use super::series::{HOUR, Series};

/// A reading that is older than this is pointed out. It counts until a request fails.
const STALE_AFTER: Duration = Duration::from_secs(5);

pub struct Fleet {
    pub workers: Vec<Worker>,
    /// By the id of each process, so that one with two addresses counts once, and one that ended keeps its past.
    histories: HashMap<String, History>,
}

pub struct Worker {
    pub address: String,
    /// `None` until the first round ends.
    pub outcome: Option<Result<Reading, ReadError>>,
    /// The id of the process that answered last.
    process: Option<String>,
}

#[derive(Default)]
struct History {
    /// Received, sent, dropped and overflowed, by the worker's clock.
    series: [Series; 4],
    clock_lag: f64,
}

impl Fleet {
    pub fn new(mut addresses: Vec<String>) -> Self {
        let mut seen = HashSet::new();
        addresses.retain(|address| seen.insert(address.clone()));
        let workers = addresses.into_iter().map(|address| Worker { address, outcome: None, process: None });
        Self { workers: workers.collect(), histories: HashMap::new() }
    }

    pub fn update(&mut self, index: usize, outcome: Result<Reading, ReadError>) {
        if let Ok(Reading { overview, clock_lag, .. }) = &outcome {
            let TrafficSeries { steps, received, sent, dropped, overflowed } = &overview.series;
            let history = self.histories.entry(overview.worker.clone()).or_default();
            history.clock_lag = *clock_lag;
            for (series, points) in history.series.iter_mut().zip([received, sent, dropped, overflowed]) {
                series.record(*steps, points);
            }
            self.workers[index].process = Some(overview.worker.clone());
        }
        self.workers[index].outcome = Some(outcome);
        let oldest = Timestamp::now().as_second() - HOUR;
        self.histories.retain(|_, history| history.end().is_some_and(|end| end > oldest));
    }

    /// The workers that count in the sums: those that answered, each once.
    pub fn readings(&self) -> impl Iterator<Item = (&str, &Reading)> {
        self.distinct().filter_map(|worker| Some((worker.address.as_str(), worker.reading()?)))
    }

    pub fn distinct(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|worker| self.same_as(worker).is_none())
    }

    /// The other address under which this worker is counted: the first that answers, or else the first.
    pub fn same_as(&self, worker: &Worker) -> Option<&str> {
        let same =
            self.workers.iter().filter(|other| other.process.is_some() && other.process == worker.process);
        let counted = same.min_by_key(|other| other.reading().is_none())?;
        (counted.address != worker.address).then_some(&counted.address)
    }

    /// Received, sent, dropped and overflowed. They end with the last step that every worker that answers has
    /// reported, since a later one would look like a fall in traffic.
    pub fn traffic(&self) -> [Series; 4] {
        let ends = self.readings().filter_map(|(_, it)| self.histories.get(&it.overview.worker)?.end());
        let end = ends.min();
        std::array::from_fn(|index| {
            Series::sum(self.histories.values().map(|it| (&it.series[index], it.clock_lag))).until(end)
        })
    }
}

impl History {
    fn end(&self) -> Option<i64> {
        self.series[0].end(self.clock_lag)
    }
}

impl Worker {
    pub fn reading(&self) -> Option<&Reading> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    /// Why its figures are missing, incomplete or old.
    pub fn problem(&self) -> Option<String> {
        match self.outcome.as_ref()? {
            Err(error) => Some(error.to_string()),
            Ok(Reading { error: Some(error), .. }) => Some(format!("its groups are incomplete: {error}")),
            Ok(Reading { taken, .. }) => (taken.elapsed() > STALE_AFTER)
                .then(|| format!("slow to answer; its figures are {} s old", taken.elapsed().as_secs())),
        }
    }
}
