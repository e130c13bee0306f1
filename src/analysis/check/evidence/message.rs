//! Each JSON-RPC message of a session, read and split into its members.

use super::Evidence;
use crate::analysis::check::shape::Problem;
use crate::json::{Cursor, Json};
use crate::protocol::{Revision, Symbol, code};
use crate::session::{
    Call, CallFlags, CallId, Conversation, Era, FrameId, Kind, Message, MessageRef, Session, Side,
};
use crate::text;
use memchr::memmem::Finder;
use std::cell::OnceCell;
use std::sync::LazyLock;

/// One message, which may be a member of a batch.
pub struct ParsedMessage<'a> {
    pub evidence: &'a Evidence<'a>,
    pub session: &'a Session,
    pub frame: FrameId,
    pub at: MessageRef,
    pub from: Side,
    pub kind: Kind,
    /// A response has the method of its request.
    pub method: Option<Symbol>,
    pub call_id: Option<CallId>,
    pub call: Option<&'a Call>,
    pub conversation: &'a Conversation,
    pub revision: Option<Revision>,
    pub text: &'a str,
    pub id: Option<Json<'a>>,
    pub params: Option<Json<'a>>,
    pub result: Option<Json<'a>>,
    pub error: Option<Json<'a>>,
    /// Kept by the rules about shapes, which share it.
    pub shape_problems: OnceCell<Vec<Problem>>,
}

impl<'a> ParsedMessage<'a> {
    pub(super) fn new(evidence: &'a Evidence<'a>, from: Side, message: Message, text: &'a str) -> Self {
        let session = evidence.session;
        let conversation = evidence.conversation(message.at.frame);
        let mut parsed = Self {
            evidence,
            session,
            frame: message.at.frame,
            at: message.at,
            from,
            kind: message.kind,
            method: message.method,
            call_id: message.call,
            call: message.call.map(|call| &session[call]),
            conversation,
            revision: conversation.revision(),
            text,
            id: None,
            params: None,
            result: None,
            error: None,
            shape_problems: OnceCell::new(),
        };
        // One pass finds all four. After a syntax error, those found before it still count.
        let _ = Cursor::new(text).members(|cursor, key| {
            let value = Some(cursor.value()?);
            match key {
                "id" => parsed.id = value,
                "params" => parsed.params = value,
                "result" => parsed.result = value,
                "error" => parsed.error = value,
                _ => {}
            }
            Ok(())
        });
        parsed
    }

    /// Whether its conversation is on 2026-07-28.
    pub fn is_modern(&self) -> bool {
        self.revision == Some(Revision::Jul2026)
    }

    /// The revision whose shapes its sender had to follow, as far as can be told.
    pub fn assumed_revision(&self) -> Revision {
        let requested = self.conversation.requested.as_deref().and_then(Revision::parse);
        // The client writes `initialize` before anything is agreed.
        let stated =
            if self.is_request(Symbol::INITIALIZE) { requested } else { self.revision.or(requested) };
        stated.unwrap_or(if self.conversation.era == Era::Modern {
            Revision::Jul2026
        } else {
            Revision::Nov2025
        })
    }

    /// Whether its conversation is known to be on this revision or a later one.
    pub fn is_at_least(&self, revision: Revision) -> bool {
        self.revision >= Some(revision)
    }

    pub fn method_name(&self) -> &'a str {
        self.method.map_or("", |method| self.session.text(method))
    }

    pub fn is_request(&self, method: Symbol) -> bool {
        self.kind == Kind::Request && self.method == Some(method)
    }

    /// The call that this request starts. A later round or a poll starts none.
    pub fn started_call(&self) -> Option<&'a Call> {
        self.call.filter(|call| call.request_ref() == self.at)
    }

    /// The message that holds the result or error of its call.
    pub fn call_answer(&self) -> Option<MessageRef> {
        self.session.answer(self.call_id?)
    }

    pub fn param(&self, key: &str) -> Option<Json<'a>> {
        self.params?.get(key)
    }

    /// A quick test that spares most messages the search for a member called `task`.
    pub fn mentions_task(&self) -> bool {
        static TASK: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\"task\""));
        TASK.find(self.text.as_bytes()).is_some() || self.may_have_escaped_key()
    }

    /// A search of the text would miss a key such as `\u005fmeta`.
    fn may_have_escaped_key(&self) -> bool {
        self.text.contains("\\u00")
    }

    /// A member of `params._meta`.
    pub fn meta(&self, key: &str) -> Option<Json<'a>> {
        // Most messages have none, and this is much quicker than a walk through the params.
        if !self.text.contains("_meta") && !self.may_have_escaped_key() {
            return None;
        }
        self.param("_meta")?.get(key)
    }

    /// Its result, if it answers this method without an error.
    pub fn result_of(&self, method: Symbol) -> Option<Json<'a>> {
        let has_error = self.error.and_then(Json::present).is_some();
        if self.method == Some(method) && !has_error { self.result } else { None }
    }

    pub fn error_code(&self) -> Option<i64> {
        code::of(self.error?)
    }

    /// The final result of a tool call, if this response carries it.
    pub fn tool_result(&self) -> Option<Json<'a>> {
        let call = self.call?;
        if call.tool.is_none() || self.kind != Kind::Response || self.call_answer() != Some(self.at) {
            return None;
        }
        match self.method? {
            Symbol::TASKS_RESULT => self.result,
            Symbol::TOOLS_CALL if !call.flags.contains(CallFlags::TASK) => self.result,
            // The state of a finished task holds the tool's result.
            _ => self.result?.get("result"),
        }
    }

    /// The tool of its call.
    pub fn tool(&self) -> Option<Symbol> {
        self.call?.tool
    }

    /// The tool of its call, or else its method.
    pub fn call_name(&self) -> &'a str {
        self.tool().map_or(self.method_name(), |tool| self.session.text(tool))
    }

    /// The request of its call, and its own frame.
    pub fn frames_with_request(&self) -> impl Iterator<Item = FrameId> + use<> {
        let request = self.call.map(|call| call.request);
        [request, Some(self.frame)].into_iter().flatten()
    }

    /// `get_tide (id 2)`, or its method if it belongs to no call.
    pub fn describe(&self) -> String {
        match self.call {
            Some(call) => self.evidence.describe_call(call),
            None => text::excerpt(self.method_name(), 100).into_owned(),
        }
    }
}
