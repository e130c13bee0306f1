//! Several threads check a capture of many chunks, and that changes no finding.

use super::{Finding, expand, findings};

#[test]
fn findings_keep_their_order_and_their_causes_across_chunks() {
    let mut script = expand("HELLO\nLIST");
    for id in 10..40 {
        let arguments = if id % 3 == 0 { "{}" } else { r#"{"port":"a"}"# };
        let result = if id % 2 == 0 { r#"{"content":[TEXT],"isError":true}"# } else { r#"{"content":7}"# };
        let params = format!(r#"{{"name":"tide","arguments":{arguments}}}"#);
        script += &format!("\n> {{@\"id\":{id},\"method\":\"tools/call\",\"params\":{params}}}");
        script += &format!("\n< {{@\"id\":{id},\"result\":{result}}}");
    }
    let as_json = |findings: &[Finding]| serde_json::to_value(findings).unwrap();
    let in_one_chunk = findings(&script);
    assert!(in_one_chunk.len() >= 3);
    assert_eq!(as_json(&findings(&script.replace('\n', "\nchunk\n"))), as_json(&in_one_chunk));
}
