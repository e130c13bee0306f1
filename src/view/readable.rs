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

fn new_line(out: &mut String, depth: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n("  ", depth));
}

fn push_children(out: &mut String, json: Json<'_>, depth: usize) {
    let binary = summary::of_binary(json);
    for (key, value) in json.members() {
        new_line(out, depth);
        out.extend([&key, ":"]);
        match &binary {
            Some(binary) if key == "data" || key == "blob" => out.extend([" ", binary]),
            _ => push_value(out, value, depth + 1),
        }
    }
    for (index, element) in json.elements().enumerate() {
        new_line(out, depth);
        out.push_str(&format!("[{index}]"));
        push_value(out, element, depth + 1);
    }
}

fn push_value(out: &mut String, value: Json<'_>, depth: usize) {
    let is_container =
        |json: &Json<'_>| matches!(json.kind(), Type::Object | Type::Array) && json.text().len() > 2;
    let Some(text) = value.as_str() else {
        return match is_container(&value) && depth < DEPTH_LIMIT {
            true => push_children(out, value, depth),
            false => out.extend([" ", &value.compact()]),
        };
    };
    let nested = Json::parse(&text).ok().filter(is_container).map(Json::pretty);
    let text = nested.as_deref().unwrap_or(&text);
    if !text.contains('\n') {
        return out.extend([" ", text]);
    }
    for line in text.lines() {
        new_line(out, depth);
        out.extend(["│ ", &line.replace('\t', "    ")]);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_gets_its_line_breaks_and_base64_its_size() {
        let json = r#"{"content":[{"text":"high\nlow"},{"mimeType":"image/png","data":"AAAAAA=="}],"n":{}}"#;
        let expected = "content:\n  [0]\n    text:\n      │ high\n      │ low\n  [1]\n    mimeType: image/png\n    data: [image/png, 4B]\nn: {}";
        assert_eq!(super::of(super::Json::parse(json).unwrap()), expected);
    }
}
