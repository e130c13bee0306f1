//! The tools that a user has accepted for a server. The file is that of the Go mcpsnoop, in both directions.

use super::changes::ToolChange;
use super::hints;
use super::tools::Toolset;
use crate::files::encoding;
use crate::json::string::quote;
use crate::json::{Json, JsonBuf, Type};
use crate::session::Session;
use anyhow::{Context, Result, anyhow, bail, ensure};

/// A member of a tool, by its names in a definition and in the file.
struct Field {
    defined: &'static str,
    saved: &'static str,
}

const FIELDS: &[Field] = &[
    Field { defined: "name", saved: "name" },
    Field { defined: "description", saved: "description" },
    Field { defined: "inputSchema", saved: "input_schema" },
    Field { defined: "title", saved: "title" },
    Field { defined: "outputSchema", saved: "output_schema" },
    Field { defined: "annotations", saved: "annotations" },
    Field { defined: "icons", saved: "icons" },
];
const FIELDS_OF_VERSION_1: &[Field] = FIELDS.split_at(3).0;

pub struct Baseline {
    pub source: BaselineSource,
    tools: Toolset,
    /// All that a file knows of each tool. `None` for a capture, which knows everything.
    fields: Option<&'static [Field]>,
}

#[derive(Clone)]
pub enum BaselineSource {
    /// With its name in a command.
    Capture(String),
    /// With the folder of `--baseline`, if one was given.
    File(Option<String>),
}

impl Baseline {
    pub fn of_capture(session: &Session) -> Self {
        let source = BaselineSource::Capture(session.command_name());
        Self { source, tools: Toolset::of(session), fields: None }
    }

    pub fn parse(text: &str, source: BaselineSource) -> Result<Self> {
        let file = Json::parse(text)
            .map_err(|error| anyhow!("{}: it is not valid JSON", encoding::position(text, error.at)))?;
        let fields = match file.get("version").map(Json::text) {
            Some("1") => FIELDS_OF_VERSION_1,
            Some("2") => FIELDS,
            Some(_) => bail!("it has another version than 1 or 2, which are all that this mcpsnoop reads"),
            None => bail!("it has no version, so it is not a baseline"),
        };
        let saved = file.get("tools").context("it has no tools, so it is not a baseline")?;
        // Go writes an empty list as null.
        ensure!(matches!(saved.kind(), Type::Array | Type::Null), "its tools are not a list");

        let mut tools = Toolset { is_whole: true, ..Toolset::default() };
        for tool in saved.elements() {
            let name = tool.str_at(&["name"]).context("one of its tools has no name")?;
            tools.definitions.insert(name.into_owned(), comparable(fields, |field| tool.get(field.saved)));
        }
        Ok(Self { source, tools, fields: Some(fields) })
    }

    /// The text of a file that accepts these tools.
    pub fn file_for(label: &str, tools: &Toolset) -> String {
        // Sorted, so that a committed file changes only if a tool does.
        let mut sorted: Vec<_> = tools.iter().collect();
        sorted.sort_by_key(|&(name, _)| name);
        let mut saved = Vec::new();
        for (_, definition) in sorted {
            let members =
                FIELDS.iter().filter_map(|field| Some((field.saved, definition.get(field.defined)?)));
            saved.push(JsonBuf::object(members).json().text().to_owned());
        }
        let text = format!(r#"{{"version":2,"server":{},"tools":[{}]}}"#, quote(label), saved.join(","));
        Json::parse(&text).expect("it is made of valid parts").pretty() + "\n"
    }

    pub fn is_whole(&self) -> bool {
        self.tools.is_whole
    }

    pub fn has_annotations(&self) -> bool {
        self.fields.is_none_or(|fields| fields.len() == FIELDS.len())
    }

    pub fn changes_in(&self, tools: &Toolset) -> Vec<ToolChange> {
        let Some(fields) = self.fields else { return tools.changes_since(&self.tools) };
        reduced(tools, fields).changes_since(&self.tools)
    }

    /// What to do about a change. `session` is the name in a command of the session that has it.
    pub fn advice(&self, session: &str) -> String {
        match &self.source {
            BaselineSource::Capture(baseline) => format!(
                "Look at the change with `mcpsnoop diff {baseline} {session}`; if it is wanted, record a new \
                 baseline."
            ),
            BaselineSource::File(folder) => {
                let flag =
                    folder.as_ref().map(|folder| format!(" --baseline {}", shell_words::quote(folder)));
                let flag = flag.unwrap_or_default();
                format!("Read the change. If it is wanted, run `mcpsnoop baseline {session}{flag} --accept`.")
            }
        }
    }
}

/// The changes that a baseline of the earlier tools would show.
pub fn drift(earlier: &Toolset, later: &Toolset) -> Vec<ToolChange> {
    reduced(later, FIELDS).changes_since(&reduced(earlier, FIELDS))
}

fn reduced(tools: &Toolset, fields: &[Field]) -> Toolset {
    let mut reduced = Toolset { is_whole: tools.is_whole, ..Toolset::default() };
    for (name, tool) in tools.iter() {
        reduced.definitions.insert(name.to_owned(), comparable(fields, |field| tool.get(field.defined)));
    }
    reduced
}

/// A definition with only these fields, in which a default and its absence look the same.
fn comparable<'a>(fields: &[Field], value_of: impl Fn(&Field) -> Option<Json<'a>>) -> JsonBuf {
    let mut members = Vec::new();
    for field in fields {
        let value = value_of(field).unwrap_or(Json::NULL);
        let value = if field.defined == "annotations" { with_defaults(value) } else { value.to_buf() };
        if !matches!(value.json().compact().as_str(), "null" | "\"\"" | "[]" | "{}") {
            members.push((field.defined, value));
        }
    }
    JsonBuf::object(members.iter().map(|(key, value)| (key, value.json())))
}

fn with_defaults(annotations: Json<'_>) -> JsonBuf {
    let mut filled = JsonBuf::object(annotations.members());
    for hint in hints::ALL {
        if annotations.get(hint.key).and_then(Json::present).is_none() {
            filled = filled.set(&[hint.key], hint.default);
        }
    }
    filled
}
