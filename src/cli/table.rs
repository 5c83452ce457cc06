//! Plain tables for a terminal.

use crate::printable::one_line;

/// A cell that is longer ends in `…`, unless it is the last of its row.
const CELL_CHARS: usize = 60;

/// Aligns the columns. A heading that begins with `>` aligns its column to the right.
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = [headings.map(|heading| heading.trim_start_matches('>').to_owned())].into_iter().chain(rows);
    let rows: Vec<[String; N]> =
        rows.map(|row| std::array::from_fn(|column| cell(&row[column], column + 1 == N))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).zip(headings).map(|((cell, width), heading)| {
            if heading.starts_with('>') { format!("{cell:>width$}  ") } else { format!("{cell:width$}  ") }
        });
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

fn cell(text: &str, is_last: bool) -> String {
    let text = one_line(text);
    match text.chars().nth(CELL_CHARS) {
        Some(_) if !is_last => format!("{text:.0$}…", CELL_CHARS - 1),
        _ => text,
    }
}
