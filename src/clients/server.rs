//! One server's entry in a config file, and whether it runs through the shim.

use super::options::Options;
use super::tree::{Member, Node, Separator, Value};
use super::{shim_line, variables};
use crate::launch;
use crate::redact::PLACEHOLDER_START;
use std::path::Path;

/// The keys under which clients keep a server's URL.
const URL_KEYS: [&str; 4] = ["url", "serverUrl", "httpUrl", "uri"];
/// And its program.
const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];

pub struct Server {
    pub name: String,
    /// `user`, `project`, or the project folder that a user's file keeps it under.
    pub scope: String,
    pub connection: Connection,
    pub options: Options,
}

/// How a client reaches a server.
pub enum Connection {
    Stdio(Box<Launch>),
    Url(String),
    /// An entry that cannot be wrapped.
    Unsupported(Obstacle),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Shared,
    NoCommand,
    ArgsNotList,
    ArgumentsInCommand,
    /// The same, where all words stand in one list.
    ArgumentsInProgram,
    ShimUnreadable,
    /// A second shim around it would record what the first is told to redact.
    ShimBehindLauncher,
}

impl Obstacle {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Shared => "it uses a YAML anchor or alias, so an edit could change other entries",
            Self::NoCommand => "it has no command",
            Self::ArgsNotList => "its args are not a list",
            Self::ArgumentsInCommand => "its command holds its arguments; move those to args",
            Self::ArgumentsInProgram => "its program holds its arguments; make each a word of the list",
            Self::ShimUnreadable => "it runs mcpsnoop with an unknown flag, or with no server's command",
            Self::ShimBehindLauncher => {
                "it starts mcpsnoop through a launcher; make this program its command, and remove the launcher's words from its args"
            }
        }
    }
}

/// How a client starts a stdio server.
pub struct Launch {
    /// The command and its arguments, with the shim's if it is wrapped. Never empty.
    pub words: Vec<String>,
    /// Holds the program, or in opencode's file a list of all the words.
    pub(super) command: Member,
    pub(super) args: Option<Member>,
    /// That of the table which holds `command` and `args`.
    pub(super) separator: Separator,
}

/// Whether an entry says how to reach a server at all.
pub(super) fn is_server(entry: &Node) -> bool {
    COMMAND_KEYS.iter().chain(&URL_KEYS).any(|key| entry.get(key).is_some()) || is_shared(entry)
}

/// Whether YAML shares the entry, or any of its words, with another place in the file.
fn is_shared(entry: &Node) -> bool {
    let parts = COMMAND_KEYS.iter().chain(&["args"]).filter_map(|key| entry.get(key));
    let mut nodes = parts.flat_map(|part| part.elements().iter().chain([part])).chain([entry]);
    nodes.any(|node| matches!(node.value, Value::Shared))
}

impl Server {
    pub(super) fn of(name: &str, scope: &str, entry: &Node, source: &str) -> Self {
        // Cline may keep it all one level down.
        let inner = entry.get("transport").filter(|nested| is_server(nested)).unwrap_or(entry);
        Self {
            name: name.to_owned(),
            scope: scope.to_owned(),
            connection: Connection::of(inner, source),
            options: Options::of(entry, inner, source),
        }
    }

    /// What its sessions are called, unless it was wrapped by hand with no `--label`.
    pub fn label(&self) -> &str {
        self.connection.launch().and_then(Launch::label).unwrap_or(&self.name)
    }

    /// False for an entry that is kept under another project's folder.
    pub fn applies_in(&self, directory: &Path) -> bool {
        self.folder().is_none_or(|folder| directory.starts_with(folder))
    }

    /// The project's folder, if the user's file keeps the entry under one.
    pub fn folder(&self) -> Option<&Path> {
        match self.scope.as_str() {
            "user" | "project" => None,
            folder => Some(Path::new(folder)),
        }
    }
}

impl Connection {
    fn of(entry: &Node, source: &str) -> Self {
        if is_shared(entry) {
            return Self::Unsupported(Obstacle::Shared);
        }
        if let Some(launch) = Launch::of(entry, source) {
            return match launch.why_not_wrappable() {
                Some(reason) => Self::Unsupported(reason),
                None => Self::Stdio(Box::new(launch)),
            };
        }
        match URL_KEYS.iter().find_map(|key| entry.get(key)?.text()) {
            Some(url) => Self::Url(url.to_owned()),
            None => Self::Unsupported(Obstacle::NoCommand),
        }
    }

    pub fn url(&self) -> Option<&str> {
        if let Self::Url(url) = self { Some(url) } else { None }
    }

    pub fn launch(&self) -> Option<&Launch> {
        if let Self::Stdio(launch) = self { Some(launch) } else { None }
    }
}

impl Launch {
    /// Returns `None` if the entry has no command.
    fn of(entry: &Node, source: &str) -> Option<Self> {
        // Older files of Zed have `"command": {"path": …, "args": …, "env": …}`.
        let (table, command) = match entry.get("command") {
            Some(nested) if nested.get("path").is_some() => (nested, nested.member("path")?),
            _ => (entry, COMMAND_KEYS.iter().find_map(|key| entry.member(key))?),
        };
        let Value::Table(_, separator) = table.value else { return None };
        let (program, listed) = command.node.elements().split_first().unwrap_or((&command.node, &[]));
        let program = program.text()?;
        if program.is_empty() {
            return None;
        }

        let mut words = vec![program.to_owned()];
        words.extend(listed.iter().map(|word| word.to_word(source)));
        let args = table.member("args").filter(|_| command.node.elements().is_empty());
        if let Some(args) = args {
            for argument in args.node.elements() {
                words.push(argument.to_word(source));
            }
        }
        Some(Self { words, command: command.clone(), args: args.cloned(), separator })
    }

    fn program(&self) -> &str {
        &self.words[0]
    }

    /// All of its words, if they stand in one list.
    pub(super) fn one_list(&self) -> Option<&[Node]> {
        let words = self.command.node.elements();
        if words.is_empty() { None } else { Some(words) }
    }

    fn why_not_wrappable(&self) -> Option<Obstacle> {
        if self.args.as_ref().is_some_and(|args| !matches!(args.node.value, Value::List(..))) {
            Some(Obstacle::ArgsNotList)
        } else if holds_arguments(self.program()) {
            // Some clients split such a command, and the shim would not.
            match self.one_list() {
                Some(_) => Some(Obstacle::ArgumentsInProgram),
                None => Some(Obstacle::ArgumentsInCommand),
            }
        } else if shim_line::is_unreadable(&self.words) {
            Some(Obstacle::ShimUnreadable)
        } else if shim_line::is_behind_launcher(&self.words) {
            Some(Obstacle::ShimBehindLauncher)
        } else {
            None
        }
    }

    /// How many of its words are the shim's. It is 0 if the entry is not wrapped.
    pub(super) fn shim_len(&self) -> usize {
        shim_line::length(&self.words)
    }

    pub fn is_wrapped(&self) -> bool {
        self.shim_len() > 0
    }

    /// True if the binary that it was wrapped with has moved, so that the server cannot start.
    pub fn has_lost_shim(&self) -> bool {
        let shim = Path::new(self.program());
        let has_variable = self.program().contains('$');
        self.is_wrapped() && shim.has_root() && !has_variable && !shim.exists()
    }

    /// The server's own command and arguments.
    pub fn server(&self) -> &[String] {
        &self.words[self.shim_len()..]
    }

    /// Whether a session with this command could have come from it.
    pub fn was_recorded_as(&self, recorded: &[String]) -> bool {
        let command = self.server();
        command.len() == recorded.len()
            && command.iter().zip(recorded).all(|(configured, recorded)| word_matches(configured, recorded))
    }

    pub fn label(&self) -> Option<&str> {
        self.shim_flag("--label")
    }

    /// The shim's flags that `wrap` does not write, without their values.
    pub fn added_flags(&self) -> Vec<&str> {
        let names = self.words[..self.shim_len()].iter().filter_map(|word| word.split('=').next());
        names.filter(|name| shim_line::is_flag(name) && !matches!(*name, "--label" | "--home")).collect()
    }

    /// The value of one of the shim's flags, written as `--name value` or `--name=value`.
    pub fn shim_flag(&self, name: &str) -> Option<&str> {
        launch::flag_value(&self.words[..self.shim_len()], name)
    }
}

/// True for a program such as `npx -y tides`, but not for a path with a space in it.
pub fn holds_arguments(program: &str) -> bool {
    let Some((first_word, _)) = program.split_once(' ') else { return false };
    let is_path = first_word.contains(['/', '\\', '$']);
    if !is_path {
        return true;
    }
    Path::new(first_word).is_file() && !Path::new(program).exists()
}

/// The client may have expanded a variable in the word, and the recorder may have redacted it.
fn word_matches(configured: &str, recorded: &str) -> bool {
    if configured == recorded || !variables::references(configured).is_empty() {
        return true;
    }
    recorded.split_once(PLACEHOLDER_START).is_some_and(|(kept, _)| configured.starts_with(kept))
}
