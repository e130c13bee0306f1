use super::prelude::*;
use crate::json::string::{self, Piece};
use serde_json::Value;

const BYTES_PER_TOKEN: usize = 4;
const TOKEN_LIMIT: usize = 25_000;
const DESCRIPTION_LIMIT: usize = 2048;

pub const RULES: &[Rule] = &[
    Rule {
        name: "tool-name",
        signal: Signal::Schema,
        about: "A tool's name is outside `[a-zA-Z0-9_-]{1,64}`. Claude Desktop has rejected such names.",
        fix: "Keep tool names to 64 letters, digits, underscores and hyphens.",
        check: Check::Tool(|tool| {
            let keep =
                |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
            let portable: String = tool.name.chars().map(keep).take(64).collect();
            (portable != tool.name || portable.is_empty()).then(|| {
                format!("The name {} is legal, but outside [a-zA-Z0-9_-]{{1,64}}. It has been rejected by Claude Desktop, which can fail every request of a chat; \"{portable}\" would do.", quoted(tool.name))
            })
        }),
    },
    Rule {
        name: "root-combinator",
        signal: Signal::Schema,
        about: "`inputSchema` has `oneOf`, `anyOf` or `allOf` at its root. The Anthropic and OpenAI APIs have rejected that.",
        fix: "Make the root a plain object with optional properties, and check the combination in the tool.",
        check: Check::Tool(|tool| {
            let keyword = ["oneOf", "anyOf", "allOf"]
                .into_iter()
                .find(|keyword| tool.definition.at(&["inputSchema", keyword]).is_some())?;
            Some(format!(
                "{} has {keyword} at the root of its inputSchema. That is valid, but has been rejected by the Anthropic and OpenAI APIs, so a client may fail whole requests, drop the tool or rewrite it.",
                tool.name
            ))
        }),
    },
    Rule {
        name: "array-without-items",
        signal: Signal::Schema,
        about: "An array in `inputSchema` has no `items`. VS Code has rejected such tools.",
        fix: "Give each array an `items` schema; `{}` allows anything.",
        check: Check::Tool(|tool| {
            let path = bare_array(&tool.definition.get("inputSchema")?.to_value())?;
            Some(format!(
                "{} has an array without items at inputSchema{path}. That is valid, but has been rejected by VS Code Copilot.",
                tool.name
            ))
        }),
    },
    Rule {
        name: "description-too-long",
        signal: Signal::Size,
        about: "A tool's description is over 2 KB, where Claude Code cuts it.",
        fix: "Put what matters first, and move detail into the properties' descriptions.",
        check: Check::Tool(|tool| {
            let length = tool
                .definition
                .str_at(&["description"])
                .filter(|description| description.len() > DESCRIPTION_LIMIT)?
                .len();
            Some(format!(
                "The description of {} has {}; Claude Code cuts it at 2 KB.",
                tool.name,
                units::count(length, "byte")
            ))
        }),
    },
    Rule {
        name: "instructions-too-long",
        signal: Signal::Size,
        about: "The server's instructions are over 2 KB, where Claude Code cuts them.",
        fix: "Put what matters in the first 2 KB.",
        check: Check::Message(|seen, sink| {
            let instructions = seen
                .result_of(Symbol::INITIALIZE)
                .or(seen.result_of(Symbol::DISCOVER))?
                .str_at(&["instructions"])?;
            let length = Some(instructions.len()).filter(|length| *length > DESCRIPTION_LIMIT)?;
            sink.add(Side::Server, (), [seen.frame], || {
                format!(
                    "The server's instructions have {}; Claude Code cuts them at 2 KB.",
                    units::count(length, "byte")
                )
            })
        }),
    },
    Rule {
        name: "tool-name-repeated",
        signal: Signal::Schema,
        about: "One page lists two tools of one name. A client can call only one of them.",
        fix: "Give each tool a name of its own.",
        check: Check::Session(|evidence, sink| {
            for (name, listings) in &evidence.listings {
                if let Some(twice) = listings.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                    sink.add(Side::Server, name, [twice[0].0], || {
                        format!(
                            "{} is listed twice in one page, and a client can call only one of the two.",
                            quoted(name)
                        )
                    });
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "lone-surrogate",
        signal: Signal::Schema,
        about: "A string holds half of a UTF-16 surrogate pair. Python clients and model APIs have rejected that.",
        fix: "Cut strings between characters, or call `toWellFormed()` before sending.",
        check: Check::Message(|seen, sink| {
            let bytes = seen.text.as_bytes();
            memchr::memchr_iter(b'\\', bytes)
                .find(|&at| matches!(bytes[at + 1..], [b'u', b'd' | b'D', ..]))?;
            let (path, unit) = lone_surrogate(Json::parse(seen.text).ok()?, 0)?;
            sink.add(seen.from, seen.call.and_then(|call| call.tool), [seen.frame], || {
                format!("{} of {} holds the unpaired surrogate \\u{unit:04x}, as when a string is cut by UTF-16 units. JavaScript accepts it, but it has been rejected by Python clients and model APIs.", path.trim_start_matches('.'), seen.name())
            })
        }),
    },
    Rule {
        name: "result-too-large",
        signal: Signal::Size,
        about: "A tool's result has more than an estimated 25,000 tokens, Claude Code's default limit.",
        fix: "Page the result, or return a summary with a link to a resource.",
        check: Check::Message(|seen, sink| {
            let (call, result) =
                (seen.text.len() > TOKEN_LIMIT * BYTES_PER_TOKEN).then(|| seen.tool_result())??;
            let bytes: usize = crate::session::texts_for_model(result).iter().map(|text| text.len()).sum();
            let tokens = Some(bytes / BYTES_PER_TOKEN).filter(|tokens| *tokens > TOKEN_LIMIT)?;
            sink.add(Side::Server, call.tool, seen.frames(), || {
                format!("The result of {} holds {} of text, an estimated {} or more; Claude Code's default limit is 25,000.", seen.name(), units::count(bytes, "byte"), units::count(tokens, "token"))
            })
        }),
    },
    Rule {
        name: "message-too-large",
        signal: Signal::Size,
        about: "A message is over 10 MiB on stdio, or a request over 4 MiB on HTTP. The TypeScript SDK refuses those by default.",
        fix: "Send large data in parts, or as a link to a resource.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            for (frame, side, _) in evidence.messages().filter(|(frame, ..)| session.size(*frame) > 4 << 20) {
                let limit = if session.exchange_id(frame).is_none() {
                    10
                } else if side == Side::Client {
                    4
                } else {
                    continue;
                };
                if session.size(frame) > limit << 20 {
                    sink.add(side, (), [frame], || {
                        format!(
                            "A message has {}; the TypeScript SDK by default refuses one over {limit} MiB.",
                            units::size(session.size(frame))
                        )
                    });
                }
            }
            Ok(())
        }),
    },
];

fn bare_array(schema: &Value) -> Option<String> {
    let is_array = schema["type"] == "array"
        || schema["type"].as_array().is_some_and(|types| types.iter().any(|kind| kind == "array"));
    if is_array && schema.get("items").is_none() {
        return Some(String::new());
    }
    schema.as_object()?.iter().find_map(|(keyword, value)| {
        let rest = match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(members)) => {
                members.iter().find_map(|(name, member)| Some(format!(".{name}{}", bare_array(member)?)))
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(members)) => members
                .iter()
                .enumerate()
                .find_map(|(index, member)| Some(format!("[{index}]{}", bare_array(member)?))),
            ("items" | "additionalProperties", member) => bare_array(member),
            _ => None,
        };
        Some(format!(".{keyword}{}", rest?))
    })
}

fn lone_surrogate(json: Json<'_>, depth: usize) -> Option<(String, u16)> {
    if depth > 16 || json.kind() == Type::String {
        return string::pieces(json.text()).find_map(|piece| {
            if let Piece::LoneSurrogate(unit) = piece { Some((String::new(), unit)) } else { None }
        });
    }
    let under =
        |step: String, child| lone_surrogate(child, depth + 1).map(|(path, unit)| (step + &path, unit));
    let in_member =
        json.members().find_map(|(key, value)| under(format!(".{}", text::excerpt(&key, 60)), value));
    in_member.or_else(|| {
        json.elements().enumerate().find_map(|(index, element)| under(format!("[{index}]"), element))
    })
}
