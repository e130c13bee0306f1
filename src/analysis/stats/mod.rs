//! A session in numbers. [`Stats`] is the JSON that scripts depend on.

mod overview;

mod tally;
mod tokens;

pub use overview::Overview;
pub use tally::{Counts, Group};
pub use tokens::Tokens;

use crate::analysis::check;
use crate::protocol::Symbol;
use crate::query::Filter;
use crate::session::{Call, CallId, ItemKind, Session, Timing};
use crate::text::units;
use anyhow::Result;
use serde::Serialize;
use std::time::Duration;
use tally::{Tallies, Top};

/// The upper ends of the histogram's buckets, in microseconds. A last one holds the rest.
const BUCKET_ENDS: [u64; 10] =
    [100, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000];

#[derive(Serialize)]
pub struct Stats {
    #[serde(flatten)]
    pub overview: Overview,
    pub frames: usize,
    pub dropped: u64,
    pub calls: Counts,
    /// Those that were called, most often first, then those that were only offered.
    pub tools: Vec<Tool>,
    pub methods: Vec<Group>,
    pub histogram: Vec<Bucket>,
    pub slowest: Vec<Notable>,
    pub largest: Vec<Notable>,
    pub never_called: Vec<String>,
    /// Why the client may not know of every tool.
    pub unseen_tools: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<tokens::Tokens>,
}

#[derive(Serialize)]
pub struct Tool {
    #[serde(flatten)]
    pub group: Group,
    /// `None` if it was never listed.
    pub definition_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_never_called: Option<String>,
}

#[derive(Serialize)]
pub struct Bucket {
    pub below_ms: Option<f64>,
    pub calls: usize,
}

#[derive(Serialize)]
pub struct Notable {
    pub frame: u64,
    pub name: String,
    pub duration_ms: f64,
    pub result_bytes: u32,
    #[serde(skip)]
    pub call: CallId,
}

impl Stats {
    pub fn of(filter: &Filter<'_>) -> Result<Self> {
        let Filter { session, timing, .. } = *filter;
        if filter.matches_everything() {
            return Ok(Self::of_calls(session, session.frame_count(), session.calls(), timing));
        }
        let frames = filter.frames()?;
        let calls = filter.matcher().calls_in(&frames)?;
        Ok(Self::of_calls(session, frames.len(), calls.into_iter().map(|id| (id, &session[id])), timing))
    }

    pub fn count_tokens(&mut self, filter: &Filter<'_>) -> Result<()> {
        self.tokens = Some(Tokens::of(filter.session, &filter.calls()?, &self.never_called)?);
        Ok(())
    }

    pub fn of_calls<'a>(
        session: &Session,
        frames: usize,
        calls: impl Iterator<Item = (CallId, &'a Call)>,
        timing: Timing,
    ) -> Self {
        let (mut tallies, mut counts) = (Tallies::default(), Counts::default());
        let (mut slowest, mut largest) = (Top::default(), Top::default());
        let mut buckets = [0; BUCKET_ENDS.len() + 1];
        for (id, call) in calls.filter(|(_, call)| call.is_counted()) {
            let duration = session.duration(call, timing);
            counts.add(call.status(), session.is_hung(call, timing));
            tallies.add(call, duration);
            slowest.offer(duration.as_micros() as u64, id);
            if call.outcome().is_answered() {
                largest.offer(call.result_bytes.into(), id);
                buckets
                    [BUCKET_ENDS.iter().filter(|&&end| u128::from(end) <= duration.as_micros()).count()] += 1;
            }
        }
        let (tools, methods) = tallies.finish(session);
        let (tools, never_called) = with_catalog(session, tools);
        let notable = |id: CallId, frame| Notable {
            frame: session.number(frame),
            name: session.call_name(&session[id]).to_owned(),
            duration_ms: units::milliseconds(session.duration(&session[id], timing)),
            result_bytes: session[id].result_bytes,
            call: id,
        };
        let bucket = |(index, calls)| Bucket {
            below_ms: BUCKET_ENDS.get(index).copied().map(Duration::from_micros).map(units::milliseconds),
            calls,
        };
        Self {
            overview: Overview::of(session),
            frames,
            dropped: session.dropped(),
            calls: counts,
            tools,
            methods,
            histogram: buckets.into_iter().enumerate().map(bucket).collect(),
            slowest: slowest.calls().map(|id| notable(id, session[id].request)).collect(),
            largest: largest.calls().filter_map(|id| Some(notable(id, session.answer_frame(id)?))).collect(),
            never_called,
            unseen_tools: check::unused::unseen(session),
            tokens: None,
        }
    }
}

/// Adds the sizes of definitions, and the tools that the whole session never called.
fn with_catalog(session: &Session, called: Vec<Group>) -> (Vec<Tool>, Vec<String>) {
    let mut unused: indexmap::IndexSet<&str> =
        session.catalog.items(ItemKind::Tool).map(|item| item.0).collect();
    if !unused.is_empty() {
        let mut used: Vec<Symbol> =
            session.calls().filter_map(|(_, call)| call.tool).fold(Vec::new(), |mut used, tool| {
                used.extend(Some(tool).filter(|tool| used.last() != Some(tool)));
                used
            });
        used.sort_unstable();
        unused
            .retain(|name| session.symbols.find(name).is_none_or(|tool| used.binary_search(&tool).is_err()));
    }
    let groups = called
        .into_iter()
        .chain(unused.iter().map(|name| Group { name: (*name).to_owned(), ..Group::default() }));
    let definition_bytes =
        |name: &str| Some(session.catalog.get(ItemKind::Tool, name)?.definition.json().text().len());
    let tools = groups
        .map(|group| Tool {
            definition_bytes: definition_bytes(&group.name),
            why_never_called: (group.calls == 0).then(|| check::unused::reason(session, &group.name)),
            group,
        })
        .collect();
    (tools, unused.into_iter().map(str::to_owned).collect())
}
