//! What may be kept of a credential: whether it is the same as another, and whether something is
//! wrong with it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::{DateTime, Utc};
use mcpcap::{Credential, Flaw};
use serde::Deserialize;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

/// What programs make of a value that was never set.
const NOTHING: [&str; 5] = ["", "undefined", "null", "None", "nil"];

/// A hash under a key that lives only in this process, so that no guess can be tested against it.
pub fn fingerprint(secret: &str) -> u32 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(secret) as u32
}

pub fn of_header(name: &str, value: &str, now: DateTime<Utc>) -> Credential {
    let has_scheme = name.ends_with("authorization");
    let (scheme, secret) = if has_scheme { split_scheme(value.trim()) } else { (None, value.trim()) };
    let mut credential = Credential::new(name, fingerprint(secret));
    credential.flaw = if NOTHING.contains(&secret) {
        Some(Flaw::Empty)
    } else if is_placeholder(secret) {
        Some(Flaw::Placeholder)
    } else if has_scheme && scheme.is_none() {
        Some(Flaw::NoScheme)
    } else if has_scheme && split_scheme(secret).0.is_some_and(|second| second.eq_ignore_ascii_case("bearer"))
    {
        Some(Flaw::SchemeTwice)
    } else if expiry_of(secret).is_some_and(|expiry| expiry < now) {
        Some(Flaw::Expired)
    } else {
        None
    };
    credential
}

/// `None` unless the secret is a JWT that says when it expires.
fn expiry_of(secret: &str) -> Option<DateTime<Utc>> {
    #[derive(Deserialize)]
    struct Claims {
        exp: i64,
    }

    let claims = BASE64_URL_SAFE_NO_PAD.decode(secret.split('.').nth(1)?).ok()?;
    let claims: Claims = serde_json::from_slice(&claims).ok()?;
    DateTime::from_timestamp(claims.exp, 0)
}

fn split_scheme(value: &str) -> (Option<&str>, &str) {
    match value.split_once(' ') {
        Some((scheme, secret)) => (Some(scheme), secret.trim_start()),
        None if value.eq_ignore_ascii_case("bearer") => (Some(value), ""),
        None => (None, value),
    }
}

/// `${TOKEN}`, `$TOKEN`, `%TOKEN%`, `{{token}}`, `<token>` or `YOUR_TOKEN`.
fn is_placeholder(secret: &str) -> bool {
    let is_variable = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_enclosed = |start: &str, end: char| secret.starts_with(start) && secret.ends_with(end);
    is_enclosed("${", '}')
        || is_enclosed("{", '}') && !secret.contains('"')
        || is_enclosed("<", '>')
        || is_enclosed("%", '%')
        || is_variable(secret.trim_start_matches('$'))
        || secret.to_lowercase().starts_with("your")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_form_is_named() {
        let values = [
            ("Bearer abc-1", None),
            ("Basic YTpi", None),
            ("Bearer", Some(Flaw::Empty)),
            ("Bearer undefined", Some(Flaw::Empty)),
            ("Bearer ${env:TIDE_TOKEN}", Some(Flaw::Placeholder)),
            ("Bearer $TIDE_TOKEN", Some(Flaw::Placeholder)),
            ("${AUTH_HEADER}", Some(Flaw::Placeholder)),
            ("Bearer your-token-here", Some(Flaw::Placeholder)),
            ("abc-1", Some(Flaw::NoScheme)),
            ("Bearer Bearer abc-1", Some(Flaw::SchemeTwice)),
        ];
        for (value, flaw) in values {
            assert_eq!(of_header("authorization", value, Utc::now()).flaw, flaw, "{value}");
        }
        assert_eq!(of_header("x-api-key", "abc-1", Utc::now()).flaw, None);
    }

    #[test]
    fn a_jwt_is_expired_only_after_its_time() {
        let flaw_with = |claims: &str| {
            let token = format!("Bearer head.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims));
            of_header("authorization", &token, Utc::now()).flaw
        };
        assert_eq!(flaw_with(r#"{"exp":1700000000}"#), Some(Flaw::Expired));
        assert_eq!(flaw_with(r#"{"exp":17000000000}"#), None);
        assert_eq!(flaw_with(r#"{"sub":"a"}"#), None);
    }

    #[test]
    fn a_token_has_one_fingerprint_with_or_without_its_scheme() {
        assert_eq!(of_header("authorization", "bearer abc-1", Utc::now()).fingerprint, fingerprint("abc-1"));
        assert_ne!(fingerprint("abc-1"), fingerprint("abc-2"));
    }
}
