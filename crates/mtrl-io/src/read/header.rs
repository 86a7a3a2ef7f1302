//! Finding the row of column names, and the shape that it gives the rows below.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use mtrl_data::Place;

use super::number::is_number;
use super::options::shown;
use super::record::Record;
use super::{ReadError, limits};

/// How many rows may stand above the header.
pub(super) const SEARCHED_ROWS: usize = 100;

/// The most common value, the largest of those that tie, and how often it occurs.
pub(super) fn mode(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

pub(super) fn count_numbers(record: &Record) -> usize {
    (0..record.cells.len()).filter(|&j| is_number(&record.text(j))).count()
}

/// For each of the first rows, how many of the expected names it holds.
pub(super) fn matches(rows: &[Record], expected: &[String]) -> Vec<usize> {
    let expected: HashSet<String> =
        expected.iter().map(|name| name.trim().to_lowercase()).collect();
    let count = |row: &Record| {
        let names = (0..row.cells.len()).map(|j| row.text(j).to_lowercase());
        names.filter(|name| expected.contains(name)).collect::<HashSet<_>>().len()
    };
    rows.iter().take(SEARCHED_ROWS).map(count).collect()
}

/// The index of the header among the first rows that are not blank.
pub(super) fn find(rows: &[Record], expected: &[String]) -> usize {
    let guess = find_by_shape(rows);
    let matches = matches(rows, expected);
    let most = matches.iter().copied().max().unwrap_or(0);
    // One name alone may be a cell of data, as `y` is in a column of `y` and `n`.
    let first = matches.iter().position(|&count| count == most).unwrap_or(0);
    if matches.get(guess) < Some(&most) && (most > 1 || first < guess) { first } else { guess }
}

/// The header is the first row with a cell above every well-filled column but perhaps one.
fn find_by_shape(rows: &[Record]) -> usize {
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let body = &rows[rows.len() / 2..];
    let filled: Vec<usize> = (0..width)
        .filter(|&j| 2 * body.iter().filter(|row| row.is_filled(j)).count() > body.len())
        .collect();
    let named = |row: &Record| filled.iter().filter(|&&j| row.is_filled(j)).count();
    let covers = |row: &Record| filled.iter().skip(1).all(|&j| row.is_filled(j));
    let Some(first) = rows.iter().take(SEARCHED_ROWS).position(covers) else { return 0 };
    // If that row is data, the header is the one above and leaves a column unnamed.
    let is_data = |row: &Record| count_numbers(row) > 0;
    match first.checked_sub(1) {
        Some(above)
            if is_data(&rows[first])
                && !is_data(&rows[above])
                && 2 * named(&rows[above]) > filled.len() =>
        {
            above
        }
        _ => first,
    }
}

/// The names that pandas, Dask, readr and Arrow make up for an unnamed column.
fn is_unnamed(name: &str) -> bool {
    let numbered = |prefix| {
        name.strip_prefix(prefix)
            .is_some_and(|rest: &str| rest.trim_end_matches('_').parse::<u32>().is_ok())
    };
    matches!(name, "" | "__null_dask_index__")
        || ["Unnamed: ", "...", "__index_level_"].into_iter().any(numbered)
}

/// The table's named columns, and where they lie in a row.
#[derive(Debug)]
pub(super) struct Header {
    pub names: Vec<String>,
    pub positions: Vec<usize>,
    /// Positions under the header that have no name.
    pub unnamed: Vec<usize>,
    /// The cells in the header, with any row names.
    pub width: usize,
    /// How many cells a row of a text file may have. Those beyond `width` must be blank.
    pub lengths: RangeInclusive<usize>,
    /// Whether the rows could start with R's row names, though they were not taken to.
    pub may_have_row_names: bool,
}

impl Header {
    /// `separator` is that of a text file.
    pub fn new(
        row: &Record,
        below: &[Record],
        separator: Option<u8>,
        origin: &Place,
    ) -> Result<Self, ReadError> {
        let refuse = |cause: String| Err(ReadError::row(origin.at(row.number), cause));
        if let Some(fault) = row.fault {
            return refuse(fault.into());
        }
        if row.cells.len() > limits::COLUMNS {
            return refuse(too_many_columns());
        }
        let (usual, _) = mode(below.iter().map(|row| row.cells.len()));
        let one_longer = usual == row.cells.len() + 1;
        let shift = usize::from(one_longer && separator.is_some_and(|s| has_row_names(below, s)));
        let (mut names, mut positions, mut unnamed) =
            (Vec::new(), Vec::new(), Vec::from_iter(0..shift));
        let mut seen = HashMap::new();
        for j in 0..row.cells.len() {
            // A name wrapped over two lines of a cell could not be typed as a flag's value.
            let name = row.text(j).replace("\r\n", " ").replace(['\r', '\n'], " ");
            if is_unnamed(&name) {
                unnamed.push(j + shift);
                continue;
            }
            if let Some(earlier) = seen.insert(name.clone(), j) {
                let fix = match is_number(&name) {
                    true => {
                        "this looks like data, and a table needs a row of column names above it"
                    }
                    false => "rename one, or pass --header-row if this row is not the header",
                };
                let (a, b, name) = (earlier + 1, j + 1, shown(&name));
                return refuse(format!("columns {a} and {b} are both named {name}; {fix}"));
            }
            names.push(name);
            positions.push(j + shift);
        }
        let Some(&last) = positions.last() else {
            return refuse("the header names no columns".into());
        };
        let width = row.cells.len() + shift;
        let may_have_row_names = one_longer && shift == 0 && below.iter().all(|r| r.starts_quoted);
        let lengths = last + 1..=width.max(usual);
        Ok(Self { names, positions, unnamed, width, lengths, may_have_row_names })
    }
}

pub(super) fn too_many_columns() -> String {
    format!(
        "there are more than {} columns, which is the limit; examples go in rows, so transpose the \
         table or drop columns",
        limits::COLUMNS
    )
}

/// R's `write.table` starts each row with a name that has no cell in the header. Anything less
/// certain than that is left to be an error, since a stray separator has the same shape.
fn has_row_names(rows: &[Record], separator: u8) -> bool {
    let names: Vec<_> = rows.iter().map(|row| row.text(0)).collect();
    let ends_filled = rows.iter().any(|row| row.is_filled(row.cells.len().saturating_sub(1)));
    let counts_up = names.len() > 2 && names.iter().zip(1..).all(|(name, n)| name.parse() == Ok(n));
    let is_distinct = names.iter().collect::<HashSet<_>>().len() == names.len();
    let is_spaced = matches!(separator, b' ' | b'\t');
    let is_named = match rows.iter().all(|row| row.starts_quoted) {
        true => {
            is_spaced
                || names.iter().all(|name| name.parse::<u64>().is_ok())
                || (names.len() > 2 && !rows.iter().all(may_split_a_number))
        }
        false => is_spaced && names.len() > 2,
    };
    ends_filled && (counts_up || (is_distinct && is_named))
}

/// Whether two neighbouring cells could be one number with a comma in it.
fn may_split_a_number(row: &Record) -> bool {
    (1..row.cells.len()).any(|j| is_number(&format!("{},{}", row.text(j - 1), row.text(j))))
}

/// NumPy's `savetxt` writes the header as a comment. A name such as `# of visits` is no comment,
/// so the mark goes only from in front of an expected name.
pub(super) fn uncomment(names: &mut [String], expected: &[String]) {
    if let Some(name) = names[0].strip_prefix('#').map(|name| name.trim().to_owned())
        && expected.iter().any(|wanted| wanted.eq_ignore_ascii_case(&name))
        && !expected.contains(&names[0])
        && !names.contains(&name)
    {
        names[0] = name;
    }
}
