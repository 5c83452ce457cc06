//! Tests of the query language, from text to verdict.

mod api;
mod cases;
mod errors;
mod legacy;
mod properties;
mod reachability;
mod rules;
mod sizes;
mod slips;

use super::Query;
use super::fuzz::matches;
use crate::event::Path;

fn parse(text: &str) -> Query {
    Query::parse(text).unwrap_or_else(|error| panic!("{error}"))
}
