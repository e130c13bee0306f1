//! Sessions with the official Rust SDK as both client and server.

use crate::support::{Home, column, peer};
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::transport::IntoTransport;
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use serde_json::{Value, json};

/// How a client opens its session.
#[derive(Clone, Copy, Debug)]
pub enum Era {
    /// With `initialize`.
    Legacy,
    /// With `server/discover`.
    Modern,
}

impl Era {
    pub fn lifecycle(self) -> ClientLifecycleMode {
        match self {
            Self::Legacy => ClientLifecycleMode::Initialize,
            Self::Modern => {
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
            }
        }
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(work)
}

/// Lists the tools and makes three calls, of which one fails. Returns the four results.
pub async fn converse<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    era: Era,
) -> Vec<Value> {
    // `()` is the SDK's client with no handlers.
    let client = ().serve_with_lifecycle(transport, era.lifecycle()).await.unwrap();
    let mut results = vec![json!(client.list_all_tools().await.unwrap())];
    for (tool, arguments) in [
        ("add", json!({"a": 2, "b": 3})),
        ("get_tide", json!({"port": "Gullhaven"})),
        ("get_tide", json!({"port": "Atlantis"})),
    ] {
        let arguments = arguments.as_object().unwrap().clone();
        let call = CallToolRequestParams::new(tool).with_arguments(arguments);
        results.push(json!(client.call_tool(call).await.unwrap()));
    }
    client.cancel().await.unwrap();
    results
}

/// Runs [`converse`] against `command` on stdio.
pub fn converse_with(command: std::process::Command, era: Era) -> Vec<Value> {
    block_on(async {
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
        let stdout = child.stdout.take().unwrap();
        let stdin = child.stdin.take().unwrap();
        let results = converse((stdout, stdin), era).await;
        assert!(child.wait().await.unwrap().success());
        results
    })
}

#[test]
fn neither_side_can_tell_and_stats_explain_it() {
    for (era, revision) in [(Era::Legacy, "2025-11-25"), (Era::Modern, "2026-07-28")] {
        let home = Home::new();
        let mut direct = home.program(&peer());
        direct.arg("serve");
        let through_shim = home.command("-- PEER serve");
        assert_eq!(converse_with(through_shim, era), converse_with(direct, era));

        let stats = home.stats("");
        assert_eq!(stats["revisions"], json!([revision]));
        assert_eq!(stats["servers"], json!(["tides 1.0.0"]));
        assert_eq!(
            stats["calls"],
            json!({"total": 5, "ok": 4, "err": 1, "pending": 0, "cancelled": 0, "hung": 0})
        );
        let tools = stats["tools"].as_array().unwrap();
        assert_eq!(column(tools, "name"), ["get_tide", "add", "hang"]);
        assert_eq!(column(tools, "calls"), ["2", "1", "0"]);
        assert_eq!(column(&home.frames("-f status:err"), "kind"), ["req", "resp"]);
        assert_eq!(column(&home.findings(""), "rule"), ["call-failed"]);
    }
}
