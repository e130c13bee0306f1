//! Calls that an HTTP client leaves behind. The proxy may run on for hours, and that is no wait.

use super::requests::Scope;
use crate::session::{CallId, Outcome, Session};
use foldhash::HashMap;

#[derive(Default)]
pub struct Departures {
    /// The calls that either side began in each exchange that has not ended, by the capture's number for it.
    calls_by_exchange: HashMap<u64, Vec<CallId>>,
    left_behind: HashMap<Scope, Vec<CallId>>,
}

impl Departures {
    pub fn note_call(&mut self, exchange: u64, call: CallId) {
        self.calls_by_exchange.entry(exchange).or_default().push(call);
    }

    /// The client has dropped this exchange, or ended its session.
    pub fn leave(&mut self, session: &mut Session, exchange: u64, scope: Scope) {
        let now = session.last_time;
        for &call in self.calls_by_exchange.get(&exchange).into_iter().flatten() {
            if session[call].outcome() == Outcome::Pending {
                session.details_mut(call).client_left.get_or_insert(now);
                self.left_behind.entry(scope).or_default().push(call);
            }
        }
    }

    /// The client is resuming a stream, or its session goes on after all, and so it waits again.
    pub fn come_back(&mut self, session: &mut Session, scope: Scope) {
        for call in self.left_behind.remove(&scope).unwrap_or_default() {
            session.details_mut(call).client_left = None;
        }
    }

    pub fn forget(&mut self, exchange: u64) {
        self.calls_by_exchange.remove(&exchange);
    }
}
