//! A small server on the official Rust SDK.

use rmcp::handler::server::{router::tool::ToolRouter, wrapper::Parameters};
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, schemars, tool, tool_handler, tool_router};
use serde_json::json;
use std::sync::Arc;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Sum {
    a: i64,
    b: i64,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Port {
    port: String,
}

/// Two builds of the server, for tests that compare them.
#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Original,
    /// Differs in one result, one schema and one description.
    Changed,
}

#[derive(Clone)]
pub struct Tides {
    tool_router: ToolRouter<Self>,
    build: Build,
}

#[tool_router]
impl Tides {
    pub fn new(build: Build) -> Self {
        let mut tool_router = Self::tool_router();
        if build == Build::Changed {
            let add = tool_router.map.get_mut("add").unwrap();
            add.attr.description = Some("Add two small numbers.".into());
            let hang = tool_router.map.get_mut("hang").unwrap();
            let schema = Arc::make_mut(&mut hang.attr.input_schema);
            schema.insert("required".into(), json!(["reason"]));
        }
        Self { tool_router, build }
    }

    #[tool(description = "Add two numbers.", annotations(read_only_hint = true))]
    fn add(&self, Parameters(Sum { a, b }): Parameters<Sum>) -> String {
        let sum = if self.build == Build::Changed { 999 } else { a + b };
        sum.to_string()
    }

    #[tool(description = "Give the next high tide at a port.")]
    fn get_tide(&self, Parameters(Port { port }): Parameters<Port>) -> Result<String, String> {
        if port == "Atlantis" {
            Err(format!("no such port: {port}"))
        } else {
            Ok(format!("High tide at {port} is at 14:05."))
        }
    }

    #[tool(description = "Never answer.")]
    async fn hang(&self) -> String {
        std::future::pending().await
    }
}

#[tool_handler(router = self.tool_router)]
impl ServerHandler for Tides {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().build();
        ServerConfig::new(capabilities).with_server_info(Implementation::new("tides", "1.0.0"))
    }
}
