//! The batches that were read last, split into their members. Without them, reading each member of a batch
//! would take time in the square of its length.

use super::FrameId;
use crate::json::{Json, JsonBuf};

const CACHED_BATCHES: usize = 8;

#[derive(Default)]
pub struct BatchCache {
    /// The most recently used is last.
    batches: Vec<Batch>,
}

struct Batch {
    frame: FrameId,
    members: Vec<JsonBuf>,
}

impl BatchCache {
    pub fn contains(&self, frame: FrameId) -> bool {
        self.batches.iter().any(|batch| batch.frame == frame)
    }

    pub fn insert(&mut self, frame: FrameId, bytes: &[u8]) {
        if self.batches.len() == CACHED_BATCHES {
            self.batches.remove(0);
        }
        let array = Json::from_bytes(bytes).unwrap_or(Json::NULL);
        self.batches.push(Batch { frame, members: array.elements().map(Json::to_buf).collect() });
    }

    pub fn member(&mut self, frame: FrameId, member: u16) -> Option<Json<'_>> {
        let index = self.batches.iter().rposition(|batch| batch.frame == frame)?;
        self.batches[index..].rotate_left(1);
        let members = &self.batches.last()?.members;
        members.get(usize::from(member)).map(JsonBuf::json)
    }
}
