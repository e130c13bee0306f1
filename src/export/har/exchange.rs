//! Reads a request and its response from a session. A call on stdio is made to look like HTTP.

use crate::protocol::{JSON, header, url};
use crate::session::{
    Call, CallId, FrameId, Kind, MessageRef, Outcome, Payloads, Session, Side, Time, Timing,
};
use anyhow::Result;
use mcpcap::{Header, MESSAGE_LIMIT, RequestHead};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const UNSAFE_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// The status that HAR gives a request without a response.
const NO_RESPONSE: u16 = 0;

#[derive(Default)]
pub struct HttpMessage {
    pub headers: Vec<Header>,
    pub body: String,
}

#[derive(Default)]
pub struct Exchange {
    /// The number of its first frame.
    pub frame: u64,
    pub method: String,
    pub url: String,
    pub status: u16,
    pub request: HttpMessage,
    pub response: HttpMessage,
    pub started: Time,
    /// When the head of the response came.
    pub answered: Time,
    pub ended: Time,
}

impl Exchange {
    pub fn of_call(payloads: &mut Payloads<'_>, id: CallId, timing: Timing) -> Result<Self> {
        let session = payloads.session();
        let call = &session[id];
        let started = session[call.request].time;
        let ended = started + session.duration(call, timing);
        let request = HttpMessage::of_json(payloads, call.request_ref())?;
        let response = match session.answer(id) {
            Some(answer) => HttpMessage::of_json(payloads, answer)?,
            None => HttpMessage::default(),
        };
        Ok(Self {
            frame: session.number(call.request),
            method: "POST".to_owned(),
            url: stdio_url(session, call),
            status: status_for(call.outcome()),
            request,
            response,
            started,
            answered: ended,
            ended,
        })
    }

    /// `frames` are those of one HTTP exchange, in order.
    pub fn of_frames(payloads: &mut Payloads<'_>, frames: &[FrameId]) -> Result<Self> {
        let session = payloads.session();
        let mut exchange = Self::default();
        if let (Some(&first), Some(&last)) = (frames.first(), frames.last()) {
            exchange.frame = session.number(first);
            exchange.ended = session[last].time;
            exchange.read_heads(payloads, first)?;
        }
        exchange.read_bodies(payloads, frames)?;
        Ok(exchange)
    }

    fn read_heads(&mut self, payloads: &mut Payloads<'_>, frame: FrameId) -> Result<()> {
        let Some(recorded) = payloads.session().exchange_of(frame) else { return Ok(()) };
        let request = payloads.request_head(recorded)?;
        self.url = whole_url(&request.head, payloads.session().start.target.as_deref());
        self.method = request.head.method;
        self.request.headers = request.head.headers;
        self.started = request.time;

        match payloads.response_head(recorded)? {
            Some(response) => {
                self.status = response.head.status;
                self.response.headers = response.head.headers;
                self.answered = response.time;
            }
            None => {
                self.status = NO_RESPONSE;
                self.answered = self.ended;
            }
        }
        Ok(())
    }

    fn read_bodies(&mut self, payloads: &mut Payloads<'_>, frames: &[FrameId]) -> Result<()> {
        let session = payloads.session();
        for &frame in frames {
            if session[frame].kind == Kind::Event {
                continue;
            }
            let body = match session[frame].from {
                Some(Side::Client) => &mut self.request.body,
                _ => &mut self.response.body,
            };
            // An event stream can be longer than memory.
            if body.len() < MESSAGE_LIMIT {
                let payload = payloads.payload(frame)?;
                body.push_str(&String::from_utf8_lossy(&payload.bytes));
            }
        }
        Ok(())
    }
}

impl HttpMessage {
    fn of_json(payloads: &mut Payloads<'_>, message: MessageRef) -> Result<Self> {
        let Some(body) = payloads.json(message)? else { return Ok(Self::default()) };
        let content_type = ("content-type".to_owned(), JSON.to_owned());
        Ok(Self { headers: vec![content_type], body: body.json().text().to_owned() })
    }
}

/// `stdio://RECEIVER/LABEL/METHOD/TOOL`, since network panels name a request by the end of its URL.
fn stdio_url(session: &Session, call: &Call) -> String {
    let mut path = format!("{}/{}", session.start.label, session.text(call.method));
    if let Some(tool) = call.tool {
        path.push('/');
        path.push_str(session.text(tool));
    }
    let receiver = call.from.other().name();
    format!("stdio://{receiver}/{}", utf8_percent_encode(&path, UNSAFE_IN_PATH))
}

fn status_for(outcome: Outcome) -> u16 {
    match outcome {
        Outcome::Ok | Outcome::Declined | Outcome::Unrecorded => 200,
        Outcome::Err => 500,
        Outcome::Cancelled | Outcome::TimedOut | Outcome::Pending | Outcome::InProgress => NO_RESPONSE,
    }
}

/// The URL as the client knew it. A reverse proxy has plain HTTP, whatever its server has.
fn whole_url(head: &RequestHead, target: Option<&str>) -> String {
    if url::origin(&head.url).is_some() {
        return head.url.clone();
    }
    let host = header(&head.headers, "host").unwrap_or("localhost");
    let with_tls = format!("https://{host}");
    let scheme = if target.and_then(url::origin) == Some(&with_tls) { "https" } else { "http" };
    format!("{scheme}://{host}{}", head.url)
}
