//! Server-sent events: where one ends, and what it says.

use std::borrow::Cow;

/// Finds the blank lines of an event stream, whose lines end in LF, CR or both.
#[derive(Clone, Default)]
pub struct Boundaries {
    inside_line: bool,
    after_carriage_return: bool,
}

impl Boundaries {
    /// How many of the stream's next bytes complete the current block, if they do.
    pub fn find(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut line_start = 0;
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let adjacent = at == line_start;
            let second_half = adjacent && self.after_carriage_return && bytes[at] == b'\n';
            self.after_carriage_return = bytes[at] == b'\r';
            line_start = at + 1;
            if !second_half && !std::mem::take(&mut self.inside_line) && adjacent {
                let pair = bytes[at..].starts_with(b"\r\n");
                self.after_carriage_return &= !pair;
                return Some(line_start + usize::from(pair));
            }
        }
        if line_start < bytes.len() {
            (self.inside_line, self.after_carriage_return) = (true, false);
        }
        None
    }
}

/// Each `name: value` line of a block. A comment has an empty name.
pub fn fields(block: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = block.strip_prefix("\u{feff}".as_bytes()).unwrap_or(block);
    let lines = std::iter::from_fn(move || {
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let line = (!rest.is_empty()).then(|| &rest[..length]);
        rest = rest.get(length + 1..).unwrap_or_default();
        line
    });
    lines.filter(|line| !line.is_empty()).map(|line| {
        let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b":").unwrap_or(value);
        (name, value.strip_prefix(b" ").unwrap_or(value))
    })
}

pub fn is_field(name: &[u8]) -> bool {
    matches!(name, b"" | b"data" | b"event" | b"id" | b"retry")
}

/// Whether a block has JSON with no `data:` before it, and no other data.
pub fn has_lost_data(block: &[u8]) -> bool {
    fields(block).any(|(name, _)| name.starts_with(b"{")) && !fields(block).any(|(name, _)| name == b"data")
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event<'a> {
    pub name: &'a [u8],
    pub id: Option<&'a [u8]>,
    pub data: Cow<'a, [u8]>,
}

impl<'a> Event<'a> {
    pub fn parse(block: &'a [u8]) -> Self {
        let mut event = Self::default();
        let mut has_data = false;
        for (name, value) in fields(block) {
            match name {
                b"event" => event.name = value,
                b"id" => event.id = Some(value).filter(|id| !id.is_empty()),
                b"data" if has_data => event.data.to_mut().extend(b"\n".iter().chain(value)),
                b"data" => (event.data, has_data) = (value.into(), true),
                _ => {}
            }
        }
        event
    }
}

/// The message that a frame carries: its bytes, less the wrapping if it is an event.
pub fn unwrap(payload: mcpcap::Payload<'_>) -> Cow<'_, [u8]> {
    match payload.bytes {
        bytes if !payload.flags.contains(mcpcap::PayloadFlags::SSE) || has_lost_data(&bytes) => bytes,
        Cow::Borrowed(block) => Event::parse(block).data,
        Cow::Owned(block) => Event::parse(&block).data.into_owned().into(),
    }
}

/// The path and query that a client will post to, given what the stream at `base` announced.
pub fn endpoint_path(announced: &str, base: &str) -> String {
    let base_path = base.split('?').next().unwrap_or(base);
    match announced.trim().split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '?'])) {
        Some((_, rest)) => rest.find('/').map_or("/", |at| &rest[at..]).to_owned(),
        None if announced.starts_with('/') => announced.trim().to_owned(),
        None if announced.starts_with('?') => format!("{base_path}{announced}"),
        None => format!(
            "{}/{}",
            base_path.rsplit_once('/').map_or("", |(folder, _)| folder),
            announced.trim_start_matches("./")
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_in_any_read_size_and_line_end() {
        for line_end in ["\n", "\r\n", "\r"] {
            let stream =
                ": hi\n\nid: 7\ndata: {\ndata:}\n\nevent: endpoint\ndata: /m\n\n".replace('\n', line_end);
            for read_size in 1..stream.len() {
                let (mut boundaries, mut blocks) = (Boundaries::default(), vec![Vec::new()]);
                for mut read in stream.as_bytes().chunks(read_size) {
                    while let Some(length) = boundaries.find(read) {
                        blocks.last_mut().unwrap().extend(read.split_off(..length).unwrap());
                        blocks.push(Vec::new());
                    }
                    blocks.last_mut().unwrap().extend(read);
                }
                let events: Vec<_> = blocks.iter().map(|block| Event::parse(block)).collect();
                let message = Event { name: b"", id: Some(b"7"), data: b"{\n}".into() };
                let endpoint = Event { name: b"endpoint", id: None, data: b"/m".into() };
                assert_eq!(events, [Event::default(), message, endpoint, Event::default()]);
            }
        }
    }
}
