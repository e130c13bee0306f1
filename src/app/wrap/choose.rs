//! From the names that the user gave to entries of configs.

use super::Direction;
use super::setup::Entry;
use crate::app::Workspace;
use crate::clients::Connection;
use crate::files::short_path;
use crate::text;
use anyhow::{Result, bail};
use indexmap::IndexSet;

/// The entries that are called `name`. Several are an error, unless the user asked for `all`.
pub fn by_name<'a>(
    workspace: &Workspace,
    entries: &[Entry<'a>],
    name: &str,
    direction: Direction,
    all: bool,
) -> Result<Vec<Entry<'a>>> {
    let mut named: Vec<_> = entries.iter().copied().filter(|entry| entry.server.name == name).collect();
    if direction == Direction::Unwrap && named.iter().any(Entry::is_wrapped) {
        named.retain(Entry::is_wrapped);
    }
    match named.as_slice() {
        [] => {
            let names: IndexSet<_> = entries.iter().map(|entry| &entry.server.name).collect();
            bail!("there is no server called {name}; there are {}", text::some_of(names, 20));
        }
        [only] => {
            if direction == Direction::Wrap
                && let Connection::Unsupported(obstacle) = only.server.connection
            {
                bail!("{name} cannot be wrapped: {}", obstacle.reason());
            }
        }
        several if !all => {
            for entry in several {
                let path = short_path(&entry.config.source.path);
                workspace.note(format_args!("  {}  (in {path})", distinguishing_flags(entry, several)));
            }
            bail!(
                "{} servers are called {name}; choose one as above, or all of them with --all",
                several.len()
            );
        }
        _ => {}
    }
    Ok(named)
}

/// The fewest flags that tell one server from the others of its name.
fn distinguishing_flags(entry: &Entry<'_>, namesakes: &[Entry<'_>]) -> String {
    let scope = &entry.server.scope;
    let path = entry.config.source.path.to_string_lossy();
    let of_client: Vec<_> =
        namesakes.iter().filter(|other| other.client_name() == entry.client_name()).collect();
    let in_scope = of_client.iter().filter(|other| other.server.scope == *scope).count();

    let mut flags = Vec::new();
    if let Some(client) = entry.client_name() {
        flags.extend(["--client", client]);
    }
    if in_scope > 1 {
        flags.extend(["--config", &path]);
    }
    if of_client.len() > 1 {
        flags.extend(["--scope", scope]);
    }
    shell_words::join(flags)
}
