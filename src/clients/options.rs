//! What an entry says besides its command or URL.

use super::tree::Node;

const VARIABLE_KEYS: [&str; 3] = ["env", "environment", "envs"];
const HEADER_KEYS: [&str; 2] = ["headers", "http_headers"];

pub struct Options {
    pub is_disabled: bool,
    /// Its `type`, or what stands for that.
    pub transport: Option<String>,
    /// The working directory.
    pub directory: Option<String>,
    /// The names and values of its environment variables.
    pub variables: Vec<(String, String)>,
    /// The variables whose value is a number or the like, and no string.
    pub unquoted_variables: Vec<String>,
    pub headers: Vec<(String, String)>,
    /// The variables from which Codex takes a token or a header.
    pub named_variables: Vec<String>,
    /// More variables are in a file that it names.
    pub has_env_file: bool,
    /// An extension of Zed supplies its command.
    pub is_from_extension: bool,
}

impl Options {
    /// `inner` is the part of the entry that holds its command or URL.
    pub(super) fn of(entry: &Node, inner: &Node, source: &str) -> Self {
        let is = |key, value| entry.get(key).is_some_and(|node| node.to_word(source) == value);
        let text = |key| inner.get(key).and_then(Node::text).map(str::to_owned);
        // Older files of Zed keep `env` inside `command`.
        let holder = inner.get("command").filter(|nested| nested.get("path").is_some()).unwrap_or(inner);
        let environment = VARIABLE_KEYS.iter().find_map(|key| holder.get(key));
        let unquoted = environment.iter().flat_map(|table| table.members());
        let unquoted = unquoted.filter(|member| member.node.text().is_none());

        let mut named_variables = Vec::from_iter(text("bearer_token_env_var"));
        named_variables
            .extend(pairs(inner.get("env_http_headers"), source).into_iter().map(|(_, name)| name));
        Self {
            is_disabled: is("disabled", "true") || is("enabled", "false"),
            transport: text("type").or(inner.get("httpUrl").map(|_| "http".to_owned())),
            directory: text("cwd"),
            variables: pairs(environment, source),
            unquoted_variables: unquoted.map(|member| member.key.clone()).collect(),
            headers: pairs(HEADER_KEYS.iter().find_map(|key| inner.get(key)), source),
            named_variables,
            has_env_file: inner.get("envFile").is_some(),
            is_from_extension: entry.get("settings").is_some() || is("source", "extension"),
        }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.variables.iter().rfind(|(key, _)| key == name)?;
        Some(value)
    }
}

fn pairs(table: Option<&Node>, source: &str) -> Vec<(String, String)> {
    let members = table.map(Node::members).unwrap_or_default();
    members.iter().map(|member| (member.key.clone(), member.node.to_word(source))).collect()
}
