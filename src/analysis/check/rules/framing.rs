//! Messages that are wrongly encoded, or not one to a line.

use crate::analysis::check::evidence::{InvalidBytes, Wrapping};
use crate::analysis::check::quote::{hex, quoted, text_before};
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::{Cursor, Json};
use crate::redact::text::is_utf16;
use std::ops::Range;

pub const RULES: &[Rule] = &[
    CONTENT_LENGTH_FRAMING,
    UTF_16,
    BYTE_ORDER_MARK,
    INVALID_UTF_8,
    MULTI_LINE_MESSAGE,
    MISSING_NEWLINE,
    TEXT_JOINED_TO_MESSAGE,
];

const CONTENT_LENGTH_FRAMING: Rule = Rule {
    name: "content-length-framing",
    signal: Signal::Invalid,
    about: "Messages on stdio have `Content-Length` headers, as in the Language Server Protocol.",
    fix: "Write each message as one line of JSON with a newline after it, and no headers.",
    check: Check::InvalidBytes(content_length_framing),
};

fn content_length_framing(invalid: &InvalidBytes<'_>, reporter: &mut Reporter<'_>) {
    if !invalid.has_content_length() {
        return;
    }
    let first_line = invalid.bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let header = quoted(&String::from_utf8_lossy(first_line));
    let place = invalid.place();
    let message = format!(
        "{place} uses LSP-style framing ({header}), but MCP expects one JSON message per line, ended \
         by a newline."
    );
    invalid.report(reporter, message);
}

const UTF_16: Rule = Rule {
    name: "utf-16",
    signal: Signal::Invalid,
    about: "Text is in UTF-16, as Windows shells and some runtimes write it.",
    fix: "Write UTF-8, and keep PowerShell out of the pipe.",
    check: Check::InvalidBytes(utf_16),
};

fn utf_16(invalid: &InvalidBytes<'_>, reporter: &mut Reporter<'_>) {
    const BYTES_SHOWN: usize = 6;
    if !is_utf16(&invalid.bytes) {
        return;
    }
    let start = hex(&invalid.bytes[..invalid.bytes.len().min(BYTES_SHOWN)]);
    let place = invalid.place();
    invalid.report(reporter, format!("{place} is in UTF-16, not UTF-8: it begins with the bytes {start}."));
}

const BYTE_ORDER_MARK: Rule = Rule {
    name: "byte-order-mark",
    signal: Signal::Invalid,
    about: "A message begins with a UTF-8 byte order mark.",
    fix: "Write UTF-8 without a BOM; in .NET, `new UTF8Encoding(false)`.",
    check: Check::InvalidBytes(byte_order_mark),
};

fn byte_order_mark(invalid: &InvalidBytes<'_>, reporter: &mut Reporter<'_>) {
    let Some(rest) = invalid.bytes.strip_prefix(b"\xef\xbb\xbf") else { return };
    let otherwise = if Json::from_bytes(rest).is_some() { ", and is otherwise valid" } else { "" };
    let place = invalid.place();
    let message = format!(
        "A line on {place} begins with the invisible bytes EF BB BF, a UTF-8 BOM{otherwise}; clients that \
         do not strip it drop the line."
    );
    invalid.report(reporter, message);
}

const INVALID_UTF_8: Rule = Rule {
    name: "invalid-utf-8",
    signal: Signal::Invalid,
    about: "A message is in another encoding, such as Windows-1252.",
    fix: "Set the stream's encoding to UTF-8; in Python, set PYTHONUTF8=1.",
    check: Check::InvalidBytes(invalid_utf_8),
};

fn invalid_utf_8(invalid: &InvalidBytes<'_>, reporter: &mut Reporter<'_>) {
    let Err(error) = str::from_utf8(&invalid.bytes) else { return };
    if !invalid.mentions_json_rpc() {
        return;
    }
    let offset = error.valid_up_to();
    let byte = hex(&invalid.bytes[offset..=offset]);
    let before = text_before(&invalid.bytes, offset);
    let place = invalid.place();
    let message = format!("A message on {place} is not UTF-8: byte {offset} is {byte}, after {before}.");
    invalid.report(reporter, message);
}

const MULTI_LINE_MESSAGE: Rule = Rule {
    name: "multi-line-message",
    signal: Signal::Invalid,
    about: "One message on stdio is spread over several lines.",
    fix: "Serialise messages compactly, without indentation, so that each is one line.",
    check: Check::InvalidBytes(multi_line_message),
};

fn multi_line_message(invalid: &InvalidBytes<'_>, reporter: &mut Reporter<'_>) {
    let lines = invalid.frames.len();
    if lines == 1 || invalid.json().is_none() || !invalid.mentions_json_rpc() {
        return;
    }
    let place = invalid.place();
    let message = format!(
        "{lines} lines on {place} together are one pretty-printed message, but a message must not contain a \
         newline."
    );
    invalid.report(reporter, message);
}

const MISSING_NEWLINE: Rule = Rule {
    name: "missing-newline",
    signal: Signal::Invalid,
    about: "A message on stdio has no newline after it, or runs into the next one.",
    fix: "Write a newline after each message, then flush.",
    check: Check::InvalidBytes(missing_newline),
};

fn missing_newline(invalid: &InvalidBytes<'_>, reporter: &mut Reporter<'_>) {
    if invalid.wrapping != Wrapping::Line {
        return;
    }
    let Some(line) = invalid.text() else { return };
    let mut cursor = Cursor::new(line);
    if read_message(&mut cursor).is_none() {
        return;
    }
    let place = invalid.place();
    let message = match cursor.peek() {
        None if !line.ends_with('\n') => {
            format!("A whole message on {place} has no newline after it, so its reader goes on waiting.")
        }
        Some(b'{') => format!("Messages on {place} run together without a newline between them."),
        Some(b'\\') if line.contains("}\\n") => {
            format!("A message on {place} ends in a backslash and an n, in place of a newline.")
        }
        _ => return,
    };
    invalid.report(reporter, message);
}

/// Reads the next value, if that is an object with `jsonrpc`.
fn read_message<'a>(cursor: &mut Cursor<'a>) -> Option<Json<'a>> {
    cursor.value().ok().filter(|json| json.get("jsonrpc").is_some())
}

const TEXT_JOINED_TO_MESSAGE: Rule = Rule {
    name: "text-joined-to-message",
    signal: Signal::Invalid,
    about: "Other text shares a line with a message.",
    fix: "Send logs, prompts and progress marks to stderr; only messages belong on stdout.",
    check: Check::InvalidBytes(text_joined_to_message),
};

fn text_joined_to_message(invalid: &InvalidBytes<'_>, reporter: &mut Reporter<'_>) {
    if invalid.wrapping != Wrapping::Line || invalid.is_python_bytes() {
        return;
    }
    if invalid.json().is_some() || !invalid.mentions_json_rpc() {
        return;
    }
    let Some(line) = invalid.text() else { return };
    let Some(span) = find_message(line) else { return };
    let before = &line[..span.start];
    let after = &line[span.end..];
    let other_text = if before.trim().is_empty() {
        format!("{} stands after", quoted(after))
    } else {
        format!("{} stands before", quoted(before))
    };
    let place = invalid.place();
    let message =
        format!("On {place}, the text {other_text} a message on the same line, which spoils the message.");
    invalid.report(reporter, message);
}

/// Where the first message in a line is.
fn find_message(line: &str) -> Option<Range<usize>> {
    const BRACES_TRIED: usize = 20;
    for (start, _) in line.match_indices('{').take(BRACES_TRIED) {
        if let Some(message) = read_message(&mut Cursor::new(&line[start..])) {
            return Some(start..start + message.text().len());
        }
    }
    None
}
