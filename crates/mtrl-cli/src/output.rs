//! Everything that reaches the terminal: results on stdout, notes and warnings on stderr.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};

use crate::progress;

/// Writes `text` and a newline to stdout.
pub fn line(text: impl Display) -> anyhow::Result<()> {
    Ok(progress::suspend(|| writeln!(io::stdout().lock(), "{text}"))?)
}

/// Writes `value` to stdout as JSON.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Writes `text` and a newline to stderr. A closed stderr must not stop a run.
pub fn note(text: impl Display) {
    let _ = progress::suspend(|| writeln!(io::stderr().lock(), "{text}"));
}

/// Writes a warning to stderr.
pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

/// Lays out `rows` under `header`, which may be empty. Columns of numbers are aligned right.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(&rows);
    for (j, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        let mut cells = rows.iter().filter_map(|row| row.get(j));
        if j > 0 && cells.all(|cell| is_numeric(cell)) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Whether a cell is blank or starts as a number does, like `-0.5 ± 0.1` and `12%`.
fn is_numeric(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+', '±', ' ']).chars().next().is_none_or(|c| c.is_ascii_digit())
}

/// `value` to four significant digits, with an exponent if it is very large or very small.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e7 => {
            format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize)
        }
        _ => format!("{value:.3e}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        let shown = [0.0, 0.012_345_6, -1.5, 12_345.6, 2.5e-9, f64::INFINITY].map(number);
        assert_eq!(shown, ["0", "0.01235", "-1.500", "12346", "2.500e-9", "inf"]);
    }

    #[test]
    fn tables_align_text_left_and_numbers_right() {
        let rows = [["pooled", "0.5"], ["trace", "-10.25"]].map(|row| row.map(String::from).into());
        let expected = "model    error\npooled     0.5\ntrace   -10.25";
        assert_eq!(table(&["model", "error"], rows), expected);
    }
}
