//! Applies the rules to each kind of record, and counts what it removes.

use super::arguments::Arguments;
use super::edit::{self, Edit};
use super::finder::{Finder, Scope, Verdict};
use super::text::private_key;
use super::{PLACEHOLDER_START, Rules, SecretKind, WITHHELD};
use crate::json::{Json, JsonBuf};
use crate::protocol::{header, message, peek, routing, sse};
use foldhash::HashMap;
use mcpcap::{Body, Channel, Exit, Header, Payload, PayloadFlags, Record, Start};
use memchr::memmem;
use std::collections::BTreeMap;

/// The most digits that a placeholder's number can have.
const NUMBER_LEN: usize = 10;

/// Where in a capture something was removed.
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

impl Place {
    fn of_channel(channel: Channel) -> Self {
        match channel {
            Channel::ClientToServer => Self::FromClient,
            Channel::ServerToClient => Self::FromServer,
            Channel::Stderr => Self::Stderr,
        }
    }
}

/// How often each kind of thing was removed in each place.
pub type Removals = BTreeMap<(SecretKind, Place), usize>;

/// What is known of a frame before it is redacted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prior {
    Unknown,
    /// Searched on its own, it has nothing to remove or to learn. It may still repeat a secret of another.
    Clean,
    /// The same, but it has ids to learn: random strings that are to stay in other frames too.
    HasIds,
}

/// For each channel, whether its last line left a private key open.
#[derive(Default)]
struct OpenKeys {
    from_client: bool,
    from_server: bool,
    stderr: bool,
}

impl OpenKeys {
    fn on(&mut self, channel: Channel) -> &mut bool {
        match channel {
            Channel::ClientToServer => &mut self.from_client,
            Channel::ServerToClient => &mut self.from_server,
            Channel::Stderr => &mut self.stderr,
        }
    }
}

pub struct Redactor {
    finder: Finder,
    pub removals: Removals,
    open_keys: OpenKeys,
    /// Request heads that wait for their bodies, by exchange.
    held_heads: HashMap<u64, Record<'static>>,
    /// The highest number of the placeholders that the input already had.
    highest_placeholder: u32,
    /// This is the first of two passes, whose edits are thrown away.
    is_learning: bool,
}

impl Redactor {
    pub fn new(rules: Rules) -> Self {
        Self {
            finder: Finder::new(rules),
            removals: Removals::new(),
            open_keys: OpenKeys::default(),
            held_heads: HashMap::default(),
            highest_placeholder: 0,
            is_learning: false,
        }
    }

    /// For a first pass, which only learns the secrets.
    pub fn learning(rules: Rules) -> Self {
        Self { is_learning: true, ..Self::new(rules) }
    }

    /// Prepares a second pass, which knows every secret from the start and reuses no number of the input's.
    pub fn start_second_pass(&mut self, structure_only: bool) {
        self.is_learning = false;
        self.finder.rules.structure_only = structure_only;
        self.finder.numbers_taken = self.highest_placeholder;
        self.open_keys = OpenKeys::default();
        self.removals.clear();
    }

    /// Redacts and emits a record when there is only one pass. A request head that mirrors arguments is
    /// held back until its body has shown which of them are secret.
    pub fn pass(&mut self, mut record: Record<'_>, mut emit: impl FnMut(&Record<'_>)) {
        let exchange = exchange_of(&record.body);
        if let Body::RequestHead(head) = &record.body
            && head.headers.iter().any(|(name, _)| mirrors_argument(name))
        {
            self.held_heads.insert(exchange, record.into_owned());
            return;
        }
        self.redact(&mut record);
        if let Some(mut head) = self.held_heads.remove(&exchange) {
            self.redact(&mut head);
            emit(&head);
        }
        emit(&record);
    }

    /// Searches a frame as if there were no other. It needs a learning redactor that is used for nothing else.
    pub fn screen(&mut self, payload: &Payload<'_>) -> Prior {
        let mut payload = payload.clone();
        self.redact_payload(&mut payload, Prior::Unknown);
        self.open_keys = OpenKeys::default();
        let prior = if !self.removals.is_empty() || self.finder.known.count() > 0 {
            Prior::Unknown
        } else if self.finder.knows_ids() {
            Prior::HasIds
        } else {
            return Prior::Clean;
        };
        self.removals.clear();
        self.finder.forget();
        prior
    }

    /// Like [`Self::redact`], but quicker if [`Self::screen`] has found the frame clean.
    pub fn redact_screened(&mut self, record: &mut Record<'_>, prior: Prior) {
        match &mut record.body {
            Body::Payload(payload) if !self.finder.rules.structure_only => {
                self.redact_payload(payload, prior)
            }
            _ => self.redact(record),
        }
    }

    /// A payload must be a whole frame, and not a fragment.
    pub fn redact(&mut self, record: &mut Record<'_>) {
        match &mut record.body {
            Body::Payload(payload) => self.redact_payload(payload, Prior::Unknown),
            Body::Start(start) => self.redact_start(start),
            Body::RequestHead(head) => {
                self.redact_field(&mut head.url, Place::Url);
                self.redact_headers(&mut head.headers);
            }
            Body::ResponseHead(head) => self.redact_headers(&mut head.headers),
            Body::Sse(block) => {
                let find = |finder: &mut Finder, bytes: &[u8]| finder.in_event(bytes, Finder::in_line);
                if let Some(edited) = self.edit(&block.bytes, Place::FromServer, find) {
                    block.bytes = edited.into();
                }
            }
            Body::End(end) => self.redact_field(&mut end.detail, Place::Note),
            Body::Gap(gap) => self.redact_field(&mut gap.reason, Place::Note),
            Body::Exit(Exit::NotStarted { reason, .. }) => self.redact_field(reason, Place::Note),
            Body::Comment(comment) => self.redact_field(comment, Place::Note),
            _ => {}
        }
    }

    /// A redacted copy of one message, or `None` if that would not be valid JSON.
    pub fn message(&mut self, message: Json<'_>) -> Option<JsonBuf> {
        match self.edit(message.text().as_bytes(), Place::FromServer, Finder::in_line) {
            Some(edited) => Json::from_bytes(&edited).map(Json::to_buf),
            None => Some(message.to_buf()),
        }
    }

    /// Applies the edits that `find` returns for `bytes`. Returns `None` if there are none.
    fn edit(
        &mut self,
        bytes: &[u8],
        place: Place,
        find: impl Fn(&mut Finder, &[u8]) -> Vec<Edit>,
    ) -> Option<Vec<u8>> {
        let known_before = self.finder.known.count();
        let mut edits = find(&mut self.finder, bytes);
        // A new secret may also stand before the place that gave it away.
        if self.finder.known.count() > known_before && self.finder.scope != Scope::NoRepeats {
            edits = find(&mut self.finder, bytes);
        }
        if edits.is_empty() {
            return None;
        }
        edit::merge(&mut edits);
        for edit in &edits {
            *self.removals.entry((edit.kind, place)).or_default() += 1;
        }
        Some(edit::apply(bytes, &edits))
    }

    fn edit_text(&mut self, text: &mut String, place: Place, find: impl Fn(&mut Finder, &[u8]) -> Vec<Edit>) {
        self.note_placeholders(text.as_bytes());
        if let Some(edited) = self.edit(text.as_bytes(), place, find) {
            *text = String::from_utf8_lossy(&edited).into_owned();
        }
    }

    fn redact_field(&mut self, text: &mut String, place: Place) {
        self.edit_text(text, place, Finder::in_field);
    }

    fn note_placeholders(&mut self, bytes: &[u8]) {
        for start in memmem::find_iter(bytes, PLACEHOLDER_START) {
            if let Some(number) = placeholder_number(&bytes[start..]) {
                self.highest_placeholder = self.highest_placeholder.max(number);
            }
        }
    }

    fn redact_start(&mut self, start: &mut Start) {
        self.redact_command(&mut start.command);
        self.edit_text(&mut start.label, Place::CommandLine, Finder::in_protocol_word);
        if let Some(url) = &mut start.target {
            self.redact_field(url, Place::Url);
        }
        if let Some(directory) = &mut start.directory {
            self.redact_field(directory, Place::Environment);
        }
        if let Some(path) = &mut start.path {
            self.redact_field(path, Place::Environment);
        }
        if let Some(client) = &mut start.client {
            self.edit_text(&mut client.name, Place::Environment, Finder::in_protocol_word);
        }
        for name in &mut start.variables {
            self.edit_text(name, Place::Environment, Finder::in_protocol_word);
        }
    }

    fn redact_command(&mut self, command: &mut [String]) {
        let mut arguments = Arguments::default();
        let mut previous = String::new();
        for word in command {
            let argument = arguments.secret_in(word).filter(|_| self.finder.rules.secrets);
            let is_requested =
                previous.starts_with('-') && self.finder.rules.has_key(&previous) && !word.starts_with("--");
            previous.clone_from(word);
            self.edit_text(word, Place::CommandLine, |finder, bytes| {
                if is_requested {
                    return finder.remove_whole(bytes, SecretKind::Requested);
                }
                let mut edits = finder.in_field(bytes);
                if let Some(argument) = &argument {
                    let found = finder
                        .under_name(&bytes[argument.range.clone()], Some(Verdict::Secret(argument.strength)));
                    edits.splice(..0, edit::shift_all(found.unwrap_or_default(), argument.range.start));
                }
                edits
            });
        }
    }

    fn redact_headers(&mut self, headers: &mut [Header]) {
        // In such a request `mcp-name` is a URI. In others it names a tool or a prompt.
        let reads_resource = header(headers, "mcp-method") == Some("resources/read");
        for (name, value) in headers {
            let is_argument = name.starts_with("mcp-param-") || (name == "mcp-name" && reads_resource);
            let find = |finder: &mut Finder, bytes: &[u8]| {
                if is_argument {
                    in_argument_header(finder, name, bytes)
                } else {
                    in_header(finder, name, bytes)
                }
            };
            if !mirrors_argument(name) {
                self.edit_text(value, Place::Header, find);
                continue;
            }
            let decoded = routing::decode(value).into_owned();
            let mut redacted = decoded.clone();
            self.edit_text(&mut redacted, Place::Header, find);
            if redacted != decoded {
                *value = routing::encode(&redacted).into_owned();
            }
        }
    }

    fn redact_payload(&mut self, payload: &mut Payload<'_>, prior: Prior) {
        if payload.flags.contains(PayloadFlags::REDACTED) {
            self.note_placeholders(&payload.bytes);
        }
        if !payload.tail.is_empty() {
            payload.tail = id_of_tail(&payload.tail).into();
        }
        let is_key_line = self.track_private_key(payload.stream.channel, &payload.bytes);
        let prior = if is_key_line { Prior::Unknown } else { prior };
        if let Some(scope) = self.scope_for(prior) {
            self.finder.scope = scope;
            self.edit_payload(payload, is_key_line);
            self.finder.scope = Scope::Everything;
        }
    }

    /// `None` if a search of the frame could find nothing.
    fn scope_for(&self, prior: Prior) -> Option<Scope> {
        if self.is_learning {
            return (prior != Prior::Clean).then_some(Scope::NoRepeats);
        }
        if prior == Prior::Unknown {
            return Some(Scope::Everything);
        }
        (self.finder.known.count() > 0).then_some(Scope::OnlyRepeats)
    }

    fn edit_payload(&mut self, payload: &mut Payload<'_>, is_key_line: bool) {
        let channel = payload.stream.channel;
        let bytes = &*payload.bytes;
        let in_content = |finder: &mut Finder, content: &[u8]| {
            if finder.rules.structure_only && is_free_text(channel, content) {
                drop_text(content)
            } else if is_key_line {
                finder.remove_whole(content.trim_ascii_end(), SecretKind::PrivateKey)
            } else {
                finder.in_line(content)
            }
        };
        let place = Place::of_channel(channel);
        let edited = if !payload.flags.contains(PayloadFlags::SSE) {
            self.edit(bytes, place, in_content)
        } else if sse::Event::parse(bytes).name == b"endpoint" {
            self.edit(bytes, place, |finder, block| finder.in_event(block, Finder::in_text))
        } else {
            self.edit(bytes, place, |finder, block| finder.in_event(block, in_content))
        };

        if let Some(edited) = edited {
            payload.flags |= PayloadFlags::REDACTED;
            payload.original_size.get_or_insert(payload.bytes.len() as u64);
            payload.bytes = edited.into();
        }
    }

    /// Returns true if the line continues a private key that an earlier line began.
    fn track_private_key(&mut self, channel: Channel, line: &[u8]) -> bool {
        let is_open = self.open_keys.on(channel);
        let continues_key = *is_open && private_key::could_continue(line);
        *is_open = self.finder.rules.secrets
            && (continues_key || private_key::ends_with_label(line))
            && !private_key::has_end_marker(line);
        continues_key
    }
}

/// The HTTP exchange that a record belongs to, or 0.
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

/// True for a header that repeats a part of the request's `params`, possibly in base64.
fn mirrors_argument(name: &str) -> bool {
    name.starts_with("mcp-param-") || name == "mcp-name"
}

/// Searches a header whose value is one of the call's arguments.
fn in_argument_header(finder: &mut Finder, name: &str, value: &[u8]) -> Vec<Edit> {
    if finder.rules.structure_only {
        return drop_text(value);
    }
    let argument = name.strip_prefix("mcp-param-").unwrap_or(name);
    let verdict = finder.judge_name(argument);
    if let Some(edits) = finder.under_name(value, verdict) {
        edits
    } else if finder.known.number(value).is_some() {
        finder.remove_whole(value, SecretKind::Repeat)
    } else {
        finder.in_field(value)
    }
}

fn in_header(finder: &mut Finder, name: &str, value: &[u8]) -> Vec<Edit> {
    // It names a tool or a prompt.
    let verdict = if name == "mcp-name" { Some(Verdict::Public) } else { finder.judge_name(name) };
    if let Some(edits) = finder.under_name(value, verdict) {
        edits
    } else if matches!(name, "accept" | "content-type" | "mcp-method" | "mcp-protocol-version") {
        Vec::new()
    } else {
        finder.in_field(value)
    }
}

/// The 7 of a text that starts with `[redacted-7]`.
fn placeholder_number(text: &[u8]) -> Option<u32> {
    let rest = text.strip_prefix(PLACEHOLDER_START.as_bytes())?.strip_prefix(b"-")?;
    let rest = &rest[..rest.len().min(NUMBER_LEN)];
    let digits = rest.split(|&byte| byte == b']').next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

fn is_free_text(channel: Channel, content: &[u8]) -> bool {
    channel == Channel::Stderr || message::all_in(content).is_empty()
}

/// Removes all of a text but its line end, without learning it as a secret.
fn drop_text(text: &[u8]) -> Vec<Edit> {
    let length = text.trim_ascii_end().len();
    if length == 0 {
        return Vec::new();
    }
    vec![Edit { range: 0..length, kind: SecretKind::Value, replacement: WITHHELD.to_owned() }]
}

/// The last bytes of a cut message may begin inside a secret, so only the message's id is kept of them.
fn id_of_tail(tail: &[u8]) -> Vec<u8> {
    let members = peek::closing_members(tail);
    match Json::parse(&members).ok().and_then(|members| members.get("id")) {
        Some(id) => format!(",\"id\":{}}}", id.text()).into_bytes(),
        None => Vec::new(),
    }
}
