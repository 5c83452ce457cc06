//! Finds values to stand in for unset variables. The real reader judges each try, so a new key needs
//! nothing here unless it takes a new kind of value.

use std::net::Ipv4Addr;

use serde_json::Value;

use super::variables::Unset;
use super::{Error, KeyPath, read};

/// One value of each kind, but for an address. The numbers suit a count, a size or a duration.
#[rustfmt::skip]
const VALUES: [&str; 11] = [
    "1", "1000000", "1000000000000", "0", "true", "https://unset.invalid", "redis://unset.invalid",
    "unset.invalid", "UTC", "%s", "(?<unset>.)",
];

/// The search for one value's stand-in.
struct Search {
    path: KeyPath,
    candidates: Vec<String>,
    current: usize,
    /// How many candidates in a row the key has refused.
    refusals: usize,
    /// For a key that takes one of a few words, how many are left to try on an error beside it.
    other_choices: Option<usize>,
}

/// If no stand-ins make the tree valid, it is left with an error that is not their fault.
pub fn choose(tree: &mut Value, unset: &mut [Unset]) {
    if unset.is_empty() {
        return;
    }
    let written: Vec<_> =
        unset.iter().map(|it| it.path.get(tree).as_str().unwrap_or("").to_owned()).collect();
    let mut searches: Vec<_> =
        (0..).zip(&*unset).zip(&written).map(|((n, it), text)| Search::new(n, &it.path, text)).collect();
    let mut goes_on = true;
    while goes_on && let Err(error) = read::pipeline(tree) {
        goes_on = try_another_value(&mut searches, &error) || try_another_choice(&mut searches, &error);
        for search in &searches {
            search.path.get_mut(tree).into_iter().for_each(|value| *value = search.value().into());
        }
    }
    for ((unset, search), written) in unset.iter_mut().zip(&searches).zip(written) {
        unset.stand_in = (search.value() != written).then(|| search.value().to_owned());
    }
}

/// For an error at an unset value. The same key of later list items follows, to save a reading for each.
fn try_another_value(searches: &mut [Search], error: &Error) -> bool {
    let Some(place) = searches.iter().position(|search| search.path == error.path) else { return false };
    let [refused, later @ ..] = &mut searches[place..] else { return false };
    let state = (refused.current, refused.other_choices);
    let alike = later.iter_mut().filter(|it| {
        it.refusals == 0 && (it.current, it.other_choices) == state && it.path.keys().eq(error.path.keys())
    });
    if !error.choices.is_empty() && error.choices != refused.candidates {
        alike.chain([refused]).for_each(|search| search.choose_among(&error.choices));
        return true;
    }
    if refused.refusals == refused.candidates.len() {
        return false;
    }
    refused.refusals += 1;
    alike.chain([refused]).for_each(Search::advance);
    true
}

/// A choice such as `type` or `follow` decides which keys may stand beside it.
fn try_another_choice(searches: &mut [Search], error: &Error) -> bool {
    let is_beside = |search: &&mut Search| error.path.starts_with(&search.path.parent());
    let open = searches.iter_mut().filter(|search| search.other_choices > Some(0)).filter(is_beside);
    let Some(choice) = open.max_by_key(|search| search.path.0.len()) else { return false };
    choice.advance();
    choice.other_choices = choice.other_choices.map(|left| left - 1);
    let mapping = choice.path.parent();
    searches.iter_mut().filter(|it| it.path.starts_with(&mapping)).for_each(|it| it.refusals = 0);
    true
}

impl Search {
    /// Each `number` gets an address of its own, since a sink may not have that of a source.
    fn new(number: u32, path: &KeyPath, written: &str) -> Self {
        let address = format!("{}:1", Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + number));
        let candidates = [written, &address].into_iter().chain(VALUES).map(String::from).collect();
        Self { path: path.clone(), candidates, current: 0, refusals: 0, other_choices: None }
    }

    fn value(&self) -> &str {
        &self.candidates[self.current]
    }

    fn advance(&mut self) {
        self.current = (self.current + 1) % self.candidates.len();
    }

    /// Trying them all leads back to the first.
    fn choose_among(&mut self, choices: &[String]) {
        (self.candidates, self.current, self.refusals) = (choices.into(), 0, 0);
        self.other_choices = Some(choices.len());
    }
}
