//! Valid JSON Schema that some clients and model APIs cannot use. They drop the tool or fail the whole chat,
//! and nothing of that shows on the wire.

use crate::analysis::check::evidence::{Evidence, ListedTool};
use crate::analysis::check::mechanisms::rhythm::AT_ONCE;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::schema::features::{self, RARE};
use crate::analysis::check::{Check, Rule, Signal};
use crate::protocol::Symbol;
use crate::session::ItemKind;
use crate::text::{self};
use anyhow::Result;

pub const RULES: &[Rule] = &[SCHEMA_FEATURE, TOOLS_PASSED_OVER];

const SCHEMA_FEATURE: Rule = Rule {
    name: "schema-feature",
    signal: Signal::Schema,
    about: "`inputSchema` has a `$ref` into itself, a boolean schema, a tuple, an impossible `enum`, a \
            property with no type or an unusual key, or requires a property that it lacks. Clients and \
            model APIs have rejected each.",
    fix: "Write the schema out inline, with a plain key and a typed schema for each property, the required ones \
          too.",
    check: Check::Tool(schema_feature),
};

fn schema_feature(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    let Some(schema) = tool.definition.get("inputSchema") else { return };
    for (has_feature, feature) in RARE {
        if let Some((path, _)) = features::find(schema, &has_feature, 0) {
            let path = text::excerpt(&path, 100);
            let message = format!(
                "{} has {feature}, at inputSchema{path}. Some clients and model APIs reject that, and drop \
                 the tool or fail.",
                tool.name
            );
            tool.report(reporter, feature, message);
        }
    }
    if let Some((path, found)) = features::find(schema, &|schema| features::odd_key(schema).is_some(), 0) {
        let message = format!(
            "{} has the property {} at inputSchema{}, whose key is outside [a-zA-Z0-9_.-]{{1,64}}. Anthropic's \
             API rejects such a key at the top level, so clients drop the tool or fail.",
            tool.name,
            quoted(&features::odd_key(found).unwrap_or_default()),
            text::excerpt(&path, 100)
        );
        tool.report(reporter, "key", message);
    }
    if let Some((path, found)) =
        features::find(schema, &|schema| features::unknown_requirement(schema).is_some(), 0)
    {
        let message = format!(
            "{} has {} under `required` at inputSchema{}, and not among the `properties`. A model cannot know \
             what to send for it, and some model APIs reject the tool.",
            tool.name,
            quoted(&features::unknown_requirement(found).unwrap_or_default()),
            text::excerpt(&path, 100)
        );
        tool.report(reporter, "required", message);
    }
}

const TOOLS_PASSED_OVER: Rule = Rule {
    name: "tools-passed-over",
    signal: Signal::Schema,
    about: "The client fetches an unchanged list of tools again and again and calls none, or is one of \
            Gemini's, and the tools have something that strict clients reject.",
    fix: "Look in the client's log for which tool it rejects. Give each tool a description, and each \
          property one plain, inline `type`.",
    check: Check::Session(tools_passed_over),
};

fn tools_passed_over(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(listing) = session.catalog.listing(ItemKind::Tool) else { return Ok(()) };
    if reporter.has_faults() || session.calls().any(|(_, call)| call.tool.is_some()) {
        return Ok(());
    }

    let client = session.main_conversation().client.name.as_deref().unwrap_or_default();
    if !is_restless(evidence, listing.pages) && !client.to_lowercase().contains("gemini") {
        return Ok(());
    }
    for (name, tool) in session.catalog.items(ItemKind::Tool) {
        let found = features::common_in(tool.definition.json());
        if found.is_empty() {
            continue;
        }
        reporter.add_for_tool(name, &found, [tool.listed_in], || {
            let feature = text::some_of(&found, 3);
            format!(
                "No tool was called, and {name} has {feature}, which strict clients and model APIs have \
                 rejected."
            )
        });
    }
    Ok(())
}

/// Whether the client came back later for a list that had not changed, as it does for each prompt.
fn is_restless(evidence: &Evidence<'_>, pages: usize) -> bool {
    let session = evidence.session;
    let lists = session.calls().filter(|(_, call)| call.method == Symbol::TOOLS_LIST);
    let times: Vec<_> = lists.map(|(_, call)| session[call.request].time).collect();
    let has_paused = times.windows(2).any(|pair| pair[1].since(pair[0]) > AT_ONCE);
    has_paused && times.len() >= 2 * pages && evidence.messages_with(Symbol::TOOLS_CHANGED).next().is_none()
}
