//! What the name of a key, flag, variable or header says about its value, in any spelling.

use std::sync::LazyLock;

/// How surely a name marks a secret. The weaker the name, the more its value must look like one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// `key`, `session`, `tokens`: mostly something else.
    Hint,
    /// `token`, `auth`, `pass`: also a word of parsers, currencies and tests.
    Ambiguous,
    /// `api_key`, `secret`: a credential, unless the value is a sentence or a count.
    Credential,
    /// People choose these, so any text may be one.
    Password,
}

/// A longer word is data, and no name.
const NAME_LIMIT: usize = 120;

#[rustfmt::skip]
const PASSWORD_ENDINGS: &[&str] = &[
    "password", "passwords", "passwd", "passphrase", "passcode", "requirepass", "bindpw", "rootpw", "passwort",
    "contraseña", "motdepasse",
];

#[rustfmt::skip]
const CREDENTIAL_ENDINGS: &[&str] = &[
    "secret", "secrets", "credential", "credentials", "authorization", "cookie", "cookies", "apikey",
    "apikeys", "accesskey", "accountkey", "appkey", "authkey", "clientkey", "encryptionkey", "licensekey",
    "masterkey", "privatekey", "secretkey", "servicekey", "sessionkey", "signingkey", "subscriptionkey",
    "secretkeybase", "clientassertion", "codeverifier", "connectionstring", "accesstoken", "accesstokens",
    "apitoken", "apitokens", "authtoken", "authtokens", "refreshtoken", "refreshtokens", "bearertoken",
    "sessiontoken", "tokenhint", "jwtassertion", "recoverycodes", "backupcodes", "mnemonic", "seedphrase",
];

/// Tokens that only mark a place, and keys that are meant to be seen.
#[rustfmt::skip]
const HARMLESS_ENDINGS: &[&str] = &[
    "progresstoken", "pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "cursortoken",
    "synctoken", "cancellationtoken", "maxtoken", "stoptoken", "publickey", "primarykey", "foreignkey",
    "allowcredentials", "idempotencykey",
];

/// Ids that follow a request through a system, and digests. Their values are random, and no secret.
#[rustfmt::skip]
const PUBLIC_ENDINGS: &[&str] = &[
    "cursor", "requestid", "traceid", "spanid", "correlationid", "taskid", "elicitationid", "subscriptionid",
    "tooluseid", "callid", "eventid", "mcpsessionid", "traceparent", "etag", "sha", "sha1", "sha256",
    "sha512", "md5", "hash", "digest", "checksum", "integrity", "commit", "fingerprint", "containerid",
];

/// After a secret's name, these words still mean the secret, as in `API_KEY_PROD`.
#[rustfmt::skip]
const VARIANTS: &[&str] = &[
    "prod", "production", "dev", "development", "staging", "test", "live", "local", "old", "new", "current",
    "previous", "primary", "secondary", "admin", "confirm", "confirmation", "repeat", "again", "value",
    "string", "binary", "text", "plain", "plaintext", "raw", "hash", "hex", "base", "b", "v", "data",
];

/// These words mean something about the secret, as in `token_type`.
#[rustfmt::skip]
const METADATA: &[&str] = &[
    "file", "path", "dir", "url", "uri", "endpoint", "host", "port", "type", "kind", "name", "names", "id",
    "arn", "ref", "length", "len", "count", "limit", "min", "max", "size", "usage", "expiry", "expires",
    "expiration", "at", "age", "ttl", "timeout", "lifetime", "header", "field", "label", "prompt", "policy",
    "required", "enabled", "method", "methods", "mode", "action", "provider", "scope", "scopes", "status",
    "error", "description", "version", "format", "algorithm", "stdin", "env", "var", "helper", "info",
    "user", "username", "authentication", "encryption", "servers", "address", "strength",
];

/// Every name of a secret has one of these, or `pw`: "assertion" has `sse`, and "backup codes" has `kup`.
#[rustfmt::skip]
const STEMS: &[&[u8; 3]] = &[
    b"pas", b"psk", b"ase", b"sec", b"cre", b"aut", b"coo", b"key", b"tok", b"sse", b"ifi", b"nec", b"ses",
    b"jwt", b"bea", b"dpo", b"pat", b"pin", b"otp", b"cvv", b"cvc", b"cov", b"kup", b"mne", b"phr",
];

/// `api_key`, `API-KEY` and `apiKey` all become `apikey`.
pub fn fold(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `None` if the name says nothing of a secret.
pub fn strength(name: &str) -> Option<Strength> {
    if name.len() > NAME_LIMIT || !has_secret_stem(name) {
        return None;
    }
    let words = words(name);
    let is_variable = words.len() > 1 && !name.contains(char::is_lowercase);
    let mut is_variant = true;
    for count in (1..=words.len()).rev() {
        let stem = &words[..count];
        if ends_with_any(&stem.concat(), HARMLESS_ENDINGS) {
            return None;
        }
        if let Some(strength) = strength_of_ending(stem, is_variable) {
            // An unknown word after it, as in `password_rules`, makes it less sure.
            let weakened = if strength == Strength::Password { Strength::Ambiguous } else { Strength::Hint };
            return Some(if is_variant || is_variable { strength } else { weakened });
        }
        let last_word = stem[count - 1].as_str();
        if METADATA.contains(&last_word) {
            return None;
        }
        is_variant &= VARIANTS.contains(&last_word);
    }
    None
}

/// True if the name is reason enough to withhold a value.
pub fn is_secret(name: &str) -> bool {
    // The working folder, and a test's result.
    !matches!(name, "PWD" | "PASS") && strength(name) >= Some(Strength::Ambiguous)
}

/// A URL's query also uses a few names that would be too broad anywhere else.
pub fn is_secret_parameter(name: &str) -> bool {
    let is_key = words(name).last().is_some_and(|word| matches!(word.as_str(), "key" | "sig" | "signature"));
    is_key || name == "code" || is_secret(name)
}

/// True for the name of a value that is random, and yet no secret.
pub fn is_public(name: &str) -> bool {
    let folded = fold(name);
    let has_public_ending =
        ends_with_any(&folded, PUBLIC_ENDINGS) || ends_with_any(&folded, HARMLESS_ENDINGS);
    has_public_ending && strength(name).is_none()
}

/// True for a member that only describes the secret that it lies in, as `type` does in `credentials`.
/// The user there is a part of it.
pub fn is_metadata(name: &str) -> bool {
    METADATA.contains(&name) && !name.starts_with("user")
}

/// For a form's field, which is named by its label or its selector.
pub fn strength_of_field(description: &str) -> Option<Strength> {
    if !has_secret_stem(description) {
        return None;
    }
    let words = words(description);
    let strongest = (1..=words.len()).filter_map(|count| strength_of_ending(&words[..count], false)).max();
    // The user types it, so it is as free as a password.
    strongest.filter(|&strength| strength > Strength::Hint).map(|_| Strength::Password)
}

fn strength_of_ending(words: &[String], is_variable: bool) -> Option<Strength> {
    let folded = words.concat();
    if ends_with_any(&folded, PASSWORD_ENDINGS) {
        return Some(Strength::Password);
    }
    if ends_with_any(&folded, CREDENTIAL_ENDINGS) {
        return Some(Strength::Credential);
    }
    // These are short enough to end innocent words, so they count only as a word of their own.
    match words.last()?.as_str() {
        "pwd" | "pw" | "psk" => Some(Strength::Password),
        "pass" if words.len() > 1 && is_variable => Some(Strength::Password),
        "pass" if words.len() > 1 => Some(Strength::Credential),
        "key" | "token" if is_variable => Some(Strength::Credential),
        "pin" | "otp" | "totp" | "cvv" | "cvc" | "creds" => Some(Strength::Credential),
        "pass" | "auth" | "bearer" | "dpop" | "jwt" | "pat" => Some(Strength::Ambiguous),
        // Not `password_authentication`, which is a setting.
        "authentication" if words.len() == 1 || words[0] == "x" => Some(Strength::Ambiguous),
        "key" | "keys" | "tokens" | "session" => Some(Strength::Hint),
        word if word.ends_with("token") => Some(Strength::Ambiguous),
        _ => None,
    }
}

/// Rules out most words of a text without taking them apart.
fn has_secret_stem(name: &str) -> bool {
    let table = &*STEM_ENDINGS;
    let (mut first, mut second) = (0, 0);
    for byte in name.bytes() {
        let third = letter_number(byte);
        if table[first][second] & (1 << third) != 0 {
            return true;
        }
        (first, second) = (second, third);
    }
    false
}

/// For each pair of letters, one bit for each letter that makes a stem of it.
static STEM_ENDINGS: LazyLock<[[u32; 27]; 27]> = LazyLock::new(|| {
    let mut table = [[0; 27]; 27];
    for stem in STEMS {
        let [first, second, third] = stem.map(letter_number);
        table[first][second] |= 1 << third;
    }
    // `pw` counts after anything.
    for row in &mut table {
        row[letter_number(b'p')] |= 1 << letter_number(b'w');
    }
    table
});

/// From 1 for `a` or `A` to 26, and 0 for what is no letter.
#[inline(always)]
fn letter_number(byte: u8) -> usize {
    if byte.is_ascii_alphabetic() { usize::from(byte % 32) } else { 0 }
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

/// The words of a name in snake case, kebab case or camel case, in lower case and without digits.
fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_alphabetic() {
            let starts_word =
                !previous.is_alphabetic() || (previous.is_lowercase() && character.is_uppercase());
            match words.last_mut() {
                Some(word) if !starts_word => word.extend(character.to_lowercase()),
                _ => words.push(character.to_lowercase().collect()),
            }
        }
        previous = character;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_strength(names: &str, expected: Option<Strength>) {
        for name in names.split(' ') {
            assert_eq!(strength(name), expected, "{name}");
        }
    }

    #[test]
    fn names_in_any_spelling() {
        assert_strength(
            "password2 DB_PASS password_confirmation PGPASSWORD DB_PASSWORD_EU",
            Some(Strength::Password),
        );
        assert_strength(
            "api_key X-Api-Key APIKEY accessToken STRIPE_KEY Set-Cookie id_token_hint API_KEY_PROD SecretString",
            Some(Strength::Credential),
        );
        assert_strength("token self.token pass X-Authentication", Some(Strength::Ambiguous));
        assert_strength("key stripe_key session tokens maxTokens secret_santa", Some(Strength::Hint));
        assert_strength(
            "progressToken token_type author bypass next_page_token PASSWORD_FILE session_id",
            None,
        );
    }

    #[test]
    fn the_quick_test_rules_out_no_name_of_a_secret() {
        for ending in PASSWORD_ENDINGS.iter().chain(CREDENTIAL_ENDINGS) {
            assert!(has_secret_stem(ending), "{ending}");
        }
        for word in "pwd pw psk pin otp totp cvv cvc creds auth bearer dpop jwt pat keys session".split(' ') {
            assert!(strength(word).is_some(), "{word}");
        }
    }
}
