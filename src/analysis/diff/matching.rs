//! Pairs each call of one session with the same call of the other. One pass reduces every call to
//! two hashes, so only the calls that differ are read again. If that leaves calls over, they may hold
//! ids from earlier results, and a second pass matches them as a replay would have sent them.

use super::varying::{Carried, Carrier};
use super::{Ignore, Sides};
use crate::json::hash_of;
use crate::progress::Progress;
use crate::protocol::{Symbol, message};
use crate::session::{Call, CallId, ItemKind, Outcome, Payloads, Reply, Session, Side};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;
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
    pub carried: Carried,
    /// The earlier session's calls that were made again with other arguments, on purpose.
    pub edited: HashSet<CallId>,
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
    if may_hold_ids(sessions, &matched.leftovers) {
        matched = match_in_order(sessions, matched, ignore)?;
    }
    matched.pairs.sort_unstable_by_key(|pair| pair.before.call);
    matched.leftovers = sessions.zip_with(matched.leftovers, |session, mut leftovers| {
        leftovers.retain(|digest| is_reportable(&session[digest.call]));
        leftovers.sort_unstable_by_key(|digest| digest.call);
        leftovers
    });
    Ok(matched)
}

/// True if the client called one tool in both sessions, with other arguments.
fn may_hold_ids(sessions: Sides<&Session>, leftovers: &Sides<Vec<Digest>>) -> bool {
    let names = sessions.zip_with(leftovers.as_ref(), |session, leftovers| {
        let calls = leftovers.iter().map(|digest| &session[digest.call]);
        let calls = calls.filter(|call| call.from == Side::Client && !is_housekeeping(call));
        calls.map(|call| session.call_name(call)).collect::<HashSet<_>>()
    });
    !names.before.is_disjoint(&names.after)
}

/// Matches all calls anew. Each pair's results say what stands for the ids in the calls that follow.
fn match_in_order(sessions: Sides<&Session>, first_try: Matched, ignore: &Ignore) -> Result<Matched> {
    let Matched { pairs, leftovers: mut digests, .. } = first_try;
    for pair in pairs {
        digests.before.push(pair.before);
        digests.after.push(pair.after);
    }
    digests.before.sort_unstable_by_key(|digest| digest.call);
    digests.after.sort_unstable_by_key(|digest| digest.call);
    let mut unmatched: HashMap<u64, VecDeque<Digest>> = HashMap::default();
    for digest in digests.after {
        unmatched.entry(digest.request).or_default().push_back(digest);
    }

    let mut matched = Matched::default();
    let mut carrier = Carrier::new(sessions.before)?;
    for before in digests.before {
        let call = &sessions.before[before.call];
        let mut request = before.request;
        if !is_housekeeping(call)
            && let Some(params) = sessions.before.payloads().params(before.call)?
        {
            let translated = carrier.translate(params.json());
            request = request_hash(sessions.before, call, Some(ignore.params_hash(translated.json())));
        }
        let mut take = |request| unmatched.get_mut(&request)?.pop_front();
        let Some(after) = take(request).or_else(|| take(before.request)) else {
            matched.leftovers.before.push(before);
            continue;
        };
        matched.pairs.push(Sides { before, after });
        let learned = sessions.after.payloads().with_reply(after.call, |reply| match reply {
            Reply::Result(result) => carrier.learn(sessions.before, before.call, result),
            Reply::Error(_) => Ok(()),
        })?;
        learned.transpose()?;
    }
    matched.leftovers.after = unmatched.into_values().flatten().collect();
    matched.carried = carrier.carried;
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
    Ok(Digest { request: request_hash(session, call, params), call: id, reply: reply.unwrap_or(NO_REPLY) })
}

fn request_hash(session: &Session, call: &Call, params_hash: Option<u64>) -> u64 {
    hash_of((call.from, session.text(call.method), params_hash))
}
