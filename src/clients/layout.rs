//! What a config file holds around its servers, and what a client would pass over in it.

use super::config::Config;
use super::habits::Habits;
use super::parse;
use super::server::is_server;
use super::tree::{Member, Node, Syntax, Value};
use crate::files::encoding;
use indexmap::IndexMap;
use std::path::Path;

/// Entries that stand where the client does not look.
pub struct Misplaced<'a> {
    /// `None` at the top level.
    pub key: Option<&'a str>,
    pub names: Vec<&'a str>,
    pub position: String,
}

/// A key that a later one of the same name replaces.
pub struct Repeated<'a> {
    pub key: &'a str,
    pub position: String,
}

impl Config {
    pub fn habits(&self) -> Habits {
        let mut habits = Habits::of(self.source.client);
        // No client that has this key takes them.
        if self.source.client.is_none() && self.root.get("mcpServers").is_some() {
            habits.takes_trailing_commas = false;
        }
        habits
    }

    /// Why its client cannot parse it, though we can.
    pub fn refusal(&self) -> Option<String> {
        if self.source.syntax() != Syntax::Json {
            return None;
        }
        let habits = self.habits();
        if !habits.takes_byte_order_mark && self.has_byte_order_mark() {
            return Some("line 1, column 1: it begins with a byte order mark".to_owned());
        }
        let error =
            parse::json::check_strictly(&self.text, habits.takes_comments, habits.takes_trailing_commas)
                .err()?;
        Some(error.to_string())
    }

    pub fn misplaced(&self) -> Vec<Misplaced<'_>> {
        let own_keys = self.source.server_keys();
        let mut misplaced = Vec::new();
        let mut loose = Vec::new();
        for member in self.root.members().iter().filter(|member| !own_keys.contains(member.key.as_str())) {
            let is_read = self.servers.iter().any(|server| server.name == member.key);
            if is_server(&member.node) && !is_read && self.source.holds_only_servers() {
                loose.push(member);
            }
            // Other settings have commands and URLs too.
            let key = member.key.to_lowercase();
            let names = servers_under(&member.node);
            if (key.starts_with("mcp") || key.ends_with("servers"))
                && !OTHER_SERVERS.contains(&key.as_str())
                && !names.is_empty()
            {
                misplaced.push(Misplaced { key: Some(&member.key), names, position: self.position(member) });
            }
        }
        if let Some(first) = loose.first() {
            let names = loose.iter().map(|member| member.key.as_str()).collect();
            misplaced.push(Misplaced { key: None, names, position: self.position(first) });
        }
        misplaced
    }

    /// The key of its servers, with its position, if that holds a list in place of a table.
    pub fn list_of_servers(&self) -> Option<(&str, String)> {
        let mut tables = self.source.server_keys().into_iter().filter_map(|key| self.root.member(key));
        let list =
            tables.find(|member| matches!(&member.node.value, Value::List(list, _) if !list.is_empty()))?;
        Some((&list.key, self.position(list)))
    }

    pub fn repeated(&self) -> Vec<Repeated<'_>> {
        let own_keys = self.source.server_keys();
        let tables = self.root.members().iter().filter(|member| own_keys.contains(member.key.as_str()));
        let mut repeated = self.repeated_among(tables);
        for key in own_keys {
            if let Some(table) = self.root.get(key) {
                repeated.extend(self.repeated_among(table.members()));
            }
        }
        repeated
    }

    fn repeated_among<'a>(&self, members: impl IntoIterator<Item = &'a Member>) -> Vec<Repeated<'a>> {
        /// Each position costs a pass over the text.
        const LIMIT: usize = 20;

        let mut seen = IndexMap::new();
        let replaced = members.into_iter().filter_map(|member| seen.insert(&member.key, member));
        replaced
            .take(LIMIT)
            .map(|member| Repeated { key: &member.key, position: self.position(member) })
            .collect()
    }

    /// Whether a list in this file turns a server off. That may be one from another file of the client.
    pub fn turns_off(&self, name: &str, directory: &Path) -> bool {
        let names = |list: Option<&Node>| list.is_some_and(|list| list.texts().any(|listed| listed == name));
        // Gemini CLI.
        if let Some(settings) = self.root.get("mcp") {
            let allowed = settings.get("allowed").filter(|list| !list.elements().is_empty());
            if names(settings.get("excluded")) || (allowed.is_some() && !names(allowed)) {
                return true;
            }
        }
        // Claude Code.
        let projects = self.root.get("projects").map(Node::members).unwrap_or_default();
        let here = projects.iter().filter(|project| directory.starts_with(&project.key));
        let Some(project) = here.max_by_key(|project| project.key.len()) else { return false };
        names(project.node.get("disabledMcpServers")) || names(project.node.get("disabledMcpjsonServers"))
    }

    /// Whether VS Code has a prompt for `${input:ID}`.
    pub fn has_input(&self, id: &str) -> bool {
        let inputs = self.root.get("inputs").map(Node::elements).unwrap_or_default();
        inputs.iter().any(|input| input.get("id").and_then(Node::text) == Some(id))
    }

    fn position(&self, member: &Member) -> String {
        encoding::position(&self.text, member.key_span.start)
    }
}

/// Keys of Zed that hold servers of other protocols.
const OTHER_SERVERS: [&str; 2] = ["agent_servers", "language_servers"];

/// Also looks one level down, as in VS Code's older `"mcp": {"servers": …}`.
fn servers_under(node: &Node) -> Vec<&str> {
    let table = node.get("servers").unwrap_or(node);
    table
        .members()
        .iter()
        .filter(|member| is_server(&member.node))
        .map(|member| member.key.as_str())
        .collect()
}
