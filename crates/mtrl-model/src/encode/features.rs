//! Feature columns as rows of numbers: one-hot categories, imputation and standardisation.

use std::borrow::Cow;

use mtrl_data::{Column, Labels, Places, Table};
use serde::{Deserialize, Serialize};

use super::cells;
use super::scale::Scale;
use crate::limits::MAX_CATEGORIES;
use crate::notice::Strangers;
use crate::{Error, Notice};

/// A feature column of the training table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Feature {
    pub name: String,
    /// The categories, sorted; none for a number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<String>,
    /// Whether training saw no value, so that it is unknown whether numbers or text belong here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blank: bool,
    /// One for a number, or one for each level.
    pub scales: Vec<Scale>,
}

impl Feature {
    /// Describes column `j` from the training `rows`. The scales are left empty.
    pub fn infer(
        table: &Table,
        (j, declared): (usize, bool),
        rows: &[usize],
        notices: &mut Vec<Notice>,
    ) -> Result<Self, Error> {
        let (name, column) = (table.names()[j].clone(), &table.columns()[j]);
        let blank = rows.iter().all(|row| column.is_missing(*row));
        if let (Column::Numbers(values), false) = (column, declared) {
            if counts_rows(values) {
                notices.push(Notice::RowNumbers { column: name.clone() });
            }
            return Ok(Self { name, levels: Vec::new(), blank, scales: Vec::new() });
        }
        let labels = cells::labels(column);
        let (mut used, mut present) = (vec![false; labels.levels().len()], 0);
        for code in rows.iter().map(|row| labels.codes()[*row]).filter(|c| *c != Labels::MISSING) {
            used[code as usize] = true;
            present += 1;
        }
        let count = used.iter().filter(|used| **used).count();
        let unique = count == present && present >= 4 && 2 * present > rows.len();
        let nearly = present >= 100 && 10 * count > 9 * present;
        if !declared && (unique || nearly) {
            return Err(Error::Data(format!(
                "column `{name}` has {count} different texts in {present} rows, like an id; leave \
                 it out with --ignore, or name it in --categorical if it really is a category"
            )));
        }
        if count > MAX_CATEGORIES {
            return Err(Error::Limit(format!(
                "column `{name}` has {count} categories, and the limit is {MAX_CATEGORIES}; merge \
                 rare ones, or leave it out with --ignore"
            )));
        }
        let levels = labels.levels().iter().zip(used).filter(|(_, used)| *used);
        let mut levels: Vec<String> = levels.map(|(level, _)| level.clone()).collect();
        levels.sort_unstable();
        Ok(Self { name, levels, blank, scales: Vec::new() })
    }

    /// How many numbers the column becomes.
    pub fn width(&self) -> usize {
        self.levels.len().max(1)
    }

    /// A name for each of them.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let own = self.levels.is_empty().then(|| self.name.clone());
        own.into_iter().chain(self.levels.iter().map(|level| format!("{}={level}", self.name)))
    }

    /// The index of a category. Programs differ on whether the code 3 is written `3` or `3.0`,
    /// and on the letter case of `TRUE` and `FALSE`.
    fn level(&self, text: &str) -> Option<usize> {
        let find = |text: &str| self.levels.binary_search_by(|level| level.as_str().cmp(text)).ok();
        find(text).or_else(|| {
            if ["true", "false"].iter().any(|truth| text.eq_ignore_ascii_case(truth)) {
                return self.levels.iter().position(|level| level.eq_ignore_ascii_case(text));
            }
            cells::number(text)?;
            text.strip_suffix(".0").map_or_else(|| find(&format!("{text}.0")), find)
        })
    }

    /// Checks `column` and counts in `tally` what is missing or new among `rows`.
    pub fn read<'a>(
        &self,
        column: Cow<'a, Column>,
        places: &Places,
        rows: impl Iterator<Item = usize>,
        tally: &mut Tally,
    ) -> Result<Cells<'a>, Error> {
        if self.blank {
            return Ok(Cells::Numbers(vec![f64::NAN; column.len()].into()));
        }
        if self.levels.is_empty() {
            let values = cells::numbers(column, &self.name, places)?;
            tally.missing += rows.filter(|row| values[*row].is_nan()).count();
            return Ok(Cells::Numbers(values));
        }
        let labels = cells::labels(&column);
        let levels: Vec<_> = labels.levels().iter().map(|text| self.level(text)).collect();
        let level = |code: u32| levels.get(code as usize).copied().flatten();
        for row in rows {
            match labels.get(row) {
                None => tally.missing += 1,
                Some(text) if level(labels.codes()[row]).is_none() => tally.unseen.add(text),
                Some(_) => {}
            }
        }
        let codes = labels.codes().iter().map(|code| level(*code).map_or(u32::MAX, |l| l as u32));
        Ok(Cells::Levels(codes.collect(), self.levels.len()))
    }
}

/// Whether `values` are consecutive whole numbers, in any order.
fn counts_rows(values: &[f64]) -> bool {
    if values.len() < 20 || values.iter().any(|x| x.fract() != 0.0) {
        return false;
    }
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let mut seen = vec![false; values.len()];
    values
        .iter()
        .all(|x| seen.get_mut((x - least) as usize).is_some_and(|s| !std::mem::replace(s, true)))
}

/// What one feature's cells lacked.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tally {
    missing: usize,
    unseen: Strangers,
}

impl Tally {
    pub fn notices(&self, feature: &Feature) -> impl Iterator<Item = Notice> {
        let (column, Strangers { count, examples }) =
            (|| feature.name.clone(), self.unseen.clone());
        let imputed =
            (self.missing > 0).then(|| Notice::Imputed { column: column(), count: self.missing });
        let unseen =
            (count > 0).then(|| Notice::UnseenCategories { column: column(), count, examples });
        imputed.into_iter().chain(unseen)
    }
}

/// A feature's cells, checked.
pub(crate) enum Cells<'a> {
    Numbers(Cow<'a, [f64]>),
    /// Each row's level, out of range if it has none, and the number of levels.
    Levels(Vec<u32>, usize),
}

impl Cells<'_> {
    /// Frees the cells from `row` on, if they are owned.
    pub fn release_from(&mut self, row: usize) {
        fn shrink<T>(cells: &mut Vec<T>, length: usize) {
            cells.truncate(length);
            cells.shrink_to_fit();
        }
        match self {
            Self::Numbers(Cow::Owned(values)) => shrink(values, row),
            Self::Numbers(Cow::Borrowed(_)) => {}
            Self::Levels(codes, _) => shrink(codes, row),
        }
    }
}

/// Writes `rows` to `out`, row by row and not yet standardised, with NaN for what is missing.
pub(crate) fn write_rows(columns: &[Cells<'_>], rows: &[usize], out: &mut [f64]) {
    let width = out.len() / rows.len().max(1);
    let mut at = 0;
    for cells in columns {
        let lines = rows.iter().zip(out.chunks_exact_mut(width));
        match cells {
            Cells::Numbers(values) => {
                // NaNs differ in their bits, which must not decide how rows sort.
                let plain = |x: f64| if x.is_nan() { f64::NAN } else { x + 0.0 };
                lines.for_each(|(row, line)| line[at] = plain(values[*row]));
                at += 1;
            }
            Cells::Levels(codes, count) => {
                for (row, line) in lines {
                    let (slots, level) = (&mut line[at..at + count], codes[*row] as usize);
                    slots.fill(if level < *count { 0.0 } else { f64::NAN });
                    slots.get_mut(level).into_iter().for_each(|slot| *slot = 1.0);
                }
                at += count;
            }
        }
    }
}

/// Imputes and standardises row-major `values`.
pub(crate) fn standardize(scales: &[Scale], values: &mut [f64]) {
    for row in values.chunks_exact_mut(scales.len()) {
        row.iter_mut().zip(scales).for_each(|(x, scale)| *x = scale.apply(*x));
    }
}
