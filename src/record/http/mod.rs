//! What both proxies need to forward an HTTP exchange and record it.

pub mod body;
pub mod exchange;
pub mod head;
pub mod hop_by_hop;
