use super::*;
use crate::query::Query;
use crate::session::Session;
use crate::testing;

const SCRIPT_WITH_FINDINGS: &str = r#"
> {@"id":1,"method":"tools/call","params":{"name":"add"}}
< {@"id":1,"result":{"content":[]}}
< Ready.
> {@"id":2,"method":"tools/call","params":{"name":"get_tide"}}
< {@"id":2,"error":{"code":-32603,"message":"no such port"}}
exit 0
"#;

fn page(session: &Session, query: &str) -> String {
    let query: Query = query.parse().unwrap();
    let findings = Findings::of(session, testing::timing(session)).unwrap();
    let mut output = Vec::new();
    write(&Export::filtered(session, &query), &findings, &mut output, &Progress::hidden()).unwrap();
    String::from_utf8(output).unwrap()
}

#[test]
fn a_filtered_page_leaves_out_findings_about_other_frames() {
    let session = testing::session(SCRIPT_WITH_FINDINGS);
    assert!(page(&session, "").contains("no such port"));
    assert!(!page(&session, "tool:add").contains("no such port"));
}
