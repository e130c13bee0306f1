//! Picks the MCP and sign-in exchanges out of all that a client sends over HTTP, and says which server
//! each belongs to. It does no I/O, so live traffic and a HAR file go through the same [`Sorter`].
//!
//! The sorter starts from the servers' URLs. It learns the rest as the client does, from challenges,
//! metadata and `endpoint` events.

mod address;
mod request;
mod server;
mod sorter;
#[cfg(test)]
mod tests;

pub use address::{Address, HostPattern, Origin};
pub use request::Request;
pub use server::Server;
pub use sorter::{Assignment, Role, SERVER_LIMIT, ServerId, Sorter};
