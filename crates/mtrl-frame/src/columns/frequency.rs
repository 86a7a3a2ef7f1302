//! Rows that stand for several.

use mtrl_data::{Column, Table};

use crate::columns::cells;
use crate::error::{CellProblem, Error};

/// Beyond this, a double no longer counts rows exactly.
const LARGEST: f64 = 1e15;

/// The frequencies in the column called `name`, checked.
pub fn read(table: &Table, name: &str) -> Result<Vec<f64>, Error> {
    let j = table.require(name).map_err(|cause| Error::Flag { flag: "frequency", cause })?;
    let frequencies = cells::numbers_in(table, j)?.into_owned();
    match frequencies.iter().position(|own| !(0.0..=LARGEST).contains(own) || own.fract() != 0.0) {
        Some(row) if frequencies[row].is_nan() => {
            Err(Error::cell(table.place(row), name, CellProblem::Missing("frequency")))
        }
        Some(row) => {
            Err(Error::cell(table.place(row), name, CellProblem::Frequency(frequencies[row])))
        }
        None => Ok(frequencies),
    }
}

/// `table` with each row as often as the column called `name` says, which then says one. There is none if it says
/// so already.
pub fn expand(table: &Table, name: &str) -> Result<Option<Table>, Error> {
    let frequencies = read(table, name)?;
    if frequencies.iter().all(|own| *own == 1.0) {
        return Ok(None);
    }
    /// Each copy also has a place, which is this many numbers.
    const PLACE: usize = 8;
    let total: f64 = frequencies.iter().sum();
    mtrl_data::require_memory(
        "the sum of --frequency",
        || total.to_string(),
        total * (table.columns().len() + PLACE) as f64,
    )?;
    let rows: Vec<usize> = frequencies
        .iter()
        .enumerate()
        .flat_map(|(row, own)| std::iter::repeat_n(row, *own as usize))
        .collect();
    let mut expanded = table.select(&rows);
    expanded
        .set_column(&table.names()[table.require(name)?], Column::Numbers(vec![1.0; rows.len()]))?;
    Ok(Some(expanded))
}
