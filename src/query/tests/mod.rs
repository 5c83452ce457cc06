mod api;
mod cases;
mod errors;
mod legacy;
mod properties;
mod rules;
mod sizes;

use super::{Matcher, Query};
use crate::event::{BatchBuilder, FieldSet, Format, Path, Reader};

fn parse(text: &str) -> Query {
    Query::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs the query on a line, through the real reader.
fn matches(query: &Query, line: impl AsRef<[u8]>) -> bool {
    let mut fields = FieldSet::new(&["message", "msg", "log", "MESSAGE"].map(Path::key));
    let matcher = Matcher::compile(query, &mut fields);
    let mut batch = BatchBuilder::default();
    batch.push(line.as_ref());
    let mut verdict = None;
    Reader::default()
        .read(&fields, &batch.finish(Format::Json), |_, event| verdict = Some(matcher.matches(event)));
    verdict.expect("the line is an event")
}
