//! A session, reduced to what comparing it with others needs. Any number of these fit in memory.

use super::credentials::Credentials;
use super::place::Place;
use crate::analysis::check::{Finding, Signal, Stage};
use crate::analysis::toolset::Toolset;
use crate::protocol::url;
use crate::session::{Call, FrameId, ItemKind, Outcome, Session, Side, State, Time, ending};
use crate::text;
use chrono::{DateTime, TimeDelta, Utc};
use indexmap::IndexMap;
use mcpcap::{Exit, Start, Traits};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// A client may start each server through one of these, whose id then says nothing about the client.
const GO_BETWEENS: [&str; 8] =
    ["sh", "bash", "dash", "zsh", "cmd.exe", "powershell.exe", "disclaimer", "env"];

/// The rule for an error that a tool gave, and for which no rule knows better.
const CALL_FAILED: &str = "call-failed";
/// The most tools whose calls are counted.
const CALLED_LIMIT: usize = 5000;

#[derive(Serialize, Deserialize)]
pub struct Profile {
    pub start: StartRecord,
    /// The words that name it in a command.
    pub command_name: String,
    pub began: DateTime<Utc>,
    pub ended: DateTime<Utc>,
    pub reached: Stage,
    pub fate: Fate,
    /// From `clientInfo`.
    pub client_name: Option<String>,
    pub client_version: Option<String>,
    pub server_version: Option<String>,
    pub revision: Option<String>,
    /// That of its first request, over HTTP.
    pub path: Option<String>,
    /// The call that was still open when the client ended the server, and how long it had waited.
    pub left_waiting: Option<(String, Duration)>,
    /// Many sessions share one set, so it is saved apart from them.
    #[serde(skip)]
    pub tools: Arc<Toolset>,
    pub called: IndexMap<String, ToolUse>,
    /// When a tool call last succeeded, and when any request of the client did.
    pub last_tool_success: Option<DateTime<Utc>>,
    pub last_success: Option<DateTime<Utc>>,
    pub trouble: Trouble,
    /// Empty unless they have been [traced](crate::analysis::check::CheckedSession::trace_credentials).
    pub credentials: Credentials,
    pub tool_calls: usize,
    /// The first failed call of a tool that it did not list.
    pub unlisted_call: Option<(String, Place)>,
    /// The last page of its tools.
    pub listing: Option<Place>,
    pub exit: Option<Place>,
    pub is_only_discovery: bool,
}

/// From a capture's first record.
#[derive(Serialize, Deserialize)]
pub struct StartRecord {
    pub id: String,
    pub label: String,
    pub command: Vec<String>,
    pub target: Option<String>,
    pub directory: Option<String>,
    /// The value of `PATH`, and the names of the other variables.
    pub path: Option<String>,
    pub variables: Vec<String>,
    /// The id and the name of the process that started the server.
    pub parent: Option<(u32, String)>,
    /// The client was a replay or a probe.
    pub is_own_client: bool,
}

impl From<&Start> for StartRecord {
    fn from(start: &Start) -> Self {
        Self {
            id: start.id.clone(),
            label: start.label.clone(),
            command: start.command.clone(),
            target: start.target.clone(),
            directory: start.directory.clone(),
            path: start.path.clone(),
            variables: start.variables.clone(),
            parent: start.client.as_ref().map(|client| (client.id, client.name.clone())),
            is_own_client: start.traits.intersects(Traits::REPLAY | Traits::PROBE),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct ToolUse {
    pub calls: usize,
    pub successes: usize,
    /// Its last call that succeeded or failed was a failure.
    pub is_failing: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trouble {
    None,
    /// What happens in ordinary use: one of several tool calls failed, or one is taking its time.
    Passing,
    Failed,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    /// It still runs, or its client ended it.
    Normal,
    /// It got a signal that did not come through the shim.
    Killed,
    /// It exited when nobody had asked it to.
    Exited,
}

impl Profile {
    pub fn of(session: &Session, reached: Stage, findings: &[Finding]) -> Self {
        let called = tool_use(session);
        let last_tool_success = last_success(session, |call| call.tool.is_some());
        let wall_time = |frame: FrameId| session.wall_time(session[frame].time);
        let conversation = session.main_conversation();
        let place = |frame| Place::of(session, frame);
        Self {
            start: StartRecord::from(&session.start),
            command_name: session.command_name(),
            began: session.wall_time(Time::START),
            ended: if session.state == State::Live {
                Utc::now()
            } else {
                session.wall_time(session.last_time())
            },
            reached,
            fate: fate_of(session),
            client_name: conversation.client.name.clone(),
            client_version: conversation.client.version.clone(),
            server_version: session.offer(conversation).party.version.clone(),
            revision: conversation.agreed.clone().or(conversation.requested.clone()),
            tools: Arc::new(Toolset::of(session)),
            trouble: trouble(session, findings, &called, last_tool_success),
            called,
            last_tool_success: last_tool_success.map(wall_time),
            last_success: last_success(session, |call| call.from == Side::Client).map(wall_time),
            credentials: Credentials::default(),
            path: first_path(session),
            left_waiting: left_waiting(session),
            unlisted_call: unlisted_call(session)
                .map(|call| (session.call_name(call).to_owned(), place(call.request))),
            tool_calls: session.calls().filter(|(_, call)| call.tool.is_some()).count(),
            listing: session.catalog.listing(ItemKind::Tool).map(|listing| place(listing.last_page)),
            exit: session.exit.as_ref().map(|(frame, _)| place(*frame)),
            is_only_discovery: session.is_only_discovery(),
        }
    }

    pub fn label(&self) -> &str {
        &self.start.label
    }

    pub fn id(&self) -> &str {
        &self.start.id
    }

    /// The tools whose last call failed.
    pub fn failing_tools(&self) -> impl Iterator<Item = &String> {
        self.called.iter().filter(|(_, usage)| usage.is_failing).map(|(tool, _)| tool)
    }

    pub fn has_used(&self, tool: &str) -> bool {
        self.called.get(tool).is_some_and(|usage| usage.successes > 0)
    }

    /// Whether this session got through all that another tried.
    pub fn went_as_far_as(&self, other: &Self) -> bool {
        let has_called = other.tool_calls == 0 || self.reached == Stage::Called;
        self.reached >= other.reached.max(Stage::Opened) && has_called
    }

    pub fn runs_at(&self, time: DateTime<Utc>) -> bool {
        self.began <= time && time <= self.ended
    }

    pub fn client_process(&self) -> Option<u32> {
        let (id, name) = self.start.parent.as_ref()?;
        (!GO_BETWEENS.contains(&name.as_str())).then_some(*id)
    }

    pub fn has_client_of(&self, other: &Self) -> bool {
        let is_other_process =
            matches!((self.client_process(), other.client_process()), (Some(own), Some(its)) if own != its);
        self.client_name.is_some() && self.client_name == other.client_name && !is_other_process
    }

    /// Unlike [`Self::has_client_of`], this is false if the client's process is not known.
    pub fn has_client_process_of(&self, other: &Self) -> bool {
        let is_same_process =
            self.client_process().is_some() && self.client_process() == other.client_process();
        is_same_process && self.has_client_of(other)
    }
}

fn tool_use(session: &Session) -> IndexMap<String, ToolUse> {
    let mut called = IndexMap::<_, ToolUse, foldhash::fast::RandomState>::default();
    for (_, call) in session.calls() {
        let Some(tool) = call.tool else { continue };
        if called.len() == CALLED_LIMIT && !called.contains_key(&tool) {
            continue;
        }
        let usage = called.entry(tool).or_default();
        usage.calls += 1;
        match call.outcome() {
            Outcome::Ok => {
                usage.successes += 1;
                usage.is_failing = false;
            }
            Outcome::Err | Outcome::TimedOut => usage.is_failing = true,
            _ => {}
        }
    }
    called.into_iter().map(|(tool, usage)| (session.text(tool).to_owned(), usage)).collect()
}

/// The end of the last chosen call that succeeded.
fn last_success(session: &Session, is_chosen: impl Fn(&Call) -> bool) -> Option<FrameId> {
    let (_, call) = session.calls().rfind(|(_, call)| is_chosen(call) && call.outcome() == Outcome::Ok)?;
    call.end
}

fn trouble(
    session: &Session,
    findings: &[Finding],
    called: &IndexMap<String, ToolUse>,
    last_success: Option<FrameId>,
) -> Trouble {
    let failures: Vec<_> = findings.iter().filter(|finding| finding.is_failure()).collect();
    if failures.is_empty() {
        return Trouble::None;
    }
    let has_failing_tool = called.values().any(|usage| usage.is_failing);
    let has_broken_tool =
        called.values().any(|usage| usage.is_failing && usage.successes == 0 && usage.calls > 1);
    let is_passing = |finding: &Finding| match (finding.signal, last_success) {
        (Signal::Pending, _) => is_still_young(session, finding),
        (Signal::Invalid, _) | (_, None) => false,
        _ if finding.rule == CALL_FAILED => !has_broken_tool,
        (_, Some(success)) => !has_failing_tool && finding.marked.last().is_some_and(|&last| last < success),
    };
    let mut all = failures.into_iter().flat_map(Finding::with_effects);
    if all.all(is_passing) { Trouble::Passing } else { Trouble::Failed }
}

/// Whether the calls that a finding is about may well still be answered.
fn is_still_young(session: &Session, finding: &Finding) -> bool {
    const PATIENCE: TimeDelta = TimeDelta::seconds(30);

    let Some(&first) = finding.marked.first() else { return false };
    session.state == State::Live && Utc::now() - session.wall_time(session[first].time) < PATIENCE
}

fn unlisted_call(session: &Session) -> Option<&Call> {
    let mut failed = session
        .calls()
        .map(|(_, call)| call)
        .filter(|call| call.tool.is_some() && call.outcome() == Outcome::Err);
    failed.find(|call| session.catalog.get(ItemKind::Tool, session.call_name(call)).is_none())
}

fn first_path(session: &Session) -> Option<String> {
    let (_, first) = session.calls().next()?;
    Some(url::path(session.text(session.exchange_of(first.request)?.url?)).to_owned())
}

fn left_waiting(session: &Session) -> Option<(String, Duration)> {
    let departure = ending::client_departure(session)?;
    let (_, call) = session.calls().rfind(|(_, call)| call.from == Side::Client && call.is_counted())?;
    let name = text::excerpt(session.call_name(call), 60).into_owned();
    let was_open = call.end.is_none_or(|end| end > departure) || call.outcome() == Outcome::TimedOut;
    was_open.then(|| (name, session[departure].time.since(session[call.request].time)))
}

fn fate_of(session: &Session) -> Fate {
    match &session.exit {
        _ if ending::was_asked_to_end(session) => Fate::Normal,
        Some((_, Exit::Signal(_) | Exit::Code(137 | 143))) => Fate::Killed,
        Some(_) => Fate::Exited,
        None => Fate::Normal,
    }
}
