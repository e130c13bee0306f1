//! What a copy lost, what it still holds, and a summary for the bug report. All of it is read from
//! the copy, so it cannot give away what was removed.

use super::remains::Remains;
use crate::analysis::check::Findings;
use crate::analysis::stats::Overview;
use crate::protocol::Symbol;
use crate::redact::{Place, Removals, SecretKind};
use crate::session::{Session, Timing};
use crate::text::{self, units};
use crate::view::{Line, Page, Table, Tone};
use anyhow::Result;
use mcpcap::Traits;

const FINDING_LIMIT: usize = 8;

pub struct Report {
    /// Its frames and its size.
    pub extent: String,
    removals: Removals,
    remains: Vec<(&'static str, String)>,
    has_values: bool,
    pub markdown: Vec<String>,
}

impl Report {
    pub(super) fn of(
        copy: &Session,
        original: &Session,
        removals: Removals,
        remains: Remains,
        slow: std::time::Duration,
    ) -> Result<Self> {
        let frames = match copy.start.traits.contains(Traits::FILTERED) {
            true => format!(
                "{} of {}",
                units::grouped(copy.frame_count() as u64),
                units::count(original.frame_count(), "frame")
            ),
            false => units::count(copy.frame_count(), "frame"),
        };
        let headers =
            (!remains.headers.is_empty()).then(|| ("HTTP headers", text::some_of(remains.headers, 20)));
        let traces = remains
            .traces
            .into_iter()
            .filter(|trace| !trace.found.is_empty())
            .map(|trace| (trace.noun, text::some_of(trace.found, 5)));
        Ok(Self {
            extent: format!("{frames}, {}", units::size(copy.file().handle().metadata()?.len())),
            removals,
            has_values: !copy.start.traits.contains(Traits::STRUCTURE_ONLY),
            remains: contents(copy).into_iter().chain(headers).chain(traces).collect(),
            markdown: markdown(copy, &Findings::of(copy, Timing { now: copy.last_time(), slow })?),
        })
    }

    pub fn has_requested_removals(&self) -> bool {
        self.removals.keys().any(|&(kind, _)| kind == SecretKind::Requested)
    }

    pub fn describe(&self, page: &mut Page) {
        page.heading(if self.removals.is_empty() { "Found nothing to remove" } else { "Removed" });
        let mut table = Table::new([">", "", ""]);
        for (&(kind, place), &count) in &self.removals {
            table.row([
                format!("  {}", units::grouped(count as u64)).into(),
                kind_name(kind).into(),
                Line::of(Tone::Dim, place_name(place)),
            ]);
        }
        page.table(table);
        if !self.remains.is_empty() {
            page.heading("Still there, and perhaps private");
            self.remains.iter().for_each(|(what, examples)| {
                page.hanging(4, Line::of(Tone::Warning, format!("  {what}: ")).and(Tone::Plain, examples))
            });
            let flags = if self.has_values {
                "--redact-value, -f and --structure-only"
            } else {
                "--redact-value and -f"
            };
            page.line(Line::of(Tone::Dim, format!("  Read it with `mcpsnoop open`. {flags} remove more.")));
        }
        page.heading("For the report");
        page.gap();
        page.lines.extend(self.markdown.iter().map(Line::from));
    }
}

fn kind_name(kind: SecretKind) -> &'static str {
    match kind {
        SecretKind::Named => "value under a secret's name",
        SecretKind::ApiKey => "API key",
        SecretKind::Jwt => "JWT",
        SecretKind::Bearer => "bearer token",
        SecretKind::PrivateKey => "private key",
        SecretKind::UrlPassword => "password in a URL",
        SecretKind::Repeat => "repeat of a secret",
        SecretKind::Requested => "match of your rules",
        SecretKind::Home => "home folder",
        SecretKind::Value => "value or text",
    }
}

fn place_name(place: Place) -> &'static str {
    match place {
        Place::CommandLine => "in the command line",
        Place::Environment => "in the directory and PATH",
        Place::Url => "in URLs",
        Place::Header => "in headers",
        Place::FromClient => "in what the client sent",
        Place::FromServer => "in what the server sent",
        Place::Stderr => "in stderr",
        Place::Note => "in notes",
    }
}

fn contents(copy: &Session) -> Vec<(&'static str, String)> {
    let (mut remains, start) = (Vec::new(), &copy.start);
    let has_content = |method| {
        matches!(
            method,
            Symbol::TOOLS_CALL
                | Symbol::RESOURCES_READ
                | Symbol::PROMPTS_GET
                | Symbol::SAMPLING
                | Symbol::ELICITATION
        )
    };
    let calls = || copy.calls().map(|call| call.1).filter(|call| has_content(call.method));
    let stderr = copy.frame_ids().filter(|&frame| copy[frame].kind == crate::session::Kind::Stderr).count();
    if !start.traits.contains(Traits::STRUCTURE_ONLY) {
        let bytes = calls().map(|call| u64::from(call.request_bytes) + u64::from(call.result_bytes)).sum();
        let names: indexmap::IndexSet<_> = calls().map(|call| copy.call_name(call)).collect();
        let words = format!(
            "{} in {} ({})",
            units::size(bytes),
            units::count(calls().count(), "call"),
            text::some_of(names, 4)
        );
        remains.extend((bytes > 0).then_some(("arguments and results, with any file contents", words)));
        remains.extend((stderr > 0).then(|| ("stderr", units::count(stderr, "line"))));
    }
    let launch = || {
        format!(
            "its command line, directory and PATH, and the names of {}",
            units::count(start.variables.len(), "variable")
        )
    };
    remains.extend((!start.command.is_empty()).then(|| ("how the server was started", launch())));
    remains.extend(start.target.clone().map(|url| ("the server's URL", url)));
    remains
}

/// In a code span, where captured text can be no link, mention or markup.
fn code(text: &str) -> String {
    format!("`{}`", text::excerpt(text, 400).replace('`', "'"))
}

fn markdown(copy: &Session, findings: &Findings) -> Vec<String> {
    let overview = Overview::of(copy);
    let named = |names: &[String]| {
        if names.is_empty() {
            "unknown".to_owned()
        } else {
            text::some_of(names.iter().map(|name| code(name)), 4)
        }
    };
    let mut lines = vec![
        format!("- **Client:** {}", named(&overview.clients)),
        format!("- **Server:** {}", named(&overview.servers)),
        format!("- **Revision:** {} over {}", named(&overview.revisions), overview.transport),
        format!("- **Ended:** {}", code(&overview.ended)),
    ];
    lines.extend(overview.comments.iter().take(4).map(|comment| format!("- **Comment:** {}", code(comment))));
    lines.push(format!(
        "- **Findings:** {}",
        if findings.findings.is_empty() { "none".to_owned() } else { findings.findings.len().to_string() }
    ));
    for finding in findings.findings.iter().take(FINDING_LIMIT) {
        let frame = finding.frames.first().map(|frame| format!(", frame {frame}")).unwrap_or_default();
        lines.push(format!(
            "  - {} ({}{frame}): {}",
            finding.rule,
            finding.side.name(),
            code(&finding.message)
        ));
    }
    lines.push(format!(
        "- **Capture:** attached; `mcpsnoop open FILE` reads it (mcpsnoop {})",
        env!("CARGO_PKG_VERSION")
    ));
    lines
}
