//! Finds the home folders that a copy hides, since they hold the names of users.

use mcpcap::Start;
use regex::Regex;
use std::collections::BTreeSet;

/// A home folder of Linux, macOS or Windows, at the start of a path.
const HOME_PATTERN: &str = r#"(?:^|[=:; ])((?:/home|/Users)/[^/:\s"']+|/root\b|[A-Za-z]:\\Users\\[^\\;"]+)"#;
/// The most home folders that are taken from one capture.
const RECORDED_LIMIT: usize = 8;

/// Every spelling of this user's home folder, and of those that the capture was recorded under.
pub fn to_hide(start: &Start) -> Vec<String> {
    let mut homes = recorded_homes(start);
    if let Some(home) = own_home() {
        homes.push(home);
    }
    let spellings: BTreeSet<_> = homes.iter().flat_map(|home| spellings(home)).collect();
    spellings.into_iter().collect()
}

fn own_home() -> Option<String> {
    let home = std::env::home_dir()?;
    let is_filesystem_root = home.parent().is_none();
    if is_filesystem_root {
        return None;
    }
    Some(home.to_string_lossy().trim_end_matches(['/', '\\']).to_owned())
}

/// The home folders in the server's directory, `PATH` and command line.
fn recorded_homes(start: &Start) -> Vec<String> {
    let pattern = Regex::new(HOME_PATTERN).expect("the pattern is valid");
    let texts = start.directory.iter().chain(&start.path).chain(&start.command);
    texts
        .flat_map(|text| pattern.captures_iter(text))
        .map(|captures| captures[1].to_owned())
        // Homebrew installs itself here, and is no person.
        .filter(|home| !home.ends_with("/linuxbrew"))
        .take(RECORDED_LIMIT)
        .collect()
}

fn spellings(home: &str) -> [String; 4] {
    let with_slashes = home.replace('\\', "/");
    let in_file_uri = with_slashes.replace(' ', "%20");
    let in_json = home.replace('\\', r"\\");
    [home.to_owned(), with_slashes, in_file_uri, in_json]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn homes_in(argument: &str) -> Vec<String> {
        let mut start = Start::default();
        start.command = vec!["server".to_owned(), argument.to_owned()];
        recorded_homes(&start)
    }

    #[test]
    fn the_home_folders_of_each_system_are_recognised() {
        assert_eq!(homes_in("/home/kim/tides"), ["/home/kim"]);
        assert_eq!(homes_in("--config=/Users/kim/a.toml"), ["/Users/kim"]);
        assert_eq!(homes_in("/root/.local/bin:/home/lee/bin"), ["/root", "/home/lee"]);
        assert_eq!(homes_in(r"C:\Users\Kim Lee\tides"), [r"C:\Users\Kim Lee"]);
    }

    #[test]
    fn other_folders_are_left_alone() {
        for path in ["/srv/home/kim", "/rootfs/bin", "/home/linuxbrew/.linuxbrew/bin"] {
            assert!(homes_in(path).is_empty(), "{path}");
        }
    }

    #[test]
    fn a_windows_home_is_also_hidden_in_uris_and_json() {
        let mut start = Start::default();
        start.directory = Some(r"C:\Users\Kim Lee\tides".to_owned());
        let hidden = to_hide(&start);
        for spelling in ["C:/Users/Kim Lee", "C:/Users/Kim%20Lee", r"C:\\Users\\Kim Lee"] {
            assert!(hidden.contains(&spelling.to_owned()), "{spelling}");
        }
    }
}
