//! Changed outcomes and results, and the calls that only one side made.

use super::fate::Fate;
use super::matching::{Digest, Matched};
use super::varying::{Subject, Varying};
use super::{CHANGE_LIMIT, Change, Detail, Ignore, Kind, Severity, Sides, values};
use crate::json::hash_of;
use crate::session::{CallId, Payloads, Session, summary};
use crate::text;
use anyhow::Result;
use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::{Map, Value};

/// The most bytes of a call's arguments in a summary.
const ARGUMENTS_LIMIT: usize = 120;

pub fn changes(
    sessions: Sides<&Session>,
    matched: &Matched,
    ignore: &Ignore,
    varying: &mut Varying<'_>,
) -> Result<Vec<Change>> {
    let mut payloads = sessions.map(Session::payloads);
    let mut groups = Groups::default();
    for &pair in &matched.pairs {
        let is_edited = matched.edited.contains(&pair.before.call);
        add_pair(&mut groups, &mut payloads, pair, is_edited, ignore, varying)?;
    }
    for &digest in &matched.leftovers.before {
        add_leftover(&mut groups, &mut payloads.before, digest, Kind::OnlyBefore)?;
    }
    for &digest in &matched.leftovers.after {
        add_leftover(&mut groups, &mut payloads.after, digest, Kind::OnlyAfter)?;
    }
    Ok(groups.into_changes())
}

fn add_pair(
    groups: &mut Groups,
    payloads: &mut Sides<Payloads<'_>>,
    pair: Sides<Digest>,
    is_edited: bool,
    ignore: &Ignore,
    varying: &mut Varying<'_>,
) -> Result<()> {
    let sessions = payloads.as_ref().map(Payloads::session);
    let calls = pair.map(|digest| digest.call);
    let fates = sessions.zip_with(calls, |session, call| Fate::of(&session[call]));
    if fates.before == Fate::Unknown || fates.after == Fate::Unknown {
        return Ok(());
    }
    let is_answered = sessions.before[calls.before].outcome().is_answered();
    let kind = if fates.before != fates.after {
        Kind::Outcome
    } else if is_answered && pair.before.reply != pair.after.reply {
        Kind::Result
    } else {
        return Ok(());
    };
    let candidate = Candidate {
        kind,
        key: hash_of((fates, pair.map(|digest| (digest.request, digest.reply)))),
        severity: severity_of(fates),
        later_call: Some(calls.after),
    };
    groups.add(candidate, || {
        let mut change = describe_pair(payloads, calls, fates, ignore, varying)?;
        // Any answer may be right for other arguments, but there must be one.
        if let Some(change) = &mut change
            && is_edited
            && fates.after != Fate::Unanswered
        {
            change.summary.insert_str(0, "with a changed argument, ");
            change.set_severity(Severity::Harmless);
            change.is_asked_for = true;
        }
        Ok(change)
    })
}

/// That of two calls that differ, as far as their outcomes tell.
fn severity_of(fates: Sides<Fate>) -> Severity {
    if fates.after < fates.before {
        Severity::Harmless
    } else if fates.after.is_failure() && !fates.before.is_failure() {
        Severity::Breaking
    } else {
        Severity::Result
    }
}

/// `None` if the replies differ only in what is ignored, redacted, or different on each run.
fn describe_pair(
    payloads: &mut Sides<Payloads<'_>>,
    calls: Sides<CallId>,
    fates: Sides<Fate>,
    ignore: &Ignore,
    varying: &mut Varying<'_>,
) -> Result<Option<Change>> {
    let before = reply(&mut payloads.before, calls.before, ignore)?;
    let after = reply(&mut payloads.after, calls.after, ignore)?;
    let sessions = payloads.as_ref().map(Payloads::session);
    let subject = Subject::of_calls(sessions, calls);
    let mut details = values::unexcused(Sides { before, after }.as_ref(), &mut |path, key, values| {
        varying.excuses(subject, path, key, values)
    });
    let mut severity = severity_of(fates);
    let mut change = if fates.before != fates.after {
        let names = fates.map(Fate::name);
        details.insert(0, Detail::new("outcome", names.before, names.after));
        let summary = format!("was {}, now {}", names.before, names.after);
        describe_call(&mut payloads.after, calls.after, Kind::Outcome, &summary)?
    } else if details.is_empty() {
        return Ok(None);
    } else if details.iter().all(Detail::is_new_member) {
        severity = Severity::Harmless;
        describe_call(&mut payloads.after, calls.after, Kind::Result, "a fuller result")?
    } else {
        describe_call(&mut payloads.after, calls.after, Kind::Result, "another result")?
    };
    change.set_severity(severity);
    change.frames = sessions.zip_with(calls, |session, call| Some(session.number(session[call].request)));
    change.details = details;
    Ok(Some(change))
}

/// An empty object if the call has no reply.
fn reply(payloads: &mut Payloads<'_>, call: CallId, ignore: &Ignore) -> Result<Value> {
    let reply = payloads.with_reply(call, |reply| ignore.reply(reply))?;
    Ok(reply.unwrap_or(Value::Object(Map::new())))
}

/// `kind` is [`Kind::OnlyBefore`] or [`Kind::OnlyAfter`].
fn add_leftover(groups: &mut Groups, payloads: &mut Payloads<'_>, digest: Digest, kind: Kind) -> Result<()> {
    let session = payloads.session();
    let call = &session[digest.call];
    let fate = Fate::of(call);
    let is_new_failure = kind == Kind::OnlyAfter && fate.is_failure();
    let severity = if is_new_failure { Severity::Result } else { Severity::Harmless };
    let candidate =
        Candidate { kind, key: hash_of((kind, digest.request, fate)), severity, later_call: None };
    groups.add(candidate, || {
        let mut change = describe_call(payloads, digest.call, kind, fate.name())?;
        change.set_severity(severity);
        let frame = Some(session.number(call.request));
        if kind == Kind::OnlyBefore {
            change.frames.before = frame;
        } else {
            change.frames.after = frame;
        }
        Ok(Some(change))
    })
}

/// A change whose subject is the call's name, and whose summary ends with the call's arguments.
fn describe_call(payloads: &mut Payloads<'_>, id: CallId, kind: Kind, summary: &str) -> Result<Change> {
    let session = payloads.session();
    let call = &session[id];
    let arguments = if session.sole_message(call.request).is_some() {
        summary::of_frame(payloads, call.request)?
    } else {
        summary::of_member(payloads, call.request_ref())?
    };
    let mut change = Change::new(kind, session.call_name(call), summary, Vec::new());
    if !arguments.is_empty() {
        change.summary += &format!(", given {}", text::excerpt(&arguments, ARGUMENTS_LIMIT));
    }
    Ok(change)
}

/// What is known of a change before any payload is read.
struct Candidate {
    kind: Kind,
    /// Equal for calls that changed in the same way.
    key: u64,
    /// A closer look may find it harmless.
    severity: Severity,
    later_call: Option<CallId>,
}

/// Keeps one change for all the calls that changed in the same way.
#[derive(Default)]
struct Groups {
    changes: Vec<Change>,
    /// An index into `changes`, or `None` for a key that turned out to be no change.
    by_key: HashMap<u64, Option<usize>>,
    listed_counts: HashMap<(Kind, Severity), usize>,
    /// For each kind and severity, one change that counts the calls beyond [`CHANGE_LIMIT`].
    unlisted: IndexMap<(Kind, Severity), Change>,
}

impl Groups {
    /// `describe` reads payloads, so it is called only for the first candidate with each key. It may
    /// find that nothing changed after all.
    fn add(&mut self, candidate: Candidate, describe: impl FnOnce() -> Result<Option<Change>>) -> Result<()> {
        let Candidate { kind, key, severity, later_call } = candidate;
        if let Some(&known) = self.by_key.get(&key) {
            if let Some(index) = known {
                self.changes[index].count += 1;
                self.changes[index].later_calls.extend(later_call);
            }
            return Ok(());
        }
        if self.is_full(kind, severity) {
            self.add_unlisted(kind, severity, later_call);
            return Ok(());
        }
        let Some(mut change) = describe()? else {
            self.by_key.insert(key, None);
            return Ok(());
        };
        if self.is_full(kind, change.severity) {
            self.add_unlisted(kind, change.severity, later_call);
            return Ok(());
        }
        *self.listed_counts.entry((kind, change.severity)).or_default() += 1;
        self.by_key.insert(key, Some(self.changes.len()));
        change.later_calls.extend(later_call);
        self.changes.push(change);
        Ok(())
    }

    fn is_full(&self, kind: Kind, severity: Severity) -> bool {
        self.listed_counts.get(&(kind, severity)).is_some_and(|&count| count >= CHANGE_LIMIT)
    }

    fn add_unlisted(&mut self, kind: Kind, severity: Severity, later_call: Option<CallId>) {
        let change = self.unlisted.entry((kind, severity)).or_insert_with(|| {
            let mut change = Change::new(kind, "other calls", "not listed one by one", Vec::new());
            change.set_severity(severity);
            change.count = 0;
            change
        });
        change.count += 1;
        change.later_calls.extend(later_call);
    }

    fn into_changes(mut self) -> Vec<Change> {
        self.changes.extend(self.unlisted.into_values());
        self.changes
    }
}
