//! Collects the members of a message that matter in one pass, and makes an envelope of them.

use super::envelope::{Envelope, Hints, MessageKind};
use crate::json::{Cursor, Json, Scanned, Type};
use crate::protocol::id::Id;
use crate::protocol::meta;
use crate::protocol::symbols::{Symbol, Symbols};

const TIMEOUT_PHRASES: [&str; 4] = ["timeout", "timed out", "time out", "deadline"];

#[derive(Default)]
pub struct Spans<'a> {
    pub is_version_2: bool,
    has_result: bool,
    has_error: bool,
    hints: Hints,
    id: Option<Json<'a>>,
    method: Option<Json<'a>>,
    name: Option<Json<'a>>,
    reason: Option<Json<'a>>,
    request_id: Option<Json<'a>>,
    /// The token that a progress notification reports on.
    reported_token: Option<Json<'a>>,
    /// The progress token in a request's `_meta`.
    offered_token: Option<Json<'a>>,
    subscription: Option<Json<'a>>,
    version: Option<Json<'a>>,
    client_info: Option<Json<'a>>,
    capabilities: Option<Json<'a>>,
    server_info: Option<Json<'a>>,
}

impl<'a> Spans<'a> {
    /// What was found before a syntax error is kept.
    pub fn scan(&mut self, cursor: &mut Cursor<'a>) -> Scanned<()> {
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
                    // Decided before the value is scanned, since the message may be cut inside it.
                    let is_null = cursor.peek() == Some(b'n');
                    self.has_error = !is_null;
                    cursor.value()?;
                }
                _ => {
                    cursor.value()?;
                }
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

    pub fn envelope(&self, symbols: &mut Symbols) -> Envelope {
        let kind = self.kind();
        if kind == MessageKind::Invalid {
            return Envelope::INVALID;
        }
        let method = intern_string(self.method, symbols);
        let tool = match method {
            Some(Symbol::TOOLS_CALL) => intern_string(self.name, symbols),
            _ => None,
        };
        let reference = match method {
            Some(Symbol::PROGRESS) => self.reported_token,
            Some(Symbol::CANCELLED) => self.request_id,
            _ if kind == MessageKind::Request => self.offered_token,
            _ => self.subscription,
        };
        let mut hints = self.hints;
        if method == Some(Symbol::CANCELLED) && self.reason.is_some_and(means_timeout) {
            hints |= Hints::TIMED_OUT;
        }
        let identity = self.identity(symbols);
        let id = intern_id(self.id, symbols);
        let reference = intern_id(reference, symbols);
        Envelope { kind, hints, id, reference, method, tool, identity }
    }

    fn kind(&self) -> MessageKind {
        let has_method = self.method.is_some_and(|method| method.kind() == Type::String);
        if !self.is_version_2 {
            MessageKind::Invalid
        } else if has_method && self.id.is_some() {
            MessageKind::Request
        } else if has_method {
            MessageKind::Notification
        } else if self.has_error {
            MessageKind::Error
        } else if self.has_result {
            MessageKind::Result
        } else {
            MessageKind::Invalid
        }
    }

    fn identity(&self, symbols: &mut Symbols) -> Option<Symbol> {
        if self.method.is_none() {
            return self.server_info.map(|info| symbols.intern(info.text()));
        }
        if self.version.is_none() && self.capabilities.is_none() {
            return None;
        }
        let version = self.version.unwrap_or(Json::NULL).text();
        let info = self.client_info.unwrap_or(Json::NULL).text();
        let capabilities = self.capabilities.unwrap_or(Json::NULL).text();
        let array = ["[", version, ",", info, ",", capabilities, "]"].concat();
        Some(symbols.intern(&array))
    }
}

#[inline]
fn intern_string(value: Option<Json<'_>>, symbols: &mut Symbols) -> Option<Symbol> {
    let text = value?.as_str()?;
    Some(symbols.intern(&text))
}

#[inline]
fn intern_id(value: Option<Json<'_>>, symbols: &mut Symbols) -> Id {
    value.map_or(Id::ABSENT, |value| Id::of(value, symbols))
}

fn means_timeout(reason: Json<'_>) -> bool {
    let reason = reason.text().to_lowercase();
    TIMEOUT_PHRASES.iter().any(|phrase| reason.contains(phrase))
}
