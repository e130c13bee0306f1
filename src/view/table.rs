//! Rows of cells, lined up in columns.

use super::{Align, Line, Tone};

/// The spaces between two columns.
const GUTTER: usize = 2;
/// No column is narrowed to less than this.
const MINIMUM_COLUMN_WIDTH: usize = 12;

/// When a table is too wide, its widest columns of text are narrowed.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<Line>>,
}

impl Table {
    /// A title that begins with `>` stands over a column of numbers, which is aligned right. If all
    /// titles are empty, the table has no header.
    pub fn new<'a>(titles: impl IntoIterator<Item = &'a str>) -> Self {
        let mut aligns = Vec::new();
        let mut header = Vec::new();
        for title in titles {
            let (align, title) = match title.strip_prefix('>') {
                Some(title) => (Align::Right, title),
                None => (Align::Left, title),
            };
            aligns.push(align);
            header.push(Line::of(Tone::Dim, title));
        }
        let has_header = header.iter().any(|title| !title.text().is_empty());
        let rows = if has_header { vec![header] } else { Vec::new() };
        Self { aligns, rows }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Line>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// One line for each row, none of them wider than `limit`.
    pub fn lines(self, limit: usize) -> Vec<Line> {
        let columns = self.columns(limit);
        let mut lines = Vec::new();
        for row in self.rows {
            let mut line = Line::default();
            for (cell, column) in row.into_iter().zip(&columns) {
                line = line.then(&cell.fit(column.width, column.align)).spaces(GUTTER);
            }
            lines.push(line.trim_end().cut(limit));
        }
        lines
    }

    fn columns(&self, limit: usize) -> Vec<Column> {
        let mut columns = Vec::new();
        for (index, &align) in self.aligns.iter().enumerate() {
            let cells = self.rows.iter().filter_map(|row| row.get(index));
            let widest = cells.map(Line::width).max().unwrap_or(0);
            columns.push(Column { align, width: widest.min(limit) });
        }
        while total_width(&columns) > limit {
            let text_columns = columns.iter_mut().filter(|column| column.align == Align::Left);
            match text_columns.max_by_key(|column| column.width) {
                Some(widest) if widest.width > MINIMUM_COLUMN_WIDTH => widest.width -= 1,
                _ => break,
            }
        }
        columns
    }
}

struct Column {
    align: Align,
    width: usize,
}

fn total_width(columns: &[Column]) -> usize {
    let cells: usize = columns.iter().map(|column| column.width).sum();
    cells + GUTTER * columns.len().saturating_sub(1)
}
