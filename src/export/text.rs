//! The session's overview, then each frame in full.

use super::Export;
use crate::analysis::stats::Overview;
use crate::progress::Progress;
use crate::view;
use crate::view::Page;
use crate::view::detail::{self, Content};
use crate::view::row::Row;
use anyhow::Result;
use std::io::Write;

pub fn write(
    &Export { session, timing, ref frames, .. }: &Export<'_>,
    output: &mut impl Write,
    progress: &Progress,
) -> Result<()> {
    let (mut page, mut payloads) = (Page::new(usize::MAX), session.payloads());
    view::overview::describe(&Overview::of(session), session, &mut page);
    page.lines.drain(..).try_for_each(|line| writeln!(output, "{line}"))?;
    for (index, &frame) in frames.iter().enumerate() {
        progress.turn(index);
        detail::head(Row { session, frame, timing }, &mut payloads, &mut page)?;
        let content = Content::in_full(&mut payloads, frame)?;
        writeln!(output)?;
        page.lines.drain(..).chain(content.lines()).try_for_each(|line| writeln!(output, "{line}"))?;
    }
    Ok(())
}
