//! Findings as a JUnit report, with one test case for each rule.

use crate::analysis::check::{self, Finding, Findings, Gate, Rule};
use crate::analysis::probe;
use crate::text;
use crate::view::findings::{effect_line, title, unchecked_line};
use anyhow::Result;
use indexmap::IndexSet;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

const LABELS_SHOWN: usize = 5;

pub fn junit(findings: &Findings, gate: &Gate) -> Result<String> {
    let mut report = Report::new("mcpsnoop check");
    report.add_test_suite(suite(findings, gate));
    Ok(report.to_string()?)
}

/// It has a test case for each client too.
pub fn junit_of_probe(probed: &probe::Report, gate: &Gate) -> Result<String> {
    let mut suite = suite(&probed.findings, gate);
    for client in &probed.clients {
        let reasons = text::safe(&client.reasons.join("; ")).into_owned();
        let mut case = TestCase::new(client.name, TestCaseStatus::success());
        case.set_classname("mcpsnoop.client");
        if probed.fails_for(client) {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status.set_message(reasons);
        } else if !reasons.is_empty() {
            case.set_system_out(reasons);
        }
        suite.add_test_case(case);
    }
    let mut report = Report::new("mcpsnoop probe");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}

/// It is named after the servers.
fn suite(findings: &Findings, gate: &Gate) -> TestSuite {
    let labels: IndexSet<_> = findings.stories.iter().map(|story| text::safe(&story.label)).collect();
    let mut suite = TestSuite::new(text::some_of(labels, LABELS_SHOWN));
    for rule in check::rules() {
        suite.add_test_case(test_case(rule, findings, gate));
    }
    for unchecked in findings.unchecked.iter().filter(|unchecked| gate.needs(unchecked)) {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(text::safe(&unchecked.why).into_owned());
        let mut case = TestCase::new(text::safe(&unchecked.what).into_owned(), status);
        case.set_classname("mcpsnoop.unchecked");
        suite.add_test_case(case);
    }
    if !findings.unchecked.is_empty() {
        let lines = findings.unchecked.iter().map(unchecked_line);
        let lines: Vec<_> = lines.map(|line| format!("Not checked: {}", text::safe(&line))).collect();
        suite.set_system_out(lines.join("\n"));
    }
    suite
}

/// If the gate lets all of a rule's findings through, its case passes and has them as its output.
fn test_case(rule: &Rule, findings: &Findings, gate: &Gate) -> TestCase {
    let found: Vec<&Finding> = findings.findings.iter().filter(|finding| finding.rule == rule.name).collect();
    let descriptions: Vec<String> = found.iter().map(|finding| describe(finding)).collect();
    let description = descriptions.join("\n\n");

    let mut case = TestCase::new(rule.name, TestCaseStatus::success());
    case.set_classname(format!("mcpsnoop.{}", rule.signal.name()));
    if let Some(failure) = found.iter().find(|finding| gate.fails(finding)) {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status.set_type(rule.signal.name());
        case.status.set_message(text::safe(&failure.message).into_owned());
        case.status.set_description(description);
    } else if !found.is_empty() {
        case.set_system_out(description);
    }
    case
}

fn describe(finding: &Finding) -> String {
    let mut lines = vec![title(finding).to_string(), finding.message.clone()];
    lines.extend(finding.effects.iter().map(effect_line));
    lines.push(format!("Fix: {}", finding.fix));
    let lines: Vec<_> = lines.iter().map(|line| text::safe(line)).collect();
    lines.join("\n")
}
