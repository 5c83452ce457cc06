//! Swaps the processors while events flow.

use std::sync::Arc;

use super::route::Route;
use super::stage::Stage;
use super::{Engine, Now, Plan};
use crate::config::ProcessorConfig;
use crate::event::Batch;

impl Engine {
    /// A processor with the same id and grouping keeps its state. Sources must then take the new plan.
    pub fn reconfigure(&mut self, processors: &[ProcessorConfig], now: Now) {
        let place_of = |stage: &Stage| processors.iter().position(|settings| settings.id == stage.config.id);
        let is_kept =
            |stage: &Stage| place_of(stage).is_some_and(|place| stage.can_keep_state(&processors[place]));

        // A removed stage's delayed events still go through the old processors after it.
        self.stages.iter_mut().filter(|stage| !is_kept(stage)).for_each(Stage::stop_delaying);
        self.advance(now);

        let new_stage = |settings| Stage::new(settings, &self.event_fields, self.tracking, now);
        let earlier = std::mem::replace(&mut self.stages, processors.iter().map(new_stage).collect());
        self.plan = Arc::new(Plan::new(processors, &self.event_fields, self.tracking.ranks_groups()));

        let (mut waiting, mut changed, mut after_last_kept) = (Vec::new(), Vec::new(), 0);
        let old_ids: Vec<_> = earlier.iter().map(|stage| stage.config.id.clone()).collect();
        for (index, mut stage) in earlier.into_iter().enumerate() {
            let place = place_of(&stage);
            // Jobs that wait at a removed stage move to whichever stage takes its place.
            after_last_kept = place.map_or(after_last_kept, |place| place + 1);
            let route = Route::after_reload(&old_ids, &old_ids[index + 1..], processors, after_last_kept);
            stage.processor.as_delaying().into_iter().for_each(|delaying| delaying.set_route(&route));
            waiting.push((place, after_last_kept, route, std::mem::take(&mut stage.inbox)));
            match place {
                Some(place) if is_kept(&stage) => {
                    if *stage.config != processors[place] {
                        stage.reconfigure(&processors[place], self.event_fields.clock, now, &mut self.output);
                        changed.push(place);
                    }
                    self.stages[place] = stage;
                }
                _ => {
                    self.closing_requests.extend(stage.finish(now, &mut self.output));
                    self.removed_totals.insert(stage.config.id.clone(), stage.into_totals());
                }
            }
        }
        // Carries counters over a reload, because Prometheus counters must not decrease.
        for stage in &mut self.stages {
            if let Some(totals) = self.removed_totals.remove(&stage.config.id) {
                stage.inherit_totals(totals);
            }
        }
        self.set_epoch(self.epoch);
        // The jobs at later stages are the older ones.
        for (place, next, route, jobs) in waiting.into_iter().rev() {
            for mut job in jobs.into_jobs() {
                job.classified =
                    Arc::new(self.plan.classify(job.batch().clone(), now.wall, &mut self.scratch));
                job.route.set_once(&route);
                match place {
                    Some(place) => self.stages[place].inbox.push(job),
                    None => self.pass_to(next, job),
                }
            }
        }
        for place in changed {
            let mut tiers_of = |batch: &Arc<Batch>| {
                let classified = self.plan.classify(batch.clone(), now.wall, &mut self.scratch);
                let tiers = classified.selections[place].tiers(batch.len()).into_iter();
                tiers.map(|tier| tier.filter(|&tier| !processors[place].is_unlimited(tier))).collect()
            };
            let Some(delaying) = self.stages[place].processor.as_delaying() else { continue };
            let released = delaying.requeue(&mut tiers_of, now.monotonic);
            self.release_to(place + 1, released, now);
        }
        self.advance(now);
    }
}
