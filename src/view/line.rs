//! One line of toned text.

use crate::json::{Token, tokens};
use crate::text;
use anstyle::{AnsiColor, Style};
use similar::ChangeTag;
use std::fmt;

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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    text: String,
    /// Each tone, and where in the text it ends.
    runs: Vec<(Tone, usize)>,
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

    /// A line of JSON, or a piece of one that begins between tokens.
    pub fn of_json(json: &str) -> Self {
        tokens(json).fold(Self::default(), |line, (token, text)| line.and(token.into(), text))
    }

    pub fn push(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.push_safe(tone, &text::safe(text.as_ref()));
    }

    fn push_safe(&mut self, tone: Tone, safe: &str) {
        self.text.push_str(safe);
        match self.runs.last_mut() {
            Some(last) if last.0 == tone || safe.is_empty() => last.1 = self.text.len(),
            _ => self.runs.push((tone, self.text.len())),
        }
    }

    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.push(tone, text);
        self
    }

    pub fn then(mut self, other: &Line) -> Self {
        other.spans().for_each(|(tone, text)| self.push_safe(tone, text));
        self
    }

    pub fn spaces(mut self, count: usize) -> Self {
        self.push_safe(Tone::Plain, &" ".repeat(count));
        self
    }

    pub fn spans(&self) -> impl Iterator<Item = (Tone, &str)> {
        let mut start = 0;
        self.runs.iter().map(move |&(tone, end)| (tone, &self.text[std::mem::replace(&mut start, end)..end]))
    }

    /// With its line end.
    pub fn write_to(&self, output: &mut impl std::io::Write, in_colour: bool) -> std::io::Result<()> {
        if in_colour { writeln!(output, "{self:#}") } else { writeln!(output, "{self}") }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn width(&self) -> usize {
        text::width(&self.text)
    }

    fn slice(&self, range: std::ops::Range<usize>) -> Self {
        let (mut slice, mut start) = (Self::default(), 0);
        for &(tone, end) in &self.runs {
            slice.push_safe(
                tone,
                &self.text[start.clamp(range.start, range.end)..end.clamp(range.start, range.end)],
            );
            start = end;
        }
        slice
    }

    /// At most `columns` wide, with a mark if there was more.
    pub fn cut(self, columns: usize) -> Self {
        if text::head(&self.text, columns).len() == self.text.len() {
            return self;
        }
        let kept = self.slice(0..text::head(&self.text, columns.saturating_sub(1)).len());
        if columns == 0 { kept } else { kept.and(Tone::Dim, "…") }
    }

    /// Exactly `columns` wide.
    pub fn fit(self, columns: usize, align: super::Align) -> Self {
        let line = self.cut(columns);
        let spare = columns.saturating_sub(line.width());
        match align {
            super::Align::Left => line.spaces(spare),
            super::Align::Right => Self::default().spaces(spare).then(&line),
        }
    }

    pub fn trim_end(self) -> Self {
        match self.text.trim_end().len() {
            length if length < self.text.len() => self.slice(0..length),
            _ => self,
        }
    }

    /// Broken at spaces where it can be. Lines after the first begin with `indent` spaces.
    pub fn wrap(&self, columns: usize, indent: usize) -> Vec<Self> {
        let (mut lines, mut start) = (Vec::new(), 0);
        let indent = indent.min(columns / 2);
        while start < self.text.len() || lines.is_empty() {
            let (rest, margin) = (&self.text[start..], if lines.is_empty() { 0 } else { indent });
            let fitting = text::head(rest, columns - margin).len().max(rest.ceil_char_boundary(1));
            let at_space =
                || rest[..rest.ceil_char_boundary(fitting + 1)].rfind(' ').filter(|&at| at > fitting / 3);
            let length = if fitting < rest.len() { at_space().unwrap_or(fitting) } else { rest.len() };
            lines.push(Self::default().spaces(margin).then(&self.slice(start..start + length)));
            start += length + usize::from(rest[length..].starts_with(' '));
        }
        lines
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
        self.spans().try_for_each(|(tone, text)| write!(out, "{0}{text}{0:#}", tone.style()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_words_tones_and_width() {
        let line = Line::of(Tone::Error, "high tide ").and(Tone::Dim, "at 世界世界世界世界 pier");
        let wrapped = line.wrap(12, 2);
        assert_eq!(
            wrapped.iter().map(Line::text).collect::<Vec<_>>(),
            ["high tide at", "  世界世界世", "  界世界", "  pier"]
        );
        assert_eq!(
            wrapped[0].spans().filter(|span| !span.1.is_empty()).collect::<Vec<_>>(),
            [(Tone::Error, "high tide "), (Tone::Dim, "at")]
        );
        assert_eq!(line.fit(16, crate::view::Align::Left).text(), "high tide at 世…");
    }
}
