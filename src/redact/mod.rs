//! Finding credentials, and keeping them out of captures.
//!
//! [`command`], [`http`], [`url`] and [`outline`] withhold the credentials that are never recorded. The
//! [`Redactor`] applies a user's [`Rules`] to whole records. It asks a `Finder` for edits of byte ranges, so
//! that all else keeps its bytes. The finder walks JSON in `json`, and remembers secrets in `known`.
//!
//! A secret is found in one of two ways. `random` takes any string that looks generated, whatever stands
//! around it. A weak password has no such look, so [`text`] and `json` search for a name beside it, and
//! [`names`] and `values` judge the two together.

mod arguments;
mod columns;
pub mod command;
mod credential;
pub mod display;
mod echo;
mod edit;
mod embedded;
mod finder;
pub mod http;
mod json;
mod known;
pub mod names;
pub mod outline;
mod paths;
mod random;
mod randomness;
mod redactor;
mod scan;
mod shell;
mod siblings;
mod structure;
mod target;
#[cfg(test)]
mod tests;
pub mod text;
pub mod url;
mod values;
mod view;

pub use paths::select;
pub use redactor::{Place, Prior, Redactor, Removals, exchange_of};

use anyhow::anyhow;
use regex::bytes::Regex;
use serde_json_path::JsonPath;
use std::str::FromStr;

/// Stands where a credential was never recorded.
pub const WITHHELD: &str = "[redacted]";
/// How [`WITHHELD`] and every other placeholder begins.
pub const PLACEHOLDER_START: &str = "[redacted";

/// Why something was removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SecretKind {
    /// The value of a key, flag, variable or header with a name such as `token`.
    Named,
    /// The same, with a name such as `password`.
    Password,
    ApiKey,
    Jwt,
    Bearer,
    PrivateKey,
    UrlPassword,
    /// A string that looks generated.
    Random,
    /// A value that was found elsewhere.
    Repeat,
    /// By one of the user's own rules.
    Requested,
    Home,
    /// Any value, when only structure is kept.
    Value,
}

impl SecretKind {
    /// The kind of a value under a name of this strength.
    fn under(strength: names::Strength) -> Self {
        if strength == names::Strength::Password { Self::Password } else { Self::Named }
    }
}

/// What to remove.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Credentials, by their names and shapes, and random strings.
    pub secrets: bool,
    /// The values of these keys.
    pub keys: Vec<String>,
    /// Whatever these patterns match.
    pub values: Vec<Regex>,
    /// Whatever these paths select.
    pub paths: Vec<JsonPath>,
    /// What these patterns match is not taken for a credential.
    pub kept: Vec<Regex>,
    /// Folders that become `~`.
    pub homes: Vec<String>,
    /// The values of all arguments and results, and all free text.
    pub structure_only: bool,
}

impl Rules {
    pub fn is_empty(&self) -> bool {
        !self.secrets
            && !self.structure_only
            && self.keys.is_empty()
            && self.values.is_empty()
            && self.paths.is_empty()
            && self.homes.is_empty()
    }

    /// Rules that remove and keep whatever either set does.
    pub fn and(mut self, other: Self) -> Self {
        self.secrets |= other.secrets;
        self.structure_only |= other.structure_only;
        self.keys.extend(other.keys);
        self.values.extend(other.values);
        self.paths.extend(other.paths);
        self.kept.extend(other.kept);
        self.homes.extend(other.homes);
        self
    }

    /// True if the user has named this key, in any spelling.
    fn has_key(&self, name: &str) -> bool {
        self.keys.iter().any(|key| names::fold(key) == names::fold(name))
    }
}

/// A JSONPath, as a flag or a setting gives it.
#[derive(Clone)]
pub struct Path(pub JsonPath);

impl FromStr for Path {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        match text.parse() {
            Ok(path) => Ok(Self(path)),
            Err(error) => Err(anyhow!("not a JSONPath such as $.result.id or $..id: {error}")),
        }
    }
}
