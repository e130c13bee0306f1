//! The servers that were found, and what to call them.

use super::Found;
use crate::cli::output::Output;
use crate::clients::{Launch, Server, Source, Way};
use crate::redact;
use crate::store::{self};
use crate::text::units;
use crate::view::{Line, Page, Table, Tone};
use anyhow::Result;
use std::collections::HashMap;
use std::path::Path;

/// Why the shim would refuse to start as this entry has it.
pub fn refusal(launch: &Launch) -> Option<String> {
    let words = launch.is_wrapped().then_some(&launch.words)?;
    let error = <crate::cli::Bare as clap::Parser>::try_parse_from(words).err()?;
    Some(error.to_string().lines().next()?.trim_start_matches("error: ").to_owned())
}

#[derive(serde::Serialize)]
struct Listed<'a> {
    name: &'a str,
    client: Option<&'static str>,
    config: String,
    scope: &'a str,
    transport: &'static str,
    wrapped: bool,
    last_seen: Option<String>,
}

pub fn short(path: &Path) -> String {
    let in_home = std::env::home_dir()
        .filter(|_| cfg!(unix))
        .and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    in_home.as_deref().unwrap_or(path).display().to_string()
}

pub fn title(source: &Source) -> String {
    source
        .client
        .map_or_else(|| short(&source.path), |client| format!("{}  {}", client.title, short(&source.path)))
}

/// What follows the name of a server that a user's file keeps under a project's folder.
pub fn folder(server: &Server) -> String {
    match server.scope.as_str() {
        "user" | "project" => String::new(),
        folder => format!(" in {}", short(folder.as_ref())),
    }
}

/// The fewest flags that tell one server from the others of its name.
pub fn choice(found: &Found<'_>, rivals: &[&Found<'_>]) -> String {
    let client = |found: &Found<'_>| found.config.source.client.map(|client| client.name);
    let alike = || rivals.iter().filter(|rival| client(rival) == client(found));
    let path = found.config.source.path.to_string_lossy();
    let mut flags = Vec::from_iter(client(found).into_iter().flat_map(|client| ["--client", client]));
    match alike().filter(|rival| rival.server.scope == found.server.scope).count() {
        _ if alike().count() == 1 => {}
        1 => flags.extend(["--scope", &found.server.scope]),
        _ => flags.extend(["--config", &path, "--scope", &found.server.scope]),
    }
    format!("  {}  (in {})", shell_words::join(flags), short(&found.config.source.path))
}

/// When each label's newest session was last written to.
fn last_seen() -> HashMap<String, chrono::DateTime<chrono::Utc>> {
    let (entries, mut seen) =
        (crate::cli::store().ok().and_then(|store| store.entries().ok()).unwrap_or_default(), HashMap::new());
    for saved in
        store::sessions(&entries).filter(|saved| !saved.start.traits.contains(mcpcap::Traits::REPLAY))
    {
        let written = || {
            saved
                .path
                .metadata()
                .and_then(|file| file.modified())
                .map_or(units::wall(saved.start.wall), Into::into)
        };
        seen.entry(saved.start.label.clone()).or_insert_with(written);
    }
    seen
}

pub fn print(all: &[Found<'_>], as_json: bool) -> Result<()> {
    let (seen, mut out) = (last_seen(), Output::new());
    let seen = |found: &Found<'_>| {
        seen.get(found.server.way.launch().and_then(|launch| launch.label()).unwrap_or(&found.server.name))
            .copied()
    };
    if as_json {
        let listed = all.iter().map(|found| Listed {
            name: &found.server.name,
            client: found.config.source.client.map(|client| client.name),
            config: found.config.source.path.to_string_lossy().into_owned(),
            scope: &found.server.scope,
            transport: match found.server.way {
                Way::Stdio(_) => "stdio",
                Way::Url(_) => "http",
                Way::Other(_) => "unknown",
            },
            wrapped: found.server.way.launch().is_some_and(|launch| launch.is_wrapped()),
            last_seen: seen(found).map(units::rfc3339),
        });
        return Ok(out.json(&Vec::from_iter(listed))?);
    }

    let (mut page, mut table) = (Page::new(out.columns.unwrap_or(usize::MAX)), Table::new(["", "", "", ""]));
    for found in all {
        let (state, what) = match &found.server.way {
            Way::Stdio(launch) if let Some(refusal) = refusal(launch) => {
                (Line::of(Tone::Error, "cannot start"), refusal)
            }
            Way::Stdio(launch) => {
                let state = match launch.is_wrapped() {
                    _ if launch.has_lost_shim() => Line::of(Tone::Error, "shim is gone; wrap again"),
                    true => Line::of(Tone::Good, "wrapped"),
                    false => "not wrapped".into(),
                };
                (state, shell_words::join(redact::command::withhold(launch.server())))
            }
            Way::Url(url) => ("on HTTP".into(), redact::text::withhold(url)),
            Way::Other(reason) => (Line::of(Tone::Warning, "cannot be wrapped"), (*reason).to_owned()),
        };
        let name =
            Line::of(Tone::Key, format!("  {}", found.server.name)).and(Tone::Dim, folder(found.server));
        let seen = seen(found).map_or(Line::of(Tone::Dim, "never seen"), |time| {
            format!("seen {}", units::date_and_time(time)).into()
        });
        table.row([name, state, seen, Line::of(Tone::Dim, what).cut(64)]);
    }
    for (index, line) in table.lines(page.width).into_iter().enumerate() {
        if index == 0 || !std::ptr::eq(all[index].config, all[index - 1].config) {
            page.heading(title(&all[index].config.source));
        }
        page.lines.push(line);
    }
    Ok(out.page(&page)?)
}
