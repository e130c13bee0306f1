//! Each fault gives its one finding, and healthy oddities give none.
//!
//! The cases are in `cases/`, in a file for each file of rules, with a blank line between them. A case is a
//! script with a line `expect RULE: TEXT` for each finding that it must give, where the finding's message
//! holds `TEXT`. `expect RULE on SIDE: TEXT` also says who is at fault. Lines that begin with `#` are
//! comments.

use super::{field, findings, listing};
use crate::analysis::check::{Finding, rules};
use crate::testing::HANDSHAKE;
use std::fs;
use std::path::Path;

/// These need bytes, flags, neighbours or damage that a script cannot give, and are tested on the binary.
const TESTED_ELSEWHERE: [&str; 17] = [
    "content-length-framing",
    "invalid-utf-8",
    "server-unreachable",
    "baseline-drift",
    "foreign-tool-named",
    "credential-passed",
    "baseline-created",
    "hints-missing",
    "capture-gap",
    "capture-damaged",
    "message-cut",
    "max-duration",
    "max-server-duration",
    "max-round-trips",
    "call-rerun",
    "expect-tool",
    "forbid-tool",
];

#[derive(Default)]
pub struct Case {
    expected: Vec<Expected>,
    pub script: String,
}

#[derive(Debug)]
struct Expected {
    rule: String,
    side: Option<String>,
    text: String,
}

impl Case {
    fn new(rule: &str, text: &str, script: &str) -> Self {
        let expected = Expected { rule: rule.to_owned(), side: None, text: text.to_owned() };
        Self { expected: vec![expected], script: script.to_owned() }
    }

    fn parse(paragraph: &str) -> Self {
        let mut case = Self::default();
        for line in paragraph.lines().filter(|line| !line.starts_with('#')) {
            if let Some(expectation) = line.strip_prefix("expect ") {
                let (rule, text) = expectation.split_once(": ").expect("`expect RULE: TEXT`");
                let (rule, side) = match rule.split_once(" on ") {
                    Some((rule, side)) => (rule, Some(side.to_owned())),
                    None => (rule, None),
                };
                case.expected.push(Expected { rule: rule.to_owned(), side, text: text.to_owned() });
            } else {
                case.script += line;
                case.script += "\n";
            }
        }
        case
    }

    fn is_met_by(&self, found: &[Finding]) -> bool {
        let is_match = |(finding, expected): (&Finding, &Expected)| {
            let is_right_side = expected.side.as_ref().is_none_or(|side| side == finding.side.name());
            finding.rule == expected.rule && is_right_side && finding.message.contains(&expected.text)
        };
        found.len() == self.expected.len() && found.iter().zip(&self.expected).all(is_match)
    }
}

pub fn all() -> Vec<Case> {
    let mut cases = built_cases();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/analysis/check/tests/cases");
    for entry in fs::read_dir(folder).unwrap() {
        // Git may check text out with Windows line ends.
        let text = fs::read_to_string(entry.unwrap().path()).unwrap().replace("\r\n", "\n");
        cases.extend(text.split("\n\n").map(Case::parse).filter(|case| !case.script.is_empty()));
    }
    cases
}

/// The cases that are too large for a text file, or hold invisible characters.
fn built_cases() -> Vec<Case> {
    let letters = |count| "w".repeat(count);
    let answer_with =
        |block: String| format!("HELLO\nCALL\n< {{@\"id\":2,\"result\":{{\"content\":[{block}]}}}}");

    let with_bom = "HELLO\nCALL\n< \u{feff}{@\"id\":2,\"result\":{}}\n+5000\neof";
    let long_tool = format!(r#"{{"name":"tide","description":"{}","inputSchema":INPUT}}"#, letters(4097));
    let long_instructions = format!(r#""instructions":"{}","serverInfo""#, letters(4097));
    let long_text = format!(r#"{{"type":"text","text":"{}"}}"#, letters(50_001));
    let huge_image = format!(r#"{{"type":"image","mimeType":"image/png","data":"{}"}}"#, letters(11 << 20));
    vec![
        Case::new("utf-16", "7B 00", "< {\0\"\0j\0"),
        Case::new("byte-order-mark", "otherwise valid", with_bom),
        Case::new("description-too-long", "4,097", &listing(&long_tool)),
        Case::new("instructions-too-long", "4,097", &HANDSHAKE.replace("\"serverInfo\"", &long_instructions)),
        Case::new("result-too-large", "50,001 characters", &answer_with(long_text)),
        Case::new("message-too-large", "10 MiB", &answer_with(huge_image)),
    ]
}

#[test]
fn each_case_gives_the_findings_that_it_expects() {
    let mut failures = Vec::new();
    for case in all() {
        let found = findings(&case.script);
        if !case.is_met_by(&found) {
            failures.push(format!("{:.2000}\nexpected {:?}\nfound {found:#?}", case.script, case.expected));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_rule_has_a_case() {
    let mut tested: Vec<_> =
        all().into_iter().flat_map(|case| case.expected).map(|expected| expected.rule).collect();
    tested.extend(field::rules_found().into_iter().map(String::from));
    for rule in rules() {
        let is_tested = tested.iter().any(|name| name == rule.name) || TESTED_ELSEWHERE.contains(&rule.name);
        assert!(is_tested, "no case expects {}", rule.name);
    }
}
