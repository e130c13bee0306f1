//! Pairs each call of one session with the same call of the other. One pass reduces every call to
//! two hashes, so only the calls that differ are read again.

use super::{Ignore, Sides};
use crate::json::hash_of;
use crate::progress::Progress;
use crate::protocol::{Symbol, message};
use crate::session::{Call, CallId, ItemKind, Outcome, Payloads, Session};
use anyhow::Result;
use std::{panic, thread};

/// Stands for the hash of a reply that is absent or not compared. An `Option` would add a third to
/// the size of a digest.
const NO_REPLY: u64 = 0;

/// A call as two hashes. Sorting puts equal requests together, in the order of their calls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest {
    pub request: u64,
    pub call: CallId,
    pub reply: u64,
}

/// Each list is in the order of its calls.
#[derive(Default)]
pub struct Matched {
    pub pairs: Vec<Sides<Digest>>,
    /// The calls that have no match on the other side.
    pub leftovers: Sides<Vec<Digest>>,
}

impl Matched {
    /// The number of pairs, without housekeeping.
    pub fn count_compared(&self, before: &Session) -> usize {
        self.pairs.iter().filter(|pair| !is_housekeeping(&before[pair.before.call])).count()
    }
}

/// True for calls whose number depends on the client and the era. What they return is compared as
/// the handshake and the catalog, so the calls themselves count only if they fail.
pub fn is_housekeeping(call: &Call) -> bool {
    match call.method {
        Symbol::INITIALIZE
        | Symbol::DISCOVER
        | Symbol::PING
        | Symbol::LISTEN
        | Symbol::ROOTS_LIST
        | Symbol::SET_LEVEL
        | Symbol::TASKS_GET
        | Symbol::TASKS_LIST
        | Symbol::TASKS_RESULT
        | Symbol::TASKS_UPDATE
        | Symbol::TASKS_CANCEL => true,
        method => ItemKind::listed_by(method).is_some(),
    }
}

fn is_reportable(call: &Call) -> bool {
    !is_housekeeping(call) || call.outcome() == Outcome::Err
}

pub fn of_sessions(sessions: Sides<&Session>, ignore: &Ignore, progress: &Progress) -> Result<Matched> {
    let digests = thread::scope(|scope| {
        let worker = scope.spawn(|| sorted_digests(sessions.before, ignore, progress));
        let after = sorted_digests(sessions.after, ignore, progress);
        let before = worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        Sides { before, after }
    });
    let mut matched = merge(Sides { before: digests.before?, after: digests.after? });
    matched.pairs.sort_unstable_by_key(|pair| pair.before.call);
    matched.leftovers = sessions.zip_with(matched.leftovers, |session, mut leftovers| {
        leftovers.retain(|digest| is_reportable(&session[digest.call]));
        leftovers.sort_unstable_by_key(|digest| digest.call);
        leftovers
    });
    Ok(matched)
}

pub fn of_pairs(sessions: Sides<&Session>, pairs: &[Sides<CallId>], ignore: &Ignore) -> Result<Matched> {
    let mut payloads = sessions.map(Session::payloads);
    let mut matched = Matched::default();
    for pair in pairs {
        let before = digest(&mut payloads.before, pair.before, ignore)?;
        let after = digest(&mut payloads.after, pair.after, ignore)?;
        matched.pairs.push(Sides { before, after });
    }
    Ok(matched)
}

/// Walks both sorted lists at once, and pairs equal requests in their order.
fn merge(digests: Sides<Vec<Digest>>) -> Matched {
    let mut matched = Matched::default();
    let mut remaining = digests.after.into_iter().peekable();
    for before in digests.before {
        while let Some(after) = remaining.next_if(|after| after.request < before.request) {
            matched.leftovers.after.push(after);
        }
        match remaining.next_if(|after| after.request == before.request) {
            Some(after) => matched.pairs.push(Sides { before, after }),
            None => matched.leftovers.before.push(before),
        }
    }
    matched.leftovers.after.extend(remaining);
    matched
}

fn sorted_digests(session: &Session, ignore: &Ignore, progress: &Progress) -> Result<Vec<Digest>> {
    let mut payloads = session.payloads();
    let mut digests = Vec::with_capacity(session.calls().len());
    for (id, call) in session.calls() {
        // A refused `server/discover` is how a client learns the era, and a subscription never ends.
        if matches!(call.method, Symbol::DISCOVER | Symbol::LISTEN) {
            continue;
        }
        digests.push(digest(&mut payloads, id, ignore)?);
        progress.tick(id.index());
    }
    digests.sort_unstable();
    Ok(digests)
}

fn digest(payloads: &mut Payloads<'_>, id: CallId, ignore: &Ignore) -> Result<Digest> {
    let session = payloads.session();
    let call = &session[id];
    let params = if is_housekeeping(call) {
        None
    } else {
        payloads
            .with_json(call.request_ref(), |request| Some(ignore.params_hash(message::params(request))))?
    };
    let reply =
        if is_reportable(call) { payloads.with_reply(id, |reply| ignore.reply_hash(reply))? } else { None };
    let request = hash_of((call.from, session.text(call.method), params));
    Ok(Digest { request, call: id, reply: reply.unwrap_or(NO_REPLY) })
}
