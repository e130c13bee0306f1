//! A session in other tools' formats. Each writer streams, and holds one frame or call at a time.

pub mod har;
pub mod html;
pub mod json;
pub mod otlp;
pub mod text;

use crate::query::Filter;
use crate::session::{CallId, FrameId, Session, Timing};
use anyhow::Result;
use std::io::Write;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Calls and frames, for jq and DuckDB
    Json,
    /// Every frame in full, for reading
    Text,
    /// One page for someone without mcpsnoop
    Html,
    /// HAR 1.2, for a browser's network panel
    Har,
    /// OpenTelemetry spans
    Otlp,
}

impl Format {
    pub fn of_path(path: &Path) -> Option<Self> {
        let name = path.to_string_lossy().to_lowercase();
        let endings = [
            (".otlp.json", Self::Otlp),
            (".json", Self::Json),
            (".txt", Self::Text),
            (".html", Self::Html),
            (".har", Self::Har),
        ];
        endings.into_iter().find(|ending| name.ends_with(ending.0)).map(|ending| ending.1)
    }
}

/// What is exported.
pub struct Export<'a> {
    session: &'a Session,
    timing: Timing,
    pub frames: Vec<FrameId>,
    calls: Vec<CallId>,
}

impl<'a> Export<'a> {
    pub fn of(filter: &Filter<'a>) -> Result<Self> {
        let frames = filter.frames()?;
        let calls = filter.matcher().calls_in(&frames)?;
        Ok(Self { session: filter.session, timing: filter.timing, frames, calls })
    }
}

/// Writes a JSON array, of which `encode` appends one element at a time.
fn write_array<T>(
    output: &mut impl Write,
    separator: &[u8],
    items: impl IntoIterator<Item = T>,
    mut encode: impl FnMut(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut element = Vec::new();
    output.write_all(b"[")?;
    for item in items {
        encode(item, &mut element)?;
        output.write_all(&element)?;
        element.clear();
        element.extend_from_slice(separator);
    }
    Ok(output.write_all(b"]")?)
}
