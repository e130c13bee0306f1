//! One line of toned text.

use crate::json::{Token, tokens};
use crate::text;
use anstyle::{AnsiColor, Style};
use similar::ChangeTag;
use std::ops::Range;
use std::{fmt, io, iter};

/// What a stretch of text means, which decides its look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    /// A letter to press.
    Shortcut,
    Good,
    Warning,
    Error,
    Request,
    Response,
    Notification,
    Stderr,
    Invalid,
    Key,
    String,
    Number,
}

impl Tone {
    /// Only the terminal's own palette, which its owner has tuned to a light or dark background.
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Dim => Style::new().dimmed(),
            Self::Strong => Style::new().bold(),
            Self::Shortcut => Style::new().bold().underline(),
            Self::Good | Self::Response | Self::String => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default().bold(),
            Self::Error => AnsiColor::Red.on_default().bold(),
            Self::Request | Self::Key => AnsiColor::Cyan.on_default(),
            Self::Notification | Self::Number => AnsiColor::Magenta.on_default(),
            Self::Stderr => AnsiColor::Yellow.on_default(),
            Self::Invalid => AnsiColor::Red.on_default().italic(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Text that is safe to show, in runs of one tone each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    text: String,
    runs: Vec<Run>,
}

/// Starts where the previous run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run {
    tone: Tone,
    /// A byte offset in the line's text.
    end: usize,
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::of(Tone::Plain, text)
    }
}

impl Line {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    /// An empty line with room for a row of a table, so that it need not grow piece by piece.
    pub fn for_row() -> Self {
        Self { text: String::with_capacity(512), runs: Vec::with_capacity(16) }
    }

    /// A line of JSON, or a piece of one that begins between tokens.
    pub fn of_json(json: &str) -> Self {
        let mut line = Self::default();
        for (token, text) in tokens(json) {
            line.push(token.into(), text);
        }
        line
    }

    /// Appends text, with its control codes spelled out.
    pub fn push(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.push_safe(tone, &text::safe(text.as_ref()));
    }

    fn push_safe(&mut self, tone: Tone, safe: &str) {
        self.text.push_str(safe);
        self.end_run(tone, safe.len());
    }

    /// Gives a tone to the bytes that were just added.
    fn end_run(&mut self, tone: Tone, added: usize) {
        let end = self.text.len();
        match self.runs.last_mut() {
            Some(last) if last.tone == tone || added == 0 => last.end = end,
            _ => self.runs.push(Run { tone, end }),
        }
    }

    /// Like [`Self::push`], for chaining.
    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.push(tone, text);
        self
    }

    /// Appends another line, with its tones.
    pub fn then(mut self, other: &Line) -> Self {
        for (tone, text) in other.spans() {
            self.push_safe(tone, text);
        }
        self
    }

    pub fn spaces(mut self, count: usize) -> Self {
        self.text.extend(iter::repeat_n(' ', count));
        self.end_run(Tone::Plain, count);
        self
    }

    pub fn spans(&self) -> impl Iterator<Item = (Tone, &str)> {
        let mut start = 0;
        self.runs.iter().map(move |run| {
            let text = &self.text[start..run.end];
            start = run.end;
            (run.tone, text)
        })
    }

    /// Writes the line and a line end.
    pub fn write_to(&self, output: &mut impl io::Write, in_colour: bool) -> io::Result<()> {
        if in_colour { writeln!(output, "{self:#}") } else { writeln!(output, "{self}") }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn width(&self) -> usize {
        text::width(&self.text)
    }

    fn slice(&self, range: Range<usize>) -> Self {
        let mut slice = Self::default();
        let mut start = range.start;
        let first = self.runs.partition_point(|run| run.end <= range.start);
        for run in &self.runs[first..] {
            let end = run.end.min(range.end);
            slice.push_safe(run.tone, &self.text[start..end]);
            if end == range.end {
                break;
            }
            start = end;
        }
        slice
    }

    /// At most `columns` wide, with a mark if there was more.
    pub fn cut(self, columns: usize) -> Self {
        let fits = text::head(&self.text, columns).len() == self.text.len();
        if fits {
            return self;
        }
        let length = text::head(&self.text, columns.saturating_sub(1)).len();
        let kept = self.slice(0..length);
        if columns == 0 { kept } else { kept.and(Tone::Dim, "…") }
    }

    /// Exactly `columns` wide.
    pub fn fit(self, columns: usize, align: Align) -> Self {
        let line = self.cut(columns);
        let padding = columns.saturating_sub(line.width());
        match align {
            Align::Left => line.spaces(padding),
            Align::Right => Self::default().spaces(padding).then(&line),
        }
    }

    pub fn trim_end(self) -> Self {
        let length = self.text.trim_end().len();
        if length < self.text.len() { self.slice(0..length) } else { self }
    }

    /// Broken at spaces where it can be. Lines after the first begin with `indent` spaces.
    pub fn wrap(&self, columns: usize, indent: usize) -> Vec<Self> {
        let mut lines = Vec::new();
        let mut start = 0;
        let mut margin = 0;
        loop {
            let end = start + first_line_length(&self.text[start..], columns - margin);
            lines.push(Self::default().spaces(margin).then(&self.slice(start..end)));
            // The space at a break belongs to neither line.
            start = if self.text[end..].starts_with(' ') { end + 1 } else { end };
            if start == self.text.len() {
                return lines;
            }
            margin = indent.min(columns / 2);
        }
    }
}

/// How many bytes of `text` go on one line. That is at least one character, so that wrapping ends.
fn first_line_length(text: &str, columns: usize) -> usize {
    let fitting = text::head(text, columns).len().max(text.ceil_char_boundary(1));
    if fitting == text.len() {
        return fitting;
    }
    // The space may be the first character that does not fit.
    let searched = &text[..text.ceil_char_boundary(fitting + 1)];
    match searched.rfind(' ') {
        // An earlier break would leave most of the line empty.
        Some(space) if space > fitting / 3 => space,
        _ => fitting,
    }
}

impl From<Token> for Tone {
    fn from(token: Token) -> Self {
        match token {
            Token::Key => Self::Key,
            Token::String => Self::String,
            Token::Number | Token::Literal => Self::Number,
            Token::Punctuation | Token::Space => Self::Plain,
        }
    }
}

impl From<ChangeTag> for Tone {
    fn from(tag: ChangeTag) -> Self {
        match tag {
            ChangeTag::Delete => Self::Error,
            ChangeTag::Insert => Self::Good,
            ChangeTag::Equal => Self::Plain,
        }
    }
}

/// The alternate form, `{:#}`, has a terminal's colour codes.
impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !out.alternate() {
            return out.write_str(&self.text);
        }
        for (tone, text) in self.spans() {
            // A style's alternate form resets it.
            let style = tone.style();
            write!(out, "{style}{text}{style:#}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tides() -> Line {
        Line::of(Tone::Error, "high tide ").and(Tone::Dim, "at 世界世界世界世界 pier")
    }

    #[test]
    fn wrapping_keeps_words_tones_and_width() {
        let wrapped = tides().wrap(12, 2);
        let texts: Vec<&str> = wrapped.iter().map(Line::text).collect();
        assert_eq!(texts, ["high tide at", "  世界世界世", "  界世界", "  pier"]);
        let spans: Vec<_> = wrapped[0].spans().filter(|(_, text)| !text.is_empty()).collect();
        assert_eq!(spans, [(Tone::Error, "high tide "), (Tone::Dim, "at")]);
    }

    #[test]
    fn an_empty_line_wraps_to_one_line() {
        assert_eq!(Line::default().wrap(12, 2).len(), 1);
    }

    #[test]
    fn a_line_that_does_not_fit_ends_in_a_mark() {
        assert_eq!(tides().fit(16, Align::Left).text(), "high tide at 世…");
    }
}
