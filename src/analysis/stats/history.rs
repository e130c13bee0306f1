//! Many sessions in numbers, for each server and tool. [`History`] is JSON that scripts depend on.

use super::tally::{Counts, Group, Tally};
use super::trend::Trend;
use crate::query::Filter;
use crate::session::{ItemKind, Status, Time, ending};
use anyhow::Result;
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::Serialize;
use std::cmp::Reverse;

#[derive(Default, Serialize)]
pub struct History {
    pub sessions: usize,
    /// When the first and the last of them began.
    pub first: Option<DateTime<Utc>>,
    pub last: Option<DateTime<Utc>>,
    pub frames: usize,
    pub dropped: u64,
    pub calls: Counts,
    /// Their figures are of tool calls alone, since a handshake includes the server's start.
    pub servers: Vec<Series>,
    /// By server. Within one, the most called comes first, and those that were only listed come last.
    pub tools: Vec<Series>,
    /// Why each capture that is left out could not be read.
    pub unreadable: Vec<String>,
}

/// The calls of one server or one tool, over all sessions.
#[derive(Serialize)]
pub struct Series {
    pub server: String,
    #[serde(flatten)]
    pub group: Group,
    /// For a tool, only those that called it.
    pub sessions: usize,
    /// Those in which a call failed or hung, or the server died.
    pub failed_sessions: usize,
    /// `None` unless two sessions have calls.
    pub trend: Option<Trend>,
}

/// Takes one session after another, and keeps only their figures.
#[derive(Default)]
pub struct HistoryBuilder {
    totals: History,
    servers: IndexMap<String, ServerSamples>,
}

#[derive(Default)]
struct ServerSamples {
    sessions: Vec<Sample>,
    tools: IndexMap<String, Vec<Sample>>,
}

/// The calls of one session.
struct Sample {
    began: DateTime<Utc>,
    tally: Tally,
    has_failed: bool,
}

impl HistoryBuilder {
    pub fn add(&mut self, filter: &Filter<'_>) -> Result<()> {
        let Filter { session, timing, .. } = *filter;
        let began = session.wall_time(Time::START);
        let totals = &mut self.totals;
        totals.sessions += 1;
        totals.first = Some(totals.first.map_or(began, |first| first.min(began)));
        totals.last = totals.last.max(Some(began));
        totals.frames +=
            if filter.matches_everything() { session.frame_count() } else { filter.frames()?.len() };
        totals.dropped += session.dropped();

        let empty = || Sample { began, tally: Tally::default(), has_failed: false };
        let mut whole = Sample { has_failed: ending::is_failure(session), ..empty() };
        let mut by_tool = IndexMap::new();
        for id in filter.calls()? {
            let call = &session[id];
            if !call.is_counted() {
                continue;
            }
            let is_hung = session.is_hung(call, timing);
            let has_failed = is_hung || call.status() == Status::Err;
            totals.calls.add(call.outcome(), is_hung);
            whole.has_failed |= has_failed;
            let Some(tool) = call.tool else { continue };
            let duration = session.duration(call, timing);
            let sample = by_tool.entry(tool).or_insert_with(empty);
            sample.has_failed |= has_failed;
            sample.tally.add(call, duration);
            whole.tally.add(call, duration);
        }

        let server = self.servers.entry(session.start.label.clone()).or_default();
        server.sessions.push(whole);
        for (tool, sample) in by_tool {
            server.tools.entry(session.text(tool).to_owned()).or_default().push(sample);
        }
        for (name, _) in session.catalog.items(ItemKind::Tool) {
            server.tools.entry(name.to_owned()).or_default();
        }
        Ok(())
    }

    pub fn finish(mut self) -> History {
        let mut history = self.totals;
        self.servers.sort_keys();
        for (label, server) in self.servers {
            let mut tools: Vec<_> =
                server.tools.into_iter().map(|(name, samples)| Series::of(&label, &name, samples)).collect();
            tools.sort_by_key(|tool| Reverse(tool.group.calls));
            history.tools.extend(tools);
            history.servers.push(Series::of(&label, &label, server.sessions));
        }
        history
    }
}

impl Series {
    fn of(server: &str, name: &str, mut samples: Vec<Sample>) -> Self {
        let sessions = samples.len();
        let failed_sessions = samples.iter().filter(|sample| sample.has_failed).count();
        samples.retain(|sample| sample.tally.calls > 0);
        samples.sort_by_key(|sample| sample.began);
        let later_samples = samples.split_off(samples.len() / 2);
        let split = later_samples.first().map(|sample| sample.began).filter(|_| !samples.is_empty());

        let mut earlier = sum(samples);
        let mut later = sum(later_samples);
        let trend = split.map(|split| Trend::of(&earlier.group(name), &later.group(name), split));
        earlier.merge(later);
        Self { server: server.to_owned(), group: earlier.group(name), sessions, failed_sessions, trend }
    }
}

fn sum(samples: Vec<Sample>) -> Tally {
    let mut total = Tally::default();
    for sample in samples {
        total.merge(sample.tally);
    }
    total
}
