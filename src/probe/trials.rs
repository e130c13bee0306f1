//! The things that real clients do, and that a server may not expect.

use super::visit::{Prober, ignore_unless_final};
use super::{headers, sign_in};
use crate::caller::{CallError, GRACE_PERIOD, HttpLink, Opening, Request};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, Trial};
use std::time::Duration;

const UNKNOWN_METHOD: &str = "mcpsnoop/no-such-method";
const UNKNOWN_TOOL: &str = "mcpsnoop_no_such_tool";

/// How long a trial has to itself, beyond the usual round trip. Its answer may still come later.
const TRIAL_WAIT: Duration = Duration::from_millis(60);

impl Prober<'_, '_> {
    /// One after another, so that the capture shows which of them a server broke on.
    pub fn make_trials(&mut self, has_tools: bool) -> Result<(), CallError> {
        if self.plan.revision < Revision::Jul2026 {
            let ping = self.plain_request(Trial::Ping);
            let has_ponged = self.attempt(&ping)?.is_some_and(|pong| pong.json().get("result").is_some());
            if !has_ponged && has_tools {
                self.plain_method = "tools/list";
            }
        }
        let request = self.plain_request(Trial::StringId).with_string_id();
        self.attempt(&request)?;

        let request = self.caller.rpc.prepare(UNKNOWN_METHOD, Trial::UnknownMethod.mark(Json::EMPTY_OBJECT));
        self.attempt(&request)?;
        if has_tools {
            let params =
                Json::EMPTY_OBJECT.set(&["name"], UNKNOWN_TOOL).set(&["arguments"], Json::EMPTY_OBJECT);
            let request = self.caller.rpc.prepare("tools/call", Trial::UnknownTool.mark(params.json()));
            self.attempt(&request)?;
        }

        let first = self.plain_request(Trial::Together);
        let second = self.plain_request(Trial::Together);
        self.caller.rpc.link.send_pair(&first.message, &second.message);
        self.wait_briefly(&second)?;

        self.try_cancellation()?;
        self.try_headers()?;
        self.try_second_client()?;

        self.caller.rpc.set_deadline(GRACE_PERIOD + self.round_trip);
        let result = self.caller.rpc.wait_for_all();
        self.was_left_waiting |= ignore_unless_final(result)?.is_none();
        Ok(())
    }

    fn try_cancellation(&mut self) -> Result<(), CallError> {
        let is_http = self.caller.rpc.link.as_http().is_some();
        // There a client cancels by hanging up, and a plain request is over too soon for that.
        if is_http && self.plan.revision == Revision::Jul2026 {
            return Ok(());
        }
        let request = self.plain_request(Trial::Cancelled);
        self.caller.rpc.link.send(&request.message);
        // Over HTTP, the cancellation could overtake its request.
        if is_http {
            self.wait_briefly(&request)?;
        }
        self.caller.rpc.cancel(request.id, "to try a cancellation");
        // Or the next request would come in the same read, as in the trial before.
        self.caller.rpc.set_deadline(TRIAL_WAIT);
        ignore_unless_final(self.caller.rpc.pause(TRIAL_WAIT / 2))?;

        let request = self.plain_request(Trial::AfterCancellation);
        self.attempt(&request)?;
        Ok(())
    }

    fn try_headers(&mut self) -> Result<(), CallError> {
        let Some(link) = self.caller.rpc.link.as_http() else { return Ok(()) };
        headers::send_preflight(link, self.plan.revision);
        for (trial, header) in headers::to_be_refused(link) {
            let request = self.plain_request(trial);
            if let Some(link) = self.caller.rpc.link.as_http() {
                link.post(&request.message, vec![header]);
            }
            self.wait_briefly(&request)?;
        }
        if self.caller.rpc.link.as_http().is_some_and(|link| link.may_have_credentials) {
            let request = self.plain_request(Trial::NoCredentials);
            self.caller.rpc.forget(request.id);
            if let Some(link) = self.caller.rpc.link.as_http() {
                link.post_anonymously(&request.message);
                sign_in::discover(link);
            }
        }
        Ok(())
    }

    /// On stdio, and on 2026-07-28, clients share nothing.
    fn try_second_client(&mut self) -> Result<(), CallError> {
        let Opening::Handshake(params) = Opening::own(self.plan.revision.name()) else { return Ok(()) };
        if !self.caller.rpc.link.as_http().is_some_and(HttpLink::has_session) {
            return Ok(());
        }
        let request = self.caller.rpc.prepare("initialize", Trial::SecondClient.mark(params.json()));
        if let Some(link) = self.caller.rpc.link.as_http() {
            link.post(&request.message, vec![headers::no_session()]);
        }
        self.wait_briefly(&request)?;
        Ok(())
    }

    fn plain_request(&mut self, trial: Trial) -> Request {
        self.caller.rpc.prepare(self.plain_method, trial.mark(Json::EMPTY_OBJECT))
    }

    fn attempt(&mut self, request: &Request) -> Result<Option<JsonBuf>, CallError> {
        self.caller.rpc.link.send(&request.message);
        self.wait_briefly(request)
    }

    /// The response, if it comes before the next trial is due.
    fn wait_briefly(&mut self, request: &Request) -> Result<Option<JsonBuf>, CallError> {
        self.caller.rpc.set_deadline(TRIAL_WAIT + 2 * self.round_trip);
        let result = self.caller.rpc.wait_for_response(request.id);
        ignore_unless_final(result)
    }
}
