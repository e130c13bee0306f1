//! Changed outcomes, results and latencies, and the calls that only one side made.

use super::matching::{Digest, Matched, is_housekeeping};
use super::{Change, Detail, Diff, Kind, Options, Sides, values};
use crate::json::hash_of;
use crate::session::Payloads;
use crate::session::{Call, CallId, Outcome, Session, summary};
use crate::text::{self, units};
use anyhow::Result;
use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::{Value, json};
use std::time::Duration;

/// The most changes of one kind that are spelled out. The rest are counted.
const DETAILED_LIMIT: usize = 1000;

/// How a call went, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Fate {
    Ok,
    Cancelled,
    Failed,
    Unanswered,
}

impl Fate {
    fn of(call: &Call) -> Self {
        match call.outcome() {
            Outcome::Ok => Self::Ok,
            Outcome::Err => Self::Failed,
            Outcome::Cancelled => Self::Cancelled,
            Outcome::TimedOut | Outcome::Pending | Outcome::InProgress => Self::Unanswered,
        }
    }

    fn name(self) -> &'static str {
        ["ok", "cancelled", "failed", "unanswered"][self as usize]
    }
}

fn duration(session: &Session, call: CallId) -> Duration {
    session.duration(&session[call], session.timing(Duration::ZERO))
}

/// Keeps one change for all the calls that changed alike.
#[derive(Default)]
struct Grouped {
    changes: Vec<Change>,
    known: HashMap<u64, Option<usize>>,
    detailed: HashMap<Kind, usize>,
    rest: IndexMap<Kind, Change>,
}

impl Grouped {
    /// `describe` may find that nothing changed after all.
    fn add(
        &mut self,
        kind: Kind,
        likeness: u64,
        regression: bool,
        describe: impl FnOnce() -> Result<Option<Change>>,
    ) -> Result<()> {
        let detailed = self.detailed.entry(kind).or_default();
        if let Some(&known) = self.known.get(&likeness) {
            known.into_iter().for_each(|index| self.changes[index].count += 1);
        } else if *detailed < DETAILED_LIMIT {
            let change = describe()?;
            *detailed += usize::from(change.is_some());
            self.known.insert(likeness, change.is_some().then_some(self.changes.len()));
            self.changes.extend(change.map(|change| Change { regression, ..change }));
        } else {
            let unlisted = || Change {
                count: 0,
                ..Change::new(kind, "other calls", "not listed one by one", Vec::new())
            };
            let rest = self.rest.entry(kind).or_insert_with(unlisted);
            (rest.count, rest.regression) = (rest.count + 1, rest.regression || regression);
        }
        Ok(())
    }
}

struct Run<'a> {
    session: &'a Session,
    payloads: Payloads<'a>,
}

impl Run<'_> {
    fn change(&mut self, kind: Kind, call: CallId, words: &str, details: Vec<Detail>) -> Result<Change> {
        let arguments = if self.session.sole_message(self.session[call].request).is_some() {
            summary::of_frame(&mut self.payloads, self.session[call].request)
        } else {
            summary::of_member(&mut self.payloads, self.session[call].request_ref())
        }?;
        let summary = if arguments.is_empty() {
            words.to_owned()
        } else {
            format!("{words}, given {}", text::excerpt(&arguments, 120))
        };
        Ok(Change::new(kind, self.session.call_name(&self.session[call]), summary, details))
    }

    fn reply(&mut self, call: CallId, options: &Options) -> Result<Value> {
        let reply = self.payloads.with_reply(call, |reply| options.ignore.reply(reply))?;
        Ok(reply.unwrap_or_else(|| json!({})))
    }

    fn number(&self, call: CallId) -> Option<u64> {
        Some(self.session.number(self.session[call].request))
    }
}

pub fn compare(
    sessions: Sides<&Session>,
    matched: &Matched,
    options: &Options,
    diff: &mut Diff,
) -> Result<()> {
    let (mut grouped, mut runs) =
        (Grouped::default(), sessions.map(|session| Run { session, payloads: session.payloads() }));
    for &pair in &matched.pairs {
        compare_pair(&mut runs, pair, options, &mut grouped)?;
    }
    for (kind, run, leftovers) in [
        (Kind::OnlyBefore, &mut runs.before, &matched.leftovers.before),
        (Kind::OnlyAfter, &mut runs.after, &matched.leftovers.after),
    ] {
        for digest in leftovers {
            let fate = Fate::of(&run.session[digest.call]);
            let is_new_failure = kind == Kind::OnlyAfter && fate >= Fate::Failed;
            grouped.add(kind, hash_of((kind, digest.request, fate)), is_new_failure, || {
                let number = run.number(digest.call);
                let frames = Sides {
                    before: number.filter(|_| kind == Kind::OnlyBefore),
                    after: number.filter(|_| kind == Kind::OnlyAfter),
                };
                Ok(Some(Change { frames, ..run.change(kind, digest.call, fate.name(), Vec::new())? }))
            })?;
        }
    }
    diff.compared =
        matched.pairs.iter().filter(|pair| !is_housekeeping(&sessions.before[pair.before.call])).count();
    diff.changes.extend(grouped.changes.into_iter().chain(grouped.rest.into_values()));
    diff.changes.extend(by_tool(sessions, &matched.leftovers, options).into_iter().take(DETAILED_LIMIT));
    diff.changes.extend(latency(sessions, &matched.pairs, options).into_iter().take(DETAILED_LIMIT));
    Ok(())
}

fn compare_pair(
    runs: &mut Sides<Run<'_>>,
    pair: Sides<Digest>,
    options: &Options,
    grouped: &mut Grouped,
) -> Result<()> {
    let fates = runs.as_ref().zip(pair).map(|(run, digest)| Fate::of(&run.session[digest.call]));
    let (kind, regression) = match fates.before {
        before if before != fates.after => (Kind::Outcome, fates.after > before),
        Fate::Ok | Fate::Failed if pair.before.reply != pair.after.reply => (Kind::Result, true),
        _ => return Ok(()),
    };
    let likeness = hash_of((fates, pair.map(|digest| (digest.request, digest.reply))));
    grouped.add(kind, likeness, regression, || {
        let (before, after) =
            (runs.before.reply(pair.before.call, options)?, runs.after.reply(pair.after.call, options)?);
        let mut details = values::differences("$", Some(&before), Some(&after));
        let mut words = "another result".to_owned();
        if kind == Kind::Outcome {
            details.insert(0, Detail::new("outcome", fates.before.name(), fates.after.name()));
            words = format!("was {}, now {}", fates.before.name(), fates.after.name());
        }
        let frames = runs.as_ref().zip(pair).map(|(run, digest)| run.number(digest.call));
        let change = runs.after.change(kind, pair.after.call, &words, details)?;
        Ok(Some(Change { frames, ..change }).filter(|change| !change.details.is_empty()))
    })
}

/// Whether it became slower, if it shifted at all.
fn shift(times: Sides<Duration>, options: &Options) -> Option<bool> {
    let (short, long) = (times.before.min(times.after), times.before.max(times.after));
    let is_past = long - short > options.duration_threshold
        && long.as_micros() as f64 > short.as_micros() as f64 * options.duration_ratio;
    is_past.then_some(times.after > times.before)
}

fn times_detail(path: &str, times: Sides<Duration>) -> Detail {
    Detail::new(path, units::milliseconds(times.before), units::milliseconds(times.after))
}

/// How many calls shifted, and the times and calls of the largest shift.
type Shifts = (usize, Sides<Duration>, Sides<CallId>);

/// For each tool and direction, the largest shift.
fn latency(sessions: Sides<&Session>, pairs: &[Sides<Digest>], options: &Options) -> Vec<Change> {
    let mut shifts = IndexMap::<_, Shifts>::new();
    for calls in pairs.iter().map(|pair| pair.map(|digest| digest.call)) {
        let (before, after) = (&sessions.before[calls.before], &sessions.after[calls.after]);
        let times = sessions.zip(calls).map(|(session, call)| duration(session, call));
        let is_timed =
            before.outcome().is_answered() && after.outcome().is_answered() && !is_housekeeping(before);
        if let Some(is_slower) = shift(times, options).filter(|_| is_timed) {
            let largest =
                shifts.entry((sessions.after.call_name(after), is_slower)).or_insert((0, times, calls));
            largest.0 += 1;
            if times.before.abs_diff(times.after) > largest.1.before.abs_diff(largest.1.after) {
                (largest.1, largest.2) = (times, calls);
            }
        }
    }
    shifts.sort_by_key(|(_, is_slower), _| !is_slower);
    let change = |((name, is_slower), (count, times, calls)): ((&str, bool), Shifts)| {
        let (way, shown) = (if is_slower { "slower" } else { "faster" }, times.map(units::duration));
        let change = Change::new(
            Kind::Latency,
            name,
            format!("{way}, {} → {}", shown.before, shown.after),
            vec![times_detail("duration_ms", times)],
        );
        let frames = sessions.zip(calls).map(|(session, call)| Some(session.number(session[call].request)));
        Change { regression: is_slower, count, frames, ..change }
    };
    shifts.into_iter().map(change).collect()
}

/// Two runs of an agent rarely use the same arguments, but they use the same tools.
fn by_tool(sessions: Sides<&Session>, leftovers: &Sides<Vec<Digest>>, options: &Options) -> Vec<Change> {
    let tools = sessions.zip(leftovers.as_ref()).map(|(session, leftovers)| {
        let mut tools = IndexMap::<&str, Vec<CallId>>::new();
        leftovers.iter().for_each(|digest| {
            tools.entry(session.call_name(&session[digest.call])).or_default().push(digest.call)
        });
        tools
    });
    let change = |(name, before): (&&str, &Vec<CallId>)| {
        let calls = sessions.zip(Sides { before, after: tools.after.get(name)? });
        let failures = calls.map(|(session, calls)| {
            calls.iter().filter(|&&call| Fate::of(&session[call]) >= Fate::Failed).count()
        });
        let medians = calls.map(|(session, calls)| {
            *calls
                .iter()
                .map(|&call| duration(session, call))
                .collect::<Vec<_>>()
                .select_nth_unstable((calls.len() - 1) / 2)
                .1
        });
        let words = calls.zip(failures).zip(medians).map(|(((_, calls), failures), median)| {
            format!(
                "{}, {failures} failed, p50 {}",
                units::count(calls.len(), "call"),
                units::duration(median)
            )
        });
        let details = vec![
            Detail::new("calls", calls.before.1.len(), calls.after.1.len()),
            Detail::new("failures", failures.before, failures.after),
            times_detail("p50_ms", medians),
        ];
        let change =
            Change::new(Kind::Leftover, *name, format!("{} → {}", words.before, words.after), details);
        Some(Change { regression: shift(medians, options) == Some(true), ..change })
    };
    tools.before.iter().filter_map(change).collect()
}
