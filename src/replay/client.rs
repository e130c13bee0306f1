//! Works through a plan, one call at a time.

use super::plan::{Plan, Step};
use crate::analysis::diff::Carrier;
use crate::caller::{CallError, Caller, RecordedInputs};
use crate::progress::Progress;
use crate::session::Session;
use crate::text::units;
use anyhow::Result;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Timeouts {
    pub call: Duration,
    pub whole_run: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { call: Duration::from_secs(30), whole_run: Duration::MAX }
    }
}

/// What the client did with a plan. The answers are in the replay's own capture.
#[derive(Default)]
pub struct RunLog<'p> {
    pub sent: Vec<SentStep<'p>>,
    /// Why calls got no answer.
    pub problems: Vec<String>,
    /// True if the opening request failed, or the user stopped the replay.
    pub was_aborted: bool,
    pub carrier: Carrier,
}

pub struct SentStep<'p> {
    pub step: &'p Step,
    /// The id of its first request.
    pub request_id: u64,
}

pub fn run<'p>(
    caller: &mut Caller<'_>,
    recorded: &Session,
    plan: &'p Plan,
    timeouts: Timeouts,
    progress: &Progress,
) -> Result<RunLog<'p>> {
    let mut log = RunLog::default();
    // A lone call has no earlier one to take an id from, so the recording need not be read.
    if plan.steps.len() > 1 {
        log.carrier = Carrier::new(recorded)?;
    }
    let started = Instant::now();
    let timeout = timeouts.call.min(timeouts.whole_run);
    if let Err(error) = caller.open(&plan.opening, timeout) {
        log.problems.push(error.describe("the opening request", timeout));
        log.was_aborted = true;
        return Ok(log);
    }
    for step in &plan.steps {
        let time_left = timeouts.whole_run.saturating_sub(started.elapsed());
        if time_left.is_zero() {
            break;
        }
        let timeout = timeouts.call.min(time_left);
        log.sent.push(SentStep { step, request_id: caller.rpc.next_id() });
        let inputs = match step.recorded {
            Some(call) => RecordedInputs::of_call(recorded, call)?,
            None => RecordedInputs::default(),
        };
        let params = step.params_to_send(recorded, &mut log.carrier)?;
        let time_allowed = step.cancel_after.map_or(timeout, |after| after.min(timeout));
        match caller.call(&step.method, &params, inputs, time_allowed) {
            Ok(pages) => {
                // The recorded call is the first page of a list.
                if let Some(call) = step.recorded
                    && let Some(result) = pages.first()
                {
                    log.carrier.learn(recorded, call, result.json())?;
                }
            }
            // The recorded client cancelled it at this point too.
            Err(CallError::TimedOut) if step.cancel_after.is_some() => {}
            Err(error) => {
                log.problems.push(error.describe(&step.name(), timeout));
                log.was_aborted = matches!(error, CallError::Interrupted);
                if error.is_final() {
                    break;
                }
            }
        }
        progress.advance(1);
    }
    if started.elapsed() >= timeouts.whole_run {
        log.problems
            .push(format!("the replay took over {} (--timeout)", units::duration(timeouts.whole_run)));
        log.was_aborted = true;
    }
    Ok(log)
}
