//! One change to many tools, as one entry of the report.

use super::detail::PATH_LIMIT;
use crate::analysis::diff::{Change, Detail, Kind, Severity};
use crate::text;
use indexmap::IndexMap;

const PATHS_SHOWN: usize = 4;

/// Changes that differ only in their subject. Never empty.
pub struct Fold<'a> {
    pub changes: Vec<&'a Change>,
    pub summary: String,
    /// Empty if the summary says enough.
    pub details: Vec<&'a Detail>,
}

/// In the order of their first changes.
pub fn of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Fold<'a>> {
    let mut folds = IndexMap::new();
    for change in changes {
        let fold = Fold::new(change);
        let values: Vec<_> = fold.details.iter().map(|it| (&it.path, &it.before, &it.after)).collect();
        let key = (change.kind, fold.summary.clone(), values);
        folds.entry(key).or_insert(fold).changes.push(change);
    }
    folds.into_values().collect()
}

impl<'a> Fold<'a> {
    fn new(change: &'a Change) -> Self {
        let mut fold = Self { changes: Vec::new(), summary: change.summary.clone(), details: Vec::new() };
        match change.kind {
            Kind::Removed => fold.summary += " removed",
            Kind::Added => fold.summary += " added",
            Kind::OnlyBefore => fold.summary.insert_str(0, "only before, "),
            Kind::OnlyAfter => fold.summary.insert_str(0, "only after, "),
            Kind::Leftover => fold.summary.insert_str(0, "with other arguments, "),
            Kind::Latency => {}
            _ if is_outlined(change) => fold.summary = outline(change),
            Kind::Result if change.regression => {
                fold.details = change.details.iter().filter(|it| !it.is_new_member()).collect()
            }
            _ => fold.details = change.details.iter().filter(|detail| detail.path != "outcome").collect(),
        }
        if fold.summary.is_empty() {
            fold.summary = format!("{} changed", part(change.kind));
        }
        fold
    }
}

/// The values of these are of little interest, and differ from tool to tool.
fn is_outlined(change: &Change) -> bool {
    let is_in_definition = (Kind::Schema..=Kind::Definition).contains(&change.kind);
    let is_fuller_result = change.kind == Kind::Result && change.details.iter().all(Detail::is_new_member);
    change.severity == Severity::Harmless
        && !change.details.is_empty()
        && (is_in_definition || is_fuller_result)
}

/// `adds outputSchema; drops inputSchema.additionalProperties`.
fn outline(change: &Change) -> String {
    let mut paths_by_verb: IndexMap<_, Vec<_>> = IndexMap::new();
    for detail in &change.details {
        let verb = match (&detail.before, &detail.after) {
            (None, _) => "adds",
            (_, None) => "drops",
            _ => "changes",
        };
        let path = text::excerpt(detail.path.trim_start_matches(['$', '.']), PATH_LIMIT);
        paths_by_verb.entry(verb).or_default().push(path);
    }
    let mut clauses = Vec::new();
    for (verb, paths) in paths_by_verb {
        clauses.push(format!("{verb} {}", text::some_of(paths, PATHS_SHOWN)));
    }
    clauses.join("; ")
}

/// What has changed, for the kinds that may have no summary.
fn part(kind: Kind) -> &'static str {
    match kind {
        Kind::Revision => "protocol",
        Kind::Identity => "name or version",
        Kind::Capabilities => "capabilities",
        Kind::Instructions => "instructions",
        Kind::Description => "description",
        Kind::Annotations => "annotations",
        Kind::Ending => "ending",
        _ => "definition",
    }
}
