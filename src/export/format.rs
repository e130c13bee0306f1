//! The export formats, and the file names that imply them.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Calls and frames, for jq and DuckDB
    Json,
    /// Every frame in full, for reading
    Text,
    /// One page for someone without mcpsnoop
    Html,
    /// HAR 1.2, for a browser's network panel
    Har,
    /// OpenTelemetry spans
    Otlp,
}

/// The first match wins, so `.otlp.json` comes before `.json`.
const SUFFIXES: [(&str, Format); 5] = [
    (".otlp.json", Format::Otlp),
    (".json", Format::Json),
    (".txt", Format::Text),
    (".html", Format::Html),
    (".har", Format::Har),
];

impl Format {
    pub fn of_path(path: &Path) -> Option<Self> {
        let name = path.to_string_lossy().to_lowercase();
        let (_, format) = SUFFIXES.into_iter().find(|(suffix, _)| name.ends_with(suffix))?;
        Some(format)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_file_name_chooses_the_format() {
        let cases = [
            ("out.json", Some(Format::Json)),
            ("out.otlp.json", Some(Format::Otlp)),
            ("out.txt", Some(Format::Text)),
            ("OUT.HTML", Some(Format::Html)),
            ("runs.json/out.har", Some(Format::Har)),
            ("out.mcpcap", None),
            ("json", None),
        ];
        for (name, expected) in cases {
            assert_eq!(Format::of_path(Path::new(name)), expected, "{name}");
        }
    }
}
