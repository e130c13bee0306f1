//! Mistakes in how an entry spells its command.

use super::mistake::{Harm, Mistake};
use super::subject::Subject;
use crate::clients::{Connection, Obstacle, holds_arguments};
use crate::launch::{Invocation, Launched};
use crate::text;

const INVALID: &str = "entry-invalid";
const JOINED: &str = "arguments-joined";

/// What keeps an entry from being wrapped mostly keeps it from starting too.
pub fn obstacle(subject: &Subject<'_>) -> Option<Mistake> {
    let Connection::Unsupported(obstacle) = subject.server.connection else { return None };
    let (message, fix) = match obstacle {
        Obstacle::Shared | Obstacle::ShimBehindLauncher => return None,
        Obstacle::NoCommand if subject.server.options.is_from_extension => return None,
        Obstacle::ArgumentsInCommand | Obstacle::ArgumentsInProgram if subject.habits.splits_command => {
            return None;
        }
        Obstacle::ArgumentsInCommand | Obstacle::ArgumentsInProgram => return Some(command_with_arguments()),
        Obstacle::NoCommand if subject.config.source.server_keys().contains(subject.server.name.as_str()) => {
            (
                "The key for servers stands inside itself, so the entries in it are one level too deep.",
                "Move the entries up, and remove the inner key.",
            )
        }
        Obstacle::NoCommand => (
            "The entry has neither a command nor a URL.",
            "Give it `command` or `url`, in just that spelling.",
        ),
        Obstacle::ArgsNotList => {
            ("Its `args` is not a list.", "Make `args` a list, with one string for each word.")
        }
        Obstacle::ShimUnreadable => (
            "It runs mcpsnoop with an unknown flag, or with no server's command, so mcpsnoop refuses to start.",
            "Put the flags that `mcpsnoop --help` lists into `args`, then \"--\" and the server's command.",
        ),
    };
    Some(Mistake::new(INVALID, Harm::Certain, message, fix))
}

fn command_with_arguments() -> Mistake {
    let message =
        "Its `command` has the program and its arguments in one string, which is taken for a file's name.";
    Mistake::new(
        JOINED,
        Harm::Certain,
        message,
        "Make each word a string of its own: the program in `command`, and the rest in its list of \
         arguments.",
    )
}

pub fn joined_arguments(subject: &Subject<'_>) -> Option<Mistake> {
    let words = subject.words();
    if holds_arguments(words.first()?) {
        return Some(command_with_arguments());
    }
    if subject.has_started || subject.uses_shell() {
        return None;
    }
    // `cmd` splits its arguments itself.
    let invocation = Invocation::of(words);
    if invocation.as_ref().is_some_and(|invocation| invocation.program == "cmd") {
        return None;
    }
    let field = subject.command_fields().into_iter().skip(1).find(|field| {
        let Some((first, _)) = field.text.split_once(' ') else { return false };
        let is_flag = first.starts_with('-') && !first.contains('=');
        is_flag || invocation.as_ref().is_some_and(|invocation| invocation.is_verb(first))
    })?;
    let message =
        format!("Several words are in one string in {}, and the program gets them as one.", field.name);
    Some(Mistake::new(JOINED, Harm::Likely, message, "Make each word a string of its own in `args`."))
}

pub fn unquoted_variables(subject: &Subject<'_>) -> Option<Mistake> {
    let names = &subject.server.options.unquoted_variables;
    if names.is_empty() || !subject.habits.needs_quoted_variables {
        return None;
    }
    let names = text::some_of(names, 3);
    let message = format!("In its `env`, {names} is not a string, so {} skips the entry.", subject.client());
    Some(Mistake::new(INVALID, Harm::Certain, message, format!("Put the value of {names} in quotes.")))
}

pub fn lost_shim(subject: &Subject<'_>) -> Option<Mistake> {
    let launch = subject.server.connection.launch().filter(|launch| launch.has_lost_shim())?;
    let message = format!("It was wrapped with {}, which no longer exists.", launch.words[0]);
    let fix = format!("Run `mcpsnoop wrap {}` again.", shell_words::quote(&subject.server.name));
    Some(Mistake::new("command-missing", Harm::Certain, message, fix))
}

pub fn container(subject: &Subject<'_>) -> Option<Mistake> {
    const RULE: &str = "docker-without-stdin";

    let invocation = subject.invocations().into_iter().find(Invocation::is_container)?;
    let verb = invocation.arguments.first()?;
    let command = format!("{} {verb}", invocation.program);
    if invocation.is_container_without_stdin() {
        let message = format!("`{command}` lacks `-i`, so the server's stdin is closed and it ends at once.");
        return Some(Mistake::new(
            RULE,
            Harm::Certain,
            message,
            format!("Add \"-i\" to `args`, right after \"{verb}\"."),
        ));
    }
    if invocation.has_container_flag('t', "--tty") == Some(true) && !subject.has_started {
        let message = format!(
            "`{command}` has `-t`, which asks for a terminal. The client gives it a pipe, which Docker \
             refuses."
        );
        return Some(Mistake::new("docker-with-terminal", Harm::Likely, message, "Use `-i` alone."));
    }
    None
}

pub fn npx_prompt(subject: &Subject<'_>) -> Option<Mistake> {
    const NEVER_ASKS: [&str; 6] = ["-y", "--yes", "--yes=true", "--no", "--no-install", "--offline"];

    let npx = subject.invocations().into_iter().find(|invocation| invocation.program == "npx")?;
    let Launched::Command { words, .. } = npx.launched()? else { return None };
    // A `-y` after the package's name goes to the server.
    let own_flags = &npx.arguments[..npx.arguments.len() - words.len()];
    let has_answer = own_flags.iter().any(|flag| NEVER_ASKS.contains(&flag.as_str()))
        || subject
            .server
            .options
            .variables
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case("npm_config_yes"));
    let package = words.first()?;
    let is_installed = subject.directory().is_some_and(|folder| {
        ["node_modules/.bin", "node_modules"].iter().any(|within| folder.join(within).join(package).exists())
    });
    if has_answer || is_installed || subject.has_started {
        return None;
    }
    let message = "`npx` lacks `-y`. If the package is not installed yet, npx may ask before it installs \
                   it, and wait for an answer that no client gives.";
    Some(Mistake::new("npx-without-yes", Harm::Likely, message, "Add \"-y\" to `args`, before the package."))
}
