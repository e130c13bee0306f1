//! Where the shim's own words end in an entry, and the server's begin.

use crate::launch::{self, Invocation, Launched};
use std::env;
use std::path::Path;

/// The flags that `cli` accepts before a server. A test there keeps these lists true.
pub const SWITCHES: [&str; 3] = ["--no-trace", "--redact-secrets", "--no-redact"];
pub const VALUE_FLAGS: [&str; 12] = [
    "--home",
    "--slow",
    "--label",
    "-w",
    "--write",
    "--trace-file",
    "--redact-key",
    "--redact-value",
    "--redact-path",
    "--keep-value",
    "--otlp-endpoint",
    "--otlp-header",
];
/// After one of these, mcpsnoop is no shim. With `mock`, say, it is the server itself.
pub const COMMANDS: [&str; 24] = [
    "baseline",
    "check",
    "completion",
    "demo",
    "diff",
    "doctor",
    "export",
    "help",
    "http",
    "ls",
    "man",
    "mcp-server",
    "mock",
    "open",
    "probe",
    "prune",
    "replay",
    "run",
    "share",
    "show",
    "stats",
    "unwrap",
    "version",
    "wrap",
];

/// How many of the words are the shim's, including any `--`. It is 0 if they do not run the shim.
pub(super) fn length(words: &[String]) -> usize {
    match first_plain_word(words) {
        Some(index) if COMMANDS.contains(&words[index].as_str()) => 0,
        Some(index) if launch::program_name(&words[0]) == "mcpsnoop" || is_this_program(&words[0]) => index,
        _ if starts_like_shim(words) => length_with_dashes(words),
        _ => 0,
    }
}

/// True if they run mcpsnoop with flags after which no server can be made out.
pub(super) fn is_unreadable(words: &[String]) -> bool {
    starts_like_shim(words) && first_plain_word(words).is_none() && length(words) == 0
}

/// True if a launcher fetches and runs a shim, as in `npx -y mcpsnoop -- SERVER`.
pub(super) fn is_behind_launcher(words: &[String]) -> bool {
    // One in a container is not ours to replace.
    let launcher = Invocation::of(words).filter(|launcher| !launcher.is_container());
    let launched = launcher.and_then(|launcher| launcher.launched());
    let Some(Launched::Command { words: [package, rest @ ..], .. }) = launched else { return false };
    let name = package.split('@').next().unwrap_or_default();
    matches!(name, "mcpsnoop" | "mcpsnoop-rs") && length(&[&["mcpsnoop".to_owned()], rest].concat()) > 0
}

pub(super) fn is_flag(name: &str) -> bool {
    VALUE_FLAGS.contains(&name) || SWITCHES.contains(&name)
}

fn starts_like_shim(words: &[String]) -> bool {
    let is_mcpsnoop = launch::file_name(&words[0]).starts_with("mcpsnoop") || is_this_program(&words[0]);
    is_mcpsnoop && words.get(1).is_some_and(|word| word.starts_with('-'))
}

/// It may have been renamed, to live beside the Go mcpsnoop.
fn is_this_program(program: &str) -> bool {
    env::current_exe().is_ok_and(|binary| binary == Path::new(program))
}

/// `None` if `--` or an unknown flag comes first.
fn first_plain_word(words: &[String]) -> Option<usize> {
    let mut index = 1;
    loop {
        let word = words.get(index)?.as_str();
        if !word.starts_with('-') {
            return Some(index);
        }
        let name = word.split('=').next().unwrap_or_default();
        if VALUE_FLAGS.contains(&word) {
            index += 2;
        } else if is_flag(name) {
            index += 1;
        } else {
            return None;
        }
    }
}

fn length_with_dashes(words: &[String]) -> usize {
    // The server's command must follow the `--`, so that is never the last word.
    for index in 1..words.len() - 1 {
        let is_label = words[index - 1] == "--label";
        if words[index] == "--" && !is_label {
            return index + 1;
        }
    }
    0
}
