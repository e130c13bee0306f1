use super::*;
use crate::testing::seeded;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde::de::IgnoredAny;

fn json(text: &str) -> Json<'_> {
    Json::parse(text).unwrap()
}

/// Random sequences of these are often JSON, and often nearly so.
const FRAGMENTS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    " ",
    "\"k\"",
    "\"k\":",
    "\"a long \\n string é\"",
    "\"\t\"",
    "\"\\x\"",
    "\"",
    "0",
    "-",
    "1.5",
    "e3",
    "true",
    "nul",
    "null",
];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn accepts_what_serde_json_accepts(parts in vec(select(FRAGMENTS), 0..7)) {
        let text = parts.concat();
        let serde_accepts = serde_json::from_str::<IgnoredAny>(&text).is_ok();
        prop_assert_eq!(Json::parse(&text).is_ok(), serde_accepts);
    }
}

#[test]
fn lone_surrogates_and_big_integers_survive() {
    let value = json(r#"{"text":"swell \uD83C… \ud83c\udf0a","id":9007199254740993}"#);
    assert_eq!(value.str_at(&["text"]).unwrap(), "swell \\ud83c… 🌊");
    assert_eq!(value.canonical(), r#"{"id":9007199254740993,"text":"swell \ud83c… 🌊"}"#);
    assert_eq!(serde_json::to_string(&value).unwrap(), value.text());
}

#[test]
fn equal_values_have_one_canonical_form() {
    assert_eq!(json(r#"{ "b": [1.0, "\u0061\/"], "a": 1e2 }"#).canonical(), r#"{"a":100,"b":[1,"a/"]}"#);
}

#[test]
fn pretty_keeps_spelling_and_empty_containers() {
    let expected = "{\n  \"a\": [\n    1.50,\n    {}\n  ],\n  \"b\": \"[,\\\"\"\n}";
    assert_eq!(json(r#"{"a":[1.50,{ }],"b":"[,\""}"#).pretty(), expected);
}

#[test]
fn deep_nesting_costs_neither_stack_nor_quadratic_output() {
    let text = "[{\"a\":".repeat(50_000) + "1" + &"}]".repeat(50_000);
    assert_eq!(json(&text).canonical(), text);
    assert!(json(&text).pretty().len() < 2 * text.len());
    assert!(Json::parse(&text.replacen("}]", "]}", 1)).is_err());
}

fn fingerprint(text: &str) -> u64 {
    json(text).fingerprint_without(|_, _| false)
}

#[test]
fn equal_values_have_one_fingerprint_and_one_tree() {
    let one = r#"{"a":1.0,"b":["\u00e9",{}]}"#;
    let other = r#"{"b": ["é", {}], "a": 1}"#;
    assert_eq!(fingerprint(one), fingerprint(other));
    assert_eq!(json(one).to_value(), json(other).to_value());
}

#[test]
fn different_values_have_different_fingerprints_and_trees() {
    let pairs = [
        ("[1,2]", "[2,1]"),
        ("[{}]", "[[]]"),
        ("[1]", "[\"1\"]"),
        ("[18446744073709551616]", "[18446744073709551617]"),
    ];
    for (one, other) in pairs {
        assert_ne!(fingerprint(one), fingerprint(other), "{one}");
        assert_ne!(json(one).to_value(), json(other).to_value(), "{one}");
    }
}
