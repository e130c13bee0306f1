//! How a rule reports what it finds, and asks what earlier rules have found.

use super::collector::{Collector, Draft, FINDINGS_PER_RULE};
use super::{Fault, Rule, Signal};
use crate::session::FrameId;
use crate::text;
use std::cell::Cell;
use std::hash::Hash;

pub use super::wording::Wording;

/// A finding that explains what went wrong with some frames.
#[derive(Clone, Copy)]
pub struct Cause {
    index: usize,
    side: Fault,
    pub rule: &'static str,
    pub signal: Signal,
}

/// What one rule reports to.
pub struct Reporter<'a> {
    rule: &'static Rule,
    /// `None` in a dry run.
    collector: Option<&'a mut Collector>,
    was_used: Cell<bool>,
}

impl<'a> Reporter<'a> {
    #[inline]
    pub fn new(rule: &'static Rule, collector: &'a mut Collector) -> Self {
        Self { rule, collector: Some(collector), was_used: Cell::new(false) }
    }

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
