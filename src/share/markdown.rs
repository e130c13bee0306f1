//! A summary of a copy in Markdown, to paste into a bug report.

use crate::analysis::check::{Finding, Findings};
use crate::analysis::stats::Overview;
use crate::session::Session;
use crate::text;
use std::path::Path;

const FINDING_LIMIT: usize = 8;
const COMMENT_LIMIT: usize = 4;
/// The most clients, servers or revisions that are named.
const NAME_LIMIT: usize = 4;
const CODE_SPAN_LIMIT: usize = 400;

pub fn summary(copy: &Session, findings: &Findings) -> Vec<String> {
    let overview = Overview::of(copy);
    let mut lines = vec![
        format!("- **Client:** {}", list_names(&overview.clients)),
        format!("- **Server:** {}", list_names(&overview.servers)),
        format!("- **Revision:** {} over {}", list_names(&overview.revisions), overview.transport),
        format!("- **Ended:** {}", code_span(&overview.ended)),
    ];
    for comment in overview.comments.iter().take(COMMENT_LIMIT) {
        lines.push(format!("- **Comment:** {}", code_span(&comment.replace('\n', " "))));
    }
    match findings.findings.len() {
        0 => lines.push("- **Findings:** none".to_owned()),
        count => lines.push(format!("- **Findings:** {count}")),
    }
    for finding in findings.findings.iter().take(FINDING_LIMIT) {
        lines.push(finding_line(finding));
    }
    lines
}

/// Tells the reader how to open the attachment. The report is public, so it names no folder.
pub fn attachment_line(path: Option<&Path>) -> String {
    let name = path.and_then(Path::file_name).map_or("FILE".into(), |name| name.to_string_lossy());
    let command = code_span(&format!("mcpsnoop open {}", shell_words::quote(&name)));
    format!("- **Capture:** attached; {command} reads it (mcpsnoop {})", env!("CARGO_PKG_VERSION"))
}

fn finding_line(finding: &Finding) -> String {
    let side = finding.side.name();
    let place = match finding.frames.first() {
        Some(frame) => format!("{side}, frame {frame}"),
        None => side.to_owned(),
    };
    format!("  - {} ({place}): {}", finding.rule, code_span(&finding.message))
}

fn list_names(names: &[String]) -> String {
    if names.is_empty() {
        return "unknown".to_owned();
    }
    text::some_of(names.iter().map(|name| code_span(name)), NAME_LIMIT)
}

/// In a code span, captured text cannot become a link, a mention or markup.
fn code_span(text: &str) -> String {
    format!("`{}`", text::excerpt(text, CODE_SPAN_LIMIT).replace('`', "'"))
}
