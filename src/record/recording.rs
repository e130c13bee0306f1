//! The user's choices for recording a session.

use super::destination::Destination;
use crate::store::settings::Redaction;
use crate::store::{NoStore, Store};

/// How the user wants a session recorded.
#[derive(Clone)]
pub struct Recording {
    pub store: Result<Store, NoStore>,
    pub label: Option<String>,
    pub destination: Destination,
    pub redaction: Redaction,
}
