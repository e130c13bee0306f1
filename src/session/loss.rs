//! What damage to a capture's file has cost.

use mcpcap::Damage;
use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub damage: Damage,
    /// A frame was unfinished there, so the session has only its start.
    pub has_cut_frame: bool,
}

impl Loss {
    /// True if all the traffic is still there, as when only an index was hit.
    pub fn is_harmless(&self) -> bool {
        self.damage.frames == Some(0) && !self.has_cut_frame
    }

    /// True if traffic is missing from the middle of the session, and not just from its end.
    pub fn leaves_hole(&self) -> bool {
        self.damage.frames.is_some() && !self.is_harmless()
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offset = self.damage.offset;
        let first = self.damage.first_frame;
        let Some(lost) = self.damage.frames else {
            return write!(
                out,
                "the capture is cut off or damaged after byte {offset}: any frames from {first} on are lost"
            );
        };
        write!(out, "the capture is damaged near byte {offset}")?;
        match lost {
            0 if self.has_cut_frame => write!(out, ": the end of a frame is lost"),
            0 => write!(out, ", but no frame is lost"),
            1 => write!(out, ": frame {first} is lost"),
            _ => write!(out, ": frames {first} to {} are lost", first + lost - 1),
        }
    }
}
