//! Findings for CI systems.

use super::findings::title;
use crate::analysis::check::{self, Finding, Findings, Gate, Rule};
use crate::text;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Value, json};

fn in_full(finding: &Finding) -> String {
    format!("{}\n{}\nFix: {}", title(finding), text::safe(&finding.message), text::safe(&finding.fix))
}

/// A test for each rule, which fails with its findings.
pub fn junit(findings: &Findings, gate: &Gate, label: &str) -> anyhow::Result<String> {
    let (mut report, mut suite) =
        (Report::new("mcpsnoop check"), TestSuite::new(text::safe(label).into_owned()));
    for rule in check::rules() {
        let found: Vec<_> = findings.findings.iter().filter(|finding| finding.rule == rule.name).collect();
        let words = found.iter().map(|finding| in_full(finding)).collect::<Vec<_>>().join("\n\n");
        let mut case = TestCase::new(rule.name, TestCaseStatus::success());
        match found.iter().find(|finding| gate.fails(finding)) {
            Some(first) => {
                case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                case.status
                    .set_type(rule.signal.name())
                    .set_message(text::safe(&first.message).into_owned())
                    .set_description(words);
            }
            None if !found.is_empty() => _ = case.set_system_out(words),
            None => {}
        }
        case.set_classname(format!("mcpsnoop.{}", rule.signal.name()));
        suite.add_test_case(case);
    }
    Ok(report.add_test_suite(suite).to_string()?)
}

/// SARIF 2.1.0. A frame's number stands for the line.
pub fn sarif(findings: &Findings, gate: &Gate, path: &str) -> Value {
    const UNSAFE_IN_URI: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let uri = percent_encoding::utf8_percent_encode(&path.replace('\\', "/"), UNSAFE_IN_URI).to_string();
    let rule = |rule: &Rule| json!({"id": rule.name, "shortDescription": {"text": rule.about}, "help": {"text": rule.fix}, "properties": {"tags": [rule.signal]}});
    let result = |finding: &Finding| {
        // SARIF reads brackets as links and braces as placeholders.
        let message = text::safe(&finding.message)
            .replace('[', "\\[")
            .replace(']', "\\]")
            .replace('{', "{{")
            .replace('}', "}}");
        json!({
            "ruleId": finding.rule,
            "ruleIndex": check::rules().position(|rule| rule.name == finding.rule),
            "level": if gate.fails(finding) { "error" } else { "warning" },
            "message": {"text": message},
            "occurrenceCount": finding.count,
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.frames.first().unwrap_or(&1)}}}],
            "properties": {"signal": finding.signal, "side": finding.side, "frames": finding.frames, "fix": finding.fix},
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "mcpsnoop", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(check::rules().map(rule))}},
            "results": Vec::from_iter(findings.findings.iter().map(result)),
        }],
    })
}
