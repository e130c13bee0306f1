//! What a user can do, apart from how they ask for it.
//!
//! A front end makes one [`Workspace`], and asks it to [find](Workspace::find) a [`Capture`] by
//! name. Loading that gives an [`Analysis`]: the session with its findings. Each public module here
//! is one use case. It takes these and a request, and returns values for the front end to show.
//! Nothing here prints; remarks and warnings go through the workspace.
//!
//! Front ends may not use the modules that record, store or write. A use case re-exports the types
//! of those that its request and its result need.

pub mod agent;
mod analysis;
pub mod baseline;
mod baselines;
mod capture;
pub mod check;
mod checker;
pub mod demo;
pub mod diff;
pub mod doctor;
pub mod export;
mod find;
pub mod library;
pub mod list;
mod listen;
mod lookup;
pub mod mock;
pub mod open;
mod pace;
pub mod probe;
pub mod prune;
pub mod record;
pub mod replay;
pub mod run;
mod selection;
pub mod share;
pub mod show;
mod spans;
pub mod stats;
mod workspace;
pub mod wrap;

pub use crate::redact::{Path as JsonPath, Rules};
pub use crate::store::settings::Redaction;
pub use analysis::Analysis;
pub use capture::Capture;
pub use find::CaptureName;
pub use listen::Listen;
pub use selection::Selection;
pub use workspace::Workspace;

use crate::analysis::check::validate_query;
use crate::query::Query;
use anyhow::Result;

/// A query that the user typed. It fails if that names a rule that does not exist.
pub fn parse_query(text: &str) -> Result<Query> {
    let query = text.parse()?;
    validate_query(&query)?;
    Ok(query)
}
