//! Why an entry has no sessions: it is turned off, another takes its place, or the client never starts it.

use super::config::{Harm, Mistake};
use super::entry::{Entry, Status};
use super::report::ENTRY_DISABLED;
use super::server::Server;
use super::setup::Setup;
use crate::clients::Launch;
use crate::files::short_path;
use crate::text::units;
use std::path::Path;

pub fn not_used(entry: &Entry<'_>) -> Option<Mistake> {
    match entry.status {
        Status::Disabled => {
            let message = "Marked as disabled, so the client does not start it.";
            Some(Mistake::new(
                ENTRY_DISABLED,
                Harm::None,
                message,
                "If you want its tools, turn it on again.",
            ))
        }
        Status::Shadowed(config, winner) => {
            // The same entry twice does no harm.
            let own = &entry.server;
            let is_same = own.connection.launch().map(|launch| &launch.words)
                == winner.connection.launch().map(|launch| &launch.words)
                && own.connection.url() == winner.connection.url()
                && own.options.variables == winner.options.variables;
            if is_same {
                return None;
            }
            let path = short_path(&config.source.path);
            let message = format!(
                "In this folder it is shadowed: the project's entry of the same name in {path} takes its \
                 place."
            );
            Some(Mistake::new(
                "entry-shadowed",
                Harm::None,
                message,
                "Remove or rename one of the two, or edit the one that counts.",
            ))
        }
        Status::Active | Status::Elsewhere => None,
    }
}

pub fn never_started(server: &Server<'_>, all: &[Server<'_>], setup: &Setup) -> Option<Mistake> {
    let entry = server.entry.filter(|entry| entry.is_active() && entry.is_wrapped())?;
    let launch = entry.launch()?;
    if !server.sessions.is_empty() || launch.words.iter().any(|word| word == "--no-trace") {
        return None;
    }
    let mistake =
        |message: String, fix: String| Some(Mistake::new("never-started", Harm::None, message, fix));
    if let Some(folder) = other_state_folder(launch, setup) {
        let message = format!("It records to {folder}, so none of its sessions are here.");
        return mistake(message, format!("Run `mcpsnoop doctor --home {}`.", shell_words::quote(folder)));
    }

    let client = entry.config.source.client.map_or("the client", |client| client.title);
    let mut message =
        format!("Wrapped, but never started: there is no session in the last {}.", units::age(setup.since));
    if !setup.unchecked.is_empty() {
        message += " One of the captures that cannot be read may be its own.";
    }
    let is_in_file =
        |other: &&Server<'_>| other.entry.is_some_and(|other| std::ptr::eq(other.config, entry.config));
    let mut neighbours = all.iter().filter(is_in_file).filter_map(|other| other.sessions.last());
    if neighbours.any(|session| session.began > entry.modified) {
        message += &format!(" Other servers of this file were started, so {client} has read it.");
        return mistake(message, format!("See in {client} whether the server is turned on and approved."));
    }
    let mut fix =
        format!("Quit {client} altogether and start it again, since it reads its config as it starts.");
    if entry.config.source.is_project {
        fix += " Start it in the project, and approve the project's servers.";
    }
    if entry.config.has_byte_order_mark() && entry.config.habits().is_desktop {
        fix += " If that does not help, save the file as UTF-8 without a byte order mark.";
    }
    mistake(message, fix)
}

fn other_state_folder<'a>(launch: &'a Launch, setup: &Setup) -> Option<&'a str> {
    launch.shim_flag("--home").filter(|&folder| Path::new(folder) != setup.state_folder)
}
