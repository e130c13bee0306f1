use super::{Filter, Query};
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
    for (query, frames) in expected {
        let parsed: Query = query.parse().unwrap();
        let selected =
            Filter::new(&parsed, &session, testing::timing(&session), Vec::new()).frames().unwrap();
        assert_eq!(
            selected.iter().map(|&frame| session.number(frame)).collect::<Vec<_>>(),
            *frames,
            "{query}"
        );
    }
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
