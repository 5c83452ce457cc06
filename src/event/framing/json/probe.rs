//! Tells from the start of a stream whether its events are lines, or JSON objects laid out in another way.

use super::scanner::{Scan, Scanner};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Lines,
    /// In an array, pretty-printed, or with nothing between them.
    Objects,
}

#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Start,
    /// After `[`, or after the `,` or `]` that a followed file has next when it is resumed inside an array.
    AfterPunctuation(u8),
    InFirstLine(Scanner),
    /// The first line has ended, but its value has not.
    AfterOpenLine,
    AfterValue,
}

#[derive(Default)]
pub struct Probe {
    stage: Stage,
    /// How much of the head has been read.
    at: usize,
    is_array: bool,
    /// The stream is the rest of a file that began as an array. In any other, a first `,` or `]` is text.
    is_inside_array: bool,
    /// The first line has more than brackets.
    has_content: bool,
    /// A line has ended since the first value began.
    has_newline: bool,
}

impl Probe {
    /// For the rest of a file that began with these bytes.
    pub fn resuming(file_start: &[u8]) -> Self {
        let mut probe = Self::default();
        let is_lines = probe.read(file_start) == Some(Style::Lines);
        Self { is_inside_array: probe.is_array && !is_lines, ..Self::default() }
    }

    /// `head` is the stream so far, so each call's begins with that of the call before.
    pub fn read(&mut self, head: &[u8]) -> Option<Style> {
        loop {
            let byte = *head.get(self.at)?;
            let is_indented = self.at > 0 && head[self.at - 1] != b'\n';
            match (self.stage, byte) {
                (Stage::InFirstLine(scanner), _) => match self.read_first_line(scanner, &head[self.at..]) {
                    None => continue,
                    style => return style,
                },
                (Stage::Start, b'\n') | (_, b' ' | b'\t' | b'\r') => {}
                (Stage::Start, b'{') => self.open(b"{"),
                (Stage::Start, b'[' | b',' | b']') if byte == b'[' || self.is_inside_array => {
                    (self.stage, self.is_array) = (Stage::AfterPunctuation(byte), true);
                }
                (Stage::AfterPunctuation(b']'), b'\n' | b'[') | (Stage::AfterPunctuation(b','), b'{') => {
                    return Some(Style::Objects);
                }
                (_, b'\n') if self.is_array => self.has_newline = true,
                (Stage::AfterPunctuation(b'['), b'{') if self.has_newline => return Some(Style::Objects),
                (Stage::AfterPunctuation(b'['), b'{') => self.open(b"[{"),
                (Stage::AfterPunctuation(b'['), b']') => self.stage = Stage::AfterValue,
                (Stage::AfterOpenLine, b'\n') => {}
                (Stage::AfterOpenLine, b'"' | b',' | b'}' | b']') => return Some(Style::Objects),
                (Stage::AfterOpenLine, b'{') if self.is_array || is_indented => return Some(Style::Objects),
                (Stage::AfterValue, b'{' | 0) if !self.is_array => return Some(Style::Objects),
                (Stage::AfterValue, b'[') if self.is_array && self.has_content && !self.has_newline => {
                    return Some(Style::Objects);
                }
                _ => return Some(Style::Lines),
            }
            self.at += 1;
        }
    }

    pub fn is_array(&self) -> bool {
        self.is_array
    }

    fn open(&mut self, brackets: &[u8]) {
        let mut scanner = Scanner::default();
        scanner.scan(brackets);
        self.stage = Stage::InFirstLine(scanner);
    }

    fn read_first_line(&mut self, mut scanner: Scanner, rest: &[u8]) -> Option<Style> {
        let line = &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1)];
        let (stage, length) = match scanner.scan(line) {
            Scan::Closed(end) => (Stage::AfterValue, end),
            Scan::Open if line.ends_with(b"\n") => (Stage::AfterOpenLine, line.len()),
            Scan::Open => (Stage::InFirstLine(scanner), line.len()),
            Scan::Broken(_) if self.is_array && scanner.has_second_item() => return Some(Style::Objects),
            Scan::Broken(_) => return Some(Style::Lines),
        };
        self.has_content |= scanner.has_item() || line[..length].contains(&b'"');
        (self.stage, self.at) = (stage, self.at + length);
        None
    }

    /// The style to assume if the stream falls silent here. It is `None` while the head holds no event.
    pub fn at_silence(&self) -> Option<Style> {
        match self.stage {
            Stage::AfterValue if self.is_array && !self.has_content => Some(Style::Lines),
            Stage::AfterValue => Some(Style::Objects),
            Stage::InFirstLine(scanner) if self.is_array && scanner.has_item() => Some(Style::Objects),
            Stage::AfterOpenLine if self.has_content => {
                Some(if self.is_array { Style::Objects } else { Style::Lines })
            }
            _ => None,
        }
    }

    pub fn at_end(&self) -> Style {
        match self.stage {
            Stage::AfterValue if !self.is_array => Style::Lines,
            Stage::AfterValue | Stage::AfterPunctuation(b']') => Style::Objects,
            _ => self.at_silence().unwrap_or(Style::Lines),
        }
    }

    /// The style to assume when the head is too long to keep. A stream with no newline is not lost that way.
    pub fn at_limit(&self) -> Style {
        if let Stage::Start = self.stage { Style::Lines } else { Style::Objects }
    }
}
