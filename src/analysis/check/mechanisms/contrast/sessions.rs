//! How a session that failed differs from one in which the same server worked.

use crate::analysis::check::mechanisms::profile::{Profile, Trouble};
use crate::analysis::toolset::ChangeKind;
use crate::launch;
use crate::text::{self, units};

const DIFFERENCES_SHOWN: usize = 3;

/// A sentence for a finding. `failed` are its sessions and `all` are those of its server, each oldest first.
pub fn of(failed: &[&Profile], all: &[&Profile]) -> Option<String> {
    let last = *failed.last()?;
    let mut sound = all.to_vec();
    sound.retain(|other| other.trouble == Trouble::None && other.went_as_far_as(last));
    if let Some(sentence) = worked_until(failed, &sound) {
        return Some(sentence);
    }
    let nearest = sound.iter().min_by_key(|other| (other.began - failed[0].began).abs())?;
    let differences = differences(failed[0], nearest);
    if differences.is_empty() {
        return None;
    }
    let differences = text::some_of(differences.iter().map(Difference::as_contrast), DIFFERENCES_SHOWN);
    Some(format!(" It worked in session {}, from which this one differs in {differences}.", nearest.id()))
}

/// `None` if the failure is over, if what fails was never seen to work, or if nothing is known to have
/// changed.
fn worked_until(failed: &[&Profile], sound: &[&Profile]) -> Option<String> {
    let last = *failed.last()?;
    let is_same_use = |other: &&&Profile| {
        let is_same_client = last.client_name.is_none() || last.client_name == other.client_name;
        // Two projects may each have a server of this name.
        let is_same_server =
            last.start.command == other.start.command || last.start.directory == other.start.directory;
        is_same_client && is_same_server && last.failing_tools().all(|tool| other.has_used(tool))
    };
    let sound = sound.iter().rfind(is_same_use)?;
    let first = failed.iter().find(|profile| profile.began > sound.began)?;
    if last.trouble == Trouble::Passing && last.failing_tools().all(|tool| last.has_used(tool)) {
        return None;
    }
    let differences = differences(first, sound);
    let changes: Vec<_> = differences.iter().take(DIFFERENCES_SHOWN).map(Difference::as_change).collect();
    if changes.is_empty() {
        return None;
    }
    Some(format!(
        " It worked until {}, when {}. The last good session is {}.",
        units::day_and_minute(first.began),
        changes.join(" and "),
        sound.id()
    ))
}

enum Difference {
    Value {
        aspect: &'static str,
        failed: String,
        sound: String,
    },
    /// As a clause, such as `search was removed`.
    Tool(String),
    /// The names of the variables that only the sound session had.
    Variables(String),
}

impl Difference {
    /// `the server's version (2.1 against 2.0)`.
    fn as_contrast(&self) -> String {
        match self {
            Self::Value { aspect, failed, sound } => format!("{aspect} ({failed} against {sound})"),
            Self::Tool(change) => format!("that {change}"),
            Self::Variables(names) => format!("lacking {names}"),
        }
    }

    /// `the server's version went from 2.0 to 2.1`.
    fn as_change(&self) -> String {
        match self {
            Self::Value { aspect, failed, sound } => format!("{aspect} went from {sound} to {failed}"),
            Self::Tool(change) => change.clone(),
            Self::Variables(names) => format!("its environment lost {names}"),
        }
    }
}

/// The most telling first.
fn differences(failed: &Profile, sound: &Profile) -> Vec<Difference> {
    let value = |aspect, read: &dyn Fn(&Profile) -> Option<String>| {
        let shown = |profile| read(profile).map(|value| text::excerpt(&value, 40).into_owned());
        if read(failed) == read(sound) {
            return None;
        }
        Some(Difference::Value { aspect, failed: shown(failed)?, sound: shown(sound)? })
    };
    let mut differences = Vec::new();
    differences.extend(value("the URL's path", &|profile| profile.path.clone()));
    differences.extend(value("the server's version", &|profile| profile.server_version.clone()));
    differences.extend(tool_differences(failed, sound));
    differences.extend(value("the client", &|profile| profile.client_name.clone()));
    if failed.client_name == sound.client_name {
        differences.extend(value("the client's version", &|profile| profile.client_version.clone()));
    }
    differences.extend(value("the revision", &|profile| profile.revision.clone()));
    let failed_words = words_only_in(failed, sound);
    let sound_words = words_only_in(sound, failed);
    if failed_words != sound_words {
        differences.push(Difference::Value {
            aspect: "the command",
            failed: failed_words,
            sound: sound_words,
        });
    }
    differences.extend(value("the working directory", &|profile| profile.start.directory.clone()));
    differences.extend(value("PATH", &|profile| profile.start.path.clone()));

    let mut lacking = sound.start.variables.clone();
    lacking.retain(|name| failed.start.variables.binary_search(name).is_err());
    if !lacking.is_empty() {
        differences.push(Difference::Variables(text::some_of(lacking, 3)));
    }
    differences
}

/// Only of the tools whose calls fail.
fn tool_differences(failed: &Profile, sound: &Profile) -> Vec<Difference> {
    let failing: Vec<_> = failed.failing_tools().collect();
    if failing.is_empty() {
        return Vec::new();
    }
    let mut changes = failed.tools.changes_since(&sound.tools);
    changes.retain(|change| change.kind != ChangeKind::Added && failing.contains(&&change.tool));
    changes.iter().map(|change| Difference::Tool(change.to_string())).collect()
}

/// Without their folders.
fn words_only_in(one: &Profile, other: &Profile) -> String {
    let own = one.start.command.iter().filter(|word| !other.start.command.contains(word));
    let words = shell_words::join(own.map(|word| launch::file_name(word)));
    format!("`{}`", text::excerpt(&words, 40))
}
