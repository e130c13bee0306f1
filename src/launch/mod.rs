//! Reads a server's command line: which launcher it uses, such as `npx` or `docker`, and what that starts.

mod table;
#[cfg(any(windows, test))]
pub mod windows;

use table::{LAUNCHERS, Launcher};

const SHELLS: &[&str] = &["sh", "bash", "zsh"];
const EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "ts", "mts", "py", "rb", "php", "go", "sh", "jar", "dll", "csproj", "exe", "cmd",
    "bat", "git",
];
pub const PATH_SEPARATORS: [char; 2] = ['/', '\\'];

/// A command whose program is a launcher.
pub struct Invocation<'a> {
    /// In lower case, without a folder, a version or an extension.
    pub program: &'static str,
    pub arguments: &'a [String],
    launcher: &'static Launcher,
}

/// What a launcher's arguments tell it to start.
pub enum Launched<'a> {
    ShellScript(&'a str),
    PythonModule(&'a str),
    Command { words: &'a [String], project: Option<&'a str> },
}

impl<'a> Invocation<'a> {
    pub fn of(command: &'a [String]) -> Option<Self> {
        let (program, arguments) = command.split_first()?;
        let name = program_name(program).to_lowercase();
        // `python3.11` is `python`.
        let name = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
        for launcher in LAUNCHERS {
            if let Some(&program) = launcher.programs.iter().find(|&&program| program == name) {
                return Some(Self { program, arguments, launcher });
            }
        }
        None
    }

    pub fn is_container(&self) -> bool {
        self.launcher.programs.contains(&"docker")
    }

    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&self.program)
    }

    pub fn is_verb(&self, word: &str) -> bool {
        self.launcher.verbs.contains(&word)
    }

    pub fn flag(&self, name: &str) -> Option<&'a str> {
        flag_value(self.arguments, name)
    }

    /// True for `docker run` or `docker exec` without `-i`.
    pub fn is_container_without_stdin(&self) -> bool {
        self.has_container_flag('i', "--interactive") == Some(false)
    }

    /// `None` unless it is `docker run` or `docker exec`.
    pub fn has_container_flag(&self, letter: char, name: &str) -> Option<bool> {
        const WITHOUT_VALUE: [&str; 4] = ["--rm", "--init", "--privileged", "--read-only"];

        if !self.is_container() || !matches!(self.arguments.first()?.as_str(), "run" | "exec") {
            return None;
        }
        let mut own = self.arguments;
        // What follows the image goes to the server. But a flag that we do not know may have taken that word.
        if let Some(Launched::Command { words, .. }) = self.launched() {
            let before_image = &own[..own.len() - words.len()];
            let last = before_image.last()?;
            if !last.starts_with('-') || last.contains('=') || WITHOUT_VALUE.contains(&last.as_str()) {
                own = before_image;
            }
        }
        let is_flag = |word: &String| match word.strip_prefix('-') {
            Some(letters) if !letters.starts_with('-') => {
                letters.chars().all(char::is_alphabetic) && letters.contains(letter)
            }
            _ => word.starts_with(name),
        };
        Some(own.iter().any(is_flag))
    }

    /// Skips a launcher's own arguments. `None` if it runs inline code, or a flag lacks its value.
    pub fn launched(&self) -> Option<Launched<'a>> {
        let launcher = self.launcher;
        let mut arguments = self.arguments;
        let mut project = None;
        while let Some((argument, rest)) = arguments.split_first() {
            let argument = argument.as_str();
            let value = rest.first().map(String::as_str);
            if self.is_shell() && matches!(argument, "-c" | "-lc" | "-ic") {
                return value.map(Launched::ShellScript);
            } else if launcher.project_flags.contains(&argument) {
                project = value;
                arguments = rest.get(1..)?;
            } else if launcher.value_flags.contains(&argument) {
                arguments = rest.get(1..)?;
            } else if matches!(argument, "-c" | "-e" | "--eval") {
                return None;
            } else if argument == "-m" {
                return value.map(Launched::PythonModule);
            } else if argument.starts_with('-')
                || launcher.verbs.contains(&argument)
                || is_assignment(argument)
            {
                arguments = rest;
            } else {
                break;
            }
        }
        Some(Launched::Command { words: arguments, project })
    }
}

/// True for an environment variable such as `DEBUG=1`.
fn is_assignment(argument: &str) -> bool {
    let Some((name, _)) = argument.split_once('=') else { return false };
    !name.contains(char::is_lowercase) && !name.contains(['-', '/'])
}

pub fn program_name(path: &str) -> &str {
    without_extension(file_name(path))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once(PATH_SEPARATORS).map_or(path, |(_, name)| name)
}

pub fn without_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, extension)) if EXTENSIONS.contains(&extension) => stem,
        _ => name,
    }
}

pub fn is_script(word: &str) -> bool {
    const PROGRAMS: [&str; 5] = ["csproj", "exe", "cmd", "bat", "git"];
    let Some((_, extension)) = word.rsplit_once('.') else { return false };
    EXTENSIONS.contains(&extension) && !PROGRAMS.contains(&extension)
}

/// The value of a flag, written as `--name value` or `--name=value`.
pub fn flag_value<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    for [word, next] in words.array_windows() {
        if word == name {
            return Some(next);
        }
        if let Some(rest) = word.strip_prefix(name)
            && let Some(value) = rest.strip_prefix('=')
        {
            return Some(value);
        }
    }
    None
}
