//! Which session a model means by a name. It is looked for only among those on the shelf, and never opened
//! as a path.

use super::shelved::Shelved;
use crate::app::lookup;
use crate::text;
use anyhow::{Context, Result, bail};
use indexmap::IndexSet;

const LABELS_SHOWN: usize = 30;

pub fn find<'a>(sessions: &'a [Shelved], name: &str) -> Result<&'a Shelved> {
    if let Some(found) = sessions.iter().find(|shelved| is_file_named(shelved, name)) {
        return Ok(found);
    }
    let has_label = |label: &str| sessions.iter().any(|shelved| shelved.start.label == label);
    let (label, skipped) = lookup::split_label(name, has_label);
    if has_label(label) {
        let mut own = sessions.iter().filter(|shelved| shelved.start.label == label && shelved.is_real_use());
        let too_few = || format!("{label} has too few sessions for {name}; list_sessions gives their ids");
        return own.nth(skipped).with_context(too_few);
    }

    let mut matching: Vec<_> = sessions.iter().filter(|shelved| shelved.start.id.starts_with(name)).collect();
    // A copy has the id of its original, and can be had by the name of its file.
    if matching.iter().any(|shelved| !shelved.is_named()) {
        matching.retain(|shelved| !shelved.is_named());
    }
    match matching[..] {
        [only] => Ok(only),
        [] => bail!(
            "{name} names no session that may be read. Give an id from list_sessions, or one of the labels: {}. \
             A file can be read only if the user has named it, or its folder, on this server's command line",
            labels(sessions)
        ),
        _ => bail!(
            "{name} fits {} sessions; give a whole id or a file's name, from list_sessions",
            matching.len()
        ),
    }
}

fn is_file_named(shelved: &Shelved, name: &str) -> bool {
    let whole = std::path::absolute(&shelved.path).unwrap_or_default();
    let name = name.strip_prefix("~/").or(name.strip_prefix("./")).unwrap_or(name);
    shelved.is_named() && !name.is_empty() && whole.ends_with(name)
}

pub fn labels(sessions: &[Shelved]) -> String {
    let labels: IndexSet<_> =
        sessions.iter().map(|shelved| text::excerpt(&shelved.start.label, 60)).collect();
    text::some_of(labels, LABELS_SHOWN)
}
