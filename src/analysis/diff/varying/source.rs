//! From which earlier result a call took a value.

use super::ids;
use super::pieces::Piece;
use crate::json::hash_of;

/// Where in the results of a tool a value stands. The indexes of arrays do not count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place(u64);

impl Place {
    pub fn new(tool: &str, key: &str, label: &str) -> Self {
        Self(hash_of((tool, key, label)))
    }
}

/// A value in an earlier session's result.
pub struct Source {
    /// What the later session had there, which may be the same.
    pub counterpart: String,
    pub label: String,
    /// The words of its tool's name and of the keys above it, which may say what it is the id of.
    pub topics: Vec<String>,
    pub place: Place,
}

/// A piece of a later call's params, with the nouns that say what it is.
struct Use<'a> {
    piece: Piece<'a>,
    label_nouns: Vec<String>,
    tool_nouns: Vec<String>,
}

/// How many of a source's topics a use names. The label counts for more than the tool.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    in_label: usize,
    in_tool: usize,
}

/// The result from which a call of `tool` most likely took this piece. For a number or a word, the names on
/// both sides must bear that out: a `limit` of 1 is not the ticket whose `id` is 1.
pub fn likeliest<'a>(sources: &'a [Source], piece: Piece<'_>, tool: &str) -> Option<&'a Source> {
    if ids::is_distinctive(piece.text) {
        return sources.first();
    }
    let later = Use { piece, label_nouns: nouns(piece.label), tool_nouns: nouns(tool) };
    let plausible = sources.iter().filter(|source| source.could_have_given(&later));
    // Of equals this takes the first, since a later one may only have repeated it.
    plausible.rev().max_by_key(|source| source.fit(&later))
}

impl Source {
    fn fit(&self, later: &Use<'_>) -> Fit {
        Fit {
            in_label: shared(&later.label_nouns, &self.topics),
            in_tool: shared(&later.tool_nouns, &self.topics),
        }
    }

    fn could_have_given(&self, later: &Use<'_>) -> bool {
        let is_number = ids::is_number(later.piece.text);
        let is_used_as_id = ids::is_id_label(later.piece.label);
        // `{"id": "general"}` may come back under any name.
        if ids::is_id_label(&self.label) && !is_number {
            return true;
        }
        // A number must come back as `id`, or under the name of its thing, as in `ticket`.
        if !is_used_as_id && self.fit(later).in_label == 0 {
            return false;
        }
        // `{"id": 17}`, or a text that is only `17`.
        if self.label.is_empty() || ids::is_id_label(&self.label) {
            return true;
        }
        // "Opened ticket 17", for `close_ticket` or for `ticket_id`.
        let word_before = nouns(&self.label);
        let is_in_tool = shared(&word_before, &later.tool_nouns) > 0;
        let is_in_label = is_used_as_id && shared(&word_before, &later.label_nouns) > 0;
        is_number && (is_in_tool || is_in_label)
    }
}

fn shared(nouns: &[String], among: &[String]) -> usize {
    nouns.iter().filter(|noun| among.contains(noun)).count()
}

/// The words of a name that may say what it is about, in the singular.
pub fn nouns(name: &str) -> Vec<String> {
    let mut words = ids::words(name);
    words.retain(|word| !matches!(word.as_str(), "content" | "text" | "structured" | "id" | "ids"));
    words.iter().map(|word| word.trim_end_matches('s').to_owned()).collect()
}
