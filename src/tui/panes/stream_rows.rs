//! Which frames the stream shows, and in what order.

use super::stream_table::Column;
use crate::app::Analysis;
use crate::app::library::{Library, SessionKey};
use crate::query::Query;
use crate::session::FrameId;
use crate::tui::focus::Place;
use crate::tui::order::Order;
use crate::view::row::Row;
use anyhow::Result;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many frames are searched between two looks at whether the search is still wanted.
const STRIDE: usize = 4096;
/// The sort value of an empty cell.
const EMPTY: i64 = -1;

pub enum Rows {
    /// Every frame of one session, which needs no list.
    All {
        session: SessionKey,
        count: usize,
    },
    Listed(Vec<Place>),
}

/// A session whose frames a job lists.
pub struct Source {
    pub key: SessionKey,
    pub analysis: Arc<Analysis>,
}

impl Source {
    /// Those of `keys` that are loaded. Returns `None` if one cannot be shared with a job yet.
    pub fn all(keys: &[SessionKey], library: &Library) -> Option<Vec<Self>> {
        let mut sources = Vec::new();
        for &key in keys {
            if library[key].loaded().is_some() {
                sources.push(Self { key, analysis: library.analysis(key)? });
            }
        }
        Some(sources)
    }

    fn row(&self, frame: FrameId) -> Row<'_> {
        Row { session: &self.analysis.session, frame, timing: self.analysis.timing }
    }
}

struct Sortable {
    value: i64,
    place: Place,
}

impl Rows {
    pub const NONE: Self = Self::Listed(Vec::new());

    pub fn len(&self) -> usize {
        match self {
            Self::All { count, .. } => *count,
            Self::Listed(places) => places.len(),
        }
    }

    pub fn get(&self, row: usize) -> Option<Place> {
        match *self {
            Self::All { session, count } if row < count => Some(Place { session, frame: FrameId::at(row) }),
            Self::All { .. } => None,
            Self::Listed(ref places) => places.get(row).copied(),
        }
    }

    /// The row of a frame, or else of the nearest one of its session.
    pub fn nearest(&self, wanted: Place) -> Option<usize> {
        match self {
            Self::All { session, .. } if *session == wanted.session => Some(wanted.frame.index()),
            Self::All { .. } => None,
            Self::Listed(places) => {
                let of_session = (0..places.len()).filter(|&row| places[row].session == wanted.session);
                of_session.min_by_key(|&row| places[row].frame.index().abs_diff(wanted.frame.index()))
            }
        }
    }

    /// The frames that match, sorted. If it is `cancelled`, there are none.
    pub fn list(
        sources: &[Source],
        query: &Query,
        order: Order<Column>,
        cancelled: &AtomicBool,
    ) -> Result<Self> {
        let mut rows = Vec::new();
        for source in sources {
            let filter = source.analysis.filter(query)?;
            let mut matcher = filter.matcher();
            let frame_count = source.analysis.session.frame_count();
            for start in (0..frame_count).step_by(STRIDE) {
                if cancelled.load(Ordering::Relaxed) {
                    return Ok(Self::NONE);
                }
                for frame in matcher.select(start..frame_count.min(start + STRIDE))? {
                    let value = sort_value(source.row(frame), order.column, sources);
                    rows.push(Sortable { value, place: Place { session: source.key, frame } });
                }
            }
        }
        if order.column == Column::Name {
            rows.sort_by_cached_key(|row| name_of(row.place, sources));
        } else {
            rows.sort_by_key(|row| row.value);
        }
        let mut places: Vec<_> = rows.into_iter().map(|row| row.place).collect();
        places.shrink_to_fit();
        if order.descending {
            places.reverse();
        }
        Ok(Self::Listed(places))
    }
}

fn name_of(place: Place, sources: &[Source]) -> Option<&str> {
    let source = sources.iter().find(|source| source.key == place.session)?;
    Some(source.row(place.frame).name())
}

/// Frames with the same value stay in the order of their capture.
fn sort_value(row: Row<'_>, column: Column, sources: &[Source]) -> i64 {
    let session = row.session;
    let frame = &session[row.frame];
    match column {
        Column::Time if sources.len() > 1 => session.wall_time(frame.time).timestamp_micros(),
        Column::Time | Column::Name => 0,
        Column::Direction => frame.from.map_or(i64::MAX, |side| side as i64),
        Column::Id => {
            // Numbers come first, then other ids, then frames without one.
            let id = session.lead_message(row.frame).id;
            match id.as_integer() {
                Some(number) => number,
                None if id.is_usable() => i64::MAX - 1,
                None => i64::MAX,
            }
        }
        Column::Duration => row.duration().map_or(EMPTY, |duration| duration.as_micros() as i64),
        Column::Status => {
            let status = session.status(&session.lead_message(row.frame));
            status.map_or(EMPTY, |status| status as i64)
        }
        Column::Size => session.size(row.frame) as i64,
    }
}
