//! The page of statistics, with a section for each session.

use crate::app::library::Library;
use crate::app::{Analysis, stats};
use crate::query::Query;
use crate::tui::context::{check_failure, read_failure};
use crate::tui::focus::{Coverage, session_name};
use crate::view::{Line, Page, Tone};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What a job needs to describe one session.
pub struct Section {
    heading: Option<String>,
    /// `None` if its file could not be opened.
    analysis: Option<Arc<Analysis>>,
    failure: Option<String>,
}

/// Returns `None` if one of the sessions cannot be shared with a job yet.
pub fn sections(coverage: &Coverage, library: &Library) -> Option<Vec<Section>> {
    let count = coverage.sessions().len();
    let mut sections = Vec::new();
    for (index, &key) in coverage.sessions().iter().enumerate() {
        let mut section = Section { heading: None, analysis: None, failure: library[key].failure.clone() };
        if library[key].loaded().is_some() {
            section.analysis = Some(library.analysis(key)?);
        }
        if coverage.is_several() {
            let name = session_name(library, key);
            section.heading = Some(format!("── Session {} of {count}: {name} ──", index + 1));
        }
        sections.push(section);
    }
    Some(sections)
}

pub fn page(sections: Vec<Section>, query: Query, width: usize, cancelled: &AtomicBool) -> Page {
    let request = stats::Request { query, count_tokens: false };
    let mut page = Page::new(width);
    // Each section is dropped when it is done, which lets its session grow again.
    for section in sections {
        if cancelled.load(Ordering::Relaxed) {
            break;
        }
        if let Some(heading) = &section.heading {
            page.gap();
            page.line(Line::of(Tone::Request, heading));
        }
        if let Some(failure) = &section.failure {
            page.line(read_failure(failure));
        }
        if let Some(analysis) = &section.analysis {
            describe(analysis, &request, &mut page);
        }
    }
    page
}

fn describe(analysis: &Analysis, request: &stats::Request, page: &mut Page) {
    let stats = match stats::run(analysis, request) {
        Ok(stats) => stats,
        Err(error) => return page.line(Line::of(Tone::Error, format!("{error:#}"))),
    };
    if let Some(Err(error)) = analysis.quick_findings() {
        page.line(check_failure(&format!("{error:#}")));
    }
    page.lines.extend(stats::page(analysis, &stats, page.width).lines);
}
