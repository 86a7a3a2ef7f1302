//! Standardisation that is exact enough at any scale that a double can hold.

use mtrl_data::Team;
use rayon::prelude::*;

use crate::options::Options;

/// Standardised values are capped here, so that their squares and sums stay finite.
pub const LARGEST: f64 = 1e100;

/// The map x ↦ (x − center) / scale. A scale of zero maps everything to zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    /// The training mean, which stands in for a missing value.
    pub mean: f64,
    pub center: f64,
    pub scale: f64,
}

impl Scale {
    pub const IDENTITY: Self = Self { mean: 0.0, center: 0.0, scale: 1.0 };

    /// `x` in standard units; NaN means missing.
    #[inline]
    pub fn apply(&self, x: f64) -> f64 {
        if self.scale == 0.0 {
            return 0.0;
        }
        let x = if x.is_nan() { self.mean } else { x };
        let offset = x - self.center;
        let standard = if offset.is_finite() {
            offset / self.scale
        } else {
            2.0 * ((0.5 * x - 0.5 * self.center) / self.scale)
        };
        standard.clamp(-LARGEST, LARGEST)
    }

    /// A standardised value in the file's units.
    pub fn invert(&self, standard: f64) -> f64 {
        finite(standard.mul_add(self.scale, self.center))
    }

    /// What one unit of x is in standard units.
    pub fn slope(&self) -> f64 {
        if self.scale == 0.0 { 0.0 } else { finite(1.0 / self.scale) }
    }

    pub fn is_valid(&self) -> bool {
        [self.mean, self.center, self.scale].iter().all(|x| x.is_finite()) && self.scale >= 0.0
    }
}

/// `x`, with an overflow replaced by the largest double.
pub fn finite(x: f64) -> f64 {
    x.clamp(f64::MIN, f64::MAX)
}

/// A column's weighted mean and spread.
#[derive(Debug, Clone, Copy)]
pub struct Moments {
    pub mean: f64,
    /// The standard deviation once missing cells hold the mean; zero for a constant column.
    pub deviation: f64,
    pub largest: f64,
    /// The least and the greatest value, if there is any.
    pub range: Option<[f64; 2]>,
    /// Whether any cell is missing.
    pub has_gaps: bool,
}

/// A weighted mean and standard deviation that take one value at a time, at any scale.
#[derive(Debug, Clone, Copy, Default)]
pub struct Running {
    pub weight: f64,
    pub mean: f64,
    pub deviation: f64,
}

impl Running {
    pub fn add(&mut self, value: f64, weight: f64) {
        self.weight += weight;
        let (share, distance) = (weight / self.weight, finite(value - self.mean));
        self.mean = finite(self.mean + share * distance);
        let variance = (1.0 - share) * (self.deviation.powi(2) + share * distance.powi(2));
        self.deviation = match variance.is_normal() {
            true => variance.sqrt(),
            // The squares have left a double's range.
            false => finite((1.0 - share).sqrt() * self.deviation.hypot(share.sqrt() * distance)),
        };
    }

    /// That of all the parts' values.
    pub fn of_all_parts(self, team: &Team) -> Self {
        let parts = team.gather([self.weight, self.mean, self.deviation]);
        let pool = |mut all: Self, other: Self| {
            all.add(other.mean, other.weight);
            Self {
                deviation: finite(
                    all.deviation.hypot((other.weight / all.weight).sqrt() * other.deviation),
                ),
                ..all
            }
        };
        let parts =
            parts.into_iter().map(|[weight, mean, deviation]| Self { weight, mean, deviation });
        parts.filter(|own| own.weight > 0.0).reduce(pool).unwrap_or(self)
    }

    /// The root of the mean square.
    pub fn size(&self) -> f64 {
        finite(self.mean.hypot(self.deviation))
    }

    pub fn moments(&self) -> Moments {
        Moments {
            mean: self.mean,
            deviation: self.deviation,
            largest: self.size(),
            range: None,
            has_gaps: false,
        }
    }
}

impl Moments {
    /// The moments of each of the `width` columns of row-major `values`, skipping NaN.
    pub fn of_columns(
        values: &[f64],
        width: usize,
        weight: impl Fn(usize) -> f64 + Sync,
        team: &Team,
    ) -> Vec<Self> {
        let band = if team.is_alone() {
            width.div_ceil(rayon::current_num_threads()).max(8)
        } else {
            width
        };
        let of_band = |start: usize| {
            let columns = start..width.min(start + band);
            let rows = values.chunks_exact(width).enumerate();
            Self::of_rows(
                rows.map(|(i, row)| (weight(i), &row[columns.clone()])),
                columns.len(),
                team,
            )
        };
        if band >= width {
            return of_band(0);
        }
        (0..width).into_par_iter().step_by(band).flat_map_iter(of_band).collect()
    }

    fn of_rows<'a>(
        rows: impl Iterator<Item = (f64, &'a [f64])> + Clone,
        width: usize,
        team: &Team,
    ) -> Vec<Self> {
        let rows = || rows.clone();
        let (mut least, mut most) = (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width]);
        for (_, row) in rows() {
            for ((x, least), most) in row.iter().zip(&mut least).zip(&mut most) {
                (*least, *most) = (least.min(*x), most.max(*x));
            }
        }
        team.widen(&mut least, &mut most);
        // Sums are taken around the middle of the range and in units of its width, so that
        // neither a large offset nor an extreme scale costs digits.
        let frames: Vec<(f64, f64)> = (least.iter().zip(&most))
            .map(|(least, most)| match 0.5 * most - 0.5 * least {
                _ if least > most => (0.0, 1.0),
                half if half > 0.0 => (least + half, half),
                _ => (*least, 1.0),
            })
            .collect();
        let (mut sums, mut totals, mut total) = (vec![0.0; width], vec![0.0; width], 0.0);
        for (weight, row) in rows() {
            total += weight;
            for (j, x) in row.iter().enumerate().filter(|(_, x)| !x.is_nan()) {
                sums[j] += weight * ((x - frames[j].0) / frames[j].1);
                totals[j] += weight;
            }
        }
        team.add_up(sums.iter_mut().chain(&mut totals).chain([&mut total]));
        let means: Vec<f64> = (sums.iter().zip(&totals))
            .map(|(sum, total)| if *total > 0.0 { sum / total } else { 0.0 })
            .collect();
        let mut squares = vec![0.0; width];
        for (weight, row) in rows() {
            for (j, x) in row.iter().enumerate().filter(|(_, x)| !x.is_nan()) {
                squares[j] += weight * ((x - frames[j].0) / frames[j].1 - means[j]).powi(2);
            }
        }
        let varies =
            |j: usize| f64::from(!is_one_value(least[j], most[j], rows().map(|(_, row)| row[j])));
        let mut varies = Vec::from_iter((0..width).map(varies));
        team.add_up(squares.iter_mut().chain(&mut varies));
        let moments = |j: usize| {
            let (middle, unit) = frames[j];
            let largest = if least[j] > most[j] { 0.0 } else { least[j].abs().max(most[j].abs()) };
            let deviation =
                if varies[j] > 0.0 { finite((squares[j] / total).sqrt() * unit) } else { 0.0 };
            let range = (least[j] <= most[j]).then_some([least[j], most[j]]);
            Self {
                mean: finite(middle + means[j] * unit),
                deviation,
                largest,
                range,
                has_gaps: totals[j] < total,
            }
        };
        (0..width).map(moments).collect()
    }

    /// Unit variance around the mean or, without an intercept, a unit mean square around zero.
    pub fn scale(&self, options: &Options) -> Scale {
        let (center, scale) = match (options.standardize, options.intercept) {
            (false, _) => (0.0, 1.0),
            (true, true) => (self.mean, self.deviation),
            (true, false) => (0.0, finite(self.mean.hypot(self.deviation))),
        };
        Scale { mean: self.mean, center, scale }
    }
}

/// Whether `values`, which run from `least` to `most`, are one value that was rounded in several
/// ways: in its last bits, or to single precision on some rows.
fn is_one_value(least: f64, most: f64, values: impl Iterator<Item = f64>) -> bool {
    /// A value, its nearest single, and that printed to a few lengths.
    const MOST_SPELLINGS: usize = 4;
    /// What a few hundred steps of arithmetic can lose. Microseconds since 1970 still differ by more within a second.
    const ROUNDING: f64 = 1e-13;
    let largest = least.abs().max(most.abs());
    if least > most || most - least <= ROUNDING * largest {
        return true;
    }
    if most - least > f64::from(f32::EPSILON) * largest
        || (least.fract() == 0.0 && most.fract() == 0.0)
    {
        return false;
    }
    let mut spellings = Vec::new();
    let are_few = values.filter(|x| !x.is_nan()).all(|x| {
        spellings.extend((!spellings.contains(&x)).then_some(x));
        spellings.len() <= MOST_SPELLINGS
    });
    // One of them must be the single itself, or as short as a single is printed.
    are_few
        && spellings
            .iter()
            .any(|x| f64::from(*x as f32) == *x || (*x as f32).to_string().parse() == Ok(*x))
}
