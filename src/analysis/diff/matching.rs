//! Which call of one session is which of the other. Each is reduced to two hashes in one pass, so
//! only those that differ are read again.

use super::{Ignore, Sides};
use crate::json::hash_of;
use crate::progress::Progress;
use crate::protocol::{Symbol, message};
use crate::session::Payloads;
use crate::session::{Call, CallId, ItemKind, Outcome, Session};
use anyhow::Result;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest {
    pub request: u64,
    pub call: CallId,
    /// 0 if there is none to compare.
    pub reply: u64,
}

#[derive(Default)]
pub struct Matched {
    pub pairs: Vec<Sides<Digest>>,
    pub leftovers: Sides<Vec<Digest>>,
}

/// Calls whose number depends on the client and the era. What they tell is compared as the
/// handshake and the catalog, so they count only if they fail.
pub fn is_housekeeping(call: &Call) -> bool {
    use Symbol as S;
    ItemKind::listed_by(call.method).is_some()
        || matches!(
            call.method,
            S::INITIALIZE | S::DISCOVER | S::PING | S::LISTEN | S::ROOTS_LIST | S::SET_LEVEL
        )
        || matches!(
            call.method,
            S::TASKS_GET | S::TASKS_LIST | S::TASKS_RESULT | S::TASKS_UPDATE | S::TASKS_CANCEL
        )
}

fn digest(session: &Session, payloads: &mut Payloads<'_>, id: CallId, ignore: &Ignore) -> Result<Digest> {
    let call = &session[id];
    let (mut params, mut reply) = (None, None);
    if !is_housekeeping(call) {
        params = payloads
            .with_json(call.request_ref(), |request| Some(ignore.params_hash(message::params(request))))?;
    }
    if !is_housekeeping(call) || call.outcome() == Outcome::Err {
        reply = payloads.with_reply(id, |reply| ignore.reply_hash(reply))?;
    }
    Ok(Digest {
        request: hash_of((call.from, session.text(call.method), params)),
        call: id,
        reply: reply.unwrap_or(0),
    })
}

/// Sorted, so that equal requests stand together and in order.
fn digests(session: &Session, ignore: &Ignore, progress: &Progress) -> Result<Vec<Digest>> {
    let (mut payloads, mut digests) = (session.payloads(), Vec::with_capacity(session.calls().len()));
    // A refused probe is how a client learns the era.
    for (id, _) in
        session.calls().filter(|(_, call)| !matches!(call.method, Symbol::DISCOVER | Symbol::LISTEN))
    {
        digests.push(digest(session, &mut payloads, id, ignore)?);
        progress.turn(id.index());
    }
    digests.sort_unstable();
    Ok(digests)
}

pub fn of_sessions(sessions: Sides<&Session>, ignore: &Ignore, progress: &Progress) -> Result<Matched> {
    let (before, after) = std::thread::scope(|scope| {
        let before = scope.spawn(|| digests(sessions.before, ignore, progress));
        let after = digests(sessions.after, ignore, progress);
        (before.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), after)
    });
    let (mut matched, mut others) = (Matched::default(), after?.into_iter().peekable());
    for before in before? {
        matched
            .leftovers
            .after
            .extend(std::iter::from_fn(|| others.next_if(|after| after.request < before.request)));
        match others.next_if(|after| after.request == before.request) {
            Some(after) => matched.pairs.push(Sides { before, after }),
            None => matched.leftovers.before.push(before),
        }
    }
    matched.leftovers.after.extend(others);
    matched.pairs.sort_unstable_by_key(|pair| pair.before.call);
    for (session, leftovers) in
        [(sessions.before, &mut matched.leftovers.before), (sessions.after, &mut matched.leftovers.after)]
    {
        leftovers.retain(|digest| {
            !is_housekeeping(&session[digest.call]) || session[digest.call].outcome() == Outcome::Err
        });
        leftovers.sort_unstable_by_key(|digest| digest.call);
    }
    Ok(matched)
}

pub fn of_pairs(sessions: Sides<&Session>, pairs: &[Sides<CallId>], ignore: &Ignore) -> Result<Matched> {
    let mut payloads = sessions.map(Session::payloads);
    let digests = |pair: &Sides<CallId>| {
        let before = digest(sessions.before, &mut payloads.before, pair.before, ignore)?;
        Ok(Sides { before, after: digest(sessions.after, &mut payloads.after, pair.after, ignore)? })
    };
    Ok(Matched { pairs: pairs.iter().map(digests).collect::<Result<_>>()?, ..Matched::default() })
}
