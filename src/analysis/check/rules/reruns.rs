//! Tool calls whose side effects may have happened twice.

use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::analysis::toolset::hints;
use crate::redact::PLACEHOLDER_START;
use crate::session::{Call, CallFlags, CallId, Outcome, Session, Side};
use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub const RULES: &[Rule] = &[CALL_RERUN];

const CALL_RERUN: Rule = Rule {
    name: "call-rerun",
    signal: Signal::Duplicate,
    about: "With `--fail-on duplicate`: a tool call is sent again with the same arguments, after the first was \
            cancelled or never answered. Read-only and idempotent tools are spared.",
    fix: "Check whether the first call took effect before repeating it, or give the tool an idempotency key.",
    check: Check::Session(call_rerun),
};

fn call_rerun(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if !evidence.expectations.forbids_duplicates || !evidence.has_values() {
        return Ok(());
    }
    // Calls whose outcome the client never learned, by their tool and arguments.
    let mut in_doubt = HashMap::<_, &Call>::default();
    let mut tools_in_doubt = HashSet::default();
    for (id, call) in session.calls() {
        let Some(tool) = call.tool else { continue };
        let is_in_doubt = is_in_doubt(evidence, call);
        if !(is_in_doubt || tools_in_doubt.contains(&tool)) || is_safe_to_repeat(evidence, call) {
            continue;
        }
        let arguments = arguments_of(session, id)?;
        // Two secrets may have become the same placeholder.
        if arguments.contains(PLACEHOLDER_START) {
            continue;
        }
        let key = (session[call.conversation].client.name.as_deref(), tool, arguments);
        if call.outcome() != Outcome::Err
            && let Some(first) = in_doubt.remove(&key)
        {
            reporter
                .add(Side::Client, tool, [first.request, call.request], || describe(evidence, first, call));
        }
        if is_in_doubt {
            tools_in_doubt.insert(tool);
            in_doubt.insert(key, call);
        }
    }
    Ok(())
}

fn is_in_doubt(evidence: &Evidence<'_>, call: &Call) -> bool {
    if call.flags.intersects(CallFlags::TASK | CallFlags::AWAITING_INPUT) {
        return false;
    }
    match call.outcome() {
        Outcome::Cancelled | Outcome::TimedOut => true,
        Outcome::Pending => !evidence.may_have_lost_answer(call),
        _ => false,
    }
}

fn is_safe_to_repeat(evidence: &Evidence<'_>, call: &Call) -> bool {
    let Some(definition) = evidence.tools.definition_for(evidence.session, call) else { return false };
    let claims = |hint: hints::Hint| hint.given(definition.json()).is_some_and(|value| value.is_true());
    claims(hints::READ_ONLY) || claims(hints::IDEMPOTENT)
}

fn arguments_of(session: &Session, call: CallId) -> Result<String> {
    let params = session.payloads().params(call)?;
    let arguments = params.as_ref().and_then(|params| params.json().get("arguments"));
    Ok(arguments.map_or_else(|| "{}".to_owned(), |arguments| arguments.canonical()))
}

fn describe(evidence: &Evidence<'_>, first: &Call, again: &Call) -> String {
    let fate = if first.outcome() == Outcome::Pending { "was never answered" } else { "was cancelled" };
    format!(
        "{} {fate}, and the client sent it again with the same arguments {} later. The tool may have run twice.",
        evidence.describe_call(first),
        evidence.time_between(first.request, again.request)
    )
}
