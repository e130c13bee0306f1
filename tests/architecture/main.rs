//! Checks the imports in `src/` against the table of modules in `docs/architecture.md`.

mod cycles;
mod dependencies;
mod modules;
mod table;
mod tests;

use modules::ReadFile;
use std::fs;
use table::Table;

#[test]
fn the_code_follows_the_table() {
    // Cargo runs a test in the root of its package.
    let document = fs::read_to_string("docs/architecture.md").unwrap();
    let violations = find_violations(&document, &|file| fs::read_to_string(file).ok());
    assert!(violations.is_empty(), "src/ departs from docs/architecture.md:\n{}", violations.join("\n"));
}

fn find_violations(document: &str, read_file: ReadFile) -> Vec<String> {
    let table = Table::parse(document);
    let modules = modules::load(read_file);
    let dependencies = dependencies::find(&modules);

    let mut violations = table.check_names(&modules);
    violations.extend(table.check_dependencies(&dependencies));
    violations.extend(cycles::check(&dependencies));
    violations.extend(dependencies::check_globs(&modules));
    violations
}
