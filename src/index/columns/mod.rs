//! A chunk's entries as the columns of its index, so that tables need no payloads.
//!
//! Values that change alike share a column of variable-length integers, mostly as differences from
//! the row before, and the whole is compressed. The layout is not part of the capture format: after
//! any change to it, or to what an entry holds, raise `VERSION`, and readers rebuild older columns.
//!
//! Before compression, the bytes are the number of rows, the number of symbols, the length of each
//! column, and then the columns.

mod decoder;
mod encoder;
mod layout;
#[cfg(test)]
mod tests;
mod varint;

pub use decoder::decode;
pub use encoder::Encoder;
#[cfg(any(test, fuzzing))]
pub use layout::VERSION;
