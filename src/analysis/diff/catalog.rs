//! Tools, prompts and resources that were added, removed or redefined.

use super::varying::{Subject, Varying};
use super::{Change, Detail, Ignore, Kind, Severity, Sides, breaking, values};
use crate::json::Json;
use crate::session::{ItemKind, Session};
use crate::text;
use foldhash::HashSet;
use indexmap::IndexMap;
use serde_json::Value;

/// The most reasons in the summary of a breaking change.
const REASON_LIMIT: usize = 6;

/// Whether each side fetched every page of the list. `None` if one side never asked for it.
fn has_whole_listing(sessions: Sides<&Session>, kind: ItemKind) -> Option<Sides<bool>> {
    let before = sessions.before.catalog.listing(kind)?;
    let after = sessions.after.catalog.listing(kind)?;
    Some(Sides { before: before.is_whole(), after: after.is_whole() })
}

pub fn changes(sessions: Sides<&Session>, ignore: &Ignore, varying: &mut Varying<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for kind in ItemKind::ALL {
        let mut of_kind = changes_of_kind(sessions, kind, ignore);
        if kind == ItemKind::Resource {
            drop_renamed(&mut of_kind, sessions, varying);
        }
        changes.extend(of_kind);
    }
    changes
}

/// A resource that a call made is not gone if it is there under the id of another run.
fn drop_renamed(changes: &mut Vec<Change>, sessions: Sides<&Session>, varying: &mut Varying<'_>) {
    let clocks = sessions.map(|session| session.wall_time(session.last_time()));
    let subject = Subject { name: "resources/list", clocks };
    let of_kind = |kind| changes.iter().filter(move |change| change.kind == kind);
    let mut renamed = HashSet::default();
    for (removed, added) in of_kind(Kind::Removed).zip(of_kind(Kind::Added)) {
        let uris = Sides { before: removed, after: added }.map(|change| Value::from(change.subject.as_str()));
        if varying.excuses(subject, "$.uri", "uri", uris.as_ref()) {
            renamed.extend([removed.subject.clone(), added.subject.clone()]);
        }
    }
    changes.retain(|change| !renamed.contains(&change.subject));
}

fn changes_of_kind(sessions: Sides<&Session>, kind: ItemKind, ignore: &Ignore) -> Vec<Change> {
    let Some(is_whole) = has_whole_listing(sessions, kind) else { return Vec::new() };
    let catalogs: Sides<IndexMap<_, _>> = sessions.map(|session| session.catalog.items(kind).collect());
    let added_names = catalogs.after.keys().filter(|name| !catalogs.before.contains_key(*name));

    let mut changes = Vec::new();
    for &name in catalogs.before.keys().chain(added_names) {
        let items = catalogs.as_ref().map(|catalog| catalog.get(name));
        let definitions = items.map(|item| item.map(|item| item.definition.json()));
        // Only a whole listing proves that an item is absent.
        let item_changes = match (definitions.before, definitions.after) {
            (Some(before), Some(after)) => of_definition(name, Sides { before, after }, ignore),
            (Some(before), None) if is_whole.after => vec![removed(name, kind, before)],
            (None, Some(after)) if is_whole.before => vec![added(name, kind, after)],
            _ => continue,
        };
        let frames =
            sessions.zip_with(items, |session, item| item.map(|item| session.number(item.listed_in)));
        for mut change in item_changes {
            change.frames = frames;
            changes.push(change);
        }
    }
    changes
}

fn removed(name: &str, kind: ItemKind, definition: Json<'_>) -> Change {
    let details = values::differences("$", Some(&definition.to_value()), None);
    let mut change = Change::new(Kind::Removed, name, kind.name(), details);
    change.set_severity(Severity::Breaking);
    change
}

fn added(name: &str, kind: ItemKind, definition: Json<'_>) -> Change {
    let details = values::differences("$", None, Some(&definition.to_value()));
    Change::new(Kind::Added, name, kind.name(), details)
}

/// One change for each kind of difference between two definitions of an item.
pub fn of_definition(name: &str, definitions: Sides<Json<'_>>, ignore: &Ignore) -> Vec<Change> {
    if definitions.before == definitions.after {
        return Vec::new();
    }
    let definitions = definitions.map(|definition| {
        let mut definition = ignore.definition(definition.to_value());
        sort_sets(&mut definition);
        definition
    });
    let mut groups: IndexMap<_, Vec<Detail>> = IndexMap::new();
    for detail in values::differences("$", Some(&definitions.before), Some(&definitions.after)) {
        let kind = kind_of(&detail);
        let may_break = kind == Kind::Schema && !(detail.is_new_member() && detail.path == "$.outputSchema");
        groups.entry((kind, severity_of(&detail, kind), may_break)).or_default().push(detail);
    }

    let mut changes = Vec::new();
    for ((kind, severity, may_break), details) in groups {
        let mut change = Change::new(kind, name, "", details);
        change.set_severity(severity);
        if may_break {
            let reasons = breaking::reasons(definitions.as_ref());
            if !reasons.is_empty() {
                change.summary = text::some_of(reasons, REASON_LIMIT);
                change.set_severity(Severity::Breaking);
            }
        }
        changes.push(change);
    }
    changes
}

/// That of a change to a schema depends on the whole schema, and is decided afterwards.
fn severity_of(detail: &Detail, kind: Kind) -> Severity {
    // A new description is a new instruction to the model, which never sees a title or a hint.
    let is_new_label = detail.is_new_member() && !detail.path.ends_with(".description");
    match kind {
        Kind::Description | Kind::Annotations if !is_new_label => Severity::Trust,
        Kind::Definition if now_requires_task(detail) => Severity::Breaking,
        _ => Severity::Harmless,
    }
}

fn now_requires_task(detail: &Detail) -> bool {
    let Some(after) = &detail.after else { return false };
    detail.path.starts_with("$.execution") && (after == "required" || after["taskSupport"] == "required")
}

/// Sorts the lists of a schema whose order means nothing.
fn sort_sets(schema: &mut Value) {
    if let Value::Array(elements) = schema {
        for element in elements {
            sort_sets(element);
        }
    } else if let Value::Object(members) = schema {
        for (key, member) in members {
            let is_set = matches!(key.as_str(), "required" | "enum" | "type");
            match member {
                Value::Array(set) if is_set => set.sort_by_cached_key(Value::to_string),
                _ => sort_sets(member),
            }
        }
    }
}

fn kind_of(detail: &Detail) -> Kind {
    let path = &detail.path;
    let first_key = path.trim_start_matches("$.").split(['.', '[']).next().unwrap_or("");
    // An argument that is named `description` has an object there.
    let is_text = detail.before.iter().chain(&detail.after).all(Value::is_string);
    if first_key == "annotations" {
        Kind::Annotations
    } else if is_text && (path.ends_with(".description") || path == "$.title") {
        Kind::Description
    } else if matches!(first_key, "inputSchema" | "outputSchema" | "arguments") {
        Kind::Schema
    } else {
        Kind::Definition
    }
}
