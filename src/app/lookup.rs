//! Finds a saved session by its id or its label.

use crate::session::Session;
use crate::source::import;
use crate::store::{self, Entry, SavedSession, Store};
use crate::text::{self, units};
use anyhow::{Context, Result, bail};
use mcpcap::Traits;

/// No capture of a lone `server/discover` is larger.
const DISCOVERY_SIZE_LIMIT: u64 = 64 << 10;

/// The session whose whole id this is. It is quick, since the folder is not listed.
pub fn by_exact_id(store: &Store, name: &str) -> Option<SavedSession> {
    let is_id = name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id { store.saved(name) } else { None }
}

pub fn newest(store: &Store) -> Result<SavedSession> {
    let entries = store.entries()?;
    let newest = without_replays(&entries).find(|saved| !is_only_discovery(saved));
    newest.with_context(|| format!("there are {}", no_sessions_yet(store)))
}

pub fn no_sessions_yet(store: &Store) -> String {
    format!(
        "no sessions in {} yet; `mcpsnoop wrap` sets up recording, and `mcpsnoop demo` shows an example",
        store.root().display()
    )
}

/// `name` is a label, `LABEL~1` for the session before that label's newest, or the start of an id.
pub fn by_name(store: &Store, name: &str) -> Result<Option<SavedSession>> {
    let entries = store.entries()?;
    match by_label(&entries, name)? {
        Some(saved) => Ok(Some(saved)),
        None => by_start_of_id(&entries, name),
    }
}

/// Newest first.
pub fn without_replays(entries: &[Entry]) -> impl Iterator<Item = SavedSession> {
    store::sessions(entries).filter(|saved| !saved.start.traits.contains(Traits::REPLAY))
}

fn by_label(entries: &[Entry], name: &str) -> Result<Option<SavedSession>> {
    let (label, skipped) =
        split_label(name, |label| without_replays(entries).any(|saved| saved.start.label == label));
    let mut count = 0;
    for saved in without_replays(entries) {
        if saved.start.label != label || is_only_discovery(&saved) {
            continue;
        }
        if count == skipped {
            return Ok(Some(saved));
        }
        count += 1;
    }
    if count > 0 {
        bail!("{name}: {label} has only {}", units::count(count, "session"));
    }
    Ok(None)
}

/// The label, and how many of its newest sessions to skip. A label may itself end in `~1`.
pub fn split_label(name: &str, is_label: impl Fn(&str) -> bool) -> (&str, usize) {
    if let Some((label, number)) = name.rsplit_once('~')
        && let Ok(skipped) = number.parse()
        && !is_label(name)
    {
        return (label, skipped);
    }
    (name, 0)
}

fn by_start_of_id(entries: &[Entry], name: &str) -> Result<Option<SavedSession>> {
    if name.is_empty() {
        return Ok(None);
    }
    let mut matching: Vec<_> =
        store::sessions(entries).filter(|saved| saved.start.id.starts_with(name)).collect();
    if let Some(exact) = matching.iter().position(|saved| saved.start.id == name) {
        return Ok(Some(matching.swap_remove(exact)));
    }
    if matching.len() > 1 {
        let ids = text::some_of(matching.iter().map(|saved| &saved.start.id), 5);
        bail!("{name} is the start of several ids: {ids}");
    }
    Ok(matching.pop())
}

pub fn is_only_discovery(saved: &SavedSession) -> bool {
    let is_small = saved.path.metadata().is_ok_and(|metadata| metadata.len() < DISCOVERY_SIZE_LIMIT);
    is_small && load(saved).is_ok_and(|session| session.is_only_discovery())
}

fn load(saved: &SavedSession) -> Result<Session> {
    let (file, conversion) = import::open_saved(saved)?;
    if let Some(conversion) = conversion {
        conversion.run()?;
    }
    Session::load(file)
}
