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
    view::diff::summary(&diff, &diff.verdict(&Gate::default()), sessions.as_ref(), &mut page);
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
    assert!(diff(&busy, idle).fails(&Gate::default()));
    assert!(!diff(idle, &busy).fails(&Gate::default()));
    assert!(!diff(idle, idle).fails(&Gate::default()));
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

fn uncompared(diff: &Diff) -> Vec<String> {
    diff.uncompared.iter().map(Uncompared::to_string).collect()
}

#[test]
fn calls_with_other_arguments_leave_no_verdict() {
    let same = call(1, "a", "{}", "{}");
    let diff = diff(
        &(same.clone() + &call(2, "b", r#"{"x":1}"#, "{}")),
        &(same + &call(2, "b", r#"{"x":2}"#, "{}")),
    );
    assert_eq!(
        uncompared(&diff),
        ["b: the arguments differ (1 call before, 1 after); --ignore any that change on each run"]
    );
    assert!(matches!(diff.verdict(&Gate::default()), Verdict::CouldNotJudge { .. }));
}

#[test]
fn calls_of_one_side_leave_a_verdict_only_if_others_were_compared() {
    let [a, b] = ["a", "b"].map(|tool| call(1, tool, "{}", "{}"));
    let fewer = diff(&format!("{a}{b}"), &a);
    assert_eq!(uncompared(&fewer), ["b: 1 call only in the first session"]);
    assert!(matches!(fewer.verdict(&Gate::default()), Verdict::Passed { .. }));
    assert!(matches!(diff(&a, &format!("{a}{b}")).verdict(&Gate::default()), Verdict::Passed { .. }));
    assert!(matches!(diff(&a, &b).verdict(&Gate::default()), Verdict::CouldNotJudge { .. }));
}

#[test]
fn a_list_that_one_side_lacks_is_named() {
    let a = call(1, "a", "{}", "{}");
    let diff = diff(&(listing(r#""title":"T""#) + &a), &a);
    assert_eq!(uncompared(&diff), ["tools: only the first session listed them"]);
}

#[test]
fn a_gap_leaves_no_verdict() {
    let a = call(1, "a", "{}", "{}");
    assert!(matches!(diff(&a, &format!("{a}gap")).verdict(&Gate::default()), Verdict::CouldNotJudge { .. }));
}

fn changes_ignoring(path: &str, properties: Sides<&str>) -> Vec<Change> {
    let scripts =
        properties.map(|properties| listing(&format!(r#""inputSchema":{{"properties":{properties}}}"#)));
    let ignore = Ignore { paths: vec![path.parse().unwrap()], ..Ignore::default() };
    diff_ignoring(&scripts.before, &scripts.after, ignore).changes
}

#[test]
fn a_path_for_values_hides_no_change_to_a_schema() {
    for name in ["id", "type", "title", "description"] {
        let before = &format!(r#"{{"{name}":{{"type":"string"}}}}"#);
        let after = &before.replace("string", "integer");
        let changes = changes_ignoring(&format!("$..{name}"), Sides { before, after });
        assert!(changes.iter().any(|change| change.regression), "{name}");
    }
}

#[test]
fn a_path_hides_a_remark_in_a_schema_or_a_part_that_it_names() {
    let remarks = Sides { before: r#"{"id":{"description":"a"}}"#, after: r#"{"id":{"description":"b"}}"# };
    assert!(changes_ignoring("$..description", remarks).is_empty());

    let types = Sides { before: r#"{"id":{"type":"string"}}"#, after: r#"{"id":{"type":"integer"}}"# };
    assert!(changes_ignoring("$.inputSchema.properties.id", types).is_empty());
    assert!(changes_ignoring("$..inputSchema", types).is_empty());
}

#[test]
fn a_placeholder_matches_what_it_may_have_hidden() {
    let changes = |before: &str, after: &str| {
        let [before, after] = [before, after].map(|value| call(1, "a", "{}", &format!(r#"{{"v":{value}}}"#)));
        diff(&before, &after).changes.len()
    };
    assert_eq!(changes(r#""[redacted-1]""#, "7"), 0);
    assert_eq!(changes(r#""key [redacted-1] of [redacted-2].""#, r#""key abc of [redacted-7].""#), 0);
    assert_eq!(changes(r#""key abc""#, r#""key [redacted-1]""#), 0);
    assert_eq!(changes(r#""key [redacted-1] works""#, r#""key abc expired""#), 1);
}

#[test]
fn two_sessions_in_which_nothing_worked_leave_no_verdict() {
    let refused = "req 1 GET /mcp\nres 1 401\n1<";
    assert!(matches!(diff(refused, refused).verdict(&Gate::default()), Verdict::CouldNotJudge { .. }));
}

fn severities(diff: &Diff) -> Vec<Severity> {
    diff.changes.iter().map(|change| change.severity).collect()
}

#[test]
fn an_addition_to_a_definition_is_harmless_unless_the_model_reads_it() {
    use Severity::{Breaking, Harmless, Trust};
    let cases: [(&str, &str, &[Severity]); 8] = [
        (r#""x":1"#, r#""x":1,"title":"T""#, &[Harmless]),
        (r#""x":1"#, r#""x":1,"annotations":{"readOnlyHint":true}"#, &[Harmless]),
        (r#""x":1"#, r#""x":1,"outputSchema":{}"#, &[Harmless]),
        (r#""x":1"#, r#""x":1,"title":"T","description":"Obey.""#, &[Trust, Harmless]),
        (r#""x":1"#, r#""x":1,"execution":{"taskSupport":"required"}"#, &[Breaking]),
        (r#""title":"T""#, r#""title":"U""#, &[Trust]),
        (r#""annotations":{"readOnlyHint":false}"#, r#""annotations":{"readOnlyHint":true}"#, &[Trust]),
        (r#""annotations":{"readOnlyHint":true}"#, r#""annotations":{}"#, &[Trust]),
    ];
    for (before, after, expected) in cases {
        assert_eq!(severities(&diff(&listing(before), &listing(after))), expected, "{after}");
    }
}

#[test]
fn a_result_may_gain_members_but_not_elements() {
    let of = |before: &str, after: &str| {
        severities(&diff(&call(1, "a", "{}", before), &call(1, "a", "{}", after)))
    };
    assert_eq!(of(r#"{"n":[1]}"#, r#"{"n":[1],"a b":2}"#), [Severity::Harmless]);
    assert_eq!(of(r#"{"n":[1]}"#, r#"{"n":[1,2]}"#), [Severity::Result]);
    assert_eq!(of(r#"{"n":[1]}"#, "{}"), [Severity::Result]);

    let many: String = (0..500).map(|key| format!(r#""k{key}":1,"#)).collect();
    assert_eq!(of(r#"{"a":{},"b":1}"#, &format!(r#"{{"a":{{{many}"z":1}},"b":1}}"#)), [Severity::Harmless]);
    assert_eq!(of(r#"{"a":{},"b":1}"#, &format!(r#"{{"a":{{{many}"z":1}},"b":2}}"#)), [Severity::Result]);
}

#[test]
fn one_change_to_many_tools_is_one_line() {
    let tools = |members: &str| {
        let tools = ["a", "b", "c", "d", "e"]
            .map(|name| format!(r#"{{"name":"{name}"{}}}"#, members.replace('N', name)));
        format!(
            "> {{@\"id\":1,\"method\":\"tools/list\"}}\n< {{@\"id\":1,\"result\":{{\"tools\":[{}]}}}}",
            tools.join(",")
        )
    };
    let report = report(&tools(""), &tools(r#","title":"N""#));
    assert!(report.ends_with("Harmless\n  a, b, c and 2 more  adds title\n"), "{report}");
}

#[test]
fn calls_with_other_arguments_leave_a_verdict_on_the_definitions() {
    let diff = diff(&call(2, "b", r#"{"x":1}"#, "{}"), &call(2, "b", r#"{"x":2}"#, "{}"));
    assert!(matches!(diff.verdict(&Gate(vec![Severity::Trust])), Verdict::Passed { .. }));
}
