//! The parts of a parsed query.

use crate::json::string;
use crate::session::{Kind, Side, Status};
use std::time::Duration;

/// One word of a query, such as `-kind:req,resp`.
#[derive(Clone, Debug)]
pub struct Term {
    pub negated: bool,
    pub test: Test,
}

impl Term {
    pub fn reads_payloads(&self) -> bool {
        matches!(self.test, Test::Text(_))
    }
}

/// What a term asks of a message. One match in a list is enough.
#[derive(Clone, Debug)]
pub enum Test {
    Text(Pattern),
    Tool(Vec<Name>),
    Method(Vec<Name>),
    AnyOf(Vec<Condition>),
}

/// A test that needs neither a payload nor a regex, and so is cheap to repeat.
#[derive(Clone, Debug)]
pub enum Condition {
    Id(String),
    Task(String),
    Client(String),
    /// Holds a frame number.
    Call(u64),
    Kind(Kind),
    From(Side),
    Status(Status),
    Slow,
    Hung,
    AnyFinding,
    Rule(String),
    HttpStatus(u16),
    Duration(Comparison<Duration>),
    /// In bytes.
    Size(Comparison<u64>),
}

impl Condition {
    pub fn depends_on_outcomes(&self) -> bool {
        match self {
            Self::Task(_)
            | Self::Status(_)
            | Self::Slow
            | Self::Hung
            | Self::AnyFinding
            | Self::Rule(_)
            | Self::HttpStatus(_)
            | Self::Duration(_) => true,
            Self::Id(_) | Self::Client(_) | Self::Call(_) | Self::Kind(_) | Self::From(_) | Self::Size(_) => {
                false
            }
        }
    }
}

/// Plain text or a regex to search for.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub regex: regex::bytes::Regex,
    /// True for text made only of characters that no sender writes with JSON escapes.
    pub is_simple_text: bool,
}

impl Pattern {
    pub fn is_in(&self, text: &str) -> bool {
        self.regex.is_match(text.as_bytes())
    }

    /// Searches JSON as it was sent, and then with its escapes decoded.
    pub fn is_in_json(&self, json: &[u8]) -> bool {
        if self.regex.is_match(json) {
            return true;
        }
        if self.is_simple_text || memchr::memchr(b'\\', json).is_none() {
            return false;
        }
        self.is_in(&string::decode(&String::from_utf8_lossy(json)))
    }
}

/// The value of `tool:` or `method:`.
#[derive(Clone, Debug)]
pub enum Name {
    Exactly(String),
    Containing(regex::Regex),
}

impl Name {
    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exactly(exact) => name == exact,
            Self::Containing(part) => part.is_match(name),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Less,
    LessOrEqual,
    Equal,
    GreaterOrEqual,
    Greater,
}

#[derive(Clone, Copy, Debug)]
pub struct Comparison<T> {
    pub operator: Operator,
    pub bound: T,
}

impl<T: Ord> Comparison<T> {
    pub fn holds_for(&self, value: T) -> bool {
        match self.operator {
            Operator::Less => value < self.bound,
            Operator::LessOrEqual => value <= self.bound,
            Operator::Equal => value == self.bound,
            Operator::GreaterOrEqual => value >= self.bound,
            Operator::Greater => value > self.bound,
        }
    }
}
