//! `mcpsnoop show`.

use super::flags;
use super::output::{self, Output};
use super::status::Status;
use crate::app::show::{self, Raw, RawRequest};
use crate::app::{Analysis, Workspace};
use crate::session::{FrameId, Payloads, summary};
use crate::view::detail::{self, Content};
use crate::view::row::Row;
use crate::view::{Page, Tone, frame_json};
use anyhow::Result;
use mcpcap::Channel;
use std::io::Write;

/// The width of the column for a frame's tool or method.
const MIN_NAME_WIDTH: usize = 16;
const MAX_NAME_WIDTH: usize = 36;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: flags::Capture,
    #[command(flatten)]
    filter: flags::Filter,
    /// Print a JSON object for each frame, one to a line
    #[arg(long)]
    json: bool,
    /// Go on printing until the session ends
    #[arg(long)]
    follow: bool,
    /// Print the frame with this number in full
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["filter", "follow"])]
    frame: Option<u64>,
    /// Print the exact bytes of one stream: client to server, server to client, or the server's stderr
    #[arg(long, value_name = "STREAM", conflicts_with_all = ["filter", "json", "frame"])]
    raw: Option<RawStream>,
    #[command(flatten)]
    slow: flags::Slow,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RawStream {
    #[value(name = "c2s")]
    ClientToServer,
    #[value(name = "s2c")]
    ServerToClient,
    Stderr,
}

impl RawStream {
    fn channel(self) -> Channel {
        match self {
            Self::ClientToServer => Channel::ClientToServer,
            Self::ServerToClient => Channel::ServerToClient,
            Self::Stderr => Channel::Stderr,
        }
    }
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Status> {
    let workspace = &args.slow.apply_to(workspace);
    let query = args.filter.query()?;
    let capture = workspace.find(&args.capture.name())?;
    let mut printer = Printer { out: Output::new(), as_json: args.json };
    if let Some(stream) = args.raw {
        let request = RawRequest { channel: stream.channel(), follow: args.follow };
        show::raw(workspace, &capture, &request, |raw| printer.raw(raw))?;
    } else if let Some(number) = args.frame {
        let (analysis, frame) = show::one_frame(workspace, &capture, number)?;
        printer.in_full(&analysis, frame)?;
    } else if args.follow {
        show::follow(workspace, &capture, &query, |analysis, frames| printer.rows(analysis, frames))?;
    } else {
        let analysis = capture.analyze(workspace)?;
        let frames = analysis.filter(&query)?.frames()?;
        if frames.is_empty() && !query.is_empty() && printer.out.is_terminal() {
            output::note("no frame matches the filter");
        }
        printer.rows(&analysis, &frames)?;
    }
    Ok(Status::Success)
}

struct Printer {
    out: Output,
    as_json: bool,
}

impl Printer {
    fn rows(&mut self, analysis: &Analysis, frames: &[FrameId]) -> Result<()> {
        let session = &*analysis.session;
        let as_json = self.as_json;
        let colour = self.out.colour;
        let width = self.out.full_width();
        let name_width = (width / 5).clamp(MIN_NAME_WIDTH, MAX_NAME_WIDTH);
        let render = |frame, payloads: &mut Payloads<'_>, text: &mut Vec<u8>| {
            let row = Row { session, frame, timing: analysis.timing };
            if as_json {
                frame_json::write(row, payloads, text)?;
                text.push(b'\n');
            } else {
                let line = row.columns(name_width).and(Tone::Plain, summary::of_frame(payloads, frame)?);
                line.trim_end().cut(width).write_to(text, colour)?;
            }
            Ok(())
        };
        session.render(frames, render, |text, _| Ok(self.out.escaped_lines(text)?))?;
        Ok(self.out.flush()?)
    }

    fn in_full(&mut self, analysis: &Analysis, frame: FrameId) -> Result<()> {
        if self.as_json {
            return self.rows(analysis, &[frame]);
        }
        let session = &*analysis.session;
        let mut payloads = session.payloads();
        let mut page = Page::new(self.out.full_width());
        detail::head(Row { session, frame, timing: analysis.timing }, &mut payloads, &mut page)?;
        page.gap();
        self.out.page(&page)?;
        for line in Content::in_full(&mut payloads, frame)?.lines() {
            self.out.line(&line)?;
        }
        Ok(self.out.flush()?)
    }

    fn raw(&mut self, raw: Raw<'_>) -> Result<()> {
        match raw {
            Raw::Bytes(bytes) => self.out.captured_bytes(bytes)?,
            Raw::Pause => self.out.flush()?,
        }
        Ok(())
    }
}
