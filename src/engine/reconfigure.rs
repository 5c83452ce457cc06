//! Swaps the processors while events flow.

use std::sync::Arc;

use super::rule::Rule;
use super::stage::Stage;
use super::{Engine, Now, Plan};
use crate::config::Processor;
use crate::event::Batch;

impl Engine {
    /// A processor with the same id and grouping keeps its state. Sources must then take the new plan.
    pub fn reconfigure(&mut self, processors: &[Processor], now: Now) {
        let place_of =
            |stage: &Stage| processors.iter().position(|settings| settings.id == stage.settings.id);
        let is_kept = |stage: &Stage| {
            place_of(stage).is_some_and(|place| Rule::carries_over(&stage.settings, &processors[place]))
        };

        // What a departing stage holds goes on through the processors that it was meant for.
        self.stages.iter_mut().filter(|stage| !is_kept(stage)).for_each(Stage::stop_delaying);
        self.advance(now);

        let new_stage = |settings| Stage::new(settings, self.event_fields.clock, self.ranks_groups, now);
        let earlier = std::mem::replace(&mut self.stages, processors.iter().map(new_stage).collect());
        self.plan = Arc::new(Plan::new(processors, &self.event_fields));

        let (mut waiting, mut changed, mut after_last_kept) = (Vec::new(), Vec::new(), 0);
        for mut stage in earlier {
            let place = place_of(&stage);
            // Jobs that wait at a stage which is gone meet whatever stands in its place.
            waiting.push((place.unwrap_or(after_last_kept), std::mem::take(&mut stage.inbox)));
            after_last_kept = place.map_or(after_last_kept, |place| place + 1);
            match place {
                Some(place) if is_kept(&stage) => {
                    if stage.settings != processors[place] {
                        stage.change(&processors[place], self.event_fields.clock, now, &mut self.output);
                        changed.push(place);
                    }
                    self.stages[place] = stage;
                }
                _ => {
                    self.closing_requests.extend(stage.finish(now, &mut self.output));
                    self.departed.insert(stage.settings.id.clone(), stage.totals());
                }
            }
        }
        for stage in &mut self.stages {
            self.departed.remove(&stage.settings.id).inspect(|&totals| stage.succeed(totals));
        }
        // The jobs at later stages are the older ones.
        for (place, jobs) in waiting.into_iter().rev() {
            for mut job in jobs.into_jobs() {
                job.classified =
                    Arc::new(self.plan.classify(job.batch().clone(), now.wall, &mut self.scratch));
                self.pass_to(place, job);
            }
        }
        for place in changed {
            let tiers_of = |batch: &Arc<Batch>| {
                self.plan.classify(batch.clone(), now.wall, &mut self.scratch).selections[place]
                    .tiers(batch.len())
            };
            let released = self.stages[place].refile(tiers_of, now);
            self.release_to(place + 1, released, now);
        }
        self.advance(now);
    }
}
