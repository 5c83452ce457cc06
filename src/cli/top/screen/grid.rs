//! A table that fits any width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::style::{DIM, PLAIN, fitted, wrapped};
use crate::printable::one_line;

const GAP: usize = 2;
/// Text is cut down to this before any column is left out.
const NARROWEST_TEXT: usize = 24;

#[derive(Default)]
pub struct Grid {
    /// A heading that begins with `>` is over figures, which align to the right and are never cut.
    /// Columns give way from the right, and one with only empty cells is left out.
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    /// Shown if there are no rows.
    pub if_empty: String,
}

#[derive(Default)]
pub struct Row {
    cells: Vec<(String, Style)>,
    /// Shown whole, under the row.
    note: Option<String>,
}

impl Row {
    pub fn cell(self, text: impl AsRef<str>) -> Self {
        self.styled(text, PLAIN)
    }

    pub fn styled(mut self, text: impl AsRef<str>, style: Style) -> Self {
        self.cells.push((one_line(text.as_ref()), style));
        self
    }

    pub fn note(self, note: Option<String>) -> Self {
        Self { note, ..self }
    }
}

impl Grid {
    pub fn new(headings: &[&str], rows: impl Iterator<Item = Row>, if_empty: &str) -> Self {
        let headings = headings.iter().map(|&heading| heading.to_owned()).collect();
        Self { headings, rows: rows.collect(), if_empty: if_empty.into() }
    }

    /// The headings, and the lines under them.
    pub fn lines(&self, width: usize) -> (Line<'static>, Vec<Line<'static>>) {
        if self.rows.is_empty() {
            return (Line::default(), wrapped(&self.if_empty, 0, width, DIM));
        }
        let (columns, mut lines) = (self.columns(width), Vec::new());
        for row in &self.rows {
            lines.push(self.line(&columns, |column| (&row.cells[column].0, row.cells[column].1)));
            lines.extend(row.note.iter().flat_map(|note| wrapped(note, GAP, width, DIM)));
        }
        (self.line(&columns, |column| (self.headings[column].trim_start_matches('>'), DIM)), lines)
    }

    fn is_figures(&self, column: usize) -> bool {
        self.headings[column].starts_with('>')
    }

    /// The index and width of each column that is shown.
    fn columns(&self, width: usize) -> Vec<(usize, usize)> {
        let measure = |(column, heading): (usize, &String)| {
            let widest =
                self.rows.iter().map(|row| row.cells[column].0.width()).max().filter(|&it| it > 0)?;
            Some((column, widest.max(heading.trim_start_matches('>').width())))
        };
        let mut columns: Vec<_> = self.headings.iter().enumerate().filter_map(measure).collect();
        let cut = |(column, widest): (usize, usize), most: usize| {
            (column, if self.is_figures(column) { widest } else { widest.min(most) })
        };
        let fits = |columns: &[(usize, usize)], most: usize| {
            columns.iter().map(|&column| cut(column, most).1 + GAP).sum::<usize>() <= width + GAP
        };
        while columns.len() > 2 && !fits(&columns, NARROWEST_TEXT) {
            columns.pop();
        }
        let most = (1..=width).rev().find(|&most| fits(&columns, most)).unwrap_or(1);
        columns.into_iter().map(|column| cut(column, most)).collect()
    }

    fn line<'a>(
        &self,
        columns: &[(usize, usize)],
        cell: impl Fn(usize) -> (&'a str, Style),
    ) -> Line<'static> {
        let spans = columns.iter().flat_map(|&(column, width)| {
            let (text, style) = cell(column);
            let text = fitted(text, width, style);
            let spare = width.saturating_sub(text.width());
            let before = if self.is_figures(column) { spare } else { 0 };
            [Span::raw(" ".repeat(before)), text, Span::raw(" ".repeat(spare - before + GAP))]
        });
        spans.collect()
    }
}
