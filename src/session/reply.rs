//! The result or error in a response.

use crate::json::{Json, nested_in};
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

/// Whether a tool's result has one text, which holds the same data as its `structuredContent`.
pub fn text_repeats_structure(result: Json<'_>) -> bool {
    let Some(structured) = result.get("structuredContent") else { return false };
    let blocks = result.get("content").unwrap_or(Json::NULL).elements();
    let texts: Vec<_> = blocks.filter_map(|block| block.str_at(&["text"])).collect();
    let [text] = texts.as_slice() else { return false };
    // SDKs wrap a plain value in an object with one member.
    let is_wrapped = match structured.members().collect::<Vec<_>>()[..] {
        [(_, value)] => value.text() == text || value.as_str().as_ref() == Some(text),
        _ => false,
    };
    is_wrapped || nested_in(text).is_some_and(|nested| nested.canonical() == structured.canonical())
}
