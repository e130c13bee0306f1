//! One HTML page that needs no other file.
//!
//! Captured text reaches the page as escaped markup, or as JSON that the script only ever assigns
//! to `textContent`. The page's content security policy forbids everything else.

mod body;
mod diagnosis;
mod fix;
mod rows;
mod style;
#[cfg(test)]
mod tests;
mod tools;

use super::Export;
use crate::analysis::check::{Finding, Findings};
use crate::progress::Progress;
use crate::session::FrameId;
use crate::store::random_hex;
use crate::text;
use anyhow::Result;
use foldhash::HashMap;
use indexmap::IndexSet;
use maud::{Markup, PreEscaped, html};
use rows::{CallRow, FrameRow};
use serde::Serialize;
use std::io::Write;

const STYLE_SHEET: PreEscaped<&str> = PreEscaped(include_str!("page.css"));
const SCRIPT: PreEscaped<&str> = PreEscaped(concat!(
    include_str!("elements.js"),
    include_str!("tree.js"),
    include_str!("lists.js"),
    include_str!("page.js"),
));

pub fn write(
    export: &Export<'_>,
    findings: &Findings,
    output: &mut impl Write,
    progress: &Progress,
) -> Result<()> {
    let session = export.session;
    let nonce = random_hex::<16>();
    let relevant: Vec<_> = findings.findings.iter().filter(|finding| is_relevant(export, finding)).collect();

    let head = head(&session.start.label, &nonce).into_string();
    let body = body::render(export, findings, &relevant).into_string();
    writeln!(output, "<!DOCTYPE html>\n<html lang=\"en\"><head>{head}</head><body>{body}")?;

    for &call in &export.calls {
        write_data(output, "call", &CallRow::new(session, call, export.timing))?;
    }
    let mut findings_by_frame = HashMap::<FrameId, Vec<usize>>::default();
    for (index, finding) in relevant.iter().enumerate() {
        for frame in frames_of(finding) {
            findings_by_frame.entry(frame).or_default().push(index + 1);
        }
    }
    let mut payloads = session.payloads();
    for (index, &frame) in export.frames.iter().enumerate() {
        progress.tick(index);
        let findings = findings_by_frame.remove(&frame).unwrap_or_default();
        write_data(output, "frame", &FrameRow::new(&mut payloads, frame, export.timing, findings)?)?;
    }

    let script = html! { script nonce=(nonce) { (SCRIPT) } };
    writeln!(output, "{}</body></html>", script.into_string())?;
    Ok(())
}

/// True if the finding is about the whole session, or about a frame on the page.
fn is_relevant(export: &Export<'_>, finding: &Finding) -> bool {
    finding.marked.is_empty() || frames_of(finding).iter().any(|&frame| export.includes(frame))
}

/// The finding's own frames, and then those of its effects.
fn frames_of(finding: &Finding) -> IndexSet<FrameId> {
    finding.with_effects().flat_map(|finding| finding.marked.iter().copied()).collect()
}

fn head(label: &str, nonce: &str) -> Markup {
    let policy = format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; \
         style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'"
    );
    html! {
        meta charset="utf-8";
        meta http-equiv="Content-Security-Policy" content=(policy);
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (text::safe(label)) " · mcpsnoop" }
        style nonce=(nonce) { (STYLE_SHEET) }
    }
}

/// Writes a row for the script to read.
fn write_data(output: &mut impl Write, class: &str, row: &impl Serialize) -> Result<()> {
    // Without `<`, no captured text can close the element.
    let json = serde_json::to_string(row)?.replace('<', "\\u003c");
    writeln!(output, r#"<script type="application/json" class="{class}">{json}</script>"#)?;
    Ok(())
}
