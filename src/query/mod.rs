//! The filter language. A [`Query`] is parsed once, and a [`Filter`] applies it to one session.

mod filter;
mod follower;
mod matcher;
mod parse;
mod term;
#[cfg(test)]
mod tests;

pub use filter::Filter;
pub use follower::Follower;
pub use matcher::Mark;

use std::str::FromStr;
use term::{Condition, Term, Test};

/// Each kind of term, and what it matches.
pub const REFERENCE: &[(&str, &str)] = &[
    ("text  /regex/", "the method, tool, id or content; plain text ignores case"),
    ("tool:NAME  method:NAME", "any part of the name; tool:=NAME matches the whole name"),
    ("id:  task:  client:", "exactly the value that follows"),
    ("call:12", "the call in frame 12, with its progress, nested requests and stderr"),
    ("kind:KIND", "req, resp, notify, stderr, invalid, http or event"),
    ("dir:c2s  dir:s2c", "frames from client to server; from server to client"),
    ("status:STATUS", "ok, err, slow, pending, cancelled, hung, warn, or an HTTP status such as 401"),
    ("rule:NAME", "the frames that have a finding of that rule"),
    ("dur:>500ms  size:>1mb", "a call's duration or a frame's size, with >, >=, <, <= or ="),
    ("-term", "the frames that the term does not match"),
    ("kind:req,resp", "either value"),
    ("\"two words\"", "text that has spaces"),
];

/// Terms that must all match. The empty query matches everything.
#[derive(Clone, Debug, Default)]
pub struct Query {
    terms: Vec<Term>,
}

impl FromStr for Query {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let mut terms = parse::terms(text)?;
        // Text searches go last, so that a payload is read only if all other terms match.
        terms.sort_by_key(Term::reads_payloads);
        Ok(Self { terms })
    }
}

impl Query {
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// True if the session must be checked before this query can be applied.
    pub fn asks_about_findings(&self) -> bool {
        self.conditions().any(|condition| matches!(condition, Condition::AnyFinding | Condition::Rule(_)))
    }

    pub fn rule_names(&self) -> impl Iterator<Item = &str> {
        self.conditions().filter_map(|condition| match condition {
            Condition::Rule(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// What a frame must contain.
    pub fn wanted_texts(&self) -> impl Iterator<Item = &regex::bytes::Regex> {
        self.terms.iter().filter_map(|term| match &term.test {
            Test::Text(pattern) if !term.negated => Some(&pattern.regex),
            _ => None,
        })
    }

    /// True if a frame can start or stop matching after it has arrived.
    pub fn depends_on_outcomes(&self) -> bool {
        self.conditions().any(Condition::depends_on_outcomes)
    }

    fn reads_payloads(&self) -> bool {
        self.terms.iter().any(Term::reads_payloads)
    }

    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.terms.iter().flat_map(|term| match &term.test {
            Test::AnyOf(conditions) => conditions.as_slice(),
            Test::Text(_) | Test::Tool(_) | Test::Method(_) => &[],
        })
    }
}
