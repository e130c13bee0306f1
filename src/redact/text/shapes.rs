//! Credentials that show what they are: providers' keys, JWTs, bearer tokens and passwords in URLs.

use super::private_key;
use crate::redact::scan::{ends_value, is_word_byte, looks_generated, skip_while, skip_within, token_at};
use crate::redact::{SecretKind, values};
use std::ops::Range;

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

/// How far after `://` the `@` that ends a password is looked for.
const USER_INFO_LIMIT: usize = 512;

/// The secret that the word at `range` is, or begins.
pub fn at_word(text: &[u8], word: &str, range: Range<usize>) -> Option<(SecretKind, Range<usize>)> {
    let rest = &text[range.end..];
    if let Some((kind, start)) = key_in(word) {
        Some((kind, range.start + start..range.start + word.trim_end_matches('.').len()))
    } else if word.ends_with(private_key::BEGIN) {
        Some((SecretKind::PrivateKey, private_key::block_at(text, range.end - private_key::BEGIN.len())?))
    } else if rest.starts_with(b"://") {
        Some((SecretKind::UrlPassword, url_password(text, word, range.end + "://".len())?))
    } else if word == "tcp" && rest.starts_with(b"(") {
        Some((SecretKind::UrlPassword, go_dsn_password(text, range.start)?))
    } else if word.eq_ignore_ascii_case("bearer") && rest.starts_with(b" ") {
        Some((SecretKind::Bearer, bearer_token(text, range.end + 1)?))
    } else {
        let (_, path_prefix) = WEBHOOKS.iter().find(|(host, _)| *host == word)?;
        Some((SecretKind::ApiKey, webhook_secret(text, range.end, path_prefix)?))
    }
}

/// A JWT or a provider's key, and where in the word it starts. A dash may join it to something before it.
fn key_in(word: &str) -> Option<(SecretKind, usize)> {
    const SHORTEST_KEY: usize = 15;
    const DASH_LIMIT: usize = 8;

    if word.len() < SHORTEST_KEY {
        return None;
    }
    let after_dashes = word.match_indices('-').take(DASH_LIMIT).map(|(dash, _)| dash + 1);
    for start in [0].into_iter().chain(after_dashes) {
        let key = &word[start..];
        if key.starts_with("eyJ") && key.trim_end_matches('.').split('.').count() >= 3 {
            return Some((SecretKind::Jwt, start));
        }
        if has_key_prefix(key) && has_random_part(key) {
            return Some((SecretKind::ApiKey, start));
        }
    }
    None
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

/// The password of a URL whose `://` ends at `start`. People paste one in without escaping it.
fn url_password(text: &[u8], scheme: &str, start: usize) -> Option<Range<usize>> {
    /// A user name this long, with no password, is a token.
    const SHORTEST_TOKEN: usize = 20;

    let user_end = skip_while(text, start, |byte| byte > b' ' && !b":/?#[\"'<>\\".contains(&byte));
    if text.get(user_end) != Some(&b':') {
        let length = memchr::memrchr(b'@', &text[start..user_end])?;
        return if length >= SHORTEST_TOKEN { Some(start..start + length) } else { None };
    }
    let password_start = user_end + 1;
    let is_web = scheme.starts_with("http") || scheme.starts_with("ws");
    let port_end = skip_while(text, password_start, |byte| byte.is_ascii_digit());
    let after_port = text.get(port_end).copied().unwrap_or(b' ');
    let authority_end =
        skip_within(text, port_end, USER_INFO_LIMIT, |byte| !ends_value(byte) && !b"/?#".contains(&byte));
    let may_be_port = port_end > password_start
        && !is_word_byte(after_port)
        && !text[port_end..authority_end].contains(&b'@');
    if may_be_port && is_web {
        return None;
    }

    let allows_spaces = !is_web && !may_be_port;
    let is_part = |byte: u8| byte != b'"' && (byte > b' ' || (byte == b' ' && allows_spaces));
    let end = skip_within(text, password_start, USER_INFO_LIMIT, is_part);
    let length = length_before_host(&text[password_start..end])?;
    let password = String::from_utf8_lossy(&text[password_start..password_start + length]);
    if values::is_stand_in(&password) || values::is_prose(&password) || password.contains("://") {
        return None;
    }
    Some(password_start..password_start + length)
}

/// Where the `@` before the host is. The password may hold one too, and so may what follows the host.
fn length_before_host(text: &[u8]) -> Option<usize> {
    let mut last = None;
    for at in memchr::memchr_iter(b'@', text) {
        if last.is_some_and(|last| text[last..at].contains(&b' ')) {
            break;
        }
        last = Some(at);
        let host_end = skip_while(text, at + 1, |byte| is_word_byte(byte) || byte == b':');
        let is_sure_host = text[at..host_end].iter().any(|byte| b".:".contains(byte));
        if is_sure_host && text.get(host_end) != Some(&b'@') {
            break;
        }
    }
    last
}

/// The password of `user:password@tcp(host)`, where `tcp` begins at `protocol_start`.
fn go_dsn_password(text: &[u8], protocol_start: usize) -> Option<Range<usize>> {
    let before = text[protocol_start.saturating_sub(USER_INFO_LIMIT)..protocol_start].strip_suffix(b"@")?;
    let user_info = before.rsplit(|&byte| byte <= b' ' || b"\"'`".contains(&byte)).next()?;
    let password = &user_info[memchr::memchr(b':', user_info)? + 1..];
    let end = protocol_start - 1;
    if values::is_stand_in(&String::from_utf8_lossy(password)) {
        None
    } else {
        Some(end - password.len()..end)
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
