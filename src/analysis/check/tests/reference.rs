//! Keeps `docs/rules.md` the same as the rules. `UPDATE_DOCS=1 cargo test` rewrites it.

use crate::analysis::check::Rule;
use crate::analysis::check::rules::TOPICS;
use crate::testing;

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
    testing::assert_page_is_current("docs/rules.md", &page());
}
