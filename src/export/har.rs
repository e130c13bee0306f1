//! HAR 1.2: an entry for each HTTP exchange, or on stdio for each call.

use super::{Export, write_array};
use crate::protocol::header;
use crate::session::Payloads;
use crate::session::{CallId, FrameId, Kind, Session, Side, Status, Time};
use crate::text::units;
use anyhow::Result;
use mcpcap::{Header, MESSAGE_LIMIT, Transport};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use std::io::Write;

const UNSAFE_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Default)]
struct Half {
    headers: Vec<Header>,
    body: String,
}

#[derive(Default)]
struct Entry {
    frame: u64,
    method: String,
    url: String,
    /// 0 if no answer came.
    status: u16,
    request: Half,
    response: Half,
    began: Time,
    answered: Time,
    ended: Time,
}

pub fn write(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
    let (session, mut payloads) = (export.session, export.session.payloads());
    let encode = |entry: Entry, out: &mut Vec<u8>| Ok(serde_json::to_writer(out, &entry.json(session))?);
    write!(
        output,
        r#"{{"log":{{"version":"1.2","creator":{},"entries":"#,
        json!({"name": "mcpsnoop", "version": env!("CARGO_PKG_VERSION")})
    )?;
    if session.start.transport == Transport::Http {
        let all = session.frames_by_exchange();
        let exchanges = all.chunk_by(|&one, &next| session.exchange_id(one) == session.exchange_id(next));
        let selected =
            exchanges.filter(|frames| frames.iter().any(|frame| export.frames.binary_search(frame).is_ok()));
        write_array(output, b",\n", selected, |frames, out| {
            encode(of_exchange(session, frames, &mut payloads)?, out)
        })?;
    } else {
        write_array(output, b",\n", &export.calls, |&call, out| {
            encode(of_call(export, call, &mut payloads)?, out)
        })?;
    }
    Ok(output.write_all(b"}}\n")?)
}

fn of_call(
    &Export { session, timing, .. }: &Export<'_>,
    id: CallId,
    payloads: &mut Payloads<'_>,
) -> Result<Entry> {
    let call = &session[id];
    let mut half = |at: Option<crate::session::MessageRef>| {
        let message = at.map(|at| payloads.json(at)).transpose()?.flatten();
        let headers = Vec::from_iter(
            message.is_some().then(|| ("content-type".to_owned(), crate::transport::JSON.to_owned())),
        );
        anyhow::Ok(Half {
            headers,
            body: message.map(|message| message.json().text().to_owned()).unwrap_or_default(),
        })
    };
    let names = [session.start.label.as_str(), session.text(call.method)]
        .into_iter()
        .chain(call.tool.map(|tool| session.text(tool)));
    let began = session[call.request].time;
    let ended = began + session.duration(call, timing);
    Ok(Entry {
        frame: session.number(call.request),
        method: "POST".to_owned(),
        url: format!(
            "stdio://{}/{}",
            call.from.other().name(),
            utf8_percent_encode(&Vec::from_iter(names).join("/"), UNSAFE_IN_PATH)
        ),
        status: match call.status() {
            Status::Ok => 200,
            Status::Err => 500,
            Status::Pending | Status::Cancelled => 0,
        },
        request: half(Some(call.request_ref()))?,
        response: half(session.answer(id))?,
        began,
        answered: ended,
        ended,
    })
}

fn of_exchange(session: &Session, frames: &[FrameId], payloads: &mut Payloads<'_>) -> Result<Entry> {
    let mut entry = Entry {
        frame: session.number(frames[0]),
        ended: session[frames[frames.len() - 1]].time,
        ..Entry::default()
    };
    if let Some(exchange) = session.exchange_of(frames[0]) {
        let request = payloads.request_head(exchange)?;
        let host = header(&request.head.headers, "host").unwrap_or("localhost");
        entry.url = format!("http://{host}{}", request.head.url);
        entry.method = request.head.method;
        entry.request.headers = request.head.headers;
        entry.began = request.time;
        entry.answered = entry.ended;
        if let Some(response) = payloads.response_head(exchange)? {
            entry.status = response.head.status;
            entry.response.headers = response.head.headers;
            entry.answered = response.time;
        }
    }
    for &frame in frames.iter().filter(|&&frame| session[frame].kind != Kind::Event) {
        let half =
            if session[frame].from == Some(Side::Client) { &mut entry.request } else { &mut entry.response };
        if half.body.len() < MESSAGE_LIMIT {
            half.body += &String::from_utf8_lossy(&payloads.payload(frame)?.bytes);
        }
    }
    Ok(entry)
}

impl Half {
    fn json(&self) -> Value {
        let headers =
            Vec::from_iter(self.headers.iter().map(|(name, value)| json!({"name": name, "value": value})));
        json!({"httpVersion": "HTTP/1.1", "cookies": [], "headers": headers, "headersSize": -1, "bodySize": self.body.len()})
    }

    fn media(&self) -> &str {
        header(&self.headers, "content-type").unwrap_or("x-unknown")
    }
}

impl Entry {
    fn json(self, session: &Session) -> Value {
        let (mut request, mut response) = (self.request.json(), self.response.json());
        let pairs = self.url.split_once('?').into_iter().flat_map(|(_, query)| query.split('&')).map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            json!({"name": percent_decode_str(name).decode_utf8_lossy(), "value": percent_decode_str(value).decode_utf8_lossy()})
        });
        (request["queryString"], request["method"], request["url"]) =
            (pairs.collect(), self.method.into(), self.url.as_str().into());
        if !self.request.body.is_empty() {
            request["postData"] = json!({"mimeType": self.request.media(), "text": self.request.body});
        }
        let reason =
            hyper::StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        (response["status"], response["statusText"]) = (self.status.into(), reason.unwrap_or("").into());
        response["redirectURL"] = header(&self.response.headers, "location").unwrap_or("").into();
        response["content"] = json!({"size": self.response.body.len(), "mimeType": self.response.media(), "text": self.response.body});
        let (wait, receive) = (self.answered.since(self.began), self.ended.since(self.answered));
        json!({
            "startedDateTime": units::rfc3339(session.wall_time(self.began)),
            "time": units::milliseconds(wait + receive),
            "request": request,
            "response": response,
            "cache": {},
            "timings": {"send": 0, "wait": units::milliseconds(wait), "receive": units::milliseconds(receive)},
            "comment": format!("frame {}", self.frame),
        })
    }
}
