//! Rows of very many numbers, nearly all of which are zero.

use crate::Error;

/// A matrix in compressed sparse row form, whose values are finite.
///
/// ```
/// let rows = mtrl_data::SparseRows::new(1000, vec![0, 2, 2], vec![3, 999], vec![1.0, 0.5])?;
/// assert_eq!(Vec::from_iter(rows.row(0)), [(3, 1.0), (999, 0.5)]);
/// assert_eq!(rows.row(1).count(), 0);
/// # Ok::<(), mtrl_data::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct SparseRows {
    n_columns: usize,
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    /// The most columns.
    pub const MOST_COLUMNS: usize = 1 << 24;

    /// Row i has the entries from `starts[i]` to `starts[i + 1]`, whose `columns` ascend.
    pub fn new(
        n_columns: usize,
        starts: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self, Error> {
        if !(1..=Self::MOST_COLUMNS).contains(&n_columns) {
            return Err(Error::Shape(format!(
                "the sparse rows have {n_columns} columns, but must have from 1 to {}",
                Self::MOST_COLUMNS
            )));
        }
        if starts.first() != Some(&0)
            || starts.last() != Some(&values.len())
            || !starts.is_sorted()
            || columns.len() != values.len()
        {
            return Err(Error::Shape(
                "the sparse rows' starts, columns and values do not correspond".into(),
            ));
        }
        let rows = Self { n_columns, starts, columns, values };
        (0..rows.n_rows()).try_for_each(|i| rows.check_row(i))?;
        Ok(rows)
    }

    fn check_row(&self, i: usize) -> Result<(), Error> {
        if !self.row(i).map(|(j, _)| j).chain([self.n_columns]).is_sorted_by(|a, b| a < b) {
            return Err(Error::Shape(format!(
                "row {}: the sparse columns must ascend, and stay below {}",
                i + 1,
                self.n_columns
            )));
        }
        match self.row(i).find(|(_, value)| !value.is_finite()) {
            Some((j, value)) => Err(Error::Value(format!(
                "row {}, column `x{j}`: a sparse row holds {value}, but only finite numbers are allowed",
                i + 1
            ))),
            None => Ok(()),
        }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The column and the value of each entry of row `i`.
    ///
    /// # Panics
    /// If the row is out of range.
    #[inline]
    pub fn row(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone {
        let entries = self.starts[i]..self.starts[i + 1];
        self.columns[entries.clone()]
            .iter()
            .zip(&self.values[entries])
            .map(|(j, value)| (*j as usize, *value))
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self {
            n_columns: self.n_columns,
            starts: vec![0],
            columns: Vec::new(),
            values: Vec::new(),
        };
        for entries in rows.iter().map(|i| self.starts[*i]..self.starts[i + 1]) {
            selected.columns.extend(&self.columns[entries.clone()]);
            selected.values.extend(&self.values[entries]);
            selected.starts.push(selected.values.len());
        }
        selected
    }
}
