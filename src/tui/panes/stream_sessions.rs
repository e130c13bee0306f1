//! Which sessions a stream shows, as new ones appear.

use crate::app::library::{Library, SessionKey};
use crate::text::units;
use crate::tui::focus::Coverage;

/// The most finished sessions that are merged, since each holds a file open.
const MERGE_LIMIT: usize = 100;

pub struct StreamSessions {
    pub coverage: Coverage,
    /// How many listed sessions were not merged because of the limit.
    left_out: usize,
    /// Sessions that were found after this one are new to the stream.
    newest_known: Option<SessionKey>,
}

impl StreamSessions {
    pub fn one(session: SessionKey, library: &Library) -> Self {
        Self { coverage: Coverage::One(session), left_out: 0, newest_known: library.keys().next_back() }
    }

    /// The live ones among `listed`, or else all of them. They start to load.
    pub fn merged(listed: &[SessionKey], library: &mut Library) -> Self {
        let mut sessions: Vec<_> = listed.iter().copied().filter(|&key| library[key].is_live()).collect();
        let mut left_out = 0;
        if sessions.is_empty() {
            sessions.extend(listed.iter().take(MERGE_LIMIT));
            left_out = listed.len() - sessions.len();
        }
        for &key in &sessions {
            library.load(key);
        }
        Self { coverage: Coverage::Several(sessions), left_out, newest_known: library.keys().next_back() }
    }

    pub fn keys(&self) -> &[SessionKey] {
        self.coverage.sessions()
    }

    pub fn any_is_live(&self, library: &Library) -> bool {
        self.keys().iter().any(|&key| library[key].is_live())
    }

    pub fn title(&self, library: &Library) -> String {
        match &self.coverage {
            Coverage::One(session) => library[*session].start.label.clone(),
            Coverage::Several(sessions) if self.left_out == 0 => format!("all ({})", sessions.len()),
            Coverage::Several(sessions) => {
                let listed = units::grouped((sessions.len() + self.left_out) as u64);
                format!("all ({} of {listed})", sessions.len())
            }
        }
    }

    /// Adds every new session, if sessions are merged.
    pub fn merge_new(&mut self, library: &mut Library) {
        let new = self.new_sessions(library);
        let Coverage::Several(sessions) = &mut self.coverage else { return };
        for key in new {
            library.load(key);
            sessions.push(key);
            self.newest_known = Some(key);
        }
    }

    /// Moves on from a single session that has ended to a later run of its server. Returns true if it did.
    pub fn follow_restart(&mut self, library: &mut Library) -> bool {
        let Coverage::One(current) = self.coverage else { return false };
        if library[current].is_live() {
            return false;
        }
        let old = &library[current].start;
        let restart = self.new_sessions(library).into_iter().rfind(|&key| {
            let new = &library[key].start;
            new.label == old.label && new.wall > old.wall
        });
        let Some(restart) = restart else { return false };
        library.load(restart);
        self.coverage = Coverage::One(restart);
        self.newest_known = Some(restart);
        true
    }

    fn new_sessions(&self, library: &Library) -> Vec<SessionKey> {
        let is_new = |key: SessionKey| self.newest_known.is_none_or(|known| key > known);
        library.keys().filter(|&key| is_new(key) && !library[key].is_replay()).collect()
    }
}
