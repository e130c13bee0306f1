//! Findings as text.

use super::{Line, Page, Tone, story, verdict};
use crate::analysis::Verdict;
use crate::analysis::check::{Finding, Findings, Gate, Unchecked};
use crate::text::{self, units};
use indexmap::IndexSet;

const FRAMES_SHOWN: usize = 6;
const SESSIONS_SHOWN: usize = 2;
const RULES_SHOWN: usize = 5;

pub fn tone(finding: &Finding) -> Tone {
    if Gate::default().fails(finding) { Tone::Error } else { Tone::Warning }
}

/// `call-hung  pending, server  ×2  frames 3, 5`.
pub fn title(finding: &Finding) -> Line {
    let mut line = Line::of(tone(finding), finding.rule);
    line.push(Tone::Plain, format!("  {}, {}", finding.signal.name(), finding.side.name()));
    if finding.count > 1 {
        line.push(Tone::Strong, format!("  ×{}", units::grouped(finding.count as u64)));
    }
    if !finding.frames.is_empty() {
        line.push(Tone::Dim, format!("  {}", frame_list(&finding.frames)));
    }
    line
}

fn frame_list(numbers: &[u64]) -> String {
    if let [only] = numbers {
        return format!("frame {only}");
    }
    let shown = text::some_of(numbers.iter().take(FRAMES_SHOWN), FRAMES_SHOWN);
    let ellipsis = if numbers.len() > FRAMES_SHOWN { ", …" } else { "" };
    format!("frames {shown}{ellipsis}")
}

/// `Effect (pending ×2): tide (id 2) has had no answer for 5s.`
pub fn effect_line(effect: &Finding) -> String {
    let mut kind = effect.signal.name();
    if effect.count > 1 {
        kind += &format!(" ×{}", units::grouped(effect.count as u64));
    }
    format!("Effect ({kind}): {}", effect.message)
}

pub fn unchecked_line(unchecked: &Unchecked) -> String {
    format!("{}: {}", unchecked.what, unchecked.why)
}

pub fn describe(finding: &Finding, page: &mut Page) {
    page.hanging(2, title(finding));
    explain(finding, page);
}

/// `In tides (session 0123456789ab) and 2 more.`
fn whereabouts(finding: &Finding, findings: &Findings) -> String {
    let name = |id: &String| {
        let story = findings.stories.iter().find(|story| story.session == *id);
        format!("{} (session {id})", story.map_or("", |story| &story.label))
    };
    let named = finding.sessions.iter().take(SESSIONS_SHOWN).map(name);
    let unnamed = finding.sessions.iter().skip(SESSIONS_SHOWN).cloned();
    format!("In {}.", text::some_of(named.chain(unnamed), SESSIONS_SHOWN))
}

pub fn explain(finding: &Finding, page: &mut Page) {
    page.line(format!("  {}", finding.message));
    for effect in &finding.effects {
        page.hanging(2, Line::of(Tone::Dim, format!("  {}", effect_line(effect))));
    }
    page.hanging(2, Line::of(Tone::Good, "  Fix: ").and(Tone::Plain, &finding.fix));
}

/// `3 findings: stray-output, call-hung`.
pub fn summary(findings: &Findings, verdict: &Verdict) -> Line {
    let headline = verdict::headline(verdict);
    if findings.findings.is_empty() || matches!(verdict, Verdict::CouldNotJudge { .. }) {
        return headline;
    }
    let names: IndexSet<_> = findings.findings.iter().map(|finding| finding.rule).collect();
    let ellipsis = if names.len() > RULES_SHOWN { ", …" } else { "" };
    let shown: Vec<_> = names.into_iter().take(RULES_SHOWN).collect();
    headline.and(Tone::Plain, format!(": {}{ellipsis}", shown.join(", ")))
}

/// The first line of a report.
pub fn headline(findings: &Findings, verdict: &Verdict) -> Line {
    let mut headline = summary(findings, verdict);
    if matches!(verdict, Verdict::Passed { has_warnings: true, .. }) {
        headline.push(Tone::Dim, "; the check passes, unless --fail-on asks for more");
    }
    headline
}

pub fn report(findings: &Findings, verdict: &Verdict, page: &mut Page) {
    page.line(headline(findings, verdict));
    details(findings, page);
}

/// All that follows the headline.
pub fn details(findings: &Findings, page: &mut Page) {
    story::tell(findings, page);
    for finding in &findings.findings {
        page.gap();
        page.hanging(2, title(finding));
        if findings.stories.len() > 1 {
            page.hanging(2, Line::of(Tone::Dim, format!("  {}", whereabouts(finding, findings))));
        }
        explain(finding, page);
    }
    list_unchecked(findings, page);
}

pub fn list_unchecked(findings: &Findings, page: &mut Page) {
    if !findings.unchecked.is_empty() {
        page.heading("Not checked");
    }
    for unchecked in &findings.unchecked {
        page.hanging(4, Line::of(Tone::Plain, format!("  {}", unchecked_line(unchecked))));
    }
}
