//! An open session in which a next step was due, and never came.

use crate::analysis::check::evidence::{Evidence, capabilities, was_declined};
use crate::analysis::check::mechanisms::last_words::{LastWords, Occasion};
use crate::analysis::check::mechanisms::rhythm;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::Symbol;
use crate::session::{CallFlags, Era, ItemKind, Outcome, Session, Side};
use crate::text::units;
use anyhow::Result;

pub const RULES: &[Rule] = &[
    NEXT_PAGE_IGNORED,
    LIST_CHANGE_IGNORED,
    LIST_NOT_RETRIED,
    NO_TOOLS,
    INPUT_IGNORED,
    INPUT_REFUSED_UNSEEN,
];

const NEXT_PAGE_IGNORED: Rule = Rule {
    name: "next-page-ignored",
    signal: Signal::Suspect,
    about: "A list of tools or prompts has a `nextCursor`, and the client never asks for the next page.",
    fix: "Repeat the request with each `nextCursor` until there is none, or have the server send one page.",
    check: Check::Session(next_page_ignored),
};

fn next_page_ignored(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for kind in [ItemKind::Tool, ItemKind::Prompt] {
        let Some(listing) = session.catalog.listing(kind).filter(|listing| !listing.finished) else {
            continue;
        };
        let mut requests = session.calls().filter(|(_, call)| call.method == kind.list_method());
        let has_asked = requests.any(|(_, call)| call.request > listing.last_page);
        if has_asked || !listing.from_start || listing.pages > 1 || !evidence.has_had_time(listing.last_page)
        {
            continue;
        }
        reporter.add(Side::Client, kind, [listing.last_page], || {
            let known = units::count(session.catalog.items(kind).count(), kind.name());
            format!(
                "The server's list has a nextCursor that the client never followed, so it knows only the \
                 first {known}."
            )
        });
    }
    Ok(())
}

const LIST_CHANGE_IGNORED: Rule = Rule {
    name: "list-change-ignored",
    signal: Signal::Suspect,
    about: "The server announces that its tools have changed, and the client never lists them again.",
    fix: "Send `tools/list` again after `notifications/tools/list_changed`. For clients that do not, have \
          the server offer all its tools from the start.",
    check: Check::Session(list_change_ignored),
};

fn list_change_ignored(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(change) = session.catalog.ignored_change(ItemKind::Tool) else { return Ok(()) };
    let has_asked =
        session.calls().any(|(_, call)| call.method == Symbol::TOOLS_LIST && call.request > change);
    // A client that leaves at once has no more use for the list.
    let has_stayed = evidence.client_stay(change) > rhythm::AT_ONCE;
    // On 2026-07-28 a list expires by itself, and a client may fetch it only when it next needs it.
    let is_modern = evidence.conversation(change).era == Era::Modern;
    if has_asked || is_modern || !has_stayed || !evidence.has_had_time(change) {
        return Ok(());
    }
    reporter.add_cause(Side::Client, (), [change], || {
        let known = units::count(session.catalog.items(ItemKind::Tool).count(), "tool");
        let mut what = format!(
            "The client ignored notifications/tools/list_changed, and keeps its stale list of {known}."
        );
        if declares(session, |tools| tools.get("listChanged").is_some_and(|flag| flag.is_true())) {
            return Wording::from(what);
        }
        what += " The server did not declare `tools.listChanged`, so a client need not listen.";
        what.into()
    });
    Ok(())
}

const LIST_NOT_RETRIED: Rule = Rule {
    name: "list-not-retried",
    signal: Signal::Suspect,
    about: "The client's last `tools/list` fails or hangs, and it stays connected without asking again.",
    fix: "Have the client retry the listing, or treat the connection as failed.",
    check: Check::Session(list_not_retried),
};

fn list_not_retried(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some((_, list)) = session.calls().rfind(|(_, call)| call.method == Symbol::TOOLS_LIST) else {
        return Ok(());
    };
    let has_failed = list.outcome() == Outcome::Err || session.is_hung(list, evidence.timing);
    if !has_failed || !evidence.has_all_calls() || session.is_from_probe() {
        return Ok(());
    }
    let wait = session.duration(list, evidence.timing);
    let has_stayed = evidence.client_stay(list.request) > wait + evidence.timing.slow;
    // A list that was refused on purpose has a finding of its own, or needs none.
    if has_stayed && !reporter.is_explained(list.request) {
        reporter.add(Side::Client, (), [list.request], || {
            "The client's tools/list came to nothing, and it never asked again. It stays connected, with no \
             tools of this server."
        });
    }
    Ok(())
}

/// Whether the server has the `tools` capability, and that passes a test.
fn declares(session: &Session, test: impl FnOnce(Json<'_>) -> bool) -> bool {
    let declared = &session.offer(session.main_conversation()).party.capabilities;
    declared.as_ref().and_then(|declared| declared.json().get("tools")).is_some_and(test)
}

const NO_TOOLS: Rule = Rule {
    name: "no-tools",
    signal: Signal::Suspect,
    about: "The session opens, but the client is left with nothing to use: the server declares or lists \
            nothing, or the client never asks.",
    fix: "Register the tools before the server connects, and declare the `tools` capability.",
    check: Check::Session(no_tools),
};

fn no_tools(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let has_items = ItemKind::ALL.into_iter().any(|kind| session.catalog.items(kind).next().is_some());
    let conversation = session.main_conversation();
    let Some(opened) = conversation.opening.and_then(|opening| session.answer_frame(opening)) else {
        return Ok(());
    };
    let Some(declared) = &session.offer(conversation).party.capabilities else { return Ok(()) };
    if has_items || reporter.has_faults() || session.is_only_discovery() || !evidence.has_had_time(opened) {
        return Ok(());
    }
    if session.calls().any(|(_, call)| {
        matches!(call.method, Symbol::TOOLS_CALL | Symbol::RESOURCES_READ | Symbol::PROMPTS_GET)
    }) {
        return Ok(());
    }
    if let Some(listing) = session.catalog.listing(ItemKind::Tool) {
        let words = LastWords::among(session, 0..session.frame_count())?;
        reporter.add(Side::Server, (), [listing.last_page], || describe_empty_list(&words));
        return Ok(());
    }
    if conversation.era == Era::Legacy && evidence.messages_with(Symbol::INITIALIZED).next().is_none() {
        return Ok(());
    }
    let offers = |name| capabilities::is_declared(declared.json(), name);
    let has_asked = session.calls().any(|(_, call)| !call.method.is_opening() && call.method != Symbol::PING);
    if !["tools", "resources", "prompts"].into_iter().any(offers) {
        reporter.add(
            Side::Server,
            (),
            [opened],
            || "The server's capabilities do not declare `tools`, so the client never asked for any.",
        );
    } else if offers("tools") && !has_asked && evidence.client_stay(opened) > evidence.timing.slow {
        reporter.add(Side::Client, (), [opened], || {
            let what = "The server declares tools, and the client stayed connected but never sent \
                        tools/list.";
            let fix = "List the tools after each handshake; an empty `tools` object declares them too. See \
                       whether the client has this server disabled.";
            Wording::with_fix(what.to_owned(), fix.to_owned())
        });
    }
    Ok(())
}

fn describe_empty_list(words: &LastWords) -> Wording {
    let what = "The server's list of tools is empty.";
    if let Some(meaning) = words.meaning(Occasion::Running) {
        return Wording::diagnosed(
            &format!("{what} It wrote {}.", quoted(&meaning.line)),
            &meaning.diagnosis,
        );
    }
    let said = words.error_line().or(words.last_line()).map(|line| format!(" It wrote {}.", quoted(line)));
    format!(
        "{what}{} Its tools are registered too late or on another server object, or a setting filters them \
         all out.",
        said.unwrap_or_default()
    )
    .into()
}

const INPUT_IGNORED: Rule = Rule {
    name: "input-ignored",
    signal: Signal::Suspect,
    about: "The server asks for input more than once, and the client never continues any such call \
            (2026-07-28).",
    fix: "Ask the user, and repeat the call with `inputResponses` and the `requestState`; or do not declare \
          the capability.",
    check: Check::Session(input_ignored),
};

fn input_ignored(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let waiting: Vec<_> =
        session.calls().filter(|(_, call)| call.flags.contains(CallFlags::AWAITING_INPUT)).collect();
    let was_continued = |id| session.details(id).is_some_and(|details| details.rounds.len() > 1);
    // Once, the user may simply have walked away.
    if waiting.len() < 2 || !evidence.has_all_calls() || session.calls().any(|(id, _)| was_continued(id)) {
        return Ok(());
    }
    for (_, call) in waiting {
        reporter.add(Side::Client, (), [call.request], || {
            format!(
                "The server answered {} with input_required, and the client never continued the call.",
                evidence.describe_call(call)
            )
        });
    }
    Ok(())
}

const INPUT_REFUSED_UNSEEN: Rule = Rule {
    name: "input-refused-unseen",
    signal: Signal::Suspect,
    about: "The client declines or cancels every elicitation, too fast for a person to have seen it.",
    fix: "Show the form, or do not declare `elicitation`, so that the server can do without it.",
    check: Check::Session(input_refused_unseen),
};

fn input_refused_unseen(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let mut refused = Vec::new();
    for (id, call) in session.calls().filter(|(_, call)| call.method == Symbol::ELICITATION) {
        let is_refused = call.outcome() == Outcome::Declined || was_declined(evidence, id)?;
        if !is_refused || session.duration(call, evidence.timing) > rhythm::AT_ONCE {
            return Ok(());
        }
        refused.push(call.request);
    }
    // Once, it may be a script that tests the refusal.
    if refused.len() > 1 {
        let count = refused.len();
        reporter.add(Side::Client, (), refused, || {
            format!(
                "The client refused all {count} elicitations automatically, within milliseconds, without \
                 showing them to the user."
            )
        });
    }
    Ok(())
}
