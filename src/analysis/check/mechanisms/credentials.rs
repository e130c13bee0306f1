//! Which credentials a server returned, and which words that could be one its client sent.
//!
//! Only hashes are kept, so no report can show a secret.

use super::place::Place;
use crate::json::{Json, Token, hash_of, tokens};
use crate::redact::{PLACEHOLDER_START, Rules, names, text};
use crate::session::{Call, FrameId, ItemKind, Reply, Session, Side};
use crate::text::excerpt;
use anyhow::Result;
use chrono::{DateTime, Utc};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

/// The most words that are kept of a session, in each direction.
const WORD_LIMIT: usize = 5000;
/// A shorter word could be the same by chance.
const SHORTEST_WORD: usize = 12;

#[derive(Default, Serialize, Deserialize)]
pub struct Credentials {
    pub returned: Vec<Sighting>,
    pub sent: Vec<Sighting>,
}

/// One message, with the words that were first seen in it.
#[derive(Serialize, Deserialize)]
pub struct Sighting {
    pub hashes: Vec<u64>,
    /// The tool, or else the method.
    pub call: String,
    pub place: Place,
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub time: DateTime<Utc>,
}

impl Credentials {
    pub fn of(session: &Session) -> Result<Self> {
        let mut sent = Sightings::default();
        let mut returned = Sightings::default();
        let mut payloads = session.payloads();
        for (id, call) in session.calls() {
            let is_listing = ItemKind::listed_by(call.method).is_some();
            if call.from != Side::Client || call.method.is_opening() || is_listing {
                continue;
            }
            if let Some(params) = payloads.params(id)? {
                sent.add(words_sent(params.json()), session, call, call.request);
            }
            let Some(answer) = session.answer_frame(id) else { continue };
            let mut secrets = payloads.with_reply(id, secrets_returned)?.unwrap_or_default();
            // What the client sent first is not the server's own.
            secrets.retain(|hash| !sent.seen.contains(hash));
            returned.add(secrets, session, call, answer);
        }
        Ok(Self { returned: returned.list, sent: sent.list })
    }
}

#[derive(Default)]
struct Sightings {
    list: Vec<Sighting>,
    seen: HashSet<u64>,
}

impl Sightings {
    fn add(&mut self, mut hashes: Vec<u64>, session: &Session, call: &Call, frame: FrameId) {
        hashes.retain(|&hash| self.seen.len() < WORD_LIMIT && self.seen.insert(hash));
        if hashes.is_empty() {
            return;
        }
        self.list.push(Sighting {
            hashes,
            call: excerpt(session.call_name(call), 60).into_owned(),
            place: Place::of(session, frame),
            time: session.wall_time(session[frame].time),
        });
    }
}

/// The client may send a credential under any name, so every word that could be one counts.
fn words_sent(params: Json<'_>) -> Vec<u64> {
    let mut hashes = Vec::new();
    for (_, value) in params.members().filter(|(key, _)| key != "_meta" && key != "name") {
        for_each_string(value, |_, string| hashes.extend(random_words(string).map(hash_of)));
    }
    hashes
}

fn secrets_returned(reply: Reply<'_>) -> Vec<u64> {
    let rules = Rules { secrets: true, ..Rules::default() };
    let mut hashes = Vec::new();
    let mut add = |secret: &str| {
        if !secret.starts_with(PLACEHOLDER_START) {
            hashes.extend(random_words(secret).max_by_key(|word| word.len()).map(hash_of));
        }
    };
    let mut searched = HashSet::default();
    for_each_string(reply.member().1, |key, string| {
        if names::is_secret(key) {
            return add(string);
        }
        // The search is slow, and a result often has the same text in `content` and `structuredContent`.
        if random_words(string).next().is_none() || !searched.insert(hash_of(string)) {
            return;
        }
        for secret in text::find(string.as_bytes(), &rules) {
            add(string.get(secret.range).unwrap_or_default());
        }
    });
    hashes
}

/// Gives each string with the last key before it.
fn for_each_string(json: Json<'_>, mut visit: impl FnMut(&str, &str)) {
    let mut key = "";
    for (token, text) in tokens(json.text()) {
        if token == Token::Key {
            key = text.trim_matches('"');
        } else if token == Token::String
            && text.len() > SHORTEST_WORD
            && let Some(string) = Json::parse(text).ok().and_then(Json::as_str)
        {
            visit(key, &string);
        }
    }
}

/// The stretches of text that no person would type as a word. Both sides are split in the same way, so a
/// secret is found whatever stands around it.
fn random_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric() && !"-_".contains(character));
    words.filter(|word| word.len() >= SHORTEST_WORD && looks_random(word))
}

fn looks_random(word: &str) -> bool {
    let has_digit = word.contains(|character: char| character.is_ascii_digit());
    has_digit || word.split(['-', '_']).any(|part| part.len() >= 20)
}
