//! `config.toml` in the state folder. It is optional, and so is every key.

use super::Store;
use crate::files::encoding;
use crate::redact::{self, Rules};
use crate::text;
use anyhow::{Context, Result, anyhow, bail};
use bytesize::ByteSize;
use regex::bytes::Regex;
use serde::{Deserialize, Deserializer, de};
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

/// A misspelt key could be a rule that the user counts on, so it makes the whole file invalid.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub slow: Option<Parsed<humantime::Duration>>,
    redact: Redact,
    pub retention: Retention,
}

/// The `[redact]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Redact {
    secrets: bool,
    keys: Vec<String>,
    values: Vec<Parsed<Regex>>,
    paths: Vec<Parsed<redact::Path>>,
    keep: Vec<Parsed<Regex>>,
}

/// The `[retention]` table.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub older_than: Option<Parsed<Age>>,
    pub max_size: Option<Parsed<Size>>,
    /// Recording stops when the disk has less room than this.
    pub keep_free: Option<Parsed<Size>>,
}

impl Retention {
    pub fn has_limit(&self) -> bool {
        self.older_than.is_some() || self.max_size.is_some()
    }
}

/// An age with its unit.
#[derive(Clone, Copy)]
pub struct Age(pub Duration);

impl FromStr for Age {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        // `6m` would be six minutes, and someone who meant months would lose their sessions.
        let is_ambiguous =
            text.trim().strip_suffix('m').is_some_and(|number| number.trim().parse::<f64>().is_ok());
        match humantime::parse_duration(text) {
            Ok(age) if !is_ambiguous => Ok(Self(age)),
            _ => bail!("an age has a number and a unit, as in 90min, 12h, 30d, 2w or 6months"),
        }
    }
}

/// A size with its unit, in bytes.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        // `2` would be two bytes, and someone who meant gigabytes would lose every session.
        let is_ambiguous = text != "0" && !text.contains(char::is_alphabetic);
        match text.parse::<ByteSize>() {
            Ok(size) if !is_ambiguous => Ok(Self(size.as_u64())),
            _ => bail!("a size has a number and a unit, as in 2gb"),
        }
    }
}

/// A value that is written as a string, and parsed as the value of its flag is.
#[derive(Clone, Copy)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = String::deserialize(input)?;
        text.parse().map(Self).map_err(de::Error::custom)
    }
}

impl Settings {
    /// Returns the defaults if there is no state folder, or no file in it.
    pub fn load(store: Option<&Store>) -> Result<Self> {
        let Some(store) = store else { return Ok(Self::default()) };
        let path = store.root().join("config.toml");
        Self::read(&path).with_context(|| path.display().to_string())
    }

    fn read(path: &Path) -> Result<Self> {
        match encoding::read(path) {
            Ok(text) => Self::parse(&text),
            // A broken link is an error, since the file behind it may have held rules.
            Err(error) if is_not_found(&error) && !path.is_symlink() => Ok(Self::default()),
            Err(error) => Err(error.into()),
        }
    }

    fn parse(text: &str) -> Result<Self> {
        toml_edit::de::from_str(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let cause = text::last_line_of_error(error.message());
            anyhow!("{}: {cause}", encoding::position(text, offset))
        })
    }

    pub fn slow(&self) -> Option<Duration> {
        self.slow.map(|Parsed(slow)| slow.into())
    }

    pub fn rules(&self) -> Rules {
        Rules {
            secrets: self.redact.secrets,
            keys: self.redact.keys.clone(),
            values: self.redact.values.iter().map(|Parsed(pattern)| pattern.clone()).collect(),
            paths: self.redact.paths.iter().map(|Parsed(redact::Path(path))| path.clone()).collect(),
            kept: self.redact.keep.iter().map(|Parsed(pattern)| pattern.clone()).collect(),
            ..Rules::default()
        }
    }
}

fn is_not_found(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The redaction that the flags ask for.
#[derive(Clone, Default)]
pub struct Redaction {
    pub given: Rules,
    pub ignores_settings: bool,
}

impl Redaction {
    /// The flags' rules, joined with those of the settings unless they are ignored.
    pub fn with_settings(self, settings: &Settings) -> Rules {
        if self.ignores_settings { self.given } else { self.given.and(settings.rules()) }
    }

    /// The same, but loads the settings if they are needed.
    pub fn rules(self, store: Option<&Store>) -> Result<Rules> {
        if self.ignores_settings {
            return Ok(self.given);
        }
        let settings = Settings::load(store)?;
        Ok(self.with_settings(&settings))
    }
}
