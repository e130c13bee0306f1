//! Tools, prompts and resources that were added, removed or defined otherwise.

use super::{Change, Detail, Diff, Ignore, Impact, Kind, Sides, breaking, values};
use crate::json::Json;
use crate::session::{ItemKind, Session};
use crate::text;
use indexmap::IndexMap;
use serde_json::Value;

pub fn compare(sessions: Sides<&Session>, ignore: &Ignore, diff: &mut Diff) {
    for kind in ItemKind::ALL {
        let listings = sessions.map(|session| session.catalog.listing(kind));
        let Some((before, after)) = listings.before.zip(listings.after) else { continue };
        if !before.is_whole() || !after.is_whole() {
            diff.notes.push(format!(
                "not every page of {}s was fetched, so some may have come or gone unseen",
                kind.name()
            ));
        }
        let items = sessions.map(|session| session.catalog.items(kind).collect::<IndexMap<_, _>>());
        for name in
            items.before.keys().chain(items.after.keys().filter(|name| !items.before.contains_key(*name)))
        {
            let item = items.as_ref().map(|items| items.get(name));
            let presence = |way| {
                let definitions = item.map(|item| item.map(|item| item.definition.json().to_value()));
                Change::new(
                    way,
                    *name,
                    kind.name(),
                    values::differences("$", definitions.before.as_ref(), definitions.after.as_ref()),
                )
            };
            let changes = match (item.before, item.after) {
                (Some(before), Some(after)) => {
                    of_definition(name, Sides { before, after }.map(|item| item.definition.json()), ignore)
                }
                (Some(_), None) if after.is_whole() => {
                    vec![presence(Kind::Removed).with_impact(Some(Impact::Breaking))]
                }
                (None, Some(_)) if before.is_whole() => vec![presence(Kind::Added)],
                _ => continue,
            };
            let frames = sessions.zip(item).map(|(session, item)| Some(session.number(item?.listed_in)));
            diff.changes.extend(changes.into_iter().map(|change| Change { frames, ..change }));
        }
    }
}

/// The order in these lists means nothing.
fn sort_sets(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            for (key, member) in members {
                match member {
                    Value::Array(set) if matches!(key.as_str(), "required" | "enum" | "type") => {
                        set.sort_by_cached_key(Value::to_string)
                    }
                    _ => sort_sets(member),
                }
            }
        }
        Value::Array(elements) => elements.iter_mut().for_each(sort_sets),
        _ => {}
    }
}

fn aspect(detail: &Detail) -> Kind {
    let is_text = [&detail.before, &detail.after].into_iter().flatten().all(Value::is_string);
    match detail.path.trim_start_matches("$.").split(['.', '[']).next().unwrap_or("") {
        "annotations" => Kind::Annotations,
        _ if is_text && (detail.path.ends_with(".description") || detail.path == "$.title") => {
            Kind::Description
        }
        "inputSchema" | "outputSchema" | "arguments" => Kind::Schema,
        _ => Kind::Definition,
    }
}

/// One change for each aspect in which two definitions of an item differ.
pub fn of_definition(name: &str, definitions: Sides<Json<'_>>, ignore: &Ignore) -> Vec<Change> {
    if definitions.before == definitions.after {
        return Vec::new();
    }
    let definitions = definitions.map(|definition| {
        let mut definition = ignore.value(definition.to_value());
        sort_sets(&mut definition);
        definition
    });
    let mut aspects = IndexMap::<Kind, Vec<Detail>>::new();
    for detail in values::differences("$", Some(&definitions.before), Some(&definitions.after)) {
        aspects.entry(aspect(&detail)).or_default().push(detail);
    }
    let change = |(kind, details)| {
        let reasons = if kind == Kind::Schema { breaking::reasons(definitions.as_ref()) } else { Vec::new() };
        let impact = match kind {
            Kind::Description | Kind::Annotations => Some(Impact::Trust),
            _ => (!reasons.is_empty()).then_some(Impact::Breaking),
        };
        Change::new(kind, name, text::some_of(reasons, 6), details).with_impact(impact)
    };
    aspects.into_iter().map(change).collect()
}
