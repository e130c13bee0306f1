//! The session's overview, then each frame in full.

use super::Export;
use crate::analysis::stats::Overview;
use crate::progress::Progress;
use crate::view::detail::{self, Content};
use crate::view::row::Row;
use crate::view::{Line, Page, overview};
use anyhow::Result;
use std::io::Write;

pub fn write(export: &Export<'_>, output: &mut impl Write, progress: &Progress) -> Result<()> {
    let session = export.session;
    let mut payloads = session.payloads();
    let mut page = Page::new(usize::MAX);

    overview::describe(&Overview::of(session), session, &mut page);
    write_lines(output, page.lines.drain(..))?;

    for (index, &frame) in export.frames.iter().enumerate() {
        progress.tick(index);
        let row = Row { session, frame, timing: export.timing };
        detail::head(row, &mut payloads, &mut page)?;
        let content = Content::in_full(&mut payloads, frame)?;
        writeln!(output)?;
        write_lines(output, page.lines.drain(..))?;
        write_lines(output, content.lines())?;
    }
    Ok(())
}

fn write_lines(output: &mut impl Write, lines: impl Iterator<Item = Line>) -> Result<()> {
    for line in lines {
        writeln!(output, "{line}")?;
    }
    Ok(())
}
