//! A command that a finding suggests can be run as it stands.

use super::{cases, check, findings, listing, session, tool_named};
use crate::analysis::check::{Comparison, Expectations, Finding, rules};
use crate::analysis::toolset::Baseline;
use crate::session::Session;
use crate::testing;
use regex::Regex;

const FAILED_CALL: &str = r#"
HELLO
CALL
< {@"id":2,"result":{"isError":true,"content":[]}}
"#;

fn named(name: &str, mut session: Session) -> Session {
    session.given_name = Some(name.to_owned());
    session
}

/// A finding of each rule whose fix is a command.
fn findings_with_commands() -> Vec<Finding> {
    let expectations = Expectations {
        baseline: Comparison::With(
            Baseline::of_capture(&named(
                "old.mcpcap",
                session(&listing(&format!("TOOL,{}", tool_named("ebb")))),
            ))
            .into(),
        ),
        called: vec!["ebb".to_owned()],
        ..Expectations::default()
    };
    let failed = named("run.mcpcap", session(FAILED_CALL));
    let drifted = named("new.mcpcap", session(&listing("TOOL")));

    let mut capture = testing::golden("v1-stdio.mcpcap");
    capture.truncate(capture.len() * 3 / 4);
    let damaged = named("cut.mcpcap", Session::load(testing::file(&capture)).unwrap());

    let mut found = check(&failed, &Expectations::default());
    found.extend(check(&drifted, &expectations));
    found.extend(check(&damaged, &Expectations::default()));
    found
}

#[test]
fn a_fix_names_the_capture_and_the_frame() {
    let commands = [
        ("call-failed", "`mcpsnoop show run.mcpcap -f call:4`"),
        ("baseline-drift", "`mcpsnoop diff old.mcpcap new.mcpcap`"),
        ("capture-damaged", "`mcpsnoop share cut.mcpcap`"),
        ("expect-tool", "`mcpsnoop stats new.mcpcap`"),
    ];
    let found = findings_with_commands();
    for (rule, command) in commands {
        let finding = found.iter().find(|finding| finding.rule == rule).expect(rule);
        assert!(finding.fix.contains(command), "{}", finding.fix);
    }
    for rule in rules().filter(|rule| rule.fix.contains("`mcpsnoop ")) {
        let is_covered = commands.iter().any(|&(name, _)| name == rule.name);
        assert!(is_covered, "{} suggests a command, so its findings need a fix of their own", rule.name);
    }
}

#[test]
fn no_text_holds_a_placeholder() {
    let placeholder = Regex::new(r"\b(CAPTURE|FILE|FRAME|QUERY|NAME|ID|N)\b").unwrap();
    let command_without_capture = Regex::new(r"`mcpsnoop \w+(`| -)").unwrap();

    let mut found = findings_with_commands();
    for case in cases::all() {
        found.extend(findings(&case.script));
    }
    for finding in found {
        let text = format!("{} {}", finding.message, finding.fix);
        assert!(!placeholder.is_match(&text), "{text}");
        assert!(!command_without_capture.is_match(&text), "{text}");
    }
    for rule in rules() {
        assert!(!placeholder.is_match(rule.fix), "{}", rule.fix);
    }
}
