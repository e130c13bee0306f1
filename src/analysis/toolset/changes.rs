//! Tools that were added, removed or redefined.

use super::hints;
use super::tools::Toolset;
use crate::analysis::diff::{self, Change, Detail, Ignore, Sides};
use crate::json::Json;
use crate::text;
use crate::text::hidden;
use crate::text::words::{self, Run};
use serde::Serialize;
use serde_json::Value;
use std::fmt;

#[derive(Serialize)]
pub struct ToolChange {
    pub tool: String,
    pub kind: ChangeKind,
    /// What changed in its definition.
    pub details: Option<String>,
    /// How its hints now claim less risk.
    pub loosened: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
}

impl ToolChange {
    fn new(tool: &str, kind: ChangeKind) -> Self {
        Self { tool: tool.to_owned(), kind, details: None, loosened: Vec::new() }
    }
}

/// `search changed (arguments.limit is now required)`.
impl fmt::Display for ToolChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tool = hidden::reveal(&text::excerpt(&self.tool, 100));
        match self.kind {
            ChangeKind::Added => write!(out, "{tool} was added"),
            ChangeKind::Removed => write!(out, "{tool} was removed"),
            ChangeKind::Changed => write!(out, "{tool} changed ({})", self.details.as_deref().unwrap_or("")),
        }
    }
}

impl Toolset {
    pub fn changes_since(&self, earlier: &Toolset) -> Vec<ToolChange> {
        let mut changes = Vec::new();
        for (name, after) in self.iter() {
            let Some(before) = earlier.get(name) else {
                if earlier.is_whole {
                    changes.push(ToolChange::new(name, ChangeKind::Added));
                }
                continue;
            };
            if let Some(details) = describe_changes(name, before, after) {
                let loosened = hints::loosened(before, after);
                let change = ToolChange::new(name, ChangeKind::Changed);
                changes.push(ToolChange { details: Some(details), loosened, ..change });
            }
        }
        for name in earlier.names() {
            if self.is_whole && self.get(name).is_none() {
                changes.push(ToolChange::new(name, ChangeKind::Removed));
            }
        }
        changes
    }
}

/// `None` if two definitions of a tool mean the same.
pub fn describe_changes(name: &str, before: Json<'_>, after: Json<'_>) -> Option<String> {
    let changes = diff::of_definition(name, Sides { before, after }, &Ignore::default());
    if changes.is_empty() {
        return None;
    }
    let descriptions: Vec<_> = changes.into_iter().map(describe_change).collect();
    Some(hidden::reveal(&descriptions.join("; ")))
}

fn describe_change(change: Change) -> String {
    if !change.summary.is_empty() {
        return change.summary;
    }
    if let Some(detail) = change.details.first()
        && let Some(Value::String(before)) = &detail.before
        && let Some(Value::String(after)) = &detail.after
    {
        let marked: String = words::compare(before, after).iter().map(Run::to_string).collect();
        return format!(
            "{} is now {}",
            detail.path,
            text::excerpt(&text::safe(&hidden::reveal(&marked)), 400)
        );
    }
    text::some_of(change.details.iter().map(describe_detail), 3)
}

fn describe_detail(detail: &Detail) -> String {
    match &detail.after {
        Some(after) => format!("{} is now {}", detail.path, text::excerpt(&after.to_string(), 120)),
        None => format!("{} is gone", detail.path),
    }
}
