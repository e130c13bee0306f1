//! The `_meta` keys that the protocol reserves.

pub const PREFIX: &str = "io.modelcontextprotocol/";
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// The name of the extension for tasks, among a side's capabilities.
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
