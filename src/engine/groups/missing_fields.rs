//! Notices a grouping field that no event has, since a typo would put everyone in one bucket.

use crate::config::ProcessorConfig;
use crate::engine::classified::Selection;

const EVENTS_TO_WATCH: u32 = 1000;

pub struct MissingFieldCheck {
    watched: u32,
    /// The indexes in `group_by` of the fields that no event has had yet.
    unseen: Vec<usize>,
}

impl MissingFieldCheck {
    pub fn new(settings: &ProcessorConfig) -> Self {
        Self { watched: 0, unseen: (0..settings.group_by.len()).collect() }
    }

    /// Returns whether enough events have been seen for [`warnings`](Self::warnings).
    pub fn observe(&mut self, selection: &Selection) -> bool {
        let left = EVENTS_TO_WATCH - self.watched;
        self.unseen.retain(|&field| selection.first_seen.get(field).is_none_or(|&place| place >= left));
        self.watched += selection.matching.min(left);
        self.watched == EVENTS_TO_WATCH
    }

    /// Gives each warning once.
    pub fn warnings(&mut self, settings: &ProcessorConfig) -> impl Iterator<Item = String> {
        let watched = self.watched;
        let effect = if settings.ignore_when_missing {
            "they go on without a limit"
        } else {
            "it does not tell them apart"
        };
        self.unseen.drain(..).filter(move |_| watched > 0).map(move |field| {
            format!(
                "{} groups by {}, which is missing from the first {watched} matching events, so {effect}. \
                 Check the field's spelling and the format",
                settings.id, settings.group_by[field]
            )
        })
    }
}
