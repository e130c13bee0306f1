//! Joins the findings of several sessions, and adds what only their comparison shows.

use super::joint::JointReporter;
use super::mechanisms::contrast;
use super::mechanisms::neighbours::Neighbours;
use super::mechanisms::profile::Profile;
use super::rules::{EXPECT_TOOL, rules};
use super::run::CheckedSession;
use super::{Check, Expectations, Finding, Findings, Signal};
use crate::session::{Session, Timing};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

impl Findings {
    pub fn of(session: &Session, timing: Timing) -> Result<Self> {
        Self::against(session, timing, &Expectations::default())
    }

    pub fn against(session: &Session, timing: Timing, expectations: &Expectations) -> Result<Self> {
        Ok(Self::together(vec![CheckedSession::of(session, timing, expectations)?]))
    }

    pub fn together(sessions: Vec<CheckedSession>) -> Self {
        let (profiles, findings) = CheckedSession::split(sessions);
        Self::among(&Neighbours::by_time(&profiles), findings)
    }

    /// `of_each` has the findings of each of the profiles.
    pub fn among(neighbours: &Neighbours<'_>, of_each: Vec<Findings>) -> Self {
        let profiles = neighbours.profiles;
        let count = profiles.len();
        let mut all = Self::default();
        for (profile, findings) in profiles.iter().zip(of_each) {
            all.stories.extend(findings.stories);
            all.findings.extend(findings.findings);
            for mut unchecked in findings.unchecked {
                if count > 1 {
                    unchecked.what += &format!(" in {}", profile.label());
                }
                all.unchecked.push(unchecked);
            }
        }
        for rule in rules() {
            if let Check::Neighbours(check) = rule.check {
                check(neighbours, &mut JointReporter { rule, findings: &mut all.findings });
            }
        }
        if count > 1 {
            all.join_alike(profiles);
        }
        all.rank();
        all
    }

    fn join_alike(&mut self, profiles: &[Profile]) {
        let by_id: HashMap<_, _> =
            profiles.iter().map(|profile| (profile.start.id.as_str(), profile)).collect();
        self.findings = merge(std::mem::take(&mut self.findings), &by_id);
        // One session that called the tool is enough.
        self.findings
            .retain(|finding| finding.rule != EXPECT_TOOL.name || finding.sessions.len() == profiles.len());

        let mut by_label = HashMap::<_, Vec<_>>::default();
        for profile in profiles {
            by_label.entry(profile.label()).or_default().push(profile);
        }
        for finding in &mut self.findings {
            finding.effects = merge(std::mem::take(&mut finding.effects), &by_id);
            if finding.is_failure() && finding.signal != Signal::Suspect {
                let failed: Vec<_> = finding.sessions.iter().map(|id| by_id[id.as_str()]).collect();
                finding.message.extend(contrast::sessions::of(&failed, &by_label[failed[0].label()]));
            }
        }
        let mut seen = HashSet::default();
        self.unchecked.retain(|unchecked| seen.insert((unchecked.what.clone(), unchecked.why.clone())));
    }
}

/// Makes one finding of those that say the same about one server, apart from ids and times.
fn merge(findings: Vec<Finding>, profiles: &HashMap<&str, &Profile>) -> Vec<Finding> {
    let mut merged = IndexMap::<_, Vec<Finding>>::new();
    for finding in findings {
        let is_expectation = finding.rule == EXPECT_TOOL.name;
        let label = if is_expectation { "" } else { profiles[finding.sessions[0].as_str()].label() };
        // The rest of an expectation's message depends on the session's own tools.
        let claim = if is_expectation {
            finding.message.rsplit_once(';').map_or("", |(claim, _)| claim)
        } else {
            &finding.message
        };
        let words = claim
            .split(' ')
            .filter(|word| is_expectation || !word.starts_with(|first: char| first.is_ascii_digit()));
        let alike = merged.entry((label, finding.rule, finding.side, words.collect::<String>())).or_default();
        // Within one session, the rule has already said which occurrences belong together.
        match alike.iter_mut().find(|known| known.sessions.last() != finding.sessions.first()) {
            Some(known) => {
                known.count += finding.count;
                known.sessions.extend(finding.sessions);
                known.effects.extend(finding.effects);
            }
            None => alike.push(finding),
        }
    }
    merged.into_values().flatten().collect()
}
