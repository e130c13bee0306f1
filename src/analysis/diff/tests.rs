use super::*;
use crate::testing::session;
use crate::view;
use crate::view::Page;

fn diff(before: &str, after: &str, ignore: Ignore) -> (Diff, String) {
    let (before, after, mut page) = (session(before), session(after), Page::new(100));
    let sessions = Sides { before: &before, after: &after };
    let diff = Diff::of(sessions, &Options { ignore, ..Options::default() }, &Progress::hidden()).unwrap();
    view::diff::summary(&diff, &diff.verdict(), sessions, &mut page);
    view::diff::changes(&diff, &mut page);
    (diff, page.lines.iter().map(|line| format!("{line}\n")).collect())
}

fn call(id: u32, tool: &str, arguments: &str, pause: u32, result: &str) -> String {
    format!(
        "> {{@\"id\":{id},\"method\":\"tools/call\",\"params\":{{\"name\":\"{tool}\",\"arguments\":{arguments}}}}}\n+{pause}\n< {{@\"id\":{id},\"result\":{result}}}\n"
    )
}

fn listing(tools: &str) -> String {
    format!(
        "> {{@\"id\":99,\"method\":\"tools/list\"}}\n< {{@\"id\":99,\"result\":{{\"tools\":[{tools}]}}}}\n"
    )
}

#[test]
fn a_session_that_never_gets_to_work_is_a_regression() {
    let (idle, busy) =
        (crate::testing::HANDSHAKE, crate::testing::HANDSHAKE.to_owned() + &call(1, "a", "{}", 0, "{}"));
    let regressions = |before, after| diff(before, after, Ignore::default()).0.regressions();
    assert_eq!([regressions(&busy, idle), regressions(idle, &busy), regressions(idle, idle)], [1, 0, 0]);
}

#[test]
fn order_ids_key_order_and_metadata_are_no_change() {
    let before = call(1, "a", r#"{"x":1,"y":2}"#, 0, r#"{"content":[{"text":"{\"p\":1,\"q\":2}"}]}"#)
        + &call(2, "b", "{}", 0, "{}");
    let after = call(7, "b", "{},META", 0, r#"{"resultType":"complete","isError":false}"#)
        + &call(
            8,
            "a",
            r#"{"y":2,"x":1.0}"#,
            0,
            r#"{"content":[{"text":"{ \"q\":2, \"p\":1 }"}],"_meta":{}}"#,
        );
    let (diff, text) = diff(&before, &after, Ignore::default());
    assert!(diff.changes.is_empty() && diff.compared == 2, "{text}");
}

#[test]
fn every_kind_of_change_reads_well() {
    let before = [
        listing(
            r#"{"name":"sum","description":"Add two numbers.","inputSchema":{"properties":{"a":{"type":"number"}}}},{"name":"old"}"#,
        ),
        call(1, "sum", r#"{"a":2}"#, 0, r#"{"content":[{"text":"5"}]}"#),
        call(
            2,
            "read",
            "{}",
            0,
            r#"{"content":[{"text":"a\nb\nc\n"},{"text":"{\"n\":[1,2]}"},{"mimeType":"image/png","data":"AAAA"}]}"#,
        ),
        call(3, "tide", "{}", 5, "{}"),
        call(4, "find", r#"{"q":"x"}"#, 0, "{}"),
    ];
    let after = [
        listing(
            r#"{"name":"sum","description":"Add three numbers.","inputSchema":{"properties":{"a":{"type":"integer"}}}},{"name":"new"}"#,
        ),
        call(1, "sum", r#"{"a":2}"#, 0, r#"{"content":[{"text":"999"}]}"#),
        call(
            2,
            "read",
            "{}",
            0,
            r#"{"content":[{"text":"a\nB\nc\n"},{"text":"{\"n\":[0,1,2]}"},{"mimeType":"image/png","data":"AAAAAAAA"}]}"#,
        ),
        call(3, "tide", "{}", 500, r#"{"isError":true}"#),
        call(4, "find", r#"{"q":"y"}"#, 0, r#"{"isError":true}"#),
        "exit 1".to_owned(),
    ];
    insta::assert_snapshot!(diff(&before.concat(), &after.concat(), Ignore::default()).1);
}

#[test]
fn volatile_values_can_be_hidden() {
    let run = |at: u32| {
        call(
            1,
            "a",
            &format!("{{\"at\":{at}}}"),
            0,
            &format!(r#"{{"content":[{{"text":"{{\"at\":{at}}}"}},{{"text":"took {at} ms"}}]}}"#),
        )
    };
    let (paths, texts) = (vec!["$..at".parse().unwrap()], vec![r"\d+ ms".parse().unwrap()]);
    assert_eq!(
        diff(&run(1), &run(2), Ignore { paths: paths.clone(), texts: Vec::new() }).0.changes[0].details[0]
            .path,
        "$.result.content[1].text"
    );
    assert!(diff(&run(1), &run(2), Ignore { paths, texts }).0.changes.is_empty());
}

#[test]
fn only_some_schema_changes_break_callers() {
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
        let tool =
            |properties| listing(&format!(r#"{{"name":"t","inputSchema":{{"properties":{properties}}}}}"#));
        let changes = diff(&tool(before), &tool(after), Ignore::default()).0.changes;
        assert_eq!(
            (changes.len(), changes[0].summary.as_str(), changes[0].regression),
            (1, reason, !reason.is_empty())
        );
    }
}

#[test]
fn repeats_match_in_order_and_equal_changes_are_counted() {
    let run = |results: [u32; 4]| {
        results.map(|result| call(1, "a", "{}", 0, &format!("{{\"n\":{result}}}"))).concat()
    };
    let changes = diff(&run([1, 2, 2, 3]), &run([1, 5, 5, 3]), Ignore::default()).0.changes;
    assert_eq!((changes.len(), changes[0].count, changes[0].frames.after), (1, 2, Some(3)));
}
