//! What the specification allows, but popular clients reject or cut short.

use crate::analysis::check::evidence::{Evidence, ListedTool, ParsedMessage};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::schema::features;
use crate::analysis::check::{Check, Rule, Signal};
use crate::clients::{CLAUDE_CODE, Limits, Oddity};
use crate::json::string::{self, Piece};
use crate::json::{Json, Type};
use crate::protocol::Symbol;
use crate::session::{ItemKind, Side, texts_for_model};
use crate::text::{self, units};
use anyhow::Result;

pub const RULES: &[Rule] = &[
    TOOL_NAME,
    ROOT_COMBINATOR,
    ARRAY_WITHOUT_ITEMS,
    DESCRIPTION_TOO_LONG,
    INSTRUCTIONS_TOO_LONG,
    TOOL_NAME_REPEATED,
    TOOL_NAME_PREFIXED,
    LONE_SURROGATE,
    RESULT_TOO_LARGE,
    MESSAGE_TOO_LARGE,
];

/// The most characters of a tool's description, or of a server's instructions, that Claude Code keeps.
const DESCRIPTION_LIMIT: usize = CLAUDE_CODE.description_length.unwrap();
const RESULT_LIMIT: usize = CLAUDE_CODE.result_length.unwrap();
/// The most characters of a tool's name that model APIs take.
const NAME_LIMIT: usize = 64;

/// What a tool has of the things that clients are known to differ on.
pub fn oddities_of(name: &str, definition: Json<'_>) -> Vec<Oddity> {
    let schema = definition.get("inputSchema").unwrap_or(Json::NULL);
    let has = |oddity: &Oddity| match oddity {
        Oddity::Name => unusual_letter(name).is_some(),
        Oddity::PropertyKey => features::odd_key(schema).is_some(),
        Oddity::RootCombinator => combinator_of(schema).is_some(),
        Oddity::BareArray => features::find(schema, &is_array_without_items, 0).is_some(),
    };
    Oddity::ALL.into_iter().filter(has).collect()
}

const TOOL_NAME: Rule = Rule {
    name: "tool-name",
    signal: Signal::Schema,
    about: "A tool's name is outside `[a-zA-Z0-9_-]{1,64}`. Claude Desktop has rejected such names.",
    fix: "Keep tool names to 64 letters, digits, underscores and hyphens.",
    check: Check::Tool(tool_name),
};

fn tool_name(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    let portable: String = tool
        .name
        .chars()
        .map(|letter| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' })
        .take(NAME_LIMIT)
        .collect();
    if portable == tool.name && !tool.name.is_empty() {
        return;
    }
    let unusual = unusual_letter(tool.name);
    let name = quoted(tool.name);
    let message = format!(
        "The name {name} is legal, but outside [a-zA-Z0-9_-]{{1,64}}. It has been rejected by Claude \
         Desktop, which can fail every request of a chat; \"{portable}\" would do."
    );
    tool.report(reporter, unusual, message);
}

fn unusual_letter(name: &str) -> Option<char> {
    name.chars().find(|&letter| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
}

const ROOT_COMBINATOR: Rule = Rule {
    name: "root-combinator",
    signal: Signal::Schema,
    about: "`inputSchema` has `oneOf`, `anyOf` or `allOf` at its root. The Anthropic and OpenAI APIs have \
            rejected that.",
    fix: "Make the root a plain object with optional properties, and check the combination in the tool.",
    check: Check::Tool(root_combinator),
};

fn root_combinator(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    let Some(schema) = tool.definition.get("inputSchema") else { return };
    let Some(keyword) = combinator_of(schema) else { return };
    let name = tool.name;
    let message = format!(
        "{name} has {keyword} at the root of its inputSchema. That is valid, but has been rejected by the \
         Anthropic and OpenAI APIs, so a client may fail whole requests, drop the tool or rewrite it."
    );
    tool.report(reporter, keyword, message);
}

fn combinator_of(schema: Json<'_>) -> Option<&'static str> {
    ["oneOf", "anyOf", "allOf"].into_iter().find(|key| schema.get(key).is_some())
}

const ARRAY_WITHOUT_ITEMS: Rule = Rule {
    name: "array-without-items",
    signal: Signal::Schema,
    about: "An array in `inputSchema` has no `items`. VS Code has rejected such tools.",
    fix: "Give each array an `items` schema; `{}` allows anything.",
    check: Check::Tool(array_without_items),
};

fn array_without_items(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    let Some(schema) = tool.definition.get("inputSchema") else { return };
    let Some((path, _)) = features::find(schema, &is_array_without_items, 0) else { return };
    let name = tool.name;
    let message = format!(
        "{name} has an array without items at inputSchema{path}. That is valid, but has been rejected by VS \
         Code Copilot."
    );
    tool.report(reporter, path, message);
}

fn is_array_without_items(schema: Json<'_>) -> bool {
    let types = schema.get("type").unwrap_or(Json::NULL);
    let is_array = types.elements().chain([types]).any(|name| name.text() == "\"array\"");
    is_array && schema.get("items").is_none()
}

const DESCRIPTION_TOO_LONG: Rule = Rule {
    name: "description-too-long",
    signal: Signal::Size,
    about: "A tool's description is over 4,096 characters, where Claude Code may cut it.",
    fix: "Put what matters first, and move detail into the properties' descriptions.",
    check: Check::Tool(description_too_long),
};

fn description_too_long(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    let Some(description) = tool.definition.str_at(&["description"]) else { return };
    let length = description.chars().count();
    if length > DESCRIPTION_LIMIT {
        let size = units::count(length, "character");
        let message =
            format!("The description of {} has {size}; Claude Code may cut it at 4,096.", tool.name);
        tool.report(reporter, (), message);
    }
}

const INSTRUCTIONS_TOO_LONG: Rule = Rule {
    name: "instructions-too-long",
    signal: Signal::Size,
    about: "The server's instructions are over 4,096 characters, where Claude Code cuts them.",
    fix: "Put what matters first.",
    check: Check::Message(instructions_too_long),
};

fn instructions_too_long(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(result) = message.result_of(Symbol::INITIALIZE).or(message.result_of(Symbol::DISCOVER)) else {
        return;
    };
    let Some(instructions) = result.str_at(&["instructions"]) else { return };
    let length = instructions.chars().count();
    if length > DESCRIPTION_LIMIT {
        reporter.add(Side::Server, (), [message.frame], || {
            let size = units::count(length, "character");
            format!("The server's instructions have {size}; Claude Code cuts them at 4,096.")
        });
    }
}

const TOOL_NAME_REPEATED: Rule = Rule {
    name: "tool-name-repeated",
    signal: Signal::Schema,
    about: "One page of `tools/list` has two tools with the same name. A client can call only one of them.",
    fix: "Give each tool a name of its own.",
    check: Check::Session(tool_name_repeated),
};

fn tool_name_repeated(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for (name, listings) in evidence.tools.iter() {
        if let Some(pair) = listings.windows(2).find(|pair| pair[0].page == pair[1].page) {
            reporter.add(Side::Server, name, [pair[0].page.frame], || {
                let name = quoted(name);
                format!("{name} is listed twice in one page, and a client can call only one of the two.")
            });
        }
    }
    Ok(())
}

const TOOL_NAME_PREFIXED: Rule = Rule {
    name: "tool-name-prefixed",
    signal: Signal::Schema,
    about: "A tool's name is too long for the client once that has put the server's name before it.",
    fix: "Shorten the tool's name, or the server's name in the client's config.",
    check: Check::Session(tool_name_prefixed),
};

fn tool_name_prefixed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let limits = Limits::of(session.main_conversation().client.name.as_deref());
    if limits.shortens_names {
        return Ok(());
    }
    let limit = limits.name_length;
    for (name, tool) in session.catalog.items(ItemKind::Tool) {
        // The server's name in the config is not on the wire, but `wrap` makes it the label.
        let prefixed = limits.name_for_model(&session.start.label, name);
        let length = prefixed.chars().count();
        // `tool-name` has already said that such a name is too long for most clients.
        let is_known = name.len() > NAME_LIMIT && limit <= NAME_LIMIT;
        if length > limit && !is_known {
            reporter.add_for_tool(name, (), [tool.listed_in], || {
                format!(
                    "With a prefix, as in {prefixed}, the name has {length} characters, which is too long: \
                     {} may drop the tool or fail above {limit}.",
                    limits.title
                )
            });
        }
    }
    Ok(())
}

const LONE_SURROGATE: Rule = Rule {
    name: "lone-surrogate",
    signal: Signal::Schema,
    about: "A string holds half of a UTF-16 surrogate pair. Python clients and model APIs have rejected \
            that.",
    fix: "Cut strings between characters, or call `toWellFormed()` before sending.",
    check: Check::Message(lone_surrogate),
};

fn lone_surrogate(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !may_have_surrogate(message.text.as_bytes()) {
        return;
    }
    let Ok(json) = Json::parse(message.text) else { return };
    let Some(Surrogate { path, unit }) = find_lone_surrogate(json, 0) else { return };
    reporter.add(message.from, message.tool(), [message.frame], || {
        let path = path.trim_start_matches('.');
        let name = message.describe();
        format!(
            "{path} of {name} holds the unpaired surrogate \\u{unit:04x}, as when a string is cut by UTF-16 \
             units. JavaScript accepts it, but it has been rejected by Python clients and model APIs."
        )
    });
}

/// A quick test that spares most messages the search. The escape of every surrogate begins with `\ud`.
fn may_have_surrogate(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b'\\', bytes).any(|at| matches!(bytes[at + 1..], [b'u', b'd' | b'D', ..]))
}

struct Surrogate {
    path: String,
    unit: u16,
}

fn find_lone_surrogate(json: Json<'_>, depth: usize) -> Option<Surrogate> {
    /// What lies deeper is searched as one text, and the path stops there.
    const PATH_DEPTH_LIMIT: usize = 16;

    if json.kind() == Type::String || depth > PATH_DEPTH_LIMIT {
        return string::pieces(json.text()).find_map(|piece| match piece {
            Piece::LoneSurrogate(unit) => Some(Surrogate { path: String::new(), unit }),
            _ => None,
        });
    }
    for (key, value) in json.members() {
        if let Some(Surrogate { path, unit }) = find_lone_surrogate(value, depth + 1) {
            return Some(Surrogate { path: format!(".{}{path}", text::excerpt(&key, 60)), unit });
        }
    }
    for (index, element) in json.elements().enumerate() {
        if let Some(Surrogate { path, unit }) = find_lone_surrogate(element, depth + 1) {
            return Some(Surrogate { path: format!("[{index}]{path}"), unit });
        }
    }
    None
}

const RESULT_TOO_LARGE: Rule = Rule {
    name: "result-too-large",
    signal: Signal::Size,
    about: "A tool's result has over 50,000 characters, where Claude Code gives the model a file in its \
            place. A tool may declare a higher limit.",
    fix: "Page the result, or return a summary with a link to a resource.",
    check: Check::Message(result_too_large),
};

fn result_too_large(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    const CHARACTERS_PER_TOKEN: usize = 4;

    if message.text.len() <= RESULT_LIMIT {
        return;
    }
    let Some(result) = message.tool_result() else { return };
    let length: usize = texts_for_model(result).iter().map(|text| text.chars().count()).sum();
    let limit = declared_result_limit(message).unwrap_or(RESULT_LIMIT);
    if length > limit {
        reporter.add(Side::Server, message.tool(), message.frames_with_request(), || {
            let name = message.describe();
            let tokens = units::count(length / CHARACTERS_PER_TOKEN, "token");
            let length = units::count(length, "character");
            let limit = units::grouped(limit as u64);
            format!(
                "The result of {name} is too large: {length} of text, an estimated {tokens} or more. It \
                 fills the model's context, or is cut: Claude Code saves a result to a file above {limit} \
                 characters or 25,000 tokens."
            )
        });
    }
}

fn declared_result_limit(message: &ParsedMessage<'_>) -> Option<usize> {
    const HIGHEST: usize = 500_000;

    let session = message.evidence.session;
    let tool = session.catalog.get(ItemKind::Tool, session.text(message.tool()?))?;
    let declared = tool.definition.json().at(&["_meta", "anthropic/maxResultSizeChars"])?.as_f64()?;
    Some((declared as usize).min(HIGHEST))
}

const MESSAGE_TOO_LARGE: Rule = Rule {
    name: "message-too-large",
    signal: Signal::Size,
    about: "A message is over 10 MiB on stdio, or a request over 4 MiB on HTTP. The TypeScript SDK refuses \
            those by default.",
    fix: "Send large data in parts, or as a link to a resource.",
    check: Check::Session(message_too_large),
};

fn message_too_large(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    const MIB: u64 = 1 << 20;
    const STDIO_LIMIT: u64 = 10 * MIB;
    const HTTP_REQUEST_LIMIT: u64 = 4 * MIB;

    let session = evidence.session;
    for message in evidence.messages_of_frames(|frame| session.size(frame) > HTTP_REQUEST_LIMIT) {
        let limit = match session.exchange_id(message.frame) {
            None => STDIO_LIMIT,
            Some(_) if message.from == Side::Client => HTTP_REQUEST_LIMIT,
            Some(_) => continue,
        };
        let size = session.size(message.frame);
        if size > limit {
            reporter.add(message.from, (), [message.frame], || {
                let size = units::size(size);
                format!(
                    "A message has {size}; the TypeScript SDK by default refuses one over {} MiB.",
                    limit / MIB
                )
            });
        }
    }
    Ok(())
}
