//! The error for a file that does not parse.

use crate::files::encoding;
use anyhow::anyhow;
use std::fmt::Display;

pub fn syntax_error(source: &str, offset: usize, cause: impl Display) -> anyhow::Error {
    anyhow!("{}: {cause}", encoding::position(source, offset))
}
