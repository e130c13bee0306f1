//! A value that a job keeps up to date.

use super::jobs::{Job, REDRAW_INTERVAL, Scheduler};
use std::time::{Duration, Instant};

/// A `Value` that is computed from the user's `Request`, and from data that has a `Version`.
///
/// A new request cancels the running job and starts another at once. A new version waits for that
/// job and its cooldown, so that a busy session cannot keep every job from finishing.
pub struct Derived<Request, Value, Version> {
    pub value: Option<Value>,
    /// What the latest job was started with.
    input: Option<Input<Request, Version>>,
    job: Option<Job<Value>>,
    cooldown_end: Instant,
    shortest_cooldown: Duration,
}

#[derive(PartialEq)]
struct Input<Request, Version> {
    request: Request,
    version: Version,
}

impl<Request, Value, Version> Default for Derived<Request, Value, Version> {
    fn default() -> Self {
        Self::at_most_every(Duration::ZERO)
    }
}

impl<Request, Value, Version> Derived<Request, Value, Version> {
    pub fn at_most_every(shortest_cooldown: Duration) -> Self {
        Self { value: None, input: None, job: None, cooldown_end: Instant::now(), shortest_cooldown }
    }
}

impl<Request: PartialEq, Value, Version: PartialEq> Derived<Request, Value, Version> {
    /// Returns true if the value has changed. `start` returns `None` if the job must wait.
    pub fn update(
        &mut self,
        scheduler: &Scheduler,
        request: Request,
        version: Version,
        start: impl FnOnce() -> Option<Job<Value>>,
    ) -> bool {
        if self.input.as_ref().is_some_and(|input| input.request != request) {
            self.input = None;
            self.job = None;
        }
        let mut has_changed = self.collect();
        let is_stale = self.input.as_ref().is_none_or(|input| input.version != version);
        if is_stale && self.job.is_none() {
            self.try_start(scheduler, Input { request, version }, start);
            has_changed |= self.collect();
        }
        if self.job.is_some() {
            scheduler.mark_busy();
        }
        has_changed
    }

    /// Like [`Self::update`], for a value that is too quick to compute to be worth a job.
    pub fn update_now(&mut self, request: Request, version: Version, compute: impl FnOnce() -> Value) {
        let input = Some(Input { request, version });
        if self.input != input || self.job.is_some() {
            self.value = Some(compute());
            self.input = input;
            self.job = None;
        }
    }

    /// True if a job has run long enough for the user to be told.
    pub fn is_slow(&self) -> bool {
        self.job.as_ref().is_some_and(Job::is_slow)
    }

    fn try_start(
        &mut self,
        scheduler: &Scheduler,
        input: Input<Request, Version>,
        start: impl FnOnce() -> Option<Job<Value>>,
    ) {
        let is_refresh = self.input.is_some();
        let cooldown = self.cooldown_end.saturating_duration_since(Instant::now());
        if is_refresh && !cooldown.is_zero() {
            scheduler.retry_in(cooldown);
            return;
        }
        self.job = start();
        if self.job.is_some() {
            self.input = Some(input);
        } else {
            scheduler.retry_in(REDRAW_INTERVAL);
        }
    }

    /// Takes the job's result, and returns true if there was one.
    fn collect(&mut self) -> bool {
        let Some(job) = &self.job else { return false };
        let Some(value) = job.poll() else { return false };
        self.cooldown_end = job.cooldown_end().max(Instant::now() + self.shortest_cooldown);
        self.value = Some(value);
        self.job = None;
        true
    }
}
