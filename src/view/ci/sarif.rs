//! Findings as a SARIF 2.1.0 log. A frame's number stands for a line number. The types here have
//! the names that the SARIF specification gives them.

use super::fingerprint::Fingerprints;
use crate::analysis::check::{self, Fault, Finding, Findings, Gate, Rule, Signal};
use crate::text;
use crate::view::findings::unchecked_line;
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const VERSION: &str = "2.1.0";
const ENCODED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// `path` is that of the capture.
pub fn sarif<'a>(findings: &'a Findings, gate: &Gate, paths: &IndexMap<String, String>) -> Log<'a> {
    let uri_of = |finding: &Finding| {
        let path = paths[&finding.sessions[0]].replace('\\', "/");
        utf8_percent_encode(&path, ENCODED_IN_URI).to_string()
    };
    let rules = check::rules().map(ReportingDescriptor::new).collect();
    let driver = ToolComponent { name: "mcpsnoop", version: env!("CARGO_PKG_VERSION"), rules };
    let mut fingerprints = Fingerprints::new(findings);
    let mut results = Vec::new();
    for finding in &findings.findings {
        results.push(SarifResult::new(finding, gate, &uri_of(finding), fingerprints.next(finding)));
    }
    let run = Run { tool: Tool { driver }, invocations: [Invocation::new(findings, gate)], results };
    Log { schema: SCHEMA, version: VERSION, runs: [run] }
}

#[derive(Serialize)]
pub struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    tool: Tool,
    invocations: [Invocation; 1],
    results: Vec<SarifResult<'a>>,
}

/// Says what was not checked.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Invocation {
    execution_successful: bool,
    tool_execution_notifications: Vec<Notification>,
}

impl Invocation {
    fn new(findings: &Findings, gate: &Gate) -> Self {
        let mut notifications = Vec::new();
        for unchecked in &findings.unchecked {
            let level = if gate.needs(unchecked) { Level::Error } else { Level::Warning };
            let text = escape(&format!("Not checked: {}", unchecked_line(unchecked)));
            notifications.push(Notification { level, message: Message { text } });
        }
        Self {
            execution_successful: !findings.unchecked.iter().any(|unchecked| gate.needs(unchecked)),
            tool_execution_notifications: notifications,
        }
    }
}

#[derive(Serialize)]
struct Notification {
    level: Level,
    message: Message,
}

#[derive(Serialize)]
struct Tool {
    driver: ToolComponent,
}

#[derive(Serialize)]
struct ToolComponent {
    name: &'static str,
    version: &'static str,
    rules: Vec<ReportingDescriptor>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReportingDescriptor {
    id: &'static str,
    short_description: Message,
    full_description: Message,
    help: Message,
    properties: RuleProperties,
}

impl ReportingDescriptor {
    fn new(rule: &Rule) -> Self {
        Self {
            id: rule.name,
            short_description: Message { text: rule.about.to_owned() },
            full_description: Message { text: format!("{} {}", rule.about, rule.fix) },
            help: Message { text: rule.fix.to_owned() },
            properties: RuleProperties { tags: [rule.signal] },
        }
    }
}

#[derive(Serialize)]
struct RuleProperties {
    tags: [Signal; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult<'a> {
    rule_id: &'a str,
    rule_index: Option<usize>,
    level: Level,
    message: Message,
    occurrence_count: usize,
    locations: [Location; 1],
    partial_fingerprints: PartialFingerprints,
    properties: ResultProperties<'a>,
}

impl<'a> SarifResult<'a> {
    fn new(finding: &'a Finding, gate: &Gate, uri: &str, fingerprint: String) -> Self {
        let first_frame = finding.frames.first().copied().unwrap_or(1);
        Self {
            rule_id: finding.rule,
            rule_index: check::rules().position(|rule| rule.name == finding.rule),
            level: if gate.fails(finding) { Level::Error } else { Level::Warning },
            message: Message { text: escape(&finding.message) },
            occurrence_count: finding.count,
            locations: [Location::new(uri, first_frame)],
            partial_fingerprints: PartialFingerprints { primary_location_line_hash: fingerprint },
            properties: ResultProperties {
                signal: finding.signal,
                side: finding.side,
                frames: &finding.frames,
                fix: &finding.fix,
            },
        }
    }
}

/// GitHub's code scanning reads only this one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PartialFingerprints {
    primary_location_line_hash: String,
}

/// SARIF reads brackets as links and braces as placeholders.
fn escape(message: &str) -> String {
    text::safe(message).replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
struct ResultProperties<'a> {
    signal: Signal,
    side: Fault,
    frames: &'a [u64],
    fix: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

impl Location {
    fn new(uri: &str, start_line: u64) -> Self {
        let artifact_location = ArtifactLocation { uri: uri.to_owned() };
        Self { physical_location: PhysicalLocation { artifact_location, region: Region { start_line } } }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Serialize)]
struct ArtifactLocation {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: u64,
}
