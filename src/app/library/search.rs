//! Asking whether a session has a frame that matches a query.

use crate::app::Analysis;
use crate::query::Query;
use crate::session::Session;
use crate::source::import;
use crate::store::SavedSession;
use anyhow::{Result, bail};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How many frames are searched before a match or a cancellation can end the search.
const STRIDE: usize = 4096;

/// A session that any thread can search. One that is not loaded is in memory only during the search.
pub struct Searchable(Origin);

enum Origin {
    InMemory(Arc<Analysis>),
    OnDisk { saved: Box<SavedSession>, slow: Duration },
    Unreadable(String),
}

impl Searchable {
    pub(super) fn in_memory(analysis: Arc<Analysis>) -> Self {
        Self(Origin::InMemory(analysis))
    }

    pub(super) fn on_disk(saved: SavedSession, slow: Duration) -> Self {
        Self(Origin::OnDisk { saved: Box::new(saved), slow })
    }

    pub(super) fn unreadable(failure: String) -> Self {
        Self(Origin::Unreadable(failure))
    }

    /// Setting `cancelled` ends the search with an error.
    pub fn has_match(self, query: &Query, cancelled: &AtomicBool) -> Result<bool> {
        let analysis = match self.0 {
            Origin::InMemory(analysis) => analysis,
            Origin::OnDisk { saved, slow } => Arc::new(load(&saved, slow)?),
            Origin::Unreadable(failure) => bail!(failure),
        };
        let filter = analysis.filter(query)?;
        let mut matcher = filter.matcher();
        let frame_count = analysis.session.frame_count();
        for start in (0..frame_count).step_by(STRIDE) {
            if cancelled.load(Ordering::Relaxed) {
                bail!("the search was cancelled");
            }
            let end = frame_count.min(start + STRIDE);
            if !matcher.select(start..end)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn load(saved: &SavedSession, slow: Duration) -> Result<Analysis> {
    let (file, conversion) = import::open_saved(saved)?;
    if let Some(conversion) = conversion {
        conversion.run()?;
    }
    let session = Session::load_so_far(file)?;
    let timing = session.timing(slow);
    Ok(Analysis::new(Arc::new(session), timing))
}
