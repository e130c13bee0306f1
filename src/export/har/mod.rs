//! HAR 1.2: an entry for each HTTP exchange, or on stdio for each call.

mod entry;
mod exchange;
#[cfg(test)]
mod tests;

use super::{CREATOR, Export, write_array};
use anyhow::Result;
use entry::Entry;
use exchange::Exchange;
use mcpcap::Transport;
use std::io::Write;

pub fn write(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
    let creator = serde_json::to_string(&CREATOR)?;
    write!(output, r#"{{"log":{{"version":"1.2","creator":{creator},"entries":"#)?;
    if export.session.start.transport == Transport::Http {
        write_exchanges(export, output)?;
    } else {
        write_calls(export, output)?;
    }
    output.write_all(b"}}\n")?;
    Ok(())
}

/// An exchange is written whole if any of its frames is exported.
fn write_exchanges(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
    let session = export.session;
    let mut payloads = session.payloads();
    let all_frames = session.frames_by_exchange();
    let exchanges = all_frames.chunk_by(|&one, &next| session.exchange_id(one) == session.exchange_id(next));
    let exported = exchanges.filter(|frames| frames.iter().any(|&frame| export.includes(frame)));
    write_array(output, b",\n", exported, |frames, buffer| {
        let exchange = Exchange::of_frames(&mut payloads, frames)?;
        Ok(serde_json::to_writer(buffer, &Entry::new(session, &exchange))?)
    })
}

fn write_calls(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
    let session = export.session;
    let mut payloads = session.payloads();
    write_array(output, b",\n", &export.calls, |&call, buffer| {
        let exchange = Exchange::of_call(&mut payloads, call, export.timing)?;
        Ok(serde_json::to_writer(buffer, &Entry::new(session, &exchange))?)
    })
}
