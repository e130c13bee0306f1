//! The clients that we know, and where each keeps its config files.

use crate::launch::{self, Invocation, Launched};
use crate::redact::names::fold;
use anyhow::{Result, bail};
use std::path::Path;

pub struct Client {
    /// As `--client` takes it.
    pub name: &'static str,
    pub title: &'static str,
    /// The top-level key that holds its servers.
    pub key: &'static str,
    /// Each of its config files, as a folder and a path from there.
    pub(super) files: &'static [(Base, &'static str)],
}

/// A folder that the path of a config file starts from.
pub(super) enum Base {
    Home,
    /// `~/Library/Application Support` on macOS, and elsewhere the same as `DotConfig`.
    Applications,
    /// `$XDG_CONFIG_HOME` and `~/.config`, or `%APPDATA%` on Windows.
    DotConfig,
    /// The folder that this environment variable names, or else `default` in the home folder.
    Variable {
        name: &'static str,
        default: &'static str,
    },
    /// The folder that this environment variable names, if it is set. With an empty path, it names the file.
    IfSet(&'static str),
    /// The private `%APPDATA%` of each Windows Store package whose name has this prefix.
    Package(&'static str),
    /// The working folder, and its parents up to the root of its repository.
    Project,
}

pub const CLIENTS: &[Client] = &[
    Client {
        name: "claude-desktop",
        title: "Claude Desktop",
        key: "mcpServers",
        files: &[
            (Base::Applications, "Claude/claude_desktop_config.json"),
            (Base::Package("Claude_"), "Claude/claude_desktop_config.json"),
        ],
    },
    Client {
        name: "claude-code",
        title: "Claude Code",
        key: "mcpServers",
        files: &[
            (Base::Variable { name: "CLAUDE_CONFIG_DIR", default: "" }, ".claude.json"),
            (Base::Project, ".mcp.json"),
        ],
    },
    Client {
        name: "cursor",
        title: "Cursor",
        key: "mcpServers",
        files: &[(Base::Home, ".cursor/mcp.json"), (Base::Project, ".cursor/mcp.json")],
    },
    Client {
        name: "vscode",
        title: "VS Code",
        key: "servers",
        files: &[
            (Base::Applications, "Code/User/mcp.json"),
            (Base::IfSet("VSCODE_APPDATA"), "Code/User/mcp.json"),
            (Base::IfSet("VSCODE_PORTABLE"), "user-data/User/mcp.json"),
            (Base::Project, ".vscode/mcp.json"),
        ],
    },
    Client {
        name: "windsurf",
        title: "Windsurf",
        key: "mcpServers",
        files: &[
            (Base::Home, ".codeium/windsurf/mcp_config.json"),
            (Base::Home, ".codeium/mcp_config.json"),
            (Base::DotConfig, "devin/mcp_config.json"),
            (Base::Project, ".devin/mcp_config.json"),
            (Base::Project, ".devin/mcp_config.local.json"),
        ],
    },
    Client {
        name: "codex",
        title: "Codex",
        key: "mcp_servers",
        files: &[
            (Base::Variable { name: "CODEX_HOME", default: ".codex" }, "config.toml"),
            (Base::Project, ".codex/config.toml"),
        ],
    },
    Client {
        name: "gemini-cli",
        title: "Gemini CLI",
        key: "mcpServers",
        files: &[
            (Base::Variable { name: "GEMINI_CLI_HOME", default: "" }, ".gemini/settings.json"),
            (Base::IfSet("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), ""),
            (Base::Project, ".gemini/settings.json"),
        ],
    },
    Client {
        name: "zed",
        title: "Zed",
        key: "context_servers",
        files: &[(Base::DotConfig, "zed/settings.json"), (Base::Project, ".zed/settings.json")],
    },
    Client {
        name: "opencode",
        title: "opencode",
        key: "mcp",
        files: &[
            (OPENCODE_FOLDER, "opencode/opencode.json"),
            (OPENCODE_FOLDER, "opencode/opencode.jsonc"),
            (Base::IfSet("OPENCODE_CONFIG"), ""),
            (Base::IfSet("OPENCODE_CONFIG_DIR"), "opencode.json"),
            (Base::IfSet("OPENCODE_CONFIG_DIR"), "opencode.jsonc"),
            (Base::Project, "opencode.json"),
            (Base::Project, "opencode.jsonc"),
            (Base::Project, ".opencode/opencode.json"),
            (Base::Project, ".opencode/opencode.jsonc"),
        ],
    },
    Client {
        name: "copilot-cli",
        title: "Copilot CLI",
        key: "mcpServers",
        // It also reads a project's `.mcp.json`, which is listed as Claude Code's.
        files: &[
            (Base::Variable { name: "COPILOT_HOME", default: ".copilot" }, "mcp-config.json"),
            (Base::Project, ".github/mcp.json"),
        ],
    },
    Client {
        name: "cline",
        title: "Cline",
        key: "mcpServers",
        files: &[
            (Base::IfSet("CLINE_MCP_SETTINGS_PATH"), ""),
            (Base::IfSet("CLINE_DATA_DIR"), "settings/cline_mcp_settings.json"),
            (
                Base::Variable { name: "CLINE_DIR", default: ".cline" },
                "data/settings/cline_mcp_settings.json",
            ),
            (
                Base::Applications,
                "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
            ),
        ],
    },
    Client {
        name: "goose",
        title: "Goose",
        key: "extensions",
        files: &[
            (Base::IfSet("GOOSE_PATH_ROOT"), "config/config.yaml"),
            (Base::DotConfig, "goose/config.yaml"),
            (Base::DotConfig, "Block/goose/config/config.yaml"),
        ],
    },
];

/// The same on Windows.
const OPENCODE_FOLDER: Base = Base::Variable { name: "XDG_CONFIG_HOME", default: ".config" };

/// These were short for one client before there was a second that starts alike, and scripts may use them.
const ABBREVIATIONS: [(&str, &str); 2] = [("co", "codex"), ("g", "gemini")];

/// The programs whose names are not those of their clients.
const PROGRAMS: [(&str, &str); 6] = [
    ("claude", "claude-code"),
    ("gemini", "gemini-cli"),
    ("copilot", "copilot-cli"),
    ("code", "vscode"),
    ("cursor-agent", "cursor"),
    ("opencode-ai", "opencode"),
];

impl Client {
    /// The client that keeps a file of this name, unless several do.
    pub(super) fn of_file(path: &Path) -> Option<&'static Self> {
        let keeps = |client: &&Self| {
            client.files.iter().any(|(_, name)| {
                let file_name = name.rsplit('/').next().unwrap_or(name);
                let names_client = file_name.starts_with("claude_") || file_name.starts_with("cline_");
                !name.is_empty() && (path.ends_with(name) || (names_client && path.ends_with(file_name)))
            })
        };
        match CLIENTS.iter().filter(keeps).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// The project's folder, if the path is that of a project's file.
    pub(super) fn project_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let names =
            self.files.iter().filter(|(base, name)| matches!(base, Base::Project) && path.ends_with(name));
        let depth = names.map(|(_, name)| name.split('/').count()).max()?;
        path.ancestors().nth(depth)
    }

    /// The client that a command starts, going by the names of its program or its package.
    pub fn of_command(command: &[String]) -> Option<&'static Self> {
        let program = match Invocation::of(command).and_then(|invocation| invocation.launched()) {
            Some(Launched::Command { words, .. }) => words.first()?,
            _ => command.first()?,
        };
        let name = launch::program_name(program).split('@').next()?;
        let name = PROGRAMS.iter().find(|(program, _)| *program == name).map_or(name, |(_, client)| client);
        CLIENTS.iter().find(|client| client.name == name)
    }

    /// The one client whose name starts with this, in any spelling.
    pub fn named(name: &str) -> Result<&'static Self> {
        let mut prefix = fold(name);
        if let Some((_, longer)) = ABBREVIATIONS.iter().find(|(short, _)| *short == prefix) {
            prefix = fold(longer);
        }
        let matches: Vec<_> =
            CLIENTS.iter().filter(|client| fold(client.name).starts_with(&prefix)).collect();
        if let [only] = matches[..] {
            return Ok(only);
        }
        let names: Vec<_> = CLIENTS.iter().map(|client| client.name).collect();
        bail!("the clients are {}", names.join(", "))
    }
}
