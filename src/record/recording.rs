//! The user's choices for recording a session.

use super::destination::Destination;
use crate::store::settings::Redaction;
use crate::store::{NoStore, Store};

/// How the user wants a session recorded.
#[derive(Clone)]
pub struct Recording {
    /// The state folder, or why there is none. A capture can go to a named file without it.
    pub store: Result<Store, NoStore>,
    /// Replaces the label that is derived from the server's command or URL.
    pub label: Option<String>,
    pub destination: Destination,
    pub redaction: Redaction,
}
