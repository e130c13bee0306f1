//! Turns the MCP and sign-in traffic in a HAR file into captures, one for each server.
//!
//! ```text
//! file (as its writers make it) ► entry ► servers (whose it is) ► timeline (when) ► convert ► capture
//! ```
//!
//! What a HAR lacks becomes a gap or a call of unknown outcome, so that nothing is concluded from its absence.

mod convert;
mod entry;
mod file;
mod servers;
mod timeline;

pub use servers::Traffic;

use crate::files::encoding;
use crate::source::{CaptureFile, Spool};
use crate::text::{self, units};
use anyhow::{Context, Result, bail, ensure};
use entry::{Entry, Writer};
use mcpcap::Traits;
use std::io::Read;

const SIZE_LIMIT: u64 = 1 << 30;
/// How many unreadable entries get a warning of their own.
const WARNING_LIMIT: usize = 20;
/// How much of an entry's error its warning quotes.
const ERROR_LEN: usize = 200;

pub struct Har {
    /// The server that was first used last comes first.
    pub servers: Vec<Traffic>,
    pub warnings: Vec<String>,
}

impl Har {
    pub fn read(file: &CaptureFile) -> Result<Self> {
        let size = file.handle().metadata()?.len();
        ensure!(size <= SIZE_LIMIT, "the HAR is over {} GiB; save fewer requests", SIZE_LIMIT >> 30);
        let mut bytes = Vec::with_capacity(size as usize);
        encoding::decoded(file.sequential()).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let log = serde_json::from_str::<file::Har<'_>>(&text).context("cannot read the HAR")?.log;

        let writer = Writer::named(&log.creator.name);
        let mut entries = Vec::new();
        let mut warnings = Vec::new();
        for (number, raw) in (1..).zip(&log.entries) {
            match Entry::parse(raw.get(), writer) {
                Ok(entry) => entries.extend(entry),
                Err(error) => {
                    let error = format!("{error:#}");
                    warnings
                        .push(format!("entry {number} was skipped: {}", text::excerpt(&error, ERROR_LEN)));
                }
            }
        }

        let mut traits = Traits::HAR;
        // Chromium removes them unless it is told not to.
        let has_credentials = entries.iter().any(Entry::has_credentials);
        traits.set(Traits::SANITIZED, writer == Writer::Chromium && !has_credentials);
        let may_lack_entries = !warnings.is_empty();
        let mut servers = servers::sort(entries, &mut warnings);
        for server in &mut servers {
            server.start.traits = traits;
            server.start.recorder = format!("{} {}", log.creator.name, log.creator.version).trim().to_owned();
            server.may_lack_entries = may_lack_entries;
        }
        if servers.is_empty() {
            let first_warning = warnings.first().map(|warning| format!("; {warning}")).unwrap_or_default();
            let entries = units::count(log.entries.len(), "request");
            bail!("the HAR holds {entries}, and no MCP traffic over HTTP{first_warning}");
        }
        if warnings.len() > WARNING_LIMIT {
            let rest = warnings.split_off(WARNING_LIMIT);
            warnings.push(format!("{} more entries were skipped", rest.len()));
        }
        Ok(Self { servers, warnings })
    }
}

/// Writes a temporary capture.
pub fn capture_of(traffic: &Traffic) -> Result<CaptureFile> {
    let spool = Spool::new()?;
    let capture = spool.capture();
    convert::write(traffic, spool)?;
    Ok(capture)
}
