//! What tools cost in a model's context.

use crate::json::Json;
use crate::session::{CallId, ItemKind, Reply, Session, texts_for_model};
use anyhow::Result;
use flate2::read::DeflateDecoder;
use indexmap::IndexMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::io::Read;
use tiktoken_rs::{CoreBPE, O200K_BASE_PAT_STR};

const ENCODING: &str = "o200k_base";

/// Written by `build.rs`: each token after a byte with its length, in the order of rank, deflated.
const PACKED_VOCABULARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/o200k_base"));

/// Text is counted in pieces of at most this many bytes, because the tokenizer's time grows faster
/// than the length of an unbroken run.
const PIECE_LIMIT: usize = 4096;

#[derive(Serialize)]
pub struct Tokens {
    pub encoding: &'static str,
    /// The costliest first.
    pub tools: Vec<Cost>,
    pub never_called_tokens: usize,
}

#[derive(Default, Serialize)]
pub struct Cost {
    pub name: String,
    pub calls: usize,
    pub definition_tokens: usize,
    pub result_tokens: usize,
    pub largest_result_tokens: usize,
}

impl Cost {
    fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    fn add_call(&mut self, result_tokens: usize) {
        self.calls += 1;
        self.result_tokens += result_tokens;
        self.largest_result_tokens = self.largest_result_tokens.max(result_tokens);
    }
}

impl Tokens {
    pub fn of(session: &Session, calls: &[CallId], never_called: &[String]) -> Result<Self> {
        let tokenizer = Tokenizer::load()?;
        let mut costs: IndexMap<&str, Cost> = IndexMap::new();
        for (name, tool) in session.catalog.items(ItemKind::Tool) {
            let definition_tokens = tokenizer.count_definition(tool.definition.json());
            costs.insert(name, Cost { definition_tokens, ..Cost::new(name) });
        }

        let mut payloads = session.payloads();
        for &call in calls {
            let Some(tool) = session[call].tool else { continue };
            let name = session.text(tool);
            let tokens = payloads.with_reply(call, |reply| tokenizer.count_reply(reply))?;
            costs.entry(name).or_insert_with(|| Cost::new(name)).add_call(tokens.unwrap_or(0));
        }

        let unused = never_called.iter().filter_map(|name| costs.get(name.as_str()));
        let never_called_tokens = unused.map(|cost| cost.definition_tokens).sum();
        let mut tools: Vec<Cost> = costs.into_values().collect();
        tools.sort_by_key(|cost| Reverse(cost.definition_tokens + cost.result_tokens));
        Ok(Self { encoding: ENCODING, tools, never_called_tokens })
    }
}

pub struct Tokenizer(CoreBPE);

impl Tokenizer {
    pub fn load() -> Result<Self> {
        let mut vocabulary = Vec::new();
        DeflateDecoder::new(PACKED_VOCABULARY).read_to_end(&mut vocabulary)?;
        let mut rest = vocabulary.as_slice();
        let mut tokens = Vec::new();
        while let Some((&length, after_length)) = rest.split_first() {
            let (token, after_token) = after_length.split_at(length.into());
            tokens.push(token.to_vec());
            rest = after_token;
        }
        let ranks = tokens.into_iter().zip(0..).collect();
        let special_tokens = Default::default();
        Ok(Self(CoreBPE::new(ranks, special_tokens, O200K_BASE_PAT_STR)?))
    }

    /// Counts what clients send to their model of a tool's definition. They leave out its title, output
    /// schema, annotations and icons.
    pub fn count_definition(&self, definition: Json<'_>) -> usize {
        let mut members = Vec::new();
        for key in ["name", "description", "inputSchema"] {
            if let Some(value) = definition.get(key) {
                // The model sees characters, however the server escaped them.
                members.push(format!("\"{key}\":{}", value.to_value()));
            }
        }
        self.count(&format!("{{{}}}", members.join(",")))
    }

    /// Counts the parts that a client shows to its model.
    fn count_reply(&self, reply: Reply<'_>) -> usize {
        match reply {
            Reply::Result(result) => texts_for_model(result).iter().map(|text| self.count(text)).sum(),
            Reply::Error(error) => self.count(&error.str_at(&["message"]).unwrap_or_default()),
        }
    }

    pub fn count(&self, mut text: &str) -> usize {
        let mut tokens = 0;
        while !text.is_empty() {
            let (piece, rest) = text.split_at(first_piece_length(text));
            tokens += self.0.count_ordinary(piece);
            text = rest;
        }
        tokens
    }
}

/// A piece ends before a space if it can, since a token begins there anyway.
fn first_piece_length(text: &str) -> usize {
    if text.len() <= PIECE_LIMIT {
        return text.len();
    }
    let limit = text.floor_char_boundary(PIECE_LIMIT);
    match text[..limit].rfind(' ') {
        Some(space) if space > 0 => space,
        _ => limit,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_packed_vocabulary_is_the_crates_own() {
        const VOCABULARY_SIZE: u32 = 199_998;
        let Tokenizer(packed) = Tokenizer::load().unwrap();
        let original = tiktoken_rs::o200k_base().unwrap();
        let ranks: Vec<u32> = (0..VOCABULARY_SIZE).collect();
        assert_eq!(packed.decode_bytes(&ranks).unwrap(), original.decode_bytes(&ranks).unwrap());
        let text = "High tide at 世界 🌊";
        assert_eq!(packed.encode_ordinary(text), original.encode_ordinary(text));
    }

    #[test]
    fn only_what_the_model_sees_of_a_definition_is_counted() {
        let tokenizer = Tokenizer::load().unwrap();
        let seen = r#"{"name":"tide","description":"Marée","inputSchema":{"type":"object"}}"#;
        let whole = r#"{"title": "Tide", "name": "tide", "description": "Mar\u00e9e", "annotations": {},
            "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}}"#;
        assert_eq!(tokenizer.count_definition(Json::parse(whole).unwrap()), tokenizer.count(seen));
    }
}
