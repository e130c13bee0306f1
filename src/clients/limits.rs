//! What each client takes, how long it waits, and the settings that change that.
//!
//! `docs/client-limits.md` is generated from this table, and `tests/interop/test_clients.py` holds the rows
//! of four clients to what those send to a model.

use super::handling::{Reaction, Reactions, ResultPart};
use serde::Serialize;
use std::time::Duration;

#[derive(Serialize)]
pub struct Limits {
    #[serde(skip)]
    pub title: &'static str,
    /// As `--client` takes it. `None` for a client that we do not know.
    #[serde(skip)]
    pub client: Option<&'static str>,
    /// How the client's `clientInfo.name` begins.
    #[serde(skip)]
    names: &'static [&'static str],
    #[serde(skip)]
    pub start: Timer,
    #[serde(skip)]
    pub call: Timer,
    /// How long it waits for a server's first answer, by default.
    #[serde(skip)]
    pub start_wait: Option<Duration>,
    /// Whether it can open a server of 2026-07-28 alone. `None` if that is not known.
    pub speaks_modern: Option<bool>,
    /// False if it is known not to speak HTTP+SSE.
    pub speaks_sse: bool,
    /// The most tools of all its servers together. `None` if it loads them on demand.
    pub tools: Option<usize>,
    /// What the model calls a tool, with `SERVER` and `TOOL` for their names. `None` if that is not known.
    pub name_pattern: Option<&'static str>,
    /// The most characters of that name.
    pub name_length: usize,
    /// It cuts a longer name to fit. Otherwise the tool is dropped, or the request fails.
    pub shortens_names: bool,
    /// The most characters that it keeps of a tool's description, or of a server's instructions.
    pub description_length: Option<usize>,
    /// The most characters of a result that reach the model.
    pub result_length: Option<usize>,
    /// `None` if that is not known.
    pub result_part: Option<ResultPart>,
    /// The keywords that it takes out of an input schema.
    pub dropped_keywords: &'static [&'static str],
    pub reactions: Reactions,
    pub source: &'static str,
    /// The month in which the row was last compared with its source.
    pub date: &'static str,
}

#[derive(Clone, Copy)]
pub enum Timer {
    /// What raises it, with its default.
    Setting(&'static str),
    /// No setting changes it.
    Fixed,
    Unknown,
}

/// What a client is held to if we do not know it.
const MODEL_APIS: Limits = Limits {
    title: "the client",
    client: None,
    names: &[],
    start: Timer::Unknown,
    call: Timer::Unknown,
    start_wait: None,
    speaks_modern: None,
    speaks_sse: true,
    tools: Some(128),
    name_pattern: None,
    name_length: 64,
    shortens_names: false,
    description_length: None,
    result_length: None,
    result_part: None,
    dropped_keywords: &[],
    reactions: Reactions::PASSES_ON,
    source: "OpenAI's API, as reported in 0x4m4/hexstrike-ai#89 and openai/codex#46188",
    date: "2026-12",
};

/// Its limits on text are the best known, so `check` holds every server to them.
pub const CLAUDE_CODE: Limits = Limits {
    title: "Claude Code",
    client: Some("claude-code"),
    names: &["claude-code"],
    start: Timer::Setting("MCP_TIMEOUT (in ms; 30 s by default)"),
    call: Timer::Setting(
        "MCP_TOOL_TIMEOUT or the entry's `timeout` (in ms), and CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT for a \
         silent call",
    ),
    start_wait: Some(Duration::from_secs(30)),
    speaks_modern: Some(true),
    speaks_sse: true,
    tools: None,
    name_pattern: Some("mcp__SERVER__TOOL"),
    name_length: 128,
    shortens_names: false,
    description_length: Some(4096),
    result_length: Some(50_000),
    result_part: Some(ResultPart::Structured),
    dropped_keywords: &[],
    reactions: Reactions { property_key: Reaction::DropsTool, ..Reactions::TAKES },
    source: "tested with 2.1.358; timeouts from its documentation",
    date: "2026-12",
};

const GEMINI_TIMER: Timer = Timer::Setting("the entry's `timeout` (in ms; 10 minutes by default)");

const TABLE: &[Limits] = &[
    CLAUDE_CODE,
    Limits {
        title: "Claude Desktop",
        client: Some("claude-desktop"),
        names: &["claude-ai"],
        call: Timer::Fixed,
        result_length: Some(150_000),
        reactions: Reactions {
            name: Reaction::Fails,
            property_key: Reaction::Fails,
            root_combinator: Reaction::Fails,
            bare_array: Reaction::Takes,
        },
        source: "Claude's connector documentation; anthropics/claude-code#34960 and #64614; tools as for \
                 other clients",
        ..MODEL_APIS
    },
    Limits {
        title: "Codex",
        client: Some("codex"),
        names: &["codex-mcp-client"],
        start: Timer::Setting("`startup_timeout_sec` in the server's entry (30 s by default, once 10 s)"),
        call: Timer::Setting("`tool_timeout_sec` in the server's entry (300 s by default, once 60 s)"),
        name_pattern: Some("mcp__SERVER__TOOL"),
        name_length: 128,
        shortens_names: true,
        start_wait: Some(Duration::from_secs(30)),
        speaks_modern: Some(true),
        speaks_sse: false,
        result_part: Some(ResultPart::Structured),
        dropped_keywords: &[
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "minLength",
            "maxLength",
            "maxItems",
            "pattern",
            "format",
            "default",
        ],
        reactions: Reactions { root_combinator: Reaction::PassesOn, ..Reactions::TAKES },
        source: "tested with 0.177.3; openai/codex#16080 and #28234; tools as for other clients",
        ..MODEL_APIS
    },
    Limits {
        title: "Cursor",
        client: Some("cursor"),
        names: &["cursor"],
        // It drops a tool if the two names alone have 60 characters.
        name_pattern: Some("SERVER_TOOL"),
        name_length: 60,
        source: "ComposioHQ/composio#2788; tools as for other clients, though it once took only 40 or 80",
        ..MODEL_APIS
    },
    Limits {
        title: "Gemini CLI",
        client: Some("gemini-cli"),
        names: &["gemini-cli"],
        start: GEMINI_TIMER,
        call: GEMINI_TIMER,
        tools: Some(512),
        name_pattern: Some("mcp_SERVER_TOOL"),
        name_length: 63,
        shortens_names: true,
        start_wait: Some(Duration::from_mins(10)),
        speaks_modern: Some(false),
        result_part: Some(ResultPart::Text),
        reactions: Reactions::TAKES,
        source: "tested with 0.72.0; google-gemini/gemini-cli#19083",
        ..MODEL_APIS
    },
    Limits {
        title: "opencode",
        client: Some("opencode"),
        names: &["opencode"],
        speaks_modern: Some(false),
        result_part: Some(ResultPart::Text),
        reactions: Reactions { name: Reaction::Takes, ..Reactions::PASSES_ON },
        name_pattern: Some("SERVER_TOOL"),
        source: "tested with 1.19.5, which passes everything on, so the limits are those of other clients",
        ..MODEL_APIS
    },
    Limits {
        title: "VS Code",
        client: Some("vscode"),
        names: &["Visual Studio Code", "Visual-Studio-Code"],
        reactions: Reactions { bare_array: Reaction::Fails, ..Reactions::PASSES_ON },
        name_pattern: Some("mcp_SERVER_TOOL"),
        shortens_names: true,
        source: "microsoft/vscode#255585, and `McpToolName` in its source; its own tools count too",
        ..MODEL_APIS
    },
    Limits {
        title: "Windsurf",
        client: Some("windsurf"),
        names: &["windsurf", "Windsurf"],
        tools: Some(100),
        source: "its documentation; names as for other clients",
        ..MODEL_APIS
    },
    Limits {
        title: "Zed",
        client: Some("zed"),
        names: &["Zed"],
        start_wait: Some(Duration::from_mins(1)),
        call: Timer::Setting("`context_server_timeout` or the entry's `timeout` (60 s by default)"),
        source: "zed-industries/zed#45378; tools and names as for other clients",
        ..MODEL_APIS
    },
    Limits { title: "Cline", client: Some("cline"), names: &["Cline"], ..MODEL_APIS },
    Limits {
        title: "Copilot CLI",
        client: Some("copilot-cli"),
        names: &["github-copilot-developer"],
        ..MODEL_APIS
    },
    Limits { title: "Goose", client: Some("goose"), names: &["goose"], ..MODEL_APIS },
];

impl Limits {
    /// `client_name` is from `clientInfo`.
    pub fn of(client_name: Option<&str>) -> &'static Self {
        let client_name = client_name.unwrap_or_default();
        let known = TABLE.iter().find(|limits| limits.names.iter().any(|name| client_name.starts_with(name)));
        known.unwrap_or(&MODEL_APIS)
    }

    /// `client` is as `--client` takes it.
    pub fn of_client(client: &str) -> &'static Self {
        TABLE.iter().find(|limits| limits.client == Some(client)).unwrap_or(&MODEL_APIS)
    }

    /// What the model calls a tool, before any shortening. Where that is not known, it is the longest form
    /// that any client uses.
    pub fn name_for_model(&self, server: &str, tool: &str) -> String {
        let pattern = self.name_pattern.unwrap_or("mcp__SERVER__TOOL");
        pattern.trim_end_matches("TOOL").replace("SERVER", server) + tool
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::{CLIENTS, Oddity};
    use crate::testing;
    use crate::text::units;

    const INTRODUCTION: &str = r#"# Clients' limits

[`doctor`](doctor.md), [`check`](check.md) and [`probe`](probe.md) hold a server to these limits of its client. A
client is known by its config file, or by the name that it sends in `clientInfo`. This page is generated from
`src/clients/limits.rs`.

- *Tools* counts those of all servers together. A client without a limit loads tools only on demand.
- *Name* is what the model calls a tool. Where it is not known, `mcp__SERVER__TOOL` is assumed. A name that is
  too long is either shortened, which does no harm, or makes the client drop the tool or fail the request.
- *Description* also limits a server's instructions. Claude Code keeps 16,384 characters of a description that
  the model has searched for.
- A tool can raise Claude Code's limit for its results, with `_meta["anthropic/maxResultSizeChars"]`.
- Lengths are in characters, and an empty one is not known. `check` holds every server to Claude Code's.
- "Tested" means that the tests run that version against a mock model, and compare the names and texts that it
  sends with its row. The other figures are from public reports, and clients change.

| Client | Tools | Name | Its length | Description | Result | Source | As of |
|---|---|---|---|---|---|---|---|
"#;

    const HANDLING: &str = r#"
## What a client does with a server

An empty cell is not known. *Start* is how long the client waits for a first answer by default, and *Modern* whether it
can use a server that speaks only 2026-07-28. *Model gets* is the part of a result that has both text and
`structuredContent`. The last four columns are what these [rules](rules.md) find: `tool-name`, a key in
`schema-feature`, `root-combinator` and `array-without-items`. "Passes on" means that the client is not known to mend
that, so it depends on the model's API.

| Client | Start | Modern | HTTP+SSE | Model gets | Drops from schemas | Odd name | Odd key | Root combinator | Bare array |
|---|---|---|---|---|---|---|---|---|---|
"#;

    fn handling_row(title: &str, limits: &Limits) -> String {
        let mut cells = vec![
            title.to_owned(),
            limits.start_wait.map(|wait| format!("{} s", wait.as_secs())).unwrap_or_default(),
            limits.speaks_modern.map_or("", |speaks| if speaks { "yes" } else { "no" }).to_owned(),
            if limits.speaks_sse { "" } else { "no" }.to_owned(),
            limits.result_part.map_or("", ResultPart::name).to_owned(),
            limits.dropped_keywords.join(", "),
        ];
        for oddity in Oddity::ALL {
            let words = match limits.reactions.to(oddity) {
                Reaction::Takes => "takes",
                Reaction::DropsTool => "drops the tool",
                Reaction::PassesOn => "passes on",
                Reaction::Fails => "fails",
            };
            cells.push(words.to_owned());
        }
        format!("| {} |\n", cells.join(" | "))
    }

    fn row(title: &str, limits: &Limits) -> String {
        let number =
            |limit: Option<usize>| limit.map(|limit| units::grouped(limit as u64)).unwrap_or_default();
        let shortened = if limits.shortens_names { ", shortened" } else { "" };
        let cells = [
            title.to_owned(),
            number(limits.tools),
            limits.name_pattern.map(|pattern| format!("`{pattern}`")).unwrap_or_default(),
            format!("{}{shortened}", limits.name_length),
            number(limits.description_length),
            number(limits.result_length),
            limits.source.to_owned(),
            limits.date.to_owned(),
        ];
        format!("| {} |\n", cells.join(" | "))
    }

    #[test]
    fn the_page_of_limits_is_current() {
        let mut page = INTRODUCTION.to_owned();
        for limits in TABLE {
            page += &row(limits.title, limits);
        }
        page += &row("Other clients", &MODEL_APIS);
        page += HANDLING;
        for limits in TABLE {
            page += &handling_row(limits.title, limits);
        }
        testing::assert_page_is_current("docs/client-limits.md", &page);
    }

    #[test]
    fn each_client_has_a_row() {
        for client in CLIENTS {
            assert_eq!(Limits::of_client(client.name).title, client.title);
        }
    }
}
