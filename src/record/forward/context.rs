//! What all connections of the proxy share.

use super::authority::Authority;
use super::log::Log;
use super::sessions::Sessions;
use crate::transport::client::Pool;
use crate::transport::dial::Dialer;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Context {
    pub authority: Authority,
    pub dialer: Dialer,
    /// For the requests that have no connection of their own to their server.
    pub pool: Pool,
    pub sessions: Sessions,
    pub log: Mutex<Log>,
}

impl Context {
    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
