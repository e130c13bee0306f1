//! A batch's row, detail and JSON all stand for the same member.

use super::row::Row;
use super::{Line, Page, Tone, detail, frame_json};
use crate::session::Session;
use crate::testing;
use serde_json::Value;
use std::time::Duration;

/// Frame 3 holds a notification, a success and then a failure.
const MIXED_BATCH: &str = r#"
> {@"id":1,"method":"tools/call","params":{"name":"tide"}}
> {@"id":2,"method":"tools/call","params":{"name":"wind"}}
< [{@"method":"notifications/message"},{@"id":1,"result":{}},{@"id":2,"error":{"code":1,"message":"calm"}}]
"#;

fn last_row(session: &Session) -> Row<'_> {
    let frame = session.frame_ids().next_back().unwrap();
    Row { session, frame, timing: testing::timing(session) }
}

fn detail_lines(row: Row<'_>) -> Vec<String> {
    let mut page = Page::new(Page::REPORT_WIDTH);
    detail::head(row, &mut row.session.payloads(), &mut page).unwrap();
    page.lines.iter().map(Line::to_string).collect()
}

#[test]
fn the_row_of_a_batch_shows_the_member_that_failed() {
    let session = testing::session(MIXED_BATCH);
    let row = last_row(&session);
    assert_eq!(row.tone(), Tone::Error);
    assert_eq!(row.tool().map(|tool| session.text(tool)), Some("wind"));
    assert_eq!(row.duration(), Some(Duration::from_millis(1)));

    let line = row.columns(10);
    let columns: Vec<&str> = line.text().split_whitespace().collect();
    assert_eq!(columns, ["3", &row.time(), "←", "resp", "batch", "2", "1.0ms", "ERROR", &row.size()]);
}

#[test]
fn the_detail_of_a_batch_has_the_kind_of_its_row_and_every_call() {
    let session = testing::session(MIXED_BATCH);
    let lines = detail_lines(last_row(&session));
    assert!(lines[0].starts_with("Frame 3  response from the server"), "{lines:?}");
    assert_eq!(lines[1], "call       tools/call tide  ok  2.0ms");
    assert_eq!(lines[3], "call       tools/call wind  ERROR  1.0ms");
}

#[test]
fn the_detail_of_a_long_batch_has_the_call_of_its_row() {
    let mut script = String::new();
    let mut responses = Vec::new();
    for id in 1..=20 {
        script += &format!(r#"> {{@"id":{id},"method":"tools/call","params":{{"name":"tool_{id}"}}}}"#);
        script += "\n";
        responses.push(format!(r#"{{@"id":{id},"result":{{"isError":{}}}}}"#, id == 20));
    }
    script += &format!("< [{}]", responses.join(","));
    let session = testing::session(&script);
    let lines = detail_lines(last_row(&session));
    assert!(lines.iter().any(|line| line.contains("tool_20  ERROR")), "{lines:?}");
}

#[test]
fn the_json_of_a_batch_has_the_fields_of_its_row_and_every_member() {
    let session = testing::session(MIXED_BATCH);
    let mut bytes = Vec::new();
    frame_json::write(last_row(&session), &mut session.payloads(), &mut bytes).unwrap();
    let frame: Value = serde_json::from_slice(&bytes).unwrap();

    let failed = &frame["members"][2];
    assert_eq!(failed["status"], "err");
    for field in ["kind", "id", "method", "tool", "call", "status", "slow", "duration_ms"] {
        assert!(!frame[field].is_null(), "{field}");
        assert_eq!(frame[field], failed[field], "{field}");
    }
    assert_eq!(frame["members"][0]["kind"], "notify");
    assert_eq!(frame["members"][1]["status"], "ok");
    assert_eq!(frame["message"][2], failed["message"]);
}
