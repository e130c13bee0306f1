//! Findings as text.

use super::{Line, Page, Tone, verdict};
use crate::analysis::Verdict;
use crate::analysis::check::{Finding, Findings, Signal};
use crate::text::{self, units};
use indexmap::IndexSet;

pub fn tone(finding: &Finding) -> Tone {
    if Signal::FAILING.contains(&finding.signal) { Tone::Error } else { Tone::Warning }
}

pub fn title(finding: &Finding) -> Line {
    let count = if finding.count > 1 {
        format!("  ×{}", units::grouped(finding.count as u64))
    } else {
        String::new()
    };
    let frames = match finding.frames.len() {
        0 => String::new(),
        1 => format!("  frame {}", finding.frames[0]),
        _ => format!(
            "  frames {}{}",
            text::some_of(finding.frames.iter().take(6), 6),
            if finding.marked.len() > 6 { ", …" } else { "" }
        ),
    };
    let blame = format!("  {}, {}", finding.signal.name(), finding.side.name());
    Line::of(tone(finding), finding.rule)
        .and(Tone::Plain, blame)
        .and(Tone::Strong, count)
        .and(Tone::Dim, frames)
}

pub fn describe(finding: &Finding, page: &mut Page) {
    page.hanging(2, title(finding));
    page.line(format!("  {}", finding.message));
    page.hanging(2, Line::of(Tone::Good, "  Fix: ").and(Tone::Plain, &finding.fix));
}

/// `3 findings: stray-output, call-hung`.
pub fn summary(findings: &Findings, verdict: &Verdict) -> Line {
    let headline = verdict::headline(verdict);
    if findings.findings.is_empty() {
        return headline;
    }
    let names: IndexSet<_> = findings.findings.iter().map(|finding| finding.rule).collect();
    headline.and(Tone::Plain, format!(": {}", text::some_of(names, 5)))
}

pub fn report(findings: &Findings, verdict: &Verdict, page: &mut Page) {
    page.line(summary(findings, verdict));
    for finding in &findings.findings {
        page.gap();
        describe(finding, page);
    }
}
