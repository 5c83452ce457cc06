//! `logweir query`: prints the lines that match a query.

mod flags;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use self::flags::QueryRequest;
pub use self::flags::{EXAMPLES, QueryFlags, request};
use crate::config::Source;
use crate::event::{FieldSet, Format, Reader};
use crate::query::Matcher;
use crate::source::{LocalStream, name_of, overlong_message};

pub fn run(request: QueryRequest) -> ExitCode {
    request.query.slip_warnings().iter().for_each(|warning| log::warn!("{warning}"));
    let mut output = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    let mut search = QueryRun::new(&request);
    let mut print = || {
        if request.explain {
            writeln!(output, "{}", request.query.explain().trim_end())?;
        } else {
            request.sources.iter().try_for_each(|source| search.read(source, &mut output))?;
            if request.count {
                writeln!(output, "{}", search.matches)?;
            }
        }
        output.flush()
    };
    if let Some(error) = print().err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        search.fail(&format!("cannot write to stdout: {error}"));
    }
    ExitCode::from(if search.has_failed { 2 } else { u8::from(search.matches == 0 && !request.explain) })
}

struct QueryRun<'a> {
    request: &'a QueryRequest,
    fields: FieldSet,
    matcher: Matcher,
    reader: Reader,
    matches: usize,
    has_failed: bool,
}

impl<'a> QueryRun<'a> {
    fn new(request: &'a QueryRequest) -> Self {
        let mut fields = FieldSet::new(&request.message_fields);
        let matcher = Matcher::compile(&request.query, &mut fields);
        Self { request, fields, matcher, reader: Reader::default(), matches: 0, has_failed: false }
    }

    /// Returns only the output's errors. An input's error is logged, and the next source is still searched.
    fn read(&mut self, source: &Source, output: &mut impl Write) -> io::Result<()> {
        let (name, max_line_bytes) = (name_of(&source.kind), self.request.max_line_bytes);
        let stream = LocalStream::open(&source.kind, source.decoding.clone(), max_line_bytes, None);
        let stream = stream.map(LocalStream::detecting_otlp);
        let cannot_read = |error: &io::Error| format!("cannot read {name}: {error}");
        for framed in stream.inspect_err(|error| self.fail(&cannot_read(error))).into_iter().flatten() {
            let framed = framed.inspect_err(|error| self.fail(&cannot_read(error)));
            let Ok(block) = framed else { break };
            for line in block.overlong {
                self.fail(&overlong_message(&name, line, max_line_bytes));
            }
            block.refusals.iter().for_each(|message| self.fail(message));
            let (batch, mut found) = (block.batch, Vec::new());
            self.reader.read(&self.fields, &batch, |index, event| {
                found.extend(self.matcher.matches(event).then_some(index as u32))
            });
            self.matches += found.len();
            if !self.request.count {
                let is_records = matches!(batch.layout().format, Format::Records(_));
                match is_records.then(|| batch.to_lines(&found)).flatten() {
                    Some(lines) => output.write_all(lines.bytes())?,
                    None => {
                        found.iter().try_for_each(|&index| output.write_all(batch.line(index as usize)))?
                    }
                }
                output.flush()?;
            }
        }
        Ok(())
    }

    fn fail(&mut self, message: &str) {
        log::error!("{message}");
        self.has_failed = true;
    }
}
