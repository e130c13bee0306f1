use super::*;
use crate::analysis::diff::{Diff, Options};
use crate::progress::Progress;
use crate::testing;
use serde_json::json;

/// A tool, its arguments, and the text of its result.
type Call = (&'static str, Value, String);

fn session(calls: &[Call]) -> Session {
    let mut script = String::new();
    for (id, (tool, arguments, text)) in calls.iter().enumerate() {
        let params = json!({"name": tool, "arguments": arguments});
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let response = json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"text": text}]}});
        script += &format!("> {request}\n< {response}\n");
    }
    testing::session(&script)
}

fn diff(before: &[Call], after: &[Call]) -> Diff {
    let sessions = Sides { before, after }.map(session);
    Diff::of(sessions.as_ref(), &Options::default(), &Progress::hidden()).unwrap()
}

fn changed(before: &[Call], after: &[Call]) -> Vec<String> {
    diff(before, after).changes.into_iter().map(|change| change.subject).collect()
}

fn uuid(digit: char) -> String {
    "Xf2a9c10-77b1-4c2e-9d3a-5be0c1d2e3fX".replace('X', &digit.to_string())
}

fn result(text: String) -> Call {
    ("look", json!({}), text)
}

#[test]
fn an_id_is_followed_into_later_calls_wherever_it_stands() {
    let ids = [
        [uuid('1'), uuid('2')],
        ["17", "204"].map(String::from),
        ["T-9", "T-10"].map(String::from),
        ["eyJvIjoy/Q+a==", "Zm9vYmFyOQ=="].map(String::from),
        ["-wo4wvhEq1Zr8_kLm", "Jeqz4Dd-7yUb2NcXa"].map(String::from),
        ["cus_XUqhmqthpVmicl", "cus_abcdefgHIJKLMN"].map(String::from),
        ["1798613772.262083", "1798693001.000412"].map(String::from),
    ];
    let texts = [r#"{"id":"ID"}"#, "Opened ticket ID.", "Done (id: ID)", "ID", r#"{"ticket":{"id":"ID"}}"#];
    for [before, after] in &ids {
        for text in texts {
            let run = |id: &str| {
                [
                    ("create_ticket", json!({}), text.replace("ID", id)),
                    ("close_ticket", json!({"id": id}), format!("Closed {id}, for good.")),
                ]
            };
            let diff = diff(&run(before), &run(after));
            assert!(diff.changes.is_empty(), "{before} in {text}: {diff:?}");
            assert_eq!(diff.compared, 2);
            assert_eq!(diff.uncompared[0].subject, "create_ticket");
        }
    }
}

#[test]
fn counters_that_overlap_are_matched_by_where_they_came_from() {
    let run = |first: u32| {
        let create = |id: u32, name| ("create", json!({"name": name}), json!({"id": id}).to_string());
        let get = |id: u32, name| ("get", json!({"id": id}), json!({"id": id, "name": name}).to_string());
        [
            create(first, "a"),
            create(first + 1, "b"),
            create(first + 2, "c"),
            get(first + 1, "b"),
            get(first, "a"),
        ]
    };
    assert_eq!(changed(&run(1), &run(2)), [""; 0]);
}

#[test]
fn one_number_can_be_the_id_of_two_things_and_a_limit() {
    let run = |user: u32, team: u32| {
        [
            ("create_user", json!({}), json!({"id": user}).to_string()),
            ("create_team", json!({}), json!({"id": team}).to_string()),
            ("join", json!({"user_id": user, "teamId": team, "limit": 1}), "ok".to_owned()),
        ]
    };
    assert_eq!(changed(&run(1, 1), &run(7, 3)), [""; 0]);
    assert_eq!(changed(&run(1, 1), &run(1, 3)), [""; 0]);
}

#[test]
fn a_wrong_answer_is_no_id_for_being_used_later() {
    let run = |sum: u32, city: &str| {
        [
            ("add", json!({"a": 2}), sum.to_string()),
            ("add", json!({"a": sum}), "9".to_owned()),
            ("locate", json!({}), json!({"city": city}).to_string()),
            ("weather", json!({"city": city}), "rain".to_owned()),
        ]
    };
    assert_eq!(changed(&run(5, "Paris"), &run(999, "Lyon"))[..2], ["add", "locate"]);
}

#[test]
fn a_generated_id_must_keep_its_counterpart() {
    let run = |digits: [char; 3]| digits.map(|digit| result(format!("see report-{}.txt", uuid(digit))));
    assert_eq!(changed(&run(['1', '2', '1']), &run(['3', '4', '3'])), [""; 0]);
    assert_eq!(changed(&run(['1', '2', '1']), &run(['3', '4', '5'])), ["look"]);
    assert_eq!(changed(&run(['1', '2', '1']), &run(['3', '3', '3'])), ["look"]);
    // Both are data that the first session had.
    assert_eq!(changed(&run(['1', '2', '1']), &run(['1', '2', '2'])), ["look"]);
}

#[test]
fn carried_ids_may_not_change_places() {
    let run = |made: [char; 2], got: [char; 2]| {
        let record = |digit| json!({"id": uuid(digit)});
        let create = |index: usize| ("create", json!({"index": index}), record(made[index]).to_string());
        let get = |index: usize| ("get", record(made[index]), record(got[index]).to_string());
        [create(0), create(1), get(0), get(1)]
    };
    assert_eq!(changed(&run(['1', '2'], ['1', '2']), &run(['3', '4'], ['3', '4'])), [""; 0]);
    assert_eq!(changed(&run(['1', '2'], ['1', '2']), &run(['3', '4'], ['4', '3'])), ["get", "get"]);
}

#[test]
fn a_carried_path_keeps_its_file_type() {
    let run = |path: &str| [result(path.to_owned()), ("read", json!({"path": path}), "ok".to_owned())];
    assert_eq!(changed(&run("/tmp/a81x/report.pdf"), &run("/tmp/qq7b/report.pdf")), [""; 0]);
    assert_eq!(changed(&run("/tmp/a81x/report.pdf"), &run("/tmp/qq7b/report.tmp")), ["look"]);
}

#[test]
fn only_its_label_tells_an_id_from_a_checksum() {
    let run = |key: &str, value: &str| [result(json!({key: value}).to_string())];
    let [before, after] = ["9f8a7b6c5d4e", "0a1b2c3d4e5f"];
    assert_eq!(changed(&run("request_id", before), &run("request_id", after)), [""; 0]);
    assert_eq!(changed(&run("sha", before), &run("sha", after)), ["look"]);
    assert_eq!(changed(&run("id", &uuid('1')), &run("id", "undefined")), ["look"]);
    assert_eq!(changed(&run("id", &uuid('1')), &run("id", "00000000-0000-0000-0000-000000000000")), ["look"]);
    assert_eq!(changed(&run("id", "12"), &run("id", "13")), ["look"]);
}

#[test]
fn an_id_may_be_a_key() {
    let run = |digit, state: &str| [result(json!({uuid(digit): state}).to_string())];
    assert_eq!(changed(&run('1', "open"), &run('2', "open")), [""; 0]);
    assert_eq!(changed(&run('1', "open"), &run('2', "shut")), ["look"]);

    let with_use =
        |digit| [run(digit, "open")[0].clone(), ("get", json!({"id": uuid(digit)}), "ok".to_owned())];
    assert_eq!(diff(&with_use('1'), &with_use('2')).compared, 2);
}

#[test]
fn a_time_varies_only_if_it_follows_the_clock() {
    let clocks =
        Sides { before: "2026-03-01T10:00:00Z", after: "2026-04-02T18:30:20Z" }.map(|it| it.parse().unwrap());
    let cases = [
        ("2026-03-01T10:00:00.120Z", "2026-04-02T18:30:20.007Z", true),
        ("2026-03-01T11:00:00+01:00", "2026-04-02T20:30:20+02:00", true),
        ("2026-03-01 19:00:00", "2026-04-03 03:30:21", true),
        ("Sun, 01 Mar 2026 10:00:00 GMT", "Thu, 02 Apr 2026 18:30:20 GMT", true),
        ("Sun Mar 01 2026 10:00:00 GMT+0000", "Thu Apr 02 2026 18:30:20 GMT+0000", true),
        ("1772359200123", "1775154620456", true),
        ("1772359200.5", "1775154620.25", true),
        ("2026-03-01", "2026-04-02", true),
        ("11:00:01 AM", "7:30:20 PM", true),
        // An expiry.
        ("2027-03-01T10:00:00Z", "2027-04-02T18:30:21Z", true),
        ("2031-05-01T12:00:00Z", "2031-05-01T13:00:00Z", false),
        ("2026-03-01T10:00:00Z", "1970-01-01T00:00:00Z", false),
        ("2026-03-01T10:00:00Z", "2026-04-02 18:30:20", false),
        ("1772359200", "1775154620456", false),
        ("2026-03-01T10:00:00Z", "Thu, 02 Apr 2026 18:30:20 GMT", false),
        ("2026-03-01", "2026-03-02", false),
        ("14:05:00", "15:05:00", false),
        ("4155550100", "4155550199", false),
    ];
    for (before, after, expected) in cases {
        assert_eq!(times::follow_clock(Sides { before, after }, clocks), expected, "{before} and {after}");
    }
}

#[test]
fn a_time_in_a_text_hides_nothing_beside_it() {
    let start = session(&[]).wall_time(crate::session::Time::START);
    let run = |seconds, word: &str| {
        let time = start + chrono::TimeDelta::seconds(seconds);
        [result(format!("{word} at {}, log=a/{}", time.format("%F %T"), time.to_rfc3339()))]
    };
    assert_eq!(changed(&run(1, "Saved"), &run(2, "Saved")), [""; 0]);
    assert_eq!(changed(&run(1, "Saved"), &run(2, "Failed")), ["look"]);
}
