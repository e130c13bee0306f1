//! The bytes that a decoder still needs, addressed by their offset in the file.

pub(crate) struct Buffer {
    bytes: Vec<u8>,
    /// The file offset of `bytes[0]`.
    start: u64,
}

impl Buffer {
    pub fn starting_at(offset: u64) -> Self {
        Self { bytes: Vec::new(), start: offset }
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn discard_before(&mut self, offset: u64) {
        self.bytes.drain(..self.index_of(offset));
        self.start = offset;
    }

    /// The file offset just past the last byte.
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn range(&self, from: u64, to: u64) -> &[u8] {
        &self.bytes[self.index_of(from)..self.index_of(to)]
    }

    fn index_of(&self, offset: u64) -> usize {
        (offset - self.start) as usize
    }
}
