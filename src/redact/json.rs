//! What is to be removed from JSON, token by token, so that neither depth nor a cut end matters.

use super::SecretKind;
use super::finder::Finder;
use super::structure::{OWN_DATA, Zone};
use super::view::{Edit, View};
use super::{WITHHELD, command};
use crate::json::{Json, Token, string, tokens};
use foldhash::HashMap;
use serde_json_path::PathElement;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

/// Members whose values steer the protocol.
#[rustfmt::skip]
const PROTOCOL_WORDS: &[&str] = &[
    "type", "method", "mimeType", "role", "status", "resultType", "cacheScope", "protocolVersion", "level", "mode",
    "action", "code", "requestId", "progressToken", "required", crate::protocol::meta::SUBSCRIPTION_ID,
];
/// The keywords of a schema that hold values of its property.
const EXAMPLES: &[&str] = &["default", "const", "examples", "example"];

/// How much of a string or number may go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Text,
    /// A key, or a value such as a `type`, in someone's own data: not what could be a coincidence.
    Label,
    /// The same where the protocol gives it a meaning: nor what the user's patterns match.
    Protocol,
}

/// An object or array that is open.
#[derive(Default)]
struct Level<'a> {
    is_object: bool,
    expects_key: bool,
    /// The key of the current member. In an array, that of the array.
    key: Cow<'a, str>,
    /// Its members are schemas or requests, and their keys only name what those ask for.
    holds_schemas: bool,
    /// Why all its values go.
    secret: Option<SecretKind>,
    /// It is the schema of a property whose values go.
    describes: Option<SecretKind>,
    /// Its last element was a flag such as `--token`.
    announced: Option<SecretKind>,
    /// It is a pair such as `{"name": "API_KEY", "value": …}`, whose `value` goes.
    named: Option<SecretKind>,
    value: Option<(usize, &'a str)>,
    /// How many scalars it has had, if it is an array in an array, as `["Cookie", …]` is.
    row_length: Option<usize>,
    /// Its keys are someone's own, and not the protocol's.
    is_data: bool,
    zone: Zone,
}

impl Level<'_> {
    fn role_of_labels(&self) -> Role {
        if self.is_data { Role::Label } else { Role::Protocol }
    }
}

impl Finder {
    /// The spans that the rules' paths select. A path may start at a message or at its member.
    pub(super) fn chosen_in(&self, json: Json<'_>) -> Vec<Range<usize>> {
        let mut chosen = BTreeMap::<usize, Range<usize>>::new();
        // A container is scanned once, and not once for each value in it that is chosen.
        let mut elements = HashMap::<usize, Vec<Json<'_>>>::default();
        let mut members = HashMap::<usize, HashMap<Cow<'_, str>, Json<'_>>>::default();
        let messages = json.elements().chain([json]).take_while(|_| !self.rules.paths.is_empty());
        for root in messages
            .flat_map(|message| [Some(message), message.get("params"), message.get("result")])
            .flatten()
        {
            let value = root.to_value();
            for found in self.rules.paths.iter().map(|path| path.query_located(&value)) {
                for location in found.locations() {
                    let inner = location.iter().try_fold(root, |holder, step| {
                        // What lies in a chosen value goes with it.
                        let at = Some(json.span_of(holder).start).filter(|at| !chosen.contains_key(at))?;
                        match step {
                            PathElement::Name(name) => {
                                members.entry(at).or_insert_with(|| holder.members().collect()).get(*name)
                            }
                            PathElement::Index(index) => {
                                elements.entry(at).or_insert_with(|| holder.elements().collect()).get(*index)
                            }
                        }
                        .copied()
                    });
                    chosen.extend(inner.map(|inner| json.span_of(inner)).map(|span| (span.start, span)));
                }
            }
        }
        chosen.into_values().collect()
    }

    pub(super) fn in_json(&mut self, text: &str, mut chosen: &[Range<usize>], nesting: usize) -> Vec<Edit> {
        let zone = if nesting == 0 && self.rules.structure_only { Zone::Outside } else { Zone::Kept };
        let has_patterns = !self.rules.values.is_empty();
        let is_data = has_patterns && (nesting > 0 || !text.contains("\"jsonrpc\""));
        let (mut level, mut outer) = (Level { zone, is_data, ..Level::default() }, Vec::new());
        let (mut edits, mut end) = (Vec::new(), 0);
        let message_depth = if nesting > 0 { 0 } else { 1 + usize::from(text.starts_with('[')) };
        for (token, word) in tokens(text) {
            let at = end;
            end += word.len();
            while chosen.first().is_some_and(|span| span.end <= at) {
                chosen = &chosen[1..];
            }
            // Only these three, since a line of a JSON log has its secrets at the same depth.
            let in_envelope = outer.len() == message_depth
                && nesting == 0
                && matches!(&*level.key, "jsonrpc" | "id" | "method");
            match (token, word) {
                (Token::Space, _) | (_, ":") => {}
                (_, ",") => level.expects_key = level.is_object,
                (_, "}" | "]") => {
                    let pair = level.value.zip(level.named);
                    edits.extend(pair.and_then(|((at, word), kind)| {
                        Some(self.in_scalar(word, Some(kind), Role::Text, nesting).pop()?.moved(at))
                    }));
                    level = outer.pop().unwrap_or_default();
                }
                (_, "{" | "[") => {
                    let mut inner = self.open(&level, word == "{");
                    inner.row_length = (word == "[" && !level.is_object && !outer.is_empty()).then_some(0);
                    outer.push(std::mem::replace(&mut level, inner));
                }
                (Token::Key | Token::String, _) if std::mem::take(&mut level.expects_key) => {
                    level.key = string::decode(inside(word));
                    if level.key.len() >= 8 || has_patterns {
                        edits.extend(
                            self.in_scalar(word, None, level.role_of_labels(), nesting)
                                .into_iter()
                                .map(|edit| edit.moved(at)),
                        );
                    }
                }
                _ if in_envelope
                    && (level.key == "jsonrpc" || level.key == "id" && token == Token::Number) => {}
                _ if level.zone.drops(&level.key) => {
                    edits.extend(blank(token, word).map(|edit| edit.moved(at)))
                }
                (Token::Literal, _) => {}
                _ => {
                    let is_chosen = !in_envelope && chosen.first().is_some_and(|span| span.contains(&at));
                    let is_label = in_envelope || PROTOCOL_WORDS.contains(&&*level.key);
                    let role = if is_label { level.role_of_labels() } else { Role::Text };
                    let kind = is_chosen
                        .then_some(SecretKind::Requested)
                        .or(self.kind_of_scalar(&mut level, word).filter(|_| !in_envelope));
                    self.note_pair(&mut level, at, word);
                    edits.extend(
                        self.in_scalar(word, kind, role, nesting).into_iter().map(|edit| edit.moved(at)),
                    );
                }
            }
        }
        edits
    }

    fn kind_of_member(&mut self, level: &Level<'_>) -> Option<SecretKind> {
        let example = level.describes.filter(|_| EXAMPLES.contains(&&*level.key));
        level.secret.or(example).or_else(|| level.is_object.then(|| self.kind_under(&level.key))?)
    }

    fn open<'a>(&mut self, holder: &Level<'a>, is_object: bool) -> Level<'a> {
        let kind = self.kind_of_member(holder);

        let is_schema = is_object && holder.holds_schemas && holder.secret.is_none();
        Level {
            is_object,
            expects_key: is_object,
            key: if is_object { Cow::default() } else { holder.key.clone() },
            holds_schemas: !is_schema
                && matches!(&*holder.key, "properties" | "$defs" | "definitions" | "inputRequests"),
            secret: kind.filter(|_| !is_schema),
            describes: kind.filter(|_| is_schema),
            is_data: holder.is_data
                || OWN_DATA.contains(&&*holder.key)
                || matches!(&*holder.key, "properties" | "required"),
            zone: holder.zone.under(&holder.key, is_object),
            ..Level::default()
        }
    }

    fn kind_of_scalar(&mut self, level: &mut Level<'_>, word: &str) -> Option<SecretKind> {
        let is_label = level.secret == Some(SecretKind::Named) && matches!(&*level.key, "type" | "action");
        let kind = self.kind_of_member(level).filter(|_| !is_label);
        if !level.is_object {
            let announced =
                (self.rules.secrets && command::takes_secret(inside(word))).then_some(SecretKind::Named);
            return kind.or(std::mem::replace(&mut level.announced, announced).filter(|_| !word.starts_with("\"--")));
        }
        kind
    }

    fn note_pair<'a>(&mut self, level: &mut Level<'a>, at: usize, word: &'a str) {
        level.row_length = level.row_length.map(|length| length + 1);
        match (level.row_length, if level.is_object { &*level.key } else { "" }) {
            (Some(1), _) | (_, "name" | "key" | "Name" | "Key") => {
                level.named = self.kind_under(inside(word))
            }
            (Some(2), _) | (_, "value" | "Value") => level.value = Some((at, word)),
            (Some(_), _) => level.value = None,
            _ => {}
        }
    }

    /// A string or a number, which goes whole if it has a `kind`.
    fn in_scalar(&mut self, word: &str, kind: Option<SecretKind>, role: Role, nesting: usize) -> Vec<Edit> {
        if !word.starts_with('"') {
            let found = match kind {
                Some(kind) => self.whole(word.as_bytes(), kind),
                None if role == Role::Protocol => None,
                None if role == Role::Label => self.by_patterns(word.as_bytes()).pop(),
                None => self
                    .in_text(word.as_bytes())
                    .into_iter()
                    .rfind(|edit| edit.kind == SecretKind::Requested || edit.range.len() == word.len()),
            };
            return Vec::from_iter(found.map(|edit| Edit {
                range: 0..word.len(),
                replacement: string::quote(&edit.replacement),
                ..edit
            }));
        }
        let decoded = string::decode(inside(word));
        let edits = match kind {
            Some(kind) => Vec::from_iter(self.whole(decoded.as_bytes(), kind)),
            None if role == Role::Protocol => self.in_protocol_word(decoded.as_bytes()),
            None if role == Role::Label => {
                let mut edits = self.by_patterns(decoded.as_bytes());
                edits.extend(self.in_protocol_word(decoded.as_bytes()));
                edits
            }
            None => self.in_anything(decoded.as_bytes(), nesting + 1),
        };
        if edits.is_empty() {
            return edits;
        }
        let view = View::of_string(inside(word));
        edits.into_iter().map(|edit| view.trace(edit, string::escape).moved(1)).collect()
    }
}

/// A string's text without its quotes, of which the last may have been cut off.
fn inside(word: &str) -> &str {
    word.strip_prefix('"').map_or(word, |rest| rest.strip_suffix('"').unwrap_or(rest))
}

fn blank(token: Token, word: &str) -> Option<Edit> {
    let replacement = match token {
        Token::String | Token::Key => string::quote(WITHHELD),
        Token::Number => "0".to_owned(),
        _ => word.replace("true", "false"),
    };
    (replacement != word).then_some(Edit { range: 0..word.len(), kind: SecretKind::Value, replacement })
}
