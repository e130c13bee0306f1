//! The top of the page: what the reporter said, how far the session got, and what went wrong.

use super::fix;
use super::style::{class, with_code_spans};
use crate::analysis::check::{Fault, Finding, Findings, Story};
use crate::export::Export;
use crate::protocol::Symbol;
use crate::session::{Call, FrameId};
use crate::text::{self, units};
use crate::view;
use maud::{Markup, html};

const FRAME_LINK_LIMIT: usize = 6;

/// `findings` are those of `all` that concern the page.
pub fn render(export: &Export<'_>, all: &Findings, findings: &[&Finding]) -> Markup {
    let is_part = export.frames.len() < export.session.frame_count();
    html! {
        @if is_part {
            p.warning #part {
                "This page has " (units::grouped(export.frames.len() as u64)) " of the session's "
                (units::count(export.session.frame_count(), "frame")) ". Only \"How far it got\" is about all of them."
            }
        }
        @for comment in export.session.comments() {
            (comment_card(comment, findings))
        }
        @for story in &all.stories {
            (story_card(export, story))
        }
        section #findings {
            h2 {
                @if findings.is_empty() { "No findings" } @else { (units::count(findings.len(), "finding")) }
                @if is_part { " in these frames" }
            }
            @if findings.len() < all.findings.len() {
                @let others = units::count(all.findings.len() - findings.len(), "other finding");
                p.dim { "The frames that were left out of this page have " (others) "." }
            }
            @for (index, finding) in findings.iter().enumerate() {
                (finding_card(export, finding, index))
            }
            @for unchecked in &all.unchecked {
                p.dim.note { "Not checked: " (text::safe(&view::findings::unchecked_line(unchecked))) }
            }
        }
    }
}

fn comment_card(comment: &str, findings: &[&Finding]) -> Markup {
    let has_problems = findings.iter().any(|finding| !finding.marked.is_empty());
    html! {
        blockquote.comment {
            p.label { "The reporter says" }
            @for line in comment.lines() { p { (text::safe(line)) } }
            p.links {
                @if has_problems { a href="#problems" { "Frames with problems" } }
                a href="#frames" { "All frames" }
            }
        }
    }
}

fn story_card(export: &Export<'_>, story: &Story) -> Markup {
    let session = export.session;
    let first_call = |is_wanted: fn(&Call) -> bool| {
        let (_, call) = session.calls().find(|(_, call)| is_wanted(call))?;
        Some(call.request)
    };
    let milestones = [
        ("Opening", first_call(|call| call.method.is_opening())),
        ("List of tools", first_call(|call| call.method == Symbol::TOOLS_LIST)),
        ("First tool call", first_call(|call| call.method == Symbol::TOOLS_CALL)),
        ("Last frame", session.frame_ids().last()),
    ];
    html! {
        section #story {
            h2 { "How far it got" }
            ol.steps {
                @for step in &story.steps { li { (text::safe(step)) } }
            }
            p { (text::safe(&view::story::end(story))) }
            p.links {
                @for (name, frame) in milestones {
                    @if let Some(frame) = frame.filter(|&frame| export.includes(frame)) {
                        @let number = session.number(frame);
                        a href={ "#frame-" (number) } { (name) " #" (number) }
                    }
                }
            }
        }
    }
}

fn finding_card(export: &Export<'_>, finding: &Finding, index: usize) -> Markup {
    let place = match finding.side {
        Fault::Client => "on the client's side",
        Fault::Server => "on the server's side",
        Fault::Capture => "in the recording",
    };
    html! {
        article id={ "finding-" (index + 1) } class={ "finding " (class(view::findings::tone(finding))) } {
            h3 {
                (finding.rule)
                small { (place) @if finding.count > 1 { ", " (units::grouped(finding.count as u64)) " times" } }
            }
            p { (with_code_spans(&text::safe(&finding.message))) }
            @for effect in &finding.effects {
                p.dim { (text::safe(&view::findings::effect_line(effect))) }
            }
            p { b { "Fix: " } (fix::render(&text::safe(&finding.fix))) }
            (frame_links(export, finding, index))
        }
    }
}

fn frame_links(export: &Export<'_>, finding: &Finding, index: usize) -> Markup {
    let frames = super::frames_of(finding);
    let shown: Vec<FrameId> = frames.iter().copied().filter(|&frame| export.includes(frame)).collect();
    let left_out = frames.len() - shown.len();
    html! {
        p.links {
            @for &frame in shown.iter().take(FRAME_LINK_LIMIT) {
                @let number = export.session.number(frame);
                a href={ "#frame-" (number) } { "Frame " (number) }
            }
            @if shown.len() > FRAME_LINK_LIMIT {
                a href={ "#frames-of-finding-" (index + 1) } { "All " (units::count(shown.len(), "frame")) }
            }
            @if left_out > 0 {
                span.dim { (units::count(left_out, "frame")) " not on this page" }
            }
        }
    }
}
