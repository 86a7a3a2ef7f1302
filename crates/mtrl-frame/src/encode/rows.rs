//! Feature columns as rows of numbers: checked, with categories spread out or indexed, and standardised.

use std::borrow::Cow;

use mtrl_data::{Column, Places, Team};
use mtrl_spec::{BLANK, unseen};

use super::feature::Feature;
use crate::columns::spelling::Aliases;
use crate::columns::{cells, dates};
use crate::error::Error;
use crate::notice::{Notice, Strangers};
use crate::scale::Scale;
use crate::screen::codes;
use crate::words::brief;

/// The code of a missing cell.
const NO_LEVEL: u32 = u32::MAX;
/// A level that training did not have has this code plus its key, which is 30 bits of its name's CRC-32.
const NEW_LEVEL: u32 = 1 << 31;
/// A value is far outside the training values once it is this many times their range beyond them.
const FAR: f64 = 3.0;
/// Where only the standard deviation is known, at this many of those from the mean.
const FAR_DEVIATIONS: f64 = 100.0;

/// A feature's cells, checked.
pub enum Cells<'a> {
    Numbers(Cow<'a, [f64]>),
    /// Each row's level, and the number of levels.
    Levels(Vec<u32>, usize),
}

/// What one feature's cells lacked, or had that training did not.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    missing: usize,
    unseen: Strangers,
    /// Far values such as −999, which are taken as missing.
    codes: Strangers,
    /// How many values were far, and the first one with its place.
    far: usize,
    first_far: Option<(String, f64)>,
    aliases: Aliases,
}

impl Feature {
    /// Checks `column` and counts in `tally` what is missing or new among `rows`.
    pub fn read<'a>(
        &self,
        column: Cow<'a, Column>,
        places: &Places,
        rows: &[usize],
        tally: &mut Tally,
    ) -> Result<Cells<'a>, Error> {
        if self.blank {
            return Ok(Cells::Numbers(vec![f64::NAN; column.len()].into()));
        }
        if self.is_category() {
            return Ok(self.read_levels(&column, rows, tally));
        }
        let mut values: Cow<[f64]> = match self.date {
            Some(order) => cells::days(&column, order, &self.name, places)?.into(),
            None => cells::numbers(column, &self.name, places)?,
        };
        let [least, most] = self.near();
        for row in rows {
            if (least..=most).contains(&values[*row]) {
                continue;
            } else if values[*row].is_nan() {
                tally.missing += 1;
            } else if values[*row] < least.min(0.0) && codes::is_nines(values[*row]) {
                tally
                    .codes
                    .add(&cells::spell(std::mem::replace(&mut values.to_mut()[*row], f64::NAN)));
            } else {
                tally.far += 1;
                tally.first_far.get_or_insert_with(|| (places.get(*row).to_string(), values[*row]));
            }
        }
        Ok(Cells::Numbers(values))
    }

    fn read_levels(&self, column: &Column, rows: &[usize], tally: &mut Tally) -> Cells<'static> {
        let labels = cells::labels(column);
        let index = |text: &String| {
            let found = self
                .levels
                .binary_search(text)
                .ok()
                .or_else(|| tally.aliases.find(&self.levels, text));
            found.map_or_else(
                || NEW_LEVEL + (crc32fast::hash(text.as_bytes()) >> 2),
                |level| level as u32,
            )
        };
        let levels: Vec<u32> = labels.levels().iter().map(index).collect();
        let codes: Vec<u32> = labels
            .codes()
            .iter()
            .map(|code| *levels.get(*code as usize).unwrap_or(&NO_LEVEL))
            .collect();
        for row in rows.iter().filter(|row| codes[**row] >= NEW_LEVEL) {
            match labels.get(*row) {
                None => tally.missing += 1,
                Some(text) => tally.unseen.add(text),
            }
        }
        Cells::Levels(codes, self.levels.len())
    }

    /// The values that are not far outside training's. Before the scales are learned, all are near.
    fn near(&self) -> [f64; 2] {
        let (centre, reach) = match (self.range, self.scales.first()) {
            (Some([least, most]), _) => (0.5 * least + 0.5 * most, (FAR + 0.5) * (most - least)),
            // Without standardising, a scale says nothing of the column's spread.
            (None, Some(scale)) if scale.center == scale.mean => {
                (scale.mean, FAR_DEVIATIONS * scale.scale)
            }
            _ => (0.0, f64::INFINITY),
        };
        let is_constant = self.scales.first().is_some_and(|scale| scale.scale == 0.0);
        let reach = if is_constant { reach.max(1e-6 * centre.abs()) } else { reach };
        [centre - reach, centre + reach]
    }

    /// A number as this feature's cells would have it.
    pub fn spell(&self, value: f64) -> String {
        // Less than a few years from zero is a time of day or a duration.
        if self.date.is_some() && value.abs() > 1000.0 { dates::spell(value) } else { brief(value) }
    }
}

impl Tally {
    /// With the missing cells of all the parts.
    pub fn of_all_parts(self, team: &Team) -> Self {
        Self { missing: team.count(self.missing), ..self }
    }

    pub fn notices(&self, feature: &Feature) -> impl Iterator<Item = Notice> {
        let (column, Strangers { count, examples }) =
            (|| feature.name.clone(), self.unseen.clone());
        let imputed =
            (self.missing > 0).then(|| Notice::Imputed { column: column(), count: self.missing });
        let unseen =
            (count > 0).then(|| Notice::UnseenCategories { column: column(), count, examples });
        let far = self.first_far.clone().map(|(place, value)| {
            let Scale { mean, scale, .. } = feature.scales[0];
            let training = match feature.range {
                _ if scale == 0.0 => {
                    format!("were all {}, so that the column has no effect", feature.spell(mean))
                }
                Some([least, most]) => {
                    format!("run from {} to {}", feature.spell(least), feature.spell(most))
                }
                None => format!(
                    "have a mean of {} and a deviation of {}",
                    feature.spell(mean),
                    brief(scale)
                ),
            };
            Notice::FarValues {
                column: column(),
                count: self.far,
                place,
                value: feature.spell(value),
                training,
            }
        });
        let codes = (self.codes.count > 0).then(|| Notice::MissingCode {
            column: column(),
            code: self.codes.examples.join(" and "),
            count: self.codes.count,
        });
        imputed.into_iter().chain(codes).chain(unseen).chain(far)
    }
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

/// Writes `rows` to `out`, row by row and not yet standardised, with NaN for what is missing. A
/// category is its level's index if it is `indexed`, and otherwise an indicator for each level.
pub fn write_rows(columns: &[Cells<'_>], indexed: bool, rows: &[usize], out: &mut [f64]) {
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
            Cells::Levels(codes, _) if indexed => {
                lines.for_each(|(row, line)| {
                    line[at] = match codes[*row] {
                        NO_LEVEL => f64::NAN,
                        code @ NEW_LEVEL.. => unseen(code - NEW_LEVEL),
                        level => level.into(),
                    }
                });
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

/// Standardises row-major `values`. What is missing is marked for the engine if the rows are
/// `indexed`, and otherwise imputed.
pub fn standardize(scales: &[Scale], indexed: bool, values: &mut [f64]) {
    for row in values.chunks_exact_mut(scales.len()) {
        for (x, scale) in row.iter_mut().zip(scales) {
            *x = if indexed && x.is_nan() { BLANK } else { scale.apply(*x) };
        }
    }
}
