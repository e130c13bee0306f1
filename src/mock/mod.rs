//! Serves a capture as a server. Each request is matched with a recorded one, and a thread then
//! plays what the recorded server did for that.

pub mod http;
mod play;
mod script;
mod unrecorded;

use crate::analysis::answers::{Answers, sole_conversation};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, message};

use crate::session::{CallId, Conversation, Era, Session, Side};
use anyhow::{Result, ensure};
use foldhash::HashMap;
use play::Performance;
use script::{Cue, Script};
use std::io::{BufRead, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

/// Takes messages to the client. Over HTTP its stream ends when the last clone is dropped.
type Outlet = Arc<dyn Fn(&JsonBuf) + Send + Sync>;

/// A live request whose stream is kept open.
struct Held {
    id: JsonBuf,
    outlet: Outlet,
    /// The recorded subscription that it stands for.
    subscription: Option<CallId>,
}

#[derive(Default)]
struct State {
    answers: Answers,
    held: Vec<Held>,
    /// For what belongs to no request.
    standing: Option<Outlet>,
    backlog: Vec<JsonBuf>,
    last_id: u64,
    awaited: HashMap<u64, mpsc::Sender<JsonBuf>>,
    /// The live id of each task that the recorded client ran for the server.
    client_tasks: HashMap<String, JsonBuf>,
    is_over: bool,
}

pub struct Mock {
    session: Arc<Session>,
    conversation: Conversation,
    script: Script,
    keeps_time: bool,
    state: Mutex<State>,
}

enum Reception {
    /// A refusal, with its status over HTTP.
    Refused(u16, JsonBuf),
    Accepted(Option<Performance>),
}

impl Mock {
    pub fn new(session: Arc<Session>, mut calls: Vec<CallId>, keeps_time: bool) -> Result<Self> {
        calls.retain(|&call| session[call].from == Side::Client);
        ensure!(!calls.is_empty(), "there is no recorded request to answer");
        let conversation = sole_conversation(&session, &calls)?.clone();
        // Whatever the filter keeps, a client needs the handshake and the lists.
        let is_needed =
            |method: Symbol| method.is_opening() || crate::session::ItemKind::listed_by(method).is_some();
        let own = session.calls().filter(|(_, call)| {
            is_needed(call.method) && session[call.conversation].client == conversation.client
        });
        calls.extend(own.map(|call| call.0));
        calls.sort_unstable();
        calls.dedup();
        let state = State { answers: Answers::of(&session, calls.iter().copied())?, ..State::default() };
        Ok(Self {
            script: Script::of(&session, &calls),

            session,
            conversation,
            keeps_time,
            state: state.into(),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_modern(&self) -> bool {
        self.conversation.era == Era::Modern
    }

    /// Called in the order in which messages arrive, since repeats are served in order.
    fn receive(&self, message: JsonBuf) -> Reception {
        let (json, mut state) = (message.json(), self.state());
        let Some(name) = json.str_at(&["method"]) else {
            let waiting = json.get("id").and_then(|id| state.awaited.remove(&id.text().parse().ok()?));
            waiting.into_iter().for_each(|waiting| _ = waiting.send(message.clone()));
            return Reception::Accepted(None);
        };
        let method = self.session.symbols.find(&name);
        if json.get("id").is_none() {
            if method == Some(Symbol::CANCELLED) {
                state.held.retain(|held| Some(held.id.json()) != json.at(&["params", "requestId"]));
            }
            let cue = method.and_then(|method| self.script.notified_by(method));
            return Reception::Accepted(cue.map(|cue| Performance::Recorded(cue, message.clone())));
        }
        let asked = match method {
            Some(Symbol::INITIALIZE) if !self.is_modern() => {
                state.answers.rewind();
                let handshakes = state.answers.all_of_method(Symbol::INITIALIZE);
                handshakes
                    .iter()
                    .find(|asked| Some(asked.call) == self.conversation.opening)
                    .or(handshakes.first())
                    .copied()
            }
            Some(Symbol::DISCOVER) if self.is_modern() => {
                state.answers.rewind();
                state.answers.of_method(Symbol::DISCOVER)
            }
            Some(Symbol::INITIALIZE | Symbol::DISCOVER) | None => None,
            Some(method) => state.answers.alike(method, json),
        };
        match asked {
            Some(asked) => {
                Reception::Accepted(Some(Performance::Recorded(Cue::Request(asked), message.clone())))
            }
            None => self.improvise(method, json, &state.answers),
        }
    }

    fn recorded(&self, frame: crate::session::FrameId, member: usize) -> Option<JsonBuf> {
        message::all_in(&self.session.payloads().bytes(frame).ok()?).into_iter().nth(member)
    }

    fn recorded_at(&self, message: crate::session::MessageRef) -> Option<JsonBuf> {
        self.session.payloads().json(message).ok()?
    }

    /// Until stdin ends.
    pub fn serve_stdio(&self) -> Result<()> {
        let outlet: Outlet =
            Arc::new(|message| _ = std::io::stdout().write_all((message.json().compact() + "\n").as_bytes()));
        self.state().standing = Some(Arc::clone(&outlet));
        std::thread::scope(|scope| {
            let (mut stdin, mut line) = (std::io::stdin().lock(), Vec::new());
            while let Ok(1..) = stdin.by_ref().take(mcpcap::MESSAGE_LIMIT as u64).read_until(b'\n', &mut line)
            {
                let messages = message::all_in(&line);
                if messages.is_empty() && !line.trim_ascii().is_empty() {
                    outlet(&unreadable());
                }
                for message in messages {
                    match self.receive(message) {
                        Reception::Refused(_, error) => outlet(&error),
                        Reception::Accepted(Some(performance)) => {
                            let outlet = Arc::clone(&outlet);
                            std::thread::Builder::new()
                                .spawn_scoped(scope, move || self.perform(performance, outlet))?;
                        }
                        Reception::Accepted(None) => {}
                    }
                }
                line.clear();
            }
            let mut state = self.state();
            state.is_over = true;
            state.awaited.clear();
            Ok(())
        })
    }
}

fn unreadable() -> JsonBuf {
    message::error(Json::NULL, message::PARSE_ERROR, "this is not a JSON-RPC message")
}
