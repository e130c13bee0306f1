//! Gathers lines that are no messages into the faults they are, and finds the call that each cost.

use super::evidence::Evidence;
use super::findings::Sink;
use super::{Check, rules};
use crate::json::{Cursor, Json};
use crate::protocol::sse;
use crate::session::{CallId, FrameFlags, FrameId, Kind, Side, State};
use anyhow::Result;
use foldhash::HashMap;
use regex::bytes::Regex;
use std::sync::LazyLock;

/// The most bytes of lines that are tried as one message.
const JOIN_LIMIT: usize = 16 << 20;

pub struct Flaw {
    pub bytes: Vec<u8>,
    pub lines: usize,
    /// `stdout`, `stdin` or an HTTP body.
    pub place: &'static str,
    pub wrapping: Wrapping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapping {
    Line,
    Body,
    Event,
    UnfinishedEvent,
    DatalessEvent,
}

impl Wrapping {
    fn of(evidence: &Evidence<'_>, frame: FrameId) -> Self {
        if evidence.session.exchange_id(frame).is_none() {
            return Self::Line;
        }
        match evidence.event_block(frame) {
            None => Self::Body,
            Some(block) if sse::has_lost_data(&block) => Self::DatalessEvent,
            Some(_) if evidence.session[frame].flags.contains(FrameFlags::UNFINISHED) => {
                Self::UnfinishedEvent
            }
            Some(_) => Self::Event,
        }
    }
}

impl Flaw {
    pub fn json(&self) -> Option<Json<'_>> {
        Json::from_bytes(&self.bytes)
    }

    pub fn is_header(line: &[u8]) -> bool {
        line.get(..15).is_some_and(|start| start.eq_ignore_ascii_case(b"content-length:"))
    }

    /// The ids that it may hold, likeliest first.
    fn ids(&self) -> Vec<String> {
        static ID: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"\bid["']?\s*:\s*(?:["']([^"']{1,200})["']|(-?\d+))"#).expect("the pattern is sound")
        });
        if let Some(json) = self.json() {
            let inner = json.as_str();
            let json = inner.as_ref().and_then(|inner| Json::parse(inner).ok()).unwrap_or(json);
            return Vec::from_iter(
                json.get("id").map(|id| id.as_str().map_or_else(|| id.text().to_owned(), Into::into)),
            );
        }
        let narrow: Vec<u8> = self.bytes.iter().copied().filter(|&byte| byte != 0).collect();
        let is_message = memchr::memmem::find(&narrow, b"jsonrpc").is_some();
        let ids = ID
            .captures_iter(&narrow)
            .filter_map(|found| found.get(1).or(found.get(2)))
            .filter(|_| is_message);
        ids.take(1000).map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned()).collect()
    }
}

pub fn check(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    if !session.frame_ids().any(|frame| session[frame].kind == Kind::Invalid) {
        return Ok(());
    }
    let unanswered = session.calls().filter(|&(id, _)| session.answer_frame(id).is_none());
    let keyed = unanswered.filter_map(|(id, call)| {
        Some(((call.from.other(), session[call.request].id.plain(&session.symbols)?.into_owned()), id))
    });
    let mut owed: HashMap<(Side, String), CallId> = keyed.collect();
    for side in [Side::Client, Side::Server] {
        let frames: Vec<_> = session
            .frame_ids()
            .filter(|&frame| session[frame].from == Some(side) && session[frame].kind != Kind::Stderr)
            .collect();
        let is_stray = |&frame: &FrameId| {
            session[frame].kind == Kind::Invalid
                && !session[frame].flags.intersects(FrameFlags::CUT | FrameFlags::REPEATED)
        };
        for run in frames
            .chunk_by(|one, next| is_stray(one) && is_stray(next) && session.exchange_id(*one).is_none())
            .filter(|run| is_stray(&run[0]))
        {
            check_run(evidence, run, side, &mut owed, sink)?;
        }
    }
    Ok(())
}

fn check_run(
    evidence: &Evidence<'_>,
    mut run: &[FrameId],
    side: Side,
    owed: &mut HashMap<(Side, String), CallId>,
    sink: &mut Sink,
) -> Result<()> {
    let session = evidence.session;
    let is_stdio = session.exchange_id(run[0]).is_none();
    let place = match (is_stdio, side) {
        (true, Side::Server) => "stdout",
        (true, Side::Client) => "stdin",
        (false, _) => "an HTTP body",
    };
    let mut lone_lines = 0;
    while let Some(&first) = run.first() {
        let mut flaw =
            Flaw { bytes: evidence.bytes(first)?, lines: 1, place, wrapping: Wrapping::of(evidence, first) };
        if lone_lines > 0 {
            lone_lines -= 1;
        } else {
            lone_lines = join(evidence, run, &mut flaw)?;
        }
        let frames = run.split_off(..flaw.lines).unwrap_or_default();
        // The rest may be on its way, or have gone with the recorder, the connection or a gap.
        let is_unfinished = session[first].flags.contains(FrameFlags::UNFINISHED);
        let is_withheld = session[first].flags.contains(FrameFlags::REDACTED) && flaw.bytes.is_empty();
        let has_all = session.state == State::Closed && evidence.is_whole;
        let is_all_there = flaw.json().is_some() && flaw.wrapping != Wrapping::Body || is_stdio && has_all;
        if is_withheld || is_unfinished && !is_all_there {
            continue;
        }
        let verdict = rules().find_map(|rule| {
            if let Check::Flaw(check) = rule.check { Some((rule, check(&flaw)?)) } else { None }
        });
        let Some((rule, words)) = verdict else { continue };
        let last = frames[frames.len() - 1];
        let is_owed = |id: &String| {
            owed.get(&(side, id.clone())).is_some_and(|&call| {
                session[call].request < last || session[last].flags.contains(FrameFlags::FRAGMENTED)
            })
        };
        let cost = flaw
            .ids()
            .into_iter()
            .find(is_owed)
            .and_then(|id| owed.remove(&(side, id)))
            .or(session[first].call)
            .map(|call| &session[call]);
        sink.under(rule).explain(
            side,
            (),
            frames.iter().copied().chain(cost.map(|call| call.request)),
            || match cost {
                Some(call) => format!(
                    "{words} The {} never received the answer to {}.",
                    side.other().name(),
                    evidence.name(call)
                ),
                None => words,
            },
        );
    }
    Ok(())
}

/// Takes in the lines that belong with the first. Gives how many later lines are known to begin
/// nothing, which keeps a long run from being scanned again for each of its lines.
fn join(evidence: &Evidence<'_>, run: &[FrameId], flaw: &mut Flaw) -> Result<usize> {
    let is_framed = Flaw::is_header(&flaw.bytes);
    let ends_early = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        let error = Cursor::new(&text).value().err();
        (
            text.trim_start().starts_with(['{', '[']) && error.is_some_and(|error| error.at >= text.len()),
            error.is_none(),
        )
    };
    if !is_framed && !ends_early(&flaw.bytes).0 {
        return Ok(0);
    }
    let (mut joined, mut ends, mut next_look) = (flaw.bytes.clone(), vec![flaw.bytes.len()], 2);
    for &frame in &run[1..] {
        joined.extend(evidence.bytes(frame)?);
        ends.push(joined.len());
        if joined.len() > JOIN_LIMIT || !is_framed && ends.len() == next_look && !ends_early(&joined).0 {
            break;
        }
        next_look *= if ends.len() == next_look { 2 } else { 1 };
    }
    let text = String::from_utf8_lossy(&joined);
    let end = match Cursor::new(&text).value() {
        _ if is_framed => joined.len(),
        Ok(json) => text.len() - text.trim_start().len() + json.text().len(),
        Err(error) => return Ok(ends.partition_point(|&end| end <= error.at).saturating_sub(1)),
    };
    flaw.lines = ends.len().min(ends.partition_point(|&line_end| line_end < end) + 1);
    joined.truncate(ends[flaw.lines - 1]);
    flaw.bytes = joined;
    Ok(0)
}
