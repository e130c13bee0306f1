//! Sending recorded calls to a server again. First [`plan`] and [`server`] say what would be sent
//! where, so that a front end can ask the user. Then [`run`] sends it.

pub use crate::caller::ServerSettings;
pub use crate::replay::{
    Argument, Exclusions, Failing, Plan, Replayed, SIDE_EFFECTS, Server, ServerOptions, Timeouts,
    readable_reply,
};

use super::{Analysis, Workspace, record};
use crate::analysis::diff;
use crate::query::Query;
use crate::replay::{self, Selection};
use crate::session::{CallId, Session};
use crate::text;
use anyhow::{Result, ensure};
use std::sync::atomic::AtomicBool;

/// Which calls to send.
pub enum Choice {
    Matching(Query),
    /// The client's calls in the frame with this number. Only a batch has several.
    Frame(u64),
    /// One of the client's calls.
    Call(CallId),
    /// A new call of this tool, made as the client of the calls that match.
    Tool {
        name: String,
        client: Query,
    },
}

pub struct Options {
    pub timeouts: Timeouts,
    pub record: record::Options,
    pub compare: diff::Options,
    pub failing: Failing,
}

pub fn plan(analysis: &Analysis, choice: &Choice, exclusions: &Exclusions) -> Result<Plan> {
    let selection = match choice {
        Choice::Matching(query) => Selection::Matching(analysis.filter(query)?.calls()?),
        Choice::Frame(number) => Selection::of_frame(&analysis.session, *number)?,
        Choice::Call(call) => Selection::Frame(vec![*call]),
        Choice::Tool { name, client } => Selection::Tool(name.clone(), analysis.filter(client)?.calls()?),
    };
    Plan::new(&analysis.session, &selection, exclusions)
}

/// The server that the user gave, or else the recorded one if it was recorded on this machine.
pub fn server(workspace: &Workspace, recorded: &Session, given: ServerOptions) -> Result<Server> {
    given.resolve(recorded, workspace.store().ok())
}

/// Fails, with the reasons, if every call of the plan is withheld.
pub fn ensure_has_calls(plan: &Plan) -> Result<()> {
    ensure!(!plan.steps.is_empty(), "{}", text::some_of(&plan.withheld, 5));
    Ok(())
}

/// Setting `cancelled` ends the replay, and its server, in good order.
pub fn run(
    workspace: &Workspace,
    recorded: &Session,
    plan: &Plan,
    server: &Server,
    options: Options,
    cancelled: &AtomicBool,
) -> Result<Replayed> {
    let Options { timeouts, record, compare, failing } = options;
    let options = replay::Options { timeouts, recording: record.into_recording(workspace), compare, failing };
    let progress = workspace.progress("replaying", plan.steps.len());
    replay::run(recorded, plan, server, &options, cancelled, &progress)
}
