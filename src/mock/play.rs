//! Plays what the recorded server did for one message, with the live ids and tokens.

use super::script::{Cue, Said};
use super::{Held, Mock, Outlet};
use crate::analysis::answers::Asked;
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, message, meta};
use crate::session::{CallId, FrameId, Kind, Outcome};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// The SDKs handle notifications on a later turn than responses, and drop those of a finished call.
const NOTIFICATION_LEAD: Duration = Duration::from_millis(10);
/// How much is kept for a client that has not opened its standing stream yet.
const BACKLOG_LIMIT: usize = 100;

pub enum Performance {
    /// With the live message.
    Recorded(Cue, JsonBuf),
    Answer(JsonBuf),
    /// A subscription that the capture lacks: its id and its acknowledgement.
    Subscribe(JsonBuf, JsonBuf),
}

struct Take<'a> {
    mock: &'a Mock,
    live: Json<'a>,
    cue: FrameId,
    began: Instant,
}

impl Mock {
    pub(super) fn perform(&self, performance: Performance, outlet: Outlet) {
        match performance {
            Performance::Answer(response) => outlet(&response),
            Performance::Subscribe(id, acknowledgement) => {
                outlet(&acknowledgement);
                self.state().held.push(Held { id, outlet, subscription: None });
            }
            Performance::Recorded(cue, live) => {
                let take = |cue| Take { mock: self, live: live.json(), cue, began: Instant::now() };
                match cue {
                    Cue::Request(asked) => take(asked.round.request.frame).answer(asked, outlet),
                    Cue::Notification(frame) => {
                        self.script.after(frame).iter().for_each(|said| take(frame).say(said, None))
                    }
                }
            }
        }
    }

    fn announce(&self, message: JsonBuf) {
        let mut state = self.state();
        match &state.standing {
            Some(outlet) => outlet(&message),
            None if state.backlog.len() < BACKLOG_LIMIT => state.backlog.push(message),
            None => {}
        }
    }
}

impl Take<'_> {
    fn wait_until(&self, frame: FrameId) {
        let session = &self.mock.session;
        let due = session[frame].time.since(session[self.cue].time);
        while self.mock.keeps_time && self.began.elapsed() < due && !self.mock.state().is_over {
            std::thread::sleep(due.saturating_sub(self.began.elapsed()).min(Duration::from_millis(100)));
        }
    }

    fn answer(&self, Asked { call, round }: Asked, outlet: Outlet) {
        let (mock, recorded) = (self.mock, &self.mock.session[call]);
        let id = self.live.get("id").unwrap_or(Json::NULL);
        let hold = |subscription| {
            mock.state().held.push(Held { id: id.to_buf(), outlet: Arc::clone(&outlet), subscription })
        };
        let said = mock.script.after(round.request.frame);
        if recorded.method == Symbol::LISTEN && recorded.outcome() != Outcome::Err {
            hold(Some(call));
            return said.iter().for_each(|said| self.say(said, Some(&outlet)));
        }
        let (during, afterwards) = said
            .split_at(said.partition_point(|said| round.response.is_none_or(|end| said.frame < end.frame)));
        during.iter().for_each(|said| self.say(said, Some(&outlet)));
        let response = round
            .response
            .and_then(|response| mock.recorded_at(response))
            .filter(|response| response.json().get("method").is_none());
        let was_dropped = recorded.outcome() == Outcome::Cancelled;
        if response.is_none() && (was_dropped || mock.keeps_time && recorded.outcome() != Outcome::Err) {
            return hold(None);
        }
        round.response.into_iter().for_each(|response| self.wait_until(response.frame));
        if !during.is_empty() {
            std::thread::sleep(NOTIFICATION_LEAD);
        }
        outlet(&response.map_or_else(|| self.failure(id, call), |response| response.set(&["id"], id)));
        drop(outlet);
        afterwards.iter().for_each(|said| self.say(said, None));
    }

    fn failure(&self, id: Json<'_>, call: CallId) -> JsonBuf {
        let (session, number) = (&self.mock.session, self.mock.session.number(self.cue));
        let cause = match session[call]
            .end
            .and_then(|end| session.exchange_of(end)?.status)
            .filter(|status| *status >= 300)
        {
            Some(status) => format!("the recorded server answered frame {number} with HTTP {status}"),
            None => format!(
                "the capture has no answer to frame {number}; with --timing the mock hangs here as well"
            ),
        };
        message::error(id, message::INTERNAL_ERROR, &cause)
    }

    /// `outlet` is the live request's, until that has been answered.
    fn say(&self, said: &Said, outlet: Option<&Outlet>) {
        let Some(message) = self.mock.recorded(said.frame, said.member) else { return };
        let send = |message: JsonBuf| match outlet {
            Some(outlet) => outlet(&message),
            None => self.mock.announce(message),
        };
        self.wait_until(said.frame);
        let subscription = said.message.call.filter(|&call| self.mock.session[call].method == Symbol::LISTEN);
        if subscription.is_some() {
            let state = self.mock.state();
            for held in state.held.iter().filter(|held| held.subscription == subscription) {
                (held.outlet)(&message.set(&["params", "_meta", meta::SUBSCRIPTION_ID], &held.id));
            }
        } else if said.message.kind == Kind::Request {
            self.ask(said, &message, send);
        } else if said.message.method == Some(Symbol::PROGRESS) {
            let token = self.live.at(&["params", "_meta", "progressToken"]);
            token.into_iter().for_each(|token| send(message.set(&["params", "progressToken"], token)));
        } else if said.message.method != Some(Symbol::CANCELLED) {
            send(message);
        }
    }

    /// Waits for the client's answer, if the recorded client gave one.
    fn ask(&self, said: &Said, request: &JsonBuf, send: impl Fn(JsonBuf)) -> Option<()> {
        let (mock, (awaited, answers)) = (self.mock, mpsc::channel());
        let request = {
            let mut state = mock.state();
            state.last_id += 1;
            let id = state.last_id;
            if !state.is_over {
                state.awaited.insert(id, awaited);
            } else {
                drop(awaited);
            }
            let task =
                request.json().str_at(&["params", "taskId"]).and_then(|task| state.client_tasks.get(&*task));
            task.map_or_else(|| request.clone(), |task| request.set(&["params", "taskId"], task))
                .set(&["id"], id)
        };
        send(request);
        let call = said.message.call?;
        let recorded = mock.recorded_at(
            mock.session.rounds(call).iter().find(|round| round.request == said.message.at)?.response?,
        )?;
        recorded.json().get("id")?;
        let (live, handle) = (answers.recv().ok()?, ["result", "task", "taskId"]);
        mock.state()
            .client_tasks
            .insert(recorded.json().str_at(&handle)?.into_owned(), live.json().at(&handle)?.to_buf());
        Some(())
    }
}
