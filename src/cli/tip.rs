//! Advice that clap lacks: for a misspelt command, a server without its `--`, and the words of the Go
//! mcpsnoop that have other names here.

use crate::text::align;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command, Error};
use std::path::Path;

/// How alike, in percent, a word and a command's name must be for that to be suggested.
const LEAST_SIMILARITY: u32 = 75;
const SERVER_TIP: &str = if cfg!(windows) {
    "a server's command goes after `--`, which in PowerShell may need quotes"
} else {
    "a server's command goes after `--`"
};

/// `first_word` is the first one that is no flag, if the flags before it could be read.
pub fn add_to(mut error: Error, cli: &Command, first_word: Option<&str>) -> Error {
    if let Some(tip) = tip_for(&error, cli, first_word) {
        error.remove(ContextKind::SuggestedArg);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip_for(error: &Error, cli: &Command, first_word: Option<&str>) -> Option<String> {
    let stray = match error.kind() {
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg)?.to_string(),
        ErrorKind::InvalidSubcommand => error.get(ContextKind::InvalidSubcommand)?.to_string(),
        _ => return None,
    };
    if stray.starts_with('-') {
        return for_go_flag(&stray, first_word).map(str::to_owned);
    }
    if let Some(command) = cli.find_subcommand(first_word?) {
        let takes_server = command.get_arguments().any(Arg::is_last_set);
        return takes_server.then(|| SERVER_TIP.to_owned());
    }
    if let Some(tip) = for_go_command(&stray) {
        return Some(tip.to_owned());
    }
    if let Some(name) = similar_command(cli, &stray) {
        return Some(format!("did you mean the command `{name}`?"));
    }
    if Path::new(&stray).is_file() {
        return Some(format!("to view a capture, use `mcpsnoop open FILE`; {SERVER_TIP}"));
    }
    Some(format!("that is no command; {SERVER_TIP}"))
}

pub fn similar_command<'a>(cli: &'a Command, word: &str) -> Option<&'a str> {
    let names = cli.get_subcommands().map(Command::get_name);
    let (similarity, name) = names.map(|name| (align::similarity(name, word), name)).max()?;
    (similarity >= LEAST_SIMILARITY).then_some(name)
}

pub fn for_go_command(word: &str) -> Option<&'static str> {
    match word {
        "inventory" => Some("use `mcpsnoop doctor`, which lists every configured or recorded server"),
        "clients" => {
            Some("use `mcpsnoop doctor`, which goes by client, or `mcpsnoop stats --since 7d -f client:NAME`")
        }
        "remote" => Some(
            "forward the other machine's socket to yours, with full paths: ssh -N -R \
             REMOTE_HOME/.local/state/mcpsnoop/live.sock:$HOME/.local/state/mcpsnoop/live.sock USER@HOST",
        ),
        _ => None,
    }
}

fn for_go_flag(flag: &str, command: Option<&str>) -> Option<&'static str> {
    match (flag, command) {
        ("--metrics-listen", _) => Some(
            "there is no metrics server; give --otlp-endpoint to the shim or to `http`, and let your \
             collector make metrics from the spans",
        ),
        ("--history-limit", _) => Some(
            "the UI lists every session; `mcpsnoop open CAPTURE...` shows only some, and `mcpsnoop prune` \
             removes old ones",
        ),
        ("--limit", Some("stats")) => Some("choose the sessions with --since AGE or --label NAME"),
        _ => None,
    }
}
