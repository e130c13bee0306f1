//! The user's choices for recording a session.

use super::destination::Destination;
use crate::store::settings::Redaction;
use crate::store::{NoStore, Store};
use std::fs::File;
use std::sync::mpsc;

/// How the user wants a session recorded.
#[derive(Clone)]
pub struct Recording {
    /// The state folder, or why there is none. A capture can go to a named file without it.
    pub store: Result<Store, NoStore>,
    /// Replaces the label that is derived from the server's command or URL.
    pub label: Option<String>,
    pub destination: Destination,
    pub redaction: Redaction,
    /// Whether `.mcpsnoop.toml` in the working folder applies.
    pub reads_project_file: bool,
    /// Gets a second handle on the capture once it is open, if that can be read back.
    pub opened: Option<mpsc::Sender<File>>,
}
