//! What a person would call a server, given its command line: the package, module, script or image,
//! and not the program that launches it.

use super::launchers::{LAUNCHERS, Launcher};
use crate::redact::WITHHELD;
use crate::transport::Target;
use crate::transport::guard::is_loopback;

const SHELLS: &[&str] = &["sh", "bash", "zsh"];
const EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "ts", "mts", "py", "rb", "php", "go", "sh", "jar", "dll", "csproj", "exe", "cmd",
    "bat", "git",
];
/// Names of files and folders that any project might have.
const GENERIC_NAMES: &[&str] = &[
    "", ".", "..", "index", "main", "__main__", "server", "app", "cli", "run", "start", "stdio", "dist",
    "build", "src", "bin", ".bin", "lib", "out", "cmd", "target", "release", "debug", "tmp",
];

/// What follows a package's or an image's name: its version, tag or extras.
const VERSION_SEPARATORS: [char; 7] = ['@', ':', '=', '<', '>', '~', '['];
const PATH_SEPARATORS: [char; 2] = ['/', '\\'];

pub fn of_command(command: &[String]) -> String {
    if let Some(label) = server_name(command)
        && !label.is_empty()
        && !label.contains(WITHHELD)
    {
        return label;
    }
    let program = command.first().map_or("", |program| program_name(program));
    let label = if program.is_empty() { "server" } else { program };
    label.to_owned()
}

/// The host, with its port if that is all that tells local servers apart.
pub fn of_url(target: &Target) -> String {
    let host = target.authority.host();
    let label = if is_loopback(host) { target.authority.as_str() } else { host };
    label.to_owned()
}

/// Follows launchers, which may be nested, to what they start.
fn server_name(command: &[String]) -> Option<String> {
    let (program, arguments) = command.split_first()?;
    let name = program_name(program).to_lowercase();
    // `python3.11` is `python`.
    let name = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let Some(launcher) = LAUNCHERS.iter().find(|launcher| launcher.programs.contains(&name)) else {
        return Some(short_name(program));
    };
    match parse_arguments(launcher, name, arguments)? {
        Launched::ShellScript(script) => {
            let words = shell_words::split(script).ok()?;
            let last_command = words.rsplit(|word| word == "&&").next()?;
            server_name(last_command)
        }
        Launched::PythonModule(module) => {
            let package = module.trim_end_matches(".__main__").trim_end_matches(".server");
            Some(package.trim_end_matches(".main").to_owned())
        }
        Launched::Command { words, project } => {
            let label = match words.first() {
                // An image called `node` or `mcp` is not a launcher.
                Some(image) if launcher.programs.contains(&"docker") => Some(short_name(image)),
                _ => server_name(words),
            };
            let is_specific = label.as_deref().is_some_and(|label| !GENERIC_NAMES.contains(&label));
            match project {
                Some(project) if !is_specific => Some(short_name(project)),
                _ => label,
            }
        }
    }
}

/// What a launcher's arguments tell it to start.
enum Launched<'a> {
    ShellScript(&'a str),
    PythonModule(&'a str),
    Command { words: &'a [String], project: Option<&'a str> },
}

/// Skips a launcher's own arguments. `None` if it runs inline code, or a flag lacks its value.
fn parse_arguments<'a>(launcher: &Launcher, name: &str, mut arguments: &'a [String]) -> Option<Launched<'a>> {
    let mut project = None;
    while let Some((argument, rest)) = arguments.split_first() {
        let argument = argument.as_str();
        let value = rest.first().map(String::as_str);
        if SHELLS.contains(&name) && matches!(argument, "-c" | "-lc" | "-ic") {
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
        } else if argument.starts_with('-') || launcher.verbs.contains(&argument) || is_assignment(argument) {
            arguments = rest;
        } else {
            break;
        }
    }
    Some(Launched::Command { words: arguments, project })
}

/// True for an environment variable such as `DEBUG=1`.
fn is_assignment(argument: &str) -> bool {
    let Some((name, _)) = argument.split_once('=') else { return false };
    !name.contains(char::is_lowercase) && !name.contains(['-', '/'])
}

/// The last part of a package, an image or a path that is not generic, without any version.
fn short_name(target: &str) -> String {
    let target = target.strip_prefix("npm:").or(target.strip_prefix("jsr:")).unwrap_or(target);
    for part in target.rsplit(PATH_SEPARATORS) {
        let name = bare_name(part);
        if !GENERIC_NAMES.contains(&name) {
            return name.to_owned();
        }
    }
    bare_name(file_name(target)).to_owned()
}

/// One part of a path, without the `@` of a scope, a version or an extension.
fn bare_name(part: &str) -> &str {
    let part = part.trim_start_matches('@');
    let name = part.split_once(VERSION_SEPARATORS).map_or(part, |(name, _)| name);
    without_extension(name)
}

fn program_name(path: &str) -> &str {
    without_extension(file_name(path))
}

fn file_name(path: &str) -> &str {
    path.rsplit_once(PATH_SEPARATORS).map_or(path, |(_, name)| name)
}

fn without_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, extension)) if EXTENSIONS.contains(&extension) => stem,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_name_the_server() {
        for (command, label) in [
            ("npx -y @modelcontextprotocol/server-filesystem /x", "server-filesystem"),
            ("cmd /c npx.cmd --yes tide-mcp@1.2.0", "tide-mcp"),
            ("npx tsx /code/tides/src/index.ts", "tides"),
            ("uvx --python 3.12 mcp-server-git==1.0 --repository .", "mcp-server-git"),
            ("uvx --from git+https://example.org/a/tools.git tide-mcp", "tide-mcp"),
            ("uv --directory /code/weather run server.py", "weather"),
            ("uv run --with mcp mcp run /code/tides.py", "tides"),
            ("/usr/bin/python3.11 -u -m mcp_server_time", "mcp_server_time"),
            ("python server.py", "server"),
            ("python3 -c 'print(1)'", "python3"),
            ("node --import ./hook.mjs /opt/tides/build/index.js", "tides"),
            ("node modern-server.mjs", "modern-server"),
            ("docker run -i --rm -e TOKEN -v /a:/b ghcr.io/acme/tide-server:v2 stdio", "tide-server"),
            ("env DEBUG=1 node_modules/.bin/mcp-server-everything stdio", "mcp-server-everything"),
            ("sh -c 'cd /srv && exec ./tides --stdio'", "tides"),
            ("java -jar tides.jar", "tides"),
            ("node", "node"),
            ("/bin/cat", "cat"),
        ] {
            let words = shell_words::split(command).unwrap();
            assert_eq!(super::of_command(&words), label, "{command}");
        }
    }
}
