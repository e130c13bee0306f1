//! Values that differ on each run: the ids that a server gives out, and the time.
//!
//! The [`Carrier`] finds the ids that a client sent back, so that calls can be matched or made again.
//! [`Varying`] then says which differences between two results are only of this kind.

mod carrier;
mod ids;
mod pieces;
mod source;
#[cfg(test)]
mod tests;
mod times;

pub use carrier::{Carried, Carrier};

use super::{CHANGE_LIMIT, Sides, Uncompared};
use crate::json::hash_of;
use crate::session::{CallId, Session, Side};
use crate::text;
use chrono::{DateTime, Utc};
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use pieces::{Piece, texts_of};
use serde_json::Value;
use source::Place;

const PATHS_SHOWN: usize = 4;

/// Why two values count as the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reason {
    Carried,
    Generated,
    Time,
    Edited,
}

impl Reason {
    fn describe(self) -> &'static str {
        match self {
            Self::Carried => "an id that differs on each run, and was carried into later calls",
            Self::Generated => "an id that differs on each run, compared by its shape",
            Self::Time => "a timestamp that follows the clock, compared by its shape",
            Self::Edited => "repeats an argument that was changed",
        }
    }
}

/// The two replies or definitions that are being compared.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// That of the tool, or of the method.
    pub name: &'a str,
    /// When each was written.
    pub clocks: Sides<DateTime<Utc>>,
}

impl<'a> Subject<'a> {
    pub fn of_calls(sessions: Sides<&'a Session>, calls: Sides<CallId>) -> Self {
        let clocks = sessions.zip_with(calls, |session, call| {
            let call = &session[call];
            session.wall_time(session[call.end.unwrap_or(call.request)].time)
        });
        Self { name: sessions.before.call_name(&sessions.before[calls.before]), clocks }
    }
}

pub struct Varying<'a> {
    sessions: Sides<&'a Session>,
    carried: Carried,
    /// Texts that the user replaced in the arguments of a replay.
    edits: Vec<Sides<String>>,
    /// For the hash of each generated id of one session, that of its counterpart.
    counterparts: Sides<HashMap<u64, u64>>,
    /// The hashes of ids that cannot stand for another. They are looked for when first needed.
    fixed: Option<Sides<HashSet<u64>>>,
    /// The paths that were let pass, for each subject.
    excused: IndexMap<(String, Reason), IndexSet<String>>,
}

impl<'a> Varying<'a> {
    pub fn new(sessions: Sides<&'a Session>, carried: Carried, edits: Vec<Sides<String>>) -> Self {
        let mut counterparts = Sides::<HashMap<_, _>>::default();
        for (before, after) in carried.pairs.iter().filter(|(before, _)| ids::is_distinctive(before)) {
            counterparts.before.insert(hash_of(before.as_str()), hash_of(after.as_str()));
            counterparts.after.insert(hash_of(after.as_str()), hash_of(before.as_str()));
        }
        Self { sessions, carried, edits, counterparts, fixed: None, excused: IndexMap::new() }
    }

    /// True if two values differ only in what differs on each run. `key` is that of their member.
    pub fn excuses(&mut self, subject: Subject<'_>, path: &str, key: &str, values: Sides<&Value>) -> bool {
        let Some(texts) = texts_of(values) else { return false };
        let mut reasons = IndexSet::new();
        let mut before = texts.before;
        for edit in &self.edits {
            if let Some(edited) = apply_edit(&before, edit, &texts.after) {
                before = edited.into();
                reasons.insert(Reason::Edited);
            }
        }
        if !self.are_alike(Piece::whole(&before, key), &texts.after, subject, key, &mut reasons) {
            return false;
        }
        for reason in reasons {
            let paths = self.excused.entry((subject.name.to_owned(), reason)).or_default();
            if paths.len() < CHANGE_LIMIT {
                paths.insert(text::excerpt(path, 100).into_owned());
            }
        }
        true
    }

    fn are_alike(
        &mut self,
        before: Piece<'_>,
        after: &str,
        subject: Subject<'_>,
        key: &str,
        reasons: &mut IndexSet<Reason>,
    ) -> bool {
        if before.text == after {
            return true;
        }
        if let Some(reason) = self.reason(before, after, subject, key) {
            reasons.insert(reason);
            return true;
        }
        let Some(pairs) = before.parts_opposite(after) else { return false };
        pairs.into_iter().all(|(before, after)| self.are_alike(before, after, subject, key, reasons))
    }

    fn reason(&mut self, before: Piece<'_>, after: &str, subject: Subject<'_>, key: &str) -> Option<Reason> {
        if times::follow_clock(Sides { before: before.text, after }, subject.clocks) {
            return Some(Reason::Time);
        }
        if !ids::may_be_id(before.text) || ids::file_type(before.text) != ids::file_type(after) {
            return None;
        }
        let pair = (before.text.to_owned(), after.to_owned());
        // A count may go from 1 to 2 just as an id did.
        let may_be_count = before.label == key && !ids::is_id_label(key) && ids::is_number(before.text);
        if self.carried.pairs.contains(&pair) && !may_be_count {
            return Some(Reason::Carried);
        }
        let is_given_out = self.carried.places.contains(&Place::new(subject.name, key, before.label));
        if is_given_out && ids::have_one_shape(before.text, after) {
            // Only a number can rightly be given out twice, for two kinds of thing.
            if ids::is_distinctive(before.text) && !self.bind(before.text, after) {
                return None;
            }
            self.carried.pairs.insert(pair);
            return Some(Reason::Carried);
        }
        let is_generated = ids::are_generated(before, after) && !self.is_fixed(before.text, after);
        (is_generated && self.bind(before.text, after)).then_some(Reason::Generated)
    }

    /// Makes two ids counterparts. False if either already has another.
    fn bind(&mut self, before: &str, after: &str) -> bool {
        let before = hash_of(before);
        let after = hash_of(after);
        let is_consistent = self.counterparts.before.get(&before).is_none_or(|&known| known == after)
            && self.counterparts.after.get(&after).is_none_or(|&known| known == before);
        if is_consistent {
            self.counterparts.before.insert(before, after);
            self.counterparts.after.insert(after, before);
        }
        is_consistent
    }

    /// True if one of the two is data that outlasts a run: the later id was there in the earlier session, or
    /// the later client sent the earlier id.
    fn is_fixed(&mut self, before: &str, after: &str) -> bool {
        let sessions = self.sessions;
        let fixed = self.fixed.get_or_insert_with(|| Sides {
            before: ids_in(sessions.after, &[Side::Client]),
            after: ids_in(sessions.before, &[Side::Client, Side::Server]),
        });
        fixed.before.contains(&hash_of(before)) || fixed.after.contains(&hash_of(after))
    }

    /// Says which values were let pass, and why.
    pub fn into_uncompared(self) -> Vec<Uncompared> {
        let mut uncompared = Vec::new();
        for ((subject, reason), paths) in self.excused.into_iter().take(CHANGE_LIMIT) {
            let why = format!("{}: {}", text::some_of(paths, PATHS_SHOWN), reason.describe());
            uncompared.push(Uncompared::new(subject, why));
        }
        uncompared
    }
}

/// `text` with an argument's new value in place of its old one, if that brings it closer to `other`.
fn apply_edit(text: &str, edit: &Sides<String>, other: &str) -> Option<String> {
    let is_repeated = !edit.before.is_empty() && text.contains(&edit.before) && other.contains(&edit.after);
    (is_repeated && text != other).then(|| text.replace(&edit.before, &edit.after))
}

/// The hashes of all that looks like a generated id in the messages of these sides.
fn ids_in(session: &Session, senders: &[Side]) -> HashSet<u64> {
    let mut hashes = HashSet::default();
    let mut payloads = session.payloads();
    for frame in session.frame_ids() {
        let is_chosen = session[frame].from.is_some_and(|sender| senders.contains(&sender));
        if is_chosen
            && session[frame].kind.is_message()
            && let Ok(bytes) = payloads.bytes(frame)
        {
            hashes.extend(ids::all_in(&bytes).map(hash_of));
        }
    }
    hashes
}
