//! Tools whose hints do not tell a client how risky a call is.

use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::analysis::toolset::hints::{DESTRUCTIVE, OPEN_WORLD, READ_ONLY};
use crate::json::Json;
use crate::protocol::Revision;
use anyhow::Result;

pub const RULES: &[Rule] = &[HINTS_MISSING, HINTS_CONTRADICT];

const HINTS_MISSING: Rule = Rule {
    name: "hints-missing",
    signal: Signal::Annotations,
    about: "A tool leaves out `readOnlyHint`, `destructiveHint` or `openWorldHint`. Most tools do, so this \
            is looked for only with `--fail-on annotations`.",
    fix: "State all three hints in the tool's `annotations`.",
    check: Check::Session(hints_missing),
};

fn hints_missing(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    if !evidence.expectations.needs_hints {
        return Ok(());
    }
    for tool in evidence.tools.distinct(evidence.session) {
        // That revision has no annotations.
        if tool.revision == Some(Revision::Nov2024) {
            continue;
        }
        let expected = [READ_ONLY, DESTRUCTIVE, OPEN_WORLD].into_iter();
        let missing: Vec<_> =
            expected.filter(|hint| hint.given(tool.definition).is_none()).map(|hint| hint.key).collect();
        if !missing.is_empty() {
            let message = format!(
                "The annotations of {} lack {}, so clients must assume the worst of a call.",
                tool.name,
                missing.join(", ")
            );
            tool.report(reporter, missing, message);
        }
    }
    Ok(())
}

const HINTS_CONTRADICT: Rule = Rule {
    name: "hints-contradict",
    signal: Signal::Annotations,
    about: "A tool says that it is both read-only and destructive.",
    fix: "Set `readOnlyHint` to false if the tool changes anything, and else `destructiveHint`.",
    check: Check::Session(hints_contradict),
};

fn hints_contradict(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for tool in evidence.tools.distinct(evidence.session) {
        let hints = [READ_ONLY, DESTRUCTIVE];
        if hints.iter().all(|hint| hint.given(tool.definition).is_some_and(Json::is_true)) {
            let message = format!(
                "{} has both readOnlyHint and destructiveHint. A client that goes by the first calls it \
                 without asking the user.",
                tool.name
            );
            tool.report(reporter, (), message);
        }
    }
    Ok(())
}
