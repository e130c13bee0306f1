//! Finds the secrets in tables of text: Markdown, CSV, what databases print, and SQL's `INSERT`.

use super::quoted;
use crate::redact::columns::Columns;
use crate::redact::scan::{skip_while, trim};
use memchr::memmem;
use std::borrow::Cow;
use std::ops::Range;

/// Two spaces stand between aligned columns.
const DELIMITERS: [&str; 6] = ["|", "│", "\t", ",", ";", "  "];
/// How far before `VALUES` the list of columns is looked for.
const COLUMNS_LOOKBEHIND: usize = 1024;

struct Table {
    delimiter: &'static str,
    columns: Columns,
}

pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut table: Option<Table> = None;
    let mut start = 0;
    for line in text.split(|&byte| byte == b'\n') {
        let range = trim(text, start..start + line.len());
        start += line.len() + 1;
        if is_rule(line) {
            continue;
        }
        if let Some(table) = &table {
            let cells = quoted::split(text, range.clone(), table.delimiter.as_bytes());
            if cells.len() > 1 && cells.len() >= table.columns.width() - 1 {
                secrets.extend(secrets_in(text, &table.columns, &cells));
                continue;
            }
        }
        table = Table::of_heading(text, line, range.clone());
        // Rows of a name and its value need no heading.
        if table.is_none() && line.contains(&b'|') {
            secrets.extend(secrets_in(text, &Columns::default(), &quoted::split(text, range, b"|")));
        }
    }
    secrets
}

impl Table {
    fn of_heading(text: &[u8], line: &[u8], range: Range<usize>) -> Option<Self> {
        let has = |delimiter: &&str| memmem::find(&text[range.clone()], delimiter.as_bytes()).is_some();
        let delimiter = DELIMITERS.into_iter().find(has)?;
        // Code lists names with commas too, but indents them.
        if matches!(delimiter, "," | ";") && line.first().is_some_and(u8::is_ascii_whitespace) {
            return None;
        }
        let cells = quoted::split(text, range, delimiter.as_bytes());
        Some(Self { delimiter, columns: Columns::of_heading(&strings(text, &cells))? })
    }
}

/// True for a line that only draws a border.
fn is_rule(line: &[u8]) -> bool {
    let is_drawn = line.contains(&b'-') || line.contains(&b'=') || !line.is_ascii();
    is_drawn && !String::from_utf8_lossy(line).contains(char::is_alphanumeric)
}

/// The secrets in the rows after the word `VALUES`, which lies at `keyword`.
pub fn in_insert(text: &[u8], keyword: Range<usize>) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let Some(columns) = columns_before(text, keyword.start) else { return secrets };
    let mut at = keyword.end;
    loop {
        at = skip_while(text, at, |byte| byte.is_ascii_whitespace() || byte == b',');
        if text.get(at) != Some(&b'(') {
            return secrets;
        }
        let (cells, end) = sql_row(text, at + 1);
        secrets.extend(secrets_in(text, &columns, &cells));
        at = end;
    }
}

fn columns_before(text: &[u8], keyword_start: usize) -> Option<Columns> {
    let from = keyword_start.saturating_sub(COLUMNS_LOOKBEHIND);
    let list = text[from..keyword_start].trim_ascii_end().strip_suffix(b")")?;
    let start = from + memchr::memrchr(b'(', list)? + 1;
    Columns::of_heading(&strings(text, &quoted::split(text, start..from + list.len(), b",")))
}

/// The strings of the row that begins at `start`, with an empty range for any other value, and its end.
fn sql_row(text: &[u8], start: usize) -> (Vec<Range<usize>>, usize) {
    let mut cells = Vec::new();
    let mut cell = start..start;
    let mut depth = 0;
    let mut at = start;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\'' | b'"' => {
                let string = quoted::at(text, at).unwrap_or(at..at);
                at = string.end;
                // Of `crypt('password', gen_salt('bf'))`, the first.
                if cell.is_empty() {
                    cell = string;
                }
            }
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b',' if depth == 0 => cells.push(std::mem::replace(&mut cell, at..at)),
            // `VALUES` ends a row that was cut off, so that no text is read twice.
            b')' | b';' => break,
            _ if text[at..].get(..6).is_some_and(|word| word.eq_ignore_ascii_case(b"values")) => break,
            _ => {}
        }
        at += 1;
    }
    cells.push(cell);
    (cells, text.len().min(at + 1))
}

fn secrets_in(text: &[u8], columns: &Columns, cells: &[Range<usize>]) -> Vec<Range<usize>> {
    columns.secrets_in(&strings(text, cells)).into_iter().map(|index| cells[index].clone()).collect()
}

fn strings<'a>(text: &'a [u8], cells: &[Range<usize>]) -> Vec<Cow<'a, str>> {
    cells.iter().map(|cell| String::from_utf8_lossy(&text[cell.clone()])).collect()
}
