//! The rules, by topic.

mod annotations;
mod bodies;
mod capabilities;
mod capture;
mod connecting;
mod contracts;
mod copies;
mod crossings;
mod cuts;
mod dead_ends;
mod definitions;
mod delays;
mod drift;
mod envelopes;
mod expectations;
mod failed;
mod features;
mod framing;
mod headers;
mod hidden;
mod hung;
mod ids;
mod lifecycle;
mod modern;
mod neighbours;
mod openings;
mod outputs;
mod polls;
mod portability;
mod process;
mod progress;
mod repeats;
mod reruns;
mod responses;
mod results;
mod sessions;
mod shapes;
mod stalls;
mod statuses;
mod streams;
mod syntax;
mod tasks;
mod trials;
mod unflushed;

pub use capture::NO_TRAFFIC;
pub use contracts::SCHEMA_UNUSABLE;
pub use crossings::CREDENTIAL_PASSED;
pub use drift::{ANNOTATIONS_LOOSENED, BASELINE_DRIFT};
pub use expectations::EXPECT_TOOL;
pub use neighbours::TOOLS_TOO_MANY;
pub use portability::oddities_of;

use super::Rule;

/// The rules of each topic, with its heading in `docs/rules.md`. Rules with the same kind of check run in
/// this order, so causes come before their effects.
pub const TOPICS: &[(&str, &[Rule])] = &[
    ("HTTP bodies and events", bodies::RULES),
    ("Framing and encoding", framing::RULES),
    ("Text that is not JSON-RPC", syntax::RULES),
    ("Ids", ids::RULES),
    ("Responses and batches", envelopes::RULES),
    ("Responses without a request", responses::RULES),
    ("Message shapes", shapes::RULES),
    ("Lifecycle", lifecycle::RULES),
    ("Capabilities", capabilities::RULES),
    ("Progress and cancellation", progress::RULES),
    ("Tasks", tasks::RULES),
    ("The 2026-07-28 revision", modern::RULES),
    ("Contracts", contracts::RULES),
    ("Structured results", outputs::RULES),
    ("Legal, but rejected by popular clients", portability::RULES),
    ("Schemas that some clients cannot use", features::RULES),
    ("Definitions that mislead a model", definitions::RULES),
    ("Results that are of no use", results::RULES),
    ("HTTP headers", headers::RULES),
    ("HTTP responses and streams", streams::RULES),
    ("HTTP statuses", statuses::RULES),
    ("Connecting over HTTP", connecting::RULES),
    ("Last requests that led nowhere", dead_ends::RULES),
    ("What `probe` tries", trials::RULES),
    ("The process", process::RULES),
    ("Requests that repeat", repeats::RULES),
    ("Calls that may have run twice", reruns::RULES),
    ("Sessions that repeat", sessions::RULES),
    ("Tasks that gave no result", polls::RULES),
    ("Answers that never came out", unflushed::RULES),
    ("Calls that hung", hung::RULES),
    ("Calls that failed", failed::RULES),
    ("Streams that are cut", cuts::RULES),
    ("Steps that never came", stalls::RULES),
    ("Sessions that never got going", openings::RULES),
    ("Calls that were held up", delays::RULES),
    ("Copies of one server", copies::RULES),
    ("A client's servers together", neighbours::RULES),
    ("From one server to another", crossings::RULES),
    ("Drift and deprecation", drift::RULES),
    ("Hints of risk", annotations::RULES),
    ("Text that a user cannot see", hidden::RULES),
    ("The capture", capture::RULES),
    ("Your expectations", expectations::RULES),
];

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    TOPICS.iter().flat_map(|(_, rules)| *rules)
}

/// Whether a rule checks something that the user asked for with a flag.
pub fn is_expectation(name: &str) -> bool {
    expectations::RULES.iter().any(|rule| rule.name == name)
}
