//! Each fault gives its one finding, and healthy oddities give none.

mod faults;
mod reference;

use super::{Expectations, Findings, rules};
use crate::session::Session;
use crate::testing::{self, HANDSHAKE};

/// Words of the scripts here, beyond those of [`testing`].
const SHORTHAND: &[(&str, &str)] = &[
    ("HELLO", HANDSHAKE),
    ("HTTP_HELLO", HTTP_HELLO),
    ("HTTP_PING", "HTTP_HELLO req 3 POST IN_SESSION | 3> {@\"id\":2,\"method\":\"ping\"}\n"),
    ("IDENTITY", r#""serverInfo":{"name":"tides","version":"2"}"#),
    ("LIST", "> {@\"id\":1,\"method\":\"tools/list\"}\n< {@\"id\":1,\"result\":{\"tools\":[TOOL]}}"),
    ("CALL", r#"> {@"id":2,"method":"tools/call","params":{"name":"tide","arguments":{"port":"a"}}}"#),
    ("DONE", r#"< {@"id":2,"result":{"content":[]}}"#),
    ("NEW_CALL", r#"> {@"id":2,"method":"tools/call","params":{"name":"tide",META}}"#),
    ("NEW_DONE", r#"< {@"id":2,"result":{"resultType":"complete","content":[]}}"#),
    ("POST", "POST /mcp host=h accept=application/json,text/event-stream"),
    ("PLAIN_POST", "POST /mcp host=h accept=application/json"),
    ("IN_SESSION", "mcp-session-id=s mcp-protocol-version=2025-11-25"),
    ("TOOL", r#"{"name":"tide","inputSchema":INPUT}"#),
    (
        "INPUT",
        r#"{"type":"object","properties":{"port":{"type":"string"},"days":{"type":"integer"}},"required":["port"]}"#,
    ),
    (
        "MEASURED",
        r#"{"name":"tide","inputSchema":INPUT,"outputSchema":{"type":"object","required":["height"]}}"#,
    ),
];

const HTTP_HELLO: &str = r#"
req 1 POST
1> {@"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"harbor"}}}
res 1 200 mcp-session-id=s
1< {@"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},IDENTITY}}
req 2 POST IN_SESSION
2> {@"method":"notifications/initialized"}
res 2 202
2<
"#;

fn expand(script: &str) -> String {
    let word = regex::Regex::new(r"(?-u)\b[A-Z_]{4,}\b").unwrap();
    let meaning = |found: &regex::Captures<'_>| match SHORTHAND.iter().find(|known| known.0 == &found[0]) {
        Some((name, post)) if name.ends_with("POST") => (*post).to_owned(),
        Some((_, meaning)) => expand(meaning),
        None => found[0].to_owned(),
    };
    word.replace_all(script, meaning).into_owned()
}

/// Steps are parted by ` | ` too.
fn session(script: &str) -> Session {
    testing::session(&expand(script).replace(" | ", "\n"))
}

fn findings(script: &str) -> Vec<super::Finding> {
    let session = session(script);
    Findings::of(&session, testing::timing(&session)).unwrap().findings
}

fn with_tool(definition: &str, rest: &str) -> String {
    format!(
        r#"HELLO > {{@"id":1,"method":"tools/list"}} | < {{@"id":1,"result":{{"tools":[{definition}]}}}} | {rest}"#
    )
}

#[test]
fn each_fault_is_one_finding_of_its_rule() {
    let mut wrong = Vec::new();
    for (rule, evidence, script) in faults::all() {
        let found = findings(&script);
        if !matches!(&found[..], [only] if only.rule == rule && only.message.contains(evidence)) {
            wrong.push(format!(
                "{rule}: {:?}",
                Vec::from_iter(found.iter().map(|found| (found.rule, &found.message)))
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    for (rules, script) in faults::PAIRS {
        assert_eq!(Vec::from_iter(findings(script).iter().map(|finding| finding.rule)), rules);
    }
}

#[test]
fn every_rule_has_a_test() {
    // These need bytes, flags or damage that a script cannot give, and are tested on the binary.
    let elsewhere = "content-length-framing invalid-utf-8 server-unreachable baseline-drift capture-gap capture-damaged message-cut max-duration expect-tool forbid-tool";
    let here =
        faults::all().into_iter().map(|fault| fault.0).chain(faults::PAIRS.iter().flat_map(|pair| pair.0));
    let tested = Vec::from_iter(here.chain(elsewhere.split(' ')));
    assert_eq!(Vec::from_iter(rules().map(|rule| rule.name).filter(|name| !tested.contains(name))), [""; 0]);
}

#[test]
fn healthy_oddities_raise_nothing() {
    let scripts = [
        "HELLO LIST | CALL | DONE | signal SIGTERM | exit 143",
        "HELLO CALL | eof | DONE | exit 0",
        "HELLO CALL | +5000 | eof | +500 | DONE | exit 0",
        r#"HELLO CALL | ! {@"id":2,"result":{}} | +5000 | DONE"#,
        r#"> {@"id":1,"method":"server/discover","params":{META}} | signal SIGTERM | exit 143"#,
        r#"> {@"id":"d","method":"server/discover","params":{META}} | < {@"id":"d","error":{"code":-32601,"message":"no"}} HELLO"#,
        r#"HELLO > {@"id":2,"method":"tools/call","params":{"name":"t","_meta":{"progressToken":2}}}
           > {@"method":"notifications/cancelled","params":{"requestId":2}} | +5000
           < {@"method":"notifications/progress","params":{"progressToken":2,"progress":1}}"#,
        r#"HELLO LIST | > {@"id":2,"method":"tools/call","params":{"name":"tide","arguments":{"port":"a","days":"[redacted-1]"}}} | DONE"#,
        r#"> {@"id":"l","method":"subscriptions/listen","params":{META}} | +9000 | eof | exit 0"#,
        "HTTP_HELLO req 3 GET /mcp host=h IN_SESSION | res 3 405 | 3< | req 4 DELETE /mcp IN_SESSION | res 4 405 | 4<",
        r#"req 9 POST | 9> {@"id":0,"method":"initialize","params":{}} | res 9 401 | 9< HTTP_HELLO"#,
    ];
    for script in scripts {
        assert!(findings(script).is_empty(), "{script}: {:?}", findings(script));
    }
}

#[test]
fn asking_for_what_does_not_exist_is_the_requesters_fault() {
    let sides = [("no/such", -32601), ("tools/list", -32601)].map(|(method, code)| {
        findings(&format!(r#"HELLO > {{@"id":2,"method":"{method}"}} | < {{@"id":2,"error":{{"code":{code},"message":"no"}}}}"#))[0].side
    });
    assert_eq!(sides, [super::Fault::Client, super::Fault::Server]);
}

#[test]
fn a_fault_that_repeats_is_counted() {
    let found = findings("< one HELLO < two | LIST | < three");
    assert!(matches!(&found[..], [only] if (only.count, &only.frames[..]) == (3, &[1, 5, 8])), "{found:?}");
}

#[test]
fn a_schema_that_is_built_to_be_slow_is_refused() {
    let doubling = |level| {
        format!(
            r##""d{level}":{{"allOf":[{{"$ref":"#/$defs/d{0}"}},{{"$ref":"#/$defs/d{0}"}}]}}"##,
            level + 1
        )
    };
    let levels = Vec::from_iter((0..60).map(doubling)).join(",");
    let schemas = [
        format!(r##""$ref":"#/$defs/d0","$defs":{{{levels},"d60":{{}}}}"##),
        r##""if":{"$ref":"#"}"##.to_owned(),
        r#""$ref":"https://tides.test/schema.json""#.to_owned(),
    ];
    for schema in schemas {
        let found = findings(&with_tool(
            &format!(r#"{{"name":"tide","inputSchema":{{"type":"object",{schema}}}}}"#),
            "CALL | DONE",
        ));
        assert!(matches!(&found[..], [only] if only.message.contains("nothing was checked")), "{found:?}");
    }
}

#[test]
fn a_baseline_names_what_was_added_changed_and_removed() {
    let other = |name| format!(r#"{{"name":"{name}","inputSchema":INPUT}}"#);
    let baseline = Some(session(&with_tool(&format!("TOOL,{}", other("old")), "")));
    let now = session(&with_tool(&format!("MEASURED,{}", other("new")), ""));
    let found =
        Findings::against(&now, testing::timing(&now), &Expectations { baseline, ..Expectations::default() })
            .unwrap();
    let openings = Vec::from_iter(found.findings.iter().map(|finding| &finding.message[..12]));
    assert_eq!(openings, ["tide differs", "new is not i", "old is in th"]);
}

#[test]
fn stats_say_why_a_tool_went_unused() {
    use super::unused::{reason, unseen};
    let listed = session(&with_tool(r#"TOOL,{"name":"a.b","inputSchema":INPUT}"#, ""));
    assert_eq!(
        [reason(&listed, "tide"), reason(&listed, "a.b")],
        ["offered and not chosen", "some clients reject it (tool-name)"]
    );
    assert_eq!(unseen(&listed), None);
    let causes = [
        ("HELLO".to_owned(), "never fetched the list"),
        (HANDSHAKE.replace(r#""tools":{"listChanged":true}"#, ""), "declared no tools"),
        (with_tool(r#"TOOL],"nextCursor":"2","x":["#, ""), "never fetched the page"),
        (with_tool("TOOL", r#"< {@"method":"notifications/tools/list_changed"}"#), "ignored list_changed"),
    ];
    for (script, cause) in causes {
        assert!(unseen(&session(&script)).unwrap().contains(cause), "{cause}");
    }
}
