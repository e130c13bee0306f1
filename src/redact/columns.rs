//! Which cells of a table hold secrets, judging by its heading or by the cell beside them.

use super::names::{self, Strength};
use super::values;

/// A longer cell is no column's name.
const NAME_LIMIT: usize = 40;

#[derive(Default)]
pub struct Columns {
    /// For each column, how surely its name marks a secret.
    strengths: Vec<Option<Strength>>,
    /// In a table of settings, the column that has the value of the name before it.
    value_column: Option<usize>,
}

impl Columns {
    /// `None` unless each cell could be a column's name. A table's borders make empty cells.
    pub fn of_heading(cells: &[impl AsRef<str>]) -> Option<Self> {
        let mut columns = Self::default();
        for (index, cell) in cells.iter().enumerate() {
            let name = cell.as_ref().trim_matches(['*', '`']);
            if !could_be_name(name) {
                return None;
            }
            if names::fold(name).ends_with("value") || name.eq_ignore_ascii_case("setting") && index > 1 {
                columns.value_column = Some(index);
            }
            columns.strengths.push(names::strength(name));
        }
        Some(columns)
    }

    pub fn width(&self) -> usize {
        self.strengths.len()
    }

    /// The indices of the cells of a row that are secrets.
    pub fn secrets_in(&self, cells: &[impl AsRef<str>]) -> Vec<usize> {
        let cells: Vec<&str> = cells.iter().map(|cell| cell.as_ref().trim_matches(['*', '`'])).collect();
        let filled: Vec<usize> = (0..cells.len()).filter(|&index| !cells[index].is_empty()).collect();
        let value_column = if let [_, second] = filled[..] { Some(second) } else { self.value_column };

        let mut secrets = Vec::new();
        for (index, cell) in cells.iter().enumerate() {
            let mut strength = self.strengths.get(index).copied().flatten();
            if value_column == Some(index) && !values::is_prose(cell) && !is_sql_type(cell) {
                let names = cells[..index].iter().filter(|name| could_be_name(name));
                strength = strength.max(names.filter_map(|name| names::strength(name)).max());
            }
            if strength.is_some_and(|strength| values::is_secret(strength, cell)) {
                secrets.push(index);
            }
        }
        secrets
    }
}

fn could_be_name(cell: &str) -> bool {
    let is_name_part = |character: char| character.is_alphanumeric() || " _-.#".contains(character);
    cell.len() <= NAME_LIMIT
        && cell.chars().all(is_name_part)
        && !cell.starts_with(char::is_numeric)
        && !values::looks_like_password(cell)
}

fn is_sql_type(cell: &str) -> bool {
    let name = cell.split(['(', ' ']).next().unwrap_or(cell).to_lowercase();
    matches!(name.as_str(), "text" | "varchar" | "char" | "character" | "bytea" | "blob")
}
