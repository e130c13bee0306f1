//! A program that the client will not find, or cannot run.

use super::mistake::{Harm, Mistake};
use super::paths::relative;
use super::subject::{Subject, within};
use super::values::is_placeholder;
use crate::clients::holds_arguments;
use crate::launch::{self, PATH_SEPARATORS};
use crate::protocol::url;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

const COMMAND_MISSING: &str = "command-missing";

/// What a program has that was not started from a shell. Desktop clients on macOS add Homebrew's folder.
const DESKTOP_PATH: &str = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/sbin:/sbin";

pub fn missing(subject: &Subject<'_>) -> Option<Mistake> {
    let written = subject.words().first()?;
    if holds_arguments(written) || url::origin(written).is_some() || is_placeholder(written) {
        return None;
    }
    let program = subject.expand(written)?;
    #[cfg(windows)]
    if is_in_own_folder(subject, &program) {
        return None;
    }
    let file = if program.contains(PATH_SEPARATORS) {
        let Some(file) = within(subject.directory().as_deref(), &program) else {
            return relative(subject, "command", &program);
        };
        file
    } else {
        match find_on_path(subject, &program) {
            Search::Found(file) => file,
            Search::Missing(mistake) => return Some(mistake),
            Search::Unknown => return None,
        }
    };
    if which::which(&file).is_ok() {
        return interpreter(subject, &file);
    }
    let (problem, fix) = if file.is_file() {
        ("is not executable", "Give it the permission with `chmod +x`, or make its interpreter the command.")
    } else if file.is_dir() {
        ("is a folder", "Put the program's own path in `command`.")
    } else {
        ("does not exist", "Correct the path in `command`, or install the program there.")
    };
    Some(Mistake::new(
        COMMAND_MISSING,
        Harm::Certain,
        format!("Its command, {}, {problem}.", file.display()),
        fix,
    ))
}

/// What a client would find on its `PATH`.
enum Search {
    Found(PathBuf),
    Missing(Mistake),
    Unknown,
}

fn find_on_path(subject: &Subject<'_>, program: &str) -> Search {
    if subject.has_started {
        return Search::Unknown;
    }
    if let Some(path) = subject.server.options.variable("PATH") {
        return find_on_own_path(subject, program, path);
    }
    let is_short = subject.habits.is_desktop && cfg!(unix);
    let assumed_path = if is_short { Some(DESKTOP_PATH) } else { None };
    if let Some(path) = subject.recorded_path.or(assumed_path)
        && let Some(file) = find_in(path, program)
    {
        return Search::Found(file);
    }
    let Ok(file) = which::which(program) else {
        let message = format!("The command {program} does not exist: it is not installed, or not on PATH.");
        let fix = format!("Install {program}, or put its absolute path in `command`.");
        return Search::Missing(Mistake::new(COMMAND_MISSING, Harm::Certain, message, fix));
    };
    if !is_short {
        return Search::Found(file);
    }
    let message = format!(
        "Your shell finds {program} at {}. Unless {} is started from a shell, it may have only a short PATH \
         that lacks that folder.",
        file.display(),
        subject.client()
    );
    let folder = file.parent().unwrap_or(&file).display();
    let fix = format!(
        "Use the absolute path as `command`, and set PATH to \"{folder}:/usr/local/bin:/usr/bin:/bin\" in \
         the entry's `env`."
    );
    Search::Missing(Mistake::new("command-not-on-path", Harm::Likely, message, fix))
}

fn find_on_own_path(subject: &Subject<'_>, program: &str, written: &str) -> Search {
    let Some(path) = subject.expand(written).filter(|path| !path.contains('$')) else {
        return Search::Unknown;
    };
    if let Some(file) = find_in(&path, program) {
        return Search::Found(file);
    }
    let message = format!("{program} is not on the PATH that the entry's `env` sets.");
    Search::Missing(Mistake::new(
        COMMAND_MISSING,
        Harm::Certain,
        message,
        "Add the program's folder to that PATH.",
    ))
}

/// Windows clients also run a command from the working folder, and a script that is no program by itself.
#[cfg(windows)]
fn is_in_own_folder(subject: &Subject<'_>, program: &str) -> bool {
    let folder = subject.directory();
    launch::windows::Search::new(folder.as_deref(), Some("".as_ref())).find(program).is_some()
}

fn find_in(path: &str, program: &str) -> Option<PathBuf> {
    which::which_in_global(program, Some(path)).ok()?.next()
}

/// An absolute path to `npx` does not help if the `node` of its first line cannot be found.
fn interpreter(subject: &Subject<'_>, file: &Path) -> Option<Mistake> {
    const LINE_LIMIT: u64 = 256;

    let mut line = String::new();
    BufReader::new(File::open(file).ok()?.take(LINE_LIMIT)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!").filter(|_| cfg!(unix))?.split_whitespace();
    let first = words.next()?;
    let needs = format!("{} is a script that needs", file.display());
    if launch::file_name(first) == "env" {
        let program = words.find(|word| !word.starts_with('-') && !word.contains('='))?;
        let Search::Missing(mut mistake) = find_on_path(subject, program) else { return None };
        mistake.message = format!("{needs} {program}. {}", mistake.message);
        mistake.fix = format!("Put the folder that holds {program} on PATH, in the entry's `env`.");
        return Some(mistake);
    }
    if Path::new(first).exists() {
        return None;
    }
    let message = format!("{needs} {first}, which does not exist, as after a virtual environment was moved.");
    Some(Mistake::new(COMMAND_MISSING, Harm::Certain, message, "Install the server again."))
}
