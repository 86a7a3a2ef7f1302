//! Numbers, names and tables as text.

use comfy_table::{CellAlignment, presets};
pub(crate) use mtrl_frame::counted;
use mtrl_plot::Page;

/// A heading, and how to write an item's cell.
pub(crate) type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> Option<String>);

pub(crate) struct Grid {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// A row for each of `items`. A column with nothing in it is left out.
    pub fn new<T>(items: &[T], columns: &[Column<'_, T>]) -> Self {
        let filled = || columns.iter().filter(|(_, cell)| items.iter().any(|i| cell(i).is_some()));
        let row = |item| filled().map(|(_, cell)| cell(item).unwrap_or_default()).collect();
        let header = filled().map(|(name, _)| name.to_string()).collect();
        Self { header, rows: items.iter().map(row).collect() }
    }

    pub fn text(self) -> String {
        table(&self.header.iter().map(String::as_str).collect::<Vec<_>>(), self.rows)
    }

    pub fn add_to(self, page: &mut Page) {
        page.table(&self.header.iter().map(String::as_str).collect::<Vec<_>>(), self.rows);
    }
}

/// A mean count, with a decimal only if it needs one.
pub(crate) fn mean_count(mean: f64) -> String {
    format!("{mean:.1}").trim_end_matches(".0").to_owned()
}

/// A user's name without the characters that a terminal would act on.
pub(crate) fn plain(name: &str) -> String {
    name.replace(char::is_control, " ")
}

/// A user's name, cut to fit on an axis.
pub(crate) fn short(name: &str) -> String {
    const MOST: usize = 26;
    match name.char_indices().nth(MOST) {
        Some((end, _)) => plain(&name[..end]) + "…",
        None => plain(name),
    }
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
    cell.trim_start_matches(['-', '+', '±', '<', ' '])
        .chars()
        .next()
        .is_none_or(|c| c.is_ascii_digit())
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

/// A p-value to two significant digits.
pub(crate) fn p_value(p: f64) -> String {
    match p {
        0.001.. => format!("{p:.*}", (1.0 - p.log10().floor()) as usize),
        1e-16.. => format!("{p:.1e}"),
        _ => "<1e-16".into(),
    }
}

/// Two ends.
pub(crate) fn interval(lower: f64, upper: f64) -> String {
    format!("{} to {}", number(lower), number(upper))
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
