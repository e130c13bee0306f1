//! Finds the spans of a message that the user's JSONPaths select.

use crate::json::Json;
use foldhash::HashMap;
use serde_json_path::{JsonPath, NormalizedPath, PathElement};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

/// The selected spans of `json`, in order. A path may start at a message, its `params` or its `result`.
pub fn select(json: Json<'_>, paths: &[JsonPath]) -> Vec<Range<usize>> {
    if paths.is_empty() {
        return Vec::new();
    }
    let mut selection = Selection::new(json);
    for message in json.elements().chain([json]) {
        let roots = [Some(message), message.get("params"), message.get("result")];
        for root in roots.into_iter().flatten() {
            selection.add_matches(root, paths);
        }
    }
    selection.spans.into_values().collect()
}

/// The keys of these maps are the offsets at which values start in `whole`.
struct Selection<'a> {
    whole: Json<'a>,
    spans: BTreeMap<usize, Range<usize>>,
    /// With these two, an array or object is scanned once, and not once for each value selected in it.
    elements: HashMap<usize, Vec<Json<'a>>>,
    members: HashMap<usize, HashMap<Cow<'a, str>, Json<'a>>>,
}

impl<'a> Selection<'a> {
    fn new(whole: Json<'a>) -> Self {
        Self { whole, spans: BTreeMap::new(), elements: HashMap::default(), members: HashMap::default() }
    }

    fn add_matches(&mut self, root: Json<'a>, paths: &[JsonPath]) {
        let value = root.to_value();
        for path in paths {
            for location in path.query_located(&value).locations() {
                if let Some(found) = self.follow(root, location) {
                    let span = self.whole.span_of(found);
                    self.spans.insert(span.start, span);
                }
            }
        }
    }

    /// Returns `None` for what lies inside a selected value, since it is removed with that.
    fn follow(&mut self, root: Json<'a>, location: &NormalizedPath<'_>) -> Option<Json<'a>> {
        let mut current = root;
        for step in location.iter() {
            let start = self.whole.span_of(current).start;
            if self.spans.contains_key(&start) {
                return None;
            }
            current = match step {
                PathElement::Name(name) => {
                    let members = self.members.entry(start).or_insert_with(|| current.members().collect());
                    *members.get(*name)?
                }
                PathElement::Index(index) => {
                    let elements = self.elements.entry(start).or_insert_with(|| current.elements().collect());
                    *elements.get(*index)?
                }
            };
        }
        Some(current)
    }
}
