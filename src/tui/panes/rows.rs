//! Which frames the stream shows, and in what order.

use super::stream_table::Column;
use crate::app::Analysis;
use crate::query::Query;
use crate::session::{FrameId, Session, Timing};
use crate::tui::library::Key;
use crate::tui::order::Order;
use crate::view::row::Row;
use anyhow::Result;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many frames are searched between two looks at whether the search is still wanted.
const STRIDE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub session: Key,
    pub frame: FrameId,
}

pub enum Rows {
    /// Every frame of one session, which needs no list.
    All(Key, usize),
    Listed(Vec<Place>),
}

pub struct Shared {
    pub key: Key,
    pub session: Arc<Session>,
    pub timing: Timing,
}

impl Rows {
    pub fn len(&self) -> usize {
        match self {
            Self::All(_, count) => *count,
            Self::Listed(places) => places.len(),
        }
    }

    pub fn get(&self, row: usize) -> Option<Place> {
        match self {
            Self::All(session, count) => {
                (row < *count).then(|| Place { session: *session, frame: FrameId::at(row) })
            }
            Self::Listed(places) => places.get(row).copied(),
        }
    }

    /// The row of a frame, or else of the nearest one of its session.
    pub fn nearest(&self, wanted: Place) -> Option<usize> {
        match self {
            Self::All(session, _) => (*session == wanted.session).then_some(wanted.frame.index()),
            Self::Listed(places) => {
                let of_session =
                    places.iter().enumerate().filter(|(_, place)| place.session == wanted.session);
                of_session
                    .min_by_key(|(_, place)| place.frame.index().abs_diff(wanted.frame.index()))
                    .map(|found| found.0)
            }
        }
    }

    pub fn list(
        sessions: &[Shared],
        query: &Query,
        order: Order<Column>,
        cancelled: &AtomicBool,
    ) -> Result<Self> {
        let mut keyed = Vec::new();
        for shared in sessions {
            let (session, count) = (&*shared.session, shared.session.frame_count());
            let analysis = Analysis::new(shared.session.clone(), shared.timing);
            let filter = analysis.filter(query)?;
            let mut matcher = filter.matcher();
            for from in (0..count).step_by(STRIDE).take_while(|_| !cancelled.load(Ordering::Relaxed)) {
                let keys = matcher.select(from..count.min(from + STRIDE))?.into_iter().map(|frame| {
                    let row = Row { session, frame, timing: shared.timing };
                    (sort_key(row, order.column, sessions.len() > 1), Place { session: shared.key, frame })
                });
                keyed.extend(keys);
            }
        }
        let session = |place: &Place| sessions.iter().find(|shared| shared.key == place.session);
        let row = |place: &Place| {
            session(place).map(|shared| Row {
                session: &shared.session,
                frame: place.frame,
                timing: shared.timing,
            })
        };
        match order.column {
            Column::Name => keyed.sort_by_cached_key(|(_, place)| row(place).map(Row::name)),
            _ => keyed.sort_by_key(|keyed| keyed.0),
        }
        let mut places: Vec<_> = keyed.into_iter().map(|keyed| keyed.1).collect();
        places.shrink_to_fit();
        if order.descending {
            places.reverse();
        }
        Ok(Self::Listed(places))
    }
}

fn sort_key(row: Row<'_>, column: Column, is_merged: bool) -> i64 {
    let (session, frame) = (row.session, &row.session[row.frame]);
    match column {
        Column::Time if is_merged => session.wall_time(frame.time).timestamp_micros(),
        Column::Time | Column::Name => 0,
        Column::Direction => frame.from.map_or(2, |side| side as i64),
        Column::Id => {
            frame.id.as_integer().unwrap_or(if frame.id.is_usable() { i64::MAX - 1 } else { i64::MAX })
        }
        Column::Duration => row.duration().map_or(-1, |duration| duration.as_micros() as i64),
        Column::Status => {
            session.status(&session.lead_message(row.frame)).map_or(-1, |outcome| outcome as i64)
        }
        Column::Size => session.size(row.frame) as i64,
    }
}
