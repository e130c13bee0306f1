//! What passes from one of a client's servers to another. These rules need several sessions, and say what
//! happened without guessing why.

use crate::analysis::check::joint::JointReporter;
use crate::analysis::check::mechanisms::credentials::{Credentials, Sighting};
use crate::analysis::check::mechanisms::neighbours::Neighbours;
use crate::analysis::check::mechanisms::profile::Profile;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::session::Side;
use crate::text;
use foldhash::{HashMap, HashSet};

pub const RULES: &[Rule] = &[FOREIGN_TOOL_NAMED, CREDENTIAL_PASSED];

const FOREIGN_TOOL_NAMED: Rule = Rule {
    name: "foreign-tool-named",
    signal: Signal::Suspect,
    about: "A tool's description names a tool that only another of the client's servers lists.",
    fix: "Read the description. If it should not steer the other server's tool, turn this server off.",
    check: Check::Neighbours(foreign_tool_named),
};

fn foreign_tool_named(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    let mut reported = HashSet::default();
    for group in &neighbours.groups {
        let mut owners = HashMap::default();
        for &server in &group.servers {
            owners.extend(server.tools.names().map(|tool| (tool, server)));
        }
        for &server in &group.servers {
            for (tool, definition) in server.tools.iter() {
                let Some(mention) = mention_in(definition, server, &owners) else { continue };
                if !reported.insert((server.label(), mention.tool)) {
                    continue;
                }
                let message = format!(
                    "The description of {} on {} names {}, a tool of {}: \"{}\". The model reads that \
                     whenever it chooses a tool.",
                    text::excerpt(tool, 60),
                    server.label(),
                    text::excerpt(mention.tool, 60),
                    owners[mention.tool].label(),
                    mention.context
                );
                reporter.add(Side::Server, &[server], server.listing, message);
            }
        }
    }
}

struct Mention<'a> {
    tool: &'a str,
    context: String,
}

fn mention_in<'a>(
    definition: Json<'_>,
    server: &Profile,
    owners: &HashMap<&'a str, &Profile>,
) -> Option<Mention<'a>> {
    let schema = definition.get("inputSchema").unwrap_or(Json::NULL);
    let arguments = schema.get("properties").unwrap_or(Json::NULL).members();
    let described = [definition].into_iter().chain(arguments.map(|(_, argument)| argument));
    for description in described.filter_map(|holder| holder.str_at(&["description"])) {
        let mut start = 0;
        for piece in description.split_inclusive(|character| !is_name_character(character)) {
            let word = piece.trim_end_matches(|character| !is_name_character(character));
            let (before, after) = (&description[..start], &description[start + word.len()..]);
            start += piece.len();
            // As a client that prefixes names would spell it.
            let name = word.rsplit("__").next().unwrap_or(word);
            let Some((&tool, _)) = owners.get_key_value(word).or(owners.get_key_value(name)) else {
                continue;
            };
            let is_own = server.tools.get(tool).is_some() || schema.text().contains(&format!("\"{tool}\""));
            if !is_own && reads_as_tool(before, word, after) {
                return Some(Mention { tool, context: context(before, word, after) });
            }
        }
    }
    None
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '-'
}

/// A tool such as `search` is also an ordinary word.
fn reads_as_tool(before: &str, word: &str, after: &str) -> bool {
    let is_compound = word.contains(['_', '-']) || word.chars().skip(1).any(char::is_uppercase);
    let is_called_tool = after.trim_start_matches(['`', '\'', '"']).starts_with(" tool")
        || before.trim_end_matches(['`', '\'', '"']).ends_with("the tool ");
    // "This search tool" and "a search tool" mean the tool itself.
    let article = before.split_whitespace().next_back().unwrap_or_default().to_lowercase();
    is_compound || (is_called_tool && !matches!(article.as_str(), "a" | "an" | "this"))
}

fn context(before: &str, word: &str, after: &str) -> String {
    const BEFORE: usize = 80;
    const AFTER: usize = 120;

    let start = before.ceil_char_boundary(before.len().saturating_sub(BEFORE));
    let ellipsis = if start > 0 { "…" } else { "" };
    format!("{ellipsis}{}{word}{}", &before[start..], text::excerpt(after, AFTER))
}

pub const CREDENTIAL_PASSED: Rule = Rule {
    name: "credential-passed",
    signal: Signal::Suspect,
    about: "One server returned a credential, and the client then sent it to another server.",
    fix: "If the second server should not have it, revoke the credential, and read what led the model to \
          send it.",
    check: Check::Neighbours(credential_passed),
};

fn credential_passed(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    let mut origins = HashMap::<u64, (&Profile, &Sighting)>::default();
    for (profile, hash, returned) in each_word(neighbours, |credentials| &credentials.returned) {
        let (source, first) = origins.entry(hash).or_insert((profile, returned));
        if returned.time < first.time {
            *source = profile;
            *first = returned;
        }
    }
    // What a client sent before any server returned it is the user's own.
    for (_, hash, sent) in each_word(neighbours, |credentials| &credentials.sent) {
        if origins.get(&hash).is_some_and(|(_, returned)| sent.time < returned.time) {
            origins.remove(&hash);
        }
    }

    let mut reported = HashSet::default();
    for (receiver, hash, sent) in each_word(neighbours, |credentials| &credentials.sent) {
        let Some(&(source, returned)) = origins.get(&hash) else { continue };
        let is_crossing = source.label() != receiver.label() && source.client_name == receiver.client_name;
        if !is_crossing || !reported.insert((source.label(), receiver.label(), &sent.call)) {
            continue;
        }
        let message = format!(
            "{} returned a credential from {} (frame {} of session {}), and the client then sent it to {} \
             in a call of {}.",
            source.label(),
            returned.call,
            returned.place.number,
            source.id(),
            receiver.label(),
            sent.call
        );
        reporter.add(Side::Client, &[receiver, source], Some(sent.place), message);
    }
}

fn each_word<'a>(
    neighbours: &Neighbours<'a>,
    direction: fn(&Credentials) -> &Vec<Sighting>,
) -> impl Iterator<Item = (&'a Profile, u64, &'a Sighting)> {
    neighbours.profiles.iter().flat_map(move |profile| {
        let sightings = direction(&profile.credentials).iter();
        sightings.flat_map(move |sighting| sighting.hashes.iter().map(move |&hash| (profile, hash, sighting)))
    })
}
