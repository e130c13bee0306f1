//! How a client would fare with a server, going by its row of limits.

use super::unseen::{self, list};
use crate::analysis::check::{self, Findings, Gate};
use crate::clients::{Client, Limits, Oddity, Reaction};
use crate::protocol::{Symbol, Trial};
use crate::session::{Era, FrameId, ItemKind, Outcome, Session};
use crate::text::{self, units};
use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;
use std::time::Duration;

/// A session in which the server opened.
pub struct OpenSession<'a> {
    pub session: &'a Session,
    start: Duration,
    /// Why no client gets as far as its list of tools.
    obstacle: Option<String>,
    /// The rules of its other findings that fail the check.
    faults: IndexSet<&'static str>,
}

impl<'a> OpenSession<'a> {
    pub fn new(session: &'a Session, start: Duration, findings: &Findings) -> Self {
        let gate = Gate::default();
        let faults =
            findings.findings.iter().filter(|finding| gate.fails(finding)).map(|finding| finding.rule);
        Self { session, start, obstacle: obstacle(session, findings), faults: faults.collect() }
    }
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Works,
    /// It depends on the model, or on something that is not known of the client.
    MayFail,
    LosesTools,
    Fails,
}

#[derive(Serialize)]
pub struct Outlook {
    pub name: &'static str,
    #[serde(skip)]
    pub title: &'static str,
    /// False if it fails.
    pub ok: bool,
    pub state: State,
    /// Why it fails or loses tools, and then what its model will not see.
    pub reasons: Vec<String>,
    pub lost_tools: IndexSet<String>,
}

impl Outlook {
    pub fn of(client: &Client, open: &[OpenSession<'_>]) -> Result<Self> {
        let limits = Limits::of_client(client.name);
        let mut outlook = Self {
            name: client.name,
            title: client.title,
            ok: true,
            state: State::Works,
            reasons: Vec::new(),
            lost_tools: IndexSet::new(),
        };
        let Some(chosen) = outlook.choose_era(limits, open) else { return Ok(outlook) };
        if let Some(obstacle) = &chosen.obstacle {
            outlook.add(State::Fails, obstacle.clone());
            return Ok(outlook);
        }
        if !chosen.faults.is_empty() {
            outlook.add(State::MayFail, format!("see {}", text::some_of(&chosen.faults, 3)));
        }
        outlook.judge_connection(limits, chosen);
        outlook.judge_tools(limits, chosen.session);
        if outlook.ok {
            // Tools are called in the first session alone.
            outlook.reasons.extend(unseen::by_model(limits, open[0].session)?);
        }
        Ok(outlook)
    }

    fn add(&mut self, state: State, reason: String) {
        self.state = self.state.max(state);
        self.ok = self.state != State::Fails;
        self.reasons.push(reason);
    }

    /// A client that speaks 2026-07-28 tries that first.
    fn choose_era<'a, 's>(
        &mut self,
        limits: &Limits,
        open: &'a [OpenSession<'s>],
    ) -> Option<&'a OpenSession<'s>> {
        let of_era = |era| open.iter().find(|open| open.session.main_conversation().era == era);
        let reason = "the server speaks only 2026-07-28, which this client";
        match (of_era(Era::Legacy), of_era(Era::Modern), limits.speaks_modern) {
            (_, Some(modern), Some(true)) => Some(modern),
            (Some(legacy), _, _) => Some(legacy),
            (None, Some(modern), None) => {
                self.add(State::MayFail, format!("{reason} is not known to speak"));
                Some(modern)
            }
            (None, Some(_), Some(false)) => {
                self.add(State::Fails, format!("{reason} does not speak"));
                None
            }
            (None, None, _) => {
                self.add(State::Fails, "the server did not open".to_owned());
                None
            }
        }
    }

    fn judge_connection(&mut self, limits: &Limits, open: &OpenSession<'_>) {
        if let Some(wait) = limits.start_wait.filter(|&wait| open.start > wait) {
            let [start, wait] = [open.start, wait].map(units::duration);
            self.add(State::Fails, format!("the server takes {start} to start, and it waits {wait}"));
        }
        if !limits.speaks_sse && open.session.exchanges().any(|(_, exchange)| exchange.is_legacy_sse) {
            self.add(State::Fails, "the server uses HTTP+SSE, which this client does not speak".to_owned());
        }
    }

    fn judge_tools(&mut self, limits: &Limits, session: &Session) {
        let tools: Vec<_> = session.catalog.items(ItemKind::Tool).collect();
        if let Some(limit) = limits.tools.filter(|&limit| tools.len() > limit) {
            let reason = format!(
                "{} tools are too many: it takes {limit}, from all its servers together",
                tools.len()
            );
            self.add(State::Fails, reason);
        }

        let label = &session.start.label;
        let mut too_long: Vec<_> = tools.iter().map(|&(name, _)| name).collect();
        too_long.retain(|name| limits.name_for_model(label, name).chars().count() > limits.name_length);
        if !limits.shortens_names && !too_long.is_empty() {
            let example = limits.name_for_model(label, "TOOL");
            self.lose(&too_long, &format!("a name over {} characters as {example}", limits.name_length));
        }

        let oddities: Vec<_> = tools
            .iter()
            .map(|(name, tool)| (*name, check::oddities_of(name, tool.definition.json())))
            .collect();
        for oddity in Oddity::ALL {
            let having = oddities.iter().filter(|(_, own)| own.contains(&oddity));
            let names: Vec<_> = having.map(|&(name, _)| name).collect();
            if !names.is_empty() {
                self.judge_oddity(limits.reactions.to(oddity), oddity, &names);
            }
        }
    }

    fn judge_oddity(&mut self, reaction: Reaction, oddity: Oddity, tools: &[&str]) {
        let what = format!("{} in {}", oddity.describe(), list(tools));
        match reaction {
            Reaction::Takes => {}
            Reaction::DropsTool => self.lose(tools, oddity.describe()),
            Reaction::PassesOn => self.add(State::MayFail, format!("{} refuse {what}", oddity.refused_by())),
            Reaction::Fails => self.add(State::Fails, format!("its requests fail for {what}")),
        }
    }

    fn lose(&mut self, tools: &[&str], why: &str) {
        self.lost_tools.extend(tools.iter().map(|&name| name.to_owned()));
        self.add(State::LosesTools, format!("it loses {}, for {why}", list(tools)));
    }
}

/// A finding that fails the check, and is about the opening or the list of tools.
fn obstacle(session: &Session, findings: &Findings) -> Option<String> {
    let mut needed = Vec::new();
    for (id, call) in session.calls() {
        let is_needed = call.method.is_opening() || call.method == Symbol::TOOLS_LIST;
        // A client of HTTP+SSE is refused once before it is let in.
        let was_repeated = call.method.is_opening() && call.outcome() == Outcome::Err;
        if is_needed
            && !was_repeated
            && session.trial(call).is_none_or(|trial| trial == Trial::UndeclaredTools)
        {
            needed.push(session.answer_frame(id).unwrap_or(call.request));
        }
    }
    let is_initialized = |&frame: &FrameId| session.lead_message(frame).method == Some(Symbol::INITIALIZED);
    needed.extend(session.frame_ids().find(is_initialized));
    let gate = Gate::default();
    let mut about_needed = needed.into_iter().flat_map(|frame| findings.of_frame(frame));
    let finding = about_needed.find(|finding| gate.fails(finding))?;
    Some(format!("it cannot open the server or list its tools; see {}", finding.rule))
}
