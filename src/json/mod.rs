//! JSON as spans of the original text. `serde_json::Value` refuses lone surrogate escapes and
//! rounds big integers, and real traffic has both.
//!
//! A [`Json`] is the text of one valid value. Each file here adds one group of methods to it.

mod edit;
mod fingerprint;
mod layout;
mod lookup;
mod nesting;
mod scan;
mod schema;
pub mod string;
#[cfg(test)]
mod tests;
mod token;
mod tree;
mod value;

pub use fingerprint::hash_of;
pub use lookup::nested_in;
pub use scan::{Cursor, Expected, Scanned};
pub use schema::subschemas;
pub use token::{Token, tokens};
pub use value::{DEPTH_LIMIT, Json, JsonBuf, Type};
