//! Findings, gathered so that a fault which repeats is one finding with a count.

use super::{Rule, Signal};
use crate::json::hash_of;
use crate::query::Mark;
use crate::session::{FrameId, Session, Side};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

/// Beyond this many findings of one rule, the rest are counted as one.
const RULE_LIMIT: usize = 100;
/// The most frame numbers that a finding lists.
const LISTED_LIMIT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    Client,
    Server,
    Capture,
}

impl From<Side> for Fault {
    fn from(side: Side) -> Self {
        if side == Side::Client { Self::Client } else { Self::Server }
    }
}

impl Fault {
    pub fn name(self) -> &'static str {
        ["client", "server", "capture"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub signal: Signal,
    pub side: Fault,
    pub frames: Vec<u64>,
    /// Of its first occurrence.
    pub message: String,
    pub fix: String,
    pub count: usize,
    /// All of its frames, sorted.
    #[serde(skip)]
    pub marked: Vec<FrameId>,
}

/// The gravest first.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    pub findings: Vec<Finding>,
}

impl Findings {
    pub fn of_frame(&self, frame: FrameId) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.marked.binary_search(&frame).is_ok())
    }

    pub fn marks(&self) -> Vec<Mark> {
        self.findings
            .iter()
            .flat_map(|finding| finding.marked.iter().map(move |&frame| Mark { frame, rule: finding.rule }))
            .collect()
    }
}

#[derive(Default)]
pub struct Sink {
    rule: Option<&'static Rule>,
    findings: Vec<Finding>,
    by_likeness: HashMap<u64, usize>,
    counts: HashMap<&'static str, usize>,
    explained: HashSet<FrameId>,
}

impl Sink {
    #[inline]
    pub(super) fn under(&mut self, rule: &'static Rule) -> &mut Self {
        self.rule = Some(rule);
        self
    }

    /// Occurrences with the same `likeness` are one finding. It gives `Some`, for a rule to end on.
    pub fn add(
        &mut self,
        side: impl Into<Fault>,
        likeness: impl std::hash::Hash,
        frames: impl IntoIterator<Item = FrameId>,
        message: impl FnOnce() -> String,
    ) -> Option<()> {
        let (rule, side) = (self.rule?, side.into());
        let (likeness, count) =
            (hash_of((rule.name, side, likeness)), self.counts.entry(rule.name).or_default());
        let is_one_too_many = *count >= RULE_LIMIT && !self.by_likeness.contains_key(&likeness);
        let index = *self
            .by_likeness
            .entry(if is_one_too_many { hash_of((rule.name, side)) } else { likeness })
            .or_insert_with(|| {
                let message = if is_one_too_many {
                    format!("More of this kind, the first being: {}", message())
                } else {
                    message()
                };
                let Rule { name, signal, fix, .. } = *rule;
                self.findings.push(Finding {
                    rule: name,
                    signal,
                    side,
                    frames: Vec::new(),
                    message,
                    fix: fix.to_owned(),
                    count: 0,
                    marked: Vec::new(),
                });
                *count += 1;
                self.findings.len() - 1
            });
        self.findings[index].count += 1;
        self.findings[index].marked.extend(frames);
        Some(())
    }

    /// Like [`Self::add`], for the cause of what went wrong with these frames or their calls.
    pub fn explain(
        &mut self,
        side: impl Into<Fault>,
        likeness: impl std::hash::Hash,
        frames: impl IntoIterator<Item = FrameId>,
        message: impl FnOnce() -> String,
    ) -> Option<()> {
        let frames: Vec<_> = frames.into_iter().collect();
        self.explained.extend(&frames);
        self.add(side, likeness, frames, message)
    }

    /// For what only follows from something else, and is no finding itself.
    pub fn excuse(&mut self, frame: FrameId) {
        self.explained.insert(frame);
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    pub fn is_explained(&self, frame: FrameId) -> bool {
        self.explained.contains(&frame)
    }

    pub(super) fn finish(mut self, session: &Session) -> Findings {
        for finding in &mut self.findings {
            finding.marked.sort_unstable();
            finding.marked.dedup();
            finding.frames =
                finding.marked.iter().take(LISTED_LIMIT).map(|&frame| session.number(frame)).collect();
        }
        self.findings.sort_by_key(|finding| (finding.signal, finding.frames.first().copied()));
        Findings { findings: self.findings }
    }
}
