//! The report of a probe as a page of text.

use super::{Line, Page, Tone, findings};
use crate::analysis::Verdict;
use crate::analysis::probe::{Offer, Opened, Outlook, Report, State, Visit};
use crate::text::units;
use indexmap::{IndexMap, IndexSet};
use std::cmp::Reverse;

pub fn report(report: &Report, verdict: &Verdict, page: &mut Page) {
    page.line(findings::headline(&report.findings, verdict));
    if let Some(offer) = &report.offer {
        describe_offer(offer, page);
    }
    for visit in &report.sessions {
        page.field(&visit.asked, opening(visit));
    }
    let tried: IndexSet<_> =
        report.sessions.iter().flat_map(|visit| &visit.tried).map(String::as_str).collect();
    if !tried.is_empty() {
        page.field("tried", Vec::from_iter(tried).join(", "));
    }
    for finding in &report.findings.findings {
        page.gap();
        page.hanging(2, findings::title(finding).and(Tone::Dim, format!(" of {}", finding.sessions[0])));
        findings::explain(finding, page);
    }
    describe_clients(&report.clients, page);
    findings::list_unchecked(&report.findings, page);
}

fn describe_offer(offer: &Offer, page: &mut Page) {
    page.field("server", Line::of(Tone::Strong, offer.server.as_deref().unwrap_or("(no name)")));
    let mut counts = vec![units::count(offer.tools, "tool")];
    for (count, noun) in
        [(offer.prompts, "prompt"), (offer.resources, "resource"), (offer.templates, "template")]
    {
        if count > 0 {
            counts.push(units::count(count, noun));
        }
    }
    let cost = units::count(offer.tokens, "token");
    page.field(
        "offers",
        format!("{}; its tools and instructions take {cost} of each prompt", counts.join(", ")),
    );
}

/// `opened in 312ms  session 0123456789ab`.
fn opening(visit: &Visit) -> Line {
    let time = units::duration(visit.start);
    let line = match (visit.opened, &visit.revision) {
        (_, Some(revision)) if *revision != visit.asked => {
            Line::of(Tone::Good, format!("opened on {revision} in {time}"))
        }
        (Opened::Yes, _) => Line::of(Tone::Good, format!("opened in {time}")),
        (Opened::Refused, _) => Line::of(Tone::Plain, "not opened: the request was refused"),
        (Opened::Failed, _) => Line::of(Tone::Warning, "not opened: the request failed"),
        (Opened::Unanswered, _) => Line::of(Tone::Warning, format!("not opened: no answer in {time}")),
        (Opened::Ended, _) => Line::of(Tone::Warning, "not opened: the server ended"),
    };
    line.and(Tone::Dim, format!("  session {}", visit.id))
}

/// Clients that fare alike share an entry, and the worst come first.
fn describe_clients(clients: &[Outlook], page: &mut Page) {
    let mut alike: IndexMap<_, Vec<_>> = IndexMap::new();
    for client in clients {
        alike.entry((client.state, &client.reasons)).or_default().push(client.title);
    }
    alike.sort_by_key(|(state, reasons), _| (Reverse(*state), reasons.is_empty()));
    if !alike.is_empty() {
        page.heading("Clients");
    }
    for ((state, reasons), titles) in alike {
        let state = match state {
            State::Works => Line::of(Tone::Good, "  works        "),
            State::MayFail => Line::of(Tone::Warning, "  may fail     "),
            State::LosesTools => Line::of(Tone::Warning, "  loses tools  "),
            State::Fails => Line::of(Tone::Error, "  fails        "),
        };
        let indent = state.width();
        page.hanging(indent, state.and(Tone::Strong, titles.join(", ")));
        for reason in reasons {
            page.hanging(indent + 2, Line::default().spaces(indent).and(Tone::Plain, format!("- {reason}")));
        }
    }
}
