//! Answers the server's own requests as the recorded client did.

use crate::analysis::answers::Answers;
use crate::json::{Json, JsonBuf};
use crate::protocol::{code, message};
use crate::session::{Session, Side};
use anyhow::Result;
use serde_json::json;

/// The default one has no recording, and gives only neutral answers.
#[derive(Default)]
pub struct Responder<'a> {
    recorded: Option<&'a Session>,
    answers: Answers,
}

impl<'a> Responder<'a> {
    pub fn new(recorded: &'a Session) -> Result<Self> {
        let server_calls = recorded.calls().filter(|(_, call)| call.from == Side::Server).map(|(id, _)| id);
        Ok(Self { recorded: Some(recorded), answers: Answers::of(recorded, server_calls)? })
    }

    pub fn respond(&mut self, id: Json<'_>, method: &str, request: Json<'_>) -> JsonBuf {
        if let Some(response) = self.recorded_response(method, request) {
            return response.set(&["id"], id);
        }
        match neutral_result(method) {
            Some(result) => message::result(id, result),
            None => message::error(id, code::METHOD_NOT_FOUND, "the capture has no answer to this request"),
        }
    }

    /// The response to the same request, or else to another with the same method.
    fn recorded_response(&mut self, method: &str, request: Json<'_>) -> Option<JsonBuf> {
        let session = self.recorded?;
        let method = session.symbols.find(method)?;
        let matching = self.answers.next_matching(method, request);
        let recorded = matching.or_else(|| self.answers.next_with_method(method))?;
        let ending = session.payloads().json(recorded.round.response?).ok().flatten()?;
        // The request may have ended with a cancellation, which has no id.
        let is_response = ending.json().get("id").is_some();
        if is_response { Some(ending) } else { None }
    }
}

/// A result for a request that the capture lacks, if there is one that decides nothing for the user.
pub fn neutral_result(method: &str) -> Option<JsonBuf> {
    let result = match method {
        "ping" => json!({}),
        "roots/list" => json!({"roots": []}),
        "elicitation/create" => json!({"action": "cancel"}),
        _ => return None,
    };
    Some(JsonBuf::of(result))
}
