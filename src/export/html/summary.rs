//! The part of the page that needs no script, and the places that the script fills.

use super::{Export, class};
use crate::analysis::check::{Finding, Findings};
use crate::analysis::stats::Stats;
use crate::text::{self, units};
use crate::view;
use crate::view::Line;
use crate::view::state;
use maud::{Markup, html};

const TOOL_LIMIT: usize = 200;

fn toned(line: &Line) -> Markup {
    html! { @for (tone, words) in line.spans() { span class=(class(tone)) { (words) } } }
}

pub fn body(export: &Export<'_>, findings: &Findings) -> Markup {
    let session = export.session;
    let stats = Stats::of_calls(
        session,
        export.frames.len(),
        export.calls.iter().map(|&call| (call, &session[call])),
        export.timing,
    );
    html! {
        header {
            h1 { (text::safe(&session.start.label)) }
            nav { a href="#findings" { "Findings" } a href="#tools" { "Tools" } a href="#waterfall" { "Waterfall" } a href="#frames" { "Frames" } }
        }
        (overview(export, &stats))
        section #findings {
            h2 { "Findings" }
            @if findings.findings.is_empty() { p.good { "No findings." } }
            @for found in &findings.findings { (finding(found)) }
        }
        section #tools { h2 { "Tools" } (tools(&stats)) }
        section #waterfall { h2 { "Waterfall" } p.axis.dim {} div.rows {} div.pager {} }
        section #frames {
            h2 { "Frames" }
            div.tools {
                input #search type="search" placeholder="Search the frames" aria-label="Search the frames";
                label { input #problems type="checkbox"; " Problems only" }
            }
            noscript { p { "The waterfall and the frames need JavaScript." } }
            div.rows {}
            div.pager {}
        }
        footer.dim { "Exported by mcpsnoop " (env!("CARGO_PKG_VERSION")) ". This page loads nothing and sends nothing." }
    }
}

fn overview(export: &Export<'_>, stats: &Stats) -> Markup {
    let (session, overview) = (export.session, &stats.overview);
    let names = |names: &[String]| {
        Line::from(if names.is_empty() { "unknown".to_owned() } else { text::some_of(names, 6) })
    };
    let of_all = if stats.frames < session.frame_count() {
        format!(" of {}", units::grouped(session.frame_count() as u64))
    } else {
        String::new()
    };
    let dropped = if stats.dropped > 0 {
        format!(", and {} not recorded", units::grouped(stats.dropped))
    } else {
        String::new()
    };
    let facts = [
        ("Client", names(&overview.clients)),
        ("Server", names(&overview.servers)),
        ("Protocol", format!("{} over {}", names(&overview.revisions), overview.transport).into()),
        (
            "Runs",
            session.start.target.clone().unwrap_or_else(|| shell_words::join(&session.start.command)).into(),
        ),
        (
            "Started",
            format!(
                "{}, {} long",
                units::wall(session.start.wall).with_timezone(&chrono::Local).format("%Y-%m-%d %H:%M:%S %:z"),
                units::duration(session.length())
            )
            .into(),
        ),
        ("Ended", state::in_full(session)),
        ("Calls", view::stats::outcomes(&stats.calls)),
        ("Frames", format!("{}{of_all}{dropped}", units::grouped(stats.frames as u64)).into()),
    ];
    let comments = overview.comments.iter().map(|comment| ("Comment", Line::from(comment)));
    html! { dl { @for (name, value) in facts.into_iter().chain(comments).filter(|fact| fact.1.width() > 0) { dt { (name) } dd { (toned(&value)) } } } }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        article class={"finding " (class(view::findings::tone(finding)))} {
            h3 {
                (finding.rule)
                small { (finding.signal.name()) " · " (finding.side.name()) @if finding.count > 1 { " · ×" (finding.count) } }
                small { @for number in finding.frames.iter().take(8) { a href={"#frame-" (number)} { "#" (number) } " " } }
            }
            p { (text::safe(&finding.message)) }
            p { b { "Fix: " } @for (index, part) in finding.fix.split('`').enumerate() { @if index % 2 == 0 { (part) } @else { code { (part) } } } }
        }
    }
}

fn tools(stats: &Stats) -> Markup {
    html! {
        @if stats.tools.is_empty() { p.dim { "No tools were listed or called." } } @else {
            table {
                tr { @for title in ["Tool", "Calls", "Errors", "p50", "p95", "Max", "Results", "Definition"] { th { (title) } } }
                @for tool in stats.tools.iter().take(TOOL_LIMIT) {
                    @let group = &tool.group;
                    tr.dim[group.calls == 0] {
                        td { (text::safe(&text::excerpt(&group.name, 200))) }
                        td { (group.calls) }
                        td.error[group.errors > 0] { (group.errors) }
                        @for time in [group.p50, group.p95, group.max] { td { (time.map_or("–".to_owned(), units::duration)) } }
                        td { (units::size(group.result_bytes)) }
                        td { (tool.definition_bytes.map_or("–".to_owned(), |bytes| units::size(bytes as u64))) }
                    }
                }
            }
            @if stats.tools.len() > TOOL_LIMIT { p.dim { "and " (stats.tools.len() - TOOL_LIMIT) " more" } }
        }
    }
}
