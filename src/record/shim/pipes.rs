//! The pipes to a server.

use std::fs::File;

/// Our ends of the server's standard streams.
pub struct Pipes {
    pub stdin: File,
    pub stdout: File,
    pub stderr: File,
}
