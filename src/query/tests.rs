//! Queries, from their text to the frames and calls that they select.

use super::{Filter, Query};
use crate::session::Session;
use crate::testing;

const SCRIPT: &str = r#"
> {@"id":1,"method":"tools/call","params":{"name":"get_tide","arguments":{"url":"https:\/\/tides.test/a b","port":"Z\u00fcrich"},"_meta":{"progressToken":1}}}
! reading /etc/tides
< {@"method":"notifications/progress","params":{"progressToken":1,"progress":1}}
< {@"id":"r","method":"roots/list"}
> {@"id":"r","result":{"roots":[]}}
+1500
< {@"id":1,"result":{"isError":true}}
> {@"id":11,"method":"tools/call","params":{"name":"tide"}}
< oops
+2000
exit 3
"#;

/// Checks that each query selects the frames with these numbers.
#[track_caller]
fn assert_selects(session: &Session, expected: &[(&str, &[u64])]) {
    for &(text, numbers) in expected {
        let query: Query = text.parse().unwrap();
        let filter = Filter::new(&query, session, testing::timing(session), Vec::new());
        let frames = filter.frames().unwrap();
        let selected: Vec<u64> = frames.into_iter().map(|frame| session.number(frame)).collect();
        assert_eq!(selected, numbers, "{text}");
    }
}

#[test]
fn each_token_selects_its_frames() {
    let session = testing::session(SCRIPT);
    let expected: &[(&str, &[u64])] = &[
        ("", &[1, 2, 3, 4, 5, 6, 7, 8, 9]),
        ("TOOL:TIDE", &[1, 6, 7]),
        ("tool:=tide", &[7]),
        ("method:roots,progress", &[3, 4, 5]),
        ("id:1", &[1, 6]),
        ("id:r -kind:req", &[5]),
        ("call:6", &[1, 2, 3, 4, 5, 6]),
        ("kind:invalid,Event", &[8, 9]),
        ("dir:c2s", &[1, 5, 7]),
        ("status:error", &[1, 6]),
        ("status:slow", &[1, 6, 7]),
        ("status:hung", &[7]),
        ("dur:>1.5s dur:<2s", &[1, 6]),
        ("size:<=5b", &[8]),
        ("get_TIDE", &[1, 6]),
        ("zürich", &[1]),
        ("\"https://tides.test/a b\"", &[1]),
        ("https://tides.test", &[1]),
        ("/etc/tides", &[2]),
        ("/^o+ps$/", &[8]),
        ("-/\"id\": ?/ 'status 3'", &[9]),
    ];
    assert_selects(&session, expected);
}

#[test]
fn quotes_keep_spaces_and_commas_in_a_value() {
    let session = testing::session(
        r#"
        ! it's "high", - she said
        > {@"id":"a,b","method":"ping"}
        > {@"id":"a","method":"ping"}
        "#,
    );
    let expected: &[(&str, &[u64])] = &[
        ("it's", &[1]),
        (r#""\"high\", -""#, &[1]),
        (r#"'it\'s "high"'"#, &[1]),
        ("- she", &[1]),
        ("id:\"a,b\"", &[2]),
        ("id:a,b", &[3]),
        ("id:a,'a,b'", &[2, 3]),
    ];
    assert_selects(&session, expected);
}

#[test]
fn a_bad_query_names_its_cause_in_one_line() {
    let causes = [
        ("tol:x", "unknown key \"tol:\""),
        ("tool:", "needs a value"),
        ("kind:reqs", "not \"reqs\""),
        ("status:999", "not \"999\""),
        ("dur:500ms", "such as >500ms"),
        ("size:>big", "such as >1mb"),
        ("/a(/", "unclosed group"),
        ("\"open", "not closed"),
    ];
    for (query, cause) in causes {
        let error = query.parse::<Query>().unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains('\n'), "{query}: {error}");
    }
}

const BATCHES: &str = r#"
> [{@"id":1,"method":"tools/call","params":{"name":"tide","arguments":{"port":"Oslo"}}},{@"id":2,"method":"tools/call","params":{"name":"wind","arguments":{"port":"Z\u00fcrich"}}}]
< [{@"id":1,"result":{}},{@"id":2,"error":{"code":1,"message":"calm"}}]
"#;

/// The names of the calls that a query selects.
fn call_names<'a>(session: &'a Session, text: &str) -> Vec<&'a str> {
    let query: Query = text.parse().unwrap();
    let filter = Filter::new(&query, session, testing::timing(session), Vec::new());
    let calls = filter.calls().unwrap();
    calls.into_iter().map(|call| session.call_name(&session[call])).collect()
}

#[test]
fn one_member_of_a_batch_must_match_every_term() {
    let session = testing::session(BATCHES);
    let expected: &[(&str, &[u64])] = &[
        ("id:2", &[1, 2]),
        ("tool:wind status:err", &[1, 2]),
        ("tool:tide status:err", &[]),
        ("tool:wind zürich", &[1]),
        ("tool:tide zürich", &[]),
        ("oslo zürich", &[]),
        ("-oslo", &[1, 2]),
        ("tool:tide -oslo", &[2]),
        (r"/^\[/ tool:wind", &[1, 2]),
    ];
    assert_selects(&session, expected);
}

#[test]
fn a_batch_gives_only_the_calls_of_its_matching_members() {
    let session = testing::session(BATCHES);
    assert_eq!(call_names(&session, "status:err"), ["wind"]);
    assert_eq!(call_names(&session, "calm"), ["wind"]);
    assert_eq!(call_names(&session, "oslo"), ["tide"]);
    assert_eq!(call_names(&session, "dir:s2c"), ["tide", "wind"]);
}

#[test]
fn each_member_of_a_batch_has_the_client_of_its_own_call() {
    let session = testing::session(
        r#"
        > {@"id":1,"method":"tools/call","params":{"name":"tide",META}}
        > {@"id":2,"method":"tools/call","params":{"name":"wind","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"ferry"}}}}
        < [{@"id":1,"result":{}},{@"id":2,"result":{}}]
        "#,
    );
    assert_selects(&session, &[("client:harbor", &[1, 3]), ("client:ferry", &[2, 3])]);
    assert_eq!(call_names(&session, "client:harbor"), ["tide"]);
    assert_eq!(call_names(&session, "client:ferry"), ["wind"]);
}
