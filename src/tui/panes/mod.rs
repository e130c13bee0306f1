//! The views. Each is a [`Pane`] in a file of its own, and the other files hold parts of them.

mod catalog;
mod catalog_rows;
mod doctor;
mod document;
mod findings;
mod frame_detail;
mod inspector;
mod pane;
mod replay;
mod replay_result;
mod session_filter;
mod session_table;
mod sessions;
mod stats;
mod stream;
mod stream_rows;
mod stream_sessions;
mod stream_table;
mod waterfall;
mod waterfall_chart;

pub use catalog::Catalog;
pub use doctor::Doctor;
pub use document::Document;
pub use findings::FindingList;
pub use pane::{Effect, Pane};
pub use replay::Replay;
pub use sessions::SessionList;
pub use stream::Stream;
pub use waterfall::Waterfall;
