//! What a replay will send, and in what order.

mod arguments;
mod selection;
mod step;
#[cfg(test)]
mod tests;

pub use arguments::Argument;
pub use selection::Selection;
pub use step::Step;

use crate::analysis::answers::sole_conversation;
use crate::analysis::diff::Uncompared;
use crate::caller::{Opening, sketch};
use crate::json::Json;
use crate::protocol::Symbol;
use crate::session::{Call, CallId, ItemKind, Session, Side};
use crate::text::units;
use crate::view::{Line, Page, Tone};
use anyhow::{Error, Result, anyhow, ensure};

/// Which of the chosen calls are not sent.
#[derive(Default)]
pub struct Exclusions {
    /// Keep to lists, reads and tools that are marked read-only.
    pub read_only: bool,
    pub skipped_tools: Vec<String>,
    /// Send a call even if an argument was redacted, with the placeholder in it.
    pub allows_redacted: bool,
}

#[derive(Clone)]
pub struct Plan {
    pub opening: Opening,
    pub steps: Vec<Step>,
    /// A sentence for each call that cannot be sent, since its arguments were redacted.
    pub withheld: Vec<String>,
    /// The calls that the user had left out.
    excluded: Vec<Uncompared>,
    allows_redacted: bool,
}

impl Plan {
    pub fn new(session: &Session, selection: &Selection, exclusions: &Exclusions) -> Result<Self> {
        let conversation = sole_conversation(session, selection.calls())?;
        let opening = Opening::of(session, conversation)?;
        let mut plan = Self {
            opening,
            steps: Vec::new(),
            withheld: Vec::new(),
            excluded: Vec::new(),
            allows_redacted: exclusions.allows_redacted,
        };

        if let Selection::Tool(name, _) = selection {
            ensure!(
                !exclusions.read_only || is_read_only_tool(session, name),
                "{name} is not marked read-only"
            );
            plan.steps.push(Step::new_tool_call(name, sketch::arguments(session, name)?));
            return Ok(plan);
        }

        let mut calls = selection.calls().to_vec();
        calls.retain(|&call| is_replayable(&session[call]));
        for tool in &exclusions.skipped_tools {
            let symbol = session.symbols.find(tool);
            let is_skipped = |call: &Call| symbol.is_some() && call.tool == symbol;
            // After a typo, the very tool that must not run would run.
            let is_known = session.catalog.get(ItemKind::Tool, tool).is_some()
                || session.calls().any(|(_, call)| is_skipped(call));
            ensure!(is_known, "--skip-tool {tool} names no tool of this capture");
            let count = calls.extract_if(.., |call| is_skipped(&session[*call])).count();
            plan.note_excluded(count, &format!("left out, by --skip-tool {tool}"));
        }
        if exclusions.read_only {
            let count = calls.extract_if(.., |call| !is_read_only(session, &session[*call])).count();
            plan.note_excluded(count, "left out, as not marked read-only");
            ensure!(!calls.is_empty(), "there is no read-only call to replay");
        }
        let Some(&first) = calls.first() else { return Err(nothing_to_replay(session, selection)) };

        plan.add_setup_before(session, first)?;
        plan.add_calls(session, &calls, selection)?;
        Ok(plan)
    }

    fn note_excluded(&mut self, count: usize, why: &str) {
        if count > 0 {
            self.excluded.push(Uncompared::new(units::count(count, "call"), why));
        }
    }

    /// Adds the log levels and subscriptions that the client had set up before its `first` call.
    fn add_setup_before(&mut self, session: &Session, first: CallId) -> Result<()> {
        for (id, call) in session.calls().take(first.index()) {
            let is_setup = matches!(call.method, Symbol::SET_LEVEL | Symbol::SUBSCRIBE | Symbol::UNSUBSCRIBE);
            if is_setup && call.conversation == session[first].conversation {
                self.steps.push(Step { is_setup: true, is_compared: false, ..Step::of_call(session, id)? });
            }
        }
        Ok(())
    }

    /// A recorded cursor means nothing to a new server process. The client follows a list from its
    /// first page, so later pages are left out, unless the user asked for just those.
    fn add_calls(&mut self, session: &Session, calls: &[CallId], selection: &Selection) -> Result<()> {
        let keeps_later_pages = calls.len() == 1 || matches!(selection, Selection::Frame(_));
        for &call in calls {
            let mut step = Step::of_call(session, call)?;
            let is_later_page = step.params.json().str_at(&["cursor"]).is_some();
            if !is_later_page || keeps_later_pages {
                step.params = step.params.json().without(&["cursor"]);
                self.steps.push(step);
            }
        }
        Ok(())
    }

    /// Puts in the user's arguments, then withholds the calls that still have redacted ones.
    pub fn apply_arguments(&mut self, session: &Session, arguments: &[Argument]) -> Result<()> {
        for argument in arguments {
            self.set_argument(session, argument)?;
        }
        for step in std::mem::take(&mut self.steps) {
            let redacted = step.redacted_params(session);
            if redacted.is_empty() || self.allows_redacted {
                self.steps.push(step);
                continue;
            }
            let name = step.name();
            let frame = step.frame.unwrap_or_default();
            let redacted = redacted.join(" ");
            self.withheld
                .push(format!("{name} of frame {frame} needs --arg for what was redacted: {redacted}"));
        }
        Ok(())
    }

    /// Sets it in each call that has it. A call that is replayed alone can also gain a new argument.
    fn set_argument(&mut self, session: &Session, argument: &Argument) -> Result<()> {
        let is_single_call = self.steps.iter().filter(|step| !step.is_uncompared_recording()).count() <= 1;
        let mut was_set = false;
        for step in &mut self.steps {
            if step.takes_arguments()
                && (is_single_call || argument.is_in(step.params.json()))
                && let Some(params) = argument.set_in(session, step.params.json())
            {
                step.params = params;
                was_set = true;
            }
        }
        ensure!(was_set, "no call that is to be sent takes the argument {}", argument.name);
        Ok(())
    }

    /// The recorded calls that are sent and not compared, or are left out on purpose.
    pub(super) fn uncompared(&self) -> Vec<Uncompared> {
        let mut uncompared = self.excluded.clone();
        let sent = self.steps.iter().filter(|step| step.is_uncompared_recording()).count();
        if sent > 0 {
            let why = "sent, but cancelled or unfinished in the recording, or only setting the scene";
            uncompared.push(Uncompared::new(units::count(sent, "call"), why));
        }
        uncompared
    }

    pub fn describe(&self, page: &mut Page) {
        page.field("opens", self.opening.describe());
        for reason in &self.withheld {
            page.field("not sent", Line::of(Tone::Warning, reason));
        }
        page.gap();
        for step in &self.steps {
            let line = step.line().trim_end().cut(page.width);
            page.lines.push(line);
        }
    }
}

fn nothing_to_replay(session: &Session, selection: &Selection) -> Error {
    if let Selection::Frame(calls) = selection
        && let [call] = calls[..]
    {
        return anyhow!("{} cannot be sent on its own", session.call_name(&session[call]));
    }
    anyhow!("there is no call to replay")
}

fn is_replayable(call: &Call) -> bool {
    match call.method {
        // The replay sends its own opening request.
        Symbol::INITIALIZE | Symbol::DISCOVER => false,
        // These name a task of the recorded run.
        Symbol::TASKS_GET | Symbol::TASKS_RESULT | Symbol::TASKS_UPDATE | Symbol::TASKS_CANCEL => false,
        // This never ends.
        Symbol::LISTEN => false,
        _ => call.from == Side::Client,
    }
}

fn is_read_only(session: &Session, call: &Call) -> bool {
    let is_list = ItemKind::listed_by(call.method).is_some();
    let is_read = matches!(
        call.method,
        Symbol::RESOURCES_READ | Symbol::PROMPTS_GET | Symbol::COMPLETE | Symbol::PING | Symbol::TASKS_LIST
    );
    is_list || is_read || call.tool.is_some_and(|tool| is_read_only_tool(session, session.text(tool)))
}

fn is_read_only_tool(session: &Session, name: &str) -> bool {
    let Some(tool) = session.catalog.get(ItemKind::Tool, name) else { return false };
    tool.definition.json().at(&["annotations", "readOnlyHint"]).is_some_and(Json::is_true)
}
