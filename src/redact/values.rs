//! Whether the value under a secret's name is a secret, or only stands where one could.

use super::names::{self, Strength};
use super::{PLACEHOLDER_START, randomness};

/// What code, schemas and messages put after a secret's name when no secret follows.
const NOT_VALUES: &str = "true false null none nil undefined string str number boolean bool int bytes object \
    any unknown varchar required optional missing invalid expired incorrect empty unset disabled enabled \
    basic bearer oauth oauth2 jwt token header include omit same-origin redacted hidden yes no ok inherit";

/// Words that make a phrase a sentence. A passphrase rarely has one.
const COMMON_WORDS: &str = "a an and are as at be been but by can cannot could for from has have if in \
    instead is it may must not of on or should that the this to too use used was were when will with your \
    failed wrong";

/// Passwords that are also the names of programs and accounts, or words of every program's code.
const EVERYDAY_WORDS: &str = "admin airflow cassandra clickhouse database default demo docker elastic example \
    grafana guest influxdb keycloak localhost manager mariadb minio mongo mongodb mysql neo4j oracle pass \
    postgres postgresql rabbitmq redis root server system test testing ubuntu user vagrant wordpress \
    code data input name options password secret self text this token type value";

/// The fewest digits of a secret that is a number. A smaller number is a count.
const SHORTEST_NUMBER: usize = 4;
/// Under a name that is not sure, a shorter value is an ordinary word.
const SHORTEST_AMBIGUOUS: usize = 6;
const SHORTEST_HINTED: usize = 8;

/// Judges a value whose ends are known, such as a JSON string.
pub fn is_secret(strength: Strength, value: &str) -> bool {
    if is_stand_in(value) || is_path(value) {
        return false;
    }
    // Servers invent their own schemes, as in `Splunk …`.
    let follows_scheme = value.split_once(' ').is_some_and(|(_, rest)| looks_secret(rest));
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    match strength {
        Strength::Password => !is_message(value),
        Strength::Credential if is_number => value.len() >= SHORTEST_NUMBER,
        Strength::Credential => follows_scheme || !is_prose(value),
        Strength::Ambiguous if is_number => value.len() >= SHORTEST_HINTED,
        Strength::Ambiguous => {
            let is_word = value.len() < SHORTEST_AMBIGUOUS && !value.contains(char::is_numeric);
            follows_scheme || !(is_word || is_symbol(value) || value.contains(' ') || value.contains("://"))
        }
        Strength::Hint => value.len() >= SHORTEST_HINTED && looks_secret(value),
    }
}

/// True for words without digits, such as an identifier, and for a type such as `u32`.
pub fn reads_like_name(value: &str) -> bool {
    let is_short = value.len() < SHORTEST_AMBIGUOUS;
    let is_code = value.chars().all(|character| character.is_alphabetic() || "_.:&*@' ".contains(character));
    is_short || (is_code && !randomness::leans_random(value.as_bytes()))
}

/// True for `postgres`, or for `db_password`. The gaps that it left elsewhere would tell the password.
pub fn is_everyday_word(value: &str) -> bool {
    let is_secrets_name = value.contains('_') && reads_like_name(value) && names::strength(value).is_some();
    is_secrets_name || is_among(value, EVERYDAY_WORDS)
}

/// True if the value looks like a password or a key by itself, and not like a word, a path or a number.
pub fn looks_secret(value: &str) -> bool {
    let is_one_word = !value.contains([' ', '/', '.', ':']);
    let is_key = value.len() > SHORTEST_HINTED && randomness::leans_random(value.as_bytes());
    (is_one_word && is_key) || randomness::is_uuid(value.as_bytes()) || looks_like_password(value)
}

/// A word with digits or symbols added, such as `hunter2` or `Summer!`.
pub fn looks_like_password(value: &str) -> bool {
    let is_symbol = |character: char| "!@#$%^&*?".contains(character);
    let has_addition = value.contains(|character: char| character.is_ascii_digit() || is_symbol(character));
    value.len() >= SHORTEST_AMBIGUOUS
        && has_addition
        && value.contains(char::is_lowercase)
        && value.chars().all(|character| character.is_alphanumeric() || is_symbol(character))
        && !is_stand_in(value)
}

/// True for a ticker, a constant or a ticket's key: `USDC`, `LEFT_PAREN`, `TIDE-1234`.
pub fn is_symbol(value: &str) -> bool {
    const LONGEST_TICKER: usize = 5;

    let letters = match value.split_once('-') {
        Some((project, number)) if number.parse::<u16>().is_ok() => project,
        _ => value,
    };
    let is_capitals = letters.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_readable = letters.len() <= LONGEST_TICKER || !randomness::leans_random(letters.as_bytes());
    !letters.is_empty() && is_capitals && is_readable
}

/// True for what stands in a secret's place: nothing, a type, a variable, a template or a mask.
pub fn is_stand_in(value: &str) -> bool {
    let is_enclosed = |start: &str, end: &str| value.starts_with(start) && value.ends_with(end);
    let is_template = is_enclosed("${", "}")
        || is_enclosed("$(", ")")
        || is_enclosed("{{", "}}")
        || (is_enclosed("{", "}") && value.chars().all(|it| it.is_alphabetic() || "{}_.:".contains(it)))
        || ((is_enclosed("<", ">") || is_enclosed("%", "%")) && !value.contains(char::is_numeric))
        || matches!(value.as_bytes(), b"%s" | b"?" | [b'$', b'1'..=b'9']);
    let is_variable = match value.strip_prefix('$') {
        Some(name) => is_symbol(name) || names::strength(name).is_some() && !name.contains(char::is_numeric),
        None => is_symbol(value) && value.contains('_') && names::strength(value).is_some(),
    };
    let is_mask = value.chars().all(|character| "*•.…-xX".contains(character)) && value != "x";

    is_template
        || is_variable
        || is_version(value)
        || is_time(value)
        || is_mask
        || is_placeholder(value.as_bytes())
        || is_among(value, NOT_VALUES)
}

pub fn is_placeholder(value: &[u8]) -> bool {
    value.starts_with(PLACEHOLDER_START.as_bytes()) && memchr::memchr(b']', value) == Some(value.len() - 1)
}

/// Packages are named after passwords and tokens, and a manifest gives their versions.
pub fn is_version(value: &str) -> bool {
    let release = value.trim_start_matches(['^', '~', '>', '=']).split('-').next().unwrap_or_default();
    release.split('.').count() == 3 && release.split('.').all(|part| part.parse::<u16>().is_ok())
}

/// As under `password_last_used`.
fn is_time(value: &str) -> bool {
    chrono::DateTime::parse_from_rfc3339(value).is_ok()
}

/// True for a login form's label, or for what it says about a wrong password.
fn is_message(value: &str) -> bool {
    let begins_with_verb =
        ["is ", "must ", "should ", "cannot ", "can't "].iter().any(|verb| value.starts_with(verb));
    begins_with_verb || (is_prose(value) && value.to_lowercase().contains("password"))
}

/// A random key that begins with a slash is found by its look.
fn is_path(value: &str) -> bool {
    let is_on_drive = matches!(value.as_bytes(), [_, b':', b'\\', ..]);
    let is_absolute = value.strip_prefix('/').is_some_and(|rest| rest.contains('/') || rest == "root");
    let starts_like_path = is_on_drive || is_absolute || value.starts_with("~/") || value.starts_with("./");
    starts_like_path && !value.split('/').nth(1).is_some_and(looks_like_password)
}

pub fn is_prose(phrase: &str) -> bool {
    phrase.contains(' ') && phrase.split(' ').any(is_common_word)
}

pub fn is_common_word(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',']);
    is_among(word, COMMON_WORDS) || is_among(word, NOT_VALUES)
}

fn is_among(word: &str, list: &str) -> bool {
    /// No word of the lists is longer.
    const LONGEST: usize = 11;

    word.len() <= LONGEST && list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
