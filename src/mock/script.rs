//! Which of the client's messages brought about each of the server's notifications and requests.

use crate::analysis::answers::Asked;
use crate::protocol::Symbol;
use crate::session::{CallId, FrameFlags, FrameId, Kind, Message, Session, Side};
use foldhash::HashMap;

#[derive(Clone, Copy)]
pub enum Cue {
    Request(Asked),
    Notification(FrameId),
}

#[derive(Clone, Copy)]
pub struct Said {
    pub frame: FrameId,
    pub member: usize,
    pub message: Message,
}

#[derive(Default)]
pub struct Script {
    by_cue: HashMap<FrameId, Vec<Said>>,
    notifications: HashMap<Symbol, FrameId>,
}

impl Script {
    /// `calls` are sorted.
    pub fn of(session: &Session, calls: &[CallId]) -> Self {
        let mut script = Self::default();
        // The client's requests that have had no response, and its latest message of any kind.
        let (mut open, mut latest) = (Vec::<(FrameId, CallId)>::new(), None);
        let mut latest_round = HashMap::<CallId, FrameId>::default();
        for frame in session.frame_ids().filter(|&frame| !session[frame].flags.contains(FrameFlags::REPEATED))
        {
            for (member, message) in session.messages(frame).enumerate() {
                let own_call = message.call.filter(|&call| session[call].from == Side::Client);
                match (session[frame].from, message.kind, message.method) {
                    (Some(Side::Client), Kind::Request, method) => {
                        let Some(call) = own_call.filter(|call| calls.binary_search(call).is_ok()) else {
                            latest = Some(frame);
                            continue;
                        };
                        open.extend((method != Some(Symbol::LISTEN)).then_some((frame, call)));
                        latest_round.insert(call, frame);
                        latest = Some(frame);
                    }
                    (
                        Some(Side::Client),
                        Kind::Notification,
                        Some(method @ (Symbol::INITIALIZED | Symbol::ROOTS_CHANGED)),
                    ) => {
                        latest = Some(*script.notifications.entry(method).or_insert(frame));
                    }
                    (Some(Side::Client), Kind::Notification, Some(Symbol::CANCELLED))
                    | (Some(Side::Server), Kind::Response | Kind::Http, _)
                    | (None, ..) => {
                        open.iter()
                            .rposition(|request| Some(request.1) == own_call)
                            .into_iter()
                            .for_each(|index| _ = open.remove(index));
                    }
                    (Some(Side::Server), Kind::Request | Kind::Notification, method) => {
                        let is_event = own_call.is_some_and(|call| session[call].method == Symbol::LISTEN)
                            && method != Some(Symbol::ACKNOWLEDGED);
                        let on_its_stream = open
                            .iter()
                            .rev()
                            .take(64)
                            .find(|request| session.exchange_id(request.0) == session.exchange_id(frame));
                        let cue = match own_call.filter(|_| !is_event) {
                            Some(call) => latest_round.get(&call).copied(),
                            None => on_its_stream.map(|request| request.0).filter(|_| !is_event).or(latest),
                        };
                        cue.into_iter().for_each(|cue| {
                            script.by_cue.entry(cue).or_default().push(Said { frame, member, message })
                        });
                    }
                    _ => {}
                }
            }
        }
        script
    }

    pub fn notified_by(&self, method: Symbol) -> Option<Cue> {
        self.notifications.get(&method).copied().map(Cue::Notification)
    }

    pub fn after(&self, cue: FrameId) -> &[Said] {
        self.by_cue.get(&cue).map_or(&[], Vec::as_slice)
    }
}
