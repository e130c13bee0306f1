//! A scripted exchange. Each side writes its own steps and reads the other's, so they keep order.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

/// A file in `testdata/cases`.
#[derive(Deserialize)]
pub struct Case {
    steps: Vec<Step>,
    /// The server's exit status.
    exit: i32,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sender {
    Client,
    Server,
    Stderr,
}

/// Either a sender with a line or with bytes in base64, or a pause.
#[derive(Deserialize)]
struct Step {
    from: Option<Sender>,
    line: Option<String>,
    base64: Option<String>,
    wait_ms: Option<u64>,
}

impl Step {
    fn bytes(&self) -> Vec<u8> {
        if let Some(line) = &self.line {
            format!("{line}\n").into_bytes()
        } else if let Some(encoded) = &self.base64 {
            BASE64_STANDARD.decode(encoded).unwrap()
        } else {
            Vec::new()
        }
    }
}

impl Case {
    pub fn read(path: &Path) -> Self {
        let json = std::fs::read(path).unwrap();
        serde_json::from_slice(&json).unwrap()
    }

    /// Plays one side, and asserts that the other side's bytes arrive unchanged.
    pub fn play(&self, side: Sender, mut input: impl Read, mut output: impl Write) {
        for step in &self.steps {
            let Some(sender) = step.from else {
                std::thread::sleep(Duration::from_millis(step.wait_ms.unwrap()));
                continue;
            };
            let bytes = step.bytes();
            if sender == Sender::Stderr {
                if side == Sender::Server {
                    io::stderr().write_all(&bytes).unwrap();
                }
            } else if sender == side {
                output.write_all(&bytes).unwrap();
                output.flush().unwrap();
            } else {
                let mut received = vec![0; bytes.len()];
                input.read_exact(&mut received).unwrap();
                assert!(received == bytes, "the bytes changed on the way");
            }
        }
    }

    #[allow(dead_code, reason = "the tests share this file and play only the client")]
    pub fn play_server(&self) {
        self.play(Sender::Server, io::stdin(), io::stdout());
        // A server that does not crash lives until its client hangs up.
        if self.exit == 0 {
            io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
        }
        std::process::exit(self.exit)
    }
}
