//! A replay as a JUnit report, with a test case for each call.

use super::{Replayed, ReplayedCall};
use crate::analysis::Verdict;
use crate::analysis::diff::Change;
use crate::session::{Session, Timing};
use crate::text;
use crate::view::{self, Page};
use anyhow::Result;
use foldhash::HashMap;
use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

impl Replayed {
    pub fn junit(&self, recorded: &Session) -> Result<String> {
        let mut by_call: HashMap<_, Vec<_>> = HashMap::default();
        let mut by_subject: IndexMap<_, Vec<_>> = IndexMap::new();
        for change in &self.diff.changes {
            for call in &change.later_calls {
                by_call.entry(call).or_default().push(change);
            }
            if change.later_calls.is_empty() {
                by_subject.entry(&change.subject).or_default().push(change);
            }
        }

        let mut suite = TestSuite::new(text::safe(&recorded.start.label).into_owned());
        for (subject, changes) in by_subject {
            suite.add_test_case(self.test_case("server", subject, &changes));
        }
        for call in &self.calls {
            let new = &self.session[call.new];
            let changes = by_call.remove(&call.new).unwrap_or_default();
            let mut case = self.test_case("call", &self.name_of(*call, recorded), &changes);
            case.set_time(self.session.duration(new, self.session.timing(Timing::DEFAULT_SLOW)));
            suite.add_test_case(case);
        }
        suite.add_test_case(self.whole_replay(recorded));

        let mut report = Report::new("mcpsnoop replay");
        report.add_test_suite(suite);
        Ok(report.to_string()?)
    }

    fn name_of(&self, call: ReplayedCall, recorded: &Session) -> String {
        let name = self.session.call_name(&self.session[call.new]);
        match call.recorded {
            Some(call) => format!("{name} (frame {})", recorded.number(recorded[call].request)),
            None => name.to_owned(),
        }
    }

    /// If none of the changes fails the replay, the case passes and has them as its output.
    fn test_case(&self, class: &str, name: &str, changes: &[&Change]) -> TestCase {
        let mut page = Page::new(Page::REPORT_WIDTH);
        view::diff::describe_changes(changes.iter().copied(), usize::MAX, &mut page);

        let mut case = TestCase::new(text::safe(name).into_owned(), TestCaseStatus::success());
        case.set_classname(format!("mcpsnoop.{class}"));
        if let Some(change) = changes.iter().find(|change| self.failing.fails(change)) {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status.set_type(change.severity.name());
            case.status.set_message(page.lines[0].to_string().trim_start_matches(['!', ' ']).to_owned());
            case.status.set_description(text_of(&page));
        } else if !changes.is_empty() {
            case.set_system_out(text_of(&page));
        }
        case
    }

    /// Has the whole report. It fails for what belongs to no one call, such as a crash.
    fn whole_replay(&self, recorded: &Session) -> TestCase {
        let mut page = Page::new(Page::REPORT_WIDTH);
        self.describe(recorded, &mut page);
        let mut case = TestCase::new("the whole replay", TestCaseStatus::success());
        case.set_classname("mcpsnoop.replay");
        case.set_system_out(text_of(&page));

        let has_failing_change = self.diff.changes.iter().any(|change| self.failing.fails(change));
        let (kind, message) = match self.verdict() {
            Verdict::CouldNotJudge { reason } => (NonSuccessKind::Error, reason),
            Verdict::Failed { headline } if !has_failing_change => (NonSuccessKind::Failure, headline),
            _ => return case,
        };
        case.status = TestCaseStatus::non_success(kind);
        case.status.set_message(text::safe(&message).into_owned());
        case
    }
}

fn text_of(page: &Page) -> String {
    page.lines.iter().map(|line| format!("{line}\n")).collect()
}
