//! Reads the command line. A first word that is no command may be a server without its `--`, or a typo.

use super::{Cli, TopLevel, tip};
use crate::launch::{Invocation, PATH_SEPARATORS};
use clap::{CommandFactory, Error, FromArgMatches, Parser};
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
    let Ok(top_level) = without_dashes(&words) else { tip::add_to(error, &cli, None).exit() };
    let first_word = top_level.shim.program();
    if is_server(&first_word, top_level.shim.has_flags(), &cli) {
        return Cli { command: None, top_level };
    }
    tip::add_to(error, &cli, Some(&first_word)).exit()
}

/// Reads `words` as the shim's, where the first plain word begins the server's command.
pub(super) fn without_dashes(words: &[impl Into<OsString> + Clone]) -> Result<TopLevel, Error> {
    let shim = TopLevel::command().mut_arg("server", |server| server.last(false).trailing_var_arg(true));
    let matches = shim.try_get_matches_from(words.iter().cloned())?;
    TopLevel::from_arg_matches(&matches)
}

fn is_server(word: &str, has_shim_flags: bool, cli: &clap::Command) -> bool {
    if word == "help" || cli.find_subcommand(word).is_some() {
        return false;
    }
    if has_shim_flags || word.contains(PATH_SEPARATORS) {
        return true;
    }
    if tip::for_go_command(word).is_some() {
        return false;
    }
    // A launcher counts even if it is missing, so that the failure to start it is recorded.
    let is_launcher = Invocation::of(&[word.to_owned()]).is_some();
    if let Some(command) = tip::similar_command(cli, word) {
        // `deno` is near `demo`, and `stat` is a program too. No client has a terminal for stdin.
        if io::stdin().is_terminal() || (command.starts_with(word) && !is_launcher) {
            return false;
        }
    }
    is_launcher || which::which(word).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::shim_line::{SWITCHES, VALUE_FLAGS};
    use std::collections::BTreeSet;

    #[test]
    fn configs_are_read_with_the_flags_that_the_shim_has() {
        let mut switches = BTreeSet::new();
        let mut value_flags = BTreeSet::new();
        for flag in TopLevel::command().get_arguments() {
            let names = if flag.get_action().takes_values() { &mut value_flags } else { &mut switches };
            for long in flag.get_long_and_visible_aliases().unwrap_or_default() {
                names.insert(format!("--{long}"));
            }
            names.extend(flag.get_short().map(|short| format!("-{short}")));
        }
        assert_eq!(switches, SWITCHES.map(String::from).into());
        assert_eq!(value_flags, VALUE_FLAGS.map(String::from).into());
    }
}
