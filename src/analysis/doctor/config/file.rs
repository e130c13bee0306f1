//! Mistakes of a whole file.

use super::mistake::{Harm, Mistake};
use crate::clients::{Config, ConfigFile};
use crate::files::short_path;
use crate::text;

/// `cause` has the line and the column, if it is the syntax that is wrong.
pub fn unparsed(file: &ConfigFile, cause: &str) -> Mistake {
    let path = short_path(&file.path);
    let client = file.client.map_or("The client", |client| client.title);
    let cause = cause.trim_end_matches('.');
    let message = format!("{client} cannot read {path}, so it starts none of the servers in it: {cause}.");
    let place = cause.split_once(':').filter(|(place, _)| place.starts_with("line "));
    let hint = if cause.contains("escape") { " Write each backslash of a path twice." } else { "" };
    let fix = match place {
        Some((place, _)) => format!("Correct {path} at or near {place}, and restart the client.{hint}"),
        None => format!("Make {path} a text file that you can read, and restart the client."),
    };
    Mistake::new("config-unreadable", Harm::Certain, message, fix)
}

pub fn of_file(config: &Config) -> Vec<Mistake> {
    let path = short_path(&config.source.path);
    let client = config.source.client.map_or("the client", |client| client.title);
    let own_key = config.source.server_keys()[0];
    let mut mistakes = Vec::from_iter(config.refusal().map(|cause| unparsed(&config.source, &cause)));

    for misplaced in config.misplaced() {
        let names = text::some_of(&misplaced.names, 5);
        let place = misplaced.key.map_or("at the top level".to_owned(), |key| format!("under `{key}`"));
        let message = format!(
            "{path} has {names} {place} ({}), where {client} does not look. It reads only `{own_key}`.",
            misplaced.position
        );
        let fix = format!("In {path}, put {names} under `{own_key}`.");
        mistakes.push(Mistake::new("config-wrong-key", Harm::Certain, message, fix));
    }
    if let Some((key, position)) = config.list_of_servers() {
        let message =
            format!("In {path}, `{key}` is a list ({position}), so {client} finds no server in it.");
        let fix = format!("Make `{key}` an object, with each server's name as a key.");
        mistakes.push(Mistake::new("config-wrong-key", Harm::Certain, message, fix));
    }
    for repeated in config.repeated() {
        let key = repeated.key;
        let message = format!(
            "{path} has `{key}` twice. The first, at {}, is shadowed by the second and has no effect.",
            repeated.position
        );
        let fix = format!("In {path}, merge the two `{key}`, or rename one.");
        mistakes.push(Mistake::new("entry-shadowed", Harm::Likely, message, fix));
    }
    mistakes
}
