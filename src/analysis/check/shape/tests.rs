//! How problems are found and worded. `tests/interop/test_shapes.py` holds the shapes themselves to the SDKs.

use super::{Basis, Problem, describe, method, problems};
use crate::json::Json;
use crate::protocol::Revision::{self, Jul2026, Jun2025, Mar2025, Nov2025};

fn result_problems(name: &str, revision: Revision, result: &str) -> Vec<Problem> {
    problems("", Json::parse(result).unwrap(), &method(name, revision).unwrap().result, revision)
}

fn in_result(name: &str, result: &str) -> String {
    describe(&result_problems(name, Nov2025, result))
}

#[test]
fn a_problem_names_its_path_and_value() {
    assert_eq!(
        in_result("tools/call", r#"{"content":[{"type":"text"}],"isError":7}"#),
        "lacks content[0].text; it also has 7 at isError, which must be true or false"
    );
    assert_eq!(
        in_result("prompts/get", r#"{"messages":[{"role":"system","content":{"type":"text","text":""}}]}"#),
        r#"has "system" at messages[0].role, which must be "user" or "assistant""#
    );
}

#[test]
fn the_same_problem_in_many_elements_is_one() {
    assert_eq!(
        in_result("tools/list", r#"{"tools":[{},{},{}]}"#),
        "lacks tools[0].name (and 2 more like it)"
    );
}

#[test]
fn of_two_alternatives_the_nearer_one_is_reported() {
    assert_eq!(
        in_result("resources/read", r#"{"contents":[{"uri":"a:b","blob":"?"}]}"#),
        r#"has "?" at contents[0].blob, which must be a string of bare base64"#
    );
}

#[test]
fn base64_may_be_wrapped_or_unpadded() {
    assert_eq!(in_result("resources/read", r#"{"contents":[{"uri":"a:b","blob":"AAAA\nAA"}]}"#), "");
}

#[test]
fn a_redacted_value_fits_any_shape() {
    assert_eq!(in_result("tools/call", r#"{"content":"[redacted-1]","isError":"[redacted-2]"}"#), "");
}

#[test]
fn each_revision_has_its_own_shape() {
    let basis =
        |revision, result| result_problems("tools/call", revision, result).first().map(|first| first.basis);

    let link = r#"{"content":[{"type":"resource_link","uri":"a:b","name":"b"}]}"#;
    assert_eq!(basis(Mar2025, link), Some(Basis::Specification));
    assert_eq!(basis(Jun2025, link), None);

    let list = r#"{"content":[],"structuredContent":[]}"#;
    assert_eq!(basis(Mar2025, list), Some(Basis::Sdks));
    assert_eq!(basis(Nov2025, list), Some(Basis::Specification));
    assert_eq!(basis(Jul2026, list), None);
}
