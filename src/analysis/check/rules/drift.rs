//! Tools that change, and features that are deprecated.

use crate::analysis::check::evidence::{Evidence, HttpExchange, ParsedMessage};
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::analysis::diff::{self, Change, Ignore, Sides};
use crate::json::Json;
use crate::protocol::{Revision, Symbol};
use crate::session::{FrameId, ItemKind, Kind, Side};
use crate::text;
use crate::text::words::{self, Run};
use anyhow::Result;
use serde_json::Value;
use std::borrow::Cow;

pub const RULES: &[Rule] = &[TOOL_CHANGED, BASELINE_DRIFT, DEPRECATED_FEATURE, DEPRECATED_TRANSPORT];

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

const BASELINE_DRIFT: Rule = Rule {
    name: "baseline-drift",
    signal: Signal::Drift,
    about: "A tool was added, removed or changed since the `--baseline` capture.",
    fix: "Look at the change with `mcpsnoop diff`; if it is wanted, record a new baseline.",
    check: Check::Session(baseline_drift),
};

fn baseline_drift(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(baseline) = &evidence.expectations.baseline else { return Ok(()) };
    let Some(old_listing) = baseline.catalog.listing(ItemKind::Tool) else { return Ok(()) };
    let Some(new_listing) = session.catalog.listing(ItemKind::Tool) else { return Ok(()) };

    let command = format!("mcpsnoop diff {} {}", baseline.command_name(), session.command_name());
    let fix = format!("Look at the change with `{command}`; if it is wanted, record a new baseline.");
    let mut report = |name: &str, frame: FrameId, message: String| {
        reporter.add(Side::Server, name, [frame], || Wording::with_fix(message, fix.clone()));
    };

    for (name, tool) in session.catalog.items(ItemKind::Tool) {
        if let Some(old) = baseline.catalog.get(ItemKind::Tool, name) {
            if let Some(changes) = describe_changes(name, old.definition.json(), tool.definition.json()) {
                report(name, tool.listed_in, format!("{name} differs from the baseline: {changes}"));
            }
        } else if old_listing.is_whole() {
            report(name, tool.listed_in, format!("{name} is not in the baseline."));
        }
    }
    for (name, _) in baseline.catalog.items(ItemKind::Tool) {
        let is_listed = session.catalog.get(ItemKind::Tool, name).is_some_and(|tool| !tool.withdrawn);
        if !is_listed && new_listing.is_whole() {
            let message = format!("{name} is in the baseline, and is no longer listed.");
            report(name, new_listing.last_page, message);
        }
    }
    Ok(())
}

/// `None` if two definitions of a tool mean the same.
fn describe_changes(name: &str, before: Json<'_>, after: Json<'_>) -> Option<String> {
    let changes = diff::of_definition(name, Sides { before, after }, &Ignore::default());
    if changes.is_empty() {
        return None;
    }
    let descriptions: Vec<_> = changes.into_iter().map(describe_change).collect();
    Some(descriptions.join("; "))
}

fn describe_change(change: Change) -> String {
    if !change.summary.is_empty() {
        return change.summary;
    }
    if let Some(detail) = change.details.first()
        && let Some(Value::String(before)) = &detail.before
        && let Some(Value::String(after)) = &detail.after
    {
        let marked: String = words::compare(before, after).iter().map(Run::to_string).collect();
        return format!("{} is now {}", detail.path, text::excerpt(&text::safe(&marked), 400));
    }
    text::some_of(change.details.iter().map(|detail| &detail.path), 3)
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
