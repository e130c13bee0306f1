//! What the members of one JSON object say about each other, as in `{"name": "API_KEY", "value": …}`.

use super::finder::{Finder, Verdict};
use super::{names, random};

/// A token's text, and its offset in the JSON.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub start: usize,
}

/// The members may come in any order, so they are judged when the object closes.
#[derive(Default)]
pub struct Siblings<'a> {
    /// The member that names the object.
    pub name: Option<&'a str>,
    /// The verdict on that name, which holds for `value`.
    of_name: Option<Verdict>,
    /// The verdict on a form's field, which holds for `text` too.
    of_field: Option<Verdict>,
    value: Option<Word<'a>>,
    text: Option<Word<'a>>,
    /// It is an image or a sound.
    pub is_media: bool,
}

impl<'a> Siblings<'a> {
    /// `content` is the word without its quotes.
    pub fn add(&mut self, key: &str, word: Word<'a>, content: &'a str, finder: &mut Finder) {
        match key {
            "name" | "key" | "Name" | "Key" | "header" | "variable" | "ParameterKey" | "OptionName" => {
                self.name = Some(content);
                self.of_name = self.of_name.max(finder.judge_name(content));
                // A browser's tool names a field in the same way.
                self.of_name =
                    self.of_name.max(judge_field(content, finder).filter(|_| content.contains(' ')));
            }
            "element" | "selector" | "locator" | "label" | "field" | "placeholder" | "target" | "id" => {
                self.of_field = self.of_field.max(judge_field(content, finder));
            }
            "type" | "Type" | "mimeType" => {
                self.is_media |= random::is_media_type(content.as_bytes());
                if matches!(content, "password" | "SecureString") {
                    self.of_field = judge_field("password", finder);
                }
            }
            "value" | "Value" | "ParameterValue" => self.value = Some(word),
            "text" | "input" | "keys" => self.text = Some(word),
            _ => {}
        }
    }

    /// The values that another member has said something about.
    pub fn judged(&self) -> impl Iterator<Item = (Word<'a>, Verdict)> + use<'a> {
        let value = self.value.zip(self.of_name.max(self.of_field));
        let text = self.text.zip(self.of_field);
        value.into_iter().chain(text)
    }
}

fn judge_field(description: &str, finder: &Finder) -> Option<Verdict> {
    /// A longer text describes more than a field.
    const DESCRIPTION_LIMIT: usize = 200;

    if !finder.rules.secrets || description.len() > DESCRIPTION_LIMIT {
        return None;
    }
    names::strength_of_field(description).map(Verdict::Secret)
}
