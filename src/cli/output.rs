//! Results go to stdout, and all else to stderr.

use crate::text;
use crate::view::{Line, Page};
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "mcpsnoop: {}", text::safe(&message.to_string()));
}

/// A page that is no result.
pub fn aside(page: &Page) {
    page.lines.iter().for_each(|line| _ = writeln!(anstream::stderr(), "{line:#}"));
}

/// Fails unless the user says yes.
pub fn confirm(question: &str) -> anyhow::Result<()> {
    anyhow::ensure!(
        io::stdin().is_terminal() && io::stderr().is_terminal(),
        "there is no terminal to ask on; go ahead with --yes"
    );
    write!(io::stderr(), "{} [y/N] ", text::safe(question))?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    anyhow::ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was done");
    Ok(())
}

pub struct Output {
    pub stream: BufWriter<StdoutLock<'static>>,
    /// The terminal's width, if it is one.
    pub columns: Option<usize>,
    pub colour: bool,
    /// What was written to a terminal as [`Write`] and has no line end yet.
    unfinished: Vec<u8>,
}

impl Output {
    pub fn new() -> Self {
        let columns =
            io::stdout().is_terminal().then(|| crossterm::terminal::size().map_or(0, |size| size.0.into()));
        Self {
            colour: anstream::stdout().current_choice() != anstream::ColorChoice::Never,
            columns: columns.map(|columns| if columns == 0 { Page::REPORT_WIDTH } else { columns }),
            unfinished: Vec::new(),
            stream: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
        }
    }

    pub fn report_width(&self) -> usize {
        self.columns.unwrap_or(usize::MAX).min(Page::REPORT_WIDTH)
    }

    pub fn line(&mut self, line: &Line) -> io::Result<()> {
        line.write_to(&mut self.stream, self.colour)
    }

    pub fn page(&mut self, page: &Page) -> io::Result<()> {
        page.lines.iter().try_for_each(|line| self.line(line))?;
        self.flush()
    }

    pub fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        if self.columns.is_some() {
            self.escaped_lines(&serde_json::to_vec_pretty(value)?)?;
        } else {
            serde_json::to_writer_pretty(&mut self.stream, value)?;
        }
        writeln!(self.stream)?;
        self.flush()
    }

    /// Written [`Line`]s, or JSON. That may hold the C1 control codes unescaped, and a terminal would act on them.
    pub fn escaped_lines(&mut self, mut json: &[u8]) -> io::Result<()> {
        let is_c1 = |pair: &[u8]| matches!(pair, [0xc2, 0x80..=0x9f]);
        while let Some(at) = self.columns.and_then(|_| json.windows(2).position(is_c1)) {
            self.stream.write_all(&json[..at])?;
            write!(self.stream, "\\u{:04x}", json[at + 1])?;
            json = &json[at + 2..];
        }
        self.stream.write_all(json)
    }

    /// Exactly, except that a terminal is shown control codes and not sent them.
    pub fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.columns.is_none() {
            return self.stream.write_all(bytes);
        }
        let lines = text::of_bytes(bytes).split('\n').map(text::safe).collect::<Vec<_>>().join("\n");
        self.stream.write_all(lines.as_bytes())
    }
}

/// As [`Output::bytes`], for text that comes in any pieces.
impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.columns.is_none() {
            return self.stream.write(bytes);
        }
        self.unfinished.extend_from_slice(bytes);
        if let Some(at) = memchr::memrchr(b'\n', bytes) {
            let lines = Vec::from_iter(self.unfinished.drain(..=self.unfinished.len() - bytes.len() + at));
            self.bytes(&lines)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
