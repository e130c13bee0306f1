//! Where the shim's own words end in an entry, and the server's begin.

use crate::launch;
use std::env;
use std::path::Path;

/// The flags that `cli` accepts before a server. A test there keeps both lists true.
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
/// With one of these, mcpsnoop is the server itself.
const SERVER_COMMANDS: [&str; 2] = ["mock", "mcp-server"];

/// How many of the words are the shim's, including any `--`. It is 0 if they do not run the shim.
pub(super) fn length(words: &[String]) -> usize {
    match first_plain_word(words) {
        Some(index) if SERVER_COMMANDS.contains(&words[index].as_str()) => 0,
        Some(index) if launch::program_name(&words[0]) == "mcpsnoop" => index,
        _ if starts_like_shim(words) => length_with_dashes(words),
        _ => 0,
    }
}

/// True if they run mcpsnoop with flags after which no server can be made out.
pub(super) fn is_unreadable(words: &[String]) -> bool {
    starts_like_shim(words) && first_plain_word(words).is_none() && length(words) == 0
}

fn starts_like_shim(words: &[String]) -> bool {
    let is_mcpsnoop = launch::file_name(&words[0]).starts_with("mcpsnoop")
        || env::current_exe().is_ok_and(|binary| binary == Path::new(&words[0]));
    is_mcpsnoop && words.get(1).is_some_and(|word| word.starts_with('-'))
}

/// `None` if `--` or an unknown flag comes first.
fn first_plain_word(words: &[String]) -> Option<usize> {
    let mut index = 1;
    loop {
        let word = words.get(index)?.as_str();
        if !word.starts_with('-') {
            return Some(index);
        }
        let has_value = word.split_once('=').is_some_and(|(flag, _)| VALUE_FLAGS.contains(&flag));
        if VALUE_FLAGS.contains(&word) {
            index += 2;
        } else if has_value || SWITCHES.contains(&word) {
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
