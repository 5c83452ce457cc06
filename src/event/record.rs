//! What an event from a Forward source carries beside its line, so that it can leave as it came.

/// The tag is bare. The other parts are MessagePack values, and `metadata` may be empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    pub tag: &'a [u8],
    pub time: &'a [u8],
    pub metadata: &'a [u8],
    pub fields: &'a [u8],
}

impl Record<'_> {
    pub fn size(self) -> usize {
        self.tag.len() + self.time.len() + self.metadata.len() + self.fields.len()
    }
}

#[derive(Default)]
pub(super) struct Records {
    bytes: Vec<u8>,
    /// Where each part of each record lies: from one bound to the next.
    bounds: Vec<[u32; 5]>,
}

impl Records {
    pub fn push(&mut self, Record { tag, time, metadata, fields }: Record) {
        let parts = [&[], tag, time, metadata, fields];
        self.bytes.reserve(parts.iter().map(|part| part.len()).sum());
        self.bounds.push(parts.map(|part| {
            self.bytes.extend_from_slice(part);
            self.bytes.len() as u32
        }));
    }

    pub fn get(&self, index: usize) -> Option<Record<'_>> {
        let bounds = self.bounds.get(index)?;
        let part = |place: usize| &self.bytes[bounds[place] as usize..bounds[place + 1] as usize];
        Some(Record { tag: part(0), time: part(1), metadata: part(2), fields: part(3) })
    }

    pub fn footprint(&self) -> usize {
        self.bytes.capacity() + size_of_val(self.bounds.as_slice())
    }
}
