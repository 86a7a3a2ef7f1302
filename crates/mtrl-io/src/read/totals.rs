//! Recognising a row that totals or averages the rows above it.

use super::column::Builder;
use super::number::Notation;
use super::record::{Cell, Record};

/// The words that such a row's label starts with.
const WORDS: [&str; 14] = [
    "total",
    "totals",
    "totale",
    "totales",
    "sum",
    "sums",
    "summe",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "average",
    "averages",
    "mean",
    "means",
];
/// How far a total may be from the exact one, as a share of it, since it may have been rounded.
const ROUNDING: f64 = 0.005;

/// The column of the first cell of `record`, if that cell calls the row a total or a mean.
pub(super) fn label(record: &Record) -> Option<usize> {
    let column = record.cells.iter().position(|cell| *cell != Cell::Blank)?;
    let text = matches!(record.cell(column), Cell::Text(..)).then(|| record.text(column))?;
    let mut words = text.split(|c: char| !c.is_alphabetic());
    let word = words.find(|word| !word.eq_ignore_ascii_case("grand"))?;
    WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)).then_some(column)
}

/// Whether most numbers of `record` are the sums or the means of the `rows` that `builders` have seen.
pub(super) fn agree(record: &Record, builders: &[Builder], rows: u64, notation: &Notation) -> bool {
    let (mut agree, mut differ) = (0, 0);
    for builder in builders.iter().filter(|b| b.holds_numbers() && b.sum != 0.0) {
        let value = match record.cell(builder.position) {
            Cell::Number(value) => value,
            _ => notation.read(&record.text(builder.position)).unwrap_or(f64::NAN),
        };
        let is_near = |total: f64| (value - total).abs() <= ROUNDING * total.abs();
        if is_near(builder.sum) || is_near(builder.sum / rows as f64) {
            agree += 1;
        } else if !value.is_nan() {
            differ += 1;
        }
    }
    agree > differ
}
