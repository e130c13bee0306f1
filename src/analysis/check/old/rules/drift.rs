use super::prelude::*;
use crate::analysis::diff::{self, Change, Ignore, Sides};
use crate::session::ItemKind;
use crate::text::words::{self, Run};

pub const RULES: &[Rule] = &[
    Rule {
        name: "tool-changed",
        signal: Signal::Drift,
        about: "A tool's definition changes within the session.",
        fix: "Read the change before trusting the tool again; the user approved the earlier definition.",
        check: Check::Session(|evidence, sink| {
            for (name, listings) in &evidence.listings {
                for pair in listings.windows(2).filter(|pair| pair[0].0 != pair[1].0) {
                    if let Some(words) = change(name, pair[0].1.json.json(), pair[1].1.json.json()) {
                        sink.add(Side::Server, name, [pair[0].0, pair[1].0], || {
                            format!("{name} changed during the session: {words}")
                        });
                    }
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "baseline-drift",
        signal: Signal::Drift,
        about: "A tool was added, removed or changed since the `--baseline` capture.",
        fix: "Look at the change with `mcpsnoop diff`; if it is wanted, record a new baseline.",
        check: Check::Session(|evidence, sink| {
            let Some(baseline) = &evidence.expectations.baseline else { return Ok(()) };
            let (old, new) = (&baseline.catalog, &evidence.session.catalog);
            let Some((before, after)) = old.listing(ItemKind::Tool).zip(new.listing(ItemKind::Tool)) else {
                return Ok(());
            };
            for (name, tool) in new.items(ItemKind::Tool) {
                let words = match old.get(ItemKind::Tool, name) {
                    Some(known) => change(name, known.definition.json(), tool.definition.json())
                        .map(|words| format!("{name} differs from the baseline: {words}")),
                    None => before.is_whole().then(|| format!("{name} is not in the baseline.")),
                };
                words.and_then(|words| sink.add(Side::Server, name, [tool.listed_in], || words));
            }
            for (name, _) in old.items(ItemKind::Tool).filter(|(name, _)| {
                after.is_whole() && new.get(ItemKind::Tool, name).is_none_or(|tool| tool.withdrawn)
            }) {
                sink.add(Side::Server, name, [after.last_page], || {
                    format!("{name} is in the baseline, and is no longer listed.")
                });
            }
            Ok(())
        }),
    },
    Rule {
        name: "deprecated-feature",
        signal: Signal::Deprecated,
        about: "Roots, sampling, logging or a removed method on 2026-07-28; `includeContext` from 2025-11-25.",
        fix: "Pass directories as arguments, call a model's API directly, log to stderr, and subscribe with `subscriptions/listen`.",
        check: Check::Message(|seen, sink| {
            let feature = match seen.message.method? {
                Symbol::SAMPLING
                    if seen.revision >= Some(Revision::Nov2025)
                        && seen
                            .params?
                            .str_at(&["includeContext"])
                            .is_some_and(|context| context != "none") =>
                {
                    "includeContext".into()
                }
                _ if !seen.is_modern() => return None,
                _ if seen.message.kind == Kind::Response => {
                    let mut methods = seen
                        .result?
                        .get("inputRequests")?
                        .members()
                        .filter_map(|(_, request)| request.str_at(&["method"]));
                    methods.find(|method| method == "roots/list" || method == "sampling/createMessage")?
                }
                Symbol::LOG_MESSAGE
                | Symbol::PING
                | Symbol::SET_LEVEL
                | Symbol::SUBSCRIBE
                | Symbol::UNSUBSCRIBE
                | Symbol::ROOTS_CHANGED => seen.method().into(),
                _ => return None,
            };
            sink.add(seen.from, &feature, [seen.frame], || {
                format!(
                    "The {} uses {feature}, which is deprecated or removed on {}.",
                    seen.from.name(),
                    seen.revision.map_or("", Revision::name)
                )
            })
        }),
    },
    Rule {
        name: "deprecated-transport",
        signal: Signal::Deprecated,
        about: "The session uses HTTP+SSE.",
        fix: "Move to streamable HTTP.",
        check: Check::Exchange(|heads, sink| {
            (heads.exchange.is_legacy_sse && heads.exchange.method == Some(Symbol::GET)).then_some(())?;
            sink.add(Side::Server, (), [heads.frames[0]], || {
                "The session uses the HTTP+SSE transport, which has been deprecated since 2025-03-26."
                    .to_owned()
            })
        }),
    },
];

fn change(name: &str, before: Json<'_>, after: Json<'_>) -> Option<String> {
    let describe = |change: Change| {
        let detail = &change.details[0];
        let texts = detail
            .before
            .as_ref()
            .and_then(|text| text.as_str())
            .zip(detail.after.as_ref().and_then(|text| text.as_str()));
        match texts {
            _ if !change.summary.is_empty() => change.summary,
            Some((before, after)) => {
                let marked: String = words::compare(before, after).iter().map(Run::to_string).collect();
                format!("{} is now {}", detail.path, text::excerpt(&text::safe(&marked), 400))
            }
            None => text::some_of(change.details.iter().map(|detail| &detail.path), 3),
        }
    };
    let changes: Vec<_> = diff::of_definition(name, Sides { before, after }, &Ignore::default())
        .into_iter()
        .map(describe)
        .collect();
    (!changes.is_empty()).then(|| changes.join("; "))
}
