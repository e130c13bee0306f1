//! One validating pass over a message, which keeps what tables and pairing need.

use super::symbols::Translation;
use super::{Id, Symbol, Symbols, meta};
use crate::json::{Cursor, Json, Scanned, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MessageKind {
    /// Not a JSON-RPC 2.0 message.
    #[default]
    Invalid,
    Request,
    Notification,
    Result,
    Error,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Hints: u8 {
        /// A result with `isError: true`.
        const TOOL_ERROR = 1;
        /// A result that asks for another round.
        const INPUT_REQUIRED = 2;
        /// A request that may be such a round.
        const RETRY = 4;
        /// A result that hands over a task.
        const TASK_HANDLE = 8;
        /// It names a task in `_meta`.
        const RELATED_TASK = 16;
        /// A cancellation whose reason is a timeout.
        const TIMED_OUT = 32;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Envelope {
    pub kind: MessageKind,
    pub hints: Hints,
    pub id: Id,
    /// A progress token, the request being cancelled, or a subscription.
    pub reference: Id,
    pub method: Option<Symbol>,
    /// The tool being called.
    pub tool: Option<Symbol>,
    /// Who a modern message says it is from, as JSON: `[version, clientInfo, capabilities]` in a
    /// request, `serverInfo` in a result.
    pub identity: Option<Symbol>,
}

impl Envelope {
    #[inline]
    pub fn translate(&mut self, translation: &Translation) {
        self.id.translate(translation);
        self.reference.translate(translation);
        translation.apply(&mut self.method);
        translation.apply(&mut self.tool);
        translation.apply(&mut self.identity);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Peek {
    One(Envelope),
    /// An array in which at least one element is a message.
    Batch(Box<[Envelope]>),
}

/// An array with more members is not treated as a batch, so that one frame's cost stays bounded.
pub const BATCH_LIMIT: usize = 10_000;

impl Peek {
    pub const INVALID: Self = Self::One(Envelope {
        kind: MessageKind::Invalid,
        hints: Hints::empty(),
        id: Id::ABSENT,
        reference: Id::ABSENT,
        method: None,
        tool: None,
        identity: None,
    });

    pub fn of(message: &[u8], symbols: &mut Symbols) -> Self {
        let Ok(text) = str::from_utf8(message) else { return Self::INVALID };
        let mut cursor = Cursor::new(text);
        match cursor.peek() {
            Some(b'{') => {
                let mut spans = Spans::default();
                let valid = spans.scan(&mut cursor).and_then(|()| cursor.end()).is_ok();
                if valid { Self::One(spans.envelope(symbols)) } else { Self::INVALID }
            }
            Some(b'[') => Json::parse(text).map_or(Self::INVALID, |array| Self::of_array(array, symbols)),
            _ => Self::INVALID,
        }
    }

    fn of_array(array: Json<'_>, symbols: &mut Symbols) -> Self {
        let members = array.elements().take(BATCH_LIMIT + 1).map(|member| {
            let mut spans = Spans::default();
            spans
                .scan(&mut Cursor::new(member.text()))
                .map_or_else(|_| Envelope::default(), |()| spans.envelope(symbols))
        });
        let members: Box<[Envelope]> = members.collect();
        let is_batch =
            members.len() <= BATCH_LIMIT && members.iter().any(|member| member.kind != MessageKind::Invalid);
        if is_batch { Self::Batch(members) } else { Self::INVALID }
    }

    /// A message of which only the start and the last bytes were kept. It is taken on trust, since
    /// calling it invalid would blame its sender for our limit.
    pub fn of_cut(head: &[u8], tail: &[u8], symbols: &mut Symbols) -> Self {
        let mut spans = Spans::default();
        let _ = spans.scan(&mut Cursor::new(head.utf8_chunks().next().map_or("", |chunk| chunk.valid())));
        let closing = closing_members(tail);
        let _ = spans.scan(&mut Cursor::new(&closing));
        spans.is_version_2 = true;
        Self::One(spans.envelope(symbols))
    }
}

/// The longest run of whole members that closes a message, as an object.
pub fn closing_members(tail: &[u8]) -> String {
    let tail = String::from_utf8_lossy(tail);
    let mut closings = tail.match_indices(',').map(|(at, _)| format!("{{{}", &tail[at + 1..]));
    closings.find(|closing| Json::parse(closing).is_ok()).unwrap_or_default()
}

#[derive(Default)]
struct Spans<'a> {
    is_version_2: bool,
    has_result: bool,
    has_error: bool,
    hints: Hints,
    id: Option<Json<'a>>,
    method: Option<Json<'a>>,
    name: Option<Json<'a>>,
    reason: Option<Json<'a>>,
    request_id: Option<Json<'a>>,
    reported_token: Option<Json<'a>>,
    offered_token: Option<Json<'a>>,
    subscription: Option<Json<'a>>,
    version: Option<Json<'a>>,
    client_info: Option<Json<'a>>,
    capabilities: Option<Json<'a>>,
    server_info: Option<Json<'a>>,
}

impl<'a> Spans<'a> {
    fn scan(&mut self, cursor: &mut Cursor<'a>) -> Scanned<()> {
        cursor.members(|cursor, key| {
            match key {
                "jsonrpc" => self.is_version_2 = cursor.value()?.text() == "\"2.0\"",
                "id" => self.id = Some(cursor.value()?),
                "method" => self.method = Some(cursor.value()?),
                "params" => self.scan_params(cursor)?,
                "result" => {
                    self.has_result = true;
                    self.scan_result(cursor)?;
                }
                "error" => {
                    self.has_error = cursor.peek() != Some(b'n');
                    cursor.value()?;
                }
                _ => _ = cursor.value()?,
            }
            Ok(())
        })
    }

    fn scan_params(&mut self, cursor: &mut Cursor<'a>) -> Scanned<()> {
        cursor.members(|cursor, key| {
            if key == "_meta" {
                return self.scan_meta(cursor);
            }
            let value = Some(cursor.value()?);
            match key {
                "name" => self.name = value,
                "reason" => self.reason = value,
                "requestId" => self.request_id = value,
                "progressToken" => self.reported_token = value,
                "inputResponses" | "requestState" => self.hints |= Hints::RETRY,
                _ => {}
            }
            Ok(())
        })
    }

    fn scan_result(&mut self, cursor: &mut Cursor<'a>) -> Scanned<()> {
        cursor.members(|cursor, key| {
            if key == "_meta" {
                return self.scan_meta(cursor);
            }
            let value = cursor.value()?;
            self.hints |= match (key, value.text()) {
                ("isError", "true") => Hints::TOOL_ERROR,
                ("resultType", "\"input_required\"") => Hints::INPUT_REQUIRED,
                ("resultType", "\"task\"") => Hints::TASK_HANDLE,
                ("task", _) if value.get("taskId").is_some() => Hints::TASK_HANDLE,
                _ => Hints::empty(),
            };
            Ok(())
        })
    }

    fn scan_meta(&mut self, cursor: &mut Cursor<'a>) -> Scanned<()> {
        cursor.members(|cursor, key| {
            let value = Some(cursor.value()?);
            match key {
                "progressToken" => self.offered_token = value,
                meta::PROTOCOL_VERSION => self.version = value,
                meta::CLIENT_INFO => self.client_info = value,
                meta::CLIENT_CAPABILITIES => self.capabilities = value,
                meta::SERVER_INFO => self.server_info = value,
                meta::SUBSCRIPTION_ID => self.subscription = value,
                meta::RELATED_TASK => self.hints |= Hints::RELATED_TASK,
                _ => {}
            }
            Ok(())
        })
    }

    fn envelope(&self, symbols: &mut Symbols) -> Envelope {
        let method = self.method.filter(|method| method.kind() == Type::String);
        let kind = match (method, self.id) {
            _ if !self.is_version_2 => return Envelope::default(),
            (Some(_), Some(_)) => MessageKind::Request,
            (Some(_), None) => MessageKind::Notification,
            _ if self.has_error => MessageKind::Error,
            _ if self.has_result => MessageKind::Result,
            _ => return Envelope::default(),
        };
        let mut intern = |string: Option<Json<'_>>| Some(symbols.intern(&string?.as_str()?));
        let method = intern(method);
        let tool = intern(self.name.filter(|_| method == Some(Symbol::TOOLS_CALL)));
        let reference = match method {
            Some(Symbol::PROGRESS) => self.reported_token,
            Some(Symbol::CANCELLED) => self.request_id,
            _ if kind == MessageKind::Request => self.offered_token,
            _ => self.subscription,
        };
        let mut hints = self.hints;
        hints.set(
            Hints::TIMED_OUT,
            method == Some(Symbol::CANCELLED) && self.reason.is_some_and(means_timeout),
        );
        let identity = self.identity(symbols);
        let mut id = |value: Option<Json<'_>>| value.map_or(Id::ABSENT, |value| Id::of(value, symbols));
        Envelope { kind, hints, id: id(self.id), reference: id(reference), method, tool, identity }
    }

    fn identity(&self, symbols: &mut Symbols) -> Option<Symbol> {
        if self.method.is_none() {
            return Some(symbols.intern(self.server_info?.text()));
        }
        self.version.or(self.capabilities)?;
        let [version, info, capabilities] =
            [self.version, self.client_info, self.capabilities].map(|part| part.map_or("null", Json::text));
        Some(symbols.intern(&["[", version, ",", info, ",", capabilities, "]"].concat()))
    }
}

fn means_timeout(reason: Json<'_>) -> bool {
    let reason = reason.text().to_lowercase();
    ["timeout", "timed out", "time out", "deadline"].iter().any(|phrase| reason.contains(phrase))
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
        let invalid =
            [r#"{"id":1,"result":{}}"#, r#"{"jsonrpc":"2.0","id":1}"#, "[1,2]", "[]", "[envkit] hi", ""];
        for message in invalid.into_iter().chain([r#"{"jsonrpc":"2.0","id":1,"result":{}} x"#]) {
            assert_eq!(kind(message), MessageKind::Invalid, "{message}");
        }
    }

    #[test]
    fn a_cut_message_takes_its_id_from_its_tail() {
        let (head, tail) = (
            br#"{"result":{"content":[{"text":"aaaa"#,
            b"a, a\",\"id\":9}]},\"jsonrpc\":\"2.0\",\"id\":3}\n",
        );
        let Peek::One(envelope) = Peek::of_cut(head, tail, &mut Symbols::default()) else { panic!() };
        assert_eq!((envelope.kind, envelope.id.as_integer()), (MessageKind::Result, Some(3)));
    }
}
