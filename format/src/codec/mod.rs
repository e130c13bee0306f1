//! Records to and from MessagePack arrays: `[kind, time, numbered, …]`.

mod codes;
mod decode;
mod encode;

pub(crate) use decode::{ChunkStart, Role};
pub(crate) use encode::{encode_check, encode_chunk_start};
