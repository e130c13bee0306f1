//! Text from a user's config, or about it, without its secrets.
//!
//! This removes more than recording does. Nothing is lost by that, since the config still has it.

use super::scan::{ends_value, looks_generated, scheme_len};
use super::{WITHHELD, command, names, text};
use std::ops::Range;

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
    }

    pub fn add_urls(&mut self, text: &str) {
        for range in secrets_in_urls(text) {
            self.add(&text[range]);
        }
    }

    fn add(&mut self, value: &str) {
        let is_variable = value.starts_with("${") || value.starts_with("{env:");
        if !value.is_empty() && !is_variable {
            let index = self.values.partition_point(|known| known.len() > value.len());
            self.values.insert(index, value.to_owned());
        }
    }

    /// `text` without the known secrets, and without any that can be recognised.
    pub fn hide(&self, text: &str) -> String {
        let mut hidden = text.to_owned();
        for value in &self.values {
            // A password such as `postgres` may also be an ordinary word of the text.
            hidden = if looks_generated(value.as_bytes()) {
                hidden.replace(value, WITHHELD)
            } else {
                hidden.replace(&format!("\"{value}\""), &format!("\"{WITHHELD}\""))
            };
        }
        hide_in_urls(&text::withhold(&hidden))
    }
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
    let authority = url.split(['/', '?', '#']).next().unwrap_or(url);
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

/// True for a key or a UUID, but not for words such as `tide-tables-v2` or a path.
fn looks_random(value: &str) -> bool {
    let is_uuid = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let is_random = |part: &str| {
        let has_digit = part.contains(|character: char| character.is_ascii_digit());
        (part.len() >= 12 && has_digit) || part.len() >= 24
    };
    let is_one_word = !value.contains([' ', '/', '\\']);
    is_one_word && (is_uuid || value.split(['-', '_', '.']).any(is_random))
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
        assert_eq!(secrets.hide("\"postgres\", said postgres"), "\"[redacted]\", said postgres");
    }
}
