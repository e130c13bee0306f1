//! The categories of findings, by which users choose what fails a check.

use clap::ValueEnum;
use serde::Serialize;

// The gravest come first. The doc comments are the help of `--fail-on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// Not a usable JSON-RPC message
    Invalid,
    /// A call failed, or the server died
    Error,
    /// A call hung
    Pending,
    /// HTTP headers contradict the body
    Mismatch,
    /// A JSON-RPC message violates the MCP specification
    Warn,
    /// The capture has gaps, damage or truncated messages
    Incomplete,
    /// An answer came after the client had given up
    LateResult,
    /// Legal behaviour that has broken real clients
    Suspect,
    /// A tool call was sent again, though the first may have run
    Duplicate,
    /// A tool's hints claim less risk than they did
    Loosened,
    /// A tool's definition changed
    Drift,
    /// A tool's hints are missing, or contradict each other
    Annotations,
    /// The specification allows it, but some clients reject it
    Schema,
    /// Larger than some clients accept
    Size,
    /// A deprecated or removed feature is used
    Deprecated,
}

impl Signal {
    /// Those that fail a check by default.
    pub const FAILING: [Self; 6] =
        [Self::Error, Self::Invalid, Self::Warn, Self::Mismatch, Self::Pending, Self::Incomplete];

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}
