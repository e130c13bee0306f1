//! Server-sent events: where one ends, and what it says.

use mcpcap::{Payload, PayloadFlags};
use std::borrow::Cow;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Finds the blank lines of an event stream, whose lines end in LF, CR or CRLF.
#[derive(Clone, Default)]
pub struct Boundaries {
    /// An earlier read ended in the middle of a line.
    inside_line: bool,
    after_carriage_return: bool,
}

impl Boundaries {
    /// How many of the stream's next bytes complete the current block, if they do.
    pub fn find(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut line_start = 0;
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let has_no_new_text = at == line_start;
            let completes_crlf = has_no_new_text && self.after_carriage_return && bytes[at] == b'\n';
            self.after_carriage_return = bytes[at] == b'\r';
            line_start = at + 1;
            if completes_crlf {
                continue;
            }
            let is_blank_line = has_no_new_text && !self.inside_line;
            self.inside_line = false;
            if !is_blank_line {
                continue;
            }
            if bytes[at..].starts_with(b"\r\n") {
                self.after_carriage_return = false;
                return Some(at + 2);
            }
            return Some(at + 1);
        }
        if line_start < bytes.len() {
            self.inside_line = true;
            self.after_carriage_return = false;
        }
        None
    }
}

/// The name and value of each line of a block. A comment has an empty name.
pub fn fields(block: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let block = block.strip_prefix(BYTE_ORDER_MARK).unwrap_or(block);
    lines(block).filter(|line| !line.is_empty()).map(split_field)
}

/// Splits at every CR and LF, so that CRLF also gives an empty line.
fn lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let line = &rest[..length];
        rest = rest.get(length + 1..).unwrap_or_default();
        Some(line)
    })
}

fn split_field(line: &[u8]) -> (&[u8], &[u8]) {
    let colon = memchr::memchr(b':', line).unwrap_or(line.len());
    // Even an empty value is a slice of the line, so that a caller can tell where it lies.
    let (name, rest) = line.split_at(colon);
    let value = rest.strip_prefix(b":").unwrap_or(rest);
    (name, value.strip_prefix(b" ").unwrap_or(value))
}

/// True for a comment's empty name, and for the names that the standard defines.
pub fn is_field(name: &[u8]) -> bool {
    matches!(name, b"" | b"data" | b"event" | b"id" | b"retry")
}

/// True if a block has a line of JSON with no `data:` before it, and no other data.
pub fn has_lost_data(block: &[u8]) -> bool {
    let has_bare_json = fields(block).any(|(name, _)| name.starts_with(b"{"));
    has_bare_json && !fields(block).any(|(name, _)| name == b"data")
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event<'a> {
    pub name: &'a [u8],
    pub id: Option<&'a [u8]>,
    /// Its `data` lines, joined by line feeds.
    pub data: Cow<'a, [u8]>,
}

impl<'a> Event<'a> {
    pub fn parse(block: &'a [u8]) -> Self {
        let mut event = Self::default();
        let mut has_data = false;
        for (name, value) in fields(block) {
            match name {
                b"event" => event.name = value,
                b"id" if value.is_empty() => event.id = None,
                b"id" => event.id = Some(value),
                b"data" if has_data => {
                    let data = event.data.to_mut();
                    data.push(b'\n');
                    data.extend_from_slice(value);
                }
                b"data" => {
                    event.data = Cow::Borrowed(value);
                    has_data = true;
                }
                _ => {}
            }
        }
        event
    }
}

/// The first whole event that has data, in the beginning of a stream.
pub fn first_with_data(mut stream: &[u8]) -> Option<Event<'_>> {
    let mut boundaries = Boundaries::default();
    loop {
        let length = boundaries.find(stream)?;
        let (block, rest) = stream.split_at(length);
        let event = Event::parse(block);
        if !event.data.is_empty() {
            return Some(event);
        }
        stream = rest;
    }
}

/// The message that a frame carries: the data of an event, or else all its bytes.
pub fn message_of(payload: Payload<'_>) -> Cow<'_, [u8]> {
    if !payload.flags.contains(PayloadFlags::SSE) || has_lost_data(&payload.bytes) {
        return payload.bytes;
    }
    match payload.bytes {
        Cow::Borrowed(block) => Event::parse(block).data,
        Cow::Owned(block) => Cow::Owned(Event::parse(&block).data.into_owned()),
    }
}

/// The path and query that a client will post to, given the URL that the stream at `base` announced.
pub fn endpoint_path(announced: &str, base: &str) -> String {
    if let Some((scheme, rest)) = announced.trim().split_once("://")
        && !scheme.contains(['/', '?'])
    {
        let path = rest.find('/').map_or("/", |at| &rest[at..]);
        return path.to_owned();
    }
    if announced.starts_with('/') {
        return announced.trim().to_owned();
    }
    let base_path = base.split_once('?').map_or(base, |(path, _query)| path);
    if announced.starts_with('?') {
        return format!("{base_path}{announced}");
    }
    let folder = base_path.rsplit_once('/').map_or("", |(folder, _name)| folder);
    format!("{folder}/{}", announced.trim_start_matches("./"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last block is whatever follows the last blank line.
    fn blocks(stream: &str, read_size: usize) -> Vec<Vec<u8>> {
        let mut boundaries = Boundaries::default();
        let mut blocks = Vec::new();
        let mut block = Vec::new();
        for mut read in stream.as_bytes().chunks(read_size) {
            while let Some(length) = boundaries.find(read) {
                block.extend(read.split_off(..length).unwrap());
                blocks.push(std::mem::take(&mut block));
            }
            block.extend(read);
        }
        blocks.push(block);
        blocks
    }

    #[test]
    fn events_are_the_same_in_any_read_size_and_line_end() {
        const STREAM: &str = ": hi\n\nid: 7\ndata: {\ndata:}\n\nevent: endpoint\ndata: /m\n\n";
        let message = Event { name: b"", id: Some(b"7"), data: b"{\n}".into() };
        let endpoint = Event { name: b"endpoint", id: None, data: b"/m".into() };
        let expected = [Event::default(), message, endpoint, Event::default()];
        for line_end in ["\n", "\r\n", "\r"] {
            let stream = STREAM.replace('\n', line_end);
            for read_size in 1..stream.len() {
                let blocks = blocks(&stream, read_size);
                let events: Vec<_> = blocks.iter().map(|block| Event::parse(block)).collect();
                assert_eq!(events, expected);
            }
        }
    }

    #[test]
    fn an_endpoint_is_resolved_against_the_url_of_its_stream() {
        let resolve = |announced| endpoint_path(announced, "/v1/sse?key=a");
        assert_eq!(resolve("http://tides.test/post?id=1"), "/post?id=1");
        assert_eq!(resolve("/post?from=http://tides.test"), "/post?from=http://tides.test");
        assert_eq!(resolve("?id=1"), "/v1/sse?id=1");
        assert_eq!(resolve("./post"), "/v1/post");
    }
}
