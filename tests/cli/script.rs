//! Sessions of a server that says just what a test tells it to, recorded by the real shim.

use crate::support::Home;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Script {
    label: String,
    client: String,
    version: String,
    tools: Vec<Value>,
    /// The params of each call, and its result.
    calls: Vec<(Value, Value)>,
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "description": "Looks it up.", "inputSchema": {"type": "object"}})
}

impl Script {
    pub fn new(label: &str, tools: impl IntoIterator<Item = Value>) -> Self {
        Self {
            label: label.to_owned(),
            client: "harbor".to_owned(),
            version: "1.4".to_owned(),
            tools: tools.into_iter().collect(),
            calls: Vec::new(),
        }
    }

    pub fn client(self, name: &str) -> Self {
        Self { client: name.to_owned(), ..self }
    }

    pub fn version(self, version: &str) -> Self {
        Self { version: version.to_owned(), ..self }
    }

    pub fn call(self, tool: &str, arguments: Value, answer: &str) -> Self {
        self.add_call(tool, arguments, json!({"content": [{"type": "text", "text": answer}]}))
    }

    pub fn failed_call(self, tool: &str, answer: &str) -> Self {
        self.add_call(
            tool,
            json!({}),
            json!({"isError": true, "content": [{"type": "text", "text": answer}]}),
        )
    }

    fn add_call(mut self, tool: &str, arguments: Value, result: Value) -> Self {
        self.calls.push((json!({"name": tool, "arguments": arguments}), result));
        self
    }

    /// The server's command is `PEER recite answers`.
    pub fn record(&self, home: &Home) {
        self.record_with(home, "");
    }

    pub fn record_with(&self, home: &Home, flags: &str) {
        let (requests, answers): (Vec<_>, Vec<_>) = self.exchanges().into_iter().unzip();
        let lines: Vec<_> = answers.iter().map(|answer| answer.as_deref().unwrap_or("-")).collect();
        home.write("answers", lines.join("\n") + "\n");

        let mut shim = home.spawn(&format!("--label '{}' {flags} -- PEER recite answers", self.label));
        for (request, answer) in requests.iter().zip(answers) {
            shim.send(format!("{request}\n"));
            if let Some(answer) = answer {
                assert_eq!(shim.line(), answer);
            }
        }
        assert!(shim.finish().success());
    }

    fn exchanges(&self) -> Vec<(Value, Option<String>)> {
        let exchange = |id: usize, method: &str, params: &Value, result: &Value| {
            let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            (request, Some(json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string()))
        };
        let client = json!({"name": self.client, "version": "1"});
        let server = json!({"name": self.label, "version": self.version});
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let welcome =
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server});
        let mut exchanges = vec![
            exchange(0, "initialize", &hello, &welcome),
            (json!({"jsonrpc": "2.0", "method": "notifications/initialized"}), None),
            exchange(1, "tools/list", &json!({}), &json!({"tools": self.tools})),
        ];
        for (params, result) in &self.calls {
            exchanges.push(exchange(exchanges.len(), "tools/call", params, result));
        }
        exchanges
    }
}
