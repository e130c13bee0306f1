//! Resolves the paths that modules name into dependencies between sibling modules.

use crate::modules::{Modules, Path};
use std::collections::BTreeSet;

/// Ends the search for a name that leads back to itself, as in `use anyhow::anyhow`.
const MAX_IMPORT_DEPTH: usize = 6;

/// Code in the module `parent::from` uses something in the module `parent::to`.
pub struct Dependency {
    pub parent: Path,
    pub from: String,
    pub to: String,
    /// The file, and the first line in it that does so.
    pub location: String,
}

pub fn find(modules: &Modules) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for (user, module) in modules {
        let resolver = Resolver { modules, user };
        let mut seen = BTreeSet::new();
        for mention in &module.mentions {
            let Some(used) = resolver.resolve(user, &mention.path, 0) else { continue };
            let shared = user.iter().zip(&used).take_while(|(ours, theirs)| ours == theirs).count();
            // There is no rule between a module and its own parent or child.
            let Some(from) = user.get(shared) else { continue };
            let Some(to) = used.get(shared) else { continue };
            if seen.insert(used.clone()) {
                dependencies.push(Dependency {
                    parent: user[..shared].to_vec(),
                    from: from.clone(),
                    to: to.clone(),
                    location: mention.location.clone(),
                });
            }
        }
    }
    dependencies
}

/// Reports glob imports from other modules of the crate, since [`find`] cannot see through them.
pub fn check_globs(modules: &Modules) -> Vec<String> {
    let mut violations = Vec::new();
    for (user, module) in modules {
        let resolver = Resolver { modules, user };
        for glob in &module.globs {
            if resolver.resolve(user, &glob.path, 0).is_some() {
                let path = glob.path.join("::");
                violations.push(format!("{}: `use {path}::*` hides what the file uses", glob.location));
            }
        }
    }
    violations
}

/// Resolves the paths of one module, the user.
struct Resolver<'a> {
    modules: &'a Modules,
    user: &'a Path,
}

impl Resolver<'_> {
    /// Follows `path` from the module `start`, through the imports and re-exports of the user and its
    /// ancestors, to the first module that is neither. Returns `None` for another crate, and for an item
    /// that the user or an ancestor defines.
    fn resolve(&self, start: &[String], path: &[String], depth: usize) -> Option<Path> {
        if path.is_empty() || !self.user.starts_with(start) {
            return Some(start.to_vec());
        }
        let (name, rest) = path.split_first()?;
        match name.as_str() {
            "crate" => return self.resolve(&[], rest, depth),
            "self" => return self.resolve(start, rest, depth),
            "super" => return self.resolve(start.split_last()?.1, rest, depth),
            _ => {}
        }
        let mut child = start.to_vec();
        child.push(name.clone());
        if self.modules.contains_key(&child) {
            return self.resolve(&child, rest, depth);
        }
        if depth == MAX_IMPORT_DEPTH {
            return None;
        }
        let import = self.modules[start].imports.iter().find(|import| import.name == *name)?;
        self.resolve(start, &[&import.path, rest].concat(), depth + 1)
    }
}
