//! Credentials in free text: by their own shape, or by what stands before them.
//!
//! This is a scanner over words, not a set of regular expressions, because the shim runs it on its
//! command line and compiling those would take longer than the rest of its start.

mod named;
pub(super) mod private_key;

use super::scan::{ends_value, is_word_byte, looks_generated, skip_colours, skip_while, token_at};
use super::{PLACEHOLDER_START, Rules, SecretKind, WITHHELD};
use memchr::{memchr, memrchr};
use named::Grounds;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub range: Range<usize>,
    pub kind: SecretKind,
}

/// The prefixes of providers' keys, each with the fewest characters that follow it.
#[rustfmt::skip]
const KEY_PREFIXES: &[(&str, usize)] = &[
    ("sk-", 20), ("sk_live_", 16), ("sk_test_", 16), ("rk_live_", 16), ("rk_test_", 16), ("whsec_", 20),
    ("ghp_", 20), ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20), ("github_pat_", 20),
    ("glpat-", 20), ("xoxa-", 10), ("xoxb-", 10), ("xoxp-", 10), ("xoxr-", 10), ("xoxs-", 10),
    ("xapp-", 10), ("AKIA", 16), ("ASIA", 16), ("AIza", 30), ("ya29.", 20), ("GOCSPX-", 20), ("SG.", 40),
    ("hf_", 30), ("npm_", 30), ("pypi-", 40), ("gsk_", 30), ("xai-", 30), ("pplx-", 30), ("tvly-", 20),
    ("r8_", 30), ("ntn_", 30), ("secret_", 40), ("lin_api_", 30), ("figd_", 30), ("sbp_", 30),
    ("shpat_", 30), ("dop_v1_", 30), ("ATATT3", 30), ("sntrys_", 30), ("sntryu_", 30), ("dckr_pat_", 20),
];

/// URLs whose path is the credential: each host, and what stands between it and the secret.
const WEBHOOKS: &[(&str, &str)] = &[("hooks.slack.com", "/services/"), ("discord.com", "/api/webhooks/")];

/// What follows `Bearer` in a `WWW-Authenticate` header.
const CHALLENGE_PARAMETERS: &[&str] =
    &["realm=", "scope=", "error=", "error_description=", "resource_metadata="];

/// The secrets in `text`, in order and without overlap.
pub fn find(text: &[u8], rules: &Rules) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let start = skip_colours(text, at);
        let mut end = skip_while(text, start, is_word_byte);
        if end > start
            && let Some(secret) = secret_at_word(text, start..end, rules)
        {
            end = secret.range.end;
            let is_placeholder = text[secret.range.clone()].starts_with(PLACEHOLDER_START.as_bytes());
            if !is_placeholder {
                secrets.push(secret);
            }
        }
        at = end.max(start + 1);
    }
    secrets
}

/// The secret that the word at `range` is, begins or announces.
fn secret_at_word(text: &[u8], range: Range<usize>, rules: &Rules) -> Option<Secret> {
    let word = str::from_utf8(&text[range.clone()]).ok()?;
    let rest = &text[range.end..];
    let (kind, range) = if rules.has_key(word) {
        (SecretKind::Requested, named::value(text, word, range, Grounds::Requested)?)
    } else if !rules.secrets {
        return None;
    } else if let Some(kind) = kind_by_shape(word) {
        (kind, range.start..range.start + word.trim_end_matches('.').len())
    } else if word.ends_with(private_key::BEGIN) {
        (SecretKind::PrivateKey, private_key::block_at(text, range.end - private_key::BEGIN.len())?)
    } else if rest.starts_with(b"://") {
        (SecretKind::UrlPassword, url_password(text, range.end + "://".len())?)
    } else if word.eq_ignore_ascii_case("bearer") && rest.starts_with(b" ") {
        (SecretKind::Bearer, bearer_token(text, range.end + 1)?)
    } else if let Some((_, path_prefix)) = WEBHOOKS.iter().find(|(host, _)| *host == word) {
        (SecretKind::ApiKey, webhook_secret(text, range.end, path_prefix)?)
    } else if matches!(word, "-u" | "--user") {
        (SecretKind::Named, named::curl_password(text, range.end)?)
    } else {
        (SecretKind::Named, named::value(text, word, range, Grounds::SecretName)?)
    };
    Some(Secret { range, kind })
}

/// Recognises a JWT, or a provider's key, from the word alone.
fn kind_by_shape(word: &str) -> Option<SecretKind> {
    if word.len() < 15 {
        None
    } else if word.starts_with("eyJ") && word.trim_end_matches('.').split('.').count() >= 3 {
        Some(SecretKind::Jwt)
    } else if has_key_prefix(word) && has_random_part(word) {
        Some(SecretKind::ApiKey)
    } else {
        None
    }
}

fn has_key_prefix(word: &str) -> bool {
    KEY_PREFIXES
        .iter()
        .any(|&(prefix, fewest)| word.starts_with(prefix) && word.len() - prefix.len() >= fewest)
}

/// Names such as `npm_config_…` and `sk-learn-…` have a key's prefix, but only short, plain parts.
fn has_random_part(word: &str) -> bool {
    word.split(['_', '-', '.']).any(|part| looks_generated(part.as_bytes()))
}

/// The password of a URL whose `://` ends at `start`.
fn url_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    let authority_end = skip_while(text, start, |byte| !ends_value(byte) && !b"/?#".contains(&byte));
    let end = start + memrchr(b'@', &text[start..authority_end])?;
    let user_info = &text[start..end];
    match memchr(b':', user_info) {
        Some(colon) if colon + 1 < user_info.len() => Some(start + colon + 1..end),
        // A long user name with no password is a token.
        None if user_info.len() >= 20 => Some(start..end),
        _ => None,
    }
}

fn bearer_token(text: &[u8], start: usize) -> Option<Range<usize>> {
    let range = token_at(text, start);
    let token = &text[range.clone()];
    let is_challenge = CHALLENGE_PARAMETERS.iter().any(|name| token.starts_with(name.as_bytes()));
    if !is_challenge && looks_generated(token) { Some(range) } else { None }
}

fn webhook_secret(text: &[u8], host_end: usize, path_prefix: &str) -> Option<Range<usize>> {
    if !text[host_end..].starts_with(path_prefix.as_bytes()) {
        return None;
    }
    let secret = token_at(text, host_end + path_prefix.len());
    if secret.len() >= 20 { Some(secret) } else { None }
}

/// True if more than a third of the first bytes are zero, as in ASCII written as UTF-16.
pub fn is_utf16(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(64)];
    let zeros = start.iter().filter(|&&byte| byte == 0).count();
    zeros * 3 > start.len()
}

/// `text` with each secret replaced by [`WITHHELD`].
pub fn withhold(text: &str) -> String {
    let rules = Rules { secrets: true, ..Rules::default() };
    let mut kept = text.to_owned();
    // From the end, so that the earlier ranges stay valid.
    for secret in find(text.as_bytes(), &rules).into_iter().rev() {
        kept.replace_range(secret.range, WITHHELD);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_by_shape_and_by_context() {
        let random = "Zq7".repeat(12);
        // In two parts, so that no secret scanner takes this file for a key.
        let key = ["-----BEGIN RSA PRIV", "ATE KEY-----\n§\n-----END RSA PRIVATE KEY-----\nnext"].concat();
        let cases = [
            ("key ghp_§.", "key [redacted]."),
            ("\x1b[1msk-ant-§\x1b[0m", "\x1b[1m[redacted]\x1b[0m"),
            ("eyJ§.eyJ§.§", "[redacted]"),
            ("Authorization: Bearer §", "Authorization: Bearer [redacted]"),
            ("sent bearer § again", "sent bearer [redacted] again"),
            ("postgres://app:§@db/main", "postgres://app:[redacted]@db/main"),
            ("https://host/mcp?a=1&key=§&b=2", "https://host/mcp?a=1&key=[redacted]&b=2"),
            ("export DB_PASSWORD='§ §'", "export DB_PASSWORD='[redacted]'"),
            (r#"{\"apiKey\": \"§\"}"#, r#"{\"apiKey\": \"[redacted]\"}"#),
            ("run --api-key § --verbose", "run --api-key [redacted] --verbose"),
            (key.as_str(), "[redacted]\nnext"),
        ];
        for (given, expected) in cases {
            assert_eq!(withhold(&given.replace('§', &random)), expected);
            assert_eq!(withhold(expected), expected, "a second pass changes nothing");
        }
    }

    #[test]
    fn a_name_gives_its_value_away_however_the_two_are_written() {
        for case in [
            "{ password: \x1b[32m'§'\x1b[39m }",
            "\x1b[32mapi_key\x1b[0m=\x1b[33m§\x1b[0m",
            "Using API key: § now",
            "using token §.",
            "ENV API_KEY §\nRUN make",
            "machine tides login kim password §",
            "\"token\":\n  \"§\",",
            "db:\n  password: |-\n    §\n  user: kim",
            "const apiKey: string = \"§\";",
            "os.environ[\"API_KEY\"] = \"§\"",
            ":password => '§'",
            "token := \"§\"",
            "<password>§</password>",
            "?next=https%3A%2F%2Fx%2F%3Faccess_token%3D§%26page%3D2",
            "curl -s -u 'kim:§' https://tides.test",
            "https://hooks.slack.com/services/§",
        ] {
            assert_eq!(withhold(&case.replace('§', &"Zq7".repeat(8))), case.replace('§', "[redacted]"));
        }
    }

    #[test]
    fn prose_and_code_stay() {
        for text in [
            "Unexpected token: brace",
            "password: string",
            "password: |",
            "\"token\":\n\"next\": 1",
            "usage: login <token> [host]",
            "the token 2026-07-28T10 expired; credentials config/prod2.json",
            "docker run -u 1000:1000 tides",
            "sort key: alphabetical-2",
            "let token = lexer.next(input);",
            "if token == other",
            "API_KEY=${API_KEY}",
            "Bearer realm=\"mcp\"",
            "a Bearer token is required",
            "progressToken=abc123456 max_tokens=100",
            "https://user@host:8080/a:b@c",
            "npm_config_update_notifier_interval_in_days",
        ] {
            assert_eq!(withhold(text), text);
        }
    }
}
