//! Finds a command on Windows as Node's cross-spawn does, which is how most clients start their servers.
//! The standard library tries only `.exe`, and `npx` is `npx.cmd`.

use super::PATH_SEPARATORS;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// For a client that does not pass `PATHEXT` on.
const DEFAULT_EXTENSIONS: &str = ".EXE;.CMD;.BAT;.COM";
/// How much of a file may be its `#!` line.
const SHEBANG_LIMIT: u64 = 150;

pub struct Search {
    /// The working folder.
    folder: PathBuf,
    /// The folder comes before `PATH`, and not after it.
    pub prefers_folder: bool,
    path: OsString,
    /// The value of `PATHEXT`.
    extensions: String,
}

#[derive(Debug, PartialEq)]
pub struct Program {
    pub file: PathBuf,
    /// The words before the command's own arguments, if `file` is the interpreter of a script.
    pub first_arguments: Vec<OsString>,
}

impl Search {
    /// What is not given is taken from this process.
    pub fn new(folder: Option<&Path>, path: Option<&OsStr>) -> Self {
        Self {
            folder: folder.unwrap_or(Path::new(".")).to_owned(),
            prefers_folder: true,
            path: path.map(OsStr::to_owned).or_else(|| env::var_os("PATH")).unwrap_or_default(),
            extensions: env::var("PATHEXT").unwrap_or_else(|_| DEFAULT_EXTENSIONS.to_owned()),
        }
    }

    /// A command that is not found stays as it is, so that starting it gives the usual error.
    pub fn resolve(&self, command: &OsStr) -> Program {
        let command = command.to_string_lossy().replace('"', "");
        let Some(file) = self.find(&command) else {
            return Program { file: command.into(), first_arguments: Vec::new() };
        };
        let Some((interpreter, mut script)) = shebang(&file) else {
            return Program { file, first_arguments: Vec::new() };
        };
        script.push(file.into());
        Program { file: self.find(&interpreter).unwrap_or(interpreter.into()), first_arguments: script }
    }

    pub fn find(&self, command: &str) -> Option<PathBuf> {
        let mut folders = vec![self.folder.clone()];
        if !command.contains(PATH_SEPARATORS) {
            folders.extend(env::split_paths(&self.path).map(|folder| self.folder.join(folder)));
        }
        if !self.prefers_folder {
            folders.rotate_left(1);
        }
        let extensions: Vec<_> =
            self.extensions.split(';').filter(|extension| !extension.is_empty()).collect();
        let mut names: Vec<_> =
            extensions.iter().map(|extension| format!("{command}{}", extension.to_lowercase())).collect();
        let lower_case = command.to_lowercase();
        if extensions.iter().any(|extension| lower_case.ends_with(&extension.to_lowercase())) {
            names.insert(0, command.to_owned());
        }
        // npm puts a shell script `npx` beside `npx.cmd`, so a file without such an extension comes last.
        first_file(&folders, &names).or_else(|| first_file(&folders, &[command.to_owned()]))
    }
}

fn first_file(folders: &[PathBuf], names: &[String]) -> Option<PathBuf> {
    for folder in folders {
        for name in names {
            let candidate = folder.join(name);
            if candidate.is_file() {
                return std::path::absolute(candidate).ok();
            }
        }
    }
    None
}

/// The name of the interpreter that a script's first line asks for, and its arguments.
fn shebang(script: &Path) -> Option<(String, Vec<OsString>)> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(SHEBANG_LIMIT)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let mut interpreter = words.next()?.rsplit('/').next()?;
    if interpreter == "env" {
        interpreter = words.find(|word| !word.starts_with('-'))?;
    }
    Some((interpreter.to_owned(), words.map(OsString::from).collect()))
}

/// The line with which `cmd /s /c` runs a file by its association, as with `server.py`.
pub fn shell_line(file: &Path, arguments: &[OsString]) -> String {
    let mut line = format!("\"{}\"", file.display());
    for argument in arguments {
        line.push(' ');
        for character in quoted(&argument.to_string_lossy()).chars() {
            if "()[]!^\"`<>&|;, *?".contains(character) {
                line.push('^');
            }
            line.push(character);
        }
    }
    // The empty expansion after a percent sign keeps that from beginning a variable's name.
    format!("\"{}\"", line.replace('%', "%%cd:~,%"))
}

/// As the C runtime reads arguments: backslashes are doubled only before a quote.
fn quoted(argument: &str) -> String {
    let mut text = String::from('"');
    let mut backslashes = 0;
    for character in argument.chars() {
        if character == '"' {
            text += &"\\".repeat(backslashes + 1);
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
        text.push(character);
    }
    text += &"\\".repeat(backslashes);
    text.push('"');
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn commands_are_found_in_the_order_of_cross_spawn() {
        let root = tempfile::tempdir().unwrap();
        let file = |name: &str| std::path::absolute(root.path().join(name)).unwrap();
        for (name, content) in [
            ("work/srv.cmd", ""),
            ("work/tool", "#!/usr/bin/env -S node --watch\r\n"),
            ("work/both.bat", ""),
            ("work/both.cmd", ""),
            ("bin/srv.exe", ""),
            ("bin/node.exe", ""),
            ("work/npx", "#!/bin/sh\n"),
            ("bin/npx.cmd", ""),
            ("bin/python3.11.exe", ""),
        ] {
            fs::create_dir_all(file(name).parent().unwrap()).unwrap();
            fs::write(file(name), content).unwrap();
        }
        let mut search = Search::new(Some(&file("work")), Some(file("bin").as_os_str()));
        search.extensions = DEFAULT_EXTENSIONS.to_owned();
        for (command, found) in [
            ("srv", "work/srv.cmd"),
            ("./srv", "work/srv.cmd"),
            ("\"srv.exe\"", "bin/srv.exe"),
            ("both", "work/both.cmd"),
            ("npx", "bin/npx.cmd"),
            ("python3.11", "bin/python3.11.exe"),
        ] {
            assert_eq!(
                search.resolve(command.as_ref()),
                Program { file: file(found), first_arguments: Vec::new() }
            );
        }
        let first_arguments = vec!["--watch".into(), file("work/tool").into()];
        assert_eq!(search.resolve("tool".as_ref()), Program { file: file("bin/node.exe"), first_arguments });
        assert_eq!(search.resolve("./node".as_ref()).file, Path::new("./node"));

        search.extensions = ".BAT;.CMD".to_owned();
        assert_eq!(search.resolve("both".as_ref()).file, file("work/both.bat"));

        search.extensions = DEFAULT_EXTENSIONS.to_owned();
        search.prefers_folder = false;
        assert_eq!(search.find("srv"), Some(file("bin/srv.exe")));
        assert_eq!(search.find("both"), Some(file("work/both.cmd")));
    }

    #[test]
    fn arguments_stay_text_for_the_shell() {
        let line = shell_line(Path::new("a b.py"), &[r#"x&"y\"#.into(), "%A%".into()]);
        assert_eq!(line, r#"""a b.py" ^"x^&\^"y\\^" ^"%%cd:~,%A%%cd:~,%^"""#);
    }
}
