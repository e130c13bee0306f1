//! What the list of servers and the report of changes both say.

use crate::app::wrap::{ConfigFile, Launch, Server, short_path};
use crate::cli::parse;

pub fn title(source: &ConfigFile) -> String {
    let path = short_path(&source.path);
    match source.client {
        Some(client) => format!("{}  {path}", client.title),
        None => path,
    }
}

/// What follows the name of a server that a user's file keeps under a project's folder.
pub fn folder(server: &Server) -> String {
    server.folder().map(|folder| format!(" in {}", short_path(folder))).unwrap_or_default()
}

/// Why the shim would refuse to start with the flags that this entry gives it.
pub fn refusal(launch: &Launch) -> Option<String> {
    if !launch.is_wrapped() {
        return None;
    }
    let error = parse::shim_line(&launch.words).err()?.to_string();
    Some(error.lines().next()?.trim_start_matches("error: ").to_owned())
}
