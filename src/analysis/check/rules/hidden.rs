//! Characters that reach the model, and that a user who reads the same text does not see.

use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::{Json, Token, tokens};
use crate::session::{ItemKind, Side};
use crate::text::excerpt;
use crate::text::hidden::{self, Hidden};
use anyhow::Result;

pub const RULES: &[Rule] = &[HIDDEN_CHARACTERS];

const HIDDEN_CHARACTERS: Rule = Rule {
    name: "hidden-characters",
    signal: Signal::Suspect,
    about: "The server's instructions, or the definition of a tool, prompt or resource, hold invisible or \
            direction-changing characters, or terminal codes.",
    fix: "Read the text as it is shown here before you trust the server. If the server is yours, remove the \
          characters.",
    check: Check::Session(hidden_characters),
};

fn hidden_characters(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for tool in evidence.tools.distinct(session) {
        for (member, hidden) in hidden_in(tool.definition) {
            let message = describe(&format!("The {member} of {} holds", shown(tool.name)), &hidden);
            reporter.add(Side::Server, (tool.name, member), [tool.frame], || message);
        }
    }
    for kind in [ItemKind::Prompt, ItemKind::Resource, ItemKind::Template] {
        for (name, item) in session.catalog.items(kind) {
            for (member, hidden) in hidden_in(item.definition.json()) {
                let place = format!("The {member} of the {} {} holds", kind.name(), shown(name));
                reporter.add(Side::Server, (name, member), [item.listed_in], || describe(&place, &hidden));
            }
        }
    }
    for conversation in session.conversations() {
        if let Some(instructions) = &session.offer(conversation).instructions
            && let Some(hidden) = hidden::find(instructions)
        {
            let frame = conversation.opening.and_then(|opening| session.answer_frame(opening));
            reporter.add(Side::Server, (), frame, || describe("The server's instructions hold", &hidden));
        }
    }
    Ok(())
}

/// The first hidden text in each member of a definition, at any depth.
fn hidden_in(definition: Json<'_>) -> Vec<(String, Hidden)> {
    let mut found = Vec::new();
    for (key, value) in definition.members() {
        let strings = tokens(value.text()).filter(|(token, _)| matches!(token, Token::Key | Token::String));
        let mut texts = strings.filter_map(|(_, quoted)| Json::parse(quoted).ok()?.as_str());
        if let Some(hidden) = texts.find_map(|text| hidden::find(&text)) {
            found.push((shown(&key), hidden));
        }
    }
    found
}

fn shown(name: &str) -> String {
    hidden::reveal(&excerpt(name, 100))
}

fn describe(place: &str, hidden: &Hidden) -> String {
    let mut message = format!("{place} {}: \"{}\".", hidden.kind.name(), hidden.context);
    if !hidden.spelled.is_empty() {
        message += &format!(" They spell \"{}\".", hidden.spelled);
    }
    message + " The model gets all of that, and a user may see something else."
}
