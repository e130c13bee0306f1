//! Values that YAML writes on the lines after their name.

use super::quoted;
use crate::redact::scan::{skip_while, trim};
use std::ops::Range;

/// The lines of a block that `|` or `>` opens at `start`: those that are indented further than its name.
pub fn block_at(text: &[u8], name_start: usize, start: usize) -> Option<Range<usize>> {
    let indicator_end = match text[start..] {
        [b'|' | b'>', b'-' | b'+', ..] => start + 2,
        [b'|' | b'>', ..] => start + 1,
        _ => return None,
    };
    let name_indent = text[..name_start].iter().rev().take_while(|byte| b" -".contains(byte)).count();
    let first_line = next_line(text, indicator_end)?;
    let mut end = first_line;
    for line in text[first_line..].split_inclusive(|&byte| byte == b'\n') {
        let indent = skip_while(line, 0, |byte| byte == b' ');
        if indent <= name_indent && !line.trim_ascii().is_empty() {
            break;
        }
        end += line.len();
    }
    Some(trim(text, first_line..end))
}

/// The items of a list that begins on the line after `start`, up to the first that has members of its own.
pub fn items_after(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let mut items = Vec::new();
    let mut line_end = start;
    while let Some(line_start) = next_line(text, line_end) {
        let dash = skip_while(text, line_start, |byte| byte == b' ');
        if !text[dash..].starts_with(b"- ") {
            break;
        }
        line_end = skip_while(text, dash, |byte| byte != b'\n');
        let item = trim(text, dash + 2..line_end);
        let has_members =
            text[item.clone()].ends_with(b":") || text[item.clone()].windows(2).any(|it| it == b": ");
        match quoted::at(text, item.start) {
            Some(quoted) => items.push(quoted),
            None if has_members => break,
            None => items.push(item),
        }
    }
    items
}

/// Where the next line starts, if nothing more stands on this one.
fn next_line(text: &[u8], at: usize) -> Option<usize> {
    let line_end = skip_while(text, at, |byte| byte == b' ' || byte == b'\r');
    if text.get(line_end) == Some(&b'\n') { Some(line_end + 1) } else { None }
}
