//! What a person would call a server, given its command line: the package, module, script or image,
//! and not the program that launches it.

use crate::launch::{Invocation, Launched, PATH_SEPARATORS, file_name, program_name, without_extension};
use crate::redact::WITHHELD;
use crate::transport::guard::is_loopback;

/// Names of files and folders that any project might have.
const GENERIC_NAMES: &[&str] = &[
    "", ".", "..", "index", "main", "__main__", "server", "app", "cli", "run", "start", "stdio", "dist",
    "build", "src", "bin", ".bin", "lib", "out", "cmd", "target", "release", "debug", "tmp",
];

/// What follows a package's or an image's name: its version, tag or extras.
const VERSION_SEPARATORS: [char; 7] = ['@', ':', '=', '<', '>', '~', '['];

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
pub fn of_host(host: &str, authority: &str) -> String {
    let label = if is_loopback(host) { authority } else { host };
    label.to_owned()
}

/// Follows launchers, which may be nested, to what they start.
fn server_name(command: &[String]) -> Option<String> {
    let Some(invocation) = Invocation::of(command) else { return Some(short_name(command.first()?)) };
    match invocation.launched()? {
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
                Some(image) if invocation.is_container() => Some(short_name(image)),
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
