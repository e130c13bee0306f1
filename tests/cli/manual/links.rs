//! Checks that each link within the repository leads to a file, and to a heading in it.

use super::{FENCE, pages};
use regex::Regex;
use std::fs;

#[test]
fn links_lead_to_files_and_headings() {
    let link = Regex::new(r"\]\(([^)]+)\)").unwrap();
    let mut broken = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&page.text) {
            let target = &found[1];
            if target.contains("://") {
                continue;
            }
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name("").join(file) };
            let exists = match fs::read(path) {
                Ok(bytes) => anchor.is_empty() || has_anchor(&String::from_utf8_lossy(&bytes), anchor),
                Err(_) => false,
            };
            if !exists {
                broken.push(format!("{}: {target}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

fn has_anchor(markdown: &str, anchor: &str) -> bool {
    let outside_code = markdown.split(FENCE).step_by(2);
    let mut headings = outside_code.flat_map(str::lines).filter(|line| line.starts_with('#'));
    headings.any(|heading| anchor_of(heading) == anchor)
}

/// As GitHub makes it: in lower case, with hyphens for spaces, and without other punctuation.
fn anchor_of(heading: &str) -> String {
    let mut anchor = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    anchor.retain(|character| character.is_alphanumeric() || matches!(character, '-' | '_'));
    anchor
}

#[test]
fn an_anchor_names_a_whole_heading() {
    let markdown = "## 2. What `check` can't find\n```sh\n# comment\n```\n";
    assert!(has_anchor(markdown, "2-what-check-cant-find"));
    assert!(!has_anchor(markdown, "2-what"));
    assert!(!has_anchor(markdown, "comment"));
}
