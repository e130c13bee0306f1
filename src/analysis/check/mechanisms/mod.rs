//! Six ways of looking at a failure that need no list of known faults. Each gives facts, which `causes` and
//! the rules turn into sentences.
//!
//! | Mechanism | Asks |
//! |---|---|
//! | [`story`], with [`sign_in`] | How far did the connection get, and what should have come next? |
//! | [`contrast`] | In what does a failure differ from the nearest thing that worked? |
//! | [`rhythm`] | What repeats, and after the same time? |
//! | [`speaker`] | Who wrote this reply: the MCP server, a router or a gateway? |
//! | [`last_words`] | What does this stderr or error text mean? |
//! | [`neighbours`] | What did the client's other servers, and other copies of this one, do? |

pub mod contrast;
pub mod credentials;
pub mod last_words;
pub mod neighbours;
pub mod place;
pub mod profile;
pub mod rhythm;
pub mod sign_in;
pub mod speaker;
pub mod story;
