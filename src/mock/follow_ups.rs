//! Works out which message of the client triggered each notification and request of the server.
//! The mock sends those follow-ups when a live client sends the same trigger.

use crate::protocol::Symbol;
use crate::session::{CallId, FrameFlags, Kind, Message, MessageRef, Session, Side};
use foldhash::HashMap;

/// How many of the latest open requests are searched for a trigger.
const SEARCH_LIMIT: usize = 64;

#[derive(Default)]
pub struct FollowUps {
    by_trigger: HashMap<MessageRef, Vec<MessageRef>>,
    /// The client's first notification of each method that can be a trigger.
    notifications: HashMap<Symbol, MessageRef>,
}

impl FollowUps {
    /// `served_calls` are sorted.
    pub fn of(session: &Session, served_calls: &[CallId]) -> Self {
        let mut builder = Builder {
            session,
            served_calls,
            follow_ups: Self::default(),
            open_requests: Vec::new(),
            latest_trigger: None,
            latest_rounds: HashMap::default(),
        };
        for frame in session.frame_ids() {
            if session[frame].flags.contains(FrameFlags::REPEATED) {
                continue;
            }
            for message in session.messages(frame) {
                builder.add(message);
            }
        }
        builder.follow_ups
    }

    /// The recorded trigger that a live notification with this method stands for.
    pub fn notification(&self, method: Symbol) -> Option<MessageRef> {
        self.notifications.get(&method).copied()
    }

    /// In the order in which they were sent.
    pub fn after(&self, trigger: MessageRef) -> &[MessageRef] {
        self.by_trigger.get(&trigger).map_or(&[], Vec::as_slice)
    }
}

struct Builder<'a> {
    session: &'a Session,
    served_calls: &'a [CallId],
    follow_ups: FollowUps,
    /// The client's requests that have had no response yet, oldest first.
    open_requests: Vec<Message>,
    latest_trigger: Option<MessageRef>,
    /// The latest request of each served call.
    latest_rounds: HashMap<CallId, MessageRef>,
}

impl Builder<'_> {
    fn add(&mut self, message: Message) {
        let Some(sender) = self.session[message.at.frame].from else {
            // An event, such as a disconnect, can end a call.
            return self.close_request(message);
        };
        match (sender, message.kind) {
            (Side::Client, Kind::Request) => self.add_client_request(message),
            (Side::Client, Kind::Notification) => self.add_client_notification(message),
            (Side::Server, Kind::Response | Kind::Http) => self.close_request(message),
            (Side::Server, Kind::Request | Kind::Notification) => {
                if let Some(trigger) = self.find_trigger(message) {
                    self.follow_ups.by_trigger.entry(trigger).or_default().push(message.at);
                }
            }
            _ => {}
        }
    }

    fn add_client_request(&mut self, request: Message) {
        self.latest_trigger = Some(request.at);
        let Some(call) = self.client_call(request) else { return };
        if self.served_calls.binary_search(&call).is_err() {
            return;
        }
        self.latest_rounds.insert(call, request.at);
        // A subscription never closes, so it would claim everything that comes after it.
        if request.method != Some(Symbol::LISTEN) {
            self.open_requests.push(request);
        }
    }

    fn add_client_notification(&mut self, notification: Message) {
        match notification.method {
            Some(method @ (Symbol::INITIALIZED | Symbol::ROOTS_CHANGED)) => {
                let first = self.follow_ups.notifications.entry(method).or_insert(notification.at);
                self.latest_trigger = Some(*first);
            }
            Some(Symbol::CANCELLED) => self.close_request(notification),
            _ => {}
        }
    }

    fn close_request(&mut self, ending: Message) {
        let Some(call) = self.client_call(ending) else { return };
        if let Some(index) = self.open_requests.iter().rposition(|request| request.call == Some(call)) {
            self.open_requests.remove(index);
        }
    }

    fn find_trigger(&self, message: Message) -> Option<MessageRef> {
        let Some(call) = self.client_call(message) else {
            return self.open_request_on_same_stream(message).or(self.latest_trigger);
        };
        // A subscription only carries its events. Whatever the client did last caused them.
        let is_subscription_event =
            self.session[call].method == Symbol::LISTEN && message.method != Some(Symbol::ACKNOWLEDGED);
        if is_subscription_event { self.latest_trigger } else { self.latest_rounds.get(&call).copied() }
    }

    fn open_request_on_same_stream(&self, message: Message) -> Option<MessageRef> {
        let exchange = self.session.exchange_id(message.at.frame);
        let mut latest = self.open_requests.iter().rev().take(SEARCH_LIMIT).map(|request| request.at);
        latest.find(|request| self.session.exchange_id(request.frame) == exchange)
    }

    /// The call that a message belongs to, if the client made it.
    fn client_call(&self, message: Message) -> Option<CallId> {
        message.call.filter(|&call| self.session[call].from == Side::Client)
    }
}
