//! How far a session got. Scripts depend on the JSON of these types.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize)]
pub struct Story {
    /// The session's id.
    pub session: String,
    pub label: String,
    pub reached: Stage,
    /// What happened, in a few words each.
    pub steps: Vec<String>,
    /// The step that was due and did not come.
    pub next: Option<String>,
    pub ending: String,
}

/// The steps of a connection, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Nothing,
    /// The server's process runs.
    Started,
    /// Something answers at the server's URL.
    Reached,
    SignedIn,
    Opened,
    Listed,
    /// A tool call succeeded.
    Called,
}
