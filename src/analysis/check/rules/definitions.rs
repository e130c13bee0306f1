//! Definitions of tools that clients take, and that mislead a model.

use crate::analysis::check::evidence::{Evidence, ListedTool};
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::schema::features;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::{Json, Type};
use crate::session::ItemKind;
use crate::text;
use anyhow::Result;

pub const RULES: &[Rule] = &[DEFAULT_MISTYPED, DESCRIPTION_MISSING];

const DEFAULT_MISTYPED: Rule = Rule {
    name: "default-mistyped",
    signal: Signal::Schema,
    about: "A `default` in `inputSchema` does not have the `type` beside it.",
    fix: "Give the default the property's type, or leave it out.",
    check: Check::Tool(default_mistyped),
};

fn default_mistyped(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    let Some(schema) = tool.definition.get("inputSchema") else { return };
    let Some((path, property)) = features::find(schema, &has_mistyped_default, 0) else { return };
    let shown = |key| text::excerpt(&property.get(key).unwrap_or(Json::NULL).compact(), 60).into_owned();
    let message = format!(
        "{} has the default {} for the type {}, at inputSchema{}. A model or a form that sends that default \
         breaks the schema.",
        tool.name,
        shown("default"),
        shown("type"),
        text::excerpt(&path, 100)
    );
    tool.report(reporter, path, message);
}

fn has_mistyped_default(schema: Json<'_>) -> bool {
    // Generators write null for "there is none".
    let Some(default) = schema.get("default").and_then(Json::present) else { return false };
    let Some(types) = schema.get("type") else { return false };
    let mut names = types.elements().chain([types]).filter_map(Json::as_str);
    !names.any(|name| match &*name {
        "string" => default.kind() == Type::String,
        "number" => default.kind() == Type::Number,
        "integer" => default.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => default.kind() == Type::Boolean,
        "array" => default.kind() == Type::Array,
        "object" => default.kind() == Type::Object,
        "null" => false,
        // `schema-unusable` reports that.
        _ => true,
    })
}

const DESCRIPTION_MISSING: Rule = Rule {
    name: "description-missing",
    signal: Signal::Schema,
    about: "A tool has no description. That breaks no session, so it is looked for only by `probe`, or with \
            `--fail-on schema`.",
    fix: "Say in `description` what the tool does, and when to use it.",
    check: Check::Session(description_missing),
};

fn description_missing(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if !session.is_from_probe() && !evidence.expectations.needs_descriptions {
        return Ok(());
    }
    for (name, tool) in session.catalog.items(ItemKind::Tool) {
        let is_described =
            tool.definition.json().str_at(&["description"]).is_some_and(|it| !it.trim().is_empty());
        if is_described {
            continue;
        }
        reporter.add_for_tool(name, (), [tool.listed_in], || {
            let name = text::excerpt(name, 100);
            format!("{name} has no description, so a model has only its name to choose it by.")
        });
    }
    Ok(())
}
