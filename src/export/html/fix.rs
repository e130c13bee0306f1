//! A finding's fix, for a reader who has the page and no mcpsnoop.

use super::style::with_code_spans;
use maud::{Markup, html};
use regex::Regex;
use std::sync::LazyLock;

const NOTHING_LEFT: &str =
    "This lies in how the session was recorded. Ask whoever sent it for a new recording.";

static SHOW_CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"`mcpsnoop show [^`]* -f call:(\d+)` gives"));
/// A command of mcpsnoop, or one of the flags of its proxy and of `check`.
static OWN_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"`(mcpsnoop |--(ca|header|rewrite-resource|allow-host|allow-origin|fail-on)\b)")
});
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"; |, or "));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub fn render(fix: &str) -> Markup {
    if let Some(command) = SHOW_CALL.captures(fix) {
        let whole = command.get_match();
        return html! {
            (with_code_spans(&fix[..whole.start()]))
            a href={ "#call-" (&command[1]) } { "the call's frames" } " give"
            (with_code_spans(&fix[whole.end()..]))
        };
    }
    with_code_spans(&without_own_words(fix))
}

/// Leaves out the clauses that only whoever runs mcpsnoop can follow, with the rest of their sentence.
fn without_own_words(fix: &str) -> String {
    let fix = fix.replace("`--target`", "its URL");
    let mut kept = String::new();
    for sentence in fix.split_inclusive(". ") {
        let Some(own_word) = OWN_WORD.find(sentence) else {
            kept += sentence;
            continue;
        };
        if let Some(clause_end) = CLAUSE_END.find_iter(&sentence[..own_word.start()]).last() {
            kept += &sentence[..clause_end.start()];
            kept += ". ";
        }
    }
    if kept.is_empty() { NOTHING_LEFT.to_owned() } else { kept.trim_end().to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_needs_mcpsnoop_is_left_out() {
        let cases = [
            ("Renew it, or name its authority with `--ca`.", "Renew it."),
            ("Sign in. Or use `mcpsnoop run`. Then retry.", "Sign in. Then retry."),
            ("Allow it with `--allow-host` on the proxy.", NOTHING_LEFT),
            ("Start it with `npx --yes`; then wait.", "Start it with `npx --yes`; then wait."),
        ];
        for (fix, expected) in cases {
            assert_eq!(without_own_words(fix), expected);
        }
    }
}
