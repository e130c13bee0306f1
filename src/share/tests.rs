use super::*;
use crate::query::Query;
use crate::redact::Prior;
use crate::session::FrameId;
use crate::testing::{self, HANDSHAKE};
use crate::view::Page;
use base64::prelude::{BASE64_STANDARD, Engine};

/// The numbers of the frames that a copy under this filter keeps.
fn kept_frames(script: &str, query: &str) -> Vec<u64> {
    let session = testing::session(script);
    let query: Query = query.parse().unwrap();
    let filter = Filter::new(&query, &session, testing::timing(&session), Vec::new());
    let selection = Selection::of(&filter).unwrap();
    let kept = session.frame_ids().filter(|&frame| selection.has_frame(frame));
    kept.map(|frame| session.number(frame)).collect()
}

#[test]
fn a_filtered_copy_keeps_the_handshake_and_the_tool_list() {
    let calls = r#"
        > {@"id":1,"method":"tools/list"}
        < {@"id":1,"result":{"tools":[]}}
        > {@"id":2,"method":"prompts/list"}
        < {@"id":2,"result":{"prompts":[]}}
        > {@"id":3,"method":"tools/call","params":{"name":"add"}}
        < {@"id":3,"result":{"content":[]}}
        > {@"id":4,"method":"tools/call","params":{"name":"get_tide"}}
        < {@"id":4,"result":{"content":[]}}
        exit 0
    "#;
    assert_eq!(kept_frames(&format!("{HANDSHAKE}{calls}"), "tool:add"), [1, 2, 3, 4, 5, 8, 9, 12]);
}

#[test]
fn a_filtered_copy_keeps_what_happened_around_a_call() {
    let script = r#"
        ! far before
        > {@"id":1,"method":"ping"}
        < {@"id":1,"result":{}}
        ! just before
        > {@"id":2,"method":"tools/call","params":{"name":"add"}}
        < {@"id":"s1","method":"roots/list"}
        > {@"id":"s1","result":{"roots":[]}}
        ! during
        < {@"id":2,"result":{"content":[]}}
        > {@"id":3,"method":"ping"}
        < {@"id":3,"result":{}}
        ! far after
    "#;
    assert_eq!(kept_frames(script, "tool:add"), [4, 5, 6, 7, 8, 9]);
    let crashed = format!("{script}\nexit 1");
    assert_eq!(kept_frames(&crashed, "tool:add"), [1, 4, 5, 6, 7, 8, 9, 12, 13]);
}

#[test]
fn a_batch_is_kept_for_any_member_and_brings_its_other_calls() {
    let script = r#"
        > [{@"id":1,"method":"ping"},{@"id":2,"method":"tools/list"}]
        < [{@"id":1,"result":{}},{@"id":2,"result":{"tools":[]}}]
        > {@"id":3,"method":"ping"}
        < {@"id":3,"result":{}}
        > [{@"id":4,"method":"ping"},{@"id":5,"method":"tools/call","params":{"name":"add"}}]
        < {@"id":5,"result":{"content":[]}}
        < {@"id":4,"result":{}}
    "#;
    assert_eq!(kept_frames(script, "tool:add"), [1, 2, 5, 6, 7]);
}

#[test]
fn the_report_names_the_copy_and_its_markdown_names_no_folder() {
    let mut session = testing::session("! Traceback\nexit 1");
    session.given_name = Some("/srv/private/original.mcpcap".to_owned());
    let query = Query::default();
    let filter = Filter::new(&query, &session, testing::timing(&session), Vec::new());
    let mut shared = SharedCopy::of(&filter, Options::default(), &Progress::hidden()).unwrap();
    shared.report.set_path(Path::new("/srv/private/my bug.zip"));

    let mut page = Page::new(usize::MAX);
    shared.report.describe(&mut page);
    let text = page.lines.iter().map(|line| line.text()).collect::<Vec<_>>().join("\n");
    let (for_the_user, markdown) = text.split_once("For the report").unwrap();
    assert!(for_the_user.contains("`mcpsnoop open '/srv/private/my bug.zip'`"), "{for_the_user}");
    assert!(markdown.contains("`mcpsnoop open 'my bug.zip'`"), "{markdown}");
    assert!(!markdown.contains("/srv/private"), "{markdown}");
}

#[test]
fn a_frame_that_is_clean_on_its_own_still_loses_what_others_give_away() {
    let session = testing::session(
        r#"> {@"id":1,"method":"a","params":{"note":"try harbor\u0020lights77"}}
        > {@"id":2,"method":"b","params":{"password":"harbor lights77"}}
        ! it was harbor lights77
        ! -----BEGIN PRIVATE KEY-----
        ! tide
        ! -----END PRIVATE KEY-----
        ! calm sea"#,
    );
    let rules = Rules { secrets: true, ..Rules::default() };
    let priors = screening::screen(&session, &rules, &Progress::hidden()).unwrap();
    let clean: Vec<_> = (0..priors.len()).filter(|&index| priors[index] == Prior::Clean).collect();
    assert_eq!(clean, [0, 2, 4, 5, 6]);

    let copy = Session::load(redacted(&session, rules, &Progress::hidden()).unwrap()).unwrap();
    let mut payloads = copy.payloads();
    let mut text = |frame| String::from_utf8(payloads.bytes(frame).unwrap().into()).unwrap();
    let texts: Vec<_> = copy.frame_ids().map(&mut text).collect();
    assert!(texts[0].contains("try [redacted-1]"), "{}", texts[0]);
    assert_eq!(texts[2], "it was [redacted-1]\n");
    assert!(texts[4].starts_with("[redacted"), "{}", texts[4]);
    assert_eq!(texts[6], "calm sea\n");
}

#[test]
fn a_frame_that_has_only_an_id_still_shows_that_it_is_no_secret() {
    let id = format!("{:016x}", 0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(3));
    let key = format!("{:016x}", 0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(5));
    let session =
        testing::session(&format!("> {{@\"id\":\"{id}\",\"method\":\"ping\"}}\n! answering {id} with {key}"));
    let rules = Rules { secrets: true, ..Rules::default() };
    let priors = screening::screen(&session, &rules, &Progress::hidden()).unwrap();
    assert_eq!(priors, [Prior::HasIds, Prior::Unknown]);

    let copy = Session::load(redacted(&session, rules, &Progress::hidden()).unwrap()).unwrap();
    let line = copy.payloads().bytes(FrameId::at(1)).unwrap().into_owned();
    assert_eq!(String::from_utf8(line).unwrap(), format!("answering {id} with [redacted-1]\n"));
}

#[test]
fn a_repeat_goes_from_a_clean_frame_however_it_is_written() {
    let password = ["harbor", "77"].concat();
    let pin = 7_654_321.to_string();
    let blob = BASE64_STANDARD.encode(format!("it is {password}"));
    let repeats = [
        format!(r#"{{"note":"{password}"}}"#),
        format!(r#"{{"{password}":1}}"#),
        format!(r#"{{"number":{pin}}}"#),
        format!(r#"{{"blob":"{blob}"}}"#),
    ];
    let mut script = String::new();
    for params in &repeats {
        script += &format!("> {{@\"method\":\"a\",\"params\":{params}}}\n");
    }
    script += &format!(r#"> {{@"method":"b","params":{{"password":"{password}","pin":"{pin}"}}}}"#);
    let session = testing::session(&script);
    let rules = Rules { secrets: true, ..Rules::default() };
    let priors = screening::screen(&session, &rules, &Progress::hidden()).unwrap();

    let copy = Session::load(redacted(&session, rules, &Progress::hidden()).unwrap()).unwrap();
    for (index, params) in repeats.iter().enumerate() {
        assert_eq!(priors[index], Prior::Clean, "{params}");
        let bytes = copy.payloads().bytes(FrameId::at(index)).unwrap().into_owned();
        assert!(!String::from_utf8(bytes).unwrap().contains(params), "{params}");
    }
}
