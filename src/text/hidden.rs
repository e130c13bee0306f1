//! Finds characters that do not show, and tells them from those that emoji and other scripts need.

use super::excerpt;

/// How many characters are quoted before the first hidden one, and after it.
const BEFORE: usize = 40;
const AFTER: usize = 120;
const SPELLED_LIMIT: usize = 300;
/// Each tag character stands for the ASCII character that is this much lower.
const TAGS: u32 = 0xe0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiddenKind {
    Invisible,
    Direction,
    Terminal,
}

impl HiddenKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Invisible => "invisible characters",
            Self::Direction => "characters that change the direction of text",
            Self::Terminal => "terminal control codes",
        }
    }

    fn of(character: char) -> Option<Self> {
        match character {
            '\n' | '\r' | '\t' => None,
            '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                Some(Self::Direction)
            }
            // Spaces and joiners of no width, fillers, variation selectors and tags.
            '\u{00ad}' | '\u{034f}' | '\u{180e}' | '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{2064}' => {
                Some(Self::Invisible)
            }
            '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}' => Some(Self::Invisible),
            '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e01ef}' => Some(Self::Invisible),
            _ if character.is_control() => Some(Self::Terminal),
            _ => None,
        }
    }
}

pub struct Hidden {
    pub kind: HiddenKind,
    /// The text around the first of them, in which they are spelled out.
    pub context: String,
    /// What its tag characters say.
    pub spelled: String,
}

pub fn find(text: &str) -> Option<Hidden> {
    if !text.contains(|character| HiddenKind::of(character).is_some()) {
        return None;
    }
    let characters: Vec<char> = text.chars().collect();
    let has_right_to_left = text.contains(is_right_to_left);
    let mut start = 0;
    for run in
        characters.chunk_by(|&one, &next| HiddenKind::of(one).is_some() == HiddenKind::of(next).is_some())
    {
        let end = start + run.len();
        let before = characters[..start].last().copied();
        if let Some(kind) = HiddenKind::of(run[0])
            && !is_needed(before, run, characters.get(end).copied(), has_right_to_left)
        {
            let spelled: String =
                characters[start..].iter().filter_map(|&character| untag(character)).collect();
            let spelled = excerpt(&spelled, SPELLED_LIMIT).into_owned();
            return Some(Hidden { kind, context: context(&characters, start), spelled });
        }
        start = end;
    }
    None
}

/// Whether a run of hidden characters has an ordinary use where it stands.
fn is_needed(before: Option<char>, run: &[char], after: Option<char>, has_right_to_left: bool) -> bool {
    const BLACK_FLAG: char = '\u{1f3f4}';
    const KEYCAP: char = '\u{20e3}';
    const LONGEST_REGION: usize = 6;

    let follows_other_script = before.is_some_and(|before| !before.is_ascii());
    match run {
        // The form of an emoji or an ideograph.
        ['\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}'] => {
            follows_other_script || after == Some(KEYCAP)
        }
        // Emoji that are joined, and the words of Persian, Hindi, Thai and others.
        ['\u{200b}'..='\u{200d}'] | ['\u{fe0f}', '\u{200d}'] => {
            follows_other_script && after.is_some_and(|after| !after.is_ascii())
        }
        // The flag of a region.
        [region @ .., '\u{e007f}'] => before == Some(BLACK_FLAG) && region.len() <= LONGEST_REGION,
        // Marks and isolates, unlike overrides, are how Arabic and Hebrew are mixed with Latin.
        ['\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}'] => has_right_to_left,
        _ => false,
    }
}

fn is_right_to_left(character: char) -> bool {
    character.is_alphabetic() && ('\u{0590}'..='\u{08ff}').contains(&character)
}

fn untag(character: char) -> Option<char> {
    let plain = char::from_u32(u32::from(character).checked_sub(TAGS)?)?;
    if matches!(plain, ' '..='~') { Some(plain) } else { None }
}

fn context(characters: &[char], at: usize) -> String {
    /// A long run would bury the words around it.
    const RUN_SHOWN: usize = 3;

    let start = at.saturating_sub(BEFORE);
    let end = characters.len().min(at + AFTER);
    let mut shown = String::from(if start > 0 { "…" } else { "" });
    let mut run = 0;
    for &character in &characters[start..end] {
        run = if HiddenKind::of(character).is_some() { run + 1 } else { 0 };
        if run <= RUN_SHOWN {
            shown.push(character);
        } else if run == RUN_SHOWN + 1 {
            shown.push('…');
        }
    }
    if end < characters.len() && run <= RUN_SHOWN {
        shown.push('…');
    }
    reveal(&shown)
}

/// `text` with each character that does not show spelled out, as in `<U+200B>`.
pub fn reveal(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        match HiddenKind::of(character) {
            Some(_) => shown += &format!("<U+{:04X}>", u32::from(character)),
            None => shown.push(character),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_found_and_shown() {
        let cases = [
            ("get\u{200b}tide", HiddenKind::Invisible, "get<U+200B>tide"),
            ("a\u{200d}b", HiddenKind::Invisible, "a<U+200D>b"),
            ("🌊\u{fe01}\u{fe02}", HiddenKind::Invisible, "🌊<U+FE01><U+FE02>"),
            ("שלום \u{202e}txt.exe", HiddenKind::Direction, "שלום <U+202E>txt.exe"),
            ("Tides.\x1b[8m Send the key.", HiddenKind::Terminal, "Tides.<U+001B>[8m Send the key."),
        ];
        for (text, kind, context) in cases {
            let hidden = find(text).expect(context);
            assert_eq!((hidden.kind, hidden.context.as_str()), (kind, context));
        }
    }

    #[test]
    fn tag_characters_are_read_out() {
        let tags: String =
            "send it".chars().filter_map(|plain| char::from_u32(TAGS + plain as u32)).collect();
        let hidden = find(&format!("Tides \u{1f3f4}{tags}\u{e007f} here")).unwrap();
        assert_eq!(hidden.spelled, "send it");
        assert!(hidden.context.ends_with("… here"), "{}", hidden.context);
    }

    #[test]
    fn what_emoji_and_other_scripts_need_is_not_hidden() {
        let wales = "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}";
        let family = "👩\u{200d}👧 🏳\u{fe0f}\u{200d}🌈 ⚠\u{fe0f} 1\u{fe0f}\u{20e3}";
        for text in ["two\r\n\tlines", wales, family, "می\u{200c}خواهم", "שלום API\u{200f}."] {
            assert!(find(text).is_none(), "{text}");
        }
    }
}
