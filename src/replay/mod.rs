//! Sends recorded calls to a server again, or with [`mock`] answers them without one.
//!
//! A [`Plan`] says what to send and a [`Server`] where. The `client` works through the plan over a
//! `link`, which records the new session, and the two captures are then compared.

mod arguments;
mod client;
mod entry;
mod link;

mod plan;
mod server;

pub use arguments::Argument;
pub use plan::{Plan, Selection};
pub use server::{Given, Server, Supplies};

use crate::analysis::Verdict;
use crate::analysis::check::{Fault, Finding, Findings, Signal};
use crate::analysis::diff::{self, Diff, Kind, Sides};
use crate::progress::Progress;
use crate::record::Recording;
use crate::session::ending;
use crate::session::{CallId, Outcome, Session, Side, Timing};
use crate::source::CaptureFile;
use crate::text::{self, units};
use crate::view;
use crate::view::{Line, Page, Tone};
use anyhow::{Context, Result};
use serde::Serialize;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
pub const SIDE_EFFECTS: &str = "Calls are really made, so their side effects happen again.";

pub struct Options {
    pub timeout: Duration,
    pub recording: Recording,
    pub compare: diff::Options,
}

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
    /// Each step that was sent: its recorded call, if it has one, and its new one.
    #[serde(skip)]
    pub calls: Vec<(Option<CallId>, CallId)>,
    /// Whether it could not do all that was asked, for a reason that is no difference.
    #[serde(skip)]
    pub fell_short: bool,
}

pub fn run(
    recorded: &Session,
    plan: &Plan,
    server: &Server,
    options: &Options,
    (cancelled, progress): (&AtomicBool, &Progress),
) -> Result<Replayed> {
    let (link, incoming) = link::open(server, recorded, options)?;
    let mut client = client::Client::new(recorded, link, incoming, options.timeout, cancelled)?;
    let report = client.work_through(plan, progress);
    let file = client.close().context("the replay could not be recorded, so there is nothing to compare")?;
    let (report, session) = (report?, Session::load(CaptureFile::finished(file))?);

    let own_calls = session.calls().filter(|(_, call)| call.from == Side::Client);
    let by_id: foldhash::HashMap<_, _> = own_calls
        .filter_map(|(id, call)| Some((session[call.request].id.as_integer()? as u64, id)))
        .collect();
    let sent = report.sent.iter().filter_map(|(step, id)| Some((*step, *by_id.get(id)?)));
    let compared = sent.clone().filter(|(step, _)| step.is_compared);
    let pairs: Vec<_> =
        compared.filter_map(|(step, after)| Some(Sides { before: step.recorded?, after })).collect();
    let mut diff = Diff::of_pairs(Sides { before: recorded, after: &session }, &pairs, &options.compare)?;
    diff.notes.extend(plan.notes());

    let stderr = if report.problems.is_empty() { Vec::new() } else { session.payloads().last_stderr(8)? };
    let mut problems = report.problems;
    if ending::is_failure(&session) {
        problems.extend(session.exit.as_ref().map(|exit| ending::of_exit(&exit.1)));
        problems.dedup();
    }
    let mut unsent = plan.withheld.clone();
    unsent.extend(
        (report.unsent > 0)
            .then(|| format!("{}, since the replay ended early", units::count(report.unsent, "call"))),
    );
    Ok(Replayed {
        session_id: session.start.id.clone(),
        sent: report.sent.len(),
        stderr: stderr.into_iter().map(|line| line.1).collect(),
        calls: sent.map(|(step, call)| (step.recorded, call)).collect(),
        fell_short: report.was_cut_short || !plan.withheld.is_empty(),
        findings: new_breaches(recorded, &session)?,
        diff,
        problems,
        unsent,
        session,
    })
}

/// Our own client is lenient, and gets results from a server that a real one could not use.
fn new_breaches(recorded: &Session, replayed: &Session) -> Result<Vec<Finding>> {
    let findings = |session: &Session| {
        Findings::of(session, session.timing(Timing::DEFAULT_SLOW)).map(|all| all.findings)
    };
    let mut breaches = findings(replayed)?;
    breaches.retain(|finding| {
        finding.side == Fault::Server && matches!(finding.signal, Signal::Invalid | Signal::Warn)
    });
    let known = if breaches.is_empty() { Vec::new() } else { findings(recorded)? };
    breaches.retain(|finding| known.iter().all(|known| known.rule != finding.rule));
    Ok(breaches)
}

impl Replayed {
    pub fn verdict(&self) -> Verdict {
        if self.fell_short {
            let reason = self.problems.last().or(self.unsent.first());
            let reason = reason.map_or("the replay ended early", String::as_str);
            return Verdict::CouldNotJudge { reason: reason.to_owned() };
        }
        let mut headline = self.diff.headline();
        if !self.differs() {
            return Verdict::Passed { headline, has_warnings: !self.diff.changes.is_empty() };
        }
        if self.diff.changes.is_empty() {
            headline = if self.findings.is_empty() {
                "A new call failed"
            } else {
                "The same results, in faulty messages"
            }
            .to_owned();
        }
        Verdict::Failed { headline }
    }

    /// Timing alone does not count. A call that is new differs if it fails.
    fn differs(&self) -> bool {
        let is_difference = |kind| (Kind::Removed..=Kind::Result).contains(&kind);
        self.diff.changes.iter().any(|change| is_difference(change.kind))
            || !self.findings.is_empty()
            || self
                .calls
                .iter()
                .any(|&(recorded, new)| recorded.is_none() && self.session[new].outcome() != Outcome::Ok)
    }

    pub fn describe(&self, recorded: &Session, page: &mut Page) {
        if !self.findings.is_empty() {
            page.line(Line::of(Tone::Error, "The server now breaks the protocol"));
            self.findings.iter().for_each(|finding| view::findings::describe(finding, page));
            page.gap();
        }
        if self.calls.iter().any(|call| call.0.is_some()) {
            view::diff::summary(
                &self.diff,
                &self.verdict(),
                Sides { before: recorded, after: &self.session },
                page,
            );
        } else {
            page.field("recorded", format!("as session {}", self.session_id));
        }
        self.problems
            .iter()
            .take(20)
            .for_each(|problem| page.field("problem", Line::of(Tone::Error, problem)));
        self.stderr.iter().for_each(|line| page.field("stderr", Line::of(Tone::Stderr, line)));
        if !self.unsent.is_empty() {
            page.field("not sent", Line::of(Tone::Warning, text::some_of(&self.unsent, 10)));
        }
        view::diff::changes(&self.diff, page);
    }
}

/// A call's result or error, for reading.
pub fn readable_reply(session: &Session, call: CallId) -> Result<String> {
    let reply = session.payloads().with_reply(call, |reply| match reply.member() {
        ("result", result) => crate::view::readable::of(result.without(&["_meta", "resultType"]).json()),
        (member, error) => crate::view::readable::of(crate::json::JsonBuf::object([(member, error)]).json()),
    })?;
    Ok(reply.unwrap_or_else(|| "no answer".to_owned()))
}
