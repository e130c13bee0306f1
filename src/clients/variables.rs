//! References to variables in a config's values, in the forms that clients know.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// A bare `$NAME` counts only where it stands for a whole value or folder, since passwords hold `$` too.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\$\{env:(?<prefixed>[^}]+)\}",
        r"\$\{(?<braced>[^}]+?)(?::-(?<default>[^}]*))?\}",
        r"\{env:(?<opencode>[^}]+)\}",
        r"^\$(?<whole>\w+)$",
        r"(?:^|[ =:])\$(?<bare>[A-Z][A-Z0-9_]+)(?:$|/)",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// What editors define themselves. A name with a colon, such as `input:key`, is theirs too.
const EDITOR_NAMES: [&str; 7] =
    ["userHome", "workspaceFolder", "workspaceFolderBasename", "workspaceRoot", "cwd", "pathSeparator", "/"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `${NAME}` or `${NAME:-default}`
    Braced,
    /// `$NAME`
    Bare,
    /// `${env:NAME}`
    Prefixed,
    /// `{env:NAME}`
    Opencode,
    /// `${workspaceFolder}` or `${input:key}`
    Editor,
}

impl Form {
    pub fn spell(self, name: &str) -> String {
        match self {
            Self::Braced | Self::Editor => format!("${{{name}}}"),
            Self::Bare => format!("${name}"),
            Self::Prefixed => format!("${{env:{name}}}"),
            Self::Opencode => format!("{{env:{name}}}"),
        }
    }
}

pub struct Reference<'a> {
    pub name: &'a str,
    pub form: Form,
    pub default: Option<&'a str>,
    span: Range<usize>,
}

impl Reference<'_> {
    /// Its value in our own environment, or else its default.
    pub fn value(&self) -> Option<String> {
        std::env::var(self.name).ok().or(self.default.map(str::to_owned))
    }
}

pub fn references(text: &str) -> Vec<Reference<'_>> {
    let mut references = Vec::new();
    for found in REFERENCE.captures_iter(text) {
        let default = found.name("default").map(|default| default.as_str());
        let span = found.get_match().range();
        let (name, form, span) = if let Some(name) = found.name("prefixed") {
            (name, Form::Prefixed, span)
        } else if let Some(name) = found.name("opencode") {
            (name, Form::Opencode, span)
        } else if let Some(name) = found.name("braced") {
            let is_editors = EDITOR_NAMES.contains(&name.as_str()) || name.as_str().contains(':');
            (name, if is_editors { Form::Editor } else { Form::Braced }, span)
        } else if let Some(name) = found.name("whole").or(found.name("bare")) {
            (name, Form::Bare, name.start() - 1..name.end())
        } else {
            continue;
        };
        references.push(Reference { name: name.as_str(), form, default, span });
    }
    references
}

/// `None` if `value_of` does not know one of the variables.
pub fn expand_with(text: &str, value_of: impl Fn(&Reference<'_>) -> Option<String>) -> Option<String> {
    let mut expanded = text.to_owned();
    for reference in references(text).into_iter().rev() {
        let value = value_of(&reference)?;
        expanded.replace_range(reference.span, &value);
    }
    Some(expanded)
}

/// Expands variables as clients do. `None` if one is not set here and has no default.
pub fn expand(text: &str) -> Option<String> {
    expand_with(text, |reference| reference.value())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_expanded_as_clients_do_it() {
        let path = std::env::var("PATH").unwrap();
        assert_eq!(expand("$PATH"), Some(path.clone()));
        assert_eq!(expand("a ${env:PATH} ${MCPSNOOP_UNSET:-b} $PATH c"), Some(format!("a {path} b $PATH c")));
        assert_eq!(expand("--in=$PATH/a {env:PATH}"), Some(format!("--in={path}/a {path}")));
        assert_eq!(expand("pa$WORD"), Some("pa$WORD".to_owned()));
        assert_eq!(expand("${MCPSNOOP_UNSET}"), None);
    }
}
