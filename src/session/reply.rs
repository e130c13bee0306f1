//! The result or error in a response.

use crate::json::Json;
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub enum Reply<'a> {
    Result(Json<'a>),
    Error(Json<'a>),
}

impl<'a> Reply<'a> {
    /// The reply in a response or a task. An error wins over a result, unless it is null.
    pub fn of(holder: Json<'a>) -> Option<Self> {
        let mut result = None;
        let mut error = None;
        for (key, value) in holder.members() {
            match &*key {
                "result" => result = Some(Self::Result(value)),
                "error" if value != Json::NULL => error = Some(Self::Error(value)),
                _ => {}
            }
        }
        error.or(result)
    }

    /// The member of a response that holds it, and its value.
    pub fn member(self) -> (&'static str, Json<'a>) {
        match self {
            Self::Result(result) => ("result", result),
            Self::Error(error) => ("error", error),
        }
    }
}

/// The parts of a tool's result that a client gives to its model as text.
pub fn texts_for_model(result: Json<'_>) -> Vec<Cow<'_, str>> {
    let mut texts = Vec::new();
    for block in result.get("content").unwrap_or(Json::NULL).elements() {
        let block = block.get("resource").unwrap_or(block);
        if let Some(text) = block.str_at(&["text"]) {
            texts.push(text);
        }
    }
    if texts.is_empty()
        && let Some(structured) = result.get("structuredContent")
    {
        texts.push(structured.text().into());
    }
    texts
}
