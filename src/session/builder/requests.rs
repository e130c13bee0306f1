//! The requests that are waiting for a response.

use crate::protocol::{Id, Symbol};
use crate::session::{CallFlags, CallId, MessageRef, Session, Side};
use foldhash::HashMap;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

/// A message as it reaches pairing.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub at: MessageRef,
    pub size: u32,
    pub from: Side,
    /// The capture's number for its HTTP exchange, or 0 on stdio.
    pub exchange: u64,
}

impl Arrival {
    #[inline]
    pub fn is_http(self) -> bool {
        self.exchange != 0
    }
}

/// A part of the traffic within which a requester's ids are unique: an MCP session, or else one
/// HTTP exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope(pub u32);

impl Scope {
    /// All of stdio. Over HTTP, whatever must pair across exchanges that no session joins.
    pub const SHARED: Self = Self(0);
}

/// What a response has in common with its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub scope: Scope,
    pub requester: Side,
    pub id: Id,
}

impl Hash for Key {
    /// Scope and requester are hashed as one word, since this runs for every message.
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let scope_and_requester = u64::from(self.scope.0) << 1 | self.requester as u64;
        (self.id, scope_and_requester).hash(hasher);
    }
}

#[derive(Clone, Copy)]
pub struct OpenRequest {
    pub call: CallId,
    pub request: MessageRef,
    /// It differs from the call's if this request polls a task.
    pub method: Symbol,
}

#[derive(Default)]
pub struct OpenRequests {
    by_key: HashMap<Key, OpenRequest>,
    /// Requests that reused an id while it was open, oldest first.
    queued: HashMap<Key, VecDeque<OpenRequest>>,
}

impl OpenRequests {
    pub fn get(&self, key: &Key) -> Option<OpenRequest> {
        self.by_key.get(key).copied()
    }

    #[inline]
    pub fn add(&mut self, session: &mut Session, key: Key, request: OpenRequest) {
        let mut slot = match self.by_key.entry(key) {
            Entry::Vacant(slot) => {
                slot.insert(request);
                return;
            }
            Entry::Occupied(slot) => slot,
        };
        let earlier = slot.get().call;
        if session[earlier].ending.is_some() {
            // That call is over, and was only kept in case an answer came late.
            slot.insert(request);
            return;
        }
        session.call_mut(earlier).flags |= CallFlags::UNCERTAIN;
        session.call_mut(request.call).flags |= CallFlags::UNCERTAIN;
        self.queued.entry(key).or_default().push_back(request);
    }

    /// Takes out the oldest request with this key.
    #[inline]
    pub fn close(&mut self, key: &Key) -> Option<OpenRequest> {
        let closed = self.by_key.remove(key)?;
        if !self.queued.is_empty() {
            self.open_next_queued(*key);
        }
        Some(closed)
    }

    fn open_next_queued(&mut self, key: Key) {
        let Some(queue) = self.queued.get_mut(&key) else { return };
        if let Some(next) = queue.pop_front() {
            self.by_key.insert(key, next);
        }
        if queue.is_empty() {
            self.queued.remove(&key);
        }
    }
}
