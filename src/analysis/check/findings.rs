//! The result of a check. Scripts depend on the JSON of these types.

use super::{Rule, Signal, Story};
use crate::query::Mark;
use crate::session::{FrameId, Side};
use foldhash::HashSet;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::{iter, mem};

/// The most frames of a finding that ranking looks at.
const FRAMES_COMPARED: usize = 100;

/// Who is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    Client,
    Server,
    /// Neither side: the recording is incomplete.
    Capture,
}

impl From<Side> for Fault {
    fn from(side: Side) -> Self {
        match side {
            Side::Client => Self::Client,
            Side::Server => Self::Server,
        }
    }
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
            Self::Capture => "capture",
        }
    }
}

/// One fault, however often it occurred.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub signal: Signal,
    pub side: Fault,
    /// The numbers of the first frames in `marked`.
    pub frames: Vec<u64>,
    /// Describes its first occurrence.
    pub message: String,
    /// What to do about it. Like the message, it may hold captured text.
    pub fix: String,
    pub count: usize,
    /// The ids of the sessions that have it. The message and the frames are those of the first.
    pub sessions: Vec<String>,
    /// What went wrong because of it. These have no effects of their own.
    pub effects: Vec<Finding>,
    /// All of its frames, sorted.
    #[serde(skip)]
    pub marked: Vec<FrameId>,
    /// It says what failed, but not why.
    #[serde(skip)]
    pub is_symptom: bool,
}

impl Finding {
    /// One that is in no session yet.
    pub fn new(rule: &'static str, signal: Signal, side: Fault, message: String, fix: String) -> Self {
        Self {
            rule,
            signal,
            side,
            frames: Vec::new(),
            message,
            fix,
            count: 1,
            sessions: Vec::new(),
            effects: Vec::new(),
            marked: Vec::new(),
            is_symptom: false,
        }
    }

    pub fn with_effects(&self) -> impl Iterator<Item = &Finding> {
        iter::once(self).chain(&self.effects)
    }

    /// Something did not work, as opposed to being merely wrong or odd.
    pub fn is_failure(&self) -> bool {
        let is_failure = |signal| matches!(signal, Signal::Invalid | Signal::Error | Signal::Pending);
        self.with_effects().any(|finding| is_failure(finding.signal))
    }
}

/// How likely a finding is to be the root cause, from most to least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// It accounts for a failure.
    Cause,
    /// Bytes that the peer may have skipped, or a fault in the very request of a failure with no known cause.
    Possible,
    Symptom,
    /// Nothing is known to have come of it.
    Other(Signal),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    /// One for each session, oldest first.
    pub stories: Vec<Story>,
    /// The likeliest root cause first.
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

impl Findings {
    /// Of two findings with one rank the earlier comes first, since it may have led to the other.
    pub fn rank(&mut self) {
        let mut symptoms = HashSet::default();
        for finding in self.findings.iter().filter(|finding| finding.is_symptom) {
            symptoms.extend(
                finding
                    .marked
                    .iter()
                    .map(|&frame| (finding.sessions[0].clone(), frame))
                    .take(FRAMES_COMPARED),
            );
        }
        self.findings.sort_by_cached_key(|finding| {
            let is_symptom = |&frame: &FrameId| symptoms.contains(&(finding.sessions[0].clone(), frame));
            let rank = if finding.is_symptom {
                Rank::Symptom
            } else if finding.signal == Signal::Invalid && finding.effects.is_empty() {
                Rank::Possible
            } else if finding.is_failure() {
                Rank::Cause
            } else if finding.side == Fault::Client
                && finding.marked.iter().take(FRAMES_COMPARED).any(is_symptom)
            {
                Rank::Possible
            } else {
                Rank::Other(finding.signal)
            };
            (rank, Reverse(finding.sessions.len()), finding.frames.first().copied())
        });
        if self.stories.len() > 2 {
            self.group_by_session();
        }
    }

    /// Among many sessions, brings the findings of each together, at the place of its first.
    fn group_by_session(&mut self) {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for finding in mem::take(&mut self.findings) {
            groups.entry(finding.sessions[0].clone()).or_default().push(finding);
        }
        self.findings = groups.into_values().flatten().collect();
    }

    /// Leaves out the findings of these rules. The effects of such a finding then stand on their own.
    pub fn allow(&mut self, rules: &[&str]) {
        for mut finding in mem::take(&mut self.findings) {
            finding.effects.retain(|effect| !rules.contains(&effect.rule));
            if rules.contains(&finding.rule) {
                self.findings.extend(finding.effects);
            } else {
                self.findings.push(finding);
            }
        }
        self.rank();
        self.unchecked.retain(|unchecked| match unchecked.needed_by {
            NeededBy::AllButRule(rule) => !rules.contains(&rule.name),
            _ => true,
        });
    }

    pub fn of_frame(&self, frame: FrameId) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.marked.binary_search(&frame).is_ok())
    }

    /// Which frames have findings of which rules, for queries.
    pub fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for finding in self.findings.iter().flat_map(Finding::with_effects) {
            for &frame in &finding.marked {
                marks.push(Mark { frame, rule: finding.rule });
            }
        }
        marks
    }
}

/// Something that a check could not look at.
#[derive(Clone, Debug, Serialize)]
pub struct Unchecked {
    pub what: String,
    pub why: String,
    #[serde(skip)]
    pub needed_by: NeededBy,
}

/// The gate that cannot be applied without something.
#[derive(Clone, Copy, Debug)]
pub enum NeededBy {
    Nothing,
    Signal(Signal),
    /// A flag that fails the check whatever the signals.
    Flag,
    /// Any gate, unless it fails on this rule's finding anyway, or the user allows that.
    AllButRule(&'static Rule),
}

impl Unchecked {
    pub fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { what: what.into(), why: why.into(), needed_by: NeededBy::Nothing }
    }

    pub(super) fn needed_by(self, needed_by: NeededBy) -> Self {
        Self { needed_by, ..self }
    }

    /// For one of several captures. A check that skips it cannot be said to have passed.
    pub fn unreadable(error: &anyhow::Error) -> Self {
        Self::new("one capture", format!("{error:#}")).needed_by(NeededBy::Flag)
    }

    /// For a user who asks about drift, and gives no baseline.
    pub fn drift_between_sessions() -> Self {
        let why = "there is no --baseline, so tools were compared only within this session";
        Self::new("drift since an earlier session", why)
    }
}
