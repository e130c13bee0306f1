//! The demo's server: tide tables, with one slow tool and one gauge that never answers.

use serde_json::{Value, json};
use std::io::{self, BufRead, Write};
use std::thread;
use std::time::Duration;

const METHOD_NOT_FOUND: i32 = -32601;
/// How long any tool takes.
const CALL_DELAY: Duration = Duration::from_millis(15);
const FORECAST_DELAY_PER_DAY: Duration = Duration::from_millis(500);
const FORECAST_MAX_DAYS: u64 = 7;

struct Port {
    name: &'static str,
    high_tide: &'static str,
}

const PORTS: &[Port] = &[
    Port { name: "Gullhaven", high_tide: "14:05" },
    Port { name: "Eastmoor", high_tide: "09:40" },
    Port { name: "Saltreach", high_tide: "21:15" },
];

/// The text of a tool's result, or of its failure.
type ToolResult = Result<String, String>;

/// Answers requests on stdin until it closes.
pub fn serve() -> io::Result<()> {
    log("tidepool 0.4.2 is reading its tide tables");
    for line in io::stdin().lock().lines() {
        let message: Value = serde_json::from_str(&line?).unwrap_or_default();
        let is_request = message.get("id").is_some() && message.get("method").is_some();
        if is_request {
            // A thread for each, so that a call that hangs does not hold up the next.
            thread::spawn(move || answer(&message));
        }
    }
    Ok(())
}

fn log(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

fn send(message: &Value) {
    let _ = io::stdout().write_all(format!("{message}\n").as_bytes());
}

fn answer(request: &Value) {
    let id = &request["id"];
    let result = match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "tidepool", "version": "0.4.2"},
            "instructions": "Tide times and forecasts for three ports.",
        }),
        Some("ping") => json!({}),
        Some("tools/list") => json!({"tools": tools()}),
        Some("tools/call") => {
            let result = call_tool(&request["params"]);
            let is_error = result.is_err();
            let (Ok(text) | Err(text)) = result;
            json!({"isError": is_error, "content": [{"type": "text", "text": text}]})
        }
        _ => {
            let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
            send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
            return;
        }
    };
    send(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
}

fn tools() -> [Value; 5] {
    let port = json!({"type": "string", "description": "The port's name."});
    let days = json!({"type": "integer", "maximum": FORECAST_MAX_DAYS});
    let gauge = json!({"enum": ["north-pier", "south-pier"]});
    [
        tool("list_ports", "List the ports that have tide tables.", json!({}), &[]),
        tool("get_tide", "Give the next high tide at a port.", json!({"port": port}), &["port"]),
        tool("forecast", "Work out the coming days' tides.", json!({"port": port, "days": days}), &["port"]),
        tool("read_gauge", "Read a tide gauge.", json!({"gauge": gauge}), &["gauge"]),
        tool("book_berth", "Reserve a berth for tonight.", json!({"port": port}), &["port"]),
    ]
}

fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Value {
    let is_read_only = name != "book_berth";
    json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": is_read_only},
    })
}

fn call_tool(params: &Value) -> ToolResult {
    let arguments = &params["arguments"];
    thread::sleep(CALL_DELAY);
    match params["name"].as_str().unwrap_or_default() {
        "list_ports" => {
            let names: Vec<_> = PORTS.iter().map(|port| port.name).collect();
            Ok(names.join("\n"))
        }
        "get_tide" => {
            let port = find_port(arguments)?;
            Ok(format!("High tide at {} is at {}.", port.name, port.high_tide))
        }
        "book_berth" => {
            let port = find_port(arguments)?;
            Ok(format!("Berth 4 at {} is yours.", port.name))
        }
        "forecast" => forecast(arguments, params["_meta"].get("progressToken")),
        "read_gauge" => Ok(read_gauge(arguments)),
        name => Err(format!("There is no tool called {name}.")),
    }
}

fn find_port(arguments: &Value) -> Result<&'static Port, String> {
    let name = &arguments["port"];
    let port = PORTS.iter().find(|port| *name == port.name);
    port.ok_or_else(|| format!("There is no tide table for {name}."))
}

/// The slow tool. It reports its progress if the client asks for that.
fn forecast(arguments: &Value, progress_token: Option<&Value>) -> ToolResult {
    let Port { name, high_tide } = find_port(arguments)?;
    let days = arguments["days"].as_u64().unwrap_or(1).min(FORECAST_MAX_DAYS);
    for day in 1..=days {
        thread::sleep(FORECAST_DELAY_PER_DAY);
        if let Some(token) = progress_token {
            let params = json!({"progressToken": token, "progress": day, "total": days});
            send(&json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}));
        }
    }
    Ok(format!("{name}, next {days} days:\nhigh water from {high_tide}, 50 minutes later each day"))
}

/// Never returns for the south pier.
fn read_gauge(arguments: &Value) -> String {
    if arguments["gauge"] == "south-pier" {
        log("gauge south-pier: no reply, retrying without a deadline");
        loop {
            thread::park();
        }
    }
    json!({"height_m": 2.4, "rising": true}).to_string()
}
