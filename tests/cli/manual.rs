//! Runs the manual's examples, and follows its links.
//!
//! Each page gets an empty home folder, in which its code blocks are taken in order:
//!
//! | Block | What happens |
//! |---|---|
//! | `console` | Each `$ command` runs, and must print the lines under it. A line of `…` stands for any lines. |
//! | `sh` | Each line runs, and must print no warning. |
//! | `shell` | These need a terminal, a client or a network, so only their flags are checked. |
//! | `LANGUAGE file=PATH` | The block is saved as that file. |
//!
//! A command must exit with 0, unless it ends in a comment such as `# exits 1`. One that ends in `&`
//! is a server, which runs until the end of its block.
//!
//! `UPDATE_DOCS=1 cargo test --test cli manual` rewrites the output that does not match.

mod links;
mod output;
mod shell;

use shell::Shell;
use similar::TextDiff;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

const FENCE: &str = "```";
const PROMPT: &str = "$ ";
/// The examples record real processes. On a busy machine, their frames can come in another order, or a
/// call can be reported as slow. A page that is out of date fails every attempt.
const ATTEMPTS: usize = 3;

struct Page {
    path: PathBuf,
    text: String,
}

fn pages() -> Vec<Page> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut paths = vec![root.join("README.md")];
    for entry in root.join("docs").read_dir().unwrap() {
        paths.push(entry.unwrap().path());
    }
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.into_iter().map(|path| Page { text: fs::read_to_string(&path).unwrap(), path }).collect()
}

#[test]
fn examples_print_what_the_pages_show() {
    let pages = pages();
    assert!(pages.iter().any(|page| page.text.contains("```console\n")));
    let update = env::var_os("UPDATE_DOCS").is_some();

    // The examples mostly wait for the demo, so the pages run side by side.
    let failures: Vec<String> = thread::scope(|scope| {
        let checks: Vec<_> = pages.iter().map(|page| scope.spawn(move || check_page(page, update))).collect();
        checks.into_iter().filter_map(|check| check.join().unwrap().err()).collect()
    });
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn check_page(page: &Page, update: bool) -> Result<(), String> {
    let mut result = run_page(&page.text);
    for _ in 1..ATTEMPTS {
        if result.as_ref() == Ok(&page.text) {
            break;
        }
        result = run_page(&page.text);
    }

    let path = page.path.display();
    let corrected = result.map_err(|failure| format!("{path}: {failure}"))?;
    if corrected == page.text {
        return Ok(());
    }
    if update {
        fs::write(&page.path, corrected).unwrap();
        return Ok(());
    }
    let diff = TextDiff::from_lines(&page.text, &corrected);
    Err(format!(
        "{path} is out of date. UPDATE_DOCS=1 rewrites it.\n{}",
        diff.unified_diff().header("the page", "the real output")
    ))
}

/// Runs a page's blocks, and returns the page with any wrong output corrected.
fn run_page(text: &str) -> Result<String, String> {
    let mut shell = Shell::new();
    let mut pieces: Vec<String> = text.split(FENCE).map(str::to_owned).collect();
    for block in pieces.iter_mut().skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').ok_or("a code block has no lines")?;
        if let Some((_, path)) = kind.split_once(" file=") {
            shell.save(path, body);
        } else if kind == "sh" {
            run_without_warnings(&mut shell, body)?;
        } else if kind == "shell" {
            check_flags(&mut shell, body)?;
        } else if kind == "console" {
            *block = format!("console\n{}", run_transcript(&mut shell, body)?);
        }
        shell.stop_servers();
    }
    Ok(pieces.join(FENCE))
}

fn run_transcript(shell: &mut Shell, transcript: &str) -> Result<String, String> {
    let lines: Vec<&str> = transcript.lines().collect();
    let mut corrected = String::new();
    for example in lines.chunk_by(|_, next| !next.starts_with(PROMPT)) {
        let command = example[0].strip_prefix(PROMPT).ok_or("a console block must start with a command")?;
        let printed = shell.run(command)?;
        corrected += &format!("{PROMPT}{command}\n");
        for line in output::correct(&example[1..], &printed) {
            corrected += &format!("{line}\n");
        }
    }
    Ok(corrected)
}

fn run_without_warnings(shell: &mut Shell, commands: &str) -> Result<(), String> {
    for command in commands.lines() {
        let printed = shell.run(command)?;
        if printed.contains("mcpsnoop: warning") {
            return Err(format!("`{command}` warns:\n{printed}"));
        }
    }
    Ok(())
}

/// Asking for help runs nothing, but still rejects an unknown flag before it.
fn check_flags(shell: &mut Shell, commands: &str) -> Result<(), String> {
    for command in commands.lines().filter(|command| command.starts_with("mcpsnoop ")) {
        let without_comment = command.split('#').next().unwrap();
        let without_server = without_comment.split(" -- ").next().unwrap();
        shell.run(&format!("{without_server} --help"))?;
    }
    Ok(())
}

#[test]
fn wrong_output_is_corrected() {
    let page = "Text.\n```console\n$ echo one\none\n$ echo two\nthree\n```\n";
    assert_eq!(run_page(page), Ok(page.replace("three", "two")));
}

#[test]
fn an_unexpected_exit_status_or_flag_fails_the_page() {
    assert!(run_page("```console\n$ false # exits 1\n```").is_ok());
    assert!(run_page("```console\n$ false\n```").is_err());
    assert!(run_page("```sh\ntrue # exits 1\n```").is_err());
    assert!(run_page("```shell\nmcpsnoop ls --no-such-flag\n```").is_err());
}
