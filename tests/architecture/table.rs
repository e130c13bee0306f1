//! Reads the table of modules, and checks the top-level modules against it.

use crate::dependencies::Dependency;
use crate::modules::Modules;
use std::collections::{BTreeMap, BTreeSet};

pub struct Table {
    rows: BTreeMap<String, Row>,
}

struct Row {
    layer: u32,
    /// Empty if any module of a higher layer may use it.
    used_only_by: Vec<String>,
}

impl Table {
    pub fn parse(document: &str) -> Self {
        let section = document.lines().skip_while(|line| *line != "## Modules").skip(1);
        let section = section.take_while(|line| !line.starts_with("## "));
        let mut rows = BTreeMap::new();
        // The table opens with its headings and a rule.
        for line in section.filter(|line| line.starts_with('|')).skip(2) {
            let cells: Vec<&str> = line.split('|').map(str::trim).collect();
            let ["", layer, module, _job, users, ""] = cells[..] else {
                panic!("a row of the table does not have four cells: {line}");
            };
            let layer = layer.parse().expect("a layer is a number");
            let used_only_by = users.split_terminator(',').map(unquote).collect();
            let earlier = rows.insert(unquote(module), Row { layer, used_only_by });
            assert!(earlier.is_none(), "{module} has two rows in the table");
        }
        Table { rows }
    }

    /// Checks that the table and `src/` have the same modules.
    pub fn check_names(&self, modules: &Modules) -> Vec<String> {
        let top_level: BTreeSet<&String> = modules.keys().filter_map(|path| path.first()).collect();
        let mut violations = Vec::new();
        for name in &top_level {
            if !self.rows.contains_key(*name) {
                violations.push(format!("`{name}` is in src/, but not in the table"));
            }
        }
        for (name, row) in &self.rows {
            if !top_level.contains(name) {
                violations.push(format!("`{name}` is in the table, but not in src/"));
            }
            for user in row.used_only_by.iter().filter(|user| !self.rows.contains_key(*user)) {
                violations.push(format!("`{user}` is named as a user of `{name}`, but has no row"));
            }
        }
        violations
    }

    pub fn check_dependencies(&self, dependencies: &[Dependency]) -> Vec<String> {
        let top_level = dependencies.iter().filter(|dependency| dependency.parent.is_empty());
        top_level.filter_map(|dependency| self.violation(dependency)).collect()
    }

    fn violation(&self, dependency: &Dependency) -> Option<String> {
        let Dependency { from, to, location, .. } = dependency;
        let user = self.rows.get(from)?;
        let used = self.rows.get(to)?;
        if used.layer >= user.layer {
            return Some(format!(
                "{location}: `{from}` (layer {}) uses `{to}` (layer {}), which is not lower",
                user.layer, used.layer
            ));
        }
        if !used.used_only_by.is_empty() && !used.used_only_by.contains(from) {
            let allowed = used.used_only_by.join(", ");
            return Some(format!("{location}: `{from}` uses `{to}`, which is only for {allowed}"));
        }
        None
    }
}

fn unquote(name: &str) -> String {
    name.trim().trim_matches('`').to_owned()
}
