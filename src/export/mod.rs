//! A session in other tools' formats. Each writer streams, and holds one frame or call at a time.

mod format;
pub mod har;
pub mod html;
pub mod json;
pub mod otlp;
pub mod text;

pub use format::Format;

use crate::query::Filter;
use crate::session::{CallId, FrameId, Session, Timing};
use anyhow::Result;
use serde::Serialize;
use std::io::Write;

/// The part of a session that is exported.
pub struct Export<'a> {
    session: &'a Session,
    timing: Timing,
    /// Sorted.
    pub frames: Vec<FrameId>,
    calls: Vec<CallId>,
}

impl<'a> Export<'a> {
    pub fn of(filter: &Filter<'a>) -> Result<Self> {
        let frames = filter.frames()?;
        let calls = filter.matcher().calls_in(&frames)?;
        Ok(Self { session: filter.session, timing: filter.timing, frames, calls })
    }

    fn includes(&self, frame: FrameId) -> bool {
        self.frames.binary_search(&frame).is_ok()
    }

    #[cfg(test)]
    fn filtered(session: &'a Session, query: &'a crate::query::Query) -> Self {
        let timing = crate::testing::timing(session);
        Self::of(&Filter::new(query, session, timing, Vec::new())).unwrap()
    }
}

/// The program that wrote a file, as both HAR and OTLP name it.
#[derive(Serialize)]
struct Creator {
    name: &'static str,
    version: &'static str,
}

const CREATOR: Creator = Creator { name: "mcpsnoop", version: env!("CARGO_PKG_VERSION") };

/// Writes a JSON array. `encode` appends one element to the buffer that it is given.
fn write_array<T>(
    output: &mut impl Write,
    separator: &[u8],
    items: impl IntoIterator<Item = T>,
    mut encode: impl FnMut(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut buffer = Vec::new();
    output.write_all(b"[")?;
    for item in items {
        encode(item, &mut buffer)?;
        output.write_all(&buffer)?;
        buffer.clear();
        buffer.extend_from_slice(separator);
    }
    output.write_all(b"]")?;
    Ok(())
}
