use super::prelude::*;
use crate::session::ending;
use mcpcap::Exit;

/// What shells and runtimes say when a program is not on PATH.
const NOT_FOUND: [&str; 5] = ["command not found", ": not found", "is not recognized as", "spawn ", "env: "];

pub const RULES: &[Rule] = &[
    Rule {
        name: "command-not-found",
        signal: Signal::Error,
        about: "The command could not be started, or its launcher did not find the runtime.",
        fix: "Use an absolute path in the client's config, or give the entry a PATH under `env`; clients that start from a desktop have a short one.",
        check: Check::Session(|evidence, sink| {
            let Some((frame, exit)) = &evidence.session.exit else { return Ok(()) };
            let (stderr, words) = last_words(evidence)?;
            let has_answered = evidence.session.calls().any(|(_, call)| call.outcome().is_answered());
            let is_missing = NOT_FOUND.iter().any(|phrase| words.contains(phrase))
                && ["not found", "not recognized", "ENOENT", "No such file"]
                    .iter()
                    .any(|phrase| words.contains(phrase));
            if matches!(exit, Exit::NotStarted { .. })
                || !has_answered
                    && ending::is_failure(evidence.session)
                    && (matches!(exit, Exit::Code(126 | 127 | 9009)) || is_missing)
            {
                sink.explain(Side::Server, (), unanswered(evidence).chain(stderr).chain([*frame]), || {
                    let start = &evidence.session.start;
                    let (directory, path) = (start.directory.as_deref().unwrap_or("an unknown directory"), start.path.as_deref().unwrap_or("(not set)"));
                    format!("The server never started: {}.{words} The command was `{}`, in {directory}, with PATH={path}", ending::of_exit(exit), shell_words::join(&start.command))
                });
            }
            Ok(())
        }),
    },
    Rule {
        name: "server-died",
        signal: Signal::Error,
        about: "The server failed, or ended unasked with calls open.",
        fix: "Start from its last stderr lines, if any, and run the command by hand in the same directory. A server must go on reading until stdin closes.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            let Some((frame, exit)) =
                session.exit.as_ref().filter(|exit| !sink.is_explained(exit.0) && !session.is_probe())
            else {
                return Ok(());
            };
            let open: Vec<_> = unanswered(evidence).filter(|&request| !sink.is_explained(request)).collect();
            if ending::is_failure(session) || !open.is_empty() && !ending::was_asked_to_end(session) {
                let (stderr, words) = last_words(evidence)?;
                let names = text::some_of(
                    open.iter()
                        .filter_map(|&request| session[request].call)
                        .map(|call| evidence.name(&session[call])),
                    3,
                );
                let pending = if open.is_empty() { names } else { format!(" while {names} had no answer") };
                let is_mute = !session.frame_ids().any(|frame| {
                    session[frame].from == Some(Side::Server) && session[frame].kind != Kind::Stderr
                });
                let mute = if is_mute { ", having written nothing to stdout" } else { "" };
                sink.explain(Side::Server, (), open.into_iter().chain(stderr).chain([*frame]), || {
                    format!("{}{pending}{mute}.{words}", ending::of_exit(exit).replacen("the", "The", 1))
                });
            }
            Ok(())
        }),
    },
];

fn unanswered(evidence: &Evidence<'_>) -> impl Iterator<Item = FrameId> {
    evidence
        .session
        .calls()
        .filter(|(_, call)| {
            call.from == Side::Client && call.outcome() == Outcome::Pending && evidence.is_whole
        })
        .map(|(_, call)| call.request)
}

fn last_words(evidence: &Evidence<'_>) -> Result<(Vec<FrameId>, String)> {
    // A stack trace pushes its cause far from the end.
    let mut lines = evidence.session.payloads().last_stderr(40)?;
    lines.retain(|line| line.1.contains(char::is_alphanumeric));
    let cause =
        lines.iter().rposition(|line| line.1.contains("Error") && !line.1.starts_with(char::is_whitespace));
    let tail = lines.split_off(lines.len().saturating_sub(4));
    let shown = cause.and_then(|index| lines.get(index).cloned()).into_iter().chain(tail);
    let (frames, lines): (_, Vec<_>) = shown.map(|(frame, line)| (frame, quoted(line.trim_start()))).unzip();
    Ok((
        frames,
        if lines.is_empty() {
            String::new()
        } else {
            format!(" Its last stderr lines: {}.", lines.join(", "))
        },
    ))
}
