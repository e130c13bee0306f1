//! Finds out why a session went wrong.
//!
//! A [`Rule`] is one kind of fault: its wording, and a function that looks for it. [`Findings::of`] gathers
//! the [`Evidence`] of a session and runs every rule over it. A rule's [`Check`] says which piece of the
//! evidence its function is given: each message, each HTTP exchange, the whole session, and so on. The
//! function tells a [`Reporter`] what it finds, and occurrences of the same fault are merged into one
//! [`Finding`] with a count. Each finding has its rule's [`Signal`], by which a [`Gate`] decides whether the
//! check fails. What could not be looked at is listed as [`Unchecked`].
//!
//! A rule that notices a failure asks [`causes`] why it happened, and that draws on the [`mechanisms`].
//! [`Findings::together`] then joins the findings of all sessions, and ranks them.
//!
//! One fault should give one finding, so causes are looked for before their effects. A rule that finds why a
//! call went wrong reports it with [`Reporter::add_cause`], and later rules skip the frames that are
//! already explained. `call-hung` and `call-failed` list theirs as effects of that cause.
//!
//! # Adding a rule
//!
//! 1. In the file of its topic under `rules/`, copy a rule with the same kind of [`Check`]: the constant,
//!    and the function below it.
//! 2. Add the constant to `RULES` at the top of that file.
//! 3. Add a session with that fault to the topic's file under `tests/cases/`.
//! 4. Run `UPDATE_DOCS=1 cargo test --lib check`, which also rewrites `docs/rules.md`.
//!
//! A frame may be a batch, so go by messages and not by frames. Ask `call.outcome()` how a call ended. Before
//! you conclude anything from what is missing, check [`Evidence::is_complete`].

mod causes;
mod collector;
mod diagnosis;
mod evidence;
mod findings;
mod gate;
mod joint;
mod mechanisms;
mod quote;
mod reporter;
mod rules;
mod run;
mod saved;
mod schema;
mod shape;
mod signal;
mod story;
#[cfg(test)]
mod tests;
mod together;
mod unchecked;
pub mod unused;
mod wording;

pub use evidence::{Comparison, Expectations};
pub use findings::{Fault, Finding, Findings, Unchecked};
pub use gate::Gate;
pub use mechanisms::neighbours::{Neighbours, ServerGroup};
pub use mechanisms::profile::{Profile, Trouble};
pub use rules::{
    ANNOTATIONS_LOOSENED, BASELINE_DRIFT, CREDENTIAL_PASSED, TOOLS_TOO_MANY, oddities_of, rules,
};
pub use run::CheckedSession;
pub use saved::SavedCheck;
pub use schema::features::find as find_in_schema;
pub use signal::Signal;
pub use story::{Stage, Story};

use crate::query::Query;
use anyhow::{Context, Result};
use evidence::{Evidence, HttpExchange, InvalidBytes, ListedTool, ParsedMessage};
use joint::JointReporter;
use reporter::Reporter;

#[derive(Debug)]
pub struct Rule {
    /// Scripts use it, so it never changes.
    pub name: &'static str,
    pub signal: Signal,
    /// What it finds, and on which revisions.
    pub about: &'static str,
    /// What to do about it, in words that hold for any capture. A rule that suggests a command also gives
    /// each finding a fix of its own, with that command written out.
    pub fix: &'static str,
    check: Check,
}

/// A rule's function, by what it is given. The kinds run in this order.
#[derive(Debug)]
enum Check {
    /// Runs for each stretch of bytes that is no message, until one rule has reported it.
    InvalidBytes(fn(&InvalidBytes<'_>, &mut Reporter<'_>)),
    /// Runs for each distinct definition of a tool.
    Tool(fn(&ListedTool<'_>, &mut Reporter<'_>)),
    /// Runs for each HTTP exchange.
    Exchange(fn(&HttpExchange<'_>, &mut Reporter<'_>)),
    /// Runs for each message, of which there can be millions, so it should return early. It runs on any
    /// thread, and then again in order for a message about which some rule used its reporter.
    Message(fn(&ParsedMessage<'_>, &mut Reporter<'_>)),
    /// Runs once. It fails only if the capture cannot be read.
    Session(fn(&Evidence<'_>, &mut Reporter<'_>) -> Result<()>),
    /// Runs once for all the sessions that are checked together.
    Neighbours(fn(&Neighbours<'_>, &mut JointReporter<'_>)),
}

fn rule_named(name: &str) -> Result<&'static Rule> {
    rules()
        .find(|rule| rule.name.eq_ignore_ascii_case(name))
        .with_context(|| format!("there is no rule called {name}; `mcpsnoop check --rules` lists them"))
}

/// The rules that the user typed, as they are spelt.
pub fn rule_names(typed: &[String]) -> Result<Vec<&'static str>> {
    typed.iter().map(|name| Ok(rule_named(name)?.name)).collect()
}

/// Fails if a query names a rule that does not exist.
pub fn validate_query(query: &Query) -> Result<()> {
    for name in query.rule_names() {
        rule_named(name)?;
    }
    Ok(())
}
