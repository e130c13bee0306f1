//! The filter language. A [`Query`] is parsed once, and a [`Filter`] applies it to one session.

mod filter;
mod follower;
mod matcher;
mod parse;
#[cfg(test)]
mod tests;

pub use filter::{Filter, Mark};
pub use follower::Follower;
pub use matcher::Matcher;

use crate::session::{Kind, Side, Status};
use regex::bytes::Regex;
use std::cmp::Ordering;

/// Each token of the language, and what it matches.
pub const REFERENCE: &[(&str, &str)] = &[
    ("text  /regex/", "method, tool, id or payload; text ignores case"),
    ("tool:  method:", "by substring; tool:=name exactly"),
    ("id:  task:  client:", "exactly"),
    ("call:N", "the call of frame N, with all that happened for it"),
    ("kind:", "req resp notify stderr invalid http event"),
    ("dir:", "c2s s2c"),
    ("status:", "ok err slow pending cancelled hung warn, or 401"),
    ("rule:NAME", "the frames of that rule's findings; status:warn is any"),
    ("dur:>500ms  size:>1mb", "comparisons: > >= < <= ="),
    ("-token  a,b  \"a b\"", "not; either; with spaces"),
];

/// Terms that must all match. The empty query matches everything.
#[derive(Clone, Debug, Default)]
pub struct Query {
    terms: Vec<Term>,
}

#[derive(Clone, Debug)]
struct Term {
    negated: bool,
    any_of: Vec<Test>,
}

#[derive(Clone, Debug)]
enum Test {
    Text(Pattern),
    Tool(Name),
    Method(Name),
    Id(String),
    Task(String),
    Client(String),
    Call(u64),
    Kind(Kind),
    From(Side),
    Status(Status),
    Slow,
    Hung,
    /// Of this rule, or of any.
    Finding(Option<String>),
    HttpStatus(u16),
    Duration(Comparison),
    Size(Comparison),
}

#[derive(Clone, Debug)]
struct Pattern {
    regex: Regex,
    /// Whether a sender could have written what it matches with JSON escapes.
    may_be_escaped: bool,
}

#[derive(Clone, Debug)]
enum Name {
    Exactly(String),
    Containing(regex::Regex),
}

#[derive(Clone, Copy, Debug)]
struct Comparison {
    accepted: &'static [Ordering],
    bound: u64,
}

impl Comparison {
    fn holds_for(self, value: u64) -> bool {
        self.accepted.contains(&value.cmp(&self.bound))
    }
}

impl Query {
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    fn tests(&self) -> impl Iterator<Item = &Test> {
        self.terms.iter().flat_map(|term| &term.any_of)
    }

    pub fn asks_about_findings(&self) -> bool {
        self.tests().any(|test| matches!(test, Test::Finding(_)))
    }

    pub fn rule_names(&self) -> impl Iterator<Item = &str> {
        self.tests().filter_map(|test| if let Test::Finding(rule) = test { rule.as_deref() } else { None })
    }

    fn reads_payloads(&self) -> bool {
        self.tests().any(|test| matches!(test, Test::Text(_)))
    }

    /// Whether a frame can begin or cease to match after it has arrived.
    pub fn depends_on_outcomes(&self) -> bool {
        use Test::{Duration, Finding, HttpStatus, Hung, Slow, Status, Task};
        self.tests().any(|test| {
            matches!(test, Finding(_) | Status(_) | Slow | Hung | HttpStatus(_) | Duration(_) | Task(_))
        })
    }
}
