//! JSON for reading rather than parsing: text with its real line breaks, and base64 by its size.

use crate::json::{Json, Type};
use crate::session::summary;

/// What lies deeper stays JSON, since each level scans its members again.
const DEPTH_LIMIT: usize = 24;

pub fn of(json: Json<'_>) -> String {
    let mut out = String::new();
    push_children(&mut out, json, 0);
    out.trim_start_matches('\n').to_owned()
}

fn start_line(out: &mut String, depth: usize) {
    out.push('\n');
    for _ in 0..depth {
        out.push_str("  ");
    }
}

/// Adds text to the line of its key.
fn push_inline(out: &mut String, text: &str) {
    out.push(' ');
    out.push_str(text);
}

/// Adds a line for each member of an object, or for each element of an array.
fn push_children(out: &mut String, json: Json<'_>, depth: usize) {
    let binary_summary = summary::of_binary(json);
    for (key, value) in json.members() {
        start_line(out, depth);
        out.push_str(&key);
        out.push(':');
        match &binary_summary {
            Some(summary) if key == "data" || key == "blob" => push_inline(out, summary),
            _ => push_value(out, value, depth + 1),
        }
    }
    for (index, element) in json.elements().enumerate() {
        start_line(out, depth);
        out.push_str(&format!("[{index}]"));
        push_value(out, element, depth + 1);
    }
}

fn push_value(out: &mut String, value: Json<'_>, depth: usize) {
    if let Some(text) = value.as_str() {
        // Tools often put JSON into a text block.
        match Json::parse(&text) {
            Ok(nested) if has_children(nested) => push_text(out, &nested.pretty(), depth),
            _ => push_text(out, &text, depth),
        }
    } else if has_children(value) && depth < DEPTH_LIMIT {
        push_children(out, value, depth);
    } else {
        push_inline(out, &value.compact());
    }
}

fn has_children(json: Json<'_>) -> bool {
    matches!(json.kind(), Type::Object | Type::Array) && !matches!(json.text(), "{}" | "[]")
}

fn push_text(out: &mut String, text: &str, depth: usize) {
    if !text.contains('\n') {
        push_inline(out, text);
        return;
    }
    for line in text.lines() {
        start_line(out, depth);
        out.push_str("│ ");
        out.push_str(&line.replace('\t', "    "));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_gets_its_line_breaks_and_base64_its_size() {
        let json = r#"{"content":[{"text":"high\nlow"},{"mimeType":"image/png","data":"AAAAAA=="}],"n":{}}"#;
        let expected = "\
content:
  [0]
    text:
      │ high
      │ low
  [1]
    mimeType: image/png
    data: [image/png, 4B]
n: {}";
        assert_eq!(of(Json::parse(json).unwrap()), expected);
    }
}
