//! Tools that change, and features that are deprecated.

use crate::analysis::check::evidence::{Evidence, HttpExchange, ParsedMessage};
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::analysis::toolset::{ChangeKind, describe_changes, hints};
use crate::protocol::{Revision, Symbol};
use crate::session::{FrameId, ItemKind, Kind, Side};
use anyhow::Result;
use std::borrow::Cow;

pub const RULES: &[Rule] =
    &[TOOL_CHANGED, BASELINE_DRIFT, ANNOTATIONS_LOOSENED, DEPRECATED_FEATURE, DEPRECATED_TRANSPORT];

const TOOL_CHANGED: Rule = Rule {
    name: "tool-changed",
    signal: Signal::Drift,
    about: "A tool's definition changes within the session.",
    fix: "Read the change before trusting the tool again; the user approved the earlier definition.",
    check: Check::Session(tool_changed),
};

fn tool_changed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for (name, listings) in evidence.tools.iter() {
        for (before, after) in listings.iter().zip(&listings[1..]) {
            // Two tools of one name in one page are left to `tool-name-repeated`.
            if before.page == after.page {
                continue;
            }
            if let Some(changes) = describe_changes(name, before.definition.json(), after.definition.json()) {
                reporter.add(Side::Server, name, [before.page.frame, after.page.frame], || {
                    format!("{name} changed during the session: {changes}")
                });
            }
        }
    }
    Ok(())
}

pub const BASELINE_DRIFT: Rule = Rule {
    name: "baseline-drift",
    signal: Signal::Drift,
    about: "A tool was added, removed or changed since the baseline.",
    fix: "Read the change. If it is wanted, accept it with `mcpsnoop baseline`, or record a new baseline.",
    check: Check::Session(baseline_drift),
};

fn baseline_drift(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let Some(baseline) = evidence.expectations.baseline.as_ref() else { return Ok(()) };
    let fix = baseline.advice(&evidence.session.command_name());
    for change in &evidence.baseline_changes {
        let name = &change.tool;
        let message = match change.kind {
            ChangeKind::Added => format!("{name} is not in the baseline."),
            ChangeKind::Removed => format!("{name} is in the baseline, and is no longer listed."),
            ChangeKind::Changed => {
                format!("{name} differs from the baseline: {}", change.details.as_deref().unwrap_or(""))
            }
        };
        let frame = listing_of(evidence, name);
        reporter.add(Side::Server, name, frame, || Wording::with_fix(message, fix.clone()));
    }
    Ok(())
}

/// The page that lists a tool, or else the last page.
fn listing_of(evidence: &Evidence<'_>, tool: &str) -> Option<FrameId> {
    let catalog = &evidence.session.catalog;
    match catalog.get(ItemKind::Tool, tool) {
        Some(item) if !item.withdrawn => Some(item.listed_in),
        _ => catalog.listing(ItemKind::Tool).map(|listing| listing.last_page),
    }
}

pub const ANNOTATIONS_LOOSENED: Rule = Rule {
    name: "annotations-loosened",
    signal: Signal::Loosened,
    about: "A tool's hints claim less risk than in the baseline, or than earlier in the session: it is now \
            read-only, not destructive, idempotent or closed-world, or a hint is no longer a boolean.",
    fix: "Make sure that the new claim is true. A client may now call the tool without asking the user.",
    check: Check::Session(annotations_loosened),
};

fn annotations_loosened(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for change in evidence.baseline_changes.iter().filter(|change| !change.loosened.is_empty()) {
        let name = &change.tool;
        reporter.add(Side::Server, name, listing_of(evidence, name), || {
            format!("{name} claims less risk than in the baseline: {}.", change.loosened.join(", "))
        });
    }
    for (name, listings) in evidence.tools.iter() {
        for [before, after] in listings.array_windows() {
            if before.page == after.page || before.definition.json() == after.definition.json() {
                continue;
            }
            let claims = hints::loosened(before.definition.json(), after.definition.json());
            if !claims.is_empty() {
                reporter.add(Side::Server, name, [before.page.frame, after.page.frame], || {
                    format!("{name} claims less risk than earlier in the session: {}.", claims.join(", "))
                });
            }
        }
    }
    Ok(())
}

const DEPRECATED_FEATURE: Rule = Rule {
    name: "deprecated-feature",
    signal: Signal::Deprecated,
    about: "A side uses roots, sampling, logging or a removed method (2026-07-28), or `includeContext` \
            (from 2025-11-25).",
    fix: "Pass directories as arguments, call a model's API directly, log to stderr, and subscribe with \
          `subscriptions/listen`.",
    check: Check::Message(deprecated_feature),
};

fn deprecated_feature(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(feature) = deprecated_feature_in(message) else { return };
    reporter.add(message.from, &feature, [message.frame], || {
        let side = message.from.name();
        let revision = message.revision.map_or("", Revision::name);
        format!("The {side} uses {feature}, which is deprecated or removed on {revision}.")
    });
}

fn deprecated_feature_in<'a>(message: &ParsedMessage<'a>) -> Option<Cow<'a, str>> {
    const DEPRECATED_METHODS: [Symbol; 6] = [
        Symbol::LOG_MESSAGE,
        Symbol::PING,
        Symbol::SET_LEVEL,
        Symbol::SUBSCRIBE,
        Symbol::UNSUBSCRIBE,
        Symbol::ROOTS_CHANGED,
    ];

    let method = message.method?;
    if method == Symbol::SAMPLING && message.is_at_least(Revision::Nov2025) {
        let context = message.params?.str_at(&["includeContext"]);
        if context.is_some_and(|context| context != "none") {
            return Some("includeContext".into());
        }
    }
    if !message.is_modern() {
        return None;
    }
    if message.kind == Kind::Response {
        let requests = message.result?.get("inputRequests")?;
        let mut methods = requests.members().filter_map(|(_, request)| request.str_at(&["method"]));
        return methods.find(|method| method == "roots/list" || method == "sampling/createMessage");
    }
    DEPRECATED_METHODS.contains(&method).then(|| message.method_name().into())
}

const DEPRECATED_TRANSPORT: Rule = Rule {
    name: "deprecated-transport",
    signal: Signal::Deprecated,
    about: "The session uses HTTP+SSE.",
    fix: "Move to streamable HTTP.",
    check: Check::Exchange(deprecated_transport),
};

fn deprecated_transport(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if exchange.is_legacy_sse && exchange.method == Some(Symbol::GET) {
        reporter.add(
            Side::Server,
            (),
            [exchange.frames[0]],
            || "The session uses the HTTP+SSE transport, which has been deprecated since 2025-03-26.",
        );
    }
}
