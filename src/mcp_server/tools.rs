//! The five tools: what a model reads of them, and how their arguments become questions.

use crate::analysis::diff::Sides;
use crate::app::agent::{Cursor, Part, Question};
use anyhow::{Context, Result, bail};
use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};

pub struct Tool {
    name: &'static str,
    description: &'static str,
    /// Besides the cursor, which all take.
    parameters: &'static [Parameter],
    question: fn(&Arguments) -> Result<Question>,
}

struct Parameter {
    name: &'static str,
    kind: &'static str,
    is_required: bool,
    description: &'static str,
}

const fn optional(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, kind: "string", is_required: false, description }
}

const fn required(name: &'static str, description: &'static str) -> Parameter {
    Parameter { is_required: true, ..optional(name, description) }
}

const CURSOR: Parameter = optional("cursor", "From an answer that was cut short.");
const SESSION: Parameter = optional("session", "As for diagnose. The default is the newest session.");

pub static ALL: [Tool; 5] = [
    Tool {
        name: "diagnose",
        description: "Start here when an MCP server or tool fails, hangs or misbehaves. With no argument: how \
                      far each recent server got, and the findings, likeliest cause first. With a session: \
                      also its figures, the definitions of the tools that were called, and its frames \
                      (messages, stderr lines, events) in brief.",
        parameters: &[optional(
            "session",
            "A session's id, a server's label for its newest session, or LABEL~1 for the one before.",
        )],
        question: diagnose,
    },
    Tool {
        name: "list_sessions",
        description: "List the recorded MCP servers and their sessions, newest first, with the state of each. \
                      A session is one run of one server.",
        parameters: &[
            optional("since", "Only those active within this time, such as 10m, 2h or 7d."),
            optional("label", "Only this server's."),
        ],
        question: list_sessions,
    },
    Tool {
        name: "find_frames",
        description: "Search a session. Gives a line for each frame that matches, with its number, the start of \
                      its content, and the first match.",
        parameters: &[
            SESSION,
            optional(
                "query",
                "Terms that must all match; none gives every frame. Text, \"a phrase\", /regex/, tool:NAME, \
                 method:NAME, id:ID, call:FRAME (all that happened during that call), \
                 kind:req|resp|notify|stderr|invalid|http|event, dir:c2s|s2c, \
                 status:ok|err|pending|hung|slow|cancelled|404, rule:NAME, dur:>500ms, size:>1mb. A comma means \
                 or, as in status:err,hung; -term negates.",
            ),
        ],
        question: find_frames,
    },
    Tool {
        name: "read_frame",
        description: "Read one frame in full, with its HTTP headers, or only some parts of it.",
        parameters: &[
            SESSION,
            Parameter { kind: "integer", ..required("frame", "The frame's number.") },
            optional(
                "path",
                "A JSONPath, such as $.params.arguments or $.result.tools[?@.name=='add']. It may lead \
                 into JSON in a text block: $.result.content[0].text.rows[*].id.",
            ),
            optional("search", "A regex. Gives only the lines that match, and their neighbours."),
        ],
        question: read_frame,
    },
    Tool {
        name: "compare",
        description: "Say what changed between two sessions, worst first: handshake, tool definitions, results, \
                      latency. Use it when something worked before, or works with another client.",
        parameters: &[
            required("before", "The session that worked, such as LABEL~1."),
            required("after", "The session to compare with it."),
        ],
        question: compare,
    },
];

fn diagnose(arguments: &Arguments) -> Result<Question> {
    Ok(Question::Diagnose { session: arguments.get("session") })
}

fn list_sessions(arguments: &Arguments) -> Result<Question> {
    let since = arguments.get("since").map(|age| humantime::parse_duration(&age)).transpose();
    let since = since.ok().context("since takes a time such as 10m, 2h or 7d")?;
    Ok(Question::List { since, label: arguments.get("label") })
}

fn find_frames(arguments: &Arguments) -> Result<Question> {
    Ok(Question::Find {
        session: arguments.get("session"),
        query: arguments.get("query").unwrap_or_default(),
    })
}

fn read_frame(arguments: &Arguments) -> Result<Question> {
    let frame = arguments
        .require("frame")?
        .parse()
        .ok()
        .context("frame takes one frame's number, as find_frames gives it")?;
    let part = Part { path: arguments.get("path"), search: arguments.get("search") };
    Ok(Question::Read { session: arguments.get("session"), frame, part })
}

fn compare(arguments: &Arguments) -> Result<Question> {
    Ok(Question::Compare(Sides { before: arguments.require("before")?, after: arguments.require("after")? }))
}

pub fn named(name: &str) -> Result<&'static Tool> {
    let names: Vec<_> = ALL.iter().map(|tool| tool.name).collect();
    ALL.iter()
        .find(|tool| tool.name == name)
        .with_context(|| format!("no such tool; there are {}", names.join(", ")))
}

impl Tool {
    fn all_parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().chain([&CURSOR])
    }

    pub fn definition(&self) -> model::Tool {
        let mut properties = JsonObject::new();
        for Parameter { name, kind, description, .. } in self.all_parameters() {
            properties.insert((*name).to_owned(), json!({"type": kind, "description": description}));
        }
        let required: Vec<_> = self.all_parameters().filter(|it| it.is_required).map(|it| it.name).collect();
        let schema = model::object(json!({"type": "object", "properties": properties, "required": required}));
        let hints = ToolAnnotations::new().read_only(true).destructive(false).open_world(false);
        model::Tool::new(self.name, self.description, schema).with_annotations(hints)
    }

    pub fn parse(&self, arguments: JsonObject) -> Result<(Question, Cursor)> {
        let names: Vec<_> = self.all_parameters().map(|parameter| parameter.name).collect();
        if let Some(unknown) = arguments.keys().find(|name| !names.contains(&name.as_str())) {
            bail!("{} has no argument {unknown}; it takes {}", self.name, names.join(", "));
        }
        let arguments = Arguments(arguments);
        let cursor = arguments.get("cursor").map(|cursor| cursor.parse()).transpose()?;
        Ok(((self.question)(&arguments)?, cursor.unwrap_or_default()))
    }
}

struct Arguments(JsonObject);

impl Arguments {
    /// Models write a number as a string and the reverse, and leave an argument empty to mean none.
    fn get(&self, name: &str) -> Option<String> {
        match self.0.get(name)? {
            Value::Null => None,
            Value::String(text) if text.trim().is_empty() => None,
            Value::String(text) => Some(text.trim().to_owned()),
            other => Some(other.to_string()),
        }
    }

    fn require(&self, name: &str) -> Result<String> {
        self.get(name).with_context(|| format!("the argument {name} is required"))
    }
}
