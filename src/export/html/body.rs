//! The page's sections, in order. The scripts fill the last two.

use super::style::styled;
use super::{diagnosis, tools};
use crate::analysis::check::{Finding, Findings};
use crate::analysis::stats::Stats;
use crate::export::Export;
use crate::session::Session;
use crate::text::{self, units};
use crate::view::{self, Line, state};
use chrono::Local;
use maud::{Markup, html};

/// The most clients, servers or revisions that are named.
const NAME_LIMIT: usize = 6;

/// `findings` are those of `all` that concern the page.
pub fn render(export: &Export<'_>, all: &Findings, findings: &[&Finding]) -> Markup {
    let session = export.session;
    let calls = export.calls.iter().map(|&call| (call, &session[call]));
    let stats = Stats::of_calls(session, export.frames.len(), calls, export.timing);
    html! {
        (page_header(&session.start.label, &stats))
        main {
            (diagnosis::render(export, all, findings))
            section #session {
                h2 { "Session" }
                (overview(session, &stats))
            }
            section #tools {
                h2 { "Tools" }
                (tools::render(export, &stats))
            }
            div #traffic {
                (filters())
                (calls_section())
                (frames_section())
            }
        }
        footer.dim.note {
            "Exported by mcpsnoop " (env!("CARGO_PKG_VERSION"))
            ". This page loads nothing and sends nothing."
        }
    }
}

fn page_header(label: &str, stats: &Stats) -> Markup {
    html! {
        header {
            div {
                h1 { (text::safe(label)) }
                p.dim {
                    "A recording of MCP traffic between " (styled(&list_names(&stats.overview.clients, "a client")))
                    " and " (styled(&list_names(&stats.overview.servers, "a server"))) "."
                }
            }
            nav.links {
                a href="#findings" { "Findings" }
                a href="#tools" { "Tools" }
                a href="#calls" { "Calls" }
                a href="#frames" { "Frames" }
            }
        }
    }
}

fn filters() -> Markup {
    html! {
        div #filters role="search" {
            input #search type="search" placeholder="Search messages and headers" aria-label="Search";
            select #tool aria-label="Tool or method" { option value="" { "Any tool or method" } }
            select #status aria-label="Status" { option value="" { "Any status" } }
            label { input #problems type="checkbox"; " Problems only" }
            button #clear type="button" hidden { "Show all" }
        }
        noscript { p { "The calls and the frames need JavaScript." } }
    }
}

fn calls_section() -> Markup {
    let sortable = |key: &str, title: &str| html! { button type="button" data-sort=(key) { (title) } };
    html! {
        section #calls {
            h2 { "Calls" }
            table {
                thead {
                    tr {
                        th.number { (sortable("start", "Request")) }
                        th.name { (sortable("name", "Tool or method")) }
                        th.status { (sortable("status", "Status")) }
                        th.amount.number { (sortable("duration", "Duration")) }
                        th.amount.number { "Response" }
                        th.wide { "Timeline " span.axis {} }
                    }
                }
                tbody.rows {}
            }
            (pager())
        }
    }
}

fn frames_section() -> Markup {
    const COLUMNS: [&str; 9] =
        ["#", "Time", "", "Tool or method", "Id", "Duration", "Status", "Size", "Summary"];

    html! {
        section #frames {
            h2 { "Frames" }
            p.dim.note { "A frame is a message, a line of stderr or an event. → is from the client, and ← from the server." }
            div.row.headings {
                @for title in COLUMNS { span { (title) } }
            }
            div.rows {}
            (pager())
        }
    }
}

fn pager() -> Markup {
    html! {
        div.pager {
            button.previous type="button" { "Previous" }
            button.next type="button" { "Next" }
            span.count.dim role="status" {}
        }
    }
}

fn overview(session: &Session, stats: &Stats) -> Markup {
    let overview = &stats.overview;
    let protocol = format!("{} over {}", list_names(&overview.revisions, "unknown"), overview.transport);
    let (address_name, address) = match &session.start.target {
        Some(url) => ("URL", url.clone()),
        None => ("Command", shell_words::join(&session.start.command)),
    };
    let mut facts = vec![
        ("Client", list_names(&overview.clients, "unknown")),
        ("Server", list_names(&overview.servers, "unknown")),
        ("Protocol", Line::from(protocol)),
        (address_name, Line::from(address)),
        ("Started", Line::from(start_and_length(session))),
        ("Ended", state::in_full(session)),
        ("Calls", view::stats::outcomes(&stats.calls)),
        ("Frames", Line::from(frame_counts(session, stats))),
    ];
    facts.retain(|(_, value)| value.width() > 0);
    html! {
        dl {
            @for (name, value) in facts {
                dt { (name) }
                dd { (styled(&value)) }
            }
        }
    }
}

fn list_names(names: &[String], otherwise: &str) -> Line {
    if names.is_empty() { Line::from(otherwise) } else { Line::from(text::some_of(names, NAME_LIMIT)) }
}

fn start_and_length(session: &Session) -> String {
    let start = units::wall(session.start.wall).with_timezone(&Local);
    format!("{}, {} long", start.format("%Y-%m-%d %H:%M:%S %:z"), units::duration(session.length()))
}

fn frame_counts(session: &Session, stats: &Stats) -> String {
    let mut counts = units::grouped(stats.frames as u64);
    if stats.frames < session.frame_count() {
        counts += &format!(" of {}", units::grouped(session.frame_count() as u64));
    }
    if stats.dropped > 0 {
        counts += &format!(", and {} not recorded", units::grouped(stats.dropped));
    }
    counts
}
