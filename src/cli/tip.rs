//! A stray word is a misspelt command or a server without its `--`, and clap suggests neither.

use crate::text::align;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command, Error};

/// How alike, in percent, a word and a command's name must be for that to be suggested.
const LEAST_SIMILARITY: u32 = 75;
const SERVER_TIP: &str = "a server's command goes after `--`";

pub fn add_to(mut error: Error, cli: &Command) -> Error {
    if let Some(tip) = tip_for(&error, cli) {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip_for(error: &Error, cli: &Command) -> Option<String> {
    let stray = match error.kind() {
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg)?.to_string(),
        ErrorKind::InvalidSubcommand => error.get(ContextKind::InvalidSubcommand)?.to_string(),
        _ => return None,
    };
    if stray.starts_with('-') {
        return None;
    }
    let first_word = std::env::args_os().nth(1).unwrap_or_default();
    if let Some(command) = cli.find_subcommand(&first_word) {
        let takes_server = command.get_arguments().any(Arg::is_last_set);
        return takes_server.then(|| SERVER_TIP.to_owned());
    }
    if *first_word == *stray
        && let Some(name) = similar_command(cli, &stray)
    {
        return Some(format!("did you mean the command `{name}`?"));
    }
    Some(SERVER_TIP.to_owned())
}

fn similar_command<'a>(cli: &'a Command, word: &str) -> Option<&'a str> {
    let names = cli.get_subcommands().map(Command::get_name);
    let (similarity, name) = names.map(|name| (align::similarity(name, word), name)).max()?;
    (similarity >= LEAST_SIMILARITY).then_some(name)
}
