//! Changes in how the sessions ended.

use super::{Change, Detail, Kind, Severity, Sides};
use crate::session::{Session, ending};
use mcpcap::Exit;

pub fn changes(sessions: Sides<&Session>) -> Vec<Change> {
    let mut changes = Vec::new();
    let failures = sessions.map(failure);
    if failures.before != failures.after {
        let sentences = sessions.map(ending::sentence);
        let details = vec![Detail::new("ended", sentences.before, sentences.after)];
        let mut change = Change::new(Kind::Ending, "session", "", details);
        if failures.after.is_some() {
            change.set_severity(Severity::Breaking);
        }
        changes.push(change);
    }
    if got_past_opening(sessions.before) && !got_past_opening(sessions.after) {
        let mut change = Change::new(Kind::Ending, "session", "ended before its first call", Vec::new());
        change.set_severity(Severity::Breaking);
        changes.push(change);
    }
    changes
}

/// `None` for every clean exit, since the many ways to end well are all the same.
fn failure(session: &Session) -> Option<&Exit> {
    let (_, exit) = session.exit.as_ref()?;
    if ending::is_failure(session) { Some(exit) } else { None }
}

fn got_past_opening(session: &Session) -> bool {
    session.calls().any(|(_, call)| !call.method.is_opening())
}
