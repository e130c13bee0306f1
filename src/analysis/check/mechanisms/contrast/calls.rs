//! Calls that failed or hung, beside calls of the same tool or method that succeeded.

use crate::analysis::check::evidence::Evidence;
use crate::json::{Json, Type};
use crate::session::{CallId, Outcome, Session};
use crate::text::{self, units};
use anyhow::Result;
use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

/// How many calls of each kind are compared, and how far from the first bad one they may lie.
const CALLS_COMPARED: usize = 12;
const CALLS_SEARCHED: usize = 2000;
const ARGUMENTS_COMPARED: usize = 100;
/// A request is large beside another if it is this many times as long, and longer than [`LARGE_REQUEST`].
const SIZE_FACTOR: u32 = 8;
const LARGE_REQUEST: u32 = 2000;
/// The characters that code most often forgets to escape.
const SPECIAL_CHARACTERS: [(char, &str); 9] = [
    ('\n', "a line break"),
    ('"', "a double quote"),
    ('\'', "an apostrophe"),
    ('\\', "a backslash"),
    ('%', "a percent sign"),
    ('#', "a hash sign"),
    ('&', "an ampersand"),
    ('/', "a slash"),
    (' ', "a space"),
];

/// Something that a call may have. The most telling kinds come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trait {
    NonAscii {
        argument: String,
    },
    Large {
        size: u32,
    },
    Empty {
        argument: String,
    },
    Lacks {
        argument: String,
    },
    Has {
        argument: String,
    },
    OfType {
        argument: String,
        kind: &'static str,
    },
    /// It ran while another call was open.
    Concurrent,
    Meta {
        key: String,
    },
    Character {
        argument: String,
        name: &'static str,
    },
}

impl Trait {
    pub fn argument(&self) -> Option<&str> {
        match self {
            Self::NonAscii { argument }
            | Self::Empty { argument }
            | Self::Lacks { argument }
            | Self::Has { argument }
            | Self::OfType { argument, .. }
            | Self::Character { argument, .. } => Some(argument),
            Self::Large { .. } | Self::Concurrent | Self::Meta { .. } => None,
        }
    }
}

/// Follows "when it".
impl fmt::Display for Trait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NonAscii { argument } => write!(out, "has non-ASCII characters in `{argument}`"),
            Self::Large { size } => write!(out, "has a large request, of {}", units::size((*size).into())),
            Self::Empty { argument } => write!(out, "has an empty or null `{argument}`"),
            Self::Lacks { argument } => write!(out, "omits the argument `{argument}`"),
            Self::Has { argument } => write!(out, "has the argument `{argument}`"),
            Self::OfType { argument, kind } => write!(out, "has {kind} as `{argument}`"),
            Self::Concurrent => write!(out, "runs concurrently with another call"),
            Self::Meta { key } => write!(out, "has `{key}` in `_meta`"),
            Self::Character { argument, name } => write!(out, "has {name} in `{argument}`"),
        }
    }
}

#[derive(Default)]
pub struct Contrast {
    /// What all the bad calls have, and none of the good ones.
    pub traits: Vec<Trait>,
    /// With one bad call, its traits may well be chance.
    pub is_repeated: bool,
    /// The very same request succeeded before, so something else has changed.
    pub worked_before: Option<Earlier>,
    /// The very same request succeeded afterwards.
    pub worked_after: bool,
}

impl Contrast {
    /// A sentence on one of its traits. `verb` is what the bad calls do, such as "fails".
    pub fn describe(&self, verb: &str, difference: &Trait) -> String {
        if self.is_repeated {
            format!("It {verb} only when it {difference}; otherwise it succeeds.")
        } else {
            format!("Unlike the calls that succeeded, it {difference}, which may be why.")
        }
    }
}

pub struct Earlier {
    pub call: CallId,
    /// From the end of the call before the first bad one, to the start of that.
    pub idle: Duration,
}

/// `bad` are calls of one tool or method, in order.
pub fn of(evidence: &Evidence<'_>, bad: &[CallId]) -> Result<Contrast> {
    let session = evidence.session;
    let good = good_calls(session, bad[0]);
    if good.is_empty() || !evidence.has_values() {
        return Ok(Contrast::default());
    }
    let bad = read_all(session, &bad[..bad.len().min(CALLS_COMPARED)])?;
    let good = read_all(session, &good)?;
    let same = || good.iter().filter(|sample| sample.params == bad[0].params);
    let worked_before = same().filter(|sample| sample.id < bad[0].id).map(|sample| sample.id).max();
    Ok(Contrast {
        traits: separating_traits(session, &bad, &good),
        is_repeated: bad.len() > 1,
        worked_before: worked_before.map(|call| Earlier { call, idle: idle_before(session, bad[0].id) }),
        worked_after: same().any(|sample| sample.id > bad[0].id),
    })
}

fn good_calls(session: &Session, bad: CallId) -> Vec<CallId> {
    let end = session.calls().len().min(bad.index() + CALLS_SEARCHED);
    let mut good: Vec<_> = (bad.index().saturating_sub(CALLS_SEARCHED)..end).map(CallId::at).collect();
    good.retain(|&id| {
        let call = &session[id];
        call.outcome() == Outcome::Ok && call.method == session[bad].method && call.tool == session[bad].tool
    });
    good.sort_by_key(|id| id.index().abs_diff(bad.index()));
    good.truncate(CALLS_COMPARED);
    good
}

fn idle_before(session: &Session, id: CallId) -> Duration {
    let previous = &session[CallId::at(id.index().saturating_sub(1))];
    session[session[id].request].time.since(session[previous.end.unwrap_or(previous.request)].time)
}

struct Sample {
    id: CallId,
    /// Without `_meta`, in a form that compares by value.
    params: String,
    traits: BTreeSet<Trait>,
}

fn read_all(session: &Session, calls: &[CallId]) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for &id in calls {
        let params = session.payloads().params(id)?;
        let params = params.as_ref().map_or(Json::EMPTY_OBJECT, |params| params.json());
        let mut traits = traits_of(params);
        if is_concurrent(session, id) {
            traits.insert(Trait::Concurrent);
        }
        samples.push(Sample { id, params: params.without(&["_meta"]).json().canonical(), traits });
    }
    Ok(samples)
}

fn separating_traits(session: &Session, bad: &[Sample], good: &[Sample]) -> Vec<Trait> {
    let all_have = |samples: &[Sample], it: &Trait| samples.iter().all(|sample| sample.traits.contains(it));
    let none_has = |samples: &[Sample], it: &Trait| !samples.iter().any(|sample| sample.traits.contains(it));
    let mut traits = Vec::new();
    for candidate in &bad[0].traits {
        if all_have(bad, candidate) && none_has(good, candidate) {
            traits.push(candidate.clone());
        }
    }
    for candidate in &good[0].traits {
        if let Trait::Has { argument } = candidate
            && all_have(good, candidate)
            && none_has(bad, candidate)
        {
            traits.push(Trait::Lacks { argument: argument.clone() });
        }
    }
    let size_of = |sample: &Sample| session[sample.id].request_bytes;
    let size = bad.iter().map(size_of).min().unwrap_or(0);
    if size > LARGE_REQUEST && good.iter().all(|sample| size_of(sample) < size / SIZE_FACTOR) {
        traits.push(Trait::Large { size });
    }
    // Nearly any two texts differ in some character.
    traits.retain(|it| bad.len() > 1 || !matches!(it, Trait::Character { name: "a space" | "a slash", .. }));
    traits.sort();
    traits
}

fn traits_of(params: Json<'_>) -> BTreeSet<Trait> {
    let mut traits = BTreeSet::new();
    for (key, _) in params.get("_meta").unwrap_or(Json::NULL).members().take(ARGUMENTS_COMPARED) {
        traits.insert(Trait::Meta { key: text::excerpt(&key, 60).into_owned() });
    }
    // A tool or a prompt has its arguments beside its name. For other methods, the params are the arguments.
    let arguments =
        if params.get("name").is_some() { params.get("arguments").unwrap_or(Json::NULL) } else { params };
    for (name, value) in arguments.members().take(ARGUMENTS_COMPARED) {
        let argument = || text::excerpt(&name, 60).into_owned();
        traits.insert(Trait::Has { argument: argument() });
        traits.insert(Trait::OfType { argument: argument(), kind: type_name(value) });
        if matches!(value.text(), "null" | "\"\"" | "[]" | "{}") {
            traits.insert(Trait::Empty { argument: argument() });
        }
        let words = value.as_str().unwrap_or_default();
        if !words.is_ascii() || !value.text().is_ascii() {
            traits.insert(Trait::NonAscii { argument: argument() });
        }
        for (_, name) in SPECIAL_CHARACTERS.into_iter().filter(|&(character, _)| words.contains(character)) {
            traits.insert(Trait::Character { argument: argument(), name });
        }
    }
    traits
}

fn type_name(value: Json<'_>) -> &'static str {
    match value.kind() {
        Type::Object => "an object",
        Type::Array => "an array",
        Type::String => "a string",
        Type::Number if value.text().contains('.') => "a fraction",
        Type::Number => "an integer",
        Type::Boolean if value.is_true() => "true",
        Type::Boolean => "false",
        Type::Null => "null",
    }
}

/// Whether the call before or after it came while the other was open, and was then still being waited for.
fn is_concurrent(session: &Session, id: CallId) -> bool {
    const SENT_TOGETHER: Duration = Duration::from_millis(500);

    let overlap = |earlier: usize| {
        let first = &session[CallId::at(earlier)];
        let second = &session[CallId::at(earlier + 1)];
        let is_close = session[second.request].time.since(session[first.request].time) < SENT_TOGETHER;
        let was_open = first.end.map_or(is_close, |end| end > second.request);
        first.from == second.from && first.is_counted() && second.is_counted() && was_open
    };
    let index = id.index();
    (index > 0 && overlap(index - 1)) || (index + 1 < session.calls().len() && overlap(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_name_is_not_among_its_arguments() {
        assert!(traits_of(Json::parse(r#"{"name":"echo"}"#).unwrap()).is_empty());
        assert!(!traits_of(Json::parse(r#"{"uri":"file:///a"}"#).unwrap()).is_empty());
    }
}
