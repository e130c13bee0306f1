//! The result of `doctor`. Scripts depend on the JSON of these types.

use crate::analysis::Verdict;
use crate::analysis::check::{Finding, Gate, TOOLS_TOO_MANY, Unchecked};
use crate::clients::{Client, Limits};
use crate::files::short_path;
use crate::redact::display::Secrets;
use crate::text::{self, units};
use chrono::{DateTime, Utc};
use serde::Serialize;
use std::time::Duration;

#[derive(Serialize)]
pub struct Report {
    #[serde(rename = "since_ms", serialize_with = "units::serialize_milliseconds")]
    pub since: Duration,
    pub sessions: usize,
    /// The worst first.
    pub servers: Vec<ServerReport>,
    pub clients: Vec<ClientReport>,
    /// What to deal with first comes first.
    pub findings: Vec<Problem>,
    pub unchecked: Vec<Unchecked>,
    /// The one thing to do.
    pub next: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Failing,
    Suspect,
    Ok,
    Unseen,
}

#[derive(Serialize)]
pub struct ServerReport {
    pub name: String,
    /// As `--client` takes it, or else as the client calls itself.
    pub client: Option<String>,
    pub state: State,
    pub sessions: usize,
    /// How many of them had a failure.
    pub failures: usize,
    pub last_success: Option<DateTime<Utc>>,
    /// These are `None` if it never listed its tools.
    pub tools: Option<usize>,
    pub tokens: Option<usize>,
    pub never_called: Option<usize>,
    pub never_called_tokens: Option<usize>,
    /// The file that has its entry.
    pub config: Option<String>,
    pub wrapped: bool,
    /// Why it may not be seen, such as `not wrapped`.
    pub note: Option<String>,
    #[serde(skip)]
    pub can_be_wrapped: bool,
    #[serde(skip)]
    pub is_remote: bool,
    #[serde(skip)]
    pub session_ids: Vec<String>,
}

/// What some tools take of a model's context.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Usage {
    pub tools: usize,
    pub tokens: usize,
    pub never_called: usize,
    pub never_called_tokens: usize,
}

/// The servers of one client together.
#[derive(Serialize)]
pub struct ClientReport {
    pub name: String,
    /// How many of its servers have listed their tools, and how many have not.
    pub servers: usize,
    pub uncounted: usize,
    #[serde(flatten)]
    pub usage: Usage,
    pub limits: &'static Limits,
}

#[derive(Clone, Serialize)]
pub struct Problem {
    #[serde(flatten)]
    pub finding: Finding,
    /// The names of the servers that have it.
    pub servers: Vec<String>,
    pub clients: Vec<String>,
    /// The file to change, for a mistake in a config.
    pub config: Option<String>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        let headline = self.headline();
        let gate = Gate::default();
        let fails = |problem: &Problem| gate.fails(&problem.finding) || problem.is_about_client();
        if self.findings.iter().any(fails) {
            return Verdict::Failed { headline };
        }
        Verdict::Passed { headline, has_warnings: !self.findings.is_empty() }
    }

    /// `3 servers: 1 failing, 2 ok. 12 sessions in the last 7 days.`
    fn headline(&self) -> String {
        let sessions =
            format!("{} in the last {}.", units::count(self.sessions, "session"), units::age(self.since));
        if self.servers.is_empty() {
            return format!("No server was found. {sessions}");
        }
        let counts: Vec<_> = self
            .servers
            .chunk_by(|one, next| one.state == next.state)
            .map(|alike| format!("{} {}", alike.len(), alike[0].state.name()))
            .collect();
        format!("{}: {}. {sessions}", units::count(self.servers.len(), "server"), counts.join(", "))
    }

    /// A server may have repeated its own key in an error.
    pub(super) fn hide(&mut self, secrets: &Secrets) {
        let hide = |finding: &mut Finding| {
            finding.message = secrets.hide(&finding.message);
            finding.fix = secrets.hide(&finding.fix);
        };
        for problem in &mut self.findings {
            hide(&mut problem.finding);
            for effect in &mut problem.finding.effects {
                hide(effect);
            }
        }
    }

    pub(super) fn next_step(&self, client: Option<&Client>) -> String {
        if let Some(client) = client
            && self.servers.is_empty()
            && self.findings.is_empty()
        {
            return format!(
                "{} has no server here. Name its config with --config, or leave out --client.",
                client.title
            );
        }
        let Some(first) = self.findings.first().filter(|problem| !problem.is_deliberate()) else {
            return self
                .how_to_record()
                .unwrap_or("Nothing. No fault was found in the configs or the sessions.")
                .to_owned();
        };
        let mut step = first.finding.fix.clone();
        if let Some(subject) = first.subject() {
            step = format!("{subject}: {step}");
        }
        if first.finding.is_symptom {
            step += " No rule knows the cause, but your AI agent may find it in the frames: give it the server \
                     `mcpsnoop mcp-server`, and ask it.";
        }
        if self.sessions == 0
            && let Some(advice) = self.how_to_record()
        {
            step = format!("{step} {advice}");
        }
        step
    }

    fn how_to_record(&self) -> Option<&'static str> {
        let unseen = || self.servers.iter().filter(|server| server.sessions == 0);
        let advice = if unseen().any(|server| server.can_be_wrapped) {
            "To record the servers, run `mcpsnoop wrap --all` and restart the client."
        } else if unseen().any(|server| server.is_remote) {
            "To record a server on HTTP, run the command that `mcpsnoop wrap --all` prints for it."
        } else if self.servers.is_empty() {
            "Name your client's config with --config. To record a server, use `mcpsnoop wrap`, or have the \
             client start it as `mcpsnoop -- COMMAND`."
        } else {
            return None;
        };
        Some(advice)
    }
}

impl Problem {
    /// `tides, in ~/.cursor/mcp.json`. `None` if the finding is about a whole file, which it names itself.
    fn subject(&self) -> Option<String> {
        if self.is_about_client() {
            return self.clients.first().cloned();
        }
        if self.servers.is_empty() {
            return None;
        }
        let names = text::some_of(&self.servers, 3);
        match &self.config {
            Some(path) => Some(format!("{names}, in {}", short_path(path.as_ref()))),
            None => Some(names),
        }
    }

    /// Lets the message stand on its own, among those of other servers.
    pub fn name_servers(&mut self) {
        const NAMES_SHOWN: usize = 20;

        let message = &mut self.finding.message;
        let Some(first) = self.servers.first() else { return };
        if !message.starts_with(&format!("{first} ")) && self.finding.rule != TOOLS_TOO_MANY.name {
            *message = format!("{}: {message}", text::some_of(&self.servers, NAMES_SHOWN));
        }
    }

    fn is_about_client(&self) -> bool {
        self.finding.rule == TOOLS_TOO_MANY.name
    }

    fn is_deliberate(&self) -> bool {
        self.finding.rule == ENTRY_DISABLED
    }
}

pub(super) const ENTRY_DISABLED: &str = "entry-disabled";

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Suspect => "suspect",
            Self::Ok => "ok",
            Self::Unseen => "unseen",
        }
    }
}
