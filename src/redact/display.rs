//! Text from a user's config, or about it, without its secrets.
//!
//! This removes more than recording does. Nothing is lost by that, since the config still has it.

use super::scan::{ends_value, is_word_byte, looks_generated, scheme_len, stands_alone};
use super::{WITHHELD, command, names, text};
use std::ops::Range;

/// A shorter value is a flag or a number, whatever its name.
const SHORTEST: usize = 4;

/// The secrets that are known to be in some configs. They are hidden wherever they turn up.
#[derive(Default)]
pub struct Secrets {
    /// The longest first, since one may hold another.
    values: Vec<String>,
}

impl Secrets {
    /// For an environment variable or a header.
    pub fn add_setting(&mut self, name: &str, value: &str) {
        let is_path = value.starts_with(['/', '~']) && value.contains('.');
        if (names::is_secret_parameter(name) || looks_random(value)) && !is_path {
            self.add(&value[scheme_len(value.as_bytes())..]);
        }
        self.add_urls(value);
    }

    pub fn add_command(&mut self, words: &[String]) {
        for (word, withheld) in words.iter().zip(command::withhold(words)) {
            if let Some((before, after)) = withheld.split_once(WITHHELD)
                && let Some(rest) = word.strip_prefix(before)
            {
                self.add(rest.strip_suffix(after).unwrap_or(rest));
            }
            self.add_urls(word);
        }
        // `-p` is a port or a package, unless it comes with a user.
        let has_user = words.iter().any(|word| word == "-u");
        for [flag, word] in words.array_windows() {
            let is_password = has_user && flag == "-p" && !word.contains(':');
            let is_bare_key = flag != "--label" && !word.contains(['.', '@', '=']) && looks_random(word);
            if is_password || is_bare_key {
                self.add(word);
            }
        }
    }

    pub fn add_urls(&mut self, text: &str) {
        for range in secrets_in_urls(text) {
            self.add(&text[range]);
        }
    }

    fn add(&mut self, value: &str) {
        let is_bare_variable =
            value.starts_with('$') && value.contains('_') && !value.contains(char::is_lowercase);
        let is_variable = is_bare_variable || value.starts_with("${") || value.starts_with("{env:");
        if value.len() >= SHORTEST && !is_variable {
            let index = self.values.partition_point(|known| known.len() > value.len());
            self.values.insert(index, value.to_owned());
        }
    }

    /// `text` without the known secrets, and without any that can be recognised.
    pub fn hide(&self, text: &str) -> String {
        let mut hidden = text.to_owned();
        for value in &self.values {
            hidden = hide_value(&hidden, value);
        }
        hide_in_urls(&text::withhold(&hidden))
    }

    /// For a line of a config, whose comments and other settings may hold keys too.
    pub fn hide_in_line(&self, line: &str) -> String {
        let mut hidden = self.hide(line);
        let words =
            line.split(|character: char| !character.is_ascii_alphanumeric() && !"-_./\\".contains(character));
        for word in words.filter(|word| !word.contains('.') && looks_random(word)) {
            hidden = hidden.replace(word, WITHHELD);
        }
        hidden
    }
}

fn hide_value(text: &str, value: &str) -> String {
    /// Less of a secret's start could be any other word.
    const SHORTEST_START: usize = 6;

    let mut ranges: Vec<_> = text.match_indices(value).map(|(start, _)| start..start + value.len()).collect();
    // A password such as `postgres` may also be part of an ordinary word.
    if !looks_generated(value.as_bytes()) {
        ranges
            .retain(|range| stands_alone(text.as_bytes(), range, |&byte| is_word_byte(byte) && byte != b'.'));
    }
    let mut hidden = text.to_owned();
    for range in ranges.into_iter().rev() {
        hidden.replace_range(range, WITHHELD);
    }
    // A quote may have been cut in the middle of it.
    let start = &value[..value.ceil_char_boundary(SHORTEST_START)];
    if let Some(at) = hidden.find(start)
        && let Some((kept, _)) = hidden[at..].split_once('…')
        && value.starts_with(kept)
    {
        hidden.replace_range(at..at + kept.len(), WITHHELD);
    }
    hidden
}

/// Many hosted servers put the user's key into the URL's path, or under a name of their own in its query.
fn hide_in_urls(text: &str) -> String {
    let mut hidden = text.to_owned();
    for range in secrets_in_urls(text).into_iter().rev() {
        hidden.replace_range(range, WITHHELD);
    }
    hidden
}

/// In order, and without overlap.
fn secrets_in_urls(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut searched = 0;
    while let Some(found) = text[searched..].find("://") {
        let start = searched + found + "://".len();
        let length = text[start..].bytes().take_while(|&byte| !ends_value(byte)).count();
        let ranges = secrets_after_scheme(&text[start..start + length]);
        secrets.extend(ranges.into_iter().map(|range| start + range.start..start + range.end));
        searched = start + length;
    }
    secrets
}

fn secrets_after_scheme(url: &str) -> Vec<Range<usize>> {
    const SEPARATORS: [char; 5] = ['/', '?', '&', '#', ';'];

    let mut secrets = Vec::new();
    let authority = authority_of(url);
    if let Some((user_info, _)) = authority.rsplit_once('@') {
        // A user's name with no password is often a token.
        let start = user_info.find(':').map_or(0, |colon| colon + 1);
        secrets.push(start..user_info.len());
    }
    let mut start = authority.len();
    for part in url[start..].split(SEPARATORS) {
        let end = start + part.len();
        match part.trim_end_matches('=').split_once('=') {
            Some((name, value)) if names::is_secret_parameter(name) || looks_random(value) => {
                secrets.push(start + name.len() + 1..end);
            }
            None if looks_random(part) => secrets.push(start..end),
            _ => {}
        }
        start = end + 1;
    }
    secrets.retain(|range| !range.is_empty() && !url[range.clone()].starts_with(['$', '{']));
    secrets
}

fn authority_of(url: &str) -> &str {
    let up_to_path = |start: usize| start + url[start..].find(['/', '?', '#']).unwrap_or(url.len() - start);
    let authority = &url[..up_to_path(0)];
    // What is no port is the start of a password that holds a `/`.
    let has_bad_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    match url.find('@') {
        Some(at) if has_bad_port && at > authority.len() => &url[..up_to_path(at)],
        _ => authority,
    }
}

/// True for a key or a UUID, but not for words such as `tide-tables-v2` or a path.
fn looks_random(value: &str) -> bool {
    let is_uuid = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let is_random = |part: &str| {
        let has_digit = part.contains(|character: char| character.is_ascii_digit());
        (part.len() >= 12 && has_digit) || part.len() >= 24
    };
    let is_one_word = !value.contains([' ', '/', '\\']);
    let inner_capitals = value
        .as_bytes()
        .array_windows()
        .filter(|[before, letter]| letter.is_ascii_uppercase() && before.is_ascii_alphanumeric());
    let is_mixed = value.len() >= 16 && inner_capitals.count() >= 3 && value.contains(char::is_lowercase);
    is_one_word && (is_uuid || is_mixed || value.split(['-', '_', '.']).any(is_random))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_key_wherever_that_stands() {
        let key = "k3y".repeat(6);
        let uuid = ["a".repeat(8), "1b2c-".repeat(3) + &"d".repeat(12)].join("-");
        for url in [
            "https://tides.test/s/KEY/mcp",
            "https://tides.test/mcp?profile=KEY&mode=read",
            "https://tides.test/mcp#KEY",
            "https://KEY@tides.test/mcp",
            "see postgres://harbor:KEY@tides.test/db, or \"https://tides.test/KEY\"",
        ] {
            for secret in [&key, &uuid] {
                assert_eq!(hide_in_urls(&url.replace("KEY", secret)), url.replace("KEY", WITHHELD));
            }
        }
        assert_eq!(hide_in_urls("http://u:a/b@h/mcp"), "http://u:[redacted]@h/mcp");
        assert_eq!(hide_in_urls(&format!("http://h/{}", "aBcD-".repeat(4))), "http://h/[redacted]");
        assert_eq!(hide_in_urls("http://h/?key=ebb"), "http://h/?key=[redacted]");
    }

    #[test]
    fn an_ordinary_url_stays() {
        for url in ["https://api.tides.test:8443/tide-tables-v2/mcp?mode=read", "http://h/?key=${KEY}", "://"]
        {
            assert_eq!(hide_in_urls(url), url);
        }
    }

    #[test]
    fn a_known_secret_is_hidden_without_its_name() {
        let key = "k3y".repeat(3);
        let mut secrets = Secrets::default();
        secrets.add_setting("Authorization", &format!("Bearer {key}"));
        secrets.add_command(&["db".to_owned(), "--password".to_owned(), "postgres".to_owned()]);
        assert_eq!(secrets.hide(&format!("{key} is wrong")), "[redacted] is wrong");
        assert_eq!(secrets.hide(&format!("no {}…", &key[..7])), "no [redacted]…");
        assert_eq!(secrets.hide("server-postgres refused postgres."), "server-postgres refused [redacted].");
    }
}
