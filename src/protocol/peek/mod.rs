//! One validating pass over a message, which keeps what tables and pairing need.

mod envelope;
mod spans;

pub use envelope::{Envelope, Hints, MessageKind};

use super::symbols::Symbols;
use crate::json::{Cursor, Json};
use spans::Spans;

/// An array with more members is not treated as a batch, so that one frame's cost stays bounded.
pub const BATCH_LIMIT: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Peek {
    One(Envelope),
    /// An array in which at least one element is a message.
    Batch(Box<[Envelope]>),
}

impl Peek {
    pub const INVALID: Self = Self::One(Envelope::INVALID);

    pub fn of(message: &[u8], symbols: &mut Symbols) -> Self {
        let Ok(text) = str::from_utf8(message) else { return Self::INVALID };
        let mut cursor = Cursor::new(text);
        match cursor.peek() {
            Some(b'{') => Self::One(read_envelope(cursor, symbols)),
            Some(b'[') => Self::of_array(text, symbols),
            _ => Self::INVALID,
        }
    }

    fn of_array(text: &str, symbols: &mut Symbols) -> Self {
        let Ok(array) = Json::parse(text) else { return Self::INVALID };
        let elements = array.elements().take(BATCH_LIMIT + 1);
        let members: Box<[Envelope]> =
            elements.map(|element| read_envelope(Cursor::new(element.text()), symbols)).collect();
        let has_message = members.iter().any(|member| member.kind != MessageKind::Invalid);
        if has_message && members.len() <= BATCH_LIMIT { Self::Batch(members) } else { Self::INVALID }
    }

    /// A message of which only the first and last bytes were recorded. It is assumed to be valid,
    /// since calling it invalid would blame its sender for our size limit.
    pub fn of_cut(head: &[u8], tail: &[u8], symbols: &mut Symbols) -> Self {
        let valid_head = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let closing = closing_members(tail);
        let mut spans = Spans::default();
        // Neither part is a whole message, so syntax errors are expected.
        let _ = spans.scan(&mut Cursor::new(valid_head));
        let _ = spans.scan(&mut Cursor::new(&closing));
        spans.is_version_2 = true;
        Self::One(spans.envelope(symbols))
    }
}

/// The envelope of the one value that the cursor's text should be.
#[inline]
fn read_envelope(mut cursor: Cursor<'_>, symbols: &mut Symbols) -> Envelope {
    let mut spans = Spans::default();
    if spans.scan(&mut cursor).is_err() || cursor.end().is_err() {
        return Envelope::INVALID;
    }
    spans.envelope(symbols)
}

/// The whole members at the end of a cut message, as an object. Empty if there are none.
pub fn closing_members(tail: &[u8]) -> String {
    let tail = String::from_utf8_lossy(tail);
    for (comma, _) in tail.match_indices(',') {
        let object = format!("{{{}", &tail[comma + 1..]);
        if Json::parse(&object).is_ok() {
            return object;
        }
    }
    String::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(message: &str) -> MessageKind {
        match Peek::of(message.as_bytes(), &mut Symbols::default()) {
            Peek::One(envelope) => envelope.kind,
            Peek::Batch(_) => panic!("{message} is not a batch"),
        }
    }

    #[test]
    fn kinds_follow_the_members_that_are_present() {
        assert_eq!(kind(r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#), MessageKind::Request);
        assert_eq!(kind(r#"{"method":"x","params":{"id":1},"jsonrpc":"2.0"}"#), MessageKind::Notification);
        assert_eq!(kind(r#"{"jsonrpc":"2.0","id":1,"result":null,"error":null}"#), MessageKind::Result);
        assert_eq!(kind(r#"{"jsonrpc":"2.0","error":{"code":1,"message":""}}"#), MessageKind::Error);
    }

    #[test]
    fn anything_but_one_json_rpc_2_message_is_invalid() {
        let invalid = [
            r#"{"id":1,"result":{}}"#,
            r#"{"jsonrpc":"2.0","id":1}"#,
            r#"{"jsonrpc":"2.0","id":1,"result":{}} x"#,
            "[1,2]",
            "[]",
            "[envkit] hi",
            "",
        ];
        for message in invalid {
            assert_eq!(kind(message), MessageKind::Invalid, "{message}");
        }
    }

    #[test]
    fn a_cut_message_takes_its_id_from_its_tail() {
        let head = br#"{"result":{"content":[{"text":"aaaa"#;
        let tail = b"a, a\",\"id\":9}]},\"jsonrpc\":\"2.0\",\"id\":3}\n";
        let peek = Peek::of_cut(head, tail, &mut Symbols::default());
        let Peek::One(envelope) = peek else { panic!("a cut message is never a batch") };
        assert_eq!(envelope.kind, MessageKind::Result);
        assert_eq!(envelope.id.as_integer(), Some(3));
    }
}
