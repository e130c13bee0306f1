//! What a replay will send, and how it opens.

use super::arguments::{self, Argument};
use crate::analysis::answers::sole_conversation;
use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, Symbol, message, meta};

use crate::session::{
    Call, CallFlags, CallId, Conversation, Era, FrameFlags, ItemKind, Outcome, PER_ROUND, Session, Side,
    Timing, summary,
};
use crate::view::{Line, Page, Tone};
use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;
use std::time::Duration;

#[derive(Clone)]
pub enum Selection {
    /// The calls that a filter matched.
    Matching(Vec<CallId>),
    Call(CallId),
    /// A call that the capture does not hold, made as the client of these calls.
    Tool(String, Vec<CallId>),
}

impl Selection {
    pub fn of_frame(session: &Session, number: u64) -> Result<Self> {
        let frame = session.frame_numbered(number).with_context(|| format!("there is no frame {number}"))?;
        let call = session[frame].call.with_context(|| format!("frame {number} belongs to no call"))?;
        ensure!(
            session[call].from == Side::Client,
            "frame {number} is of a request by the server; replay the call that led to it"
        );
        Ok(Self::Call(call))
    }
}

#[derive(Clone, Serialize)]
pub struct Step {
    /// The number of the recorded request.
    pub frame: Option<u64>,
    pub method: String,
    pub params: JsonBuf,
    #[serde(skip)]
    pub recorded: Option<CallId>,
    /// False if it only sets the scene, or if its outcome is a race.
    #[serde(skip)]
    pub is_compared: bool,
    /// When the recorded client lost interest.
    #[serde(skip)]
    pub cancel_after: Option<Duration>,
}

impl Step {
    fn of(session: &Session, payloads: &mut crate::session::Payloads<'_>, id: CallId) -> Result<Self> {
        let (call, frame) = (&session[id], session.number(session[id].request));
        let params = payloads
            .params(id)?
            .with_context(|| format!("frame {frame} was cut, so it cannot be sent again"))?;
        let was_dropped = call.outcome() == Outcome::Cancelled;
        let duration = session.duration(call, session.timing(Timing::DEFAULT_SLOW));
        Ok(Self {
            frame: Some(frame),
            method: session.text(call.method).to_owned(),
            params: params.json().without(&PER_ROUND[1..]),
            recorded: Some(id),
            is_compared: !was_dropped && !call.flags.contains(CallFlags::AWAITING_INPUT),
            cancel_after: was_dropped.then_some(duration),
        })
    }

    pub fn name(&self) -> String {
        self.params
            .json()
            .str_at(&["name"])
            .filter(|_| self.method == "tools/call")
            .map_or_else(|| self.method.clone(), Into::into)
    }

    pub fn line(&self) -> Line {
        let method = Symbol::known(&self.method);
        let words = summary::of_message(message::notification(&self.method, &self.params).json(), method);
        let frame = self.frame.map_or("new".to_owned(), |frame| frame.to_string());
        Line::of(Tone::Dim, format!("{frame:>5}  "))
            .and(Tone::Request, self.name())
            .and(Tone::Plain, format!("  {words}"))
    }
}

#[derive(Clone)]
pub enum Opening {
    /// The params of `initialize`.
    Handshake(JsonBuf),
    /// The `_meta` of every request.
    Metadata(JsonBuf),
}

#[derive(Clone)]
pub struct Plan {
    pub opening: Opening,
    pub steps: Vec<Step>,
    /// Calls that lack their arguments.
    pub withheld: Vec<String>,
    /// How many calls were left out since they may write.
    pub writing: usize,
}

fn is_replayable(call: &Call) -> bool {
    use Symbol as S;
    let is_tied_to_its_run =
        matches!(call.method, S::TASKS_GET | S::TASKS_RESULT | S::TASKS_UPDATE | S::TASKS_CANCEL | S::LISTEN);
    call.from == Side::Client && !is_tied_to_its_run && !matches!(call.method, S::INITIALIZE | S::DISCOVER)
}

fn is_read_only(session: &Session, call: &Call) -> bool {
    use Symbol as S;
    ItemKind::listed_by(call.method).is_some()
        || matches!(call.method, S::RESOURCES_READ | S::PROMPTS_GET | S::COMPLETE | S::PING | S::TASKS_LIST)
        || call.tool.is_some_and(|tool| is_read_only_tool(session, session.text(tool)))
}

fn is_read_only_tool(session: &Session, name: &str) -> bool {
    let tool = session.catalog.get(ItemKind::Tool, name);
    tool.and_then(|tool| tool.definition.json().at(&["annotations", "readOnlyHint"]))
        .is_some_and(Json::is_true)
}

impl Plan {
    pub fn new(session: &Session, selection: &Selection, read_only: bool) -> Result<Self> {
        let mut calls = match selection {
            Selection::Matching(calls) | Selection::Tool(_, calls) => calls.clone(),
            Selection::Call(call) => vec![*call],
        };
        let (conversation, mut payloads) = (sole_conversation(session, &calls)?, session.payloads());
        let opening = opening(session, conversation)?;
        if let Selection::Tool(name, _) = selection {
            ensure!(!read_only || is_read_only_tool(session, name), "{name} is not marked read-only");
            let params =
                Json::NULL.set(&["name"], name).set(&["arguments"], arguments::sketch(session, name)?);
            let step = Step {
                frame: None,
                method: "tools/call".to_owned(),
                params,
                recorded: None,
                is_compared: false,
                cancel_after: None,
            };
            return Ok(Self { opening, steps: vec![step], withheld: Vec::new(), writing: 0 });
        }
        calls.retain(|&call| is_replayable(&session[call]));
        let writing =
            calls.extract_if(.., |call| read_only && !is_read_only(session, &session[*call])).count();
        let Some(&first) = calls.first() else {
            match selection {
                Selection::Call(call) if !read_only => {
                    bail!("{} cannot be sent on its own", session.call_name(&session[*call]))
                }
                _ => bail!("there is no {}call to replay", if read_only { "read-only " } else { "" }),
            }
        };
        let mut steps = Vec::new();
        let sets_scene = |call: &Call| {
            matches!(call.method, Symbol::SET_LEVEL | Symbol::SUBSCRIBE | Symbol::UNSUBSCRIBE)
                && call.conversation == session[first].conversation
        };
        for (id, _) in session.calls().take(first.index()).filter(|(_, call)| sets_scene(call)) {
            steps.push(Step { is_compared: false, ..Step::of(session, &mut payloads, id)? });
        }
        for &call in &calls {
            let step = Step::of(session, &mut payloads, call)?;
            // A recorded cursor means nothing to a new process, so the first page leads to the rest.
            if step.params.json().str_at(&["cursor"]).is_none() || calls.len() == 1 {
                steps.push(Step { params: step.params.json().without(&["cursor"]), ..step });
            }
        }
        Ok(Self { opening, steps, withheld: Vec::new(), writing })
    }

    /// Why fewer calls are compared than the capture has.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let uncompared =
            self.steps.iter().filter(|step| step.recorded.is_some() && !step.is_compared).count();
        let counts = [
            (self.writing, "left out, as not marked read-only"),
            (
                uncompared,
                "sent but not compared: cancelled or unfinished in the recording, or only setting the scene",
            ),
        ];
        counts
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, why)| format!("{} {why}", crate::text::units::count(count, "call")))
    }

    /// Puts in the user's arguments, then takes out the calls that still lack theirs.
    pub fn supply(&mut self, session: &Session, arguments: &[Argument]) -> Result<()> {
        let is_single =
            self.steps.iter().filter(|step| step.is_compared || step.recorded.is_none()).count() <= 1;
        for argument in arguments {
            let takers = self
                .steps
                .iter_mut()
                .filter(|step| matches!(step.method.as_str(), "tools/call" | "prompts/get"));
            let changed = takers.filter_map(|step| {
                argument.put_in(session, &step.params, is_single).map(|params| step.params = params)
            });
            ensure!(changed.count() > 0, "no call that is to be sent takes the argument {}", argument.name);
        }
        self.steps.retain(|step| {
            let was_redacted = step
                .recorded
                .is_some_and(|call| session[session[call].request].flags.contains(FrameFlags::REDACTED));
            let lacking = if was_redacted { arguments::redacted_in(step.params.json()) } else { Vec::new() };
            if !lacking.is_empty() {
                self.withheld.push(format!(
                    "{} of frame {} needs --arg for what was redacted: {}",
                    step.name(),
                    step.frame.unwrap_or(0),
                    lacking.join(" ")
                ));
            }
            lacking.is_empty()
        });
        Ok(())
    }

    pub fn describe(&self, page: &mut Page) {
        match &self.opening {
            Opening::Handshake(params) => page.field(
                "opens",
                format!(
                    "with initialize on {}",
                    params.json().str_at(&["protocolVersion"]).unwrap_or_default()
                ),
            ),
            Opening::Metadata(fields) => page.field(
                "opens",
                format!(
                    "with server/discover on {}",
                    fields.json().str_at(&[meta::PROTOCOL_VERSION]).unwrap_or_default()
                ),
            ),
        }
        self.withheld.iter().for_each(|reason| page.field("not sent", Line::of(Tone::Warning, reason)));
        page.gap();
        let width = page.width;
        page.lines.extend(self.steps.iter().map(|step| step.line().trim_end().cut(width)));
    }
}

fn opening(session: &Session, conversation: &Conversation) -> Result<Opening> {
    let params = conversation.opening.map(|call| session.payloads().params(call)).transpose()?.flatten();
    Ok(match params {
        Some(params) if conversation.era == Era::Modern => {
            let kept = [meta::PROTOCOL_VERSION, meta::CLIENT_INFO, meta::CLIENT_CAPABILITIES];
            let fields = params.json().get("_meta").into_iter().flat_map(Json::members);
            Opening::Metadata(JsonBuf::object(fields.filter(|(key, _)| kept.contains(&&**key))))
        }
        Some(params) => Opening::Handshake(params),
        None => Opening::Handshake(JsonBuf::of(json!({
            "protocolVersion": conversation.agreed.as_deref().unwrap_or(Revision::Nov2025.name()),
            "capabilities": {},
            "clientInfo": {"name": "mcpsnoop", "version": env!("CARGO_PKG_VERSION")},
        }))),
    })
}
