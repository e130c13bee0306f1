//! From what a person typed to a [`Query`], or to one line that says what is wrong with it.

use super::{Comparison, Name, Pattern, Query, Term, Test};
use crate::session::{Kind, Side, Status};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::cmp::Ordering::{self, Equal, Greater, Less};

const LENGTH_LIMIT: usize = 4096;
const KEYS: [&str; 12] =
    ["tool", "method", "id", "task", "client", "call", "kind", "dir", "status", "rule", "dur", "size"];
const OPERATORS: [(&str, &[Ordering]); 5] =
    [(">=", &[Greater, Equal]), ("<=", &[Less, Equal]), (">", &[Greater]), ("<", &[Less]), ("=", &[Equal])];

impl std::str::FromStr for Query {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(text.len() <= LENGTH_LIMIT, "the query is longer than {LENGTH_LIMIT} bytes");
        let (mut terms, mut rest) = (Vec::new(), text.trim_start());
        while !rest.is_empty() {
            terms.push(term(&mut rest)?);
            rest = rest.trim_start();
        }
        // Payloads are fetched only for frames that everything else has let through.
        terms.sort_by_key(|term: &Term| matches!(term.any_of.first(), Some(Test::Text(_))));
        Ok(Self { terms })
    }
}

fn term(rest: &mut &str) -> Result<Term> {
    let after_minus =
        rest.strip_prefix('-').filter(|after| after.starts_with(|next: char| !next.is_whitespace()));
    *rest = after_minus.unwrap_or(rest);
    let any_of = if let Some(source) = take_regex(rest) {
        let regex = regex::bytes::Regex::new(source).map_err(|error| regex_error(source, &error))?;
        vec![Test::Text(Pattern { regex, may_be_escaped: true })]
    } else if let Some(key) = take_key(rest)? {
        let values = take_values(rest, true)?;
        ensure!(values.iter().all(|value| !value.is_empty()), "{key}: needs a value");
        values.iter().map(|value| test(key, value)).collect::<Result<_>>()?
    } else {
        vec![text_test(&take_values(rest, false)?.concat())?]
    };
    Ok(Term { negated: after_minus.is_some(), any_of })
}

fn regex_error(source: &str, error: &regex::Error) -> anyhow::Error {
    let message = error.to_string();
    anyhow!(
        "/{source}/ is not a regex: {}",
        message.lines().last().unwrap_or("").trim_start_matches("error: ")
    )
}

/// A path such as `/etc/hosts` has no closing slash, and is text. So are two paths in a row.
fn take_regex<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let inner = rest.strip_prefix('/')?;
    let closes = |&at: &usize| at > 0 && !inner[at + 1..].starts_with(|next: char| !next.is_whitespace());
    let end = inner
        .match_indices('/')
        .map(|found| found.0)
        .find(closes)
        .filter(|&end| !inner[..end].contains(" /"))?;
    *rest = &inner[end + 1..];
    Some(&inner[..end])
}

fn take_key(rest: &mut &str) -> Result<Option<&'static str>> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let keyed = rest.split_once(':').filter(|(word, value)| is_word(word) && !value.starts_with("//"));
    let Some((word, value)) = keyed else { return Ok(None) };
    let key = KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(word));
    *rest = value;
    key.map(Some).with_context(|| {
        format!("unknown key \"{word}:\" (there are {}); quote it to search for text", KEYS.join(" "))
    })
}

/// Up to the next space outside quotes.
fn take_values(rest: &mut &str, split_at_commas: bool) -> Result<Vec<String>> {
    let (mut values, mut value, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = rest.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', Some(open)) if characters.as_str().starts_with(open) => value.extend(characters.next()),
            (_, Some(open)) if character == open => quote = None,
            ('"', None) => quote = Some('"'),
            ('\'', None) if value.is_empty() => quote = Some('\''),
            (',', None) if split_at_commas => values.push(std::mem::take(&mut value)),
            (_, None) if character.is_whitespace() => break,
            _ => value.push(character),
        }
    }
    ensure!(quote.is_none(), "a quote is not closed");
    *rest = characters.as_str();
    values.push(value);
    Ok(values)
}

fn text_test(text: &str) -> Result<Test> {
    let regex = regex::bytes::RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build()?;
    let is_never_escaped = |byte: u8| byte.is_ascii_alphanumeric() || b" _-.,:".contains(&byte);
    Ok(Test::Text(Pattern { regex, may_be_escaped: !text.bytes().all(is_never_escaped) }))
}

fn name(value: &str) -> Result<Name> {
    Ok(match value.strip_prefix('=') {
        Some(exact) => Name::Exactly(exact.to_owned()),
        None => {
            Name::Containing(regex::RegexBuilder::new(&regex::escape(value)).case_insensitive(true).build()?)
        }
    })
}

fn test(key: &str, value: &str) -> Result<Test> {
    let keyword = value.to_lowercase();
    Ok(match (key, keyword.as_str()) {
        ("tool", _) => Test::Tool(name(value)?),
        ("method", _) => Test::Method(name(value)?),
        ("id", _) => Test::Id(value.to_owned()),
        ("task", _) => Test::Task(value.to_owned()),
        ("client", _) => Test::Client(value.to_owned()),
        ("call", _) => Test::Call(
            value.parse().ok().with_context(|| format!("call: takes a frame number, not \"{value}\""))?,
        ),
        ("kind", _) => match Kind::ALL.into_iter().find(|kind| kind.name() == keyword) {
            Some(kind) => Test::Kind(kind),
            None => bail!("kind: is one of {}, not \"{value}\"", Kind::ALL.map(Kind::name).join(" ")),
        },
        ("dir", "c2s") => Test::From(Side::Client),
        ("dir", "s2c") => Test::From(Side::Server),
        ("dir", _) => bail!("dir: is c2s or s2c, not \"{value}\""),
        ("status", "ok") => Test::Status(Status::Ok),
        ("status", "err" | "error") => Test::Status(Status::Err),
        ("status", "pending") => Test::Status(Status::Pending),
        ("status", "cancelled" | "canceled") => Test::Status(Status::Cancelled),
        ("status", "slow") => Test::Slow,
        ("status", "hung") => Test::Hung,
        ("status", "warn") => Test::Finding(None),
        ("rule", _) => Test::Finding(Some(keyword)),
        ("status", _) => match value.parse() {
            Ok(status @ 100..600) => Test::HttpStatus(status),
            _ => bail!(
                "status: is one of ok err slow pending cancelled hung warn or an HTTP status, not \"{value}\""
            ),
        },
        ("dur", _) => {
            let micros = |amount: &str| humantime::parse_duration(amount).ok()?.as_micros().try_into().ok();
            Test::Duration(
                comparison(&keyword, micros)
                    .with_context(|| format!("dur: takes a comparison such as >500ms, not \"{value}\""))?,
            )
        }
        _ => {
            let bytes = |amount: &str| Some(amount.parse::<bytesize::ByteSize>().ok()?.as_u64());
            Test::Size(
                comparison(&keyword, bytes)
                    .with_context(|| format!("size: takes a comparison such as >1mb, not \"{value}\""))?,
            )
        }
    })
}

fn comparison(value: &str, amount: impl Fn(&str) -> Option<u64>) -> Option<Comparison> {
    let (accepted, bound) =
        OPERATORS.iter().find_map(|(operator, accepted)| Some((*accepted, value.strip_prefix(operator)?)))?;
    Some(Comparison { accepted, bound: amount(bound)? })
}
