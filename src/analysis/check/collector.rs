//! Merges occurrences of the same fault into one finding with a count.

use super::wording::Wording;
use super::{Fault, Finding, Findings, Rule, Unchecked};
use crate::json::hash_of;
use crate::session::{FrameId, Session};
use crate::text;
use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use std::hash::Hash;

/// Beyond this many findings of one rule, the rest are counted as one for each side.
pub const FINDINGS_PER_RULE: usize = 100;
/// The most frame numbers that a finding lists.
const FRAMES_PER_FINDING: usize = 100;
const TOOLS_SHOWN: usize = 5;

/// A finding while occurrences may still be added to it.
pub struct Draft {
    pub finding: Finding,
    /// The index of the finding that this is an effect of.
    pub cause: Option<usize>,
    /// The tools that have this fault. The message names only the first.
    pub tools: IndexSet<String>,
    /// It counts all that is beyond the limit of its rule.
    pub is_overflow: bool,
}

/// What all rules have reported so far.
#[derive(Default)]
pub struct Collector {
    pub drafts: Vec<Draft>,
    /// Indexes into `drafts`, by the hash of a rule, a side, a cause and a group.
    indexes: HashMap<u64, usize>,
    findings_by_rule: HashMap<&'static str, usize>,
    /// The index of each frame's cause, or `None` if the frame is harmless.
    pub explained: HashMap<FrameId, Option<usize>>,
    /// The reason for each thing that a rule had to leave out.
    pub skipped: IndexMap<String, &'static str>,
}

impl Collector {
    pub fn finish(mut self, session: &Session) -> Findings {
        let mut findings = Findings::default();
        // From the last, since an effect always comes after its cause.
        while let Some(Draft { mut finding, cause, tools, .. }) = self.drafts.pop() {
            finding.marked.sort_unstable();
            finding.marked.dedup();
            let listed = finding.marked.iter().take(FRAMES_PER_FINDING);
            finding.frames = listed.map(|&frame| session.number(frame)).collect();
            finding.effects.reverse();
            finding.sessions = vec![session.start.id.clone()];
            if tools.len() > 1 {
                let others = text::some_of(tools.iter().skip(1), TOOLS_SHOWN);
                finding.message += &format!(" The same is true of {others}.");
            }
            match cause {
                Some(cause) => self.drafts[cause].finding.effects.push(finding),
                None => findings.findings.push(finding),
            }
        }
        findings.findings.reverse();
        findings.unchecked = self.skipped.into_iter().map(|(what, why)| Unchecked::new(what, why)).collect();
        findings
    }

    fn is_full(&self, rule: &Rule) -> bool {
        let count = self.findings_by_rule.get(rule.name);
        count.is_some_and(|&count| count >= FINDINGS_PER_RULE)
    }

    /// Returns the index of the finding.
    pub fn add_occurrence<Text: Into<Wording>>(
        &mut self,
        rule: &'static Rule,
        cause: Option<usize>,
        side: Fault,
        group: impl Hash,
        frames: impl IntoIterator<Item = FrameId>,
        describe: impl FnOnce() -> Text,
    ) -> usize {
        let mut key = hash_of((rule.name, side, cause, group));
        let is_overflow = !self.indexes.contains_key(&key) && self.is_full(rule);
        if is_overflow {
            key = hash_of((rule.name, side, cause));
        }
        let index = match self.indexes.get(&key) {
            Some(&index) => index,
            None => self.start_finding(rule, key, cause, side, describe().into()),
        };
        let finding = &mut self.drafts[index].finding;
        finding.count += 1;
        finding.marked.extend(frames);
        index
    }

    /// Returns the index of the new finding.
    fn start_finding(
        &mut self,
        rule: &'static Rule,
        key: u64,
        cause: Option<usize>,
        side: Fault,
        wording: Wording,
    ) -> usize {
        let is_overflow = self.is_full(rule);
        let message = if is_overflow {
            format!("More of this kind, the first being: {}", wording.message)
        } else {
            wording.message
        };
        let finding = Finding {
            rule: rule.name,
            signal: rule.signal,
            side: wording.side.filter(|_| cause.is_none()).unwrap_or(side),
            frames: Vec::new(),
            message,
            fix: wording.fix.unwrap_or_else(|| rule.fix.to_owned()),
            count: 0,
            effects: Vec::new(),
            sessions: Vec::new(),
            marked: Vec::new(),
            is_symptom: wording.is_symptom,
        };
        let index = self.drafts.len();
        self.drafts.push(Draft { finding, cause, tools: IndexSet::new(), is_overflow });
        self.indexes.insert(key, index);
        *self.findings_by_rule.entry(rule.name).or_default() += 1;
        index
    }
}
