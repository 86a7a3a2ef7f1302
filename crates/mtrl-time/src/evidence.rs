//! The marginal likelihood of many series under one population.
//!
//! Series whose rows lie at the same times have the same Kalman gains, since their variances differ only by a factor. So the
//! gains are found once for each such pattern, and every column of every series is filtered by them at once (de Jong, 1991).
//! Each task's effects and its scale are then integrated out in closed form.

use mtrl_linalg::{Cholesky, Matrix, axpy, dot};

use crate::population::Scales;
use crate::process::{Process, observe};
use crate::series::Series;

/// No more rows of one series are learned from.
pub(crate) const LONGEST: usize = 1100;

/// The shared effects have a normal prior with this many times the variance of the targets.
const FLAT: f64 = 10.0;

/// Series on the scale of the process, sorted by their patterns of times.
pub(crate) struct Sample {
    patterns: Vec<Pattern>,
    /// The number of columns. The target comes after them.
    width: usize,
    /// The variance of the targets within tasks.
    spread: f64,
}

struct Pattern {
    positions: Vec<f64>,
    weights: Vec<f64>,
    /// A row for each time. It has each column of all the series side by side, less their first values.
    values: Matrix,
    /// Each series' level.
    levels: Vec<f64>,
}

/// What the filter leaves of one series.
#[derive(Clone)]
pub(crate) struct Sums {
    level: f64,
    /// The rows after the first, and the sum of the logarithms of their variances.
    count: f64,
    log_variances: f64,
    /// The inner products of its columns' and its target's standardised errors.
    products: Matrix,
}

impl Sample {
    /// Each series comes with its task's level.
    pub fn new(mut all: Vec<(&Series, f64)>) -> Self {
        let key = |series: &'_ Series| (series.positions.clone(), series.weights.clone());
        all.sort_by(|a, b| {
            (&a.0.positions, &a.0.weights)
                .partial_cmp(&(&b.0.positions, &b.0.weights))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        let width = all.first().map_or(0, |own| own.0.columns.n_columns());
        let pattern = |alike: &[(&Series, f64)]| {
            let cell = |i: usize, j: usize| match (alike[j % alike.len()].0, j / alike.len()) {
                (series, column) if column < width => {
                    series.columns[(i, column)] - series.columns[(0, column)]
                }
                (series, _) => series.targets[i] - series.targets[0],
            };
            let (positions, weights) = key(alike[0].0);
            let values = Matrix::from_fn(positions.len(), (width + 1) * alike.len(), cell);
            Pattern { positions, weights, values, levels: alike.iter().map(|own| own.1).collect() }
        };
        let squares =
            all.iter().flat_map(|own| own.0.targets.iter().map(|y| (y - own.0.targets[0]).powi(2)));
        let spread = squares.sum::<f64>() / all.iter().map(|own| own.0.len() as f64).sum::<f64>();
        let patterns = all
            .chunk_by(|a, b| a.0.positions == b.0.positions && a.0.weights == b.0.weights)
            .map(pattern);
        Self { patterns: patterns.collect(), width, spread: spread.max(1e-200) }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn filter(&self, process: &Process) -> Vec<Sums> {
        let (first, moves) = (process.first_variances(), process.harmonic_moves());
        self.patterns.iter().flat_map(|pattern| pattern.filter(process, &first, &moves)).collect()
    }

    /// The negative log likelihood of the series that left these `sums`, if each column's effect varies between tasks by one of
    /// these `variances`. The shared effects that are best then come with it.
    pub fn misfit(&self, sums: &[Sums], variances: &[f64], scales: Scales) -> (f64, Vec<f64>) {
        let sums = Vec::from_iter(sums.iter().map(|own| own.without_own_effects(variances)));
        let mut effects = vec![0.0; self.width];
        for _ in 0..if self.width > 0 { 3 } else { 0 } {
            effects = self.shared_effects(&sums, &effects, scales);
        }
        let Scales { freedom, .. } = scales;
        let of_series = |own: &Sums| {
            let prior = freedom * scales.of_level(own.level);
            let gammas = libm::lgamma(0.5 * freedom) - libm::lgamma(0.5 * (freedom + own.count));
            gammas
                + 0.5
                    * (own.log_variances
                        + own.count * prior.ln()
                        + (freedom + own.count) * (own.squares(&effects) / prior).ln_1p())
        };
        (sums.iter().map(of_series).sum(), effects)
    }

    /// One step of iteratively reweighted least squares from these `effects`.
    fn shared_effects(&self, sums: &[Sums], effects: &[f64], scales: Scales) -> Vec<f64> {
        let (width, mut total, mut factor) =
            (self.width, Matrix::zeros(self.width + 1, self.width + 1), Cholesky::default());
        sums.iter().for_each(|own| {
            total.add(
                scales.given(own.level, own.squares(effects), own.count).recip(),
                &own.products,
            )
        });
        let mut found = total.row(width)[..width].to_vec();
        match factor.factorise(&total.block(0..width, 0..width), |j| {
            1.0 / (FLAT * self.spread) + 1e-9 * total[(j, j)]
        }) {
            Ok(()) => factor.solve(&mut found),
            Err(_) => found.fill(0.0),
        }
        found
    }
}

impl Pattern {
    fn filter(&self, process: &Process, first: &[f64], moves: &[f64]) -> Vec<Sums> {
        let (size, count) = (first.len(), self.levels.len());
        let width = self.values.n_columns() / count;
        let mut covariance = Matrix::from_fn(size, size, |i, j| f64::from(i == j) * first[i]);
        let (mut states, mut products) =
            (Matrix::zeros(size, self.values.n_columns()), Matrix::zeros(width * width, count));
        let (mut loadings, mut gains, mut errors, mut log_variances) =
            (Vec::new(), Vec::new(), Vec::new(), 0.0);
        for (i, (position, weight)) in self.positions.iter().zip(&self.weights).enumerate() {
            if i > 0 {
                let passage = process.passage(position - self.positions[i - 1]);
                passage.carry(&mut states);
                process.spread(&passage, moves, &mut covariance);
            }
            loadings.clear();
            process.write_loadings(*position, &mut loadings);
            let variance = observe(&mut covariance, &loadings, process.noise / weight, &mut gains);
            self.values.row(i).clone_into(&mut errors);
            loadings
                .iter()
                .zip(states.rows().iter())
                .for_each(|(loading, row)| axpy(-loading, row, &mut errors));
            gains
                .iter()
                .enumerate()
                .for_each(|(j, gain)| axpy(gain / variance, &errors, states.row_mut(j)));
            if i > 0 {
                log_variances += variance.ln();
                for (a, b) in (0..width).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                    let pairs = errors[a * count..].iter().zip(&errors[b * count..]);
                    products
                        .row_mut(a * width + b)
                        .iter_mut()
                        .zip(pairs)
                        .for_each(|(sum, (a, b))| *sum += a * b / variance);
                }
            }
        }
        let sums = |(s, level): (usize, &f64)| Sums {
            level: *level,
            count: self.positions.len() as f64 - 1.0,
            log_variances,
            products: Matrix::from_fn(width, width, |a, b| {
                products[(a.max(b) * width + a.min(b), s)]
            }),
        };
        self.levels.iter().enumerate().map(sums).collect()
    }
}

impl Sums {
    /// With the task's own part of each effect integrated out, which has one of these `variances`.
    fn without_own_effects(&self, variances: &[f64]) -> Self {
        let mut left = self.clone();
        for (j, variance) in variances.iter().enumerate() {
            let own = left.products.row(j).to_vec();
            let share = variance / (1.0 + variance * own[j].max(0.0));
            left.log_variances += (variance * own[j].max(0.0)).ln_1p();
            own.iter()
                .enumerate()
                .for_each(|(i, entry)| axpy(-share * entry, &own, left.products.row_mut(i)));
        }
        left
    }

    /// The sum of the squared errors under these shared `effects`.
    pub fn squares(&self, effects: &[f64]) -> f64 {
        let last = self.products.row(effects.len());
        let of_effects: f64 = effects
            .iter()
            .enumerate()
            .map(|(j, own)| own * dot(&self.products.row(j)[..effects.len()], effects))
            .sum();
        (last[effects.len()] - 2.0 * dot(&last[..effects.len()], effects) + of_effects).max(0.0)
    }

    /// The logarithm of the mean squared error with no effects.
    pub fn log_scale(&self) -> f64 {
        let last = self.products.n_rows() - 1;
        (self.products[(last, last)] / self.count).ln()
    }
}
