//! Finds what to remove from JSON. It goes token by token, so that any depth and a cut end are fine.

use super::edit::Edit;
use super::finder::Finder;
use super::structure::{USER_DATA, Zone};
use super::view::View;
use super::{SecretKind, WITHHELD, command};
use crate::json::{Token, string, tokens};
use crate::protocol::meta;
use std::borrow::Cow;
use std::ops::Range;

/// Members whose values steer the protocol.
#[rustfmt::skip]
const PROTOCOL_KEYS: &[&str] = &[
    "type", "method", "mimeType", "role", "status", "resultType", "cacheScope", "protocolVersion", "level",
    "mode", "action", "code", "requestId", "progressToken", "required", meta::SUBSCRIPTION_ID,
];
/// The keywords of a schema that hold values of the property that it describes.
const EXAMPLE_KEYS: &[&str] = &["default", "const", "examples", "example"];
/// A shorter key is searched only when the user has given patterns.
const SHORTEST_SEARCHED_KEY: usize = 8;

/// What may be removed from a string or a number.
#[derive(Clone, Copy)]
enum Treatment {
    /// All of it.
    Remove(SecretKind),
    /// Whatever is found in it.
    Text,
    /// It is a key, or a value such as a `type`, in the user's data. Chance matches stay.
    Label,
    /// It is a label that the protocol gives a meaning. Matches of the user's patterns stay too.
    ProtocolLabel,
}

/// A token's text, and its offset in the JSON.
#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    start: usize,
}

/// An object or array that is open.
#[derive(Default)]
struct Level<'a> {
    is_object: bool,
    expects_key: bool,
    /// The key of the current member. In an array, the key of the array.
    key: Cow<'a, str>,
    /// Its members are schemas or requests, so their keys only name what those ask for.
    holds_schemas: bool,
    /// Set if all values in it are removed.
    secret: Option<SecretKind>,
    /// Set if it is the schema of a property whose values are removed.
    secret_property: Option<SecretKind>,
    /// Its last element was a flag such as `--token`.
    after_secret_flag: bool,
    /// Set if it is a pair with a secret's name, such as `{"name": "API_KEY", "value": …}`.
    secret_pair: Option<SecretKind>,
    /// The pair's value, which may come before its name.
    pair_value: Option<Word<'a>>,
    /// How many scalars it has had, if it is an array in an array, as the pair `["Cookie", …]` is.
    row_length: Option<usize>,
    /// Its keys are the user's, and not the protocol's.
    is_user_data: bool,
    zone: Zone,
}

impl Level<'_> {
    fn label_treatment(&self) -> Treatment {
        if self.is_user_data { Treatment::Label } else { Treatment::ProtocolLabel }
    }
}

impl Finder {
    /// `selected` are the spans that the user's paths select, in order.
    pub(super) fn in_json(&mut self, text: &str, selected: &[Range<usize>], nesting: usize) -> Vec<Edit> {
        let is_outermost = nesting == 0;
        let zone = if is_outermost && self.rules.structure_only { Zone::Outside } else { Zone::Kept };
        // The distinction matters only to the user's patterns, so without any the search is skipped.
        let is_user_data = !self.rules.values.is_empty() && (!is_outermost || !text.contains("\"jsonrpc\""));
        let is_batch = text.starts_with('[');
        let mut walk = Walk {
            finder: self,
            selected,
            nesting,
            envelope_depth: if is_batch { 2 } else { 1 },
            level: Level { zone, is_user_data, ..Level::default() },
            outer: Vec::new(),
            edits: Vec::new(),
        };
        let mut start = 0;
        for (token, text) in tokens(text) {
            walk.visit(token, Word { text, start });
            start += text.len();
        }
        walk.edits
    }
}

/// One pass over one JSON text.
struct Walk<'a> {
    finder: &'a mut Finder,
    /// The selected spans that have not been passed yet.
    selected: &'a [Range<usize>],
    /// How many JSON strings lie around the text.
    nesting: usize,
    /// The depth of a message's own members.
    envelope_depth: usize,
    level: Level<'a>,
    /// The levels around `level`, outermost first.
    outer: Vec<Level<'a>>,
    edits: Vec<Edit>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, token: Token, word: Word<'a>) {
        match (token, word.text) {
            (Token::Space, _) | (_, ":") => {}
            (_, ",") => self.level.expects_key = self.level.is_object,
            (_, "{" | "[") => self.open(word.text),
            (_, "}" | "]") => self.close(),
            (Token::Key | Token::String, _) if self.level.expects_key => self.visit_key(word),
            _ => self.visit_value(token, word),
        }
    }

    fn open(&mut self, bracket: &str) {
        let kind = self.kind_of_member();
        let parent = std::mem::take(&mut self.level);
        let is_object = bracket == "{";
        let is_schema = is_object && parent.holds_schemas && parent.secret.is_none();
        let is_row = !is_object && !parent.is_object && !self.outer.is_empty();
        let key = &*parent.key;
        self.level = Level {
            is_object,
            expects_key: is_object,
            key: if is_object { Cow::default() } else { parent.key.clone() },
            holds_schemas: !is_schema
                && matches!(key, "properties" | "$defs" | "definitions" | "inputRequests"),
            secret: if is_schema { None } else { kind },
            secret_property: if is_schema { kind } else { None },
            row_length: if is_row { Some(0) } else { None },
            is_user_data: parent.is_user_data
                || USER_DATA.contains(&key)
                || matches!(key, "properties" | "required"),
            zone: if is_object { parent.zone.in_object(key) } else { parent.zone.in_array(key) },
            ..Level::default()
        };
        self.outer.push(parent);
    }

    fn close(&mut self) {
        if let Some(kind) = self.level.secret_pair
            && let Some(value) = self.level.pair_value
        {
            self.search(value, Treatment::Remove(kind));
        }
        self.level = self.outer.pop().unwrap_or_default();
    }

    fn visit_key(&mut self, word: Word<'a>) {
        self.level.expects_key = false;
        self.level.key = string::decode(unquote(word.text));
        if self.level.key.len() >= SHORTEST_SEARCHED_KEY || !self.finder.rules.values.is_empty() {
            self.search(word, self.level.label_treatment());
        }
    }

    fn visit_value(&mut self, token: Token, word: Word<'a>) {
        let key = &*self.level.key;
        // Only these three keys, since a line of a JSON log has its secrets at the same depth.
        let in_envelope = self.nesting == 0
            && self.outer.len() == self.envelope_depth
            && matches!(key, "jsonrpc" | "id" | "method");
        let is_numeric_id = key == "id" && token == Token::Number;
        if in_envelope && (key == "jsonrpc" || is_numeric_id) {
            return;
        }
        if !self.level.zone.keeps(key) {
            self.blank(token, word);
            return;
        }
        if token == Token::Literal {
            return;
        }

        let is_protocol_key = PROTOCOL_KEYS.contains(&key);
        let kind = self.kind_of_scalar(word.text);
        self.track_pair(word);
        let treatment = if in_envelope {
            self.level.label_treatment()
        } else if self.is_selected(word.start) {
            Treatment::Remove(SecretKind::Requested)
        } else if let Some(kind) = kind {
            Treatment::Remove(kind)
        } else if is_protocol_key {
            self.level.label_treatment()
        } else {
            Treatment::Text
        };
        self.search(word, treatment);
    }

    fn is_selected(&mut self, at: usize) -> bool {
        while self.selected.first().is_some_and(|span| span.end <= at) {
            self.selected = &self.selected[1..];
        }
        self.selected.first().is_some_and(|span| span.contains(&at))
    }

    /// Why the current member or element must be removed, judging by its key and those around it.
    fn kind_of_member(&mut self) -> Option<SecretKind> {
        let level = &self.level;
        if level.secret.is_some() {
            level.secret
        } else if level.secret_property.is_some() && EXAMPLE_KEYS.contains(&&*level.key) {
            level.secret_property
        } else if level.is_object {
            self.finder.kind_of_name(&level.key)
        } else {
            None
        }
    }

    /// The same for a string or number, which may also follow a flag in a list of arguments.
    fn kind_of_scalar(&mut self, text: &str) -> Option<SecretKind> {
        // In `"credentials": {"type": "basic", …}`, the type is no secret.
        let is_label =
            self.level.secret == Some(SecretKind::Named) && matches!(&*self.level.key, "type" | "action");
        let kind = if is_label { None } else { self.kind_of_member() };
        if self.level.is_object {
            return kind;
        }
        let is_flag_value = self.level.after_secret_flag && !text.starts_with("\"--");
        self.level.after_secret_flag = self.finder.rules.secrets && command::takes_secret(unquote(text));
        if kind.is_none() && is_flag_value { Some(SecretKind::Named) } else { kind }
    }

    /// Remembers the name and the value of what may turn out to be a pair.
    fn track_pair(&mut self, word: Word<'a>) {
        let level = &mut self.level;
        if level.is_object {
            match &*level.key {
                "name" | "key" | "Name" | "Key" => {
                    level.secret_pair = self.finder.kind_of_name(unquote(word.text))
                }
                "value" | "Value" => level.pair_value = Some(word),
                _ => {}
            }
        } else if let Some(length) = &mut level.row_length {
            *length += 1;
            match length {
                1 => level.secret_pair = self.finder.kind_of_name(unquote(word.text)),
                2 => level.pair_value = Some(word),
                _ => level.pair_value = None,
            }
        }
    }

    /// Replaces a value with one of the same type that says nothing.
    fn blank(&mut self, token: Token, word: Word<'_>) {
        let replacement = match token {
            Token::String | Token::Key => string::quote(WITHHELD),
            Token::Number => "0".to_owned(),
            _ => word.text.replace("true", "false"),
        };
        if replacement != word.text {
            self.replace(word, SecretKind::Value, replacement);
        }
    }

    fn replace(&mut self, word: Word<'_>, kind: SecretKind, replacement: String) {
        self.edits.push(Edit { range: word.start..word.start + word.text.len(), kind, replacement });
    }

    fn search(&mut self, word: Word<'_>, treatment: Treatment) {
        if word.text.starts_with('"') {
            self.search_string(word, treatment);
        } else {
            self.search_number(word, treatment);
        }
    }

    /// A placeholder cannot be part of a number, so the whole number becomes a string.
    fn search_number(&mut self, word: Word<'_>, treatment: Treatment) {
        let digits = word.text.as_bytes();
        let found = match treatment {
            Treatment::Remove(kind) => self.finder.remove_whole(digits, kind).pop(),
            Treatment::Text => {
                let mut edits = self.finder.in_text(digits).into_iter();
                edits.rfind(|edit| edit.kind == SecretKind::Requested || edit.range.len() == digits.len())
            }
            Treatment::Label => self.finder.by_patterns(digits).pop(),
            Treatment::ProtocolLabel => None,
        };
        if let Some(edit) = found {
            self.replace(word, edit.kind, string::quote(&edit.replacement));
        }
    }

    fn search_string(&mut self, word: Word<'_>, treatment: Treatment) {
        let inner = unquote(word.text);
        let decoded = string::decode(inner);
        let text = decoded.as_bytes();
        let edits = match treatment {
            Treatment::Remove(kind) => self.finder.remove_whole(text, kind),
            Treatment::Text => self.finder.in_anything(text, self.nesting + 1),
            Treatment::Label => {
                let mut edits = self.finder.by_patterns(text);
                edits.extend(self.finder.in_protocol_word(text));
                edits
            }
            Treatment::ProtocolLabel => self.finder.in_protocol_word(text),
        };
        if edits.is_empty() {
            return;
        }
        let view = View::of_string(inner);
        let after_quote = word.start + 1;
        for edit in edits {
            self.edits.push(view.to_source(edit, string::escape).shifted(after_quote));
        }
    }
}

/// A string's text without its quotes, of which the last may have been cut off.
fn unquote(text: &str) -> &str {
    match text.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').unwrap_or(rest),
        None => text,
    }
}
