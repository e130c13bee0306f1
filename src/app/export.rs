//! Exporting a session.

use super::Analysis;
use crate::export::{Export, Format, har, html, json, otlp, text};
use crate::progress::Progress;
use anyhow::Result;
use std::io::{BufWriter, Write};

pub fn write(
    analysis: &Analysis,
    export: &Export<'_>,
    format: Format,
    output: impl Write,
    progress: &Progress,
) -> Result<()> {
    let mut output = BufWriter::with_capacity(256 << 10, output);
    match format {
        Format::Json => json::write(export, &mut output, progress)?,
        Format::Text => text::write(export, &mut output, progress)?,
        Format::Html => html::write(export, analysis.findings()?, &mut output, progress)?,
        Format::Har => har::write(export, &mut output)?,
        Format::Otlp => otlp::write(export, &mut output)?,
    }
    Ok(output.flush()?)
}
