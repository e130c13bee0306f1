//! What the sessions of a probe show: the findings of `check`, and how each client would fare.
//! Scripts depend on the JSON of [`Report`].

mod outlook;
mod unseen;
mod visit;

pub use outlook::{Outlook, State};
pub use visit::{Opened, Visit};

use super::Verdict;
use super::check::{CheckedSession, Expectations, Findings, Gate};
use super::stats::Tokenizer;
use crate::clients::Client;
use crate::session::{ItemKind, Session};
use crate::text;
use anyhow::Result;
use outlook::OpenSession;
use serde::Serialize;
use std::time::Duration;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub findings: Findings,
    /// Those that the server opened on.
    pub revisions: Vec<String>,
    /// One for each era that was tried.
    pub sessions: Vec<Visit>,
    /// `None` if it never opened.
    #[serde(flatten)]
    pub offer: Option<Offer>,
    pub clients: Vec<Outlook>,
    /// The probe fails unless each of these clients gets all the tools.
    #[serde(skip)]
    pub needs_clients: bool,
}

#[derive(Serialize)]
pub struct Offer {
    pub server: Option<String>,
    pub tools: usize,
    pub prompts: usize,
    pub resources: usize,
    pub templates: usize,
    /// What the tools and the instructions take of each prompt.
    pub tokens: usize,
}

impl Report {
    pub fn of(
        sessions: &[Session],
        clients: &[&Client],
        slow: Duration,
        expectations: &Expectations,
    ) -> Result<Self> {
        let visits: Vec<_> = sessions.iter().map(Visit::of).collect();
        let has_opened = visits.iter().any(|visit| visit.revision.is_some());

        let mut checks: Vec<CheckedSession> = Vec::new();
        let mut open = Vec::new();
        for (session, visit) in sessions.iter().zip(&visits) {
            // A server need not speak both eras. If it speaks neither, the first try with a finding says why.
            let is_explained = checks.iter().any(|check| !check.findings.findings.is_empty());
            if visit.revision.is_none() && (has_opened || is_explained) {
                continue;
            }
            let checked = CheckedSession::of(session, session.timing(slow), expectations)?;
            if visit.revision.is_some() {
                open.push(OpenSession::new(session, visit.start, &checked.findings));
            }
            checks.push(checked);
        }
        let mut findings = Findings::together(checks);
        // A fault that shows in both eras is still one fault.
        for finding in &mut findings.findings {
            finding.count = finding.count.div_ceil(finding.sessions.len());
        }

        let mut outlooks = Vec::new();
        // Behind a sign-in, nothing is known.
        if has_opened || !findings.findings.is_empty() {
            for client in clients {
                outlooks.push(Outlook::of(client, &open)?);
            }
        }
        Ok(Self {
            findings,
            revisions: visits.iter().filter_map(|visit| visit.revision.clone()).collect(),
            sessions: visits,
            offer: open.first().map(|open| Offer::of(open.session)).transpose()?,
            clients: outlooks,
            needs_clients: false,
        })
    }

    pub fn fails_for(&self, client: &Outlook) -> bool {
        self.needs_clients && client.state >= State::LosesTools
    }

    pub fn verdict(&self, gate: &Gate) -> Verdict {
        let verdict = gate.verdict(&self.findings);
        let Verdict::Passed { headline, .. } = &verdict else { return verdict };
        if self.revisions.is_empty() {
            return Verdict::Failed { headline: format!("The server did not open; {headline}") };
        }
        let failing = self.clients.iter().filter(|client| self.fails_for(client));
        let names: Vec<_> = failing.map(|client| client.title).collect();
        if names.is_empty() {
            return verdict;
        }
        Verdict::Failed { headline: format!("Not all works in {}; {headline}", text::some_of(names, 3)) }
    }
}

impl Offer {
    fn of(session: &Session) -> Result<Self> {
        let tokenizer = Tokenizer::load()?;
        let offer = session.offer(session.main_conversation());
        let mut tokens = tokenizer.count(offer.instructions.as_deref().unwrap_or_default());
        for (_, tool) in session.catalog.items(ItemKind::Tool) {
            tokens += tokenizer.count_definition(tool.definition.json());
        }
        let count = |kind| session.catalog.items(kind).count();
        Ok(Self {
            server: offer.party.title(),
            tools: count(ItemKind::Tool),
            prompts: count(ItemKind::Prompt),
            resources: count(ItemKind::Resource),
            templates: count(ItemKind::Template),
            tokens,
        })
    }
}
