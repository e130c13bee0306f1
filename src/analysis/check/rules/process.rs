//! A server on stdio that never started, or that died.

use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::session::{Call, FrameId, Kind, Outcome, Session, Side, ending};
use crate::text;
use anyhow::Result;
use mcpcap::Exit;

pub const RULES: &[Rule] = &[COMMAND_NOT_FOUND, SERVER_DIED];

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
    let stderr = LastStderr::of(session)?;
    if !never_started(session, exit, &stderr.sentence) {
        return Ok(());
    }
    let mut frames: Vec<_> = pending_calls(evidence).iter().map(|call| call.request).collect();
    frames.extend(&stderr.frames);
    frames.push(*exit_frame);
    reporter.add_cause(Side::Server, (), frames, || {
        let exit = ending::of_exit(exit);
        let stderr = &stderr.sentence;
        let command = shell_words::join(&session.start.command);
        let directory = session.start.directory.as_deref().unwrap_or("an unknown directory");
        let path = session.start.path.as_deref().unwrap_or("(not set)");
        format!(
            "The server never started: {exit}.{stderr} The command was `{command}`, in {directory}, with \
             PATH={path}"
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

const SERVER_DIED: Rule = Rule {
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
    if reporter.is_explained(*exit_frame) || session.is_probe() {
        return Ok(());
    }
    let mut open_calls = pending_calls(evidence);
    open_calls.retain(|call| !reporter.is_explained(call.request));
    let abandoned_calls = !open_calls.is_empty() && !ending::was_asked_to_end(session);
    if !ending::is_failure(session) && !abandoned_calls {
        return Ok(());
    }

    let stderr = LastStderr::of(session)?;
    let mut frames: Vec<_> = open_calls.iter().map(|call| call.request).collect();
    frames.extend(&stderr.frames);
    frames.push(*exit_frame);
    reporter.add_cause(Side::Server, (), frames, || {
        let mut message = ending::of_exit(exit).replacen("the", "The", 1);
        if !open_calls.is_empty() {
            let names = open_calls.iter().map(|call| evidence.describe_call(call));
            message += &format!(" while {} had no answer", text::some_of(names, 3));
        }
        if !has_written_to_stdout(session) {
            message += ", having written nothing to stdout";
        }
        format!("{message}.{}", stderr.sentence)
    });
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

/// The lines at the end of stderr that are worth quoting.
struct LastStderr {
    frames: Vec<FrameId>,
    /// Begins with a space, or is empty if there are no such lines.
    sentence: String,
}

impl LastStderr {
    const LINES_SEARCHED: usize = 40;
    const LINES_QUOTED: usize = 4;

    fn of(session: &Session) -> Result<Self> {
        let mut lines = session.payloads().last_stderr(Self::LINES_SEARCHED)?;
        lines.retain(|(_, line)| line.contains(char::is_alphanumeric));
        let first_quoted = lines.len().saturating_sub(Self::LINES_QUOTED);
        // A stack trace pushes its error far from the end.
        let error_line = lines
            .iter()
            .rposition(|(_, line)| line.contains("Error") && !line.starts_with(char::is_whitespace));

        let mut frames = Vec::new();
        let mut quotes = Vec::new();
        for (index, (frame, line)) in lines.iter().enumerate() {
            if index >= first_quoted || Some(index) == error_line {
                frames.push(*frame);
                quotes.push(quoted(line.trim_start()));
            }
        }
        let sentence = if quotes.is_empty() {
            String::new()
        } else {
            format!(" Its last stderr lines: {}.", quotes.join(", "))
        };
        Ok(Self { frames, sentence })
    }
}
