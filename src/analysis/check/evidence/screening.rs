//! Reads all messages with every core, and picks the few that rules have something to say about.

use super::{Evidence, Failure, ParsedMessage};
use crate::json::Json;
use crate::session::{FrameFlags, FrameId, MessageRef, Payloads, Session};
use anyhow::Result;
use foldhash::HashMap;

/// What a thread found in its share of the frames.
#[derive(Default)]
struct Screened {
    /// Each with its text.
    suspects: Vec<(MessageRef, String)>,
    failures: Vec<(MessageRef, Failure)>,
}

/// Asks `is_suspect` about each message that the capture holds in full, and visits the suspects in order.
pub fn for_each_suspect(
    evidence: &Evidence<'_>,
    is_suspect: impl Fn(&ParsedMessage<'_>) -> bool + Sync,
    mut visit: impl FnMut(&ParsedMessage<'_>),
) -> Result<()> {
    let session = evidence.session;
    let frames: Vec<_> = session.frame_ids().filter(|&frame| is_whole_message(session, frame)).collect();
    let screen = |frames: &[FrameId], payloads: &mut Payloads<'_>| {
        let mut screened = Screened::default();
        for &frame in frames {
            for_each_message(evidence, frame, &payloads.bytes(frame)?, |message| {
                if session.message(message.at).failed {
                    screened.failures.push((message.at, Failure::of(message.error)));
                }
                if is_suspect(message) {
                    screened.suspects.push((message.at, message.text.to_owned()));
                }
            });
        }
        Ok(screened)
    };

    let mut failures = HashMap::default();
    session.in_parallel(&frames, screen, |_, screened| {
        failures.extend(screened.failures);
        for (at, text) in screened.suspects {
            if let Some(from) = session[at.frame].from {
                visit(&ParsedMessage::new(evidence, from, session.message(at), &text));
            }
        }
        Ok(())
    })?;
    evidence.failures.get_or_init(|| failures);
    Ok(())
}

fn is_whole_message(session: &Session, frame: FrameId) -> bool {
    let skipped = FrameFlags::REPEATED | FrameFlags::CUT | FrameFlags::UNFINISHED;
    session[frame].kind.is_message() && !session[frame].flags.intersects(skipped)
}

fn for_each_message(
    evidence: &Evidence<'_>,
    frame: FrameId,
    bytes: &[u8],
    mut visit: impl FnMut(&ParsedMessage<'_>),
) {
    let session = evidence.session;
    let Some(from) = session[frame].from else { return };
    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Some(message) = session.sole_message(frame) {
        visit(&ParsedMessage::new(evidence, from, message, text));
    } else if let Ok(batch) = Json::parse(text) {
        for (member, json) in session.messages(frame).zip(batch.elements()) {
            if member.kind.is_message() {
                visit(&ParsedMessage::new(evidence, from, member, json.text()));
            }
        }
    }
}
