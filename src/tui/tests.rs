//! Screens, drawn from scripted captures.

mod driver;

use crate::testing::{self, HANDSHAKE};
use driver::Driver;

const CALLS: &str = r#"
> {@"id":1,"method":"tools/list"}
< {@"id":1,"result":{"tools":[{"name":"get_tide","description":"Give the next high tide.","inputSchema":{"type":"object","properties":{"port":{"type":"string"}},"required":["port"]}},{"name":"forecast","inputSchema":{"type":"object"}},{"name":"book","inputSchema":{"type":"object"}}]}}
> {@"id":2,"method":"tools/call","params":{"name":"get_tide","arguments":{"port":"世界 é"}}}
+400
< {@"id":2,"result":{"content":[{"type":"text","text":"high at 14:05\nlow at 20:10"},{"type":"image","mimeType":"image/png","data":"AAAA"}]}}
> {@"id":3,"method":"tools/call","params":{"name":"forecast","_meta":{"progressToken":3}}}
< {@"method":"notifications/progress","params":{"progressToken":3,"progress":1,"total":4}}
> {@"id":4,"method":"tools/call","params":{"name":"get_tide","arguments":{"port":"Atlantis"}}}
! \e[31mno table\e[0m
+1200
< {@"id":4,"result":{"isError":true,"content":[{"type":"text","text":"no such port"}]}}
< listening on 3000
eof
exit 0
"#;

const FAILED_CALL: &str = r#"
> {@"id":1,"method":"tools/call","params":{"name":"book"}}
< {@"id":1,"error":{"code":-32000,"message":"no berth is free"}}
"#;

/// Frame 5 is a batch of requests, and frame 7 answers two of them. Only the second of those fails.
const BATCHES: &str = r#"
> {@"id":5,"method":"ping"}
> [{@"id":1,"method":"tools/call","params":{"name":"first"}},{@"id":9,"method":"tools/call","params":{"name":"second"}},{@"id":3,"method":"tools/call","params":{"name":"third","_meta":{"progressToken":3}}}]
< {@"method":"notifications/progress","params":{"progressToken":3,"progress":1,"total":4}}
< [{@"id":1,"result":{"content":[]}},{@"id":9,"error":{"code":-32000,"message":"no"}}]
"#;

fn on_calls(width: u16, height: u16) -> Driver {
    Driver::new(&[&[HANDSHAKE, CALLS].concat()], width, height)
}

/// One session without faults, one with a failed call, and one with stray output.
fn on_three_sessions() -> Driver {
    let failing = [HANDSHAKE, FAILED_CALL].concat();
    let noisy = [HANDSHAKE, "< listening on 3000"].concat();
    Driver::new(&[HANDSHAKE, &failing, &noisy], 100, 100)
}

#[test]
fn every_view_at_80_by_24() {
    let views = [
        ("stream", ""),
        ("sessions", "⎋"),
        ("inspector", ":7\n\n"),
        ("readable", ":7\n\nv"),
        ("exact", ":11\n\nvv"),
        ("capabilities", "c"),
        ("definition", "c\n"),
        ("stats", "s"),
        ("findings", "!"),
        ("waterfall", "t"),
        ("help", "?"),
        ("bad_query", "/status:x\n"),
    ];
    for (name, keys) in views {
        insta::assert_snapshot!(name, on_calls(80, 24).press(keys));
    }
    insta::assert_snapshot!("preview", on_calls(120, 36).press(":7\n"));
}

#[test]
fn no_size_of_window_breaks_a_view() {
    for (width, height) in [(1, 1), (3, 2), (12, 4), (30, 40), (200, 3), (200, 60)] {
        let screen = on_calls(width, height).press("\n/a\nn⎋⎋c\n⎋⎋s⎋t⎋?⎋/x:⎋⎋:all\n");
        assert_eq!(screen.split('\n').count(), usize::from(height));
    }
}

#[test]
fn the_stream_filters_sorts_and_keeps_its_selection() {
    let mut driver = on_calls(80, 24);
    assert_eq!(driver.numbers("/rule:stray-output\n"), [13]);
    assert_eq!(driver.numbers("⎋/status:warn kind:req\n"), [8, 10]);
    assert_eq!(driver.numbers("⎋/tool:tide\n"), [6, 7, 10, 12]);
    assert_eq!(driver.numbers("Z"), [7, 6, 10, 12]);
    assert_eq!(driver.numbers("Z"), [12, 10, 6, 7]);
    assert!(driver.press("TGo⎋\n").contains("Frame 10  request"));
    assert!(driver.press("o/PORT\n").contains("match 1 of 2"));
}

#[test]
fn the_first_screen_has_the_comment_of_a_shared_copy() {
    let short = format!("comment the forecast hangs\n{HANDSHAKE}");
    Driver::new(&[&short], 80, 24).expect("", &["Comment: the forecast hangs", "initialize"]);
    let long = format!("comment {}\n{HANDSHAKE}", "ebb ".repeat(200));
    Driver::new(&[&long], 80, 24).expect("", &["Comment: ebb", "s shows all of it", "initialize"]);
}

#[test]
fn all_merges_sessions_by_time() {
    let mut driver = Driver::new(&["! a1\n+10\n! a2", "+5\n! b1"], 100, 24);
    let screen = driver.press(":all\n");
    assert!(
        ["a1", "b1", "a2"].map(|line| screen.find(&format!("B {line}")).unwrap()).is_sorted(),
        "{screen}"
    );
}

#[test]
fn all_works_before_the_list_has_been_shown() {
    on_calls(80, 24).expect(":all\n", &["all (1)", "initialize"]);
}

#[test]
fn a_file_that_was_given_to_open_cannot_be_deleted() {
    on_calls(80, 24).expect("⎋⌦", &["only sessions in the state folder"]);
}

#[test]
fn findings_of_all_cover_every_session_and_open_in_their_own() {
    let mut driver = on_three_sessions();
    driver.expect(":all\n!", &["all (3) › findings", "tides  stray-output", "tides  call-failed", "1/2"]);
    driver.expect("\no", &["findings › tides 0123456789ab › frame 5", "no berth is free"]);
    driver.expect("⎋j\n", &["frame 4", "listening on 3000"]);
    driver.expect(":4\n\n", &["listening on 3000"]);
}

#[test]
fn stats_of_all_have_a_section_for_each_session() {
    let sections = ["Session 1 of 3", "Session 2 of 3", "Session 3 of 3", "stray-output", "call-failed"];
    on_three_sessions().expect(":all\ns", &sections);
}

#[test]
fn what_looks_at_one_session_of_all_names_it() {
    let mut driver = on_three_sessions();
    driver.expect(":all\nc", &["all (3) › tides 0123456789ab › capabilities"]);
    driver.expect("⎋t", &["all (3) › tides 0123456789ab › waterfall"]);
    driver.expect("⎋\n", &["all (3) › tides 0123456789ab › frame 1"]);
    driver.expect("⎋e", &["Only the session tides 0123456789ab"]);
    driver.expect("⎋:2\n", &["frame 2 of tides 0123456789ab"]);
    driver.expect(":99\n", &["there is no frame 99 in tides 0123456789ab"]);
}

#[test]
fn a_narrow_title_keeps_the_name_of_the_session() {
    let mut driver = Driver::new(&[HANDSHAKE, HANDSHAKE], 80, 24);
    driver.expect(":all\nt", &["… › tides 0123456789ab › waterfall"]);
}

#[test]
fn the_list_of_sessions_takes_words_and_queries() {
    let mut driver = on_three_sessions();
    driver.expect("/harbor\n", &["1/3"]);
    driver.expect("⎋/status:warn\n", &["1/2"]);
    driver.expect("⎋/berth\n", &["1/1"]);
    driver.expect("⎋/tool:nothing\n", &["0/0", "No session matches."]);
    driver.expect("⎋/status:x\n", &["status: is one of"]);
    driver.expect("⎋/status:err\n", &["1/1"]);
    driver.expect("\n", &["no berth is free"]);
}

#[test]
fn a_row_can_match_text_that_is_no_query() {
    let script = HANDSHAKE.replace("harbor", "harbor:east");
    let screen = Driver::new(&[&script, HANDSHAKE], 100, 24).expect("/harbor:e\n", &["1/1"]);
    assert!(!screen.contains("unknown key"), "{screen}");
}

#[test]
fn a_check_that_fails_is_never_shown_as_no_findings() {
    let mut driver = Driver::on_lost_payloads(FAILED_CALL);
    driver.expect("", &["! check failed"]);
    let screen = driver.expect("!", &["could not be checked"]);
    assert!(!screen.contains("No findings"), "{screen}");
    driver.expect("⎋⎋", &[" ? "]);
}

#[test]
fn a_filter_that_fails_is_never_shown_as_no_match() {
    let mut driver = Driver::on_lost_payloads(FAILED_CALL);
    let screen = driver.press("/berth\n");
    assert!(!screen.contains("No frame matches"), "{screen}");
    let screen = driver.press("t");
    assert!(!screen.contains("No calls"), "{screen}");
    driver.expect(":sessions\n/berth\n", &["Cannot search tides"]);
}

#[test]
fn every_view_says_why_a_capture_cannot_be_read() {
    let mut driver = Driver::on_files(vec![testing::file(b"this is not a capture at all")], 100, 24);
    driver.expect("!", &["could not be checked"]);
    for keys in ["⎋c", "⎋s", "⎋t"] {
        driver.expect(keys, &["could not be read"]);
    }
}

#[test]
fn a_batch_is_not_taken_for_its_first_member() {
    let mut driver = Driver::new(&[&[HANDSHAKE, BATCHES].concat()], 140, 24);
    driver.expect("/method:ping,tools/call\n", &["[1/4"]);
    assert_eq!(driver.numbers("I"), [4, 5, 7]);
    driver.expect("⎋T:7\nt", &["4/5"]);

    // This only asks for consent, so nothing is sent.
    let question = driver.expect("jr", &["replay third", "Go ahead"]);
    assert!(!question.contains("first") && !question.contains("second"), "{question}");
}
