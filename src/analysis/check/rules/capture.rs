//! What the capture itself lacks.

use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Fault, Rule, Signal};
use crate::session::{Kind, Side, State, ending};
use crate::text::units;
use anyhow::Result;
use mcpcap::{Body, Channel, Exit, Traits, Transport};

pub const RULES: &[Rule] = &[CAPTURE_GAP, CAPTURE_DAMAGED, MESSAGE_CUT, NO_TRAFFIC, STDIN_EMPTY];

const CAPTURE_GAP: Rule = Rule {
    name: "capture-gap",
    signal: Signal::Incomplete,
    about: "Some traffic was not recorded. Rules that need the whole session are skipped.",
    fix: "Record again, onto a disk that has room and keeps up.",
    check: Check::Session(capture_gap),
};

fn capture_gap(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    // Nearly every HAR has gaps. They are listed as unchecked.
    if evidence.session.is_from_har() {
        return Ok(());
    }
    for (frame, event) in evidence.session.events() {
        if matches!(event, Body::Gap(_)) {
            reporter.add(Fault::Capture, (), [frame], || format!("{}.", ending::of_event(event)));
        }
    }
    Ok(())
}

const CAPTURE_DAMAGED: Rule = Rule {
    name: "capture-damaged",
    signal: Signal::Incomplete,
    about: "The file is damaged or cut off. A missing footer alone is normal.",
    fix: "Copy the file again; `mcpsnoop share` writes an undamaged copy of what survives.",
    check: Check::Session(capture_damaged),
};

fn capture_damaged(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for loss in &evidence.session.losses {
        reporter.add(Fault::Capture, (), [], || {
            let message = format!("{}.", loss.to_string().replacen("the", "The", 1));
            let capture = evidence.session.command_name();
            let fix = format!(
                "Copy the file again; `mcpsnoop share {capture}` writes an undamaged copy of what survives."
            );
            Wording::with_fix(message, fix)
        });
    }
    Ok(())
}

const MESSAGE_CUT: Rule = Rule {
    name: "message-cut",
    signal: Signal::Incomplete,
    about: "Only the start of a message was recorded.",
    fix: "Nothing on the wire was affected; a capture keeps only the first 128 MiB of a message.",
    check: Check::Session(message_cut),
};

fn message_cut(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for &frame in &evidence.session.cut_frames {
        reporter.add(Fault::Capture, (), [frame], || {
            let size = units::size(evidence.session.size(frame));
            format!("Only the start of a message of {size} was recorded.")
        });
    }
    Ok(())
}

pub const NO_TRAFFIC: Rule = Rule {
    name: "no-traffic",
    signal: Signal::Incomplete,
    about: "The session is over, and no client ever sent anything.",
    fix: "Make the client start the server through `mcpsnoop`, or connect to the URL of mcpsnoop's proxy, \
          and restart the client.",
    check: Check::Session(no_traffic),
};

fn no_traffic(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let is_whole_session = session.state == State::Closed && !session.start.traits.contains(Traits::FILTERED);
    let has_traffic =
        session.frame_ids().any(|frame| !matches!(session[frame].kind, Kind::Stderr | Kind::Event));
    if is_whole_session && !has_traffic && !reporter.has_findings() {
        reporter.add(Fault::Capture, (), [], || "No client sent anything, so there is nothing to check.");
    }
    Ok(())
}

const STDIN_EMPTY: Rule = Rule {
    name: "stdin-empty",
    signal: Signal::Suspect,
    about: "Stdin is closed before any message, so a server on stdio ends as soon as it has started.",
    fix: "Have a client start it and keep stdin open; a container needs `-i`. To run it as a service, \
          choose its HTTP transport.",
    check: Check::Session(stdin_empty),
};

fn stdin_empty(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(closing) = ending::end_of(session, Channel::ClientToServer) else { return Ok(()) };
    let has_spoken = session.frame_ids().any(|frame| session[frame].from == Some(Side::Client));
    let is_sound = matches!(session.exit, Some((_, Exit::Code(0))));
    if !has_spoken && is_sound && evidence.has_all_calls() && session.start.transport == Transport::Stdio {
        reporter.add(
            Side::Client,
            (),
            [closing],
            || "Stdin was closed before any message, so the server ended with nothing to serve.",
        );
    }
    Ok(())
}
