//! `config.toml` in the state folder. It is optional, and so is every key.

use super::Store;
use crate::files::encoding;
use crate::redact::{self, Rules};
use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Deserializer};
use std::time::Duration;

/// A misspelt key could be a rule that the user counts on, so it makes the whole file invalid.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub slow: Option<Parsed<humantime::Duration>>,
    redact: Redact,
    pub retention: Retention,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Redact {
    secrets: bool,
    keys: Vec<String>,
    values: Vec<Parsed<regex::bytes::Regex>>,
    paths: Vec<Parsed<redact::Path>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub older_than: Option<Parsed<Age>>,
    pub max_size: Option<Parsed<Size>>,
    pub keep_free: Option<Parsed<Size>>,
}

impl Retention {
    pub fn has_limit(&self) -> bool {
        self.older_than.is_some() || self.max_size.is_some()
    }
}

/// An age with its unit. `6m` would be minutes, and as a limit cost someone six months of sessions.
#[derive(Clone, Copy)]
pub struct Age(pub Duration);

impl std::str::FromStr for Age {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_ambiguous =
            text.trim().strip_suffix('m').is_some_and(|number| number.trim().parse::<f64>().is_ok());
        let age = humantime::parse_duration(text).ok().filter(|_| !is_ambiguous);
        Ok(Self(age.context("an age has a number and a unit, as in 90min, 12h, 30d, 2w or 6months")?))
    }
}

/// A size with its unit. A bare number would be bytes, and as a limit cost every session.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

impl std::str::FromStr for Size {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let size = text
            .parse::<bytesize::ByteSize>()
            .ok()
            .filter(|_| text == "0" || text.contains(char::is_alphabetic));
        Ok(Self(size.context("a size has a number and a unit, as in 2gb")?.as_u64()))
    }
}

/// A value that is written as a string, the same as after its flag.
#[derive(Clone, Copy)]
pub struct Parsed<T>(pub T);

impl<'de, T: std::str::FromStr<Err: std::fmt::Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

impl Settings {
    /// Without a state folder there are none.
    pub fn load(store: Option<&Store>) -> Result<Self> {
        let Some(store) = store else { return Ok(Self::default()) };
        let path = store.root().join("config.toml");
        let parsed = match encoding::read(&path) {
            Err(error)
                if matches!(
                    error.kind(),
                    std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
                ) && !path.is_symlink() =>
            {
                Ok(Self::default())
            }
            Err(error) => Err(error.into()),
            Ok(source) => toml_edit::de::from_str(&source).map_err(|error| {
                let cause = error.message().lines().last().unwrap_or_default().trim_start_matches("error: ");
                anyhow!("{}: {cause}", encoding::position(&source, error.span().map_or(0, |span| span.start)))
            }),
        };
        parsed.with_context(|| path.display().to_string())
    }

    pub fn slow(&self) -> Option<Duration> {
        self.slow.map(|slow| *slow.0)
    }

    pub fn rules(&self) -> Rules {
        let Redact { secrets, keys, values, paths } = &self.redact;
        let (values, paths) = (
            values.iter().map(|value| value.0.clone()).collect(),
            paths.iter().map(|path| path.0.0.clone()).collect(),
        );
        Rules { secrets: *secrets, keys: keys.clone(), values, paths, ..Rules::default() }
    }
}

/// What the flags say of redaction.
#[derive(Clone, Default)]
pub struct Redaction {
    pub given: Rules,
    pub ignores_settings: bool,
}

impl Redaction {
    pub fn under(self, settings: &Settings) -> Rules {
        if self.ignores_settings { self.given } else { self.given.and(settings.rules()) }
    }

    pub fn rules(self, store: Option<&Store>) -> Result<Rules> {
        let settings = if self.ignores_settings { Settings::default() } else { Settings::load(store)? };
        Ok(self.under(&settings))
    }
}
