//! Splits a value into ever smaller pieces, since an id may be all of a string or a word in it.

use super::times;
use crate::analysis::diff::Sides;
use crate::text::align;
use regex::Regex;
use serde_json::Value;
use std::borrow::Cow;
use std::sync::LazyLock;

/// What a text is split into next.
#[derive(Clone, Copy)]
enum Grain {
    /// What stands between spaces, quotes and brackets, such as a URL or a cursor in base64.
    Run,
    /// Such as `T-17`.
    Word,
    /// Such as the UUID in `report-UUID`.
    Atom,
}

pub const UUID: &str = "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";

impl Grain {
    fn finer(self) -> Option<Self> {
        match self {
            Self::Run => Some(Self::Word),
            Self::Word => Some(Self::Atom),
            Self::Atom => None,
        }
    }

    fn pattern(self) -> &'static Regex {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            let run = r"[0-9A-Za-z_+/-](?:[0-9A-Za-z_+/=.:%~@?&-]*[0-9A-Za-z_+/=-])?".to_owned();
            let word = "[0-9A-Za-z_-]+".to_owned();
            let atom = format!("{UUID}|[0-9A-Za-z]+");
            // A time may hold spaces and punctuation, and stays whole.
            [run, word, atom].map(|piece| {
                Regex::new(&format!("{}|{piece}", times::PATTERN)).expect("the pattern is valid")
            })
        });
        &PATTERNS[self as usize]
    }
}

/// A string or a number, or a part of a string.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// What it is called: the key of its member, or in a text the word before it.
    pub label: &'a str,
    grain: Option<Grain>,
}

impl<'a> Piece<'a> {
    /// `key` is that of the member which holds the value.
    pub fn whole(text: &'a str, key: &'a str) -> Self {
        // The text of a content block says nothing of what it is.
        let label = if key == "text" { "" } else { key };
        Self { text, label, grain: Some(Grain::Run) }
    }

    /// Its parts and what lies between them, which together are all of its text. Empty if it has none.
    pub fn parts(self) -> Vec<Self> {
        let Some(grain) = self.grain else { return Vec::new() };
        let mut parts = Vec::new();
        let mut label = self.label;
        let mut end = 0;
        for found in grain.pattern().find_iter(self.text) {
            let between = &self.text[end..found.start()];
            if !between.is_empty() {
                parts.push(Self { text: between, label: "", grain: None });
            }
            if between.ends_with('#') {
                label = "id";
            }
            parts.push(Self { text: found.as_str(), label, grain: grain.finer() });
            label = found.as_str();
            end = found.end();
        }
        if end < self.text.len() {
            parts.push(Self { text: &self.text[end..], label: "", grain: None });
        }
        parts
    }

    fn texts_of_parts(self, text: &'a str) -> Vec<&'a str> {
        Self { text, ..self }.parts().iter().map(|part| part.text).collect()
    }

    /// Each of its parts, with the one in the same position in `other`. `None` unless both have as many.
    pub fn parts_opposite(self, other: &'a str) -> Option<Vec<(Self, &'a str)>> {
        let own = self.parts();
        let others = self.texts_of_parts(other);
        if own.is_empty() || own.len() != others.len() {
            return None;
        }
        Some(own.into_iter().zip(others).collect())
    }

    /// Like [`Self::parts_opposite`], for those parts that have a counterpart in a text that was reworded.
    pub fn parts_beside(self, other: &'a str) -> Vec<(Self, &'a str)> {
        if let Some(pairs) = self.parts_opposite(other) {
            return pairs;
        }
        let own = self.parts();
        if own.is_empty() {
            return Vec::new();
        }
        let others = self.texts_of_parts(other);
        let texts: Vec<_> = own.iter().map(|part| part.text).collect();
        let mut pairs = Vec::new();
        for step in align::steps(&texts, &others) {
            if step.old_range().len() == step.new_range().len() {
                pairs
                    .extend(step.old_range().zip(step.new_range()).map(|(old, new)| (own[old], others[new])));
            }
        }
        pairs
    }
}

/// `None` unless both are strings, or both numbers.
pub fn texts_of(values: Sides<&Value>) -> Option<Sides<Cow<'_, str>>> {
    match (values.before, values.after) {
        (Value::String(before), Value::String(after)) => Some(Sides { before, after }.map(Cow::from)),
        (Value::Number(before), Value::Number(after)) => {
            Some(Sides { before, after }.map(|it| it.to_string().into()))
        }
        _ => None,
    }
}
