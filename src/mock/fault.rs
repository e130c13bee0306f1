//! Faults that the user asks for, to see how a client copes.

use anyhow::{Context, Error, Result, bail};
use std::io::{self, Write};
use std::process;
use std::str::FromStr;
use std::time::Duration;

/// Stands for every tool.
pub const ANY_TOOL: &str = "*";
/// Half a message, as a server writes if its output is cut or mixed with a log.
pub const GARBAGE: &str =
    r#"{"jsonrpc":"2.0","result":{"content":[{"type": mcpsnoop mock: garbage, on purpose"#;

/// `TOOL=KIND`.
#[derive(Clone)]
pub struct Fault {
    /// A tool's name, [`ANY_TOOL`], or a method.
    pub target: String,
    pub kind: FaultKind,
}

#[derive(Clone, Copy)]
pub enum FaultKind {
    Hang,
    Error,
    Crash,
    Garbage,
    Delay(Duration),
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "write it as TOOL=hang, error, crash, garbage or delay:2s";

        let (target, kind) = text.rsplit_once('=').context(FORM)?;
        let kind = match kind.split_once(':').unwrap_or((kind, "")) {
            ("hang", "") => FaultKind::Hang,
            ("error", "") => FaultKind::Error,
            ("crash", "") => FaultKind::Crash,
            ("garbage", "") => FaultKind::Garbage,
            ("delay", time) => FaultKind::Delay(humantime::parse_duration(time).context(FORM)?),
            _ => bail!(FORM),
        };
        Ok(Self { target: target.to_owned(), kind })
    }
}

/// The fault for a request. One that names its tool comes before one for any tool.
pub fn find(faults: &[Fault], method: &str, tool: Option<&str>) -> Option<FaultKind> {
    let targets = [tool, tool.and(Some(ANY_TOOL)), Some(method)];
    let mut matching =
        targets.into_iter().flatten().flat_map(|target| faults.iter().rfind(|fault| fault.target == target));
    matching.next().map(|fault| fault.kind)
}

pub fn crash() -> ! {
    let _ = writeln!(io::stderr(), "mcpsnoop: the mock crashes here on purpose (--fault)");
    process::exit(1)
}
