//! Turns what a person typed into terms, or into one line that says what is wrong with it.

use super::term::{Comparison, Condition, Name, Operator, Pattern, Term, Test};
use crate::session::{Kind, Side, Status};
use crate::text;
use anyhow::{Result, bail, ensure};
use bytesize::ByteSize;
use regex::{RegexBuilder, bytes};

const LENGTH_LIMIT: usize = 4096;

/// Longer ones first, since `>` is a prefix of `>=`.
const OPERATORS: [(&str, Operator); 5] = [
    (">=", Operator::GreaterOrEqual),
    ("<=", Operator::LessOrEqual),
    (">", Operator::Greater),
    ("<", Operator::Less),
    ("=", Operator::Equal),
];

/// The word before a colon, and the parser for the values after it.
#[derive(Clone, Copy)]
struct Key {
    name: &'static str,
    parse: fn(&[String]) -> Result<Test>,
}

const KEYS: [Key; 12] = [
    Key { name: "tool", parse: |values| parse_each(values, name).map(Test::Tool) },
    Key { name: "method", parse: |values| parse_each(values, name).map(Test::Method) },
    Key { name: "id", parse: |values| any_of(values, |id| Ok(Condition::Id(id.to_owned()))) },
    Key { name: "task", parse: |values| any_of(values, |id| Ok(Condition::Task(id.to_owned()))) },
    Key { name: "client", parse: |values| any_of(values, |name| Ok(Condition::Client(name.to_owned()))) },
    Key { name: "call", parse: |values| any_of(values, call) },
    Key { name: "kind", parse: |values| any_of(values, kind) },
    Key { name: "dir", parse: |values| any_of(values, direction) },
    Key { name: "status", parse: |values| any_of(values, status) },
    Key { name: "rule", parse: |values| any_of(values, |name| Ok(Condition::Rule(name.to_lowercase()))) },
    Key { name: "dur", parse: |values| any_of(values, duration) },
    Key { name: "size", parse: |values| any_of(values, size) },
];

pub fn terms(query: &str) -> Result<Vec<Term>> {
    ensure!(query.len() <= LENGTH_LIMIT, "the query is longer than {LENGTH_LIMIT} bytes");
    let mut parser = Parser { rest: query.trim_start() };
    let mut terms = Vec::new();
    while !parser.rest.is_empty() {
        terms.push(parser.term()?);
        parser.rest = parser.rest.trim_start();
    }
    Ok(terms)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn term(&mut self) -> Result<Term> {
        let negated = self.take_minus();
        let test = self.test()?;
        Ok(Term { negated, test })
    }

    fn test(&mut self) -> Result<Test> {
        if let Some(source) = self.take_regex() {
            return regex_pattern(source).map(Test::Text);
        }
        if let Some(key) = self.take_key()? {
            let values = self.take_values()?;
            ensure!(values.iter().all(|value| !value.is_empty()), "{}: needs a value", key.name);
            return (key.parse)(&values);
        }
        let text = self.take_value(&[])?;
        text_pattern(&text).map(Test::Text)
    }

    /// A minus on its own is text.
    fn take_minus(&mut self) -> bool {
        match self.rest.strip_prefix('-') {
            Some(after) if !is_end_of_term(after) => {
                self.rest = after;
                true
            }
            _ => false,
        }
    }

    /// A path such as `/etc/hosts` does not end in a slash, and is text. So are two paths in a row.
    fn take_regex(&mut self) -> Option<&'a str> {
        let inner = self.rest.strip_prefix('/')?;
        for (slash, _) in inner.match_indices('/') {
            let source = &inner[..slash];
            let after = &inner[slash + 1..];
            if source.contains(" /") {
                return None;
            }
            if !source.is_empty() && is_end_of_term(after) {
                self.rest = after;
                return Some(source);
            }
        }
        None
    }

    fn take_key(&mut self) -> Result<Option<Key>> {
        let Some((word, after)) = self.rest.split_once(':') else { return Ok(None) };
        let is_word = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_url = after.starts_with("//");
        if !is_word || is_url {
            return Ok(None);
        }
        let Some(key) = KEYS.into_iter().find(|key| key.name.eq_ignore_ascii_case(word)) else {
            let known = KEYS.map(|key| key.name).join(" ");
            bail!("unknown key \"{word}:\" (there are {known}); quote it to search for text");
        };
        self.rest = after;
        Ok(Some(key))
    }

    /// Takes values with commas between them.
    fn take_values(&mut self) -> Result<Vec<String>> {
        let mut values = vec![self.take_value(&[','])?];
        while let Some(after) = self.rest.strip_prefix(',') {
            self.rest = after;
            values.push(self.take_value(&[','])?);
        }
        Ok(values)
    }

    /// Takes all before the next space or separator that is outside quotes.
    fn take_value(&mut self, separators: &[char]) -> Result<String> {
        let mut value = String::new();
        while let Some(character) = self.rest.chars().next() {
            if character.is_whitespace() || separators.contains(&character) {
                break;
            }
            self.rest = &self.rest[character.len_utf8()..];
            // Inside a word, `'` is an apostrophe.
            let opens_quote = character == '"' || (character == '\'' && value.is_empty());
            if opens_quote {
                value += &self.take_quoted(character)?;
            } else {
                value.push(character);
            }
        }
        Ok(value)
    }

    /// Takes all up to and including the closing `quote`. A backslash escapes only that quote.
    fn take_quoted(&mut self, quote: char) -> Result<String> {
        let mut text = String::new();
        while let Some((before, after)) = self.rest.split_once(quote) {
            self.rest = after;
            let Some(unescaped) = before.strip_suffix('\\') else { return Ok(text + before) };
            text += unescaped;
            text.push(quote);
        }
        bail!("a quote is not closed")
    }
}

fn is_end_of_term(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(char::is_whitespace)
}

fn regex_pattern(source: &str) -> Result<Pattern> {
    match bytes::Regex::new(source) {
        Ok(regex) => Ok(Pattern { regex, is_simple_text: false }),
        Err(error) => bail!("/{source}/ is not a regex: {}", text::last_line_of_error(&error.to_string())),
    }
}

fn text_pattern(text: &str) -> Result<Pattern> {
    let regex = bytes::RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build()?;
    let is_never_escaped = |byte: u8| byte.is_ascii_alphanumeric() || b" _-.,:".contains(&byte);
    Ok(Pattern { regex, is_simple_text: text.bytes().all(is_never_escaped) })
}

fn parse_each<T>(values: &[String], parse: fn(&str) -> Result<T>) -> Result<Vec<T>> {
    values.iter().map(|value| parse(value)).collect()
}

fn any_of(values: &[String], parse: fn(&str) -> Result<Condition>) -> Result<Test> {
    parse_each(values, parse).map(Test::AnyOf)
}

fn name(value: &str) -> Result<Name> {
    if let Some(exact) = value.strip_prefix('=') {
        return Ok(Name::Exactly(exact.to_owned()));
    }
    let part = RegexBuilder::new(&regex::escape(value)).case_insensitive(true).build()?;
    Ok(Name::Containing(part))
}

fn call(value: &str) -> Result<Condition> {
    match value.parse() {
        Ok(number) => Ok(Condition::Call(number)),
        Err(_) => bail!("call: takes a frame number, not \"{value}\""),
    }
}

fn kind(value: &str) -> Result<Condition> {
    let name = value.to_lowercase();
    match Kind::ALL.into_iter().find(|kind| kind.name() == name) {
        Some(kind) => Ok(Condition::Kind(kind)),
        None => bail!("kind: is one of {}, not \"{value}\"", Kind::ALL.map(Kind::name).join(" ")),
    }
}

fn direction(value: &str) -> Result<Condition> {
    match value.to_lowercase().as_str() {
        "c2s" => Ok(Condition::From(Side::Client)),
        "s2c" => Ok(Condition::From(Side::Server)),
        _ => bail!("dir: is c2s or s2c, not \"{value}\""),
    }
}

fn status(value: &str) -> Result<Condition> {
    const WORDS: &str = "ok err slow pending cancelled unknown hung warn";
    if let Ok(code @ 100..600) = value.parse() {
        return Ok(Condition::HttpStatus(code));
    }
    match value.to_lowercase().as_str() {
        "ok" => Ok(Condition::Status(Status::Ok)),
        "err" | "error" => Ok(Condition::Status(Status::Err)),
        "pending" => Ok(Condition::Status(Status::Pending)),
        "cancelled" | "canceled" | "cancel" => Ok(Condition::Status(Status::Cancelled)),
        "unknown" => Ok(Condition::Status(Status::Unknown)),
        "slow" => Ok(Condition::Slow),
        "hung" => Ok(Condition::Hung),
        "warn" => Ok(Condition::AnyFinding),
        // The Go mcpsnoop has these as statuses.
        "bad" => Ok(Condition::Kind(Kind::Invalid)),
        "late" => Ok(Condition::Rule("late-result".to_owned())),
        "mismatch" => Ok(Condition::Rule("routing-header".to_owned())),
        _ => bail!("status: is one of {WORDS} or an HTTP status, not \"{value}\""),
    }
}

fn duration(value: &str) -> Result<Condition> {
    if let Some((operator, amount)) = split_operator(value)
        && let Ok(bound) = humantime::parse_duration(&amount.to_lowercase())
    {
        return Ok(Condition::Duration(Comparison { operator, bound }));
    }
    bail!("dur: takes a comparison such as >500ms, not \"{value}\"")
}

fn size(value: &str) -> Result<Condition> {
    if let Some((operator, amount)) = split_operator(value)
        && let Ok(bound) = amount.to_lowercase().parse::<ByteSize>()
    {
        return Ok(Condition::Size(Comparison { operator, bound: bound.as_u64() }));
    }
    bail!("size: takes a comparison such as >1mb, not \"{value}\"")
}

fn split_operator(value: &str) -> Option<(Operator, &str)> {
    for (symbol, operator) in OPERATORS {
        if let Some(amount) = value.strip_prefix(symbol) {
            return Some((operator, amount));
        }
    }
    None
}
