//! Reads a config file of any syntax into one kind of tree.

mod error;
pub mod json;
mod toml;
mod yaml;

use super::tree::{Node, Syntax};
use anyhow::Result;

pub fn parse(source: &str, syntax: Syntax) -> Result<Node> {
    match syntax {
        Syntax::Json => json::parse(source),
        Syntax::Toml => toml::parse(source),
        Syntax::Yaml => yaml::parse(source),
    }
}
