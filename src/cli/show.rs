use super::capture::{self, Capture, Opened};
use super::output::{self, Output};
use super::{Status, flags};

use crate::query::{Follower, Query};
use crate::session::{FrameId, Loader, Payloads, Session, State, summary};
use crate::source::{CaptureFile, records};
use crate::text::units;
use crate::view::detail::{self, Content};
use crate::view::row::Row;
use crate::view::{Page, Tone, frame_json};
use anyhow::{Context, Result, bail};
use mcpcap::{Body, Channel, PayloadFlags};
use std::io::Write;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: Capture,
    #[command(flatten)]
    filter: flags::Filter,
    /// Print an object for each frame, one to a line
    #[arg(long)]
    json: bool,
    /// Go on printing until the session ends
    #[arg(long)]
    follow: bool,
    /// Print this frame in full
    #[arg(long, value_name = "N", conflicts_with_all = ["filter", "follow"])]
    frame: Option<u64>,
    /// Print the exact bytes of one stream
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

pub fn run(args: &Args) -> Result<Status> {
    let query = args.filter.query()?;
    let opened = args.capture.open()?;
    let mut printer = Printer { args, out: Output::new() };
    if let Some(stream) = args.raw {
        printer.raw(&opened.file, stream).with_context(|| opened.name())?;
    } else if let Some(number) = args.frame {
        let session = Session::load_around(opened.file.clone(), number).with_context(|| opened.name())?;
        capture::warn_of_damage(&session, 0);
        printer.in_full(&session, number)?;
    } else if args.follow {
        printer.follow(&opened, &query)?;
    } else {
        let analysis = args.slow.analysis(opened.load()?);
        let frames = analysis.filter(&query)?.frames()?;
        if frames.is_empty() && !query.is_empty() && printer.out.columns.is_some() {
            output::note("no frame matches the filter");
        }
        printer.rows(&analysis.session, frames)?;
    }
    Ok(Status::Fine)
}

struct Printer<'a> {
    args: &'a Args,
    out: Output,
}

impl Printer<'_> {
    fn rows(&mut self, session: &Session, frames: Vec<FrameId>) -> Result<()> {
        let timing = self.args.slow.timing(session);
        let name_width = self.out.columns.map_or(36, |columns| (columns / 5).clamp(16, 36));
        let (as_json, columns, colour) = (self.args.json, self.out.columns, self.out.colour);
        let render = |frame, payloads: &mut Payloads<'_>, out: &mut Vec<u8>| {
            let row = Row { session, frame, timing };
            if as_json {
                return frame_json::write(row, payloads, out).map(|()| out.push(b'\n'));
            }
            let line = row.columns(name_width).and(Tone::Plain, summary::of_frame(payloads, frame)?);
            Ok(line.trim_end().cut(columns.unwrap_or(usize::MAX)).write_to(out, colour)?)
        };
        session.render(&frames, render, |rows, _| Ok(self.out.escaped_lines(rows)?))?;
        Ok(self.out.flush()?)
    }

    fn follow(&mut self, opened: &Opened, query: &Query) -> Result<()> {
        let (mut loader, mut follower, mut damage_told) =
            (Loader::new(opened.file.clone()), Follower::default(), 0);
        loader.catch_up().with_context(|| opened.name())?;
        loop {
            let session = &loader.session;
            capture::warn_of_damage(session, std::mem::replace(&mut damage_told, session.damage.len()));
            let frames = follower.advance(&self.args.slow.analysis(session.clone()).filter(query)?)?;
            self.rows(session, frames)?;
            if session.state != State::Live {
                return Ok(());
            }
            loader.follow()?;
        }
    }

    fn in_full(&mut self, session: &Session, number: u64) -> Result<()> {
        let Some(frame) = session.frame_numbered(number) else {
            match session.frame_ids().next_back().map_or(0, |last| session.number(last)) {
                last if (1..last).contains(&number) => {
                    bail!("frame {number} is not in the capture: it was lost or left out")
                }
                last => bail!("there is no frame {number}: the capture has {}", units::count(last, "frame")),
            }
        };
        if self.args.json {
            return self.rows(session, vec![frame]);
        }
        let mut page = Page::new(self.out.columns.unwrap_or(usize::MAX));
        detail::head(
            Row { session, frame, timing: self.args.slow.timing(session) },
            &mut session.payloads(),
            &mut page,
        )?;
        page.gap();
        self.out.page(&page)?;
        let content = Content::in_full(&mut session.payloads(), frame)?;
        content.lines().try_for_each(|line| self.out.line(&line))?;
        Ok(self.out.flush()?)
    }

    fn raw(&mut self, file: &CaptureFile, stream: RawStream) -> Result<()> {
        let channel = match stream {
            RawStream::ClientToServer => Channel::ClientToServer,
            RawStream::ServerToClient => Channel::ServerToClient,
            RawStream::Stderr => Channel::Stderr,
        };
        let mut flaws = std::collections::BTreeSet::new();
        records::scan(file, self.args.follow || file.is_spooled(), |scanned| {
            match scanned {
                records::Scanned::Record(_, record) => match record.body {
                    Body::Payload(payload) if payload.stream.channel == channel => {
                        flaws.extend(
                            payload.flags.contains(PayloadFlags::CUT).then_some("a message was cut short"),
                        );
                        flaws.extend(
                            payload.flags.contains(PayloadFlags::REDACTED).then_some("parts were redacted"),
                        );
                        self.out.bytes(&payload.bytes)?;
                    }
                    Body::Sse(block) if channel == Channel::ServerToClient => self.out.bytes(&block.bytes)?,
                    Body::Gap(_) => _ = flaws.insert("the capture has a gap"),
                    _ => {}
                },
                records::Scanned::Damage(damage) => {
                    flaws.extend((damage.frames != Some(0)).then_some("the capture is damaged or cut off"))
                }
                records::Scanned::Pause => self.out.flush()?,
            }
            Ok(())
        })?;
        self.out.flush()?;
        flaws
            .into_iter()
            .for_each(|flaw| output::note(format_args!("warning: these are not all the bytes: {flaw}")));
        Ok(())
    }
}
