//! A server on stdio that never started, that died, or that would not end.

use crate::analysis::check::causes::death;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::mechanisms::last_words::{LastWords, Occasion};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::session::{Call, FrameId, Kind, Outcome, Session, Side, ending};
use crate::text::{self, units};
use anyhow::Result;
use mcpcap::{Body, Channel, Exit};
use std::ops::Range;
use std::time::Duration;

pub const RULES: &[Rule] = &[COMMAND_NOT_FOUND, SERVER_DIED, SERVER_LEFT, OUTLIVES_STDIN];

const COMMAND_NOT_FOUND: Rule = Rule {
    name: "command-not-found",
    signal: Signal::Error,
    about: "The command could not be started, or its launcher did not find the runtime.",
    fix: "Use an absolute path in the client's config, or give the entry a PATH under `env`; a client that \
          is started from the desktop has a shorter PATH than your shell.",
    check: Check::Session(command_not_found),
};

fn command_not_found(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some((exit_frame, exit)) = &session.exit else { return Ok(()) };
    if evidence.last_success.is_some() {
        return Ok(());
    }
    let death = Death::of(evidence)?;
    if !never_started(session, exit, &death.quote) {
        return Ok(());
    }
    let diagnosis = match exit {
        Exit::NotStarted { reason, .. } => Some(death::of_command(&session.start, reason)),
        _ => death.diagnosis,
    };
    let requests = pending_calls(evidence).into_iter().map(|call| call.request);
    reporter.add_cause(Side::Client, (), requests.chain(death.frame).chain([*exit_frame]), || {
        let what = format!("The server never started: {}.{}", ending::of_exit(exit), death.quote);
        let command = shell_words::join(&session.start.command);
        let directory = session.start.directory.as_deref().unwrap_or("an unknown directory");
        let path = text::excerpt(session.start.path.as_deref().unwrap_or("(not set)"), 160);
        let circumstances = format!("The command was `{command}`, in {directory}, with PATH={path}");
        let Some(diagnosis) = diagnosis else { return format!("{what} {circumstances}").into() };
        Wording::diagnosed(
            &what,
            &Diagnosis { why: format!("{} {circumstances}", diagnosis.why), ..diagnosis },
        )
    });
    Ok(())
}

fn never_started(session: &Session, exit: &Exit, stderr: &str) -> bool {
    if matches!(exit, Exit::NotStarted { .. }) {
        return true;
    }
    let has_answered = session.calls().any(|(_, call)| call.outcome().is_answered());
    if has_answered || !ending::is_failure(session) {
        return false;
    }
    // Unix shells exit with 126 or 127 for a command that they cannot run, and cmd.exe with 9009.
    matches!(exit, Exit::Code(126 | 127 | 9009)) || says_program_is_missing(stderr)
}

fn says_program_is_missing(stderr: &str) -> bool {
    /// How shells and runtimes speak of starting a program.
    const LAUNCHING: [&str; 5] =
        ["command not found", ": not found", "is not recognized as", "spawn ", "env: "];
    const MISSING: [&str; 4] = ["not found", "not recognized", "ENOENT", "No such file"];

    let is_said = |phrase: &&str| stderr.contains(phrase);
    LAUNCHING.iter().any(is_said) && MISSING.iter().any(is_said)
}

pub const SERVER_DIED: Rule = Rule {
    name: "server-died",
    signal: Signal::Error,
    about: "The server exits with a failure, or exits with calls open when nobody has asked it to stop.",
    fix: "Start from its last stderr lines, if any, and run the command by hand in the same directory. A \
          server must go on reading until stdin closes.",
    check: Check::Session(server_died),
};

fn server_died(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some((exit_frame, exit)) = &session.exit else { return Ok(()) };
    if reporter.is_explained(*exit_frame) || session.is_only_discovery() {
        return Ok(());
    }
    let mut open_calls = pending_calls(evidence);
    open_calls.retain(|call| !reporter.is_explained(call.request));
    let abandoned_calls = !open_calls.is_empty() && !ending::was_asked_to_end(session);
    if !ending::is_failure(session) && !abandoned_calls {
        return Ok(());
    }

    let death = Death::of(evidence)?;
    let frames = open_calls.iter().map(|call| call.request).chain(death.frame).chain([*exit_frame]);
    reporter.add_cause(Side::Server, (), frames, || {
        let mut what = ending::of_exit(exit).replacen("the", "The", 1);
        if !open_calls.is_empty() {
            let names = open_calls.iter().map(|call| evidence.describe_call(call));
            what += &format!(" while {} had no answer", text::some_of(names, 3));
        }
        if !has_written_to_stdout(session) {
            what += ", having written nothing to stdout";
        }
        Wording::of_failure(format!("{what}.{}", death.quote), death.diagnosis)
    });
    Ok(())
}

pub const SERVER_LEFT: Rule = Rule {
    name: "server-left",
    signal: Signal::Suspect,
    about: "The server exits with status 0 between calls, while the client is still connected.",
    fix: "Keep the server reading until stdin closes; clients do not start it again.",
    check: Check::Session(server_left),
};

fn server_left(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some((exit_frame, Exit::Code(0))) = session.exit else { return Ok(()) };
    let is_known =
        reporter.is_explained(exit_frame) || session.is_only_discovery() || evidence.last_success.is_none();
    // A client that closes stdin as the server exits may merely have lost the race.
    let was_closed = ending::end_of(session, Channel::ClientToServer).is_some();
    if is_known || was_closed || ending::was_asked_to_end(session) || !evidence.has_all_calls() {
        return Ok(());
    }
    let death = Death::of(evidence)?;
    reporter.add_cause(Side::Server, (), [exit_frame], || {
        Wording::of_failure(
            "The server exited with status 0 by itself, while its stdin was still open.".to_owned(),
            death.diagnosis,
        )
    });
    Ok(())
}

const OUTLIVES_STDIN: Rule = Rule {
    name: "outlives-stdin",
    signal: Signal::Suspect,
    about: "The server has nothing left to answer, and goes on running after its stdin has closed.",
    fix: "Exit at the end of stdin; an open timer, socket or thread keeps a process alive. A client that \
          waits for the exit hangs, and one that does not leaves an orphan.",
    check: Check::Session(outlives_stdin),
};

fn outlives_stdin(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    /// The SDK clients wait this long and then send SIGTERM, which is an orderly end.
    const USUAL_GRACE: Range<Duration> = Duration::from_millis(1900)..Duration::from_millis(2200);
    /// A server that ends by itself may first clean up.
    const CLEANING_UP: Duration = Duration::from_secs(5);

    let session = evidence.session;
    let Some(closing) = ending::end_of(session, Channel::ClientToServer) else { return Ok(()) };
    let is_busy = |call: &Call| {
        call.from == Side::Client && call.is_counted() && call.end.is_none_or(|end| end > closing)
    };
    if session.calls().any(|(_, call)| is_busy(call)) || evidence.last_success.is_none() {
        return Ok(());
    }
    let signal = session.events().find(|&(frame, event)| frame > closing && matches!(event, Body::Signal(_)));
    let exit = session.exit.as_ref();
    let end = signal.map(|(frame, _)| frame).or(exit.map(|(frame, _)| *frame));
    let lifetime = end.map_or(evidence.timing.now, |end| session[end].time).since(session[closing].time);
    let was_killed = signal.is_some() || matches!(exit, Some((_, Exit::Signal(_))));
    let is_too_long = if was_killed {
        lifetime > evidence.timing.slow && !USUAL_GRACE.contains(&lifetime)
    } else {
        lifetime > CLEANING_UP
    };
    if is_too_long {
        reporter.add(Side::Server, (), [closing].into_iter().chain(end), || {
            let outcome = if was_killed { ", and had to be killed" } else { "" };
            format!(
                "The server had answered everything, but was still running {} after the client closed its \
                 stdin{outcome}.",
                units::duration(lifetime)
            )
        });
    }
    Ok(())
}

fn has_written_to_stdout(session: &Session) -> bool {
    session
        .frame_ids()
        .any(|frame| session[frame].from == Some(Side::Server) && session[frame].kind != Kind::Stderr)
}

/// The client's calls that are known to have had no answer.
fn pending_calls<'a>(evidence: &Evidence<'a>) -> Vec<&'a Call> {
    if !evidence.is_complete {
        return Vec::new();
    }
    let calls = evidence.session.calls().map(|(_, call)| call);
    calls.filter(|call| call.from == Side::Client && call.outcome() == Outcome::Pending).collect()
}

/// What a server said as it ended, and why it did.
struct Death {
    /// A sentence with the line that tells most. It begins with a space, or is empty.
    quote: String,
    /// The frame of that line.
    frame: Option<FrameId>,
    diagnosis: Option<Diagnosis>,
}

impl Death {
    fn of(evidence: &Evidence<'_>) -> Result<Self> {
        let session = evidence.session;
        // What it wrote before its last success did not stop it.
        let start = evidence.last_success.map_or(0, FrameId::index);
        let words = LastWords::among(session, start..session.frame_count())?;
        let occasion = match session.exit {
            _ if evidence.last_success.is_some() => Occasion::Running,
            // It did not fail, but was cut short.
            Some((_, Exit::Signal(_))) => Occasion::SilentStart,
            _ => Occasion::FailedStart,
        };
        let meaning = words.meaning(occasion);
        let exact = meaning.as_ref().filter(|meaning| !meaning.is_guess).map(|meaning| meaning.line.as_str());
        let line = exact.or(words.error_line()).or(words.last_line());
        Ok(Self {
            quote: line.map(|line| format!(" It wrote {}.", quoted(line))).unwrap_or_default(),
            frame: line.and_then(|line| words.frame_of(line)),
            diagnosis: death::of(evidence, &words, meaning),
        })
    }
}
