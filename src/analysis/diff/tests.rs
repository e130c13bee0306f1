//! Diffs of scripted sessions.

use super::*;
use crate::testing::{self, HANDSHAKE};
use crate::view::{self, Page};

fn diff(before: &str, after: &str) -> Diff {
    diff_ignoring(before, after, Ignore::default())
}

fn diff_ignoring(before: &str, after: &str, ignore: Ignore) -> Diff {
    let sessions = Sides { before, after }.map(testing::session);
    let options = Options { ignore, ..Options::default() };
    Diff::of(sessions.as_ref(), &options, &Progress::hidden()).unwrap()
}

fn report(before: &str, after: &str) -> String {
    let diff = diff(before, after);
    let sessions = Sides { before, after }.map(testing::session);
    let mut page = Page::new(Page::REPORT_WIDTH);
    view::diff::summary(&diff, &diff.verdict(), sessions.as_ref(), &mut page);
    view::diff::changes(&diff, &mut page);
    page.lines.iter().map(|line| format!("{line}\n")).collect()
}

/// The script of one call to a tool.
fn call(id: u32, tool: &str, arguments: &str, result: &str) -> String {
    format!(
        r#"
        > {{@"id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}}}}
        < {{@"id":{id},"result":{result}}}
        "#
    )
}

/// The script of one `tools/list` that gives one tool, with these members after its name.
fn listing(members: &str) -> String {
    format!(
        r#"
        > {{@"id":99,"method":"tools/list"}}
        < {{@"id":99,"result":{{"tools":[{{"name":"t",{members}}}]}}}}
        "#
    )
}

#[test]
fn a_session_that_never_gets_to_work_is_a_regression() {
    let idle = HANDSHAKE;
    let busy = HANDSHAKE.to_owned() + &call(1, "a", "{}", "{}");
    assert_eq!(diff(&busy, idle).regressions(), 1);
    assert_eq!(diff(idle, &busy).regressions(), 0);
    assert_eq!(diff(idle, idle).regressions(), 0);
}

#[test]
fn order_ids_key_order_and_metadata_are_no_change() {
    let before = [
        call(1, "a", r#"{"x":1,"y":2}"#, r#"{"content":[{"text":"{\"p\":1,\"q\":2}"}]}"#),
        call(2, "b", "{}", "{}"),
    ];
    let after = [
        call(7, "b", "{},META", r#"{"resultType":"complete","isError":false}"#),
        call(8, "a", r#"{"y":2,"x":1.0}"#, r#"{"content":[{"text":"{ \"q\":2, \"p\":1 }"}],"_meta":{}}"#),
    ];
    let diff = diff(&before.concat(), &after.concat());
    assert!(diff.changes.is_empty(), "{diff:?}");
    assert_eq!(diff.compared, 2);
}

const BEFORE: &str = r#"
> {@"id":99,"method":"tools/list"}
< {@"id":99,"result":{"tools":[{"name":"sum","description":"Add two numbers.","inputSchema":{"properties":{"a":{"type":"number"}}}},{"name":"old"}]}}
> {@"id":1,"method":"tools/call","params":{"name":"sum","arguments":{"a":2}}}
< {@"id":1,"result":{"content":[{"text":"5"}]}}
> {@"id":2,"method":"tools/call","params":{"name":"read","arguments":{}}}
< {@"id":2,"result":{"content":[{"text":"a\nb\nc\n"},{"text":"{\"n\":[1,2]}"},{"mimeType":"image/png","data":"AAAA"}]}}
> {@"id":3,"method":"tools/call","params":{"name":"tide","arguments":{}}}
+5
< {@"id":3,"result":{}}
> {@"id":4,"method":"tools/call","params":{"name":"find","arguments":{"q":"x"}}}
< {@"id":4,"result":{}}
"#;

const AFTER: &str = r#"
> {@"id":99,"method":"tools/list"}
< {@"id":99,"result":{"tools":[{"name":"sum","description":"Add three numbers.","inputSchema":{"properties":{"a":{"type":"integer"}}}},{"name":"new"}]}}
> {@"id":1,"method":"tools/call","params":{"name":"sum","arguments":{"a":2}}}
< {@"id":1,"result":{"content":[{"text":"999"}]}}
> {@"id":2,"method":"tools/call","params":{"name":"read","arguments":{}}}
< {@"id":2,"result":{"content":[{"text":"a\nB\nc\n"},{"text":"{\"n\":[0,1,2]}"},{"mimeType":"image/png","data":"AAAAAAAA"}]}}
> {@"id":3,"method":"tools/call","params":{"name":"tide","arguments":{}}}
+500
< {@"id":3,"result":{"isError":true}}
> {@"id":4,"method":"tools/call","params":{"name":"find","arguments":{"q":"y"}}}
< {@"id":4,"result":{"isError":true}}
exit 1
"#;

#[test]
fn every_kind_of_change_reads_well() {
    insta::assert_snapshot!(report(BEFORE, AFTER));
}

#[test]
fn volatile_values_can_be_hidden() {
    let before = call(1, "a", r#"{"at":1}"#, r#"{"content":[{"text":"{\"at\":1}"},{"text":"took 1 ms"}]}"#);
    let after = call(1, "a", r#"{"at":2}"#, r#"{"content":[{"text":"{\"at\":2}"},{"text":"took 2 ms"}]}"#);

    let mut ignore = Ignore::default();
    ignore.paths.push("$..at".parse().unwrap());
    let changes = diff_ignoring(&before, &after, ignore.clone()).changes;
    assert_eq!(changes[0].details[0].path, "$.result.content[1].text");

    ignore.texts.push(r"\d+ ms".parse().unwrap());
    assert!(diff_ignoring(&before, &after, ignore).changes.is_empty());
}

/// Checks the one change between two versions of a schema. An empty `reason` means no regression.
#[track_caller]
fn assert_schema_change(key: &str, properties: Sides<&str>, reason: &str) {
    let scripts = properties.map(|properties| listing(&format!(r#""{key}":{{"properties":{properties}}}"#)));
    let changes = diff(&scripts.before, &scripts.after).changes;
    assert_eq!(changes.len(), 1, "{changes:?}");
    assert_eq!(changes[0].summary, reason);
    assert_eq!(changes[0].regression, !reason.is_empty());
}

#[test]
fn an_input_schema_breaks_callers_if_it_accepts_less() {
    let cases = [
        (r#"{"a":{"type":"integer"}}"#, r#"{"a":{"type":["number","null"]},"b":{}}"#, ""),
        (r#"{"a":{"enum":[1,2]}}"#, r#"{"a":{"enum":[3,2,1]}}"#, ""),
        (r#"{"a":{"enum":[1,2]}}"#, r#"{"a":{"enum":[1]}}"#, "arguments.a has a narrower enum"),
        (
            r#"{"a":{"anyOf":[{"type":"string"},{"type":"null"}]}}"#,
            r#"{"a":{"type":"string"}}"#,
            "arguments.a has a narrower type",
        ),
        (r#"{"a":{"items":{"properties":{"b":{}}}}}"#, r#"{"a":{"items":{}}}"#, "arguments.a[].b is gone"),
        (
            r#"{"a":{"maximum":9}}"#,
            r#"{"a":{"maximum":5}},"required":["a"]"#,
            "arguments.a is now required, arguments.a has a stricter maximum",
        ),
    ];
    for (before, after, reason) in cases {
        assert_schema_change("inputSchema", Sides { before, after }, reason);
    }
}

#[test]
fn an_output_schema_breaks_callers_if_it_promises_less() {
    let cases = [
        (r#"{"a":{"type":"number"}}"#, r#"{"a":{"type":"integer","maximum":5}}"#, ""),
        (r#"{"a":{"type":"integer"}}"#, r#"{"a":{"type":"number"}}"#, "result.a has a wider type"),
        (r#"{"a":{}},"required":["a"]"#, r#"{"a":{}}"#, "result.a may now be absent"),
        (r#"{"a":{}},"required":["a"]"#, "{}", "result.a is gone"),
    ];
    for (before, after, reason) in cases {
        assert_schema_change("outputSchema", Sides { before, after }, reason);
    }
}

#[test]
fn repeats_match_in_order_and_equal_changes_are_counted() {
    let script = |results: [u32; 4]| results.map(|n| call(1, "a", "{}", &format!(r#"{{"n":{n}}}"#))).concat();
    let changes = diff(&script([1, 2, 2, 3]), &script([1, 5, 5, 3])).changes;
    assert_eq!(changes.len(), 1);
    assert_eq!(changes[0].count, 2);
    assert_eq!(changes[0].frames.after, Some(3));
}

#[test]
fn each_call_of_a_batch_is_compared_on_its_own() {
    let before = call(1, "a", r#"{"x":1}"#, "{}") + &call(2, "b", r#"{"y":2}"#, "{}");
    let after = r#"
        > [{@"id":1,"method":"tools/call","params":{"name":"a","arguments":{"x":1}}},{@"id":2,"method":"tools/call","params":{"name":"b","arguments":{"y":2}}}]
        < [{@"id":1,"result":{}},{@"id":2,"result":{"isError":true}}]
    "#;
    let changes = diff(&before, after).changes;
    assert_eq!(changes.len(), 1, "{changes:?}");
    assert_eq!(changes[0].subject, "b");
    assert_eq!(changes[0].summary, "was ok, now failed, given y=2");
}
