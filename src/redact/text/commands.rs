//! Finds the credentials of the commands in a text, be they a script or a printed list of arguments.

use crate::redact::arguments::Arguments;
use crate::redact::{shell, values};
use std::ops::Range;

pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    find_in(text, 0..text.len(), &mut secrets);
    secrets
}

fn find_in(text: &[u8], script: Range<usize>, secrets: &mut Vec<Range<usize>>) {
    let mut command = Arguments::default();
    let mut previous = "";
    let mut echoed = None;
    for range in shell::words(&text[script.clone()]) {
        let range = script.start + range.start..script.start + range.end;
        let Ok(word) = str::from_utf8(&text[range.clone()]) else { continue };
        if is_layout(text, word, &range) {
            continue;
        }
        let inside = shell::unquoted(word);
        let start = range.start + inside.start;
        let bare = &word[inside];
        match (previous, word) {
            ("echo" | "-n", _) => echoed = Some(start..start + bare.len()),
            (_, "\n") => echoed = None,
            ("sudo", "-S") | (_, "--password-stdin" | "--with-token" | "chpasswd") => {
                let is_secret = |value: &Range<usize>| {
                    !values::is_stand_in(&String::from_utf8_lossy(&text[value.clone()]))
                };
                secrets.extend(echoed.take().filter(is_secret));
            }
            _ => {}
        }
        previous = word;
        if !shell::ends_command(bare)
            && let Some(argument) = command.secret_in(bare)
        {
            let value = shell::unquoted(&bare[argument.range.clone()]);
            let value = start + argument.range.start + value.start..start + argument.range.start + value.end;
            let string = String::from_utf8_lossy(&text[value.clone()]);
            // A manual names the value in capitals, or goes on with its sentence.
            let is_usage = values::is_symbol(string.trim_end_matches([',', '.']))
                || values::is_common_word(&string)
                || string.starts_with(['[', '<']);
            if !is_usage && values::is_secret(argument.strength, &string) {
                secrets.push(value);
            }
        } else if start > range.start && bare.contains(' ') {
            // A quoted word may be a command of its own.
            find_in(text, start..start + bare.len(), secrets);
        }
        if shell::ends_command(word) {
            command = Arguments::default();
        }
    }
}

/// True for what only continues a command on the next line, in a script or in a YAML list.
fn is_layout(text: &[u8], word: &str, range: &Range<usize>) -> bool {
    if word != "\n" {
        return word == "-" || word == "\\";
    }
    let indent = text[range.end..].iter().take_while(|&&byte| byte == b' ').count();
    text[..range.start].ends_with(b"\\") || text[range.end + indent..].starts_with(b"- ")
}
