//! What a person would call a server, given its command line: the package, module, script or image,
//! and not the program that launches it.

use crate::redact::WITHHELD;

struct Launcher {
    programs: &'static [&'static str],
    /// Words between the program and what it launches.
    verbs: &'static [&'static str],
    /// Flags whose value is the next argument.
    value_flags: &'static [&'static str],
    /// Flags whose value names the project, for when the script's own name says nothing.
    project_flags: &'static [&'static str],
}

const LAUNCHERS: &[Launcher] = &[
    Launcher {
        programs: &["npx", "bunx", "pnpx", "npm", "pnpm", "yarn"],
        verbs: &["exec", "dlx", "run", "x"],
        value_flags: &["--registry", "--cache", "--loglevel", "--userconfig", "--node-options"],
        project_flags: &["-p", "--package", "--prefix", "-C", "--dir", "--cwd"],
    },
    Launcher {
        programs: &["uvx", "uv", "pipx", "poetry", "fastmcp", "mcp"],
        verbs: &["tool", "run"],
        value_flags: &[
            "--with",
            "-w",
            "--with-editable",
            "--with-requirements",
            "--python",
            "-p",
            "--index",
            "--index-url",
            "-i",
            "--extra-index-url",
            "--default-index",
            "--env-file",
            "--extra",
            "--group",
            "--cache-dir",
        ],
        project_flags: &["--from", "--spec", "--directory", "--project", "--package", "-C"],
    },
    Launcher {
        programs: &["python", "pythonw", "py"],
        verbs: &[],
        value_flags: &["-X", "-W"],
        project_flags: &[],
    },
    Launcher {
        programs: &["node", "nodejs", "bun", "deno", "tsx", "ts-node"],
        verbs: &["run", "x"],
        value_flags: &["-r", "--require", "--import", "--loader", "--env-file", "--config", "--conditions"],
        project_flags: &["--cwd"],
    },
    Launcher {
        programs: &["docker", "podman"],
        verbs: &["run", "exec", "container", "compose"],
        value_flags: &[
            "-e",
            "--env",
            "--env-file",
            "-v",
            "--volume",
            "--mount",
            "-p",
            "--publish",
            "--name",
            "--network",
            "--net",
            "-w",
            "--workdir",
            "-u",
            "--user",
            "--entrypoint",
            "--platform",
            "--pull",
            "-l",
            "--label",
            "-m",
            "--memory",
            "--cpus",
            "--add-host",
            "--cap-add",
            "--cap-drop",
            "--security-opt",
            "--device",
            "--gpus",
            "--tmpfs",
            "-h",
            "--hostname",
            "--dns",
            "-f",
            "--file",
            "--context",
            "--shm-size",
            "--restart",
            "--ulimit",
        ],
        project_flags: &[],
    },
    Launcher {
        programs: &["java", "dotnet", "go", "ruby", "php"],
        verbs: &["run", "exec"],
        value_flags: &["-cp", "-classpath"],
        project_flags: &["--project"],
    },
    Launcher {
        programs: &["env", "exec", "cmd", "wsl", "nice", "sudo", "sh", "bash", "zsh"],
        verbs: &["/c", "/d", "/s"],
        value_flags: &["-u", "-n", "-d"],
        project_flags: &[],
    },
];

const SHELLS: &[&str] = &["sh", "bash", "zsh"];
const EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "ts", "mts", "py", "rb", "php", "go", "sh", "jar", "dll", "csproj", "exe", "cmd",
    "bat", "git",
];
/// Names of files and folders that any project might have.
const GENERIC: &[&str] = &[
    "", ".", "..", "index", "main", "__main__", "server", "app", "cli", "run", "start", "stdio", "dist",
    "build", "src", "bin", ".bin", "lib", "out", "cmd", "target", "release", "debug", "tmp",
];

pub fn of_command(command: &[String]) -> String {
    let program = command.first().map_or("", |program| stem(file_name(program)));
    let fallback = if program.is_empty() { "server" } else { program };
    launched(command)
        .filter(|label| !label.is_empty() && !label.contains(WITHHELD))
        .unwrap_or_else(|| fallback.to_owned())
}

/// The host, with its port if that is all that tells local servers apart.
pub fn of_url(target: &crate::transport::Target) -> String {
    let is_local = crate::transport::guard::is_loopback(target.authority.host());
    if is_local { target.authority.as_str() } else { target.authority.host() }.to_owned()
}

fn launched(command: &[String]) -> Option<String> {
    let (program, mut arguments) = command.split_first()?;
    let name = stem(file_name(program)).to_lowercase();
    let name = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let Some(launcher) = LAUNCHERS.iter().find(|launcher| launcher.programs.contains(&name)) else {
        return Some(of_target(program));
    };
    let mut project = None;
    while let Some((argument, rest)) = arguments.split_first() {
        let argument = argument.as_str();
        if SHELLS.contains(&name) && matches!(argument, "-c" | "-lc" | "-ic") {
            let words = shell_words::split(rest.first()?).ok()?;
            return launched(words.rsplit(|word| word == "&&").next()?);
        } else if launcher.project_flags.contains(&argument) {
            (project, arguments) = (rest.first(), rest.get(1..)?);
        } else if launcher.value_flags.contains(&argument) {
            arguments = rest.get(1..)?;
        } else if matches!(argument, "-c" | "-e" | "--eval") {
            return None;
        } else if argument == "-m" {
            let module = rest.first()?;
            return Some(
                module
                    .trim_end_matches(".__main__")
                    .trim_end_matches(".server")
                    .trim_end_matches(".main")
                    .into(),
            );
        } else if argument.starts_with('-') || launcher.verbs.contains(&argument) || is_assignment(argument) {
            arguments = rest;
        } else {
            break;
        }
    }
    let label = match arguments.first() {
        // An image called `node` or `mcp` is no launcher.
        Some(image) if launcher.programs.contains(&"docker") => Some(of_target(image)),
        _ => launched(arguments),
    };
    label
        .clone()
        .filter(|label| !GENERIC.contains(&label.as_str()))
        .or(project.map(|project| of_target(project)))
        .or(label)
}

fn is_assignment(argument: &str) -> bool {
    argument
        .split_once('=')
        .is_some_and(|(name, _)| !name.contains(|c: char| c.is_lowercase() || "-/".contains(c)))
}

/// Of a package, an image or a path: its last part that says something, less any version.
fn of_target(target: &str) -> String {
    let target = target.strip_prefix("npm:").or(target.strip_prefix("jsr:")).unwrap_or(target);
    let mut names = target.rsplit(['/', '\\']).map(|part| {
        stem(part.trim_start_matches('@').split(['@', ':', '=', '<', '>', '~', '[']).next().unwrap_or(part))
    });
    let own = names.clone().next().unwrap_or_default();
    names.find(|name| !GENERIC.contains(name)).unwrap_or(own).to_owned()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.')
        .filter(|(_, extension)| EXTENSIONS.contains(extension))
        .map_or(name, |(stem, _)| stem)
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
            assert_eq!(super::of_command(&shell_words::split(command).unwrap()), label, "{command}");
        }
    }
}
