//! Results that count as successes, and are of no use to a model.

use crate::analysis::check::evidence::{HttpExchange, ParsedMessage};
use crate::analysis::check::mechanisms::last_words::{self, Occasion};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::{Json, Type};
use crate::session::{Kind, Outcome, Side};
use regex::{Regex, bytes};
use std::sync::LazyLock;

pub const RULES: &[Rule] = &[CONTENT_EMPTY, CONTENT_PARTIAL, CONTENT_GARBLED, CHARSET, TEXT_MISDECODED];

/// How much of a result is looked at before it is parsed. Its content nearly always comes first.
const PREVIEW: usize = 96;

/// The result of a tool call that succeeded.
fn successful_result<'a>(message: &ParsedMessage<'a>) -> Option<Json<'a>> {
    let is_success = message.kind == Kind::Response && message.call?.outcome() == Outcome::Ok;
    if is_success && message.evidence.has_values() { message.tool_result() } else { None }
}

/// The start of the first text of a result, with its escapes. This is quick however long the result is.
fn start_of_text(result: Json<'_>) -> Option<&str> {
    let text = result.text();
    let preview = &text[..text.floor_char_boundary(PREVIEW)];
    let mut colons = memchr::memchr_iter(b':', preview.as_bytes());
    let colon = colons.find(|&colon| preview[..colon].ends_with("\"text\""))?;
    preview[colon + 1..].trim_start().strip_prefix('"')
}

const CONTENT_EMPTY: Rule = Rule {
    name: "content-empty",
    signal: Signal::Suspect,
    about: "A tool succeeds with no content. Clients that read only `content` show their model nothing, and \
            some report an error.",
    fix: "Return a text block too: the data as JSON, or a sentence that says that there is none.",
    check: Check::Message(content_empty),
};

fn content_empty(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(result) = successful_result(message) else { return };
    if start_of_text(result).is_some_and(|start| !start.starts_with('"')) {
        return;
    }
    let Some(content) = result.get("content").filter(|content| content.kind() == Type::Array) else { return };
    if !content.elements().all(|block| block.str_at(&["text"]).is_some_and(|text| text.is_empty())) {
        return;
    }
    let is_structured = result.get("structuredContent").is_some();
    reporter.add_for_tool(message.call_name(), is_structured, message.frames_with_request(), || {
        let name = message.describe();
        if is_structured {
            format!(
                "{name} succeeded with empty `content`, and has its data only in structuredContent. A \
                 client that reads only `content` shows nothing, or reports an error."
            )
        } else {
            format!(
                "{name} succeeded with empty `content`, so the model gets nothing. Some clients and model \
                 APIs treat that as an error."
            )
        }
    });
}

const CONTENT_PARTIAL: Rule = Rule {
    name: "content-partial",
    signal: Signal::Schema,
    about: "A result has its data in `structuredContent`, and only a short summary in `content`.",
    fix: "Repeat the data as JSON in a text block, as the specification recommends.",
    check: Check::Message(content_partial),
};

fn content_partial(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    const SMALLEST_DATA: usize = 300;

    if message.text.len() < SMALLEST_DATA {
        return;
    }
    let Some(result) = successful_result(message) else { return };
    let Some(data) = result.get("structuredContent") else { return };
    let Some(content) = result.get("content") else { return };
    let is_summary = data.text().len() > SMALLEST_DATA.max(4 * content.text().len());
    if is_summary
        && !reporter.is_explained(message.frame)
        && content.elements().any(|block| block.str_at(&["text"]).is_some_and(|text| !text.is_empty()))
    {
        reporter.add_for_tool(message.call_name(), (), message.frames_with_request(), || {
            format!(
                "{} has its data only in structuredContent, and a summary in `content`. A client that \
                 passes on only `content` hides the data from its model.",
                message.describe()
            )
        });
    }
}

const CONTENT_GARBLED: Rule = Rule {
    name: "content-garbled",
    signal: Signal::Suspect,
    about: "A tool succeeds, but its text is an error, an object's name in place of its data, or a whole \
            result once more.",
    fix: "Set `isError` on a failure, and serialize data as JSON, once.",
    check: Check::Message(content_garbled),
};

/// How such texts begin, and what is wrong with them.
const GARBLED: [(&str, &str); 6] = [
    ("[object ", "an object was turned into a string without being serialized or awaited"),
    ("undefined\"", "the handler returned nothing, or read a field that does not exist"),
    ("<coroutine ", "an async function was not awaited"),
    ("{\\\"content\\\":[{\\\"type", NESTED),
    ("{\\\"content\\\": [{\\\"type", NESTED),
    ("{\\\"jsonrpc", NESTED),
];
const LONGEST_ERROR: usize = 2000;
const NESTED: &str = "a whole result was serialized and wrapped in a second one";
const UNFLAGGED: &str = "it is an error without `isError`, so the client takes it for a success";

/// What is wrong with a text that begins like this.
fn find_problem(start: &str) -> Option<&'static str> {
    /// An error's heading after at most two other words, a stack trace, or JSON that reports a failure.
    static ERROR: LazyLock<bytes::Regex> = LazyLock::new(|| {
        let patterns = [
            r"(\w+ ){0,2}(Error|ERROR|error|Exception): ",
            r"Error (executing|calling|\w+ing( \S+){0,3}:) ",
            r"Failed to ",
            r"Traceback \(most",
            r#"\{(\\n| )*\\"(error\\": ?(\\"\w|\{|true)|success\\": ?false|status\\": ?\\"error)"#,
        ];
        // An emoji may come first.
        let pattern = format!(r"(?-u)^([\x80-\xff]+ )?({})", patterns.join("|"));
        bytes::Regex::new(&pattern).expect("the patterns are valid")
    });

    if let Some((_, problem)) = GARBLED.iter().find(|(beginning, _)| start.starts_with(beginning)) {
        return Some(problem);
    }
    let is_report = ["No ", "Last ", "class "].iter().any(|word| start.starts_with(word));
    (!is_report && ERROR.is_match(start.as_bytes())).then_some(UNFLAGGED)
}

fn content_garbled(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(result) = successful_result(message) else { return };
    let Some(start) = start_of_text(result) else { return };
    let Some(problem) = find_problem(start) else { return };
    // A long text that begins with an error is data, such as a log.
    if problem == UNFLAGGED && message.text.len() > LONGEST_ERROR {
        return;
    }
    reporter.add(Side::Server, message.tool(), message.frames_with_request(), || {
        let words = message.evidence.summary(message.at);
        let what = format!("{} returned {}: {problem}.", message.describe(), quoted(&words));
        match last_words::meaning_in(message.session, &words, Occasion::Running)
            .filter(|_| problem == UNFLAGGED)
        {
            Some(meaning) => Wording::diagnosed(&what, &meaning.diagnosis),
            None => what.into(),
        }
    });
}

const CHARSET: Rule = Rule {
    name: "charset",
    signal: Signal::Suspect,
    about: "A response that holds messages declares another charset than UTF-8.",
    fix: "Write responses as UTF-8; a servlet uses ISO-8859-1 unless it is told otherwise.",
    check: Check::Exchange(charset),
};

fn charset(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let Some((_, charset)) =
        exchange.response_header("content-type").and_then(|given| given.split_once("charset="))
    else {
        return;
    };
    let Some(response) = exchange.response_frame().filter(|&frame| exchange.session[frame].kind.is_message())
    else {
        return;
    };
    if !charset.trim_matches('"').to_lowercase().starts_with("utf") {
        reporter.add(Side::Server, (), [response], || {
            format!(
                "The server's responses have the charset {} in place of UTF-8, so other characters turn \
                 into question marks or garbage.",
                quoted(charset)
            )
        });
    }
}

const TEXT_MISDECODED: Rule = Rule {
    name: "text-misdecoded",
    signal: Signal::Suspect,
    about: "A tool's arguments or result hold the marks of text that was decoded in the wrong encoding.",
    fix: "Read stdin, files and child processes as UTF-8, and decode only whole lines. For Python on \
          Windows, set PYTHONUTF8=1.",
    check: Check::Message(text_misdecoded),
};

fn text_misdecoded(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    /// Replacement characters, and UTF-8 as it reads in Windows-1252.
    static MARKS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("\u{fffd}{2}|[ÃÐÑ][\u{a1}-\u{bf}]|â€|[ã-é][[\u{80}-\u{bf}€–—]--\u{a0}]{2}")
            .expect("the pattern is valid")
    });
    if message.text.is_ascii() || message.tool().is_none() {
        return;
    }
    let Some(mark) = MARKS.find(message.text) else { return };
    // A result that only repeats the request's text is not the server's doing.
    if message.call.is_some_and(|call| message.kind == Kind::Response && reporter.is_explained(call.request))
    {
        return;
    }
    reporter.add_cause(message.from, (), [message.frame], || {
        let part = if message.kind == Kind::Request { "arguments" } else { "result" };
        format!(
            "The {part} of {} holds {}, which is what is left of UTF-8 text that was decoded in another \
             encoding.",
            message.describe(),
            quoted(mark.as_str())
        )
    });
}
