//! Wrapping and unwrapping as edits of spans, each the exact inverse of the other.

use super::Launch;
use super::tree::{Member, Separator, Syntax};
use crate::json::string::quote;
use crate::store::Store;
use anyhow::{Context, Result};
use std::ops::Range;
use std::path::PathBuf;

pub type Edit = (Range<usize>, String);

/// What a wrapped entry runs.
pub struct Shim {
    pub path: String,
    /// The state folder, if it is not the usual one. Clients do not pass the variable on.
    pub home: Option<String>,
}

impl Shim {
    pub fn this_program(store: Option<&Store>) -> Result<Self> {
        let own = std::env::current_exe().context("cannot find mcpsnoop's own path")?;
        // A package manager's link outlives an upgrade, where the file behind it does not.
        let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
        let mut links = folders
            .iter()
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(own.file_name().unwrap_or_default()));
        let path = links.find(|link| link.canonicalize().ok() == own.canonicalize().ok()).unwrap_or(own);
        let text = |path: PathBuf| {
            path.to_str().map(str::to_owned).with_context(|| format!("{} is not UTF-8", path.display()))
        };
        Ok(Self {
            path: text(path)?,
            home: store.and_then(Store::chosen_root).map(|home| text(home.to_owned())).transpose()?,
        })
    }
}

fn line_start(source: &str, at: usize) -> usize {
    source[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// The line end and the text that stand before `at` on its line.
fn line_lead(source: &str, at: usize) -> &str {
    let start = line_start(source, at).saturating_sub(1);
    &source[start - usize::from(source[..start].ends_with('\r'))..at]
}

/// What parts something at `at` from the comma before it.
fn spacing(source: &str, at: usize) -> &str {
    Some(line_lead(source, at)).filter(|lead| lead.trim().is_empty()).unwrap_or(" ")
}

impl Launch {
    pub(super) fn wrap(&self, source: &str, syntax: Syntax, label: &str, shim: &Shim) -> Vec<Edit> {
        let command = &self.command.node.span;
        let mut edits = vec![(command.clone(), quote(&shim.path))];
        if self.is_wrapped() {
            return if self.has_lost_shim() { edits } else { Vec::new() };
        }
        // The flag's other spelling is how unwrapping knows to leave an empty list.
        let had_empty_list = self.args.is_some() && self.words.len() == 1;
        let label = if had_empty_list {
            vec![format!("--label={label}")]
        } else {
            vec!["--label".to_owned(), label.to_owned()]
        };
        let flags = label
            .into_iter()
            .chain(shim.home.iter().flat_map(|home| ["--home".to_owned(), home.clone()]))
            .chain(["--".to_owned()]);
        let words =
            Vec::from_iter(flags.map(|word| quote(&word)).chain([source[command.clone()].to_owned()]));

        let (at, text) =
            match self.args.as_ref().map(|args| (args.node.span.start, args.node.elements().first())) {
                Some((_, Some(first))) => (
                    first.span.start,
                    words.iter().flat_map(|word| [word, ",", spacing(source, first.span.start)]).collect(),
                ),
                Some((bracket, None)) => (bracket + 1, words.join(", ")),
                None => self.new_args(source, syntax, &words.join(", ")),
            };
        edits.push((at..at, text));
        edits
    }

    /// Right after the command, and spelled like it.
    fn new_args(&self, source: &str, syntax: Syntax, words: &str) -> (usize, String) {
        let (key, value) = (&self.command.key_span, &self.command.node.span);
        match (syntax, self.separator) {
            (Syntax::Json, _) => (value.end, format!(",{}\"args\": [{words}]", spacing(source, key.start))),
            (Syntax::Toml, Separator::Comma) => (value.end, format!(", args = [{words}]")),
            (Syntax::Toml, Separator::Newline) => {
                let line_end =
                    source[value.end..].find(['\r', '\n']).map_or(source.len(), |length| value.end + length);
                let lead = &source[line_start(source, key.start)..key.start];
                (
                    line_end,
                    format!("{}{lead}args = [{words}]", if source.contains("\r\n") { "\r\n" } else { "\n" }),
                )
            }
        }
    }

    pub(super) fn unwrap(&self, source: &str) -> Vec<Edit> {
        let Some(args) = self.args.as_ref().filter(|_| self.is_wrapped()) else { return Vec::new() };
        let (leaving, staying) = args.node.elements().split_at(self.shim_len());
        let mut edits = vec![(
            self.command.node.span.clone(),
            source[leaving[leaving.len() - 1].span.clone()].to_owned(),
        )];
        let was_added = staying.is_empty() && !self.words[1].starts_with("--label=");
        match self.added_member(source, args).filter(|_| was_added) {
            Some(member) => edits.push((member, String::new())),
            // One by one, so that a comment between them stays.
            None => edits.extend(leaving.iter().map(|word| {
                let rest = &source[word.span.end..];
                let after_comma = rest.trim_start().strip_prefix(',').map_or(rest, str::trim_start);
                (word.span.start..source.len() - after_comma.len(), String::new())
            })),
        }
        edits
    }

    /// The span of `args`, if it stands as [`Self::new_args`] puts it.
    fn added_member(&self, source: &str, args: &Member) -> Option<Range<usize>> {
        let (command_end, key) = (self.command.node.span.end, args.key_span.start);
        let start = match self.separator {
            Separator::Comma => (source.get(command_end..key)?.trim() == ",").then_some(command_end)?,
            Separator::Newline => key - line_lead(source, key).len(),
        };
        Some(start..args.node.span.end)
    }
}
