//! Finds the queries that can never be chosen, in a list where an event goes to the first that it matches.

use hashbrown::HashMap;

use super::Query;
use super::implication::{Claim, Prover};
use super::tree::{Expr, Subject, Symbol, Test};

/// The steps of proof that all queries of a list share, so that the longest list is still read quickly.
const STEPS: usize = 2_000_000;
const LEAST_STEPS_EACH: usize = 50;
const PREFIX_CHARS: usize = 32;

/// Why no event gets to a query. The numbers are places in the list.
#[derive(Debug, PartialEq)]
pub enum Unreachable {
    /// It matches the same events as an earlier one.
    Duplicate(usize),
    /// Earlier ones take all its events between them.
    Shadowed(Vec<usize>),
    Excluded,
    /// Its events all fail this one of the conditions.
    OutsideCondition(usize),
}

/// Only events that match all `conditions`, and not `exclude`, are offered to the list.
pub fn unreachable(
    list: &[Query],
    conditions: &[&Query],
    exclude: Option<&Query>,
) -> Vec<(usize, Unreachable)> {
    let steps_left = LEAST_STEPS_EACH.max(STEPS / list.len().max(1));
    let prover = |assumes_single_values| Prover { steps_left, assumes_single_values };
    let mut earlier = Index { list, by_text: HashMap::new(), by_key: HashMap::new(), others: Vec::new() };
    let reason = |(place, query): (usize, &Query)| {
        let rules_out = |it: &&Query| prover(true).implies(claim(query), Claim::new(&it.tree, false));
        let reason = if exclude.is_some_and(|it| prover(false).implies(claim(query), claim(it))) {
            Some(Unreachable::Excluded)
        } else if let Some(condition) = conditions.iter().position(rules_out) {
            Some(Unreachable::OutsideCondition(condition))
        } else {
            earlier.find_or_add(place, &mut prover(false))
        };
        Some((place, reason?))
    };
    list.iter().enumerate().filter_map(reason).collect()
}

fn claim(query: &Query) -> Claim<'_> {
    Claim::new(&query.tree, true)
}

/// What two terms share if one implies the other: a subject, and a value, a word or the start of a pattern.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Whole(&'a Subject, &'a str),
    Prefix(&'a Subject, String),
}

/// The queries so far, filed so that each new one is compared with few of them.
struct Index<'a> {
    list: &'a [Query],
    by_text: HashMap<&'a str, usize>,
    by_key: HashMap<Key<'a>, Vec<usize>>,
    /// Those with no keys, such as negations, which any query may imply.
    others: Vec<usize>,
}

impl<'a> Index<'a> {
    fn find_or_add(&mut self, place: usize, prover: &mut Prover) -> Option<Unreachable> {
        let query = &self.list[place];
        let first = *self.by_text.entry(query.source()).or_insert(place);
        if first != place {
            return Some(Unreachable::Duplicate(first));
        }
        let cases: Vec<_> = claim(query).any_of().map_or(vec![claim(query)], Iterator::collect);
        let covers: Option<Vec<_>> = cases.into_iter().map(|case| self.cover_of(case, prover)).collect();
        let Some(mut covers) = covers.filter(|covers| !covers.is_empty()) else {
            match self.keys_to_file_under(claim(query)) {
                Some(keys) => {
                    keys.into_iter().for_each(|key| self.by_key.entry(key).or_default().push(place))
                }
                None => self.others.push(place),
            }
            return None;
        };
        covers.sort_unstable();
        covers.dedup();
        Some(match covers[..] {
            [one] if prover.implies(claim(&self.list[one]), claim(query)) => Unreachable::Duplicate(one),
            _ => Unreachable::Shadowed(covers),
        })
    }

    fn cover_of(&self, case: Claim<'a>, prover: &mut Prover) -> Option<usize> {
        let mut keys = Vec::new();
        add_keys_to_look_up(case, &mut keys);
        let filed = keys.iter().filter_map(|key| self.by_key.get(key)).flatten();
        let mut candidates = filed.chain(&self.others).copied().take(prover.steps_left);
        candidates.find(|&place| prover.implies(case, claim(&self.list[place])))
    }

    /// Keys of which whatever implies `claim` has one. Where there is a choice, the least used are taken.
    fn keys_to_file_under(&self, claim: Claim<'a>) -> Option<Vec<Key<'a>>> {
        if let Some(parts) = claim.all_of() {
            let uses = |key| self.by_key.get(key).map_or(0, Vec::len);
            let choices: Vec<_> = parts.filter_map(|part| self.keys_to_file_under(part)).collect();
            let best = (0..choices.len()).min_by_key(|&it| choices[it].iter().map(uses).sum::<usize>())?;
            return choices.into_iter().nth(best);
        } else if let Some(parts) = claim.any_of() {
            let keys: Option<Vec<_>> = parts.map(|part| self.keys_to_file_under(part)).collect();
            return Some(keys?.into_iter().flatten().collect());
        }
        let Claim { expr: Expr::Term(subject, test), is_true: true } = claim else { return None };
        Some(vec![match test {
            Test::Equals(text) => Key::Whole(subject.base(), text),
            Test::HasWords(words) => Key::Whole(subject.base(), words.last()?),
            _ => Key::Prefix(subject.base(), prefix(test)),
        }])
    }
}

fn add_keys_to_look_up<'a>(claim: Claim<'a>, keys: &mut Vec<Key<'a>>) {
    let parts = claim.all_of().into_iter().flatten().chain(claim.any_of().into_iter().flatten());
    parts.for_each(|part| add_keys_to_look_up(part, keys));
    let Claim { expr: Expr::Term(subject, test), is_true: true } = claim else { return };
    let (subject, mut start) = (subject.base(), prefix(test));
    match test {
        Test::Equals(text) => keys.push(Key::Whole(subject, text)),
        Test::HasWords(words) => keys.extend(words.iter().map(|word| Key::Whole(subject, word))),
        _ => {}
    }
    keys.push(Key::Prefix(subject, start.clone()));
    while start.pop().is_some() {
        keys.push(Key::Prefix(subject, start.clone()));
    }
}

/// The text that every value which passes the test begins with.
fn prefix(test: &Test) -> String {
    let plain = |symbol: &Symbol| if let Symbol::Char(c) = symbol { Some(*c) } else { None };
    match test {
        Test::Equals(text) => text.chars().take(PREFIX_CHARS).collect(),
        Test::Matches(pattern) => pattern.0.iter().map_while(plain).take(PREFIX_CHARS).collect(),
        _ => String::new(),
    }
}
