//! What the diagnosis is made from, besides the sessions.

use crate::analysis::check::Unchecked;
use crate::analysis::toolset::{Baseline, Toolset};
use crate::clients::{Client, Config, ConfigFile};
use anyhow::Result;
use std::path::PathBuf;
use std::time::Duration;

/// What has been read from the disk.
pub struct Setup {
    pub configs: Vec<Config>,
    /// The files that could not be parsed, each with the cause.
    pub broken_configs: Vec<(ConfigFile, String)>,
    /// Why our own settings cannot be read.
    pub broken_settings: Option<String>,
    pub unchecked: Vec<Unchecked>,
    /// Only this client's servers are wanted.
    pub client: Option<&'static Client>,
    pub since: Duration,
    pub directory: PathBuf,
    pub state_folder: PathBuf,
}

/// What is looked up only for the servers that need it.
pub trait Lookup {
    /// What each tool costs in a model's context, in their order.
    fn tokens(&mut self, tools: &Toolset) -> Result<Vec<usize>>;
    fn baseline(&mut self, label: &str) -> Result<Option<Baseline>>;
}
