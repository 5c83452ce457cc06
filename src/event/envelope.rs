//! The JSON object that a sink gets in place of an event's lines, which says where they came from.

use std::borrow::Cow;
use std::convert::Infallible;

use serde::Serialize;

use super::batch::without_cr;
use super::container::join_text;
use super::origin::{Origin, Stream};
use super::{Batch, BatchBuilder, Format, Value};

#[derive(Serialize)]
struct Envelope<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<Stream>,
    message: Cow<'a, str>,
    #[serde(flatten)]
    origin: &'a Origin,
}

impl Batch {
    /// These events as a sink of lines gets them, unless that is how they came.
    pub fn to_lines(&self, events: &[u32]) -> Option<Self> {
        let Format::Records(codec) = self.layout().format else { return self.in_envelopes(events) };
        let mut lines = BatchBuilder::default();
        codec.write_lines(self, events, &mut lines);
        Some(lines.finish(Format::Json))
    }

    fn in_envelopes(&self, events: &[u32]) -> Option<Self> {
        let layout = Some(self.layout()).filter(|layout| layout.envelope)?;
        let (mut builder, mut text) = (BatchBuilder::default(), Vec::new());
        builder.make_room(events.iter().map(|&index| self.line(index as usize).len() * 3 / 2).sum());
        for event in events.iter().map(|&index| self.line(index as usize)) {
            text.clear();
            let first = match layout.format {
                Format::Container(runtime) => {
                    join_text(runtime, event, &mut text, Value::append_with_colours)
                }
                _ => None,
            };
            if first.is_none() {
                let lines = event[..event.len() - 1].split(|&byte| byte == b'\n');
                text = lines.map(without_cr).collect::<Vec<_>>().join(&b'\n');
            }
            let envelope = Envelope {
                timestamp: first.as_ref().map(|(first, _)| String::from_utf8_lossy(first.timestamp)),
                stream: first.map(|(first, _)| first.stream),
                message: String::from_utf8_lossy(&text),
                origin: &layout.origin,
            };
            let Ok(()) = builder.push_with::<_, Infallible>(|out| {
                serde_json::to_writer(out, &envelope).expect("a vector takes any write");
                Ok(())
            });
        }
        Some(builder.finish(Format::Json))
    }
}
