//! How each client reads its config, and starts a server.
//!
//! Claude Code, Codex, Gemini CLI and opencode were tried with each of these. The rest is from the clients'
//! documentation and issue trackers, as of December 2026.

use super::table::Client;
use super::variables::Form;

pub struct Habits {
    /// It is started from a dock or a menu, with the system's short `PATH` and in no useful folder.
    pub is_desktop: bool,
    pub takes_comments: bool,
    pub takes_trailing_commas: bool,
    pub takes_byte_order_mark: bool,
    /// It skips an entry in whose `env` a value is not a string.
    pub needs_quoted_variables: bool,
    /// The forms of variables that it expands. The first is the one to recommend.
    pub variables: &'static [Form],
    pub expands_tilde: bool,
    /// It splits a command that holds its arguments.
    pub splits_command: bool,
    pub urls: Urls,
}

/// What it makes of an entry with a URL.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urls {
    Taken,
    NeedType,
    Refused,
}

/// A client that we do not know gets the benefit of each doubt.
const UNKNOWN: Habits = Habits {
    is_desktop: false,
    takes_comments: true,
    takes_trailing_commas: true,
    takes_byte_order_mark: true,
    needs_quoted_variables: false,
    variables: &[Form::Braced, Form::Bare, Form::Prefixed, Form::Opencode, Form::Editor],
    expands_tilde: false,
    splits_command: false,
    urls: Urls::Taken,
};

const PLAIN_JSON: Habits = Habits { takes_comments: false, takes_trailing_commas: false, ..UNKNOWN };
const EDITOR_FORMS: &[Form] = &[Form::Prefixed, Form::Editor];

impl Habits {
    pub fn of(client: Option<&Client>) -> Self {
        match client.map_or("", |client| client.name) {
            "claude-desktop" => Self {
                is_desktop: true,
                needs_quoted_variables: true,
                variables: &[],
                urls: Urls::Refused,
                ..PLAIN_JSON
            },
            "claude-code" => Self {
                needs_quoted_variables: true,
                variables: &[Form::Braced],
                urls: Urls::NeedType,
                ..PLAIN_JSON
            },
            "cursor" => {
                Self { is_desktop: true, variables: EDITOR_FORMS, splits_command: true, ..PLAIN_JSON }
            }
            "windsurf" => Self { is_desktop: true, variables: EDITOR_FORMS, ..PLAIN_JSON },
            "vscode" => Self { variables: EDITOR_FORMS, expands_tilde: true, ..UNKNOWN },
            "codex" | "zed" => Self { variables: &[], ..UNKNOWN },
            "gemini-cli" => Self {
                takes_comments: true,
                takes_byte_order_mark: false,
                variables: &[Form::Braced, Form::Bare],
                ..PLAIN_JSON
            },
            "opencode" => Self { variables: &[Form::Opencode], ..UNKNOWN },
            "copilot-cli" | "cline" => PLAIN_JSON,
            _ => UNKNOWN,
        }
    }
}
