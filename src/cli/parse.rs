//! Reads the command line. A first word that is no command may be a server without its `--`, or a typo.

use super::{Cli, TopLevel, tip};
use crate::launch::{Invocation, PATH_SEPARATORS};
use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command, CommandFactory, Error, FromArgMatches, Parser};
use regex::bytes::Regex;
use std::ffi::OsString;
use std::io::{self, IsTerminal};

pub(super) fn command_line() -> Cli {
    let words: Vec<OsString> = std::env::args_os().collect();
    // The shim's server need not wait until the flags of every command have been set up.
    if let Ok(top_level) = TopLevel::try_parse_from(&words) {
        return Cli { command: None, top_level };
    }
    let error = match Cli::try_parse_from(&words) {
        Ok(cli) => return cli,
        Err(error) => error,
    };
    let cli = Cli::command();
    let top_level = match shim_line(&words) {
        Ok(top_level) => top_level,
        Err(of_shim) if of_shim.kind() == ErrorKind::ValueValidation => of_shim.exit(),
        Err(_) => tip::add_to(error, &cli, None).exit(),
    };
    let first_word = top_level.shim.program();
    if is_server(&first_word, top_level.shim.has_flags(), &cli) {
        return Cli { command: None, top_level };
    }
    tip::add_to(error, &cli, Some(&first_word)).exit()
}

/// Reads `words` as the shim's, and allows all that the Go mcpsnoop does: the first plain word begins the
/// server's command, a switch may have a value, and the last of a repeated flag counts.
pub(super) fn shim_line(words: &[impl Into<OsString> + Clone]) -> Result<TopLevel, Error> {
    let mut shim = TopLevel::command().args_override_self(true);
    shim = shim.mut_arg("server", |server| server.last(false).trailing_var_arg(true));
    for name in ["redact_secrets", "no_trace"] {
        shim = shim.mut_arg(name, with_optional_value);
    }
    let matches = shim.try_get_matches_from(words.iter().cloned())?;
    TopLevel::from_arg_matches(&matches)
}

fn with_optional_value(switch: Arg) -> Arg {
    let flag = switch.action(ArgAction::Set).value_parser(BoolishValueParser::new());
    flag.num_args(0..=1).require_equals(true).default_missing_value("true").default_value("false")
}

/// A pattern may begin with a dash, as `-----BEGIN` does. But one of our own flags means that it is missing.
pub(super) fn pattern(text: &str) -> anyhow::Result<Regex> {
    let name = text.split('=').next().unwrap_or_default();
    // After `--redact-value=`, it can only be the pattern.
    let stands_alone = std::env::args_os().any(|word| word == text);
    let is_missing = text.starts_with('-') && stands_alone && is_flag(name);
    anyhow::ensure!(!is_missing, "the pattern is missing");
    Ok(Regex::new(text)?)
}

fn is_flag(word: &str) -> bool {
    let cli = Cli::command();
    let mut flags = cli.get_subcommands().chain([&cli]).flat_map(Command::get_arguments);
    word == "--" || flags.any(|flag| spellings(flag).iter().any(|spelling| spelling == word))
}

fn spellings(flag: &Arg) -> Vec<String> {
    let longs = flag.get_long_and_visible_aliases().unwrap_or_default();
    let short = flag.get_short().map(|short| format!("-{short}"));
    longs.iter().map(|long| format!("--{long}")).chain(short).collect()
}

fn is_server(word: &str, has_shim_flags: bool, cli: &Command) -> bool {
    if word.is_empty() || word == "help" || cli.find_subcommand(word).is_some() {
        return false;
    }
    if has_shim_flags {
        return true;
    }
    // Whoever types `mcpsnoop rm` is guessing at a command.
    let is_typed = !may_have_client();
    if word.contains(PATH_SEPARATORS) {
        return !is_typed || is_program(word);
    }
    if tip::for_go_command(word).is_some() {
        return false;
    }
    // A launcher counts even if it is missing, so that the failure to start it is recorded.
    let is_launcher = Invocation::of(&[word.to_owned()]).is_some();
    // `deno` is near `demo`, and `stat` is a program too.
    let similar = tip::similar_command(cli, word);
    if is_typed {
        return is_launcher && similar.is_none();
    }
    let is_cut_short = similar.is_some_and(|command| command.starts_with(word));
    is_launcher || (!is_cut_short && is_program(word))
}

/// No client gives us a terminal for stdin, or `/dev/null`.
fn may_have_client() -> bool {
    #[cfg(unix)]
    if let Ok(stdin) = std::fs::metadata("/dev/stdin") {
        return !std::os::unix::fs::FileTypeExt::is_char_device(&stdin.file_type());
    }
    !io::stdin().is_terminal()
}

#[cfg(unix)]
fn is_program(word: &str) -> bool {
    which::which(word).is_ok()
}

#[cfg(windows)]
fn is_program(word: &str) -> bool {
    crate::launch::windows::Search::new(None, None).find(word).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::shim_line::{COMMANDS, SWITCHES, VALUE_FLAGS};
    use std::collections::BTreeSet;

    #[test]
    fn configs_are_read_with_the_flags_that_the_shim_has() {
        let mut switches = BTreeSet::new();
        let mut value_flags = BTreeSet::new();
        for flag in TopLevel::command().get_arguments() {
            let names = if flag.get_action().takes_values() { &mut value_flags } else { &mut switches };
            names.extend(spellings(flag));
        }
        assert_eq!(switches, SWITCHES.map(String::from).into());
        assert_eq!(value_flags, VALUE_FLAGS.map(String::from).into());
        let cli = Cli::command();
        let commands: BTreeSet<_> = cli.get_subcommands().map(Command::get_name).chain(["help"]).collect();
        assert_eq!(commands, COMMANDS.into());
    }
}
