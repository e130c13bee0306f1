//! An argument that the user sets with `--arg`.

use crate::caller::sketch::input_schema;
use crate::json::{Json, JsonBuf, Type};
use crate::session::Session;
use anyhow::{Error, Result, bail};
use std::str::FromStr;

/// `NAME=VALUE`. Dots in the name lead into objects.
#[derive(Clone)]
pub struct Argument {
    pub name: String,
    value: String,
}

impl FromStr for Argument {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('=') {
            Some((name, value)) if !name.is_empty() => {
                Ok(Self { name: name.to_owned(), value: value.to_owned() })
            }
            _ => bail!("write it as NAME=VALUE"),
        }
    }
}

impl Argument {
    /// True if these params already have an argument of this name.
    pub(super) fn is_in(&self, params: Json<'_>) -> bool {
        params.at(&self.path_in(params)).is_some()
    }

    /// The params with this argument set. `None` if they name no tool or prompt.
    pub(super) fn set_in(&self, session: &Session, params: Json<'_>) -> Option<JsonBuf> {
        let tool = params.str_at(&["name"])?;
        let path = self.path_in(params);

        // `zip=01234` and `version=1.10` must stay as typed where a string is expected.
        let expects_string = match declared_type(session, &tool, &path[1..]) {
            Some(declared) => declared == "string",
            None => params.at(&path).is_some_and(|old| old.kind() == Type::String),
        };
        Some(match Json::parse(&self.value) {
            Ok(json) if !expects_string || json.kind() == Type::String => params.set(&path, json),
            _ => params.set(&path, &self.value),
        })
    }

    /// The name is split at its dots, unless an argument has that very name.
    fn path_in(&self, params: Json<'_>) -> Vec<&str> {
        let literal = ["arguments", &self.name];
        if params.at(&literal).is_some() {
            return literal.to_vec();
        }
        let mut path = vec!["arguments"];
        path.extend(self.name.split('.'));
        path
    }
}

/// The type that a tool's schema gives the argument at this path.
fn declared_type(session: &Session, tool: &str, path: &[&str]) -> Option<String> {
    let mut schema = input_schema(session, tool)?;
    for name in path {
        schema = schema.at(&["properties", name])?;
    }
    schema.str_at(&["type"]).map(String::from)
}
