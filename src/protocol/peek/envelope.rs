//! What tables and pairing need to know of one JSON-RPC message.

use crate::protocol::id::Id;
use crate::protocol::symbols::{Symbol, Translation};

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
        /// A result that asks the client for more input.
        const INPUT_REQUIRED = 2;
        /// A request that may supply such input.
        const RETRY = 4;
        /// A result that starts a task.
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
    /// What `_meta` says of the sender, as JSON: `[version, clientInfo, capabilities]` in a request,
    /// and `serverInfo` in a result.
    pub identity: Option<Symbol>,
}

impl Envelope {
    pub const INVALID: Self = Self {
        kind: MessageKind::Invalid,
        hints: Hints::empty(),
        id: Id::ABSENT,
        reference: Id::ABSENT,
        method: None,
        tool: None,
        identity: None,
    };

    #[inline]
    pub fn translate(&mut self, translation: &Translation) {
        self.id.translate(translation);
        self.reference.translate(translation);
        translation.apply(&mut self.method);
        translation.apply(&mut self.tool);
        translation.apply(&mut self.identity);
    }
}
