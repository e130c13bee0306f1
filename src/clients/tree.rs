//! The values of a config file, which know their place in its text.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
}

/// What stands between a table's members, or a list's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    /// In JSON, and between brackets in TOML and YAML.
    Comma,
    Newline,
}

#[derive(Clone)]
pub struct Node {
    pub span: Range<usize>,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    Text(String),
    List(Vec<Node>, Separator),
    Table(Vec<Member>, Separator),
    /// A YAML anchor, alias or merge. To edit it would change other entries too.
    Shared,
    Other,
}

#[derive(Clone)]
pub struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    pub node: Node,
}

impl Node {
    /// The value as the source spells it, with its quotes and escapes.
    pub fn written_in<'a>(&self, source: &'a str) -> &'a str {
        &source[self.span.clone()]
    }

    /// A string's text, or any other value as it is written.
    pub fn to_word(&self, source: &str) -> String {
        self.text().unwrap_or(self.written_in(source)).to_owned()
    }

    /// The strings of a list.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.elements().iter().filter_map(Node::text)
    }

    pub fn members(&self) -> &[Member] {
        if let Value::Table(members, _) = &self.value { members } else { &[] }
    }

    /// Of two members with one key, the last counts, as it does in the clients.
    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.member(key).map(|member| &member.node)
    }

    pub fn elements(&self) -> &[Node] {
        if let Value::List(elements, _) = &self.value { elements } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }
}
