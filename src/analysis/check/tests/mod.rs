//! Tests of the rules, on sessions that are written as scripts. See [`testing`] for the lines of a script.

mod asked;
mod batches;
mod cases;
mod chunks;
mod field;
mod fixes;
mod gate;
mod reference;
mod schemas;

use super::{Expectations, Fault, Finding, Findings, unused};
use crate::analysis::check::Comparison;
use crate::analysis::toolset::Baseline;
use crate::session::Session;
use crate::testing::{self, HANDSHAKE};
use regex::{Captures, Regex};
use std::sync::LazyLock;

/// Words that stand for longer text in the scripts here. That text may hold such words too.
const SHORTHAND: &[(&str, &str)] = &[
    // A session on 2025-11-25 with one tool, `tide`.
    ("HELLO", HANDSHAKE),
    ("LIST", LIST),
    ("CALL", r#"> {@"id":2,"method":"tools/call","params":{"name":"tide","arguments":{"port":"a"}}}"#),
    ("DONE", r#"< {@"id":2,"result":{"content":[TEXT]}}"#),
    // Handshakes with other capabilities, and on 2024-11-05.
    ("HELLO_WITH_TASKS", HELLO_WITH_TASKS),
    ("HELLO_WITH_LOGGING", HELLO_WITH_LOGGING),
    ("HELLO_WITH_INPUTS", HELLO_WITH_INPUTS),
    ("OLD_HELLO", OLD_HELLO),
    // The same call on 2026-07-28.
    ("MODERN_CALL", r#"> {@"id":2,"method":"tools/call","params":{"name":"tide",META}}"#),
    ("MODERN_DONE", r#"< {@"id":2,"result":{"resultType":"complete","content":[TEXT]}}"#),
    // Over HTTP.
    ("HTTP_HELLO", HTTP_HELLO),
    ("HTTP_PING", HTTP_PING),
    ("HTTP_CALLED", HTTP_CALLED),
    ("MODERN_POST", MODERN_POST),
    ("MCP_POST", "POST /mcp host=h accept=application/json,text/event-stream"),
    ("IN_SESSION", "mcp-session-id=s mcp-protocol-version=2025-11-25"),
    // Parts of messages.
    ("OPENING", r#"{"protocolVersion":"2025-11-25","capabilities":{},CLIENT_INFO}"#),
    ("TEXT", r#"{"type":"text","text":"high"}"#),
    ("TASKS", r#""tasks":{"requests":{"tools":{"call":{}}}}"#),
    ("INPUTS", r#""sampling":{},"elicitation":{"form":{},"url":{}}"#),
    ("TASK_TIMES", r#""createdAt":"2026-01-01T00:00:00Z","lastUpdatedAt":"2026-01-01T00:00:00Z","ttl":null"#),
    ("CLIENT_INFO", r#""clientInfo":{"name":"harbor","version":"1"}"#),
    ("SERVER_INFO", r#""serverInfo":{"name":"tides","version":"2"}"#),
    ("TOOL", r#"{"name":"tide","inputSchema":INPUT}"#),
    ("TOOL_WITH_OUTPUT", r#"{"name":"tide","inputSchema":INPUT,"outputSchema":OUTPUT}"#),
    ("INPUT", r#"{"type":"object","properties":PROPERTIES,"required":["port"]}"#),
    ("PROPERTIES", r#"{"port":{"type":"string"},"days":{"type":"integer"}}"#),
    ("OUTPUT", r#"{"type":"object","required":["height"]}"#),
];

const LIST: &str = r#"
> {@"id":1,"method":"tools/list"}
< {@"id":1,"result":{"tools":[TOOL]}}
"#;

const HELLO_WITH_TASKS: &str = r#"
> {@"id":0,"method":"initialize","params":OPENING}
< {@"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},TASKS},SERVER_INFO}}
> {@"method":"notifications/initialized"}
"#;

const HELLO_WITH_LOGGING: &str = r#"
> {@"id":0,"method":"initialize","params":OPENING}
< {@"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"logging":{}},SERVER_INFO}}
> {@"method":"notifications/initialized"}
"#;

const HELLO_WITH_INPUTS: &str = r#"
> {@"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{INPUTS},CLIENT_INFO}}
< {@"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},SERVER_INFO}}
> {@"method":"notifications/initialized"}
"#;

const OLD_HELLO: &str = r#"
> {@"id":0,"method":"initialize","params":OPENING}
< {@"id":0,"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},SERVER_INFO}}
> {@"method":"notifications/initialized"}
"#;

const HTTP_HELLO: &str = r#"
req 1 MCP_POST
1> {@"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},CLIENT_INFO}}
res 1 200 mcp-session-id=s
1< {@"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},SERVER_INFO}}
req 2 MCP_POST IN_SESSION
2> {@"method":"notifications/initialized"}
res 2 202
2<
"#;

/// Leaves exchange 3 without a response.
const HTTP_PING: &str = r#"
HTTP_HELLO
req 3 MCP_POST IN_SESSION
3> {@"id":2,"method":"ping"}
"#;

/// Takes exchanges 1 to 3.
const HTTP_CALLED: &str = r#"
HTTP_HELLO
req 3 MCP_POST IN_SESSION
3> {@"id":2,"method":"tools/call","params":{"name":"tide"}}
res 3 200
3< {@"id":2,"result":{"content":[TEXT]}}
"#;

/// Leaves exchange 1 without a response.
const MODERN_POST: &str = r#"
req 1 MCP_POST mcp-protocol-version=2026-07-28 mcp-method=tools/call mcp-name=tide
1> {@"id":2,"method":"tools/call","params":{"name":"tide",META}}
"#;

fn expand(script: &str) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\b[A-Z_]{4,}\b").unwrap());
    let expand_word = |found: &Captures<'_>| match SHORTHAND.iter().find(|(word, _)| *word == &found[0]) {
        Some((_, text)) => expand(text),
        None => found[0].to_owned(),
    };
    WORD.replace_all(script, expand_word).into_owned()
}

fn session(script: &str) -> Session {
    testing::session(&expand(script))
}

fn check(session: &Session, expectations: &Expectations) -> Vec<Finding> {
    Findings::against(session, testing::timing(session), expectations).unwrap().findings
}

fn findings(script: &str) -> Vec<Finding> {
    check(&session(script), &Expectations::default())
}

#[track_caller]
fn only_finding(script: &str) -> Finding {
    let mut found = findings(script);
    assert_eq!(found.len(), 1, "{found:#?}");
    found.remove(0)
}

/// A script that opens a session and lists these tools, which are separated by commas.
fn listing(tools: &str) -> String {
    format!("HELLO{}", LIST.replace("TOOL", tools))
}

fn tool_named(name: &str) -> String {
    format!(r#"{{"name":"{name}","inputSchema":INPUT}}"#)
}

#[test]
fn asking_for_what_does_not_exist_is_the_requesters_fault() {
    let script = r#"
        HELLO
        > {@"id":2,"method":"METHOD"}
        < {@"id":2,"error":{"code":-32601,"message":"no"}}
    "#;
    assert_eq!(only_finding(&script.replace("METHOD", "no/such")).side, Fault::Client);
    assert_eq!(only_finding(&script.replace("METHOD", "tools/list")).side, Fault::Server);
}

#[test]
fn a_fault_that_repeats_is_counted() {
    let finding = only_finding("< one\nHELLO\n< two\nLIST\n< three");
    assert_eq!(finding.count, 3);
    assert_eq!(finding.frames, [1, 5, 8]);
}

#[test]
fn findings_beyond_the_limit_of_a_rule_are_counted_as_one() {
    let name = |number: u32| format!("tide{}", char::from_u32(0x100 + number).unwrap());
    let tools: Vec<_> = (0..103).map(|number| tool_named(&name(number))).collect();
    let found = findings(&listing(&tools.join(",")));
    assert_eq!(found.len(), 101);
    assert_eq!(found[100].count, 3);
    let start = format!("More of this kind, the first being: The name \"{}\"", name(100));
    assert!(found[100].message.starts_with(&start));
}

#[test]
fn tools_with_the_same_fault_are_one_finding() {
    let schemas = [
        r#"{"type":"string"}"#,
        r#"{"type":"object","properties":{"a":{"type":"int"}}}"#,
        r#"{"type":"object","properties":{"a":{"type":"array"}}}"#,
        r#"{"type":"object","anyOf":[{}]}"#,
    ];
    for schema in schemas {
        let tool = |number| format!(r#"{{"name":"t{number}","inputSchema":{schema}}}"#);
        let tools: Vec<_> = (0..10).map(tool).collect();
        let finding = only_finding(&listing(&tools.join(",")));
        assert_eq!(finding.count, 10);
        assert!(finding.message.contains("The same is true of t1, t2"), "{finding:?}");
    }
}

#[test]
fn a_schema_that_is_built_to_be_slow_is_refused() {
    let mut definitions = String::new();
    for level in 0..60 {
        let next = format!(r##"{{"$ref":"#/$defs/d{}"}}"##, level + 1);
        definitions += &format!(r#""d{level}":{{"allOf":[{next},{next}]}},"#);
    }
    let exponential = format!(r##""$ref":"#/$defs/d0","$defs":{{{definitions}"d60":{{}}}}"##);
    let endless = r##""if":{"$ref":"#"}"##;
    let remote = r#""$ref":"https://tides.test/schema.json""#;

    for keywords in [&exponential, endless, remote] {
        let tool = format!(r#"{{"name":"tide","inputSchema":{{"type":"object",{keywords}}}}}"#);
        let finding = only_finding(&(listing(&tool) + "CALL\nDONE"));
        assert!(finding.message.contains("nothing was checked"), "{finding:?}");
    }
}

#[test]
fn a_baseline_names_what_was_added_changed_and_removed() {
    let before = session(&listing(&format!("TOOL,{}", tool_named("old"))));
    let after = session(&listing(&format!("TOOL_WITH_OUTPUT,{}", tool_named("new"))));
    let found = check(
        &after,
        &Expectations {
            baseline: Comparison::With(Baseline::of_capture(&before).into()),
            ..Expectations::default()
        },
    );

    assert_eq!(found.len(), 3);
    assert!(found[0].message.starts_with("tide differs from the baseline"));
    assert_eq!(found[1].message, "new is not in the baseline.");
    assert_eq!(found[2].message, "old is in the baseline, and is no longer listed.");
}

#[test]
fn an_unused_tool_has_a_reason() {
    let listed = session(&listing(&format!("TOOL,{}", tool_named("a.b"))));
    assert_eq!(unused::reason(&listed, "tide"), "offered and not chosen");
    assert_eq!(unused::reason(&listed, "a.b"), "some clients reject it (tool-name)");
    assert_eq!(unused::unseen(&listed), None);
}

#[test]
fn tools_that_the_client_never_saw_have_a_reason() {
    let reason = |script: &str| unused::unseen(&session(script)).unwrap();
    assert!(reason("HELLO").contains("never fetched the list"));

    let without_tools = HANDSHAKE.replace(r#""tools":{"listChanged":true}"#, "");
    assert!(reason(&without_tools).contains("declared no tools"));

    let first_page = listing("TOOL").replace("[TOOL]", r#"[TOOL],"nextCursor":"2""#);
    assert!(reason(&first_page).contains("never fetched the page"));

    let changed = listing("TOOL") + r#"< {@"method":"notifications/tools/list_changed"}"#;
    assert!(reason(&changed).contains("ignored list_changed"));
}

#[test]
fn a_result_is_measured_in_characters_against_the_limit_that_its_tool_declares() {
    let rules_for = |tool: &str, length: usize| {
        let block = format!(r#"{{"type":"text","text":"{}"}}"#, "é".repeat(length));
        let answer = format!(r#"< {{@"id":2,"result":{{"content":[{block}]}}}}"#);
        let found = findings(&format!("{}CALL\n{answer}", listing(tool)));
        found.iter().map(|finding| finding.rule).collect::<Vec<_>>()
    };
    let generous = r#"{"name":"tide","inputSchema":INPUT,"_meta":{"anthropic/maxResultSizeChars":60000}}"#;
    assert!(rules_for("TOOL", 50_000).is_empty());
    assert!(rules_for(generous, 60_000).is_empty());
    assert_eq!(rules_for(generous, 60_001), ["result-too-large"]);
}

#[test]
fn a_key_that_is_spelled_with_an_escape_gives_the_same_findings() {
    let script = r#"> {@"id":1,"method":"tools/list","params":{META}}
        < {@"id":1,"result":{"tools":[],"resultType":"complete","ttlMs":0,"cacheScope":"private"}}
        < {@"method":"notifications/tools/list_changed","params":{TAG}}"#;
    let script = script.replace("TAG", r#""_meta":{"io.modelcontextprotocol/subscriptionId":"ended"}"#);
    let escaped = script.replace("\"_meta\"", r#""\u005fmeta""#);
    assert_ne!(escaped, script);
    let rules_of = |script: &str| findings(script).iter().map(|finding| finding.rule).collect::<Vec<_>>();
    assert_eq!(rules_of(&escaped), rules_of(&script));
}
