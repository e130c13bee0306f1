//! The `WWW-Authenticate` header.

/// The value of a parameter, whose name may be in any case. `name` is in lower case.
pub fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = challenge;
    while let Some((before, after)) = rest.split_once('=') {
        let found = before.trim_end().rsplit([' ', ',']).next().unwrap_or_default();
        let (value, later) = split_value(after.trim_start());
        if found.eq_ignore_ascii_case(name) {
            return Some(value);
        }
        rest = later;
    }
    None
}

/// The value at the start of `text`, without any quotes, and what follows it.
fn split_value(text: &str) -> (&str, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        return text.split_once([',', ' ']).unwrap_or((text, ""));
    };
    let mut quotes = quoted.match_indices('"').map(|(at, _)| at);
    match quotes.find(|&at| !quoted[..at].ends_with('\\')) {
        Some(end) => (&quoted[..end], &quoted[end + 1..]),
        None => (quoted, ""),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_parameter_is_found_however_it_is_spelt() {
        let challenges = [
            r#"Bearer scope="a=b""#,
            "Bearer Scope=a=b, realm=x",
            r#"Basic realm="x", Bearer error_description="no \"scope=c\"",scope = "a=b""#,
            r#"Bearer wanted_scope="c" scope="a=b"#,
        ];
        for challenge in challenges {
            assert_eq!(super::parameter(challenge, "scope"), Some("a=b"), "{challenge}");
        }
        assert_eq!(super::parameter("Bearer", "scope"), None);
    }
}
