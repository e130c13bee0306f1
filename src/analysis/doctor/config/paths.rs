//! Scripts and folders that the client will not find.

use super::mistake::{Harm, Mistake};
use super::subject::{Subject, within};
use super::values::is_placeholder;
use crate::launch::{self, Launched};
use crate::protocol::url;
use crate::text;
use std::env;
use std::path::Path;

const PATH_MISSING: &str = "path-missing";
const PATH_RELATIVE: &str = "path-relative";

pub fn tildes(subject: &Subject<'_>) -> Option<Mistake> {
    if subject.habits.expands_tilde || subject.uses_shell() {
        return None;
    }
    let has_tilde = |text: &str| text == "~" || text.starts_with("~/") || text.contains("=~/");
    let mut fields = subject.command_fields().into_iter().chain(subject.other_fields());
    let field = fields.find(|field| has_tilde(field.text))?;
    let is_opened_as_written = field.text == subject.words().first().map_or("", String::as_str)
        || Some(field.text) == script_of(subject)
        || Some(field.text) == subject.server.options.directory.as_deref();
    if !is_opened_as_written && subject.has_served {
        return None;
    }
    let shown = if field.key.is_some() { String::new() } else { format!(" ({})", field.text) };
    let mut message =
        format!("There is a `~` in {}{shown}, and {} does not expand it.", field.name, subject.client());
    if !is_opened_as_written {
        message += " It works only if the server expands it itself.";
    }
    let home = env::home_dir().unwrap_or_default();
    let harm = if is_opened_as_written { Harm::Certain } else { Harm::Likely };
    Some(Mistake::new(
        "tilde-unexpanded",
        harm,
        message,
        format!("Write {} in place of `~`.", home.display()),
    ))
}

pub fn directory(subject: &Subject<'_>) -> Option<Mistake> {
    let named = subject.server.options.directory.as_deref().or(launcher_directory(subject))?;
    let folder = within(subject.project(), &subject.expand(named)?)?;
    if folder.is_dir() || is_placeholder(named) {
        return None;
    }
    let message = format!("Its working directory, {}, does not exist.", folder.display());
    Some(Mistake::new(PATH_MISSING, Harm::Certain, message, "Correct the folder's path in the entry."))
}

fn launcher_directory<'a>(subject: &Subject<'a>) -> Option<&'a str> {
    let invocation = subject.invocations().into_iter().next()?;
    match invocation.program {
        "uv" => invocation.flag("--directory"),
        "bun" => invocation.flag("--cwd"),
        _ => None,
    }
}

/// The file that the innermost launcher runs, as it is written.
fn script_of<'a>(subject: &Subject<'a>) -> Option<&'a str> {
    let invocation = subject.invocations().pop()?;
    let Launched::Command { words, .. } = invocation.launched()? else { return None };
    let word = words.first()?;
    if word.split_once(' ').is_some_and(|(first, _)| invocation.is_verb(first)) {
        return None;
    }
    let may_be_package =
        matches!(invocation.program, "npx" | "bunx" | "pnpx" | "uvx") && !word.starts_with(['.', '/', '~']);
    let is_elsewhere =
        invocation.is_container() || invocation.program == "wsl" || url::origin(word).is_some();
    let has_registry = word.starts_with("npm:") || word.starts_with("jsr:");
    if launch::is_script(word) && !may_be_package && !is_elsewhere && !has_registry {
        Some(word)
    } else {
        None
    }
}

pub fn script(subject: &Subject<'_>) -> Option<Mistake> {
    let written = script_of(subject).filter(|script| !is_placeholder(script))?;
    let script = subject.expand(written)?;
    let mut folder = subject.directory();
    if let Some(directory) = launcher_directory(subject) {
        folder = within(folder.as_deref(), &subject.expand(directory)?);
    }
    let Some(file) = within(folder.as_deref(), &script) else { return relative(subject, "script", &script) };
    let is_relative = Path::new(&script).is_relative();
    let is_folder_missing = is_relative && folder.is_some_and(|folder| !folder.is_dir());
    if file.exists() || is_folder_missing || (is_relative && subject.has_started) {
        return None;
    }
    let message = format!("Its script, {}, does not exist.", file.display());
    let fix = "Correct the path in `args`. If the script is built from source, build it first.";
    Some(Mistake::new(PATH_MISSING, Harm::Certain, message, fix))
}

/// A desktop client starts in a folder that no argument can mean, while `.` is a fair choice in a terminal.
pub fn relative_argument(subject: &Subject<'_>) -> Option<Mistake> {
    if !subject.habits.is_desktop || subject.directory().is_some() || subject.has_served {
        return None;
    }
    let is_relative = |word: &&String| *word == "." || word.starts_with("./") || word.starts_with("../");
    let word = subject.words().iter().skip(1).find(is_relative)?;
    let is_in_container = subject.invocations().iter().any(|invocation| invocation.is_container());
    let has_own_folder = launcher_directory(subject).is_some_and(|folder| folder != word);
    if Some(word.as_str()) == script_of(subject) || is_in_container || has_own_folder {
        return None;
    }
    Some(Mistake { harm: Harm::Likely, ..relative_path(subject, "argument", word) })
}

/// For a path that the server cannot start without.
pub fn relative(subject: &Subject<'_>, role: &str, path: &str) -> Option<Mistake> {
    let has_unknown_folder = subject.server.options.directory.is_some();
    if subject.has_started || has_unknown_folder {
        return None;
    }
    Some(relative_path(subject, role, path))
}

fn relative_path(subject: &Subject<'_>, role: &str, path: &str) -> Mistake {
    let client = subject.client();
    let (harm, why) = if subject.habits.is_desktop {
        (Harm::Certain, format!("{client} starts servers in a folder of its own choosing, such as /"))
    } else {
        (Harm::Likely, format!("it is found only if {client} happens to be started in the right folder"))
    };
    let message = format!("Its {role}, {}, is a relative path, and {why}.", text::excerpt(path, 200));
    let fix = match Path::new(path).canonicalize() {
        Ok(absolute) => format!("Write the absolute path, which from here is {}.", absolute.display()),
        Err(_) => "Write the absolute path.".to_owned(),
    };
    Mistake::new(PATH_RELATIVE, harm, message, fix)
}
