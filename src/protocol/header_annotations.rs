//! Where `x-mcp-header` may stand in a tool's `inputSchema`, and what it may say.

use crate::json::{Json, subschemas};
use crate::text;
use foldhash::HashSet;

const KEYWORD: &str = "x-mcp-header";
/// What lies deeper is not looked at.
const DEPTH_LIMIT: usize = 32;

/// The first annotation that is invalid, with its path and the reason.
pub fn problem(input_schema: Json<'_>) -> Option<String> {
    if !input_schema.text().contains(KEYWORD) {
        return None;
    }
    let root = Place { path: "inputSchema".to_owned(), depth: 0, is_reachable: true };
    find(input_schema, &root, &mut HashSet::default())
}

struct Place {
    path: String,
    depth: usize,
    /// Only `properties` lead here from the root.
    is_reachable: bool,
}

fn find(schema: Json<'_>, place: &Place, names: &mut HashSet<String>) -> Option<String> {
    if let Some(annotation) = schema.get(KEYWORD)
        && let Some(reason) = why_invalid(schema, annotation, place, names)
    {
        let annotation = text::excerpt(annotation.text(), 60);
        return Some(format!("the {KEYWORD} {annotation} at {}, which {reason}", place.path));
    }
    if place.depth >= DEPTH_LIMIT {
        return None;
    }
    for (keyword, value) in schema.members() {
        for (step, subschema) in subschemas(&keyword, value) {
            let inner = Place {
                path: format!("{}.{keyword}{}", place.path, text::excerpt(&step, 60)),
                depth: place.depth + 1,
                is_reachable: place.is_reachable && keyword == "properties",
            };
            if let Some(problem) = find(subschema, &inner, names) {
                return Some(problem);
            }
        }
    }
    None
}

fn why_invalid(
    schema: Json<'_>,
    annotation: Json<'_>,
    place: &Place,
    names: &mut HashSet<String>,
) -> Option<&'static str> {
    let name = annotation.as_str().unwrap_or_default();
    let is_token = |letter: char| letter.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(letter);
    if !place.is_reachable || place.depth == 0 {
        Some("is not on a property that only `properties` lead to")
    } else if name.is_empty() || !name.chars().all(is_token) {
        Some("is not a valid name for a header")
    } else if !matches!(schema.str_at(&["type"]).as_deref(), Some("string" | "integer" | "boolean")) {
        Some("is on a property whose type is not string, integer or boolean")
    } else if !names.insert(name.to_lowercase()) {
        Some("another property has too")
    } else {
        None
    }
}
