//! Values that the server will not get: variables that are unset or not expanded, and placeholders.

use super::mistake::{Harm, Mistake};
use super::subject::{Field, Subject};
use crate::clients::variables::{self, Form, Reference};
use crate::redact::names;
use crate::text;
use regex::Regex;
use std::env;
use std::path::Path;
use std::sync::LazyLock;

/// What READMEs write where the reader's own value belongs.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(^|[ =:/\\])<[a-z][\w -]*>($|[/\\@:])",
        r"\{\{[\w -]+\}\}",
        r"(^|[^a-z0-9])your([-_ ][a-z]|api|key|token|secret|user|name|pass|domain)",
        r"(^|[/\\])path[/\\]to[/\\]",
        r"[/\\](users|home)[/\\]user_?name([/\\]|$)",
        r"(^|[-_ ])x{5,}$",
        r"(^|[-_ ])\.\.\.$",
        r"^(change|replace)[-_ ]?(me$|this|with)",
        r"(key|token|secret|password|id)[-_ ](goes[-_ ])?here$",
        r"^placeholder$",
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the patterns are valid")
});

/// Claude Code sets these itself.
const PROVIDED: [&str; 2] = ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"];

pub fn is_placeholder(text: &str) -> bool {
    PLACEHOLDER.is_match(text) && !Path::new(text).exists()
}

pub fn placeholders(subject: &Subject<'_>) -> Option<Mistake> {
    let mut fields = subject.command_fields();
    fields.extend(subject.other_fields());
    let is_empty_secret =
        |field: &Field<'_>| field.text.is_empty() && field.key.is_some_and(names::is_secret);
    fields.retain(|field| is_placeholder(field.text) || is_empty_secret(field));
    if fields.is_empty() || subject.has_served {
        return None;
    }
    // If we are wrong, the value is real, so it is shown only where it is a path.
    let describe = |field: &Field<'_>| {
        let is_path = field.key.is_none() && field.text.starts_with('/');
        if is_path { format!("{} ({})", field.name, field.text) } else { field.name.clone() }
    };
    let places = text::some_of(fields.iter().map(describe), 4);
    let problem =
        if fields.iter().all(is_empty_secret) { "no value" } else { "a placeholder, as from a README," };
    let message = format!("There is {problem} in {places}.");
    let fix = format!("Put your own value in {}.", text::some_of(fields.iter().map(|field| &field.name), 4));
    Some(Mistake::new("placeholder-left", Harm::Likely, message, fix))
}

pub fn variables(subject: &Subject<'_>) -> Vec<Mistake> {
    if subject.has_served {
        return Vec::new();
    }
    let mut mistakes = Vec::new();
    let options = &subject.server.options;
    let command = if subject.uses_shell() { Vec::new() } else { subject.command_fields() };
    for field in command {
        let mut references = variables::references(field.text);
        // A bridge such as mcp-remote fills these in itself, from the entry's `env`.
        references.retain(|reference| options.variable(reference.name).is_none());
        mistakes.extend(references.iter().find_map(|reference| of_reference(subject, &field, reference)));
    }
    for field in subject.other_fields() {
        let references = variables::references(field.text);
        mistakes.extend(references.iter().find_map(|reference| of_reference(subject, &field, reference)));
    }
    for name in options.named_variables.iter().filter(|name| env::var_os(name).is_none()) {
        mistakes.push(of_named_variable(subject, name));
    }
    mistakes
}

fn of_reference(subject: &Subject<'_>, field: &Field<'_>, reference: &Reference<'_>) -> Option<Mistake> {
    let name = reference.name;
    // A password may hold a dollar sign too.
    let is_under_secret = field.key.is_some_and(names::is_secret);
    let may_be_password = !is_variable_name(name) || (is_under_secret && !name.contains('_'));
    if reference.form == Form::Bare && may_be_password {
        return None;
    }
    if !subject.habits.variables.contains(&reference.form) {
        return Some(unexpanded(subject, field, reference));
    }
    let written = reference.form.spell(name);
    if reference.form == Form::Editor {
        let id = name.strip_prefix("input:").filter(|id| !subject.config.has_input(id))?;
        let message = format!("There is {written} in {}, but the file's `inputs` has no {id}.", field.name);
        return Some(Mistake::new("variable-unset", Harm::Likely, message, format!("Add {id} to `inputs`.")));
    }
    if reference.value().is_some() || PROVIDED.contains(&name) || subject.server.options.has_env_file {
        return None;
    }
    Some(unset(subject, name, &format!("There is {written} in {}", field.name)))
}

fn is_variable_name(name: &str) -> bool {
    let is_upper_case =
        name.chars().all(|character| character.is_ascii_uppercase() || "_0123456789".contains(character));
    is_upper_case && (name.contains('_') || !name.contains(|character: char| character.is_ascii_digit()))
}

/// Users put the token itself where Codex wants a variable's name.
fn of_named_variable(subject: &Subject<'_>, name: &str) -> Mistake {
    if is_variable_name(name) {
        let mut mistake = unset(subject, name, &format!("It takes a credential from the variable {name}"));
        mistake.fix = format!("Set {name} where {} is started.", subject.client());
        return mistake;
    }
    let message = "It takes a credential from a variable that is not set. What stands for its name looks \
                   like the credential itself.";
    Mistake::new(
        "variable-unset",
        Harm::Likely,
        message,
        "Export the credential, and write the variable's name.",
    )
}

fn unset(subject: &Subject<'_>, name: &str, usage: &str) -> Mistake {
    let client = subject.client();
    let message = format!(
        "{usage}, but {name} is not set in this shell. Unless {client} has it, the server gets no value."
    );
    let fix = format!("Set {name} where {client} is started, or write the value into the entry.");
    Mistake::new("variable-unset", Harm::Likely, message, fix)
}

fn unexpanded(subject: &Subject<'_>, field: &Field<'_>, reference: &Reference<'_>) -> Mistake {
    let written = reference.form.spell(reference.name);
    let client = subject.client();
    let message = format!(
        "There is {written} in {}, which {client} does not expand. The server gets just that text.",
        field.name
    );
    let fix = match subject.habits.variables.first() {
        Some(form) if reference.form != Form::Editor => {
            format!("Write it as {}.", form.spell(reference.name))
        }
        _ => format!("Write the value itself in place of {written}."),
    };
    Mistake::new("variable-unexpanded", Harm::Likely, message, fix)
}
