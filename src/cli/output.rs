//! Results go to stdout, and all else to stderr.

use crate::text;
use crate::view::{Line, Page};
use anyhow::ensure;
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

const BUFFER_SIZE: usize = 64 << 10;

pub fn note(message: impl Display) {
    // If stderr is closed, there is nowhere to say so.
    let _ = writeln!(io::stderr(), "mcpsnoop: {}", text::safe(&message.to_string()));
}

/// Prints a page that is not the command's result.
pub fn aside(page: &Page) {
    for line in &page.lines {
        let _ = writeln!(anstream::stderr(), "{line:#}");
    }
}

/// Fails unless the user says yes.
pub fn confirm(question: &str) -> anyhow::Result<()> {
    let can_ask = io::stdin().is_terminal() && io::stderr().is_terminal();
    ensure!(can_ask, "there is no terminal to ask on; go ahead with --yes");
    write!(io::stderr(), "{} [y/N] ", text::safe(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was done");
    Ok(())
}

/// Stdout. If it is a terminal, captured text never reaches it as control codes.
pub struct Output {
    stream: BufWriter<StdoutLock<'static>>,
    /// `None` if it is no terminal.
    terminal_width: Option<usize>,
    pub colour: bool,
    /// What was written to a terminal through [`Write`] and has no line end yet.
    unfinished_line: Vec<u8>,
}

impl Output {
    pub fn new() -> Self {
        Self {
            stream: BufWriter::with_capacity(BUFFER_SIZE, io::stdout().lock()),
            terminal_width: terminal_width(),
            colour: anstream::stdout().current_choice() != anstream::ColorChoice::Never,
            unfinished_line: Vec::new(),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal_width.is_some()
    }

    /// For tables, which are not cut in a pipe or a file.
    pub fn full_width(&self) -> usize {
        self.terminal_width.unwrap_or(usize::MAX)
    }

    /// For prose, which is hard to read in long lines.
    pub fn report_width(&self) -> usize {
        self.full_width().min(Page::REPORT_WIDTH)
    }

    pub fn line(&mut self, line: &Line) -> io::Result<()> {
        line.write_to(&mut self.stream, self.colour)
    }

    pub fn page(&mut self, page: &Page) -> io::Result<()> {
        for line in &page.lines {
            self.line(line)?;
        }
        self.flush()
    }

    pub fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        if self.is_terminal() {
            self.escaped_lines(&serde_json::to_vec_pretty(value)?)?;
        } else {
            serde_json::to_writer_pretty(&mut self.stream, value)?;
        }
        writeln!(self.stream)?;
        self.flush()
    }

    /// For a document whose text has been made safe.
    pub fn xml(&mut self, document: &str) -> io::Result<()> {
        self.stream.write_all(document.as_bytes())?;
        self.flush()
    }

    /// Prints rendered [`Line`]s, or JSON. JSON may hold the C1 control codes unescaped, and a
    /// terminal would act on them.
    pub fn escaped_lines(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        if self.is_terminal() {
            while let Some(at) = bytes.windows(2).position(|pair| matches!(pair, [0xc2, 0x80..=0x9f])) {
                self.stream.write_all(&bytes[..at])?;
                write!(self.stream, "\\u{:04x}", bytes[at + 1])?;
                bytes = &bytes[at + 2..];
            }
        }
        self.stream.write_all(bytes)
    }

    /// For bytes that are known to be safe for a terminal.
    pub fn exact_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.write_all(bytes)
    }

    /// Prints them exactly, except that a terminal is shown control codes and not sent them.
    pub fn captured_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_terminal() {
            return self.stream.write_all(bytes);
        }
        let text = text::of_bytes(bytes);
        let lines: Vec<_> = text.split('\n').map(text::safe).collect();
        self.stream.write_all(lines.join("\n").as_bytes())
    }
}

fn terminal_width() -> Option<usize> {
    if !io::stdout().is_terminal() {
        return None;
    }
    match crossterm::terminal::size() {
        Ok((columns @ 1.., _)) => Some(columns.into()),
        _ => Some(Page::REPORT_WIDTH),
    }
}

/// Like [`Output::captured_bytes`], for text that comes in pieces which may split a character.
impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal() {
            return self.stream.write(bytes);
        }
        let Some(last_newline) = memchr::memrchr(b'\n', bytes) else {
            self.unfinished_line.extend_from_slice(bytes);
            return Ok(bytes.len());
        };
        let (finished, rest) = bytes.split_at(last_newline + 1);
        let mut lines = std::mem::replace(&mut self.unfinished_line, rest.to_vec());
        lines.extend_from_slice(finished);
        self.captured_bytes(&lines)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
