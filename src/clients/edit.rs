//! Wrapping and unwrapping as edits of spans. Each is the exact inverse of the other.
//!
//! Wrapping replaces the command with the shim, and puts the shim's flags, `--` and the old command in
//! front of the arguments. Where all words stand in one list, it only puts the shim's in front.

use super::server::Launch;
use super::shim::Shim;
use super::tree::{Member, Node, Separator, Syntax, Value};
use crate::json::string::quote;
use std::cmp::Reverse;
use std::ops::Range;

pub struct Edit {
    span: Range<usize>,
    replacement: String,
}

impl Edit {
    fn replace(node: &Node, replacement: String) -> Self {
        Self { span: node.span.clone(), replacement }
    }

    fn insert(at: usize, text: String) -> Self {
        Self { span: at..at, replacement: text }
    }

    fn delete(span: Range<usize>) -> Self {
        Self { span, replacement: String::new() }
    }
}

pub fn apply(source: &str, mut edits: Vec<Edit>) -> String {
    // From the end, so that the earlier spans stay valid.
    edits.sort_by_key(|edit| Reverse(edit.span.start));
    let mut text = source.to_owned();
    for edit in edits {
        text.replace_range(edit.span, &edit.replacement);
    }
    text
}

/// An entry that is wrapped already changes only if its shim has moved.
pub fn wrap(launch: &Launch, source: &str, syntax: Syntax, label: &str, shim: &Shim) -> Vec<Edit> {
    let program = launch.one_list().map_or(&launch.command.node, |words| &words[0]);
    let set_command = Edit::replace(program, quote(&shim.path));
    if launch.has_lost_shim() {
        return vec![set_command];
    }
    if launch.is_wrapped() {
        return Vec::new();
    }
    let mut words = shim_arguments(launch, label, shim);
    if launch.one_list().is_some() {
        words.insert(0, quote(&shim.path));
        return vec![prepend_to_list(&launch.command.node, source, &words)];
    }
    words.push(program.written_in(source).to_owned());
    let add_words = match &launch.args {
        Some(args) => prepend_to_list(&args.node, source, &words),
        None => add_args_member(launch, source, syntax, &words),
    };
    vec![set_command, add_words]
}

/// The shim's flags and `--`, as they are written in the file.
fn shim_arguments(launch: &Launch, label: &str, shim: &Shim) -> Vec<String> {
    let mut words = Vec::new();
    // The spelling with `=` tells `unwrap` to leave an empty list, and not to remove `args`.
    let has_empty_list = launch.args.as_ref().is_some_and(|args| args.node.elements().is_empty());
    if has_empty_list {
        words.push(quote(&format!("--label={label}")));
    } else {
        words.push(quote("--label"));
        words.push(quote(label));
    }
    if let Some(home) = &shim.home {
        words.push(quote("--home"));
        words.push(quote(home));
    }
    words.push(quote("--"));
    words
}

/// Puts the words on one line, or each on its own line, as the list has its first element.
fn prepend_to_list(list: &Node, source: &str, words: &[String]) -> Edit {
    let Some(first) = list.elements().first() else {
        let after_bracket = list.span.start + 1;
        return Edit::insert(after_bracket, words.join(", "));
    };
    let start = first.span.start;
    let separator = if is_yaml_block(list) {
        // The line end, the indentation and the dash.
        source[previous_line_end(source, start)..start].to_owned()
    } else {
        format!(",{}", spacing_before(source, start))
    };
    Edit::insert(start, words.join(&separator) + &separator)
}

fn is_yaml_block(list: &Node) -> bool {
    matches!(list.value, Value::List(_, Separator::Newline))
}

/// Adds `args` right after the command, laid out like it.
fn add_args_member(launch: &Launch, source: &str, syntax: Syntax, words: &[String]) -> Edit {
    let list = format!("[{}]", words.join(", "));
    let key_start = launch.command.key_span.start;
    let command_end = launch.command.node.span.end;
    let member = if syntax == Syntax::Yaml { format!("args: {list}") } else { format!("args = {list}") };
    match (syntax, launch.separator) {
        (Syntax::Json, _) => {
            let spacing = spacing_before(source, key_start);
            Edit::insert(command_end, format!(",{spacing}\"args\": {list}"))
        }
        (_, Separator::Comma) => Edit::insert(command_end, format!(", {member}")),
        (_, Separator::Newline) => {
            let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
            // The indentation, and the first parts of a dotted key.
            let prefix = &source[line_start(source, key_start)..key_start];
            Edit::insert(line_end(source, command_end), format!("{newline}{prefix}{member}"))
        }
    }
}

pub fn unwrap(launch: &Launch, source: &str) -> Vec<Edit> {
    if let Some(words) = launch.one_list() {
        return delete_words(&words[..launch.shim_len()], source);
    }
    let Some(args) = &launch.args else { return Vec::new() };
    let (shim_words, server_words) = args.node.elements().split_at(launch.shim_len());
    // The last of the words that wrapping added is the server's command.
    let Some(command) = shim_words.last() else { return Vec::new() };
    let mut edits = vec![Edit::replace(&launch.command.node, command.written_in(source).to_owned())];

    let had_args = !server_words.is_empty() || launch.words[1].starts_with("--label=");
    if !had_args && let Some(member) = added_args_member(launch, args, source) {
        edits.push(Edit::delete(member));
        return edits;
    }
    match (is_yaml_block(&args.node), server_words.first()) {
        (false, _) => edits.extend(delete_words(shim_words, source)),
        (true, Some(first)) => edits.push(Edit::delete(shim_words[0].span.start..first.span.start)),
        // A block cannot be empty.
        (true, None) => {
            edits.push(Edit { span: args.key_span.end..command.span.end, replacement: ": []".to_owned() })
        }
    }
    edits
}

/// One by one, so that a comment between them stays.
fn delete_words(words: &[Node], source: &str) -> Vec<Edit> {
    words.iter().map(|word| Edit::delete(word.span.start..skip_comma(source, word.span.end))).collect()
}

/// The span to delete, if `args` stands where [`add_args_member`] puts it.
fn added_args_member(launch: &Launch, args: &Member, source: &str) -> Option<Range<usize>> {
    let key_start = args.key_span.start;
    let args_end = args.node.span.end;
    match launch.separator {
        Separator::Newline => Some(previous_line_end(source, key_start)..args_end),
        Separator::Comma => {
            let command_end = launch.command.node.span.end;
            let between = source.get(command_end..key_start)?;
            if between.trim() == "," { Some(command_end..args_end) } else { None }
        }
    }
}

/// The position after a comma and the white space around it, or `at` if no comma follows.
fn skip_comma(source: &str, at: usize) -> usize {
    match source[at..].trim_start().strip_prefix(',') {
        Some(rest) => source.len() - rest.trim_start().len(),
        None => at,
    }
}

/// The newline and indentation before `at` if it begins its line, or else one space.
fn spacing_before(source: &str, at: usize) -> &str {
    let before = &source[previous_line_end(source, at)..at];
    if before.trim().is_empty() { before } else { " " }
}

fn line_start(source: &str, at: usize) -> usize {
    source[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

fn line_end(source: &str, at: usize) -> usize {
    source[at..].find(['\r', '\n']).map_or(source.len(), |length| at + length)
}

/// Where the `\n` or `\r\n` before the line of `at` begins, or 0 on the first line.
fn previous_line_end(source: &str, at: usize) -> usize {
    let Some(newline) = source[..at].rfind('\n') else { return 0 };
    if source[..newline].ends_with('\r') { newline - 1 } else { newline }
}
