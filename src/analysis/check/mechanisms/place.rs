//! A frame of a session that is no longer loaded.

use crate::session::{FrameId, Session};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    pub frame: FrameId,
    pub number: u64,
}

impl Place {
    pub fn of(session: &Session, frame: FrameId) -> Self {
        Self { frame, number: session.number(frame) }
    }
}
