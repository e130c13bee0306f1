//! The input that the recorded client gave during a call, for when the server asks for it again.

use super::error::CallError;
use super::responder::neutral_result;
use crate::json::{Json, JsonBuf};
use crate::session::{CallId, Session};
use anyhow::Result;

/// One member of a recorded `inputResponses`.
struct Input {
    key: String,
    /// The method of the request that it answered.
    method: Option<String>,
    response: JsonBuf,
}

/// Each input is used once.
#[derive(Default)]
pub struct RecordedInputs(Vec<Input>);

impl RecordedInputs {
    pub fn of_call(session: &Session, call: CallId) -> Result<Self> {
        let mut payloads = session.payloads();
        let mut inputs = Self::default();
        let mut latest_requests = Json::EMPTY_OBJECT.to_buf();
        for &round in session.rounds(call).iter() {
            if let Some(request) = payloads.json(round.request)?
                && let Some(responses) = request.json().at(&["params", "inputResponses"])
            {
                inputs.add(latest_requests.json(), responses);
            }
            // The final answer asks for nothing, and may be large.
            if let Some(at) = round.response
                && Some(at) != session.answer(call)
                && let Some(response) = payloads.json(at)?
                && let Some(requests) = response.json().at(&["result", "inputRequests"])
            {
                latest_requests = requests.to_buf();
            }
        }
        Ok(inputs)
    }

    fn add(&mut self, requests: Json<'_>, responses: Json<'_>) {
        for (key, response) in responses.members() {
            let method = requests.str_at(&[&key, "method"]).map(String::from);
            self.0.push(Input { key: key.into_owned(), method, response: response.to_buf() });
        }
    }

    /// The `inputResponses` for a live server's `inputRequests`.
    pub fn answer(&mut self, requests: Json<'_>) -> Result<JsonBuf, CallError> {
        let mut responses = Json::EMPTY_OBJECT.to_buf();
        for (key, request) in requests.members() {
            let method = request.str_at(&["method"]).unwrap_or_default();
            let Some(response) = self.take(&key, &method).or_else(|| neutral_result(&method)) else {
                return Err(CallError::Failed(format!("the capture has no answer to its {method}")));
            };
            responses = responses.set(&[&key], response);
        }
        Ok(responses)
    }

    /// The input with this key, or else one for this method, since a server may choose new keys.
    fn take(&mut self, key: &str, method: &str) -> Option<JsonBuf> {
        let by_key = self.0.iter().position(|input| input.key == key);
        let by_method = self.0.iter().position(|input| input.method.as_deref() == Some(method));
        let index = by_key.or(by_method)?;
        Some(self.0.remove(index).response)
    }
}
