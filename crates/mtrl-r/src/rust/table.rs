//! A data frame, as `native_table` in R hands it over.

use mtrl_data::{Column, Labels, Table, Time};
use savvy::{Error, IntegerSexp, ListSexp, RealSexp, Result, Sexp, StringSexp};

/// From a named list of columns.
pub fn read(columns: Sexp) -> Result<Table> {
    let columns = ListSexp::try_from(columns)?;
    let columns = columns.iter().map(|(name, cells)| Ok((name, column(&cells.try_into()?)?)));
    Ok(Table::new(columns.collect::<Result<Vec<_>>>()?)?)
}

/// A list with `numbers`, or `seconds` since 1970 began, or `codes` from one into `levels`, which may be `ordered`.
fn column(cells: &ListSexp) -> Result<Column> {
    let part =
        |name: &str| cells.get(name).ok_or_else(|| Error::new(format!("a column has no {name}")));
    if let Ok(numbers) = part("numbers") {
        return Ok(Column::Numbers(RealSexp::try_from(numbers)?.to_vec()));
    }
    if let Ok(seconds) = part("seconds") {
        let moment = |own: &f64| {
            Time::moment((own * 1e6).round() as i128 * 1000, None)
                .ok_or_else(|| Error::new("a date is too far from today"))
        };
        let seconds = RealSexp::try_from(seconds)?;
        let times = seconds.iter().map(|own| own.is_finite().then(|| moment(own)).transpose());
        return Ok(Column::Times(times.collect::<Result<_>>()?));
    }
    let levels = Vec::from_iter(StringSexp::try_from(part("levels")?)?.iter().map(str::to_owned));
    let code = |code: &i32| u32::try_from(*code).map_or(Labels::MISSING, |own| own.wrapping_sub(1));
    let labels = Labels::from_codes(
        &levels,
        &Vec::from_iter(IntegerSexp::try_from(part("codes")?)?.iter().map(code)),
    )?;
    Ok(Column::Text(if part("ordered").is_ok() { labels.with_order(levels) } else { labels }))
}
