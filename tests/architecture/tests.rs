//! Runs the checker on made-up trees, to show that it can fail.

use crate::find_violations;

use std::collections::BTreeMap;

const DOCUMENT: &str = "\
## Modules

| Layer | Module | Job | Used only by |
|---|---|---|---|
| 1 | `low` | anything | |
| 1 | `guarded` | anything | `mid`, `peer` |
| 2 | `mid` | anything | |
| 2 | `peer` | anything | |
| 3 | `top` | anything | |

## Another section

| 4 | `other` | not a module | |
";

const BASE_TREE: [(&str, &str); 2] = [
    ("lib.rs", "mod low; mod guarded; mod mid; mod peer; mod top; pub use top::reexported;"),
    ("mid/mod.rs", "mod a; mod b; mod c;"),
];

/// Checks a tree that has each module of the table, with these files put in.
fn check(files: &[(&str, &str)]) -> Vec<String> {
    check_against(DOCUMENT, files)
}

fn check_against(document: &str, files: &[(&str, &str)]) -> Vec<String> {
    let mut tree = BTreeMap::from(BASE_TREE);
    tree.extend(files.iter().copied());
    find_violations(document, &|file| {
        let text = tree.get(file.strip_prefix("src/")?)?;
        Some(text.to_string())
    })
}

#[track_caller]
fn assert_passes(files: &[(&str, &str)]) {
    assert_eq!(check(files), [""; 0], "{files:?}");
}

#[track_caller]
fn assert_cycle(files: &[(&str, &str)], expected: &str) {
    let violations = check(files);
    let headlines: Vec<_> = violations.iter().filter_map(|text| text.lines().next()).collect();
    assert_eq!(headlines, [expected], "{files:?}");
}

#[test]
fn a_module_may_use_only_lower_layers() {
    assert_passes(&[("top.rs", "use crate::{low::A, mid::B};")]);
    assert_eq!(
        check(&[("mid/a.rs", "use crate::{\n    peer::A,\n    top::B,\n};")]),
        [
            "src/mid/a.rs:2: `mid` (layer 2) uses `peer` (layer 2), which is not lower",
            "src/mid/a.rs:3: `mid` (layer 2) uses `top` (layer 3), which is not lower",
        ]
    );
}

#[test]
fn the_last_column_limits_the_users() {
    assert_passes(&[("peer.rs", "use crate::guarded::A;")]);
    assert_eq!(
        check(&[("top.rs", "use crate::guarded::A;")]),
        ["src/top.rs:1: `top` uses `guarded`, which is only for mid, peer"]
    );
}

#[test]
fn the_table_and_the_tree_have_the_same_modules() {
    assert_passes(&[]);
    assert_eq!(
        check_against(&DOCUMENT.replace("| `peer` |", "| `renamed` |"), &[]),
        [
            "`peer` is in src/, but not in the table",
            "`peer` is named as a user of `guarded`, but has no row",
            "`renamed` is in the table, but not in src/",
        ]
    );
}

#[test]
fn every_way_to_write_a_path_is_seen() {
    let sources = [
        "use crate::{low::{self, a::{B as C, D}}, top::{e::F}};",
        "use crate::top as renamed;",
        "pub(crate) use crate::top::{self};",
        "#[arg(value_parser = crate::top::parse)] struct S;",
        "fn f() { m!(S { field: crate::top::A }) }",
        "use super::super::top::A;",
        "use crate::reexported;",
        "use crate as root; fn f() { root::top::g() }",
        "fn f() -> Vec<crate::top::A> {}",
        "fn f() { println!(\"{}\", crate::top::g()); }",
        "macro_rules! m { () => { $crate::top::g() }; }",
        "mod inline { use super::super::super::top::A; }",
        "#[cfg(not(test))] use crate::top::A;",
        "#[cfg(any(test, unix))] use crate::top::A;",
        "#[cfg(test)] mod tests { fn f() { g('{') } } use crate::top::A;",
        "#[cfg(test)] use a::{b, c}; use crate::top::A;",
        "struct S { #[cfg(test)] a: u8, b: crate::top::A }",
    ];
    for source in sources {
        assert_eq!(
            check(&[("mid/a.rs", source)]),
            ["src/mid/a.rs:1: `mid` (layer 2) uses `top` (layer 3), which is not lower"],
            "{source}"
        );
    }
}

#[test]
fn comments_strings_and_tests_are_exempt() {
    let sources = [
        "/// See [`crate::top::A`].\nstruct S;",
        "#[cfg(any(test, fuzzing))] use crate::top::A;",
        "impl S { #[cfg(test)] fn f() { crate::top::g() } }",
        r#"const A: &str = "\" crate::top::A";"#,
        "#[cfg(test)] use crate::top::A;",
        "#[cfg(all(unix, test))] mod checks { use crate::top::A; }",
        "#[cfg(test)] impl<A, B> From<crate::top::A> for S<A, B> {}",
        "#[test] #[ignore] fn f() { crate::top::g() }",
        "use anyhow::anyhow; use other::top; fn f() { anyhow!(top::g()) }",
    ];
    for source in sources {
        assert_passes(&[("mid/a.rs", source)]);
    }
    assert_passes(&[("mid/mod.rs", "#[cfg(test)] mod a;"), ("mid/a.rs", "use crate::top::A;")]);
}

#[test]
fn a_cycle_is_printed_with_each_of_its_steps() {
    let files = [
        ("mid/a.rs", "use super::b::B;"),
        ("mid/b.rs", "\nuse crate::mid::c;"),
        ("mid/c.rs", "fn f() { super::a::g() }"),
    ];
    let expected = "cycle in `mid`: a -> b -> c -> a
    src/mid/a.rs:1: `a` uses `b`
    src/mid/b.rs:2: `b` uses `c`
    src/mid/c.rs:1: `c` uses `a`";
    assert_eq!(check(&files), [expected]);
    assert_passes(&files[..2]);
}

#[test]
fn cycles_are_found_between_folders_and_at_any_depth() {
    assert_cycle(
        &[
            ("mid/a.rs", "use super::b::B;"),
            ("mid/b/mod.rs", "mod c;"),
            ("mid/b/c.rs", "use super::super::a::A;"),
        ],
        "cycle in `mid`: a -> b -> a",
    );
    assert_cycle(
        &[
            ("mid/a.rs", "mod b; mod c;"),
            ("mid/a/b.rs", "use super::c::C;"),
            ("mid/a/c.rs", "use super::b::B;"),
        ],
        "cycle in `mid::a`: b -> c -> b",
    );
}

#[test]
fn a_name_from_the_parent_leads_to_the_child_that_defines_it() {
    let cases = [
        ("mod a; mod b; pub use b::B;", "use super::B;"),
        ("mod a; mod b; use self::b::{B as Renamed};", "use crate::mid::Renamed;"),
        ("mod a; mod b; pub use b::B;", "use crate::mid; fn f(value: mid::B) {}"),
    ];
    for (parent, child) in cases {
        let files = [("mid/mod.rs", parent), ("mid/a.rs", child), ("mid/b.rs", "use super::a::A;")];
        assert_cycle(&files, "cycle in `mid`: a -> b -> a");
    }
}

#[test]
fn the_files_of_every_platform_are_read() {
    let files = [
        ("mid/mod.rs", r#"mod a; #[cfg_attr(windows, path = "windows.rs")] mod system;"#),
        ("mid/a.rs", "use super::system::B;"),
        ("mid/windows.rs", "use super::a::A;"),
    ];
    assert_cycle(&files, "cycle in `mid`: a -> system -> a");
}

#[test]
fn a_glob_import_from_the_crate_is_reported() {
    assert_eq!(
        check(&[("mid/a.rs", "use super::*;")]),
        ["src/mid/a.rs:1: `use super::*` hides what the file uses"]
    );
    assert_passes(&[("mid/a.rs", "use other::prelude::*; enum Kind {} use Kind::*;")]);
}

#[test]
fn a_parent_and_its_children_make_no_cycle() {
    assert_passes(&[
        ("mid/mod.rs", "mod a; mod b; pub use a::A; pub struct Shared(a::A, b::B);"),
        ("mid/a.rs", "use super::Shared; pub struct A;"),
        ("mid/b.rs", "use super::{A, Shared}; pub struct B;"),
    ]);
}
