//! Findings as text.

use super::{Finding, Findings, Signal};
use crate::text::{self, units};
use crate::view::{Line, Page, Tone};

impl Finding {
    pub fn tone(&self) -> Tone {
        if Signal::FAILING.contains(&self.signal) { Tone::Error } else { Tone::Warning }
    }

    pub fn title(&self) -> Line {
        let count =
            if self.count > 1 { format!("  ×{}", units::grouped(self.count as u64)) } else { String::new() };
        let frames = match self.frames.len() {
            0 => String::new(),
            1 => format!("  frame {}", self.frames[0]),
            _ => format!(
                "  frames {}{}",
                text::some_of(self.frames.iter().take(6), 6),
                if self.marked.len() > 6 { ", …" } else { "" }
            ),
        };
        let blame = format!("  {}, {}", self.signal.name(), self.side.name());
        Line::of(self.tone(), self.rule)
            .and(Tone::Plain, blame)
            .and(Tone::Strong, count)
            .and(Tone::Dim, frames)
    }

    pub fn describe(&self, page: &mut Page) {
        page.hanging(2, self.title());
        page.line(format!("  {}", self.message));
        page.hanging(2, Line::of(Tone::Good, "  Fix: ").and(Tone::Plain, self.fix));
    }
}

impl Findings {
    /// `3 findings: stray-output, call-hung ×2`.
    pub fn summary(&self) -> Line {
        let Some(gravest) = self.findings.first() else { return Line::of(Tone::Good, "no findings") };
        let names: indexmap::IndexSet<_> = self.findings.iter().map(|finding| finding.rule).collect();
        Line::of(gravest.tone(), units::count(self.findings.len(), "finding"))
            .and(Tone::Plain, format!(": {}", text::some_of(names, 5)))
    }

    pub fn describe(&self, page: &mut Page) {
        page.line(self.summary());
        for finding in &self.findings {
            page.gap();
            finding.describe(page);
        }
    }
}
