//! The filter of the list of sessions. It keeps a session whose row holds the typed words, or that
//! has a frame that matches them as a query.
//!
//! Frames are searched by one job at a time, one session after another, so at most one session is in
//! memory for the search's sake.

use super::session_table::{TEXT_COLUMNS, health, text_cell};
use crate::analysis::doctor::State;
use crate::app::library::{Entry, Library, Searchable, SessionKey, Version};
use crate::app::parse_query;
use crate::query::Query;
use crate::tui::context::Context;
use crate::tui::focus::session_name;
use crate::tui::jobs::{Job, REDRAW_INTERVAL};
use crate::view::{Line, Tone};
use anyhow::Result;
use foldhash::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A job reports after this many sessions or this much time, so that the list fills as the search goes.
const BATCH_SIZE: usize = 256;
const BATCH_TIME: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct SessionFilter {
    text: String,
    /// In lower case.
    words: Vec<String>,
    /// `None` if the text is empty or is no query.
    query: Option<Query>,
    answers: HashMap<SessionKey, Answer>,
    job: Option<SearchJob>,
    /// Until then, live sessions that have changed are not searched again.
    cooldown_end: Option<Instant>,
    /// How many sessions have not been searched once.
    unsearched: usize,
}

struct SearchJob {
    job: Job<Vec<(SessionKey, Answer)>>,
    /// The text has changed since it was started.
    is_obsolete: bool,
}

struct Answer {
    has_match: Result<bool>,
    /// What was searched, if the session was live.
    version: Option<Version>,
}

struct Question {
    key: SessionKey,
    session: Searchable,
    version: Option<Version>,
}

impl SessionFilter {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Text that is no query is an error, unless it matches a row as the label `localhost:3000` does.
    pub fn set(&mut self, text: &str, library: &Library) -> Result<()> {
        if text == self.text {
            return Ok(());
        }
        let words: Vec<_> = text.split_whitespace().map(str::to_lowercase).collect();
        self.query = match parse_query(text) {
            Ok(query) if query.is_empty() => None,
            Ok(query) => Some(query),
            Err(_) if library.keys().any(|key| row_matches(&library[key], None, &words)) => None,
            Err(error) => return Err(error),
        };
        self.text = text.to_owned();
        self.words = words;
        self.answers.clear();
        // The job is kept until it ends. Otherwise each key would start to load another large session.
        if let Some(search) = &mut self.job {
            search.job.cancel();
            search.is_obsolete = true;
        }
        Ok(())
    }

    /// The sessions that are known to match so far. The others are searched in the order of `keys`.
    pub fn apply(&mut self, keys: Vec<SessionKey>, context: &Context) -> Vec<SessionKey> {
        let matches_by_row: Vec<_> = keys
            .iter()
            .map(|&key| &context.library[key])
            .map(|entry| row_matches(entry, health(entry, context), &self.words))
            .collect();
        let mut to_search = Vec::new();
        for (&key, &is_match) in keys.iter().zip(&matches_by_row) {
            if !is_match && self.query.is_some() {
                to_search.push(key);
            }
        }
        self.search(&to_search, context);

        let mut kept = Vec::new();
        for (key, is_match) in keys.into_iter().zip(matches_by_row) {
            if is_match || self.has_matching_frame(key) {
                kept.push(key);
            }
        }
        kept
    }

    pub fn unsearched(&self) -> usize {
        self.unsearched
    }

    /// Says so if sessions are missing from the list because they could not be searched.
    pub fn failure(&self, library: &Library) -> Option<Line> {
        let mut failures = Vec::new();
        for key in library.keys() {
            if let Some(Answer { has_match: Err(error), .. }) = self.answers.get(&key) {
                failures.push((key, error));
            }
        }
        let &(key, error) = failures.first()?;
        let mut message = format!("Cannot search {}: {error:#}", session_name(library, key));
        if failures.len() > 1 {
            message += &format!(" (and {} more)", failures.len() - 1);
        }
        Some(Line::of(Tone::Error, message))
    }

    fn has_matching_frame(&self, key: SessionKey) -> bool {
        matches!(self.answers.get(&key), Some(Answer { has_match: Ok(true), .. }))
    }

    fn search(&mut self, keys: &[SessionKey], context: &Context) {
        self.collect();
        if self.job.is_none() {
            self.start_job(keys, context);
            self.collect();
        }
        self.unsearched = keys.iter().filter(|key| !self.answers.contains_key(key)).count();
        if self.job.is_some() {
            context.scheduler.mark_busy();
        } else if self.unsearched > 0 {
            context.scheduler.retry_in(REDRAW_INTERVAL);
        }
    }

    fn collect(&mut self) {
        let Some(search) = &self.job else { return };
        let Some(answers) = search.job.poll() else { return };
        if !search.is_obsolete {
            self.answers.extend(answers);
        }
        self.cooldown_end = Some(search.job.cooldown_end());
        self.job = None;
    }

    fn start_job(&mut self, keys: &[SessionKey], context: &Context) {
        let Some(query) = self.query.clone() else { return };
        let questions = self.next_batch(keys, &query, context);
        if !questions.is_empty() {
            let job = context.scheduler.spawn(move |cancelled| answer(questions, &query, cancelled));
            self.job = Some(SearchJob { job, is_obsolete: false });
        }
    }

    fn next_batch(&self, keys: &[SessionKey], query: &Query, context: &Context) -> Vec<Question> {
        let mut batch = Vec::new();
        let mut has_finished_session = false;
        for &key in keys {
            let is_live = context.library[key].is_live();
            // A live session cannot grow while it waits its turn, so it never waits behind a file.
            if batch.len() == BATCH_SIZE || (is_live && has_finished_session) {
                break;
            }
            let version = live_version(key, query, context);
            if self.needs_search(key, version, query, context)
                && let Some(session) = context.library.searchable(key)
            {
                batch.push(Question { key, session, version });
                has_finished_session |= !is_live;
            }
        }
        batch
    }

    fn needs_search(
        &self,
        key: SessionKey,
        version: Option<Version>,
        query: &Query,
        context: &Context,
    ) -> bool {
        let Some(answer) = self.answers.get(&key) else { return true };
        let matches_for_good = self.has_matching_frame(key) && !query.depends_on_outcomes();
        if answer.version == version || matches_for_good {
            return false;
        }
        let cooldown =
            self.cooldown_end.map_or(Duration::ZERO, |end| end.saturating_duration_since(Instant::now()));
        if !cooldown.is_zero() {
            context.scheduler.retry_in(cooldown);
        }
        cooldown.is_zero()
    }
}

/// True if each word starts the session's id, or is part of one of its cells.
fn row_matches(entry: &Entry, health: Option<State>, words: &[String]) -> bool {
    words.iter().all(|word| {
        let is_in = |column| text_cell(entry, column).text().to_lowercase().contains(word);
        let is_health = health.is_some_and(|health| health.name() == word);
        is_health || entry.start.id.starts_with(word) || TEXT_COLUMNS.into_iter().any(is_in)
    })
}

/// `None` for a session that has ended, whose answer stays true.
fn live_version(key: SessionKey, query: &Query, context: &Context) -> Option<Version> {
    if !context.library[key].is_live() {
        None
    } else if query.depends_on_outcomes() {
        Some(context.version_with_time(key))
    } else {
        Some(context.version(key))
    }
}

/// Answers at least one question, and as many more as time allows.
fn answer(questions: Vec<Question>, query: &Query, cancelled: &AtomicBool) -> Vec<(SessionKey, Answer)> {
    let deadline = Instant::now() + BATCH_TIME;
    let mut answers = Vec::new();
    for Question { key, session, version } in questions {
        answers.push((key, Answer { has_match: session.has_match(query, cancelled), version }));
        if Instant::now() > deadline || cancelled.load(Ordering::Relaxed) {
            break;
        }
    }
    answers
}
