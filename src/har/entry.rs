//! One request and its response, with the habits of the HAR's writer undone.

use super::file::{self, Number, Pair};
use crate::json::Json;
use crate::protocol::{EVENT_STREAM, header, sse};
use crate::redact::{WITHHELD, names};
use crate::traffic::{Address, Request};
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Datelike, Utc};
use encoding_rs::WINDOWS_1252;
use mcpcap::Header;
use std::time::Duration;

/// Longer phases are taken for this long, which keeps sums of times in range.
const PHASE_LIMIT: Duration = Duration::from_hours(365 * 24);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Chromium,
    Mitmproxy,
    Other,
}

impl Writer {
    pub fn named(creator: &str) -> Self {
        match creator {
            "WebInspector" => Self::Chromium,
            _ if creator.starts_with("mitmproxy") => Self::Mitmproxy,
            _ => Self::Other,
        }
    }
}

pub struct Entry {
    pub method: String,
    pub address: Address,
    pub headers: Vec<Header>,
    /// `None` if the HAR lacks it.
    pub body: Option<Vec<u8>>,
    pub response: Option<Response>,
    /// Why it broke off, in the words of the HAR's writer.
    pub error: Option<String>,
    pub times: Times,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<Header>,
    /// `None` if the HAR lacks it.
    pub body: Option<Vec<u8>>,
    /// When each event of the body came. Few HARs say.
    pub event_times: Vec<DateTime<Utc>>,
}

#[derive(Clone, Copy)]
pub struct Times {
    pub sent: DateTime<Utc>,
    /// When the head of the response came.
    pub answered: DateTime<Utc>,
    pub ended: DateTime<Utc>,
}

impl Entry {
    /// `None` for a request that cannot matter, such as one for an image or a `data:` URL.
    pub fn parse(json: &str, writer: Writer) -> Result<Option<Self>> {
        let entry: file::Entry = serde_json::from_str(json)?;
        if !entry.request.url.starts_with("http") || is_asset(&entry) {
            return Ok(None);
        }
        let address =
            Address::parse(&entry.request.url.replace(' ', "%20")).context("its URL is not valid")?;
        ensure!((1970..=9999).contains(&entry.started_date_time.year()), "its date is out of range");
        let times = times_of(&entry, writer);
        let method = entry.request.method.to_uppercase();
        let headers = headers_of(entry.request.headers);

        let body = bytes_of(entry.request.post_data.unwrap_or_default())?;
        let had_body = entry.request.body_size.0 > 0.0 || content_length(&headers) > Some(0);
        let body = if body.is_empty() && had_body { None } else { Some(body) };

        let mut response = entry.response.unwrap_or_default();
        let error = response.error.take().map(|error| error.0).filter(|error| !error.is_empty());
        let response = Response::of(response, &method, &entry.events, writer)?;
        Ok(Some(Self { method, address, headers, body, response, error, times }))
    }

    pub fn request(&self) -> Request<'_> {
        let body = self.body.as_deref().unwrap_or_default();
        Request { method: &self.method, address: &self.address, headers: &self.headers, body }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    pub fn has_credentials(&self) -> bool {
        self.header("authorization").is_some() || self.header("cookie").is_some()
    }

    /// False if it has none of those that every client sends.
    pub fn has_all_headers(&self) -> bool {
        ["host", "user-agent", "accept", "content-type"].iter().any(|name| self.header(name).is_some())
    }

    pub fn status(&self) -> Option<u16> {
        Some(self.response.as_ref()?.status)
    }

    pub fn response_body(&self) -> Option<&[u8]> {
        self.response.as_ref()?.body.as_deref()
    }

    /// Where to POST, if it is the stream of HTTP+SSE.
    pub fn announced_endpoint(&self) -> Option<Address> {
        if !self.is_long_lived() {
            return None;
        }
        let first = sse::first_with_data(self.response_body()?)?;
        self.address.announced_by(&first)
    }

    /// Whether it opened a stream with GET, whose events the HAR lacks.
    pub fn is_unread_stream(&self) -> bool {
        self.is_long_lived() && self.response_body().is_none()
    }

    /// Whether it opened an event stream with GET.
    pub fn is_long_lived(&self) -> bool {
        self.method == "GET" && self.response.as_ref().is_some_and(Response::is_event_stream)
    }
}

impl Response {
    /// `None` if no response came.
    fn of(
        given: file::Response,
        method: &str,
        events: &[file::Event],
        writer: Writer,
    ) -> Result<Option<Self>> {
        let status @ 100.. = given.status.0 as u16 else { return Ok(None) };
        let content = given.content.unwrap_or_default();
        let mut headers = headers_of(given.headers);
        if headers.is_empty() {
            headers.extend(content.mime_type.clone().map(|name| ("content-type".to_owned(), name)));
        }
        let size = content.size.0 as usize;
        // A writer gives the size 0 to a stream that it did not keep.
        let had_body = match content_length(&headers) {
            Some(length) => length > 0,
            None => size > 0 || (status == 200 && matches!(method, "GET" | "POST")),
        };
        let is_text = content.encoding.is_none();
        let mut body = bytes_of(content)?;
        let mut response = Self { status, headers, body: None, event_times: Vec::new() };

        if writer != Writer::Other && is_text {
            body = undo_misreading(body, &response.headers);
        }
        // Firefox keeps only the first megabyte.
        if size > body.len() && !is_whole(&body) {
            body.clear();
        }
        // Nobody reads the body of a redirect or a 202.
        if !body.is_empty() || !had_body || matches!(status, 202 | 300..400) {
            response.body = Some(body);
        } else if !events.is_empty() {
            response.body = stream_of(events);
            let time_of = |event: &file::Event| DateTime::from_timestamp_micros((event.time.0 * 1e6) as i64);
            response.event_times = events.iter().map_while(time_of).collect();
        }
        Ok(Some(response))
    }

    pub fn is_event_stream(&self) -> bool {
        let media_type = header(&self.headers, "content-type").unwrap_or_default();
        self.status == 200 && media_type.to_lowercase().starts_with(EVENT_STREAM)
    }
}

/// These make up most of a page's HAR.
fn is_asset(entry: &file::Entry) -> bool {
    const KINDS: [&str; 6] = ["image/", "font/", "audio/", "video/", "css", "javascript"];
    let content = entry.response.as_ref().and_then(|response| response.content.as_ref());
    let media_type = content.and_then(|content| content.mime_type.as_deref()).unwrap_or_default();
    entry.request.method == "GET" && KINDS.iter().any(|kind| media_type.contains(kind))
}

fn times_of(entry: &file::Entry, writer: Writer) -> Times {
    let phase = |milliseconds: Number| {
        let seconds = milliseconds.0 / 1000.0;
        Duration::try_from_secs_f64(seconds).unwrap_or_default().min(PHASE_LIMIT)
    };
    let no_timings = file::Timings::default();
    let timings = entry.timings.as_ref().unwrap_or(&no_timings);
    // Chromium counts all the time of a request that got no response as blocked.
    let has_response = entry.response.as_ref().is_some_and(|response| response.status.0 > 0.0);
    let blocked = if has_response { phase(timings.blocked) } else { Duration::ZERO };
    let sent = entry.started_date_time + blocked;
    let mut waited = phase(timings.send) + phase(timings.wait);
    // mitmproxy connects before its entry starts, or while it waits.
    if writer != Writer::Mitmproxy {
        waited += phase(timings.dns) + phase(timings.connect);
    }
    let answered = sent + waited;
    if has_response && timings.wait.0 > 0.0 {
        return Times { sent, answered, ended: answered + phase(timings.receive) };
    }
    Times { sent, answered, ended: answered.max(entry.started_date_time + phase(entry.time)) }
}

fn headers_of(pairs: Vec<Pair>) -> Vec<Header> {
    let mut headers = Vec::new();
    for pair in pairs {
        let name = pair.name.0.to_lowercase();
        let mut value = pair.value.unwrap_or_default().0;
        if names::is_secret_parameter(&name) {
            value = with_our_mask(value);
        }
        // HTTP/2's pseudo-headers only repeat the method and the URL.
        if !name.starts_with(':') {
            headers.push((name, value));
        }
    }
    headers
}

/// A credential that someone has blanked out must not be taken for a placeholder that the client sent.
fn with_our_mask(value: String) -> String {
    let last_word = value.rsplit(' ').next().unwrap_or_default();
    let is_stars = last_word.len() > 2 && last_word.bytes().all(|byte| byte == b'*');
    let letters = last_word.trim_matches(|character: char| !character.is_alphabetic()).to_lowercase();
    if !is_stars && !matches!(letters.as_str(), "redacted" | "removed" | "hidden" | "masked") {
        return value;
    }
    format!("{}{WITHHELD}", &value[..value.len() - last_word.len()])
}

fn content_length(headers: &[Header]) -> Option<u64> {
    header(headers, "content-length")?.trim().parse().ok()
}

fn bytes_of(body: file::Body) -> Result<Vec<u8>> {
    let mut text = body.text.unwrap_or_default().0;
    if body.encoding.as_deref() == Some("base64") {
        text.retain(|character| !character.is_ascii_whitespace());
        return BASE64_STANDARD.decode(text).context("its body is not base64");
    }
    if !text.is_empty() {
        return Ok(text.into_bytes());
    }
    let mut form = form_urlencoded::Serializer::new(String::new());
    for pair in body.params.unwrap_or_default() {
        form.append_pair(&pair.name.0, &pair.value.unwrap_or_default().0);
    }
    Ok(form.finish().into_bytes())
}

/// Whether it ends where a JSON document or an event does. A short body is never cut.
fn is_whole(body: &[u8]) -> bool {
    const SHORT: usize = 1000;
    let ends_event = body.ends_with(b"\n\n") || body.ends_with(b"\r\n\r\n");
    body.len() < SHORT || ends_event || Json::from_bytes(body).is_some()
}

/// An event stream is always UTF-8. If it does not say so, mitmproxy reads it as Latin-1, and Chromium as
/// Windows-1252.
fn undo_misreading(text: Vec<u8>, headers: &[Header]) -> Vec<u8> {
    if text.is_ascii() || header(headers, "content-type") != Some(EVENT_STREAM) {
        return text;
    }
    let misread = String::from_utf8_lossy(&text);
    let as_latin_1: Result<Vec<u8>, _> = misread.chars().map(u8::try_from).collect();
    let (as_windows, _, is_impossible) = WINDOWS_1252.encode(&misread);
    let original = match as_latin_1 {
        Ok(bytes) => bytes,
        Err(_) if is_impossible => return text,
        Err(_) => as_windows.into_owned(),
    };
    if str::from_utf8(&original).is_ok() { original } else { text }
}

/// `None` if their data was removed.
fn stream_of(events: &[file::Event]) -> Option<Vec<u8>> {
    let mut stream = String::new();
    let mut last_id = "";
    for event in events {
        stream += &format!("event: {}\n", event.event_name);
        // An event without an id is listed with that of the one before it.
        if event.event_id != last_id {
            stream += &format!("id: {}\n", event.event_id);
            last_id = &event.event_id;
        }
        for line in event.data.as_ref()?.0.split('\n') {
            stream += &format!("data: {line}\n");
        }
        stream.push('\n');
    }
    Some(stream.into_bytes())
}
