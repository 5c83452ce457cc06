//! Tests whether any value of a group's key contains a text, in either case.

use memchr::memmem::Finder;

use super::key::key_texts;

pub struct KeyFilter {
    lowercase: Finder<'static>,
    /// The value that is being tested, in lower case.
    buffer: Vec<u8>,
}

impl KeyFilter {
    pub fn new(text: &str) -> Self {
        let mut buffer = Vec::new();
        write_lowercase(text.as_bytes(), &mut buffer);
        Self { lowercase: Finder::new(&buffer).into_owned(), buffer }
    }

    /// Only the first `values` of the key count.
    pub fn matches(&mut self, key: &[u8], values: usize) -> bool {
        key_texts(key).take(values).flatten().any(|value| {
            write_lowercase(value, &mut self.buffer);
            self.lowercase.find(&self.buffer).is_some()
        })
    }
}

fn write_lowercase(text: &[u8], buffer: &mut Vec<u8>) {
    buffer.clear();
    if text.is_ascii() {
        return buffer.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    // By way of upper case, so that letters with two lower cases, such as sigma, get one.
    for letter in String::from_utf8_lossy(text).to_uppercase().chars().flat_map(char::to_lowercase) {
        buffer.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
    }
}
