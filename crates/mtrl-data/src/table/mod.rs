//! A table of named, typed columns.

mod column;
mod names;
mod places;
mod sparse;
#[cfg(test)]
mod tests;
mod time;

use std::collections::HashSet;
use std::sync::Arc;

pub use column::{Column, ColumnKind, Labels};
pub use names::{find_name, require_name, tidy};
pub use places::{Place, Places};
pub use sparse::SparseRows;
pub use time::Time;

use crate::{Error, Team};

/// Named columns of equal length, which remember where each row came from.
///
/// ```
/// use mtrl_data::{Column, Table};
///
/// let table = Table::new([
///     ("school", Column::Text([Some("a"), Some("b")].into_iter().collect())),
///     ("Score", Column::Numbers(vec![17.0, f64::NAN])),
/// ])?;
/// assert!(table.column("score")?.is_missing(1));
/// assert_eq!(table.select(&[1]).place(0).to_string(), "row 2");
/// # Ok::<(), mtrl_data::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Table {
    names: Vec<String>,
    columns: Vec<Column>,
    n_rows: usize,
    places: Places,
    /// A column's index, a number in it, and how the source wrote that number.
    spellings: Vec<(usize, f64, String)>,
    skipped: Vec<String>,
    sparse: Option<Arc<SparseRows>>,
    team: Team,
}

impl Table {
    /// A table of the given columns, which must have distinct names and equal lengths.
    pub fn new<S: Into<String>>(
        columns: impl IntoIterator<Item = (S, Column)>,
    ) -> Result<Self, Error> {
        let (names, columns): (Vec<String>, Vec<Column>) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        let n_rows = columns.first().map_or(0, Column::len);
        let mut seen = HashSet::new();
        for (name, column) in names.iter().zip(&columns) {
            if !seen.insert(name) {
                return Err(Error::Column(format!("two columns are named `{name}`")));
            }
            if column.len() != n_rows {
                return Err(Error::Shape(format!(
                    "column `{name}` has {} rows, but `{}` has {n_rows}",
                    column.len(),
                    names[0]
                )));
            }
        }
        Ok(Self { names, columns, n_rows, ..Self::default() })
    }

    /// A table with rows but no columns, as when a reader skips them all.
    pub fn without_columns(n_rows: usize) -> Self {
        Self { n_rows, ..Self::default() }
    }

    /// Gives the table sparse features, with one of their `rows` for each of its own.
    pub fn with_sparse(self, rows: SparseRows) -> Result<Self, Error> {
        if !self.names.is_empty() && rows.n_rows() != self.n_rows {
            return Err(Error::Shape(format!(
                "there are {} sparse rows, but the table has {}",
                rows.n_rows(),
                self.n_rows
            )));
        }
        Ok(Self { n_rows: rows.n_rows(), sparse: Some(rows.into()), ..self })
    }

    /// Its sparse features, if it has any.
    pub fn sparse(&self) -> Option<&Arc<SparseRows>> {
        self.sparse.as_ref()
    }

    /// Sets where the rows came from.
    pub fn with_places(mut self, places: Places) -> Self {
        self.places = places;
        self
    }

    /// The same rows, as one part of a larger table. All the rows of a task must be in one part.
    pub fn with_team(self, team: Team) -> Self {
        Self { team, ..self }
    }

    /// Its link to any other parts.
    pub fn team(&self) -> &Team {
        &self.team
    }

    /// Sets the names of the source's columns that were not read.
    #[doc(hidden)]
    pub fn with_skipped(mut self, names: Vec<String>) -> Self {
        self.skipped = names;
        self
    }

    /// The names of the source's columns that were not read: see [`ColumnKind::Skip`].
    pub fn skipped(&self) -> &[String] {
        &self.skipped
    }

    /// Records how the source wrote `value` in the column with index `column`. The first spelling
    /// of a value stands.
    #[doc(hidden)]
    pub fn set_spelling(&mut self, column: usize, value: f64, text: &str) {
        if self.spelling(column, value).is_none() {
            self.spellings.push((column, value, text.to_owned()));
        }
    }

    /// How the source wrote `value` (`+1`, `1.0`) in the column with index `column`, if that was
    /// kept: see [`ColumnKind::Target`].
    pub fn spelling(&self, column: usize, value: f64) -> Option<&str> {
        self.spellings.iter().find(|s| s.0 == column && s.1 == value).map(|s| s.2.as_str())
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The index of the column called `name`, by the rule of [`find_name`].
    pub fn find(&self, name: &str) -> Result<Option<usize>, Error> {
        find_name(&self.names, name)
    }

    /// As [`Table::find`], but a miss is an error that suggests other names.
    pub fn require(&self, name: &str) -> Result<usize, Error> {
        require_name(&self.names, name)
    }

    /// The column called `name`, by the rule of [`Table::require`].
    pub fn column(&self, name: &str) -> Result<&Column, Error> {
        Ok(&self.columns[self.require(name)?])
    }

    /// Where `row` came from.
    pub fn place(&self, row: usize) -> Place {
        self.places.get(row)
    }

    /// Where all the rows came from.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// The given rows, in the given order. They keep their places.
    ///
    /// # Panics
    /// If a row is out of range.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            names: self.names.clone(),
            columns: self.columns.iter().map(|column| column.select(rows)).collect(),
            n_rows: rows.len(),
            places: self.places.select(rows),
            spellings: self.spellings.clone(),
            skipped: self.skipped.clone(),
            sparse: self.sparse.as_ref().map(|all| all.select(rows).into()),
            team: self.team.clone(),
        }
    }

    /// Adds the rows of `chunk`, which must have the same columns in the same order. A column with
    /// only missing cells joins either type, and [`Table::default`] joins any table. On an error
    /// the table is unchanged.
    pub fn append(&mut self, chunk: Self) -> Result<(), Error> {
        if self.names.is_empty() && self.n_rows == 0 {
            *self = chunk;
            return Ok(());
        }
        if self.sparse.is_some() || chunk.sparse.is_some() {
            return Err(Error::Shape("tables with sparse rows cannot be joined".into()));
        }
        if self.names != chunk.names {
            return Err(Error::Shape("the tables to join have different columns".into()));
        }
        if let Some(j) = (0..self.names.len()).find(|&j| !self.columns[j].joins(&chunk.columns[j]))
        {
            return Err(Error::Column(format!(
                "column `{}` holds numbers in one table and text in the other",
                self.names[j]
            )));
        }
        for (column, more) in self.columns.iter_mut().zip(chunk.columns) {
            column.append(more);
        }
        for (column, value, text) in &chunk.spellings {
            self.set_spelling(*column, *value, text);
        }
        self.places.append(self.n_rows, chunk.places);
        self.n_rows += chunk.n_rows;
        Ok(())
    }

    /// Adds a column of as many rows, in place of any that has this very name.
    pub fn set_column(&mut self, name: &str, column: Column) -> Result<(), Error> {
        if column.len() != self.n_rows {
            return Err(Error::Shape(format!(
                "column `{name}` has {} rows, but the table has {}",
                column.len(),
                self.n_rows
            )));
        }
        match self.names.iter().position(|own| own == name) {
            Some(j) => self.columns[j] = column,
            None => {
                self.names.push(name.into());
                self.columns.push(column);
            }
        }
        Ok(())
    }

    /// Gives up the named columns and the rows' places, so that each column can be freed as soon as
    /// it has been used.
    pub fn into_parts(self) -> (Vec<(String, Column)>, Places) {
        (self.names.into_iter().zip(self.columns).collect(), self.places)
    }
}
