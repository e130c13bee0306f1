//! What identifies a finding from one run of a CI job to the next, though its frames, ids and times change.

use crate::analysis::check::{Finding, Findings};
use crate::text;
use foldhash::HashMap;
use regex::Regex;
use ring::digest::{SHA256, digest};
use std::sync::LazyLock;

/// A call's id, or a number with its unit.
static VOLATILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\(id [^)]*\)|\b[0-9]\S*").expect("the pattern is valid"));

pub struct Fingerprints<'a> {
    /// By the session's id.
    labels: HashMap<&'a str, &'a str>,
    /// How many findings have had each hash.
    counts: HashMap<String, usize>,
}

impl<'a> Fingerprints<'a> {
    pub fn new(findings: &'a Findings) -> Self {
        let labels = findings.stories.iter().map(|story| (story.session.as_str(), story.label.as_str()));
        Self { labels: labels.collect(), counts: HashMap::default() }
    }

    /// A hash, and after a colon a number that tells apart the findings which share it.
    pub fn next(&mut self, finding: &Finding) -> String {
        let label = self.labels.get(finding.sessions[0].as_str()).copied().unwrap_or_default();
        let identity = [label, finding.rule, finding.side.name(), &subject(&finding.message)].join("\n");
        let sum = digest(&SHA256, identity.as_bytes());
        let hash = text::hex(&sum.as_ref()[..8]);
        let count = self.counts.entry(hash.clone()).or_default();
        *count += 1;
        format!("{hash}:{count}")
    }
}

/// A message begins with what went wrong. Its quotes and its diagnosis may vary with the run.
fn subject(message: &str) -> String {
    let sentence = message.split(". ").next().unwrap_or_default();
    let claim = sentence.split(": ").next().unwrap_or_default();
    VOLATILE.replace_all(claim.trim_end_matches('.'), "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::subject;

    #[test]
    fn the_subject_keeps_the_tool_and_drops_what_varies() {
        let first = subject("read_v2 (id 6) has had no answer for 1.5s. Its last stderr line is x.");
        assert_eq!(first, subject("read_v2 (id \"b-7\") has had no answer for 980ms."));
        assert_ne!(first, subject("read_v3 (id 6) has had no answer for 1.5s."));
        assert_eq!(subject("add (id 2) failed: request ab12 was lost"), subject("add (id 3) failed: cd"));
    }
}
