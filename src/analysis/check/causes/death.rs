//! Why a server on stdio never started, or ended when it should not have.

use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::mechanisms::contrast;
use crate::analysis::check::mechanisms::last_words::{LastWords, Meaning};
use crate::analysis::check::mechanisms::rhythm::{self, AT_ONCE};
use crate::analysis::check::quote::quoted;
use crate::launch::Invocation;
use crate::protocol::{Symbol, url};
use crate::session::{FrameId, Kind, Message, Outcome, Session, Side, ending};
use crate::text::{self, units};
use mcpcap::{Channel, Exit, Start};

/// For a command that the shim could not start. `reason` is the shim's.
pub fn of_command(start: &Start, reason: &str) -> Diagnosis {
    let program = start.command.first().map_or("", String::as_str);
    let has_arguments = program.split_whitespace().skip(1).any(|word| !word.contains(['/', '\\']))
        || program
            .split_whitespace()
            .next()
            .is_some_and(|first| first != program && !first.contains(['/', '\\']));
    if url::origin(program).is_some() {
        let why = "The command is a URL, so this is a remote server in an entry for stdio.";
        Diagnosis::client(why, "Put it under `url`, with the HTTP transport type, in place of `command`.")
    } else if program.starts_with('~') || program.contains(['$', '%']) {
        let why =
            "The client did not expand the `~` or the variable in the command, since no shell is involved.";
        Diagnosis::client(why, "Write the absolute path in the client's config.")
    } else if has_arguments {
        let why =
            "The config has the command and its arguments in one string, which is taken for a file's name.";
        Diagnosis::client(why, "Keep only the program in `command`, and put each other word in `args`.")
    } else if reason.contains("on PATH") {
        let why = "It is not installed, or not on the PATH that the client gives; a desktop client has a \
                   shorter one than your shell.";
        Diagnosis::client(why, "Put its absolute path in the client's config.")
    } else if reason.contains("interpreter") {
        let why =
            "Its `#!` line names an interpreter that is gone, as after a virtual environment was moved.";
        Diagnosis::client(why, "Reinstall it, or put the interpreter itself in the client's config.")
    } else if reason.contains("no such file") {
        let why =
            "The path in the config is wrong, or relative to another working directory than the client's.";
        Diagnosis::client(why, "Put the program's absolute path in the client's config.")
    } else {
        let why = "The file is not executable here: it lacks the permission or a `#!` line, or is for \
                   another system.";
        Diagnosis::client(why, "Make it executable, or put its interpreter in the client's config.")
    }
}

/// `meaning` is that of the server's `words`.
pub fn of(evidence: &Evidence<'_>, words: &LastWords, meaning: Option<Meaning>) -> Option<Diagnosis> {
    let session = evidence.session;
    if let Some(diagnosis) = of_split_path(&session.start, words) {
        return Some(diagnosis);
    }
    let guess = match meaning {
        Some(meaning) if !meaning.is_guess => return Some(meaning.diagnosis),
        other => other.map(|meaning| meaning.diagnosis),
    };
    if let Some(diagnosis) = container_without_stdin(&session.start).or_else(|| from_signal(session)) {
        return Some(diagnosis);
    }
    if let Some(mut diagnosis) = from_trigger(evidence) {
        if let Some(guess) = guess {
            diagnosis.why = format!("{} {}", diagnosis.why, guess.why);
        }
        return Some(diagnosis);
    }
    if evidence.last_success.is_none() && words.error_line().is_some() {
        let bug = guess.map(|guess| format!(" {}", guess.why));
        return Some(Diagnosis::server(
            format!(
                "It fails in its own start-up, before it serves anything, so no message is to blame.{}",
                bug.unwrap_or_default()
            ),
            "Mend what that line names. If the command works in your shell, give the client's entry the \
             same `env` and working directory.",
        ));
    }
    guess.or_else(|| from_quiet_exit(evidence, words)).or_else(|| from_idle_crash(evidence))
}

/// An error that names the first half of a path, whose second half is the next argument.
fn of_split_path(start: &Start, words: &LastWords) -> Option<Diagnosis> {
    let error = words.error_line()?;
    let is_absolute =
        |word: &str| word.starts_with('/') || word.get(1..3).is_some_and(|it| it == ":\\" || it == ":/");
    for pair in start.command.windows(2).skip(1) {
        let is_rest = pair[1].contains(['/', '\\'])
            && pair[1].starts_with(char::is_alphanumeric)
            && !pair[1].contains(':');
        if is_absolute(&pair[0]) && is_rest && error.contains(&pair[0]) && !error.contains(&pair[1]) {
            let why = format!(
                "The next argument is {}, so one path was most likely split at its space.",
                quoted(&pair[1])
            );
            return Some(Diagnosis::client(
                why,
                "Give the whole path as one element of `args`, or quote it.",
            ));
        }
    }
    None
}

pub fn container_without_stdin(start: &Start) -> Option<Diagnosis> {
    if !Invocation::of(&start.command)?.is_container_without_stdin() {
        return None;
    }
    let why = "The container runs without `-i`, so the server's stdin is empty and closed.";
    Some(Diagnosis::client(why, "Add `-i` to the arguments in the client's config."))
}

fn from_signal(session: &Session) -> Option<Diagnosis> {
    let signal = match &session.exit.as_ref()?.1 {
        Exit::Signal(signal) => signal.name.as_str(),
        // A launcher's way to say so.
        Exit::Code(137) => "SIGKILL",
        Exit::Code(139) => "SIGSEGV",
        _ => return None,
    };
    match signal {
        "SIGSEGV" | "SIGBUS" | "SIGILL" | "SIGTRAP" => Some(Diagnosis::server(
            "That is a crash in native code, such as an add-on that was built for another runtime or CPU.",
            "Rebuild or upgrade the server's native dependencies.",
        )),
        "SIGKILL" | "SIGTERM" if !ending::was_asked_to_end(session) => Some(Diagnosis::server(
            "Something else killed it: the system when memory ran out, another instance, or a client that \
             signals the server itself.",
            "The system's log shows a kill for memory. To see other instances, check this session together \
             with the others of that time.",
        )),
        _ => None,
    }
}

/// A server that had been answering, and died right on one message.
fn from_trigger(evidence: &Evidence<'_>) -> Option<Diagnosis> {
    let session = evidence.session;
    let (exit, _) = session.exit.as_ref()?;
    if ending::was_asked_to_end(session) {
        let closing = ending::end_of(session, Channel::ClientToServer)?;
        let why = "It failed only as it shut down, after the client had closed stdin.";
        let fix = "Treat the end of stdin as the normal way to stop: finish open calls, and exit with 0.";
        let has_served = evidence.last_success.is_some_and(|success| success < closing);
        return has_served.then(|| Diagnosis::server(why, fix));
    }
    let trigger = last_client_message(session)?;
    let name = text::excerpt(session.text(trigger.method?), 60);
    let is_prompt = session[*exit].time.since(session[trigger.at.frame].time) < 5 * AT_ONCE;
    let is_first = evidence.last_success.is_none();
    if is_first && trigger.method? == Symbol::DISCOVER {
        let why = "The client's first message was server/discover, and this server exits on anything but \
                   `initialize`.";
        return Some(Diagnosis::server(
            why,
            "Answer an unknown method with -32601 and go on, or upgrade the server's SDK.",
        ));
    }
    if is_first {
        return None;
    }
    if trigger.kind == Kind::Notification {
        let why =
            format!("It ended right after the notification {name}, which it most likely cannot handle.");
        let fix = "Handle that notification, or ignore it; it has no id, and must not end the server.";
        return is_prompt.then(|| Diagnosis::server(why, fix));
    }
    let call = trigger.call.filter(|&call| session[call].outcome() == Outcome::Pending)?;
    if let Some(diagnosis) = session.trial(&session[call]).and_then(super::trials::of) {
        return Some(diagnosis);
    }
    if session[call].tool.is_none() {
        let why = format!(
            "It had been answering, and ended on {name}: it has no handler for that request, or the handler \
             crashes."
        );
        return Some(Diagnosis::server(
            why,
            "Answer with an error, -32601 for an unknown method, and go on.",
        ));
    }
    let contrast = contrast::calls::of(evidence, &[call]).ok()?;
    let why = match contrast.traits.first() {
        Some(difference) => format!("The tool had worked, and this call differs in that it {difference}."),
        None => "The tool's handler took the whole process down.".to_owned(),
    };
    Some(Diagnosis::server(
        why,
        "Catch errors in the handler, and return a result with `isError` in place of exiting.",
    ))
}

fn last_client_message(session: &Session) -> Option<Message> {
    let is_clients =
        |&frame: &FrameId| session[frame].from == Some(Side::Client) && session[frame].kind.is_message();
    session.frame_ids().rfind(is_clients).map(|frame| session.lead_message(frame))
}

/// A server that ended by itself, with status 0.
fn from_quiet_exit(evidence: &Evidence<'_>, words: &LastWords) -> Option<Diagnosis> {
    let session = evidence.session;
    let (exit, Exit::Code(0)) = session.exit.as_ref()? else { return None };
    let Some(last_answer) = evidence.last_answer() else {
        let why = "Its program ran to the end without ever serving stdio, as when the entry point's check \
                   for being the main module fails behind npx's symlink, or a subcommand is missing.";
        let fix = "Make the command start the stdio transport and keep running; try it by hand to see.";
        return words.error_line().is_none().then(|| Diagnosis::server(why, fix));
    };
    let idle = session[*exit].time.since(session[last_answer].time);
    let fix = "Keep the server reading until stdin closes; clients do not start it again.";
    if idle < AT_ONCE {
        return Some(Diagnosis::server(
            "It exited right after an answer, as if it served only one exchange.",
            fix,
        ));
    }
    let said = words.last_line().map(|line| format!(", and wrote {}", quoted(line))).unwrap_or_default();
    let kind = if rhythm::is_round(idle) { "is" } else { "may be" };
    let why = format!(
        "It had been idle for {}{said}, so this {kind} an idle timeout or a watchdog of its own.",
        units::duration(idle)
    );
    Some(Diagnosis::server(why, fix))
}

/// A server that failed with no call open.
fn from_idle_crash(evidence: &Evidence<'_>) -> Option<Diagnosis> {
    evidence.last_success?;
    if evidence.session.calls().any(|(_, call)| call.outcome() == Outcome::Pending) {
        return None;
    }
    Some(Diagnosis::server(
        "It crashed between calls, so in background work such as a timer or a lost connection. Most clients \
         do not restart a server, so its tools are gone.",
        "Catch and log errors in that work. Reconnect the server in the client.",
    ))
}
