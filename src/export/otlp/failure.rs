//! Why a span has the error status.

use crate::json::Json;
use crate::session::{Call, Outcome, Reply, Session, Timing, summary};

/// OpenTelemetry's `error.type` for an error that fits no other.
const OTHER: &str = "_OTHER";

pub struct Failure {
    pub error_type: String,
    /// The code of a JSON-RPC error.
    pub code: Option<String>,
    pub message: String,
}

impl Failure {
    /// `None` unless the call failed or hangs. `error_response` is the answer of a failed call.
    pub fn of(
        session: &Session,
        call: &Call,
        error_response: Option<Json<'_>>,
        timing: Timing,
    ) -> Option<Self> {
        match call.outcome() {
            Outcome::Err => Some(match error_response {
                Some(response) => Self::of_response(call, response),
                None => Self::of_exchange(session, call),
            }),
            _ if !session.is_hung(call, timing) => None,
            Outcome::Pending => Some(Self::new("timeout", "no answer came")),
            _ => Some(Self::new("timeout", "the requester gave up")),
        }
    }

    fn new(error_type: &str, message: &str) -> Self {
        Self { error_type: error_type.to_owned(), code: None, message: message.to_owned() }
    }

    fn of_response(call: &Call, response: Json<'_>) -> Self {
        let summary = summary::of_message(response, Some(call.method));
        let Some(Reply::Error(error)) = Reply::of(response) else {
            return Self::new("tool_error", &summary);
        };
        let code = error.get("code").map(Json::text);
        Self {
            error_type: code.unwrap_or(OTHER).to_owned(),
            code: code.map(str::to_owned),
            message: error.str_at(&["message"]).map_or(summary, String::from),
        }
    }

    fn of_exchange(session: &Session, call: &Call) -> Self {
        let exchange = call.end.and_then(|end| session.exchange_of(end));
        let error_type = match exchange.and_then(|exchange| exchange.status) {
            Some(status @ 300..) => status.to_string(),
            _ => OTHER.to_owned(),
        };
        Self::new(&error_type, "the exchange ended without an answer")
    }
}
