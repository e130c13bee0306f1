//! What the user is looking at, which is what commands act on.

use crate::app::library::{Library, SessionKey};
use crate::app::parse_query;
use crate::query::Query;
use crate::session::{CallId, FrameId};
use crate::text;
use anyhow::Result;
use std::slice;

/// Our own ids are shown whole. Those of a log may be longer.
const ID_LIMIT: usize = 12;

/// One frame of one session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub session: SessionKey,
    pub frame: FrameId,
}

#[derive(Clone)]
pub struct Focus {
    pub session: SessionKey,
    pub frame: Option<FrameId>,
    /// Which of the frame's calls is selected, in a pane that lists calls.
    pub call: Option<CallId>,
    /// The selected tool, in a pane that lists tools.
    pub tool: Option<String>,
    pub filter: TypedQuery,
}

impl Focus {
    pub fn on_session(session: SessionKey) -> Self {
        Self { session, frame: None, call: None, tool: None, filter: TypedQuery::default() }
    }

    pub fn on_frame(place: Place) -> Self {
        Self { frame: Some(place.frame), ..Self::on_session(place.session) }
    }
}

/// The sessions that a pane is about.
#[derive(Clone)]
pub enum Coverage {
    One(SessionKey),
    Several(Vec<SessionKey>),
}

impl Coverage {
    pub fn sessions(&self) -> &[SessionKey] {
        match self {
            Self::One(session) => slice::from_ref(session),
            Self::Several(sessions) => sessions,
        }
    }

    pub fn is_several(&self) -> bool {
        matches!(self, Self::Several(_))
    }
}

/// A query, with the text that it was typed as.
#[derive(Clone, Default)]
pub struct TypedQuery {
    pub text: String,
    pub query: Query,
}

impl TypedQuery {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self { text: text.to_owned(), query: parse_query(text)? })
    }
}

/// The label and the id, since all runs of one server have the same label.
pub fn session_name(library: &Library, session: SessionKey) -> String {
    let start = &library[session].start;
    let name = format!("{} {}", start.label, text::excerpt(&start.id, ID_LIMIT));
    name.trim().to_owned()
}
