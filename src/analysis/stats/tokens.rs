//! What tools cost in a model's context.

use crate::session::{CallId, ItemKind, Reply, Session, texts_for_model};
use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

/// The tokenizer's time grows faster than the length of an unbroken run.
const PIECE_LIMIT: usize = 4096;

#[derive(Serialize)]
pub struct Tokens {
    pub encoding: &'static str,
    /// The heaviest first.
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

/// o200k_base, as `build.rs` has packed it.
fn tokenizer() -> Result<tiktoken_rs::CoreBPE> {
    let (packed, mut tokens) = (include_bytes!(concat!(env!("OUT_DIR"), "/o200k_base")), Vec::new());
    std::io::copy(&mut flate2::read::DeflateDecoder::new(&packed[..]), &mut tokens)?;
    let mut rest = tokens.as_slice();
    let tokens = std::iter::from_fn(|| {
        let length = usize::from(*rest.split_off_first()?);
        rest.split_off(..length).map(<[u8]>::to_vec)
    });
    tiktoken_rs::CoreBPE::new(tokens.zip(0..).collect(), Default::default(), tiktoken_rs::O200K_BASE_PAT_STR)
}

fn count(tokenizer: &tiktoken_rs::CoreBPE, mut text: &str) -> usize {
    let mut tokens = 0;
    while !text.is_empty() {
        let limit = text.floor_char_boundary(PIECE_LIMIT);
        // Before a space, where a token begins anyway.
        let at_space = text[..limit].rfind(' ').filter(|&at| limit < text.len() && at > 0);
        let piece;
        (piece, text) = text.split_at(at_space.unwrap_or(limit));
        tokens += tokenizer.count_ordinary(piece);
    }
    tokens
}

impl Tokens {
    pub fn of(session: &Session, calls: &[CallId], never_called: &[String]) -> Result<Self> {
        let (tokenizer, mut payloads) = (tokenizer()?, session.payloads());
        let mut costs = IndexMap::<&str, Cost>::new();
        for (name, tool) in session.catalog.items(ItemKind::Tool) {
            costs.entry(name).or_default().definition_tokens =
                count(&tokenizer, &tool.definition.json().compact());
        }
        for (&call, tool) in calls.iter().filter_map(|call| Some((call, session[*call].tool?))) {
            let tokens = payloads.with_reply(call, |reply| match reply {
                Reply::Result(result) => {
                    texts_for_model(result).iter().map(|text| count(&tokenizer, text)).sum()
                }
                Reply::Error(error) => count(&tokenizer, &error.str_at(&["message"]).unwrap_or_default()),
            })?;
            let (cost, tokens) = (costs.entry(session.text(tool)).or_default(), tokens.unwrap_or(0));
            (cost.calls, cost.result_tokens) = (cost.calls + 1, cost.result_tokens + tokens);
            cost.largest_result_tokens = cost.largest_result_tokens.max(tokens);
        }
        let never_called_tokens = never_called
            .iter()
            .filter_map(|name| costs.get(name.as_str()))
            .map(|cost| cost.definition_tokens)
            .sum();
        let mut tools: Vec<_> =
            costs.into_iter().map(|(name, cost)| Cost { name: name.to_owned(), ..cost }).collect();
        tools.sort_by_key(|cost| std::cmp::Reverse(cost.definition_tokens + cost.result_tokens));
        Ok(Self { encoding: "o200k_base", tools, never_called_tokens })
    }
}

#[test]
fn the_packed_vocabulary_is_the_crates_own() {
    let (packed, own) = (tokenizer().unwrap(), tiktoken_rs::o200k_base().unwrap());
    let ranks = Vec::from_iter(0..199_998);
    assert_eq!(packed.decode_bytes(&ranks).unwrap(), own.decode_bytes(&ranks).unwrap());
    assert_eq!(packed.encode_ordinary("High tide at 世界 🌊"), own.encode_ordinary("High tide at 世界 🌊"));
}
