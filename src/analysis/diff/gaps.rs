//! What two sessions leave uncompared: lists and calls that only one has, and what a capture lacks.

use super::matching::{Digest, Matched, is_housekeeping};
use super::uncompared::{Need, Uncompared};
use super::{CHANGE_LIMIT, Sides};
use crate::session::{Call, FrameFlags, FrameId, ItemKind, Outcome, Session, Side};
use crate::text::units;
use indexmap::IndexMap;
use mcpcap::Traits;

/// What either capture lacks.
pub(super) fn of_captures(sessions: Sides<&Session>) -> Vec<Uncompared> {
    let mut uncompared = Vec::new();
    for (subject, session) in [("the first capture", sessions.before), ("the second capture", sessions.after)]
    {
        let has_lost_frames = session.dropped() > 0 || session.losses.iter().any(|loss| !loss.is_harmless());
        if has_lost_frames || session.lacks_answers() || !session.cut_frames.is_empty() {
            let why = "it is incomplete, so a difference may be missed or false";
            uncompared.push(Uncompared::new(subject, why).needed_by(Need::All));
        }
        if session.start.traits.contains(Traits::STRUCTURE_ONLY) {
            let why = "it keeps no values of arguments or results";
            uncompared.push(Uncompared::new(subject, why).needed_by(Need::Results));
        } else if session.frame_ids().any(|frame| has_redacted_message(session, frame)) {
            uncompared.push(Uncompared::new(subject, "some values are redacted, and match any other"));
        }
    }
    uncompared
}

fn has_redacted_message(session: &Session, frame: FrameId) -> bool {
    session[frame].flags.contains(FrameFlags::REDACTED) && session[frame].kind.is_message()
}

/// Two sessions that never got under way are alike, and show nothing of their server.
pub(super) fn of_failed_sessions(sessions: Sides<&Session>) -> Vec<Uncompared> {
    let has_success = sessions.map(|session| session.calls().any(|(_, call)| call.outcome() == Outcome::Ok));
    if has_success.before || has_success.after {
        return Vec::new();
    }
    vec![Uncompared::new("the server's answers", "no call succeeded in either session").needed_by(Need::All)]
}

pub(super) fn of_lists(sessions: Sides<&Session>) -> Vec<Uncompared> {
    let mut uncompared = Vec::new();
    for kind in ItemKind::ALL {
        let listings = sessions.map(|session| session.catalog.listing(kind));
        let why = match (listings.before, listings.after) {
            (Some(_), None) => "only the first session listed them",
            (None, Some(_)) => "only the second session listed them",
            (Some(before), Some(after)) if !before.is_whole() || !after.is_whole() => {
                "not every page was fetched, so some may have come or gone unseen"
            }
            _ => continue,
        };
        uncompared.push(Uncompared::new(format!("{}s", kind.name()), why));
    }
    uncompared
}

/// The calls of one tool or method whose results were not compared.
#[derive(Default)]
struct Unmatched {
    counts: Sides<usize>,
    /// They were matched, but neither side has an answer.
    unanswered: usize,
    is_from_client: bool,
}

/// One entry for each tool or method.
pub(super) fn of_calls(sessions: Sides<&Session>, matched: &Matched) -> Vec<Uncompared> {
    let mut by_name: IndexMap<&str, Unmatched> = IndexMap::new();
    for call in real_calls(sessions.before, &matched.leftovers.before) {
        let unmatched = by_name.entry(sessions.before.call_name(call)).or_default();
        unmatched.counts.before += 1;
        unmatched.is_from_client = call.from == Side::Client;
    }
    for call in real_calls(sessions.after, &matched.leftovers.after) {
        by_name.entry(sessions.after.call_name(call)).or_default().counts.after += 1;
    }
    for pair in &matched.pairs {
        let before = &sessions.before[pair.before.call];
        let after = &sessions.after[pair.after.call];
        if !before.outcome().is_answered() && !after.outcome().is_answered() && !is_housekeeping(before) {
            by_name.entry(sessions.before.call_name(before)).or_default().unanswered += 1;
        }
    }

    let compared_nothing = matched.count_compared(sessions.before) == 0;
    let mut uncompared: Vec<_> =
        by_name.iter().map(|(name, calls)| describe(name, calls, compared_nothing)).collect();
    uncompared.sort_by_key(|uncompared| uncompared.need);
    uncompared.truncate(CHANGE_LIMIT);
    uncompared
}

fn real_calls<'a>(session: &'a Session, digests: &'a [Digest]) -> impl Iterator<Item = &'a Call> {
    digests.iter().map(|digest| &session[digest.call]).filter(|call| !is_housekeeping(call))
}

fn describe(name: &str, calls: &Unmatched, compared_nothing: bool) -> Uncompared {
    let count = |count: usize| units::count(count, "call");
    let Sides { before, after } = calls.counts;
    let why = match (before, after) {
        (0, 0) => format!("{} had no answer in either session", count(calls.unanswered)),
        (0, _) => format!("{} only in the second session", count(after)),
        (_, 0) => format!("{} only in the first session", count(before)),
        _ => format!(
            "the arguments differ ({} before, {after} after); --ignore any that change on each run",
            count(before)
        ),
    };
    // A client that calls less has tested less, but one that calls with other arguments may seem to have
    // tested all.
    let is_needed = calls.is_from_client && (after > 0 || compared_nothing);
    Uncompared::new(name, why).needed_by(if is_needed { Need::Results } else { Need::None })
}
