//! Why a session went wrong. Each [`Rule`] owns its check and its wording, and the passes here show
//! it the evidence that it asks for. Causes are looked for before effects: a rule that finds one
//! marks the call as explained, and the rules for hung and failed calls then keep quiet.

mod contract;
#[path = "old/evidence.rs"]
mod evidence;
mod findings;
mod flaws;
mod gate;
#[cfg(test)]
mod reference;

#[path = "old/rules/mod.rs"]
mod rules;
#[cfg(test)]
mod tests;
pub mod unused;

pub use findings::{Fault, Finding, Findings};
pub use gate::Gate;

use crate::query::Query;
use crate::session::{Session, Timing};
use anyhow::{Context, Result};
use evidence::{Evidence, Heads, Seen, Tool};
use findings::Sink;
use flaws::Flaw;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// Not a usable JSON-RPC message
    Invalid,
    /// A call failed, or the server died
    Error,
    /// A call hung
    Pending,
    /// Headers contradict the body
    Mismatch,
    /// Another MUST is broken
    Warn,
    /// Gaps, damage or cut messages
    Incomplete,
    /// An answer came after the client had given up
    LateResult,
    /// A tool's definition changed
    Drift,
    /// Legal, but some clients reject it
    Schema,
    /// Larger than some clients accept
    Size,
    /// A feature that is on its way out
    Deprecated,
}

impl Signal {
    pub const FAILING: [Self; 6] =
        [Self::Error, Self::Invalid, Self::Warn, Self::Mismatch, Self::Pending, Self::Incomplete];

    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

pub struct Rule {
    pub name: &'static str,
    pub signal: Signal,
    /// What it finds, and on which revisions.
    pub about: &'static str,
    pub fix: &'static str,
    check: Check,
}

enum Check {
    /// Says what is wrong with bytes that are no message. The first rule that does so has them.
    Flaw(fn(&Flaw) -> Option<String>),
    /// Says what is wrong with a tool's definition.
    Tool(fn(&Tool<'_>) -> Option<String>),
    Message(fn(&Seen<'_>, &mut Sink) -> Option<()>),
    Exchange(fn(&Heads<'_>, &mut Sink) -> Option<()>),
    Session(fn(&Evidence<'_>, &mut Sink) -> Result<()>),
}

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    rules::GROUPS.iter().flat_map(|group| group.1)
}

pub fn rule_named(name: &str) -> Result<&'static Rule> {
    rules()
        .find(|rule| rule.name.eq_ignore_ascii_case(name))
        .with_context(|| format!("there is no rule called {name}; `mcpsnoop check --rules` lists them"))
}

/// What the user asks of a session, beyond the protocol.
#[derive(Default)]
pub struct Expectations {
    pub baseline: Option<Session>,
    pub max_duration: Option<Duration>,
    pub called: Vec<String>,
    pub not_called: Vec<String>,
}

impl Findings {
    pub fn of(session: &Session, timing: Timing) -> Result<Self> {
        Self::against(session, timing, &Expectations::default())
    }

    pub fn against(session: &Session, timing: Timing, expectations: &Expectations) -> Result<Self> {
        let (evidence, mut sink) = (Evidence::new(session, timing, expectations)?, Sink::default());
        flaws::check(&evidence, &mut sink)?;
        for (frame, tool) in evidence.tools() {
            for (rule, problem) in tool_problems(&tool) {
                sink.under(rule).add(Fault::Server, tool.name, [frame], || problem);
            }
        }
        macro_rules! checks {
            ($kind:ident) => {
                Vec::from_iter(rules().filter_map(|rule| {
                    if let Check::$kind(check) = rule.check { Some((rule, check)) } else { None }
                }))
            };
        }
        let (of_exchanges, of_messages) = (checks!(Exchange), checks!(Message));
        evidence.each_exchange(|heads| {
            of_exchanges.iter().for_each(|(rule, check)| _ = check(heads, sink.under(rule)))
        })?;
        evidence.each_message(|seen| {
            of_messages.iter().for_each(|(rule, check)| _ = check(seen, sink.under(rule)))
        })?;
        for (rule, check) in checks!(Session) {
            check(&evidence, sink.under(rule))?;
        }
        Ok(sink.finish(session))
    }
}

fn tool_problems<'a>(tool: &'a Tool<'_>) -> impl Iterator<Item = (&'static Rule, String)> + 'a {
    rules().filter_map(
        |rule| if let Check::Tool(check) = rule.check { Some((rule, check(tool)?)) } else { None },
    )
}

/// Fails if a query names a rule that there is not.
pub fn validate_query(query: &Query) -> Result<()> {
    query.rule_names().try_for_each(|name| rule_named(name).map(drop))
}
