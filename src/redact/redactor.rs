//! Applies the rules to each kind of record.

use super::edit::{self, Edit};
use super::finder::Finder;
use super::{PLACEHOLDER_START, Rules, SecretKind, WITHHELD, command, private_key};
use crate::json::{Json, JsonBuf};
use crate::protocol::{header, message, routing, sse};
use foldhash::HashMap;
use mcpcap::{Body, Channel, Exit, Header, Payload, PayloadFlags, Record, Start};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    CommandLine,
    Environment,
    Url,
    Header,
    FromClient,
    FromServer,
    Stderr,
    Note,
}

/// How often each kind of thing was removed in each place.
pub type Removals = BTreeMap<(SecretKind, Place), usize>;

pub struct Redactor {
    finder: Finder,
    pub removals: Removals,
    /// For each channel, whether its last line was part of a private key.
    inside_key: [bool; 3],
    /// Request heads that wait for their bodies.
    held: HashMap<u64, Record<'static>>,
    highest_seen: u32,
}

pub fn exchange_of(body: &Body<'_>) -> u64 {
    match body {
        Body::Payload(payload) => payload.stream.exchange,
        Body::RequestHead(head) => head.exchange,
        Body::ResponseHead(head) => head.exchange,
        Body::Sse(block) => block.exchange,
        Body::End(end) => end.stream.exchange,
        _ => 0,
    }
}

fn mirrors_argument(name: &str) -> bool {
    name.starts_with("mcp-param-") || name == "mcp-name"
}

impl Redactor {
    pub fn new(rules: Rules) -> Self {
        Self {
            finder: Finder::new(rules),
            removals: Removals::new(),
            inside_key: [false; 3],
            held: HashMap::default(),
            highest_seen: 0,
        }
    }

    /// For a second pass, which knows every value from the start and reuses no earlier placeholder.
    pub fn start_over(&mut self, structure_only: bool) {
        self.finder.rules.structure_only = structure_only;
        (self.finder.numbers_taken, self.inside_key) = (self.highest_seen, [false; 3]);
        self.removals.clear();
    }

    /// For a single pass. A head that mirrors arguments is held until its body has shown which go.
    pub fn pass(&mut self, mut record: Record<'_>, mut emit: impl FnMut(&Record<'_>)) {
        let exchange = exchange_of(&record.body);
        if matches!(&record.body, Body::RequestHead(head) if head.headers.iter().any(|header| mirrors_argument(&header.0)))
        {
            self.held.insert(exchange, record.into_owned());
            return;
        }
        self.redact(&mut record);
        if let Some(mut head) = self.held.remove(&exchange) {
            self.redact(&mut head);
            emit(&head);
        }
        emit(&record);
    }

    /// A payload must be a whole frame.
    pub fn redact(&mut self, record: &mut Record<'_>) {
        match &mut record.body {
            Body::Payload(payload) => self.payload(payload),
            Body::Start(start) => self.start(start),
            Body::RequestHead(head) => {
                self.text(&mut head.url, Place::Url);
                self.headers(&mut head.headers);
            }
            Body::ResponseHead(head) => self.headers(&mut head.headers),
            Body::Sse(block) => {
                let edited = self.edit(&block.bytes, Place::FromServer, |finder| {
                    finder.in_event(&block.bytes, Finder::in_line)
                });
                edited.into_iter().for_each(|edited| block.bytes = edited.into());
            }
            Body::End(end) => self.text(&mut end.detail, Place::Note),
            Body::Gap(gap) => self.text(&mut gap.reason, Place::Note),
            Body::Exit(Exit::NotStarted { reason: words, .. }) | Body::Comment(words) => {
                self.text(words, Place::Note)
            }
            _ => {}
        }
    }

    pub fn message(&mut self, message: Json<'_>) -> Option<JsonBuf> {
        let bytes = message.text().as_bytes();
        let edited = self.edit(bytes, Place::FromServer, |finder| finder.in_line(bytes));
        edited.as_deref().map_or(Some(message), Json::from_bytes).map(Json::to_buf)
    }

    /// Gives `None` if nothing changes.
    fn edit(
        &mut self,
        bytes: &[u8],
        place: Place,
        find: impl Fn(&mut Finder) -> Vec<Edit>,
    ) -> Option<Vec<u8>> {
        let known = self.finder.known.count();
        let mut edits = find(&mut self.finder);
        if self.finder.known.count() > known {
            edits = find(&mut self.finder);
        }
        edit::merge(&mut edits);
        edits.iter().for_each(|edit| *self.removals.entry((edit.kind, place)).or_default() += 1);
        (!edits.is_empty()).then(|| edit::apply(bytes, &edits))
    }

    fn edit_text(&mut self, text: &mut String, place: Place, find: impl Fn(&mut Finder, &[u8]) -> Vec<Edit>) {
        self.note_placeholders(text.as_bytes());
        if let Some(edited) = self.edit(text.as_bytes(), place, |finder| find(finder, text.as_bytes())) {
            *text = String::from_utf8_lossy(&edited).into_owned();
        }
    }

    fn text(&mut self, text: &mut String, place: Place) {
        self.edit_text(text, place, |finder, bytes| finder.in_field(bytes));
    }

    fn note_placeholders(&mut self, bytes: &[u8]) {
        let rests = memchr::memmem::find_iter(bytes, PLACEHOLDER_START)
            .filter_map(|at| bytes[at + PLACEHOLDER_START.len()..].strip_prefix(b"-"));
        let numbers = rests.filter_map(|rest| {
            str::from_utf8(rest[..rest.len().min(10)].split(|&byte| byte == b']').next()?).ok()?.parse().ok()
        });
        self.highest_seen = numbers.fold(self.highest_seen, u32::max);
    }

    fn start(&mut self, start: &mut Start) {
        let mut previous = String::new();
        for word in &mut start.command {
            let announced = std::mem::replace(&mut previous, word.clone());
            let kind = announced.strip_prefix('-').filter(|_| !word.starts_with("--")).and_then(|flag| {
                match self.finder.kind_of_name(flag) {
                    Some(SecretKind::Named) if !command::takes_secret(&announced) => None,
                    kind => kind,
                }
            });
            match kind {
                Some(kind) => self.edit_text(word, Place::CommandLine, |finder, bytes| {
                    Vec::from_iter(finder.remove_whole(bytes, kind))
                }),
                None => self.text(word, Place::CommandLine),
            }
        }
        self.edit_text(&mut start.label, Place::CommandLine, Finder::in_protocol_word);
        start.target.iter_mut().for_each(|url| self.text(url, Place::Url));
        start
            .directory
            .iter_mut()
            .chain(&mut start.path)
            .for_each(|text| self.text(text, Place::Environment));
        start
            .variables
            .iter_mut()
            .for_each(|name| self.edit_text(name, Place::Environment, Finder::in_protocol_word));
    }

    fn headers(&mut self, headers: &mut [Header]) {
        let names_resource = header(headers, "mcp-method") == Some("resources/read");
        for (name, value) in headers {
            let kind = self.finder.kind_of_name(name.strip_prefix("mcp-param-").unwrap_or(name));
            let is_value = name.starts_with("mcp-param-") || name == "mcp-name" && names_resource;
            let mut plain =
                if mirrors_argument(name) { routing::decode(value).into_owned() } else { value.clone() };
            let before = plain.clone();
            self.edit_text(&mut plain, Place::Header, |finder, bytes| match kind {
                _ if is_value && finder.rules.structure_only => Vec::from_iter(dropped(bytes)),
                Some(kind) => Vec::from_iter(finder.remove_whole(bytes, kind)),
                None if is_value && finder.known.number(bytes).is_some() => {
                    Vec::from_iter(finder.remove_whole(bytes, SecretKind::Repeat))
                }
                None if matches!(
                    name.as_str(),
                    "accept" | "content-type" | "mcp-method" | "mcp-protocol-version"
                ) =>
                {
                    Vec::new()
                }
                None => finder.in_field(bytes),
            });
            if plain != before {
                *value = if mirrors_argument(name) { routing::encode(&plain).into_owned() } else { plain };
            }
        }
    }

    fn payload(&mut self, payload: &mut Payload<'_>) {
        let (channel, bytes) = (payload.stream.channel, &*payload.bytes);
        let place = [Place::FromClient, Place::FromServer, Place::Stderr][channel as usize];
        if payload.flags.contains(PayloadFlags::REDACTED) {
            self.note_placeholders(bytes);
        }
        let is_key_line =
            std::mem::take(&mut self.inside_key[channel as usize]) && private_key::could_continue(bytes);
        self.inside_key[channel as usize] = self.finder.rules.secrets
            && (is_key_line || private_key::ends_with_label(bytes))
            && !private_key::has_end_marker(bytes);
        let in_content = |finder: &mut Finder, content: &[u8]| match () {
            () if finder.rules.structure_only
                && (channel == Channel::Stderr || message::all_in(content).is_empty()) =>
            {
                Vec::from_iter(dropped(content))
            }
            () if is_key_line => {
                Vec::from_iter(finder.remove_whole(content.trim_ascii_end(), SecretKind::PrivateKey))
            }
            () => finder.in_line(content),
        };
        let edited = self.edit(bytes, place, |finder| match payload.flags.contains(PayloadFlags::SSE) {
            true if sse::Event::parse(bytes).name == b"endpoint" => finder.in_event(bytes, Finder::in_text),
            true => finder.in_event(bytes, in_content),
            false => in_content(finder, bytes),
        });
        let tail = (!payload.tail.is_empty()).then(|| closing_members(&payload.tail));
        if let Some(edited) = edited {
            payload.flags |= PayloadFlags::REDACTED;
            payload.original_size.get_or_insert(payload.bytes.len() as u64);
            payload.bytes = edited.into();
        }
        tail.into_iter().for_each(|tail| payload.tail = tail.into());
    }
}

/// All of a text but its line end.
fn dropped(text: &[u8]) -> Option<Edit> {
    let range = 0..text.trim_ascii_end().len();
    (!range.is_empty()).then(|| Edit { range, kind: SecretKind::Value, replacement: WITHHELD.to_owned() })
}

/// The last bytes of a cut message may begin inside a secret, so only its id is kept of them.
fn closing_members(tail: &[u8]) -> Vec<u8> {
    let closing = crate::protocol::peek::closing_members(tail);
    let id = Json::parse(&closing).ok().and_then(|closing| closing.get("id"));
    id.map(|id| format!(",\"id\":{}}}", id.text()).into_bytes()).unwrap_or_default()
}
