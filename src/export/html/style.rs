//! Tones as the classes of `page.css`.

use crate::view::{Line, Tone};
use maud::{Markup, html};

pub fn class(tone: Tone) -> String {
    format!("{tone:?}").to_lowercase()
}

/// The class of a line's first span.
pub fn line_class(line: &Line) -> String {
    let tone = line.spans().next().map_or(Tone::Plain, |(tone, _)| tone);
    class(tone)
}

pub fn styled(line: &Line) -> Markup {
    html! {
        @for (tone, text) in line.spans() {
            span class=(class(tone)) { (text) }
        }
    }
}

/// Shows what stands between backticks as code.
pub fn with_code_spans(sentence: &str) -> Markup {
    html! {
        @for (index, part) in sentence.split('`').enumerate() {
            @if index % 2 == 0 { (part) } @else { code { (part) } }
        }
    }
}
