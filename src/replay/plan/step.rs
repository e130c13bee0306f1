//! One call that a replay will make.

use crate::analysis::diff::{Carrier, Sides};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, message};
use crate::redact::PLACEHOLDER_START;
use crate::session::{CallId, FrameFlags, Outcome, Session, Timing, summary};
use crate::view::{Line, Tone};
use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::Serialize;
use std::time::Duration;

/// Params that carry on from an earlier round, which the new server has not seen.
const ROUND_STATE: [&str; 2] = ["inputResponses", "requestState"];

#[derive(Clone, Serialize)]
pub struct Step {
    /// The number of the recorded request.
    pub frame: Option<u64>,
    pub method: String,
    pub params: JsonBuf,
    /// `None` for a call that the capture does not hold.
    #[serde(skip)]
    pub recorded: Option<CallId>,
    /// True if it is sent only to prepare the server for the chosen calls.
    #[serde(skip)]
    pub is_setup: bool,
    /// False for a new call, for setup, and for a call that the recorded client did not see through.
    #[serde(skip)]
    pub is_compared: bool,
    /// How long the recorded client waited before it cancelled the call.
    #[serde(skip)]
    pub cancel_after: Option<Duration>,
}

impl Step {
    pub(super) fn of_call(session: &Session, id: CallId) -> Result<Self> {
        let call = &session[id];
        let frame = session.number(call.request);
        let params = session.payloads().params(id)?;
        let params = params.with_context(|| format!("frame {frame} was cut, so it cannot be sent again"))?;

        let outcome = call.outcome();
        let duration = session.duration(call, session.timing(Timing::DEFAULT_SLOW));
        Ok(Self {
            frame: Some(frame),
            method: session.text(call.method).to_owned(),
            params: params.json().without(&ROUND_STATE),
            recorded: Some(id),
            is_setup: false,
            is_compared: !matches!(outcome, Outcome::Cancelled | Outcome::InProgress | Outcome::Unrecorded),
            cancel_after: if outcome == Outcome::Cancelled { Some(duration) } else { None },
        })
    }

    pub(super) fn new_tool_call(tool: &str, arguments: JsonBuf) -> Self {
        Self {
            frame: None,
            method: "tools/call".to_owned(),
            params: Json::EMPTY_OBJECT.set(&["name"], tool).set(&["arguments"], arguments),
            recorded: None,
            is_setup: false,
            is_compared: false,
            cancel_after: None,
        }
    }

    /// Its tool, or else its method.
    pub fn name(&self) -> String {
        match self.params.json().str_at(&["name"]) {
            Some(tool) if self.method == "tools/call" => tool.into_owned(),
            _ => self.method.clone(),
        }
    }

    pub(super) fn takes_arguments(&self) -> bool {
        matches!(self.method.as_str(), "tools/call" | "prompts/get")
    }

    pub(super) fn is_uncompared_recording(&self) -> bool {
        self.recorded.is_some() && !self.is_compared
    }

    /// The arguments in which the user has made it differ from its recording, by name. One that is new has
    /// null as its recorded value.
    fn changed_arguments(&self, session: &Session) -> Result<Vec<(String, Sides<JsonBuf>)>> {
        let Some(call) = self.recorded else { return Ok(Vec::new()) };
        let Some(recorded) = session.payloads().params(call)? else { return Ok(Vec::new()) };
        let params = Sides { before: recorded.json(), after: self.params.json() };
        let arguments = params.map(|params| params.get("arguments").unwrap_or(params));

        let names = arguments.before.members().chain(arguments.after.members()).map(|(name, _)| name);
        let mut changed = Vec::new();
        for name in names.collect::<IndexSet<_>>() {
            let values = arguments.map(|arguments| arguments.get(&name).unwrap_or(Json::NULL));
            let is_left_out = ROUND_STATE.contains(&&*name) || (name == "cursor" && !self.takes_arguments());
            if !is_left_out && values.before.canonical() != values.after.canonical() {
                changed.push((name.into_owned(), values.map(Json::to_buf)));
            }
        }
        Ok(changed)
    }

    /// What the user has changed, apart from putting back what was redacted.
    pub fn edits(&self, session: &Session) -> Result<Vec<Sides<String>>> {
        let text = |value: JsonBuf| value.json().as_str().unwrap_or(value.json().text().into()).into_owned();
        let mut edits = Vec::new();
        for (_, values) in self.changed_arguments(session)? {
            if !values.before.json().text().contains(PLACEHOLDER_START) {
                edits.push(values.map(text));
            }
        }
        Ok(edits)
    }

    /// Its params, with the ids of this run in place of the recorded ones. What the user set stays as it is.
    pub fn params_to_send(&self, session: &Session, carrier: &mut Carrier) -> Result<JsonBuf> {
        let mut params = carrier.translate(self.params.json());
        for (name, values) in self.changed_arguments(session)? {
            let path = ["arguments", &name];
            if params.json().at(&path).is_some() {
                params = params.set(&path, values.after);
            }
        }
        Ok(params)
    }

    /// The names of the arguments, and of the other params, that redaction left a placeholder in.
    pub(super) fn redacted_params(&self, session: &Session) -> Vec<String> {
        let Some(call) = self.recorded else { return Vec::new() };
        let request = &session[session[call].request];
        if !request.flags.contains(FrameFlags::REDACTED) {
            return Vec::new();
        }
        let params = self.params.json();
        let arguments = params.get("arguments").unwrap_or(Json::EMPTY_OBJECT).members();
        let others = params.members().filter(|(name, _)| name != "arguments" && name != "_meta");
        let redacted = arguments.chain(others).filter(|(_, value)| value.text().contains(PLACEHOLDER_START));
        redacted.map(|(name, _)| name.into_owned()).collect()
    }

    pub fn line(&self) -> Line {
        let message = message::notification(&self.method, &self.params);
        let summary = summary::of_message(message.json(), Symbol::known(&self.method));
        let frame = self.frame.map_or("new".to_owned(), |frame| frame.to_string());
        Line::of(Tone::Dim, format!("{frame:>5}  "))
            .and(Tone::Request, self.name())
            .and(Tone::Plain, format!("  {summary}"))
    }
}
