//! The rules, by topic. Within a kind of check they run in this order, so causes stand before effects.

mod bodies;
mod capabilities;
mod capture;
mod contracts;
mod drift;
mod expectations;
mod framing;
mod headers;
mod ids;
mod lifecycle;
mod modern;
mod outcomes;
mod portability;
mod process;
mod progress;
mod shapes;
mod statuses;
mod tasks;

use super::Rule;

pub const GROUPS: &[(&str, &[Rule])] = &[
    ("HTTP bodies and events", bodies::RULES),
    ("Framing and encoding", framing::RULES),
    ("Ids", ids::RULES),
    ("Message shapes", shapes::RULES),
    ("Lifecycle", lifecycle::RULES),
    ("Capabilities", capabilities::RULES),
    ("Progress and cancellation", progress::RULES),
    ("Tasks", tasks::RULES),
    ("The 2026-07-28 revision", modern::RULES),
    ("Contracts", contracts::RULES),
    ("Legal, but rejected by popular clients", portability::RULES),
    ("HTTP headers and streams", headers::RULES),
    ("HTTP statuses", statuses::RULES),
    ("The process", process::RULES),
    ("Calls that failed or hung", outcomes::RULES),
    ("Drift and deprecation", drift::RULES),
    ("The capture", capture::RULES),
    ("Your expectations", expectations::RULES),
];

pub fn is_expectation(rule: &str) -> bool {
    expectations::RULES.iter().any(|expectation| expectation.name == rule)
}

/// What every file of rules needs.
mod prelude {
    pub(super) use crate::analysis::check::evidence::{Evidence, Heads, Seen};
    pub(super) use crate::analysis::check::findings::Sink;
    pub(super) use crate::analysis::check::{Check, Fault, Rule, Signal};
    pub(super) use crate::json::Json;
    pub(super) use crate::json::Type;
    pub(super) use crate::protocol::{Revision, Symbol, meta};
    pub(super) use crate::session::{CallFlags, Era, FrameFlags, FrameId, Kind, Outcome, Side};
    pub(super) use crate::text::{self, units};
    pub(super) use anyhow::Result;
    pub(super) use foldhash::HashMap;

    pub fn quoted(words: &str) -> String {
        format!("\"{}\"", text::excerpt(words.trim_end(), 160))
    }

    pub fn short(json: Json<'_>) -> String {
        text::excerpt(json.text(), 100).into_owned()
    }
}
