//! Takes what rules report, and merges occurrences of the same fault into one finding with a count.

use super::diagnosis::Diagnosis;
use super::{Fault, Finding, Findings, Rule, Signal, Unchecked};
use crate::json::hash_of;
use crate::session::{FrameId, Session};
use crate::text;
use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use std::cell::Cell;
use std::hash::Hash;

/// Beyond this many findings of one rule, the rest are counted as one for each side.
const FINDINGS_PER_RULE: usize = 100;
/// The most frame numbers that a finding lists.
const FRAMES_PER_FINDING: usize = 100;
const TOOLS_SHOWN: usize = 5;

/// The text of a finding. A plain message converts to this, and gets the general fix of its rule.
pub struct Wording {
    message: String,
    fix: Option<String>,
    /// Replaces the side that the rule assumed.
    side: Option<Fault>,
    is_symptom: bool,
}

impl Wording {
    /// For a fix that names this capture or one of its frames.
    pub fn with_fix(message: String, fix: String) -> Self {
        Self { message, fix: Some(fix), side: None, is_symptom: false }
    }

    /// `what` is a sentence on what happened.
    pub fn diagnosed(what: &str, diagnosis: &Diagnosis) -> Self {
        let message = format!("{what} {}", diagnosis.why).trim_start().to_owned();
        Self { side: Some(diagnosis.side.into()), ..Self::with_fix(message, diagnosis.fix.clone()) }
    }

    /// For a failure whose cause may not have been found.
    pub fn of_failure(what: String, diagnosis: Option<Diagnosis>) -> Self {
        match diagnosis {
            Some(diagnosis) => Self::diagnosed(&what, &diagnosis),
            None => Self::from(what).into_symptom(),
        }
    }

    /// Says that no cause was found, so that findings which may be the cause rank higher.
    pub fn into_symptom(self) -> Self {
        Self { is_symptom: true, ..self }
    }
}

impl<Text: Into<String>> From<Text> for Wording {
    fn from(message: Text) -> Self {
        Self { message: message.into(), fix: None, side: None, is_symptom: false }
    }
}

/// A finding that explains what went wrong with some frames.
#[derive(Clone, Copy)]
pub struct Cause {
    index: usize,
    side: Fault,
    pub rule: &'static str,
    pub signal: Signal,
}

/// A finding while occurrences may still be added to it.
struct Draft {
    finding: Finding,
    /// The index of the finding that this is an effect of.
    cause: Option<usize>,
    /// The tools that have this fault. The message names only the first.
    tools: IndexSet<String>,
    /// It counts all that is beyond the limit of its rule.
    is_overflow: bool,
}

/// What all rules have reported so far.
#[derive(Default)]
pub struct Collector {
    drafts: Vec<Draft>,
    /// Indexes into `drafts`, by the hash of a rule, a side, a cause and a group.
    indexes: HashMap<u64, usize>,
    findings_by_rule: HashMap<&'static str, usize>,
    /// The index of each frame's cause, or `None` if the frame is harmless.
    explained: HashMap<FrameId, Option<usize>>,
    /// The reason for each thing that a rule had to leave out.
    skipped: IndexMap<String, &'static str>,
}

impl Collector {
    #[inline]
    pub fn reporter(&mut self, rule: &'static Rule) -> Reporter<'_> {
        Reporter { rule, collector: Some(self), was_used: Cell::new(false) }
    }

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
    fn add_occurrence<Text: Into<Wording>>(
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

/// What one rule reports to.
pub struct Reporter<'a> {
    rule: &'static Rule,
    /// `None` in a dry run.
    collector: Option<&'a mut Collector>,
    was_used: Cell<bool>,
}

impl Reporter<'_> {
    /// A reporter that keeps nothing and knows of no findings. A rule that does not use it would not use a
    /// real one either.
    pub fn dry_run(rule: &'static Rule) -> Self {
        Self { rule, collector: None, was_used: Cell::new(false) }
    }

    /// Whether the rule has reported or asked anything.
    pub fn was_used(&self) -> bool {
        self.was_used.get()
    }

    fn collector(&self) -> Option<&Collector> {
        self.was_used.set(true);
        self.collector.as_deref()
    }

    fn collector_mut(&mut self) -> Option<&mut Collector> {
        self.was_used.set(true);
        self.collector.as_deref_mut()
    }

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
        self.add_effect(None, side, group, frames, describe);
    }

    /// Like [`Self::add`], for a fault of the server that many tools may share. The finding names them all.
    pub fn add_for_tool(
        &mut self,
        tool: &str,
        group: impl Hash,
        frames: impl IntoIterator<Item = FrameId>,
        describe: impl FnOnce() -> String,
    ) {
        let rule = self.rule;
        let Some(collector) = self.collector_mut() else { return };
        let index = collector.add_occurrence(rule, None, Fault::Server, group, frames, describe);
        let draft = &mut collector.drafts[index];
        if !draft.is_overflow {
            draft.tools.insert(text::excerpt(tool, 100).into_owned());
        }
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
        self.add_cause_after(None, side, group, frames, describe);
    }

    /// Like [`Self::add_cause`], for a cause that may itself be the effect of an `earlier` one.
    pub fn add_cause_after<Text: Into<Wording>>(
        &mut self,
        earlier: Option<Cause>,
        side: impl Into<Fault>,
        group: impl Hash,
        frames: impl IntoIterator<Item = FrameId>,
        describe: impl FnOnce() -> Text,
    ) {
        let rule = self.rule;
        let Some(collector) = self.collector_mut() else { return };
        let frames: Vec<_> = frames.into_iter().collect();
        let side = earlier.map_or(side.into(), |cause| cause.side);
        let earlier = earlier.map(|cause| cause.index);
        let index = collector.add_occurrence(rule, earlier, side, group, frames.iter().copied(), describe);
        for frame in frames {
            collector.explained.entry(frame).or_default().get_or_insert(index);
        }
    }

    /// Like [`Self::add`], but with a `cause` the finding is listed under that as its effect, and has its
    /// side. An effect still counts for the gate.
    pub fn add_effect<Text: Into<Wording>>(
        &mut self,
        cause: Option<Cause>,
        side: impl Into<Fault>,
        group: impl Hash,
        frames: impl IntoIterator<Item = FrameId>,
        describe: impl FnOnce() -> Text,
    ) {
        let rule = self.rule;
        let Some(collector) = self.collector_mut() else { return };
        let side = cause.map_or(side.into(), |cause| cause.side);
        collector.add_occurrence(rule, cause.map(|cause| cause.index), side, group, frames, describe);
    }

    /// Says that the rule could not look at something.
    pub fn skip(&mut self, what: String, why: &'static str) {
        if let Some(collector) = self.collector_mut()
            && collector.skipped.len() < FINDINGS_PER_RULE
        {
            collector.skipped.insert(what, why);
        }
    }

    /// Keeps later rules from reporting a frame that is harmless, or that only follows from another fault.
    pub fn mark_explained(&mut self, frame: FrameId) {
        if let Some(collector) = self.collector_mut() {
            collector.explained.entry(frame).or_default();
        }
    }

    pub fn is_explained(&self, frame: FrameId) -> bool {
        self.collector().is_some_and(|collector| collector.explained.contains_key(&frame))
    }

    /// The first finding that was reported as the cause of what went wrong with a frame.
    pub fn cause_of(&self, frame: FrameId) -> Option<Cause> {
        let collector = self.collector()?;
        let index = (*collector.explained.get(&frame)?)?;
        let Draft { finding, cause, .. } = &collector.drafts[index];
        Some(Cause {
            index: cause.unwrap_or(index),
            side: finding.side,
            rule: finding.rule,
            signal: finding.signal,
        })
    }

    /// Whether any rule has reported something that may keep a session from working.
    pub fn has_faults(&self) -> bool {
        let Some(collector) = self.collector() else { return false };
        collector.drafts.iter().any(|draft| draft.finding.signal <= Signal::Suspect)
    }

    /// Whether any rule has reported anything.
    pub fn has_findings(&self) -> bool {
        self.collector().is_some_and(|collector| !collector.drafts.is_empty())
    }
}
