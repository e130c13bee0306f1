//! The report of what `wrap` or `unwrap` did.

use super::words;
use crate::app::wrap::{self, Changes, Direction, Effect, FileChange, Launch, Request, Server};
use crate::text::{self, align};
use crate::view::{Line, Page, Tone};
use indexmap::IndexSet;

/// Unchanged lines around each change in a dry run's diff.
const CONTEXT_LINES: usize = 2;

pub fn page(changes: &Changes<'_>, request: &Request) -> Page {
    let mut page = Page::new(usize::MAX);
    let mut clients = IndexSet::new();
    for file in &changes.files {
        describe_file(file, request, &mut page);
        if file.has_changed() && request.dry_run {
            describe_diff(file, changes, &mut page);
        }
        if file.has_changed() {
            clients.insert(file.config.source.client.map_or("your client", |client| client.title));
        }
    }
    page.gap();
    if clients.is_empty() || request.dry_run {
        page.line("Nothing was changed.");
    } else {
        let then = if request.direction == Direction::Wrap { ", then run `mcpsnoop` to watch" } else { "" };
        page.line(Line::of(Tone::Strong, format!("Restart {}{then}.", text::some_of(clients, usize::MAX))));
    }
    page
}

fn describe_file(file: &FileChange<'_>, request: &Request, page: &mut Page) {
    let mut lines = Vec::new();
    for (server, effect) in &file.effects {
        lines.extend(describe_effect(server, effect, request));
    }
    if let Some(backup) = &file.backup {
        lines.push(Line::of(Tone::Dim, format!("backup: {}", wrap::short_path(backup))));
    }
    if file.has_changed() && request.direction == Direction::Wrap && file.config.source.is_project {
        let warning = "the file now holds a path on this machine, so unwrap before you commit it";
        lines.push(Line::of(Tone::Warning, warning));
    }
    if !lines.is_empty() {
        page.heading(words::title(&file.config.source));
    }
    for line in &lines {
        page.line(Line::from("  ").then(line));
    }
}

fn describe_effect(server: &Server, effect: &Effect<'_>, request: &Request) -> Vec<Line> {
    let name = &server.name;
    let would_have = if request.dry_run { "would have " } else { "" };
    let done = |verb: &str| {
        Line::of(Tone::Good, format!("{would_have}{verb} {name}")).and(Tone::Dim, words::folder(server))
    };
    match effect {
        Effect::Wrapped => vec![done("wrapped")],
        Effect::Repaired => vec![done("mended the shim's path for")],
        Effect::Unwrapped => {
            let mut line = done("unwrapped");
            let flags = server.connection.launch().map(Launch::added_flags).unwrap_or_default();
            if !flags.is_empty() {
                line =
                    line.and(Tone::Warning, format!("; `wrap` will not bring back its {}", flags.join(" ")));
            }
            vec![line]
        }
        Effect::AlreadyWrapped { launch, records_elsewhere } => {
            let problem = problem(launch, *records_elsewhere).unwrap_or_default();
            vec![Line::from(format!("{name} is wrapped already")).and(Tone::Warning, problem)]
        }
        Effect::NotWrapped if request.names.is_empty() => Vec::new(),
        Effect::NotWrapped => vec![format!("{name} is not wrapped").into()],
        Effect::NeedsProxy { command, url, lacks_secret } => {
            let mut lines = vec![
                format!("{name} is on HTTP, so start the client with `mcpsnoop run -- CLIENT`.").into(),
                format!("Or run this, and change its URL to {url}").into(),
                Line::of(Tone::Request, format!("  {command}")),
            ];
            if *lacks_secret {
                lines.push(Line::of(
                    Tone::Warning,
                    "  put the whole URL from the config after --target; its secret is not shown",
                ));
            }
            lines
        }
        Effect::CannotWrap(reason) => {
            vec![Line::of(Tone::Warning, format!("{name} cannot be wrapped: {reason}"))]
        }
    }
}

/// What is wrong with an entry that is wrapped already.
fn problem(launch: &Launch, records_elsewhere: bool) -> Option<String> {
    if let Some(refusal) = words::refusal(launch) {
        return Some(format!(", but cannot start: {refusal}"));
    }
    if !records_elsewhere {
        return None;
    }
    let folder = launch.shim_flag("--home").unwrap_or("the usual state folder");
    Some(format!(", but records to {folder}; unwrap it first to change that"))
}

fn describe_diff(file: &FileChange<'_>, changes: &Changes<'_>, page: &mut Page) {
    for hunk in align::hunks(&file.config.text, &file.new_text, CONTEXT_LINES) {
        page.lines.push(Line::of(Tone::Dim, format!("@@ line {}", hunk.line)));
        for &(tag, line) in &hunk.changes {
            let shown = changes.secrets.hide_in_line(line.trim_end()).replace('\t', "    ");
            page.lines.push(Line::of(tag.into(), format!("{tag}{shown}")));
        }
    }
}
