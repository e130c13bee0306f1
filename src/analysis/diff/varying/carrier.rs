//! Learns which values of a result the client sent back later, and what stands for them in another session.

use super::ids;
use super::pieces::{Piece, texts_of};
use super::source::{self, Place, Source, nouns};
use crate::analysis::diff::{Ignore, Sides};
use crate::json::{DEPTH_LIMIT, Json, JsonBuf, Type, hash_of, string};
use crate::protocol::message;
use crate::session::{CallId, Reply, Session, Side};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

/// The most results that are remembered for one number or word, since many may hold it.
const SOURCE_LIMIT: usize = 16;

/// The calls that had some piece in their params.
struct Sent {
    first: CallId,
    last: CallId,
}

/// The values that were carried from a result into a later call, and differed between the sessions.
#[derive(Default)]
pub struct Carried {
    pub(super) pairs: HashSet<(String, String)>,
    /// Where the server gave them out.
    pub(super) places: HashSet<Place>,
}

#[derive(Default)]
pub struct Carrier {
    /// By the hash of each piece of the client's params.
    sent: HashMap<u64, Sent>,
    sources: HashMap<String, Vec<Source>>,
    pub carried: Carried,
}

/// Where in a result the search for sources stands.
struct Position<'a> {
    call: CallId,
    tool: &'a str,
    /// The hash of each key and value in the call's params.
    params: HashSet<u64>,
    keys: Vec<&'a str>,
}

impl Carrier {
    /// `earlier` is the session whose calls are to be matched, or made again.
    pub fn new(earlier: &Session) -> Result<Self> {
        let mut carrier = Self::default();
        let mut payloads = earlier.payloads();
        for (id, call) in earlier.calls() {
            if call.from != Side::Client || call.method.is_opening() {
                continue;
            }
            payloads.with_json(call.request_ref(), |request| {
                for (key, value) in leaves(message::params(request)) {
                    carrier.note_sent(Piece::whole(&text_of(value), &key), id);
                }
                Some(())
            })?;
        }
        Ok(carrier)
    }

    fn note_sent(&mut self, piece: Piece<'_>, call: CallId) {
        if ids::may_be_id(piece.text) {
            self.sent.entry(hash_of(piece.text)).or_insert(Sent { first: call, last: call }).last = call;
        }
        for part in piece.parts() {
            // Most words of a long text are none of our business.
            if part.text.contains(|letter: char| letter.is_ascii_digit()) || ids::is_distinctive(part.text) {
                self.note_sent(part, call);
            }
        }
    }

    /// Learns from the reply to a call of the earlier session, and the result that the later one got for it.
    pub fn learn(&mut self, earlier: &Session, call: CallId, later: Json<'_>) -> Result<()> {
        let mut payloads = earlier.payloads();
        let Some(params) = payloads.params(call)? else { return Ok(()) };
        let recorded = payloads.with_reply(call, |reply| Ignore::default().reply(reply))?;
        let Some(before) = recorded.as_ref().and_then(|reply| reply.get("result")) else { return Ok(()) };
        let later = Ignore::default().reply(Reply::Result(later));

        let tool = earlier.call_name(&earlier[call]);
        let params =
            leaves(params.json()).iter().map(|(key, value)| hash_of((key, text_of(*value)))).collect();
        let mut position = Position { call, tool, params, keys: Vec::new() };
        self.learn_values(Sides { before, after: &later["result"] }, &mut position);
        Ok(())
    }

    fn learn_values<'a>(&mut self, values: Sides<&'a Value>, position: &mut Position<'a>) {
        match (values.before, values.after) {
            (Value::Object(before), Value::Object(after)) => {
                let mut added = after.iter().filter(|(key, _)| !before.contains_key(*key));
                for (key, before) in before {
                    // An id may be a key too.
                    let after = if let Some(after) = after.get(key) {
                        after
                    } else if ids::is_distinctive(key)
                        && let Some((later_key, after)) = added.next()
                    {
                        self.learn_piece(Piece::whole(key, ""), later_key, position);
                        after
                    } else {
                        continue;
                    };
                    position.keys.push(key);
                    self.learn_values(Sides { before, after }, position);
                    position.keys.pop();
                }
            }
            (Value::Array(before), Value::Array(after)) => {
                for (before, after) in before.iter().zip(after) {
                    self.learn_values(Sides { before, after }, position);
                }
            }
            _ => {
                let Some(texts) = texts_of(values) else { return };
                let key = position.keys.last().copied().unwrap_or_default();
                self.learn_piece(Piece::whole(&texts.before, key), &texts.after, position);
            }
        }
    }

    fn learn_piece(&mut self, before: Piece<'_>, after: &str, position: &Position<'_>) {
        if self.is_given_out(before, position) && ids::have_one_shape(before.text, after) {
            self.add_source(before, after, position);
        }
        for (before, after) in before.parts_beside(after) {
            self.learn_piece(before, after, position);
        }
    }

    /// True if a later call sends this piece of a result, and the result does not just repeat it.
    fn is_given_out(&self, piece: Piece<'_>, position: &Position<'_>) -> bool {
        let Some(sent) = self.sent.get(&hash_of(piece.text)) else { return false };
        if sent.last <= position.call {
            return false;
        }
        if ids::is_distinctive(piece.text) {
            return sent.first > position.call && !self.sources.contains_key(piece.text);
        }
        !position.params.contains(&hash_of((piece.label, piece.text)))
    }

    fn add_source(&mut self, before: Piece<'_>, after: &str, position: &Position<'_>) {
        let key = position.keys.last().copied().unwrap_or_default();
        let place = Place::new(position.tool, key, before.label);
        let sources = self.sources.entry(before.text.to_owned()).or_default();
        if sources.len() == SOURCE_LIMIT {
            // The first is likely to be the one that made it.
            sources.remove(1);
        }
        let topics = nouns(&format!("{} {} {}", position.tool, position.keys.join(" "), before.label));
        sources.push(Source { counterpart: after.to_owned(), label: before.label.to_owned(), topics, place });
    }

    /// The params of a call of the earlier session, with the later session's values in them.
    pub fn translate(&mut self, params: Json<'_>) -> JsonBuf {
        let tool = params.str_at(&["name"]).unwrap_or_default();
        let mut translated = String::new();
        let mut end = 0;
        for (key, value) in leaves(params) {
            let old = text_of(value);
            let new = self.translate_piece(Piece::whole(&old, &key), &tool);
            if new == old {
                continue;
            }
            let span = params.span_of(value);
            let is_number = value.kind() == Type::Number && Json::parse(&new).is_ok();
            translated += &params.text()[end..span.start];
            translated += &if is_number { new } else { string::quote(&new) };
            end = span.end;
        }
        translated += &params.text()[end..];
        Json::parse(&translated).unwrap_or(params).to_buf()
    }

    fn translate_piece(&mut self, piece: Piece<'_>, tool: &str) -> String {
        if let Some(source) = self.sources.get(piece.text).and_then(|all| source::likeliest(all, piece, tool))
        {
            if source.counterpart != piece.text {
                self.carried.pairs.insert((piece.text.to_owned(), source.counterpart.clone()));
                self.carried.places.insert(source.place);
            }
            return source.counterpart.clone();
        }
        let parts = if self.sources.is_empty() { Vec::new() } else { piece.parts() };
        if parts.is_empty() {
            return piece.text.to_owned();
        }
        parts.into_iter().map(|part| self.translate_piece(part, tool)).collect()
    }
}

/// The strings and numbers in a request's params, in order, each with the key of the nearest member.
fn leaves(params: Json<'_>) -> Vec<(String, Json<'_>)> {
    let mut leaves = Vec::new();
    for (key, value) in params.members().filter(|(key, _)| key != "name" && key != "_meta") {
        add_leaves(&key, value, 0, &mut leaves);
    }
    leaves
}

fn add_leaves<'a>(key: &str, value: Json<'a>, depth: usize, leaves: &mut Vec<(String, Json<'a>)>) {
    if matches!(value.kind(), Type::String | Type::Number) {
        leaves.push((key.to_owned(), value));
    } else if depth < DEPTH_LIMIT {
        for (key, member) in value.members() {
            add_leaves(&key, member, depth + 1, leaves);
        }
        for element in value.elements() {
            add_leaves(key, element, depth + 1, leaves);
        }
    }
}

fn text_of(leaf: Json<'_>) -> String {
    leaf.as_str().map_or_else(|| leaf.text().to_owned(), String::from)
}
