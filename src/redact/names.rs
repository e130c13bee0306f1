//! Which keys, flags, variables and headers hold credentials, in any spelling.

#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &[
    "password", "passwd", "passphrase", "secret", "token", "credential", "credentials", "authorization",
    "cookie", "cookies", "apikey", "apikeys", "accesskey", "accountkey", "appkey", "authkey", "clientkey",
    "encryptionkey", "licensekey", "masterkey", "privatekey", "secretkey", "servicekey", "sessionkey",
    "signingkey", "subscriptionkey", "secretkeybase", "clientassertion", "codeverifier", "connectionstring",
    "passwords", "secrets", "accesstokens", "apitokens", "authtokens", "refreshtokens", "tokenhint",
    "jwtassertion",
];

/// Short enough to end innocent words, so they count only as a word of their own.
const SECRET_LAST_WORDS: &[&str] = &["auth", "bearer", "dpop", "jwt", "pass", "pat", "pwd"];

/// Tokens that only mark a place, and keys that are meant to be seen.
#[rustfmt::skip]
const HARMLESS_ENDINGS: &[&str] = &[
    "progresstoken", "pagetoken", "nexttoken", "continuationtoken", "paginationtoken", "cursortoken",
    "synctoken", "cancellationtoken", "maxtoken", "stoptoken", "publickey", "primarykey", "foreignkey",
    "allowcredentials",
];

/// `api_key`, `API-KEY` and `apiKey` all become `apikey`.
pub fn fold(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn is_secret(name: &str) -> bool {
    // The working folder, and a test's result.
    if matches!(name, "PWD" | "PASS") {
        return false;
    }
    let folded = fold(name);
    let stem = folded.trim_end_matches(|character: char| character.is_ascii_digit());
    let looks_secret =
        ends_with_any(stem, SECRET_ENDINGS) || is_key_variable(name) || ends_in_secret_word(name);
    looks_secret && !ends_with_any(stem, HARMLESS_ENDINGS)
}

/// A URL's query also uses a few names that would be too broad anywhere else.
pub fn is_secret_parameter(name: &str) -> bool {
    is_secret(name) || matches!(fold(last_word(name)).as_str(), "key" | "sig" | "signature") || name == "code"
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

/// True for an environment variable such as `STRIPE_KEY`.
fn is_key_variable(name: &str) -> bool {
    name.ends_with("_KEY") && !name.contains(char::is_lowercase)
}

fn ends_in_secret_word(name: &str) -> bool {
    let last = last_word(name);
    SECRET_LAST_WORDS.iter().any(|word| last.eq_ignore_ascii_case(word))
}

/// The last word of a name in snake case, kebab case or camel case.
fn last_word(name: &str) -> &str {
    let part = name.rsplit(|character: char| !character.is_alphanumeric()).next().unwrap_or(name);
    let is_word_boundary = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    match part.as_bytes().windows(2).rposition(is_word_boundary) {
        Some(at) => &part[at + 1..],
        None => part,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_any_spelling() {
        let secret = [
            "api_key",
            "X-Api-Key",
            "APIKEY",
            "accessToken",
            "DB_PASS",
            "STRIPE_KEY",
            "Set-Cookie",
            "password2",
            "id_token_hint",
            "Cf-Access-Jwt-Assertion",
        ];
        let harmless =
            ["progressToken", "maxTokens", "token_type", "key", "author", "PWD", "bypass", "next_page_token"];
        assert_eq!(secret.map(is_secret), [true; 10]);
        assert_eq!(harmless.map(is_secret), [false; 8]);
    }
}
