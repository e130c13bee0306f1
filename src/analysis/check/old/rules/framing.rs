use super::prelude::*;
use crate::analysis::check::flaws::{Flaw, Wrapping};
use crate::json::{Cursor, Expected};

pub const RULES: &[Rule] = &[
    Rule {
        name: "content-length-framing",
        signal: Signal::Invalid,
        about: "Messages on stdio have `Content-Length` headers, as in the Language Server Protocol.",
        fix: "Write each message as one line of JSON with a newline after it, and no headers.",
        check: Check::Flaw(|flaw| {
            let header = String::from_utf8_lossy(flaw.bytes.split(|&byte| byte == b'\n').next()?);
            Flaw::is_header(&flaw.bytes).then(|| format!("{} uses LSP-style framing ({}), but MCP is one JSON message to a line, ended by a newline.", flaw.place, quoted(&header)))
        }),
    },
    Rule {
        name: "utf-16",
        signal: Signal::Invalid,
        about: "Text is in UTF-16, as Windows shells and some runtimes write it.",
        fix: "Write UTF-8, and keep PowerShell out of the pipe.",
        check: Check::Flaw(|flaw| {
            let start = &flaw.bytes;
            crate::redact::text::is_utf16(start).then(|| {
                format!(
                    "{} is in UTF-16, not UTF-8: it begins with the bytes {}.",
                    flaw.place,
                    hex(&start[..start.len().min(6)])
                )
            })
        }),
    },
    Rule {
        name: "byte-order-mark",
        signal: Signal::Invalid,
        about: "A message begins with a UTF-8 byte order mark.",
        fix: "Write UTF-8 without a BOM; in .NET, `new UTF8Encoding(false)`.",
        check: Check::Flaw(|flaw| {
            let rest = flaw.bytes.strip_prefix(b"\xef\xbb\xbf")?;
            let otherwise = if Json::from_bytes(rest).is_some() { ", and is otherwise valid" } else { "" };
            Some(format!(
                "A line on {} begins with the invisible bytes EF BB BF, a UTF-8 BOM{otherwise}; clients that do not strip it drop the line.",
                flaw.place
            ))
        }),
    },
    Rule {
        name: "invalid-utf-8",
        signal: Signal::Invalid,
        about: "A message is in another encoding, such as Windows-1252.",
        fix: "Set the stream's encoding to UTF-8; in Python, set PYTHONUTF8=1.",
        check: Check::Flaw(|flaw| {
            let at = str::from_utf8(&flaw.bytes).err().filter(|_| names_protocol(&flaw.bytes))?.valid_up_to();
            Some(format!(
                "A message on {} is not UTF-8: byte {at} is {}, after {}.",
                flaw.place,
                hex(&flaw.bytes[at..=at]),
                before(&flaw.bytes, at)
            ))
        }),
    },
    Rule {
        name: "multi-line-message",
        signal: Signal::Invalid,
        about: "One message on stdio is spread over several lines.",
        fix: "Serialise messages compactly, without indentation, so that each is one line.",
        check: Check::Flaw(|flaw| {
            let is_spread = flaw.lines > 1 && flaw.json().is_some() && names_protocol(&flaw.bytes);
            is_spread.then(|| format!("{} lines on {} together are one pretty-printed message, but a message must not contain a newline.", flaw.lines, flaw.place))
        }),
    },
    Rule {
        name: "missing-newline",
        signal: Signal::Invalid,
        about: "A message on stdio has no newline after it, or runs into the next one.",
        fix: "Write a newline after each message, then flush.",
        check: Check::Flaw(|flaw| {
            let text = str::from_utf8(&flaw.bytes).ok().filter(|_| flaw.wrapping == Wrapping::Line)?;
            let mut cursor = Cursor::new(text);
            cursor.value().ok()?.get("jsonrpc")?;
            match cursor.peek() {
                None if !text.ends_with('\n') => Some(format!(
                    "A whole message on {} has no newline after it, so its reader goes on waiting.",
                    flaw.place
                )),
                Some(b'{') => {
                    Some(format!("Messages on {} run together without a newline between them.", flaw.place))
                }
                Some(b'\\') if text.contains("}\\n") => Some(format!(
                    "A message on {} ends in a backslash and an n, in place of a newline.",
                    flaw.place
                )),
                _ => None,
            }
        }),
    },
    Rule {
        name: "text-joined-to-message",
        signal: Signal::Invalid,
        about: "Other text shares a line with a message.",
        fix: "Send logs, prompts and progress marks to stderr; only messages belong on stdout.",
        check: Check::Flaw(|flaw| {
            let text = str::from_utf8(&flaw.bytes)
                .ok()
                .filter(|text| flaw.wrapping == Wrapping::Line && !text.starts_with(PYTHON_BYTES))
                .filter(|_| flaw.json().is_none() && names_protocol(&flaw.bytes))?;
            let message_at = |(at, _)| {
                Some((
                    at,
                    Cursor::new(&text[at..])
                        .value()
                        .ok()
                        .filter(|json| json.get("jsonrpc").is_some())?
                        .text()
                        .len(),
                ))
            };
            let (start, length) = text.match_indices('{').take(20).find_map(message_at)?;
            let (side, other) = if text[..start].trim().is_empty() {
                ("after", &text[start + length..])
            } else {
                ("before", &text[..start])
            };
            Some(format!(
                "On {}, the text {} stands {side} a message on the same line, which spoils the message.",
                flaw.place,
                quoted(other)
            ))
        }),
    },
    Rule {
        name: "not-json-rpc",
        signal: Signal::Invalid,
        about: "Valid JSON that is meant as a message is not JSON-RPC 2.0.",
        fix: "Send each message as one object with `\"jsonrpc\":\"2.0\"`, and either a `method`, or an `id` with a `result` or an `error`.",
        check: Check::Flaw(|flaw| {
            let json = flaw.json()?;
            let has = |key| json.get(key).is_some();
            let problem = match json.get("jsonrpc") {
                _ if json.as_str().is_some_and(|inner| inner.contains("jsonrpc")) => {
                    "was serialised twice, so it is a string".to_owned()
                }
                None if has("id") && (has("result") || has("error") || has("method"))
                    || has("method") && has("params") =>
                {
                    "lacks \"jsonrpc\":\"2.0\"".to_owned()
                }
                None if json.text() == "[]" => "is an empty batch".to_owned(),
                None => return None,
                Some(version) if version.text() != "\"2.0\"" => {
                    format!("has \"jsonrpc\":{} in place of the string \"2.0\"", short(version))
                }
                Some(_) if has("method") => "has a method that is not a string".to_owned(),
                Some(_) => "has no method, result or error".to_owned(),
            };
            Some(format!("A message on {} {problem}.", flaw.place))
        }),
    },
    Rule {
        name: "malformed-json",
        signal: Signal::Invalid,
        about: "A message is nearly JSON: single quotes, `NaN`, a trailing comma, a raw control character, or an early end.",
        fix: "Build messages with a JSON library, and write each in one piece.",
        check: Check::Flaw(|flaw| {
            let text = str::from_utf8(&flaw.bytes).ok()?.trim_end();
            if text.starts_with(PYTHON_BYTES) && names_protocol(&flaw.bytes) {
                return Some(format!(
                    "A message on {} stands in b'…', as when Python prints bytes.",
                    flaw.place
                ));
            }
            let error = Json::parse(text)
                .err()
                .filter(|_| text.trim_start().starts_with(['{', '[']) && names_protocol(&flaw.bytes))?;
            let rest = &text[error.at..];
            let slip = match error.expected {
                _ if rest.is_empty() => "it ends early, or holds a raw line break".to_owned(),
                _ if rest.starts_with('\'') => {
                    "it has single quotes, as when Python prints a dict".to_owned()
                }
                Expected::StringEnd => {
                    format!("a string holds the raw control character {}", hex(&rest.as_bytes()[..1]))
                }
                Expected::Escape => "a backslash is not escaped, as in a Windows path".to_owned(),
                _ if rest.starts_with(['}', ']']) && text[..error.at].trim_end().ends_with(',') => {
                    "it has a trailing comma".to_owned()
                }
                expected => match ["NaN", "Infinity", "None", "True", "False", "undefined"]
                    .into_iter()
                    .find(|word| rest.starts_with(word))
                {
                    Some(word) => format!("{word} is not JSON"),
                    None => format!("{expected} should follow"),
                },
            };
            Some(format!(
                "A message on {} stops being JSON at byte {}, after {}: {slip}.",
                flaw.place,
                error.at,
                before(&flaw.bytes, error.at)
            ))
        }),
    },
    Rule {
        name: "stray-output",
        signal: Signal::Invalid,
        about: "Anything else on stdio: banners, logs, blank lines.",
        fix: "Log to stderr, in the server and in all that it loads; only messages belong on stdout.",
        check: Check::Flaw(|flaw| (flaw.wrapping == Wrapping::Line).then(|| stray(flaw))),
    },
    Rule {
        name: "stray-body",
        signal: Signal::Invalid,
        about: "Anything else in a JSON body or an event, such as `[DONE]`.",
        fix: "Put one JSON-RPC message in each body or event, and nothing else.",
        check: Check::Flaw(|flaw| Some(stray(flaw))),
    },
];

const PYTHON_BYTES: &str = "b'{";

fn stray(flaw: &Flaw) -> String {
    let line = text::of_bytes(&flaw.bytes[..flaw.bytes.len().min(400)]);
    let what = if line.trim().is_empty() {
        "An empty line".to_owned()
    } else {
        format!("The text {}", quoted(&line))
    };
    format!("{what} on {} is not a message. Strict clients disconnect, and others skip it.", flaw.place)
}

fn names_protocol(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"jsonrpc").is_some()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(" ")
}

fn before(bytes: &[u8], at: usize) -> String {
    format!("`{}`", String::from_utf8_lossy(&bytes[at.saturating_sub(24)..at]))
}
