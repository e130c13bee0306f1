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
const QUOTES: [char; 2] = ['"', '\''];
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
        let key = key.trim();
        let (written, comment) = split_comment(written.trim());
        let value = unquote(written)?;
        let is_ambiguous = key == "redact-value" && !comment.is_empty() && value == written;
        ensure!(!is_ambiguous, "the pattern needs quotes, since ` #` could begin a comment or be part of it");
        match key {
            "no-trace" => self.no_trace = parse_boolean(value)?,
            "redact-secrets" => self.rules.secrets = parse_boolean(value)?,
            "label" | "trace-file" | "redact-key" | "redact-value" | "redact-path" if value.is_empty() => {}
            "label" => self.label = Some(value.to_owned()),
            "trace-file" => self.trace_file = Some(value.into()),
            "redact-key" => self.add_keys(value),
            "redact-value" => {
                ensure!(
                    self.rules.values.len() < PATTERN_LIMIT,
                    "there are more than {PATTERN_LIMIT} patterns"
                );
                self.add_both_readings(value, written)?;
            }
            "redact-path" => self.rules.paths.push(value.parse::<redact::Path>()?.0),
            other => {
                let key = text::excerpt(other, KEY_EXCERPT_LEN);
                bail!("`{}` is no key; there are {KEYS}", text::safe(&key))
            }
        }
        Ok(())
    }

    fn add_keys(&mut self, list: &str) {
        for key in list.split(',') {
            let key = key.trim().trim_matches(QUOTES);
            if !key.is_empty() {
                self.rules.keys.push(key.to_owned());
            }
        }
    }

    /// `"\\d"` is a backslash and a letter to the Go mcpsnoop, and a digit to anyone who writes TOML. Both
    /// readings apply, so that neither leaves a secret in.
    fn add_both_readings(&mut self, literal: &str, written: &str) -> Result<()> {
        let toml = written.parse::<toml_edit::Value>().ok();
        match toml.as_ref().and_then(toml_edit::Value::as_str) {
            Some(unescaped) if unescaped != literal => {
                // One of them need not be a pattern at all.
                let first = self.add_pattern(literal);
                first.or(self.add_pattern(unescaped))
            }
            _ => self.add_pattern(literal),
        }
    }

    fn add_pattern(&mut self, source: &str) -> Result<()> {
        match Regex::new(source) {
            Ok(pattern) => self.rules.values.push(pattern),
            Err(error) => bail!("{}", text::last_line_of_error(&error.to_string())),
        }
        Ok(())
    }
}

/// A comment follows a space, or the quote that closes the value.
fn split_comment(text: &str) -> (&str, &str) {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first));
    for (index, _) in text.match_indices('#') {
        let (before, comment) = text.split_at(index);
        let value = before.trim_end();
        let has_ended = match quote {
            Some(quote) => value.len() > 1 && value.ends_with(quote),
            None => value.len() < before.len(),
        };
        if has_ended {
            return (value, comment);
        }
    }
    (text, "")
}

/// What else TOML would allow is refused, since as plain text it would be a rule that never matches.
fn unquote(written: &str) -> Result<&str> {
    if let Ok(toml_edit::Value::Array(list)) = written.parse() {
        ensure!(!list.iter().all(toml_edit::Value::is_str), "there are no lists; repeat the key");
    }
    ensure!(!written.starts_with(r#"""""#) && !written.starts_with("'''"), "there are no triple quotes");
    for quote in QUOTES {
        if let Some(inner) = written.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            return Ok(inner);
        }
    }
    Ok(written)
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
            label = tides and more # mine
            redact-secrets = T  # yes
            redact-key = "card, pin"
            redact-key=name
            redact-value = "\d+=#" # the "pin"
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
    fn a_pattern_that_is_escaped_as_in_toml_matches_either_way() {
        for (written, secret) in [(r#""\\d{4}""#, "1234"), (r#""\\d{4}""#, r"\dddd"), (r#""\\(7""#, "(7")] {
            let file = ProjectFile::parse(&format!("redact-value = {written}")).unwrap();
            assert!(file.rules.values.iter().any(|pattern| pattern.is_match(secret.as_bytes())), "{secret}");
        }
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
            ("redact-value = '''pin'''", "triple quotes"),
            ("redact-value = pin # digits", "needs quotes"),
            ("redact-value = (", "unclosed group"),
            ("label = a\rredact-key = pin", "carriage return"),
        ] {
            let error = error_of(&format!("\n{line}"));
            assert!(error.starts_with("line 2: ") && error.contains(cause), "{error}");
        }
        assert!(error_of(&"redact-value = a\n".repeat(PATTERN_LIMIT + 1)).contains("more than 100"));
    }
}
