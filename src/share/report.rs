//! What a copy lost, what it still holds, and a summary for the bug report. All of it is read from
//! the copy, so it cannot give away what was removed.

use super::leftovers::Leftovers;
use super::markdown;
use crate::analysis::check::Findings;
use crate::protocol::Symbol;
use crate::redact::{Place, Removals, SecretKind};
use crate::session::{Kind, Session, Timing};
use crate::text::{self, units};
use crate::view::{Line, Page, Table, Tone};
use anyhow::Result;
use indexmap::IndexSet;
use mcpcap::Traits;
use std::path::{Path, PathBuf};
use std::time::Duration;

const HEADER_LIMIT: usize = 20;
const EXAMPLE_LIMIT: usize = 5;
const CALL_NAME_LIMIT: usize = 4;

/// The methods whose arguments and results hold the user's own data.
const METHODS_WITH_CONTENT: [Symbol; 5] =
    [Symbol::TOOLS_CALL, Symbol::RESOURCES_READ, Symbol::PROMPTS_GET, Symbol::SAMPLING, Symbol::ELICITATION];

pub struct Report {
    /// The copy's number of frames and its size.
    pub size_summary: String,
    removals: Removals,
    warnings: Vec<Warning>,
    is_structure_only: bool,
    markdown: Vec<String>,
    /// Where the copy is saved, unless it goes to stdout.
    path: Option<PathBuf>,
}

/// Something that the copy still holds, and that may be private.
struct Warning {
    subject: &'static str,
    details: String,
}

impl Report {
    pub(super) fn of(
        copy: &Session,
        original: &Session,
        removals: Removals,
        leftovers: Leftovers,
        slow: Duration,
    ) -> Result<Self> {
        let is_structure_only = copy.start.traits.contains(Traits::STRUCTURE_ONLY);
        let mut warnings = if is_structure_only { Vec::new() } else { content_warnings(copy) };
        warnings.extend(server_warnings(copy));
        warnings.extend(leftover_warnings(leftovers));

        let findings = Findings::of(copy, Timing { now: copy.last_time(), slow })?;
        Ok(Self {
            size_summary: size_summary(copy, original)?,
            removals,
            warnings,
            is_structure_only,
            markdown: markdown::summary(copy, &findings),
            path: None,
        })
    }

    /// Says where the copy is saved, for the commands that the report suggests.
    pub(super) fn set_path(&mut self, path: &Path) {
        self.path = Some(path.to_owned());
    }

    /// True if the user's own rules removed something.
    pub fn has_requested_removals(&self) -> bool {
        self.removals.keys().any(|&(kind, _)| kind == SecretKind::Requested)
    }

    pub fn describe(&self, page: &mut Page) {
        self.describe_removals(page);
        if !self.warnings.is_empty() {
            self.describe_warnings(page);
        }
        page.heading("For the report");
        page.gap();
        // Not wrapped, so that it can be pasted.
        page.lines.extend(self.markdown.iter().map(Line::from));
        page.lines.push(Line::from(markdown::attachment_line(self.path.as_deref())));
    }

    fn describe_removals(&self, page: &mut Page) {
        page.heading(if self.removals.is_empty() { "Found nothing to remove" } else { "Removed" });
        let mut table = Table::new([">", "", ""]);
        for (&(kind, place), &count) in &self.removals {
            table.row([
                Line::from(format!("  {}", units::grouped(count as u64))),
                Line::from(kind_name(kind)),
                Line::of(Tone::Dim, place_name(place)),
            ]);
        }
        page.table(table);
    }

    fn describe_warnings(&self, page: &mut Page) {
        page.heading("Still there, and perhaps private");
        for warning in &self.warnings {
            let subject = Line::of(Tone::Warning, format!("  {}: ", warning.subject));
            page.hanging(4, subject.and(Tone::Plain, &warning.details));
        }
        let command = match &self.path {
            Some(path) => format!("mcpsnoop open {}", shell_words::quote(&path.to_string_lossy())),
            None => "mcpsnoop open".to_owned(),
        };
        let flags = if self.is_structure_only {
            "--redact-value and -f"
        } else {
            "--redact-value, -f and --structure-only"
        };
        page.line(Line::of(Tone::Dim, format!("  Read it with `{command}`. {flags} remove more.")));
    }
}

fn size_summary(copy: &Session, original: &Session) -> Result<String> {
    let size = units::size(copy.file().handle().metadata()?.len());
    if !copy.start.traits.contains(Traits::FILTERED) {
        return Ok(format!("{}, {size}", units::count(copy.frame_count(), "frame")));
    }
    let kept = units::grouped(copy.frame_count() as u64);
    Ok(format!("{kept} of {}, {size}", units::count(original.frame_count(), "frame")))
}

/// About what `--structure-only` would remove.
fn content_warnings(copy: &Session) -> Vec<Warning> {
    let mut bytes = 0;
    let mut call_count: usize = 0;
    let mut names = IndexSet::new();
    for (_, call) in copy.calls() {
        if METHODS_WITH_CONTENT.contains(&call.method) {
            bytes += u64::from(call.request_bytes) + u64::from(call.result_bytes);
            call_count += 1;
            names.insert(copy.call_name(call));
        }
    }

    let mut warnings = Vec::new();
    if bytes > 0 {
        let calls = units::count(call_count, "call");
        let names = text::some_of(names, CALL_NAME_LIMIT);
        warnings.push(Warning {
            subject: "arguments and results, with any file contents",
            details: format!("{} in {calls} ({names})", units::size(bytes)),
        });
    }
    let stderr_lines = copy.frame_ids().filter(|&frame| copy[frame].kind == Kind::Stderr).count();
    if stderr_lines > 0 {
        warnings.push(Warning { subject: "stderr", details: units::count(stderr_lines, "line") });
    }
    warnings
}

fn server_warnings(copy: &Session) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if !copy.start.command.is_empty() {
        let variables = units::count(copy.start.variables.len(), "variable");
        let parent = if copy.start.client.is_some() { "the client's process, " } else { "" };
        warnings.push(Warning {
            subject: "how the server was started",
            details: format!("its command line, directory and PATH, {parent}and the names of {variables}"),
        });
    }
    if let Some(url) = &copy.start.target {
        warnings.push(Warning { subject: "the server's URL", details: url.clone() });
    }
    warnings
}

fn leftover_warnings(leftovers: Leftovers) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if !leftovers.headers.is_empty() {
        let details = text::some_of(leftovers.headers, HEADER_LIMIT);
        warnings.push(Warning { subject: "HTTP headers", details });
    }
    for category in leftovers.categories {
        if !category.found.is_empty() {
            let details = text::some_of(category.found, EXAMPLE_LIMIT);
            warnings.push(Warning { subject: category.name, details });
        }
    }
    warnings
}

fn kind_name(kind: SecretKind) -> &'static str {
    match kind {
        SecretKind::Named => "value under a secret's name",
        SecretKind::Password => "password",
        SecretKind::ApiKey => "API key",
        SecretKind::Jwt => "JWT",
        SecretKind::Bearer => "bearer token",
        SecretKind::PrivateKey => "private key",
        SecretKind::UrlPassword => "password in a URL",
        SecretKind::Random => "random string",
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
