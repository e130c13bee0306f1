//! Takes what rules report, and merges occurrences of the same fault into one finding with a count.

use super::{Fault, Finding, Findings, Rule};
use crate::json::hash_of;
use crate::session::{FrameId, Session};
use foldhash::{HashMap, HashSet};
use std::hash::Hash;

/// Beyond this many findings of one rule, the rest are counted as one for each side.
const FINDINGS_PER_RULE: usize = 100;
/// The most frame numbers that a finding lists.
const FRAMES_PER_FINDING: usize = 100;

/// The text of a finding. A plain message converts to this, and gets the general fix of its rule.
pub struct Wording {
    message: String,
    fix: Option<String>,
}

impl Wording {
    /// For a fix that names this capture or one of its frames.
    pub fn with_fix(message: String, fix: String) -> Self {
        Self { message, fix: Some(fix) }
    }
}

impl<Text: Into<String>> From<Text> for Wording {
    fn from(message: Text) -> Self {
        Self { message: message.into(), fix: None }
    }
}

/// What all rules have reported so far.
#[derive(Default)]
pub struct Collector {
    findings: Vec<Finding>,
    /// Indexes into `findings`, by the hash of a rule, a side and a group.
    indexes: HashMap<u64, usize>,
    findings_by_rule: HashMap<&'static str, usize>,
    explained: HashSet<FrameId>,
}

impl Collector {
    #[inline]
    pub fn reporter(&mut self, rule: &'static Rule) -> Reporter<'_> {
        Reporter { rule, collector: self }
    }

    pub fn finish(mut self, session: &Session) -> Findings {
        for finding in &mut self.findings {
            finding.marked.sort_unstable();
            finding.marked.dedup();
            let listed = finding.marked.iter().take(FRAMES_PER_FINDING);
            finding.frames = listed.map(|&frame| session.number(frame)).collect();
        }
        self.findings.sort_by_key(|finding| (finding.signal, finding.frames.first().copied()));
        Findings { findings: self.findings }
    }
}

/// What one rule reports to.
pub struct Reporter<'a> {
    rule: &'static Rule,
    collector: &'a mut Collector,
}

impl Reporter<'_> {
    /// Reports one occurrence of a fault.
    ///
    /// Occurrences with the same `side` and `group` are one finding. Pass `()` as the group to merge them
    /// all, or the tool, say, to get a finding for each tool. `describe` is called only for the first
    /// occurrence.
    pub fn add<Text: Into<Wording>>(
        &mut self,
        side: impl Into<Fault>,
        group: impl Hash,
        frames: impl IntoIterator<Item = FrameId>,
        describe: impl FnOnce() -> Text,
    ) {
        let side = side.into();
        let mut key = hash_of((self.rule.name, side, group));
        let is_overflow = !self.collector.indexes.contains_key(&key) && self.is_full();
        if is_overflow {
            key = hash_of((self.rule.name, side));
        }
        let index = match self.collector.indexes.get(&key) {
            Some(&index) => index,
            None => self.start_finding(key, side, describe().into()),
        };
        let finding = &mut self.collector.findings[index];
        finding.count += 1;
        finding.marked.extend(frames);
    }

    /// Like [`Self::add`], for the cause of what went wrong with these frames or their calls. It marks them
    /// as explained.
    pub fn add_cause<Text: Into<Wording>>(
        &mut self,
        side: impl Into<Fault>,
        group: impl Hash,
        frames: impl IntoIterator<Item = FrameId>,
        describe: impl FnOnce() -> Text,
    ) {
        let frames: Vec<_> = frames.into_iter().collect();
        self.collector.explained.extend(&frames);
        self.add(side, group, frames, describe);
    }

    /// Keeps later rules from reporting a frame that is harmless, or that only follows from another fault.
    pub fn mark_explained(&mut self, frame: FrameId) {
        self.collector.explained.insert(frame);
    }

    pub fn is_explained(&self, frame: FrameId) -> bool {
        self.collector.explained.contains(&frame)
    }

    /// Whether any rule has reported anything.
    pub fn has_findings(&self) -> bool {
        !self.collector.findings.is_empty()
    }

    fn is_full(&self) -> bool {
        let count = self.collector.findings_by_rule.get(self.rule.name);
        count.is_some_and(|&count| count >= FINDINGS_PER_RULE)
    }

    /// Returns the index of the new finding.
    fn start_finding(&mut self, key: u64, side: Fault, wording: Wording) -> usize {
        let message = if self.is_full() {
            format!("More of this kind, the first being: {}", wording.message)
        } else {
            wording.message
        };
        let index = self.collector.findings.len();
        self.collector.findings.push(Finding {
            rule: self.rule.name,
            signal: self.rule.signal,
            side,
            frames: Vec::new(),
            message,
            fix: wording.fix.unwrap_or_else(|| self.rule.fix.to_owned()),
            count: 0,
            marked: Vec::new(),
        });
        self.collector.indexes.insert(key, index);
        *self.collector.findings_by_rule.entry(self.rule.name).or_default() += 1;
        index
    }
}
