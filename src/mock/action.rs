//! What the mock decides to do about a message from the client.

use super::bridge::Progress;
use crate::analysis::answers::RecordedRequest;
use crate::json::{Json, JsonBuf};
use crate::protocol::{code, message};
use crate::session::MessageRef;
use hyper::StatusCode;
use std::time::Duration;

pub enum Action {
    Ignore,
    /// Send this error at once. `status` is for HTTP.
    Reject {
        status: StatusCode,
        error: JsonBuf,
    },
    /// Run this on a thread of its own, since it may wait for the client or for a recorded delay.
    Run(Job),
    Crash,
}

pub enum Job {
    /// Send what the recorded server sent for this request.
    PlayRequest {
        recorded: RecordedRequest,
        live: JsonBuf,
    },
    /// Send the result of a call that took another course than this request can.
    Bridge {
        progress: Progress,
        live: JsonBuf,
    },
    /// Send what the recorded server sent after this notification.
    PlayNotification {
        recorded: MessageRef,
        live: JsonBuf,
    },
    /// Send a response that the mock made up.
    Respond(JsonBuf),
    /// Accept a subscription that the capture lacks, and keep it open.
    Subscribe {
        id: JsonBuf,
        acknowledgement: JsonBuf,
    },
    /// Never answer the request with this id.
    Hang(JsonBuf),
    Garbage,
    Delay(Duration, Box<Job>),
}

/// The response to input that is not JSON-RPC.
pub fn parse_error() -> JsonBuf {
    message::error(Json::NULL, code::PARSE_ERROR, "this is not a JSON-RPC message")
}
