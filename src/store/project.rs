//! `.mcpsnoop.toml` in the working folder, which the Go mcpsnoop reads too.
//!
//! Despite its name it is not TOML, but `key = value` lines with no escapes. The folder may be a
//! stranger's, so the file can add redaction but not remove any, and cannot write outside its folder.

use crate::files::encoding;
use crate::redact::{self, Rules};
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use regex::bytes::Regex;
use std::fs;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = ".mcpsnoop.toml";

const KEYS: &str = "label, trace-file, no-trace, redact-secrets, redact-key, redact-value and redact-path";
const SIZE_LIMIT: u64 = 64 << 10;
/// A short pattern can take megabytes once it is compiled.
const PATTERN_LIMIT: usize = 100;
/// How much of an unknown key an error quotes.
const KEY_EXCERPT_LEN: usize = 40;

#[derive(Default)]
pub struct ProjectFile {
    pub label: Option<String>,
    /// As it is written, so it may lead anywhere.
    pub trace_file: Option<PathBuf>,
    pub no_trace: bool,
    pub rules: Rules,
}

impl ProjectFile {
    /// Returns the defaults if the folder has no such file.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        // A broken link is an error, since the file behind it may have held rules.
        if !path.exists() && !path.is_symlink() {
            return Ok(Self::default());
        }
        Self::read(&path).with_context(|| path.display().to_string())
    }

    fn read(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path)?;
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(metadata.len() <= SIZE_LIMIT, "it is larger than {} KiB", SIZE_LIMIT >> 10);
        Self::parse(&encoding::read(path)?)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut file = Self::default();
        for (index, line) in text.lines().enumerate() {
            file.add_line(line.trim()).with_context(|| format!("line {}", index + 1))?;
        }
        Ok(file)
    }

    fn add_line(&mut self, line: &str) -> Result<()> {
        // Lines that end in a lone CR would read as one, and the later ones would be lost.
        ensure!(!line.contains('\r'), "it has a carriage return inside it");
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let (key, written) = line.split_once('=').context("it is not `key = value`")?;
        let value = unquote(written.trim())?;
        match key.trim() {
            "no-trace" => self.no_trace = parse_boolean(value)?,
            "redact-secrets" => self.rules.secrets = parse_boolean(value)?,
            "label" | "trace-file" | "redact-key" | "redact-value" | "redact-path" if value.is_empty() => {}
            "label" => self.label = Some(value.to_owned()),
            "trace-file" => self.trace_file = Some(value.into()),
            "redact-key" => self.add_keys(value)?,
            "redact-value" => self.add_pattern(value)?,
            "redact-path" => self.rules.paths.push(value.parse::<redact::Path>()?.0),
            other => {
                let key = text::excerpt(other, KEY_EXCERPT_LEN);
                bail!("`{}` is no key; there are {KEYS}", text::safe(&key))
            }
        }
        Ok(())
    }

    fn add_keys(&mut self, list: &str) -> Result<()> {
        // Taken as part of a key, a comment would keep that from ever matching.
        ensure!(!list.contains(" #"), "a comment needs a line of its own");
        for key in list.split(',') {
            let key = key.trim().trim_matches(['"', '\'']);
            if !key.is_empty() {
                self.rules.keys.push(key.to_owned());
            }
        }
        Ok(())
    }

    fn add_pattern(&mut self, source: &str) -> Result<()> {
        ensure!(self.rules.values.len() < PATTERN_LIMIT, "there are more than {PATTERN_LIMIT} patterns");
        match Regex::new(source) {
            Ok(pattern) => self.rules.values.push(pattern),
            Err(error) => bail!("{}", text::last_line_of_error(&error.to_string())),
        }
        Ok(())
    }
}

/// What real TOML would allow is refused here, since as plain text it would be a rule that never matches.
fn unquote(written: &str) -> Result<&str> {
    for quote in ['"', '\''] {
        if let Some(rest) = written.strip_prefix(quote)
            && let Some(inner) = rest.strip_suffix(quote)
        {
            return Ok(inner);
        }
    }
    match toml_edit::Document::parse(format!("value = {written}")) {
        Ok(toml) if is_list_of_strings(&toml["value"]) => bail!("there are no lists; repeat the key"),
        _ if has_comment_after_quotes(written) => bail!("a comment needs a line of its own"),
        _ => Ok(written),
    }
}

fn is_list_of_strings(item: &toml_edit::Item) -> bool {
    item.as_array().is_some_and(|list| list.iter().all(toml_edit::Value::is_str))
}

fn has_comment_after_quotes(written: &str) -> bool {
    let Some(quote @ ('"' | '\'')) = written.chars().next() else { return false };
    let Some((_, after)) = written[1..].split_once(quote) else { return false };
    after.trim_start().starts_with('#')
}

fn parse_boolean(value: &str) -> Result<bool> {
    match value.to_lowercase().as_str() {
        "true" | "t" | "1" => Ok(true),
        "false" | "f" | "0" => Ok(false),
        _ => bail!("the value must be true or false"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(text: &str) -> String {
        format!("{:#}", ProjectFile::parse(text).err().unwrap())
    }

    #[test]
    fn values_are_literal_and_rules_add_up() {
        let text = r#"
            # a comment
            label = tides and more
            redact-secrets = T
            redact-key = "card, pin"
            redact-key=name
            redact-value = "\d+=#"
            redact-value = '\w{9}'
            redact-value = ["']x["']
            redact-value = [0-9]
            redact-value = "pin":\d+
            redact-value =
            redact-path = $.params.arguments.card
        "#;
        let file = ProjectFile::parse(text).unwrap();
        assert_eq!(file.label.as_deref(), Some("tides and more"));
        assert!(file.rules.secrets);
        assert_eq!(file.rules.keys, ["card", "pin", "name"]);
        let patterns: Vec<_> = file.rules.values.iter().map(Regex::as_str).collect();
        assert_eq!(patterns, [r"\d+=#", r"\w{9}", r#"["']x["']"#, "[0-9]", r#""pin":\d+"#]);
        assert_eq!(file.rules.paths.len(), 1);
    }

    #[test]
    fn a_line_that_would_not_do_what_it_seems_to_is_an_error() {
        for (line, cause) in [
            ("redact_key = pin", "`redact_key` is no key"),
            ("keep-value = .*", "`keep-value` is no key"),
            ("[redact]", "not `key = value`"),
            ("no-trace = yes", "true or false"),
            (r#"redact-key = ["pin", "card"]"#, "no lists"),
            (r#"redact-value = ['\d+']"#, "no lists"),
            ("redact-key = pin # the card's", "a comment"),
            (r#"redact-value = "\d+" # digits"#, "a comment"),
            ("redact-value = (", "unclosed group"),
            ("label = a\rredact-key = pin", "carriage return"),
        ] {
            let error = error_of(&format!("\n{line}"));
            assert!(error.starts_with("line 2: ") && error.contains(cause), "{error}");
        }
        assert!(error_of(&"redact-value = a\n".repeat(PATTERN_LIMIT + 1)).contains("more than 100"));
    }
}
