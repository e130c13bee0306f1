//! The demo's client, which starts the shim and makes a few calls through it.

use super::LABEL;
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

pub struct Client {
    shim: Child,
    responses: BufReader<ChildStdout>,
    last_id: u64,
    /// The pause before each request.
    pace: Duration,
}

impl Client {
    pub fn start(home: Option<&Path>, file: Option<&Path>, pace: Duration) -> Result<Self> {
        let this_program = std::env::current_exe()?;
        let mut command = Command::new(&this_program);
        command.args(["--label", LABEL]);
        if let Some(home) = home {
            command.arg("--home").arg(home);
        }
        if let Some(file) = file {
            command.arg("-w").arg(file);
        }
        command.arg("--").arg(&this_program).args(["demo", "--serve"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut shim = command.spawn().context("cannot start the demo")?;
        let responses = BufReader::new(shim.stdout.take().context("the demo has no pipes")?);
        Ok(Self { shim, responses, last_id: 0, pace })
    }

    pub fn play(&mut self) -> Result<()> {
        let client = json!({"name": "harbor-chat", "version": "3.1.0"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": client});
        let initialize = self.request("initialize", hello)?;
        self.await_response(initialize)?;
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        let list = self.request("tools/list", json!({}))?;
        self.await_response(list)?;

        self.call_and_wait("list_ports", json!({}))?;
        self.call_and_wait("get_tide", json!({"port": "Gullhaven"}))?;
        self.call_and_wait("get_tide", json!({"port": "Atlantis"}))?;

        // These three run at the same time.
        self.call("read_gauge", json!({"gauge": "south-pier"}))?;
        let forecast = self.call("forecast", json!({"port": "Eastmoor", "days": 3}))?;
        self.call("read_gauge", json!({"gauge": "north-pier"}))?;
        self.await_response(forecast)
    }

    /// Closes the shim's stdin, waits for it to end, and gives its stderr.
    pub fn finish(self) -> Result<String> {
        let output = self.shim.wait_with_output()?;
        Ok(String::from_utf8_lossy(&output.stderr).into_owned())
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let stdin = self.shim.stdin.as_mut().context("the demo has no pipes")?;
        stdin.write_all(format!("{message}\n").as_bytes())?;
        Ok(())
    }

    /// Gives the request's id.
    fn request(&mut self, method: &str, params: Value) -> Result<u64> {
        std::thread::sleep(self.pace);
        self.last_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}))?;
        Ok(self.last_id)
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<u64> {
        let meta = json!({"progressToken": self.last_id + 1});
        self.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
    }

    fn call_and_wait(&mut self, tool: &str, arguments: Value) -> Result<()> {
        let id = self.call(tool, arguments)?;
        self.await_response(id)
    }

    fn await_response(&mut self, id: u64) -> Result<()> {
        for line in (&mut self.responses).lines() {
            if let Ok(message) = serde_json::from_str::<Value>(&line?)
                && message["id"] == id
            {
                return Ok(());
            }
        }
        bail!("the demo's server has gone")
    }
}
