//! Keeps `docs/rules.md` the same as the rules. `UPDATE_DOCS=1 cargo test` rewrites it.

use crate::analysis::check::Rule;
use crate::analysis::check::rules::TOPICS;
use std::path::Path;
use std::{env, fs};

const INTRODUCTION: &str = "\
# Rules

What `mcpsnoop check` looks for. [The page on `check`](check.md#signals) explains the signals. Where a fix below names a \
                            command, the
finding gives that command in full, with your capture and frame. This page is generated from \
                            `src/analysis/check/rules`.
";

const TABLE_HEAD: &str = "| Rule | Signal | Finds | Fix |\n|---|---|---|---|\n";

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (topic, rules) in TOPICS {
        page += &format!("\n## {topic}\n\n{TABLE_HEAD}");
        for Rule { name, signal, about, fix, .. } in *rules {
            page += &format!("| `{name}` | {} | {about} | {fix} |\n", signal.name());
        }
    }
    page
}

#[test]
fn the_rule_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules.md");
    let page = page();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(page.lines()), "run UPDATE_DOCS=1 cargo test");
}
