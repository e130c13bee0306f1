//! The list of configured servers.

use super::words;
use crate::app::wrap::{Connection, Listed};
use crate::text::units;
use crate::view::{Line, Page, Table, Tone};
use serde::Serialize;

const DESCRIPTION_WIDTH: usize = 64;

#[derive(Serialize)]
pub struct ServerJson<'a> {
    name: &'a str,
    client: Option<&'static str>,
    config: String,
    scope: &'a str,
    transport: &'static str,
    wrapped: bool,
    last_seen: Option<String>,
}

pub fn json<'a>(listed: &[Listed<'a>]) -> Vec<ServerJson<'a>> {
    listed.iter().map(server_json).collect()
}

fn server_json<'a>(listed: &Listed<'a>) -> ServerJson<'a> {
    let entry = listed.entry;
    ServerJson {
        name: &entry.server.name,
        client: entry.client_name(),
        config: entry.config.source.path.to_string_lossy().into_owned(),
        scope: &entry.server.scope,
        transport: match entry.server.connection {
            Connection::Stdio(_) => "stdio",
            Connection::Url(_) => "http",
            Connection::Unsupported(_) => "unknown",
        },
        wrapped: entry.is_wrapped(),
        last_seen: listed.last_seen.map(units::rfc3339),
    }
}

/// One table, so that its columns line up, with a heading before each config's rows.
pub fn page(listed: &[Listed<'_>], width: usize) -> Page {
    let mut table = Table::new(["", "", "", ""]);
    for server in listed {
        table.row(row(server));
    }
    let mut page = Page::new(width);
    let mut last_config = None;
    for (server, line) in listed.iter().zip(table.lines(width)) {
        if !last_config.is_some_and(|config| server.entry.is_in(config)) {
            page.heading(words::title(&server.entry.config.source));
            last_config = Some(server.entry.config);
        }
        page.lines.push(line);
    }
    page
}

fn row(listed: &Listed<'_>) -> [Line; 4] {
    let server = listed.entry.server;
    let name = Line::of(Tone::Key, format!("  {}", server.name)).and(Tone::Dim, words::folder(server));
    let refusal = server.connection.launch().and_then(words::refusal);
    let state = match &server.connection {
        _ if refusal.is_some() => Line::of(Tone::Error, "cannot start"),
        Connection::Stdio(launch) if launch.has_lost_shim() => {
            Line::of(Tone::Error, "shim is gone; wrap again")
        }
        Connection::Stdio(launch) if launch.is_wrapped() => Line::of(Tone::Good, "wrapped"),
        Connection::Stdio(_) => "not wrapped".into(),
        Connection::Url(_) => "on HTTP".into(),
        Connection::Unsupported(_) => Line::of(Tone::Warning, "cannot be wrapped"),
    };
    let seen = match listed.last_seen {
        Some(time) => format!("seen {}", units::date_and_time(time)).into(),
        None => Line::of(Tone::Dim, "never seen"),
    };
    let description = refusal.as_ref().unwrap_or(&listed.description);
    [name, state, seen, Line::of(Tone::Dim, description).cut(DESCRIPTION_WIDTH)]
}

/// With a real server's name as the example.
pub fn next_step(listed: &[Listed<'_>]) -> String {
    let can_be_wrapped = |server: &&Listed<'_>| {
        server.entry.server.connection.launch().is_some() && !server.entry.is_wrapped()
    };
    if let Some(example) = listed.iter().find(can_be_wrapped) {
        let name = shell_words::quote(&example.entry.server.name);
        return format!(
            "to record a server, add its name, such as {name}, or --all for every one; `unwrap` undoes that"
        );
    }
    if listed.iter().any(|server| server.entry.is_wrapped()) {
        return "run `mcpsnoop` to watch; `mcpsnoop unwrap --all` stops the recording".to_owned();
    }
    "none of these can be wrapped; to record servers on HTTP, use `mcpsnoop run -- CLIENT`".to_owned()
}
