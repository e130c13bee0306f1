//! Holds `docs/rules.md` to the rules. `UPDATE_DOCS=1 cargo test` writes it anew.

use super::rules::GROUPS;

#[test]
fn the_rule_reference_is_current() {
    let mut page = "# Rules\n\nWhat `mcpsnoop check` looks for. [Captures in CI](ci.md) explains the signals. This page is generated from\n`src/check/rules`.\n".to_owned();
    for (topic, rules) in GROUPS {
        page += &format!("\n## {topic}\n\n| Rule | Signal | Finds | Fix |\n|---|---|---|---|\n");
        page.extend(rules.iter().map(|rule| {
            format!("| `{}` | {} | {} | {} |\n", rule.name, rule.signal.name(), rule.about, rule.fix)
        }));
    }
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap().lines().eq(page.lines()), "run UPDATE_DOCS=1 cargo test");
}
