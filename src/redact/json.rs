//! Finds what to remove from JSON. It goes token by token, so that any depth and a cut end are fine.

use super::arguments::Arguments;
use super::columns::Columns;
use super::edit::Edit;
use super::finder::{Finder, Verdict};
use super::names::{self, Strength};
use super::siblings::{Siblings, Word};
use super::structure::{USER_DATA, Zone};
use super::view::View;
use super::{SecretKind, WITHHELD, values};
use crate::json::{Token, string, tokens};
use crate::protocol::meta;
use std::borrow::Cow;
use std::ops::Range;

/// Members whose values steer the protocol.
#[rustfmt::skip]
const PROTOCOL_KEYS: &[&str] = &[
    "type", "method", "mimeType", "role", "status", "resultType", "cacheScope", "protocolVersion", "level",
    "mode", "action", "code", "requestId", "required",
];
/// The keywords of a schema that hold values of the property that it describes.
const EXAMPLE_KEYS: &[&str] = &["default", "const", "examples", "example"];
/// The members that list a table's columns.
const HEADING_KEYS: &[&str] = &["columns", "fields", "header", "headers", "cols"];
/// A shorter word is searched as a key only when the user has given patterns.
const SHORTEST_SEARCHED_KEY: usize = 8;
/// A wider array is not taken for a table's row.
const ROW_LIMIT: usize = 200;

/// How a string or a number is searched, unless its name has it removed whole.
#[derive(Clone, Copy)]
enum Treatment {
    /// For whatever is in it.
    Text,
    /// It is a key, or a value such as a `type`, in the user's data. Chance matches stay.
    Label,
    /// It is a label that the protocol gives a meaning. Matches of the user's patterns stay too.
    ProtocolLabel,
    /// It is a resource's content in base64.
    Blob,
    /// It is an image or a sound in base64.
    Media,
    /// Not at all.
    Nothing,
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
    /// The verdict on a key around it, which holds for all values in it.
    inherited: Option<Verdict>,
    /// The verdict on the property that it is the schema of.
    of_property: Option<Verdict>,
    /// It is a call or a definition of a tool or a prompt, whose `name` is an id.
    names_tool: bool,
    /// Of an array, which may be a command.
    arguments: Arguments,
    siblings: Siblings<'a>,
    /// A `data` or `blob` that waits until the object's type is known.
    encoded: Option<(Word<'a>, Treatment)>,
    /// Its scalars, if it may be a table's heading or row.
    cells: Option<Vec<Word<'a>>>,
    /// The heading of the table in it, once that has been read.
    columns: Option<Columns>,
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
        // What is cut off is never closed.
        while !walk.outer.is_empty() {
            walk.close();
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
        let verdict = self.judge_member().filter(|&verdict| verdict != Verdict::Public);
        let parent = std::mem::take(&mut self.level);
        let is_object = bracket == "{";
        let is_schema = is_object && parent.holds_schemas && parent.inherited.is_none();
        let key = &*parent.key;
        let is_row = !parent.is_object && !self.outer.is_empty();
        let has_cells = !is_object && (is_row || HEADING_KEYS.contains(&key));
        self.level = Level {
            is_object,
            expects_key: is_object,
            key: if is_object { Cow::default() } else { parent.key.clone() },
            holds_schemas: !is_schema
                && matches!(key, "properties" | "$defs" | "definitions" | "inputRequests"),
            inherited: if is_schema { None } else { verdict },
            of_property: if is_schema { verdict } else { None },
            names_tool: self.nesting == 0 && matches!(key, "params" | "tools" | "prompts"),
            cells: has_cells.then(Vec::new),
            is_user_data: parent.is_user_data
                || USER_DATA.contains(&key)
                || matches!(key, "properties" | "required" | "_meta"),
            zone: if is_object { parent.zone.in_object(key) } else { parent.zone.in_array(key) },
            ..Level::default()
        };
        // What the protocol keeps in `_meta` is its own again.
        if key.starts_with(meta::PREFIX) {
            self.level.is_user_data = false;
        }
        self.outer.push(parent);
    }

    fn close(&mut self) {
        let closed = std::mem::replace(&mut self.level, self.outer.pop().unwrap_or_default());
        for (word, verdict) in closed.siblings.judged() {
            self.search(word, Some(verdict), Treatment::Nothing);
        }
        if let Some((word, treatment)) = closed.encoded {
            self.search(word, None, if closed.siblings.is_media { Treatment::Media } else { treatment });
        }
        if let Some(cells) = closed.cells {
            self.read_cells(&cells);
        } else if let Some(name) = closed.siblings.name
            && HEADING_KEYS.contains(&&*self.level.key)
        {
            // A column may be an object with a name.
            self.add_cell(Word { text: name, start: 0 });
        }
    }

    fn add_cell(&mut self, word: Word<'a>) {
        if let Some(cells) = &mut self.level.cells
            && cells.len() < ROW_LIMIT
        {
            cells.push(word);
        }
    }

    /// Reads an array that has just closed: a table's heading, its row, or a pair such as `["Cookie", …]`.
    fn read_cells(&mut self, cells: &[Word<'a>]) {
        let texts: Vec<&str> = cells.iter().map(|cell| unquote(cell.text)).collect();
        if self.level.is_object {
            self.level.columns = Columns::of_heading(&texts);
            return;
        }
        if let [name, _] = texts[..] {
            let verdict = self.finder.judge_name(name);
            if verdict > Some(Verdict::Public) {
                self.search(cells[1], verdict, Treatment::Nothing);
                self.level.columns.get_or_insert_default();
                return;
            }
        }
        let heading = self.outer.last().and_then(|table| table.columns.as_ref());
        let named_columns = heading.filter(|columns| columns.width() > 0 && columns.width() == texts.len());
        let Some(columns) = named_columns.or(self.level.columns.as_ref()) else {
            self.level.columns = Some(Columns::of_heading(&texts).unwrap_or_default());
            return;
        };
        if self.finder.rules.secrets {
            for index in columns.secrets_in(&texts) {
                self.search(cells[index], Some(Verdict::Secret(Strength::Password)), Treatment::Nothing);
            }
        }
    }

    fn visit_key(&mut self, word: Word<'a>) {
        self.level.expects_key = false;
        self.level.key = string::decode(unquote(word.text));
        let key = &*self.level.key;
        // The protocol's own keys are plain words, so one with a slash or a space is the user's.
        let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte));
        if is_plain && key.len() < SHORTEST_SEARCHED_KEY && self.finder.rules.values.is_empty() {
            return;
        }
        let treatment = if is_reserved(key) {
            Treatment::ProtocolLabel
        } else if is_plain {
            self.level.label_treatment()
        } else {
            Treatment::Label
        };
        self.search(word, None, treatment);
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
        if in_envelope {
            self.search(word, Some(Verdict::Public), self.level.label_treatment());
            return;
        }
        let treatment = if is_reserved(key) {
            Treatment::ProtocolLabel
        } else if PROTOCOL_KEYS.contains(&key) {
            self.level.label_treatment()
        } else if key == "blob" {
            Treatment::Blob
        } else {
            Treatment::Text
        };
        // In a lock file, `cookie` is a package.
        if key == "version" && values::is_version(unquote(word.text)) {
            self.level.inherited.take_if(|verdict| *verdict != Verdict::Requested);
        }
        let may_be_media = self.level.is_object && matches!(key, "data" | "blob");
        if self.level.is_object {
            self.level.siblings.add(&self.level.key, word, unquote(word.text), self.finder);
        }
        self.add_cell(word);
        if token == Token::Literal {
            return;
        }

        let verdict =
            if self.is_selected(word.start) { Some(Verdict::Requested) } else { self.judge_scalar(word) };
        if may_be_media && verdict.is_none() && self.level.encoded.is_none() {
            self.level.encoded = Some((word, treatment));
        } else {
            self.search(word, verdict, treatment);
        }
    }

    fn is_selected(&mut self, at: usize) -> bool {
        while self.selected.first().is_some_and(|span| span.end <= at) {
            self.selected = &self.selected[1..];
        }
        self.selected.first().is_some_and(|span| span.contains(&at))
    }

    /// The verdict on the current member or element, by its key and those around it.
    fn judge_member(&mut self) -> Option<Verdict> {
        let level = &self.level;
        if !level.is_object {
            return level.inherited;
        }
        let own = self.finder.judge_name(&level.key);
        match level.inherited {
            None if EXAMPLE_KEYS.contains(&&*level.key) => own.max(level.of_property),
            None if level.names_tool && level.key == "name" => own.max(Some(Verdict::Public)),
            // In `"credentials": {"type": "basic", …}`, the type is no secret.
            Some(Verdict::Secret(_)) if names::is_metadata(&level.key) => {
                Some(Verdict::Secret(Strength::Hint))
            }
            inherited => own.max(inherited),
        }
    }

    /// The same for a string or number, which may also be part of a command.
    fn judge_scalar(&mut self, word: Word<'_>) -> Option<Verdict> {
        let verdict = self.judge_member();
        if self.level.is_object || !self.finder.rules.secrets {
            return verdict;
        }
        let content = unquote(word.text);
        let Some(argument) = self.level.arguments.secret_in(content) else { return verdict };
        let of_argument = Some(Verdict::Secret(argument.strength));
        if argument.range.len() == content.len() || !word.text.starts_with('"') {
            return verdict.max(of_argument);
        }
        let start = word.start + 1 + argument.range.start;
        self.search_string(&content[argument.range], start, of_argument, Treatment::Nothing);
        verdict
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

    fn search(&mut self, word: Word<'_>, verdict: Option<Verdict>, treatment: Treatment) {
        if word.text.starts_with('"') {
            self.search_string(unquote(word.text), word.start + 1, verdict, treatment);
        } else if !matches!(word.text, "true" | "false" | "null") {
            self.search_number(word, verdict, treatment);
        }
    }

    /// A placeholder cannot be part of a number, so the whole number becomes a string.
    fn search_number(&mut self, word: Word<'_>, verdict: Option<Verdict>, treatment: Treatment) {
        let digits = word.text.as_bytes();
        let mut edits = match (self.finder.under_name(digits, verdict), treatment) {
            (Some(edits), _) => edits,
            (None, Treatment::ProtocolLabel | Treatment::Nothing) => Vec::new(),
            (None, Treatment::Label) => self.finder.by_patterns(digits),
            (None, _) => self.finder.in_text(digits),
        };
        edits.retain(|edit| edit.kind == SecretKind::Requested || edit.range.len() == digits.len());
        if let Some(edit) = edits.pop() {
            self.replace(word, edit.kind, string::quote(&edit.replacement));
        }
    }

    /// `inner` is a string's text between its quotes, or a part of that, which begins at `start`.
    fn search_string(&mut self, inner: &str, start: usize, verdict: Option<Verdict>, treatment: Treatment) {
        let decoded = string::decode(inner);
        let text = decoded.as_bytes();
        let edits = match (self.finder.under_name(text, verdict), treatment) {
            (Some(edits), _) => edits,
            (None, Treatment::Text) => self.finder.in_anything(text, self.nesting + 1),
            (None, Treatment::Label) => {
                let mut edits = self.finder.by_patterns(text);
                edits.extend(self.finder.in_protocol_word(text));
                edits
            }
            (None, Treatment::ProtocolLabel) => self.finder.in_protocol_word(text),
            (None, Treatment::Blob) => self.finder.in_base64(text, self.nesting + 1),
            (None, Treatment::Media) => self.finder.in_media(text, self.nesting + 1),
            (None, Treatment::Nothing) => Vec::new(),
        };
        if edits.is_empty() {
            return;
        }
        let view = View::of_string(inner);
        for edit in edits {
            self.edits.push(view.to_source(edit, string::escape).shifted(start));
        }
    }
}

/// True for a key that the protocol keeps for itself among the user's own in `_meta`.
fn is_reserved(key: &str) -> bool {
    key == "progressToken" || key.starts_with(meta::PREFIX)
}

/// A string's text without its quotes, of which the last may have been cut off.
fn unquote(text: &str) -> &str {
    match text.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').unwrap_or(rest),
        None => text,
    }
}
