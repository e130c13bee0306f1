//! A session in other tools' formats. Each writer streams, and holds one frame or call at a time.

mod har;
mod html;
mod json;
pub mod otlp;
mod text;

use crate::analysis::check;
use crate::progress::Progress;
use crate::query::{Matcher, Query};
use crate::session::{CallId, FrameId, Session, Timing};
use anyhow::Result;
use std::io::{BufWriter, Write};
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
    pub fn of(session: &'a Session, query: &Query, timing: Timing) -> Result<Self> {
        let query = check::inform(query, session, timing)?;
        let frames = query.select(session, timing)?;
        let calls = Matcher::new(&query, session, timing).calls_in(&frames)?;
        Ok(Self { session, timing, frames, calls })
    }

    pub fn write(&self, format: Format, output: impl Write, progress: &Progress) -> Result<()> {
        let mut output = BufWriter::with_capacity(256 << 10, output);
        match format {
            Format::Json => json::write(self, &mut output, progress),
            Format::Text => text::write(self, &mut output, progress),
            Format::Html => html::write(self, &mut output, progress),
            Format::Har => har::write(self, &mut output),
            Format::Otlp => otlp::write(self, &mut output),
        }?;
        Ok(output.flush()?)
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
