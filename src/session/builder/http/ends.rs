//! What the end of an HTTP response, or a refusal in it, means for the calls of its request.

use super::{InFlight, Redirected};
use crate::session::builder::requests::{Arrival, Key, OpenRequest};
use crate::session::builder::{Builder, refusals};
use crate::session::{Era, ExchangeEnd, FrameId, MessageRef, Outcome, Session};
use mcpcap::{Channel, EndCause, Stream};

impl Builder {
    /// An error that names no open request belongs to the POST that it answers. It is the response
    /// to that POST's first request, which this gives, and it ends the others.
    pub(in crate::session::builder) fn refuse_exchange(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
    ) -> Option<OpenRequest> {
        let &(key, _) = self.unanswered_requests(arrival.exchange).first()?;
        let first = self.open.close(&key);
        self.end_requests(session, arrival.exchange, Outcome::Err, arrival.at);
        first
    }

    fn unanswered_requests(&self, exchange: u64) -> Vec<(Key, OpenRequest)> {
        let Some(flight) = self.http.in_flight.get(&exchange) else { return Vec::new() };
        let mut unanswered = Vec::new();
        for &(key, call) in &flight.requests {
            if let Some(open) = self.open.get(&key)
                && open.call == call
            {
                unanswered.push((key, open));
            }
        }
        unanswered
    }

    /// Ends the requests that an exchange has left unanswered, and gives the first of them.
    pub(super) fn end_requests(
        &mut self,
        session: &mut Session,
        exchange: u64,
        outcome: Outcome,
        end: MessageRef,
    ) -> Option<OpenRequest> {
        let requests = self.unanswered_requests(exchange);
        let status = self.http.exchange_id(exchange).and_then(|id| session[id].status);
        let is_redirect = matches!(status, Some(307 | 308));
        for &(key, open) in &requests {
            self.open.close(&key);
            let is_later_round = open.request != session[open.call].request_ref();
            if is_redirect || is_later_round {
                session.close_round(open.call, open.request, end);
            }
            // A poll that fails does not end its task.
            if open.method != session[open.call].method {
                continue;
            }
            let is_refusal = outcome == Outcome::Err && status >= Some(400);
            let outcome = if is_refusal { refusals::outcome(session, open.call, end) } else { outcome };
            session.settle(open.call, outcome, end);
            if is_redirect {
                let redirected =
                    Redirected { id: key.id, method: open.method, tool: session[open.call].tool };
                self.http.redirected.insert(redirected, open.call);
            }
        }
        requests.first().map(|&(_, open)| open)
    }

    /// `event` is the frame of the end itself, if it has one.
    pub(in crate::session::builder) fn end_stream(
        &mut self,
        session: &mut Session,
        stream: Stream,
        cause: EndCause,
        event: Option<FrameId>,
    ) {
        if stream == Stream::stdio(Channel::ClientToServer) && cause == EndCause::Finished {
            session.stdin_closed = Some(session.last_time);
        }
        if stream.channel != Channel::ServerToClient {
            return;
        }
        let Some(flight) = self.http.in_flight.get(&stream.exchange) else { return };
        session.exchanges[flight.id.index()].end = Some(ExchangeEnd { time: session.last_time, cause });
        let scope = flight.scope;
        let end = match event {
            Some(event) => Some(MessageRef::whole(event)),
            None => flight.last_frame.map(MessageRef::after),
        };
        let mut ended = None;
        if let Some(outcome) = outcome_at_end(session, flight, cause)
            && let Some(end) = end
        {
            ended = self.end_requests(session, stream.exchange, outcome, end);
        }
        if let Some(event) = event {
            let event = session.frame_mut(event);
            event.call = ended.map(|open| open.call);
            event.failed = cause == EndCause::Failed;
        }
        if cause == EndCause::Abandoned {
            self.departures.leave(session, stream.exchange, scope);
        }
        self.departures.forget(stream.exchange);
        self.http.in_flight.remove(&stream.exchange);
    }
}

/// What the end of a response means for the requests that it left unanswered. `None` leaves them open.
fn outcome_at_end(session: &Session, flight: &InFlight, cause: EndCause) -> Option<Outcome> {
    let exchange = &session[flight.id];
    match cause {
        // Only from 2026-07-28 on does a disconnect cancel.
        EndCause::Abandoned => {
            (session[exchange.conversation].era == Era::Modern).then_some(Outcome::Cancelled)
        }
        EndCause::Stopped => {
            (session.is_from_har() && exchange.status.is_some()).then_some(Outcome::Unrecorded)
        }
        _ => {
            let answer_may_follow =
                flight.is_answered_elsewhere || flight.is_resumable || exchange.status == Some(202);
            if answer_may_follow || flight.is_deleted { None } else { Some(Outcome::Err) }
        }
    }
}
