//! Reading a column as numbers, names, times or groups, whichever way it is stored.

use std::borrow::Cow;

use mtrl_data::{Column, Labels, Places, Table, Time};

use crate::columns::dates::{self, DateOrder, Reading};
use crate::error::{CellProblem, Error};

pub use crate::columns::dates::spell as spell_days;

/// A number as a name: `7`, not `7.0`.
pub fn spell(value: f64) -> String {
    // Adding zero turns −0 into 0.
    (value + 0.0).to_string()
}

/// The column's cells as names.
pub fn labels(column: &Column) -> Cow<'_, Labels> {
    match column {
        Column::Text(labels) => Cow::Borrowed(labels),
        Column::Times(times) => Cow::Owned(Labels::of_times(times)),
        Column::Numbers(values) => {
            Cow::Owned(values.iter().map(|x| (!x.is_nan()).then(|| spell(*x))).collect())
        }
    }
}

/// `column` without its cells in the rows that `is_blank` picks.
pub fn blanked(column: &Column, is_blank: impl Fn(usize) -> bool) -> Column {
    match column {
        Column::Numbers(values) => Column::Numbers(
            values
                .iter()
                .enumerate()
                .map(|(row, own)| if is_blank(row) { f64::NAN } else { *own })
                .collect(),
        ),
        Column::Times(times) => Column::Times(
            times.iter().enumerate().map(|(row, own)| own.filter(|_| !is_blank(row))).collect(),
        ),
        Column::Text(labels) => {
            let kept: Labels = labels
                .iter()
                .enumerate()
                .map(|(row, own)| own.filter(|_| !is_blank(row)))
                .collect();
            Column::Text(match labels.order() {
                Some(order) => kept.with_order(order),
                None => kept,
            })
        }
    }
}

fn in_days(times: &[Option<Time>]) -> Vec<f64> {
    times.iter().map(|time| time.map_or(f64::NAN, Time::days)).collect()
}

/// The column's cells as finite numbers, with NaN for a missing one. Durations are days, but a date is no number.
pub fn numbers<'a>(
    column: Cow<'a, Column>,
    name: &str,
    places: &Places,
) -> Result<Cow<'a, [f64]>, Error> {
    let refuse = |row: usize, cell: &str| {
        Error::cell(places.get(row), name, CellProblem::NotANumber(cell.into()))
    };
    let parse = |labels: &Labels| -> Result<Vec<f64>, Error> {
        let parse = |(row, cell): (usize, Option<&str>)| match cell {
            None => Ok(f64::NAN),
            Some(text) => number(text).ok_or_else(|| refuse(row, text)),
        };
        labels.iter().enumerate().map(parse).collect()
    };
    let values: Cow<[f64]> = match column {
        Cow::Borrowed(Column::Numbers(values)) => Cow::Borrowed(values),
        Cow::Owned(Column::Numbers(values)) => Cow::Owned(values),
        other => Cow::Owned(match &*other {
            Column::Times(times) if times.iter().flatten().all(|own| own.is_span()) => {
                in_days(times)
            }
            column => parse(&labels(column))?,
        }),
    };
    match values.iter().position(|x| x.is_infinite()) {
        Some(row) => Err(refuse(row, &values[row].to_string())),
        None => Ok(values),
    }
}

/// Column `j` of `table`, as [`numbers`] gives it.
pub fn numbers_in(table: &Table, j: usize) -> Result<Cow<'_, [f64]>, Error> {
    numbers(Cow::Borrowed(&table.columns()[j]), &table.names()[j], table.places())
}

pub fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|x: &f64| x.is_finite())
}

/// Each item's place among the distinct items, in sorted order.
fn ranks<T: Ord>(items: &[T]) -> Vec<u32> {
    let mut sorted: Vec<&T> = items.iter().collect();
    sorted.sort_unstable();
    sorted.dedup();
    items.iter().map(|item| sorted.partition_point(|other| *other < item) as u32).collect()
}

fn missing(table: &Table, row: usize, j: usize, what: &'static str) -> Error {
    Error::cell(table.place(row), &table.names()[j], CellProblem::Missing(what))
}

/// A number for the group of each of `rows`, which depends only on the groups' names.
pub fn groups(table: &Table, j: usize, rows: &[usize]) -> Result<Vec<u32>, Error> {
    let labels = labels(&table.columns()[j]);
    let ranks = ranks(labels.levels());
    let rank = |&row: &usize| {
        let rank = ranks.get(labels.codes()[row] as usize);
        rank.copied().ok_or_else(|| missing(table, row, j, "group"))
    };
    rows.iter().map(rank).collect()
}

/// A number for each of `rows` that grows with its time.
pub fn times(table: &Table, j: usize, rows: &[usize]) -> Result<Vec<f64>, Error> {
    let column = &table.columns()[j];
    if let Some(&row) = rows.iter().find(|row| column.is_missing(**row)) {
        return Err(missing(table, row, j, "time"));
    }
    match column {
        Column::Text(labels) if labels.levels().iter().any(|text| number(text).is_none()) => {
            let reading = dates::read(labels.levels());
            let order = match reading {
                Reading::Dates(order) => order,
                Reading::UnclearCentury => {
                    return Err(Error::UnclearCentury(table.names()[j].clone()));
                }
                _ => DateOrder::Year,
            };
            let mut stamps: Vec<_> =
                labels.levels().iter().map(|text| dates::days(text, order)).collect();
            if stamps.contains(&None) {
                let fields: Vec<_> =
                    labels.levels().iter().map(|text| year_and_counters(text)).collect();
                let ranks = ranks(&fields).into_iter().map(f64::from);
                stamps = fields
                    .iter()
                    .zip(ranks)
                    .map(|(own, rank)| own.as_ref().map(|_| rank))
                    .collect();
            }
            let rank = |&row: &usize| {
                let code = labels.codes()[row] as usize;
                stamps[code].ok_or_else(|| {
                    let text = labels.levels()[code].clone();
                    let problem = match reading {
                        Reading::Ambiguous => CellProblem::DayOrMonth(text),
                        _ => CellProblem::NotATime(text),
                    };
                    Error::cell(table.place(row), &table.names()[j], problem)
                })
            };
            rows.iter().map(rank).collect()
        }
        Column::Times(times) => {
            Ok(rows.iter().flat_map(|row| times[*row]).map(Time::days).collect())
        }
        _ => numbers_in(table, j).map(|values| rows.iter().map(|row| values[*row]).collect()),
    }
}

/// The numbers in a period that is no date but starts with a year, such as the season `2019-20`.
fn year_and_counters(text: &str) -> Option<Vec<u64>> {
    let runs: Vec<&str> =
        text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
    let is_plain =
        !text.trim_end_matches("UTC").contains(|c: char| c.is_alphabetic() && !"TZQW".contains(c));
    runs.first().filter(|year| year.len() == 4 && is_plain)?;
    runs.iter().map(|run| run.parse().ok()).collect()
}

/// The column's cells as numbers to compute with, and whether they are dates. Those are days, and truths are one
/// and zero.
pub fn quantities(column: &Column, name: &str, places: &Places) -> Result<(Vec<f64>, bool), Error> {
    if let Column::Times(times) = column {
        return Ok((in_days(times), true));
    }
    if let Column::Text(labels) = column {
        match dates::read(labels.levels()) {
            Reading::Dates(order) => return Ok((days(column, order, name, places)?, true)),
            Reading::UnclearCentury => return Err(Error::UnclearCentury(name.into())),
            _ => {}
        }
        let truth =
            |word: &str| ["false", "true"].iter().position(|own| word.eq_ignore_ascii_case(own));
        if let Some(truths) = labels
            .iter()
            .map(|cell| cell.map_or(Some(f64::NAN), |word| Some(truth(word)? as f64)))
            .collect()
        {
            return Ok((truths, false));
        }
    }
    Ok((numbers(Cow::Borrowed(column), name, places)?.into_owned(), false))
}

/// The column's cells as days, with NaN for a missing one. Training's dates had this `order`, which
/// holds unless these cells rule it out.
pub fn days(
    column: &Column,
    order: DateOrder,
    name: &str,
    places: &Places,
) -> Result<Vec<f64>, Error> {
    if let Column::Times(times) = column {
        return Ok(in_days(times));
    }
    let labels = labels(column);
    let under =
        |order| labels.levels().iter().map(|text| dates::days(text, order)).collect::<Vec<_>>();
    let mut days = under(order);
    if days.contains(&None)
        && let Reading::Dates(own) = dates::read(labels.levels())
    {
        days = under(own);
    }
    let day = |(row, code): (usize, &u32)| match days.get(*code as usize) {
        None => Ok(f64::NAN),
        Some(found) => found.ok_or_else(|| {
            let problem = CellProblem::UnclearDate(labels.levels()[*code as usize].clone());
            Error::cell(places.get(row), name, problem)
        }),
    };
    labels.codes().iter().enumerate().map(day).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times_of(cells: &[&str]) -> Result<Vec<f64>, Error> {
        let table = Table::new([("day", Column::Text(cells.iter().map(Some).collect()))])?;
        times(&table, 0, &Vec::from_iter(0..cells.len()))
    }

    #[test]
    fn dates_and_periods_sort_by_time_and_not_as_text() {
        for ascending in [
            &[
                "2023-Q4",
                "2024/2/9",
                "2024-02-10",
                "2024-02-10 9:00",
                "2024-02-10T10:00:00.25Z",
                "2024-10-01",
            ][..],
            &["2024-02-10 10:00:00+01:00", "2024-02-10 09:30:00+00:00"],
            &["31/01/2024", "01/02/2024"],
            &["2009-10", "2019-20", "2020-21"],
        ] {
            assert!(times_of(ascending).unwrap().is_sorted_by(|a, b| a < b), "{ascending:?}");
        }
        for unclear in ["03/04/2024", "spring 2024", "-"] {
            assert!(times_of(&["2024-01-01", unclear]).is_err(), "{unclear}");
        }
    }
}
