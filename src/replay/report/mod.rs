//! The result of a replay: how the new session differs from the recorded one.

mod failing;
mod junit;
#[cfg(test)]
mod tests;

pub use failing::Failing;

use super::client::RunLog;
use super::plan::{Plan, Step};
use crate::analysis::Verdict;
use crate::analysis::check::{Fault, Finding, Findings, Signal};
use crate::analysis::diff::{self, Diff, Repetition, Severity, Sides};
use crate::json::JsonBuf;
use crate::session::{CallId, Outcome, Reply, Session, Side, Timing, ending};
use crate::text::{self, units};
use crate::view::{self, Line, Page, Tone, readable};
use anyhow::Result;
use foldhash::HashMap;
use indexmap::IndexSet;
use mcpcap::Exit;
use serde::Serialize;

const STDERR_LIMIT: usize = 8;
const PROBLEM_LIMIT: usize = 20;
const UNSENT_LIMIT: usize = 10;

#[derive(Serialize)]
pub struct Replayed {
    #[serde(flatten)]
    pub diff: Diff,
    /// The id of the replay's own session.
    pub session_id: String,
    pub sent: usize,
    /// Why calls got no answer.
    pub problems: Vec<String>,
    /// How the server broke the protocol, by rules that it did not break in the recording.
    pub findings: Vec<Finding>,
    /// The server's last lines, if there were problems.
    pub stderr: Vec<String>,
    /// Calls that were not sent, each with the reason.
    pub unsent: Vec<String>,
    #[serde(skip)]
    pub session: Session,
    /// The calls that were sent, other than those for setup.
    #[serde(skip)]
    pub calls: Vec<ReplayedCall>,
    /// True if the server never started, the user stopped the replay, or calls were withheld.
    #[serde(skip)]
    is_incomplete: bool,
    /// No call that was sent has an answer in the recording, and none is new.
    #[serde(skip)]
    has_nothing_to_judge: bool,
    /// The server crashed, as it had not in the recording.
    #[serde(skip)]
    has_crashed: bool,
    #[serde(skip)]
    failing: Failing,
}

#[derive(Clone, Copy)]
pub struct ReplayedCall {
    /// `None` for a new call, which the capture does not hold.
    pub recorded: Option<CallId>,
    /// In the replay's own session.
    pub new: CallId,
}

/// A step, and its call in the replay's own session.
struct SentCall<'p> {
    step: &'p Step,
    call: CallId,
}

impl Replayed {
    pub(super) fn new(
        recorded: &Session,
        session: Session,
        plan: &Plan,
        log: RunLog<'_>,
        options: &diff::Options,
        failing: Failing,
    ) -> Result<Self> {
        let sent_calls = find_sent_calls(&session, &log);
        let sessions = Sides { before: recorded, after: &session };
        let repetition = Repetition { carrier: log.carrier, ..repetition_of(recorded, &sent_calls)? };
        let has_pairs = !repetition.pairs.is_empty();
        let mut diff = Diff::of_replay(sessions, repetition, options)?;
        if !failing.gate().fails(Severity::Slow) {
            for change in diff.changes.iter_mut().filter(|change| change.severity == Severity::Slow) {
                change.regression = false;
            }
        }
        diff.add_uncompared(plan.uncompared());

        let stderr = if log.problems.is_empty() { Vec::new() } else { last_stderr(&session)? };
        let mut problems = log.problems;
        if let Some((_, exit)) = &session.exit
            && ending::is_failure(&session)
        {
            problems.push(ending::of_exit(exit));
            problems.dedup();
        }

        let mut unsent = plan.withheld.clone();
        let never_reached = plan.steps.len() - log.sent.len();
        if never_reached > 0 {
            unsent.push(format!("{}, since the replay ended early", units::count(never_reached, "call")));
        }

        let mut calls = Vec::new();
        for sent in sent_calls.iter().filter(|sent| !sent.step.is_setup) {
            calls.push(ReplayedCall { recorded: sent.step.recorded, new: sent.call });
        }
        Ok(Self {
            diff,
            session_id: session.start.id.clone(),
            sent: log.sent.len(),
            problems,
            findings: new_violations(recorded, &session)?,
            stderr,
            unsent,
            has_crashed: has_newly_crashed(recorded, &session),
            has_nothing_to_judge: !has_pairs && calls.iter().all(|call| call.recorded.is_some()),
            session,
            calls,
            failing,
            is_incomplete: log.was_aborted || !plan.withheld.is_empty(),
        })
    }

    pub fn verdict(&self) -> Verdict {
        if self.is_incomplete {
            let reason = self.problems.last().or(self.unsent.first());
            let reason = reason.map_or("the replay ended early", String::as_str);
            return Verdict::CouldNotJudge { reason: reason.to_owned() };
        }
        if let Some(headline) = self.failure() {
            return Verdict::Failed { headline };
        }
        if self.has_nothing_to_judge {
            let reason = "the recording has no answer to compare with".to_owned();
            return Verdict::CouldNotJudge { reason };
        }
        self.diff.verdict(&self.failing.gate())
    }

    /// The gravest reason for which the replay fails, as a headline.
    fn failure(&self) -> Option<String> {
        let gate = self.failing.gate();
        let differences = self.diff.changes.iter().filter(|change| self.failing.fails(change)).count();
        if self.diff.fails(&gate) {
            Some(self.diff.headline())
        } else if self.has_crashed && gate.fails(Severity::Breaking) {
            Some("The server crashed".to_owned())
        } else if self.has_failed_new_call() {
            Some("A new call failed".to_owned())
        } else if differences > 0 {
            Some(format!("{} from the recording", units::count(differences, "harmless difference")))
        } else if !self.findings.is_empty() && gate.fails(Severity::Breaking) {
            Some("The server's messages are now faulty".to_owned())
        } else {
            None
        }
    }

    /// A call that the capture does not hold has nothing to be compared with, so it must succeed.
    fn has_failed_new_call(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.recorded.is_none() && self.session[call.new].outcome() != Outcome::Ok)
    }

    pub fn describe(&self, recorded: &Session, page: &mut Page) {
        if !self.findings.is_empty() {
            page.line(Line::of(Tone::Error, "The server now breaks the protocol"));
            for finding in &self.findings {
                view::findings::describe(finding, page);
            }
            page.gap();
        }
        let verdict = self.verdict();
        let has_recorded_calls = self.calls.iter().any(|call| call.recorded.is_some());
        if has_recorded_calls {
            let sessions = Sides { before: recorded, after: &self.session };
            view::diff::summary(&self.diff, &verdict, sessions, page);
        } else {
            // With nothing to compare, a pass would read "No differences".
            if !matches!(verdict, Verdict::Passed { .. }) {
                page.line(view::verdict::headline(&verdict));
            }
            page.field("recorded", format!("as session {}", self.session_id));
        }
        for problem in self.problems.iter().take(PROBLEM_LIMIT) {
            let is_in_headline = matches!(&verdict, Verdict::CouldNotJudge { reason } if reason == problem);
            if !is_in_headline {
                page.field("problem", Line::of(Tone::Error, problem));
            }
        }
        for line in &self.stderr {
            page.field("stderr", Line::of(Tone::Stderr, line));
        }
        if !self.unsent.is_empty() {
            page.field("not sent", Line::of(Tone::Warning, text::some_of(&self.unsent, UNSENT_LIMIT)));
        }
        view::diff::changes(&self.diff, page);
    }
}

/// Some servers exit with a failure whenever stdin closes, which a recording that ended by a signal never shows.
fn has_newly_crashed(recorded: &Session, replayed: &Session) -> bool {
    let ended_well = matches!(recorded.exit, Some((_, Exit::Code(0))));
    let is_comparable = ended_well || !ending::was_asked_to_end(replayed);
    is_comparable && ending::is_failure(replayed) && !ending::is_failure(recorded)
}

/// Looks up each step that was sent in the replay's own session, by the id of its first request.
fn find_sent_calls<'p>(session: &Session, log: &RunLog<'p>) -> Vec<SentCall<'p>> {
    let mut calls_by_id = HashMap::default();
    for (call_id, call) in session.calls() {
        if call.from == Side::Client
            && let Some(request_id) = session.request_id(call).as_integer()
        {
            calls_by_id.insert(request_id as u64, call_id);
        }
    }
    let mut sent_calls = Vec::new();
    for sent in &log.sent {
        if let Some(&call) = calls_by_id.get(&sent.request_id) {
            sent_calls.push(SentCall { step: sent.step, call });
        }
    }
    sent_calls
}

fn repetition_of(session: &Session, sent_calls: &[SentCall<'_>]) -> Result<Repetition> {
    let mut repetition = Repetition::default();
    let mut edits = IndexSet::new();
    for sent in sent_calls.iter().filter(|sent| sent.step.is_compared) {
        let Some(recorded) = sent.step.recorded else { continue };
        repetition.pairs.push(Sides { before: recorded, after: sent.call });
        let own_edits = sent.step.edits(session)?;
        if !own_edits.is_empty() {
            repetition.edited.push(recorded);
        }
        edits.extend(own_edits);
    }
    repetition.edits = edits.into_iter().collect();
    Ok(repetition)
}

fn last_stderr(session: &Session) -> Result<Vec<String>> {
    let lines = session.payloads().last_stderr(STDERR_LIMIT)?;
    Ok(lines.into_iter().map(|(_, line)| line).collect())
}

/// The rules that the server broke in the replay, but not in the recording. Our client is lenient,
/// so it can get the same results from a server that a real client could not use.
fn new_violations(recorded: &Session, replayed: &Session) -> Result<Vec<Finding>> {
    let mut violations = findings_of(replayed)?;
    violations.retain(|finding| {
        finding.side == Fault::Server && matches!(finding.signal, Signal::Invalid | Signal::Warn)
    });
    if !violations.is_empty() {
        let known = findings_of(recorded)?;
        violations.retain(|finding| known.iter().all(|known| known.rule != finding.rule));
    }
    Ok(violations)
}

fn findings_of(session: &Session) -> Result<Vec<Finding>> {
    Ok(Findings::of(session, session.timing(Timing::DEFAULT_SLOW))?.findings)
}

/// A call's result or error, laid out for reading.
pub fn readable_reply(session: &Session, call: CallId) -> Result<String> {
    let text = session.payloads().with_reply(call, |reply| {
        let shown = match reply {
            Reply::Result(result) => result.without(&["_meta", "resultType"]),
            Reply::Error(error) => JsonBuf::object([("error", error)]),
        };
        readable::of(shown.json())
    })?;
    Ok(text.unwrap_or_else(|| "no answer".to_owned()))
}
