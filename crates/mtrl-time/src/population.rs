//! What the tasks share: their process, the effects of their columns, and the spread of their scales.

use mtrl_family::Normal;
use mtrl_linalg::{Matrix, axpy, dot};

use crate::process::{Process, observe};

/// An error counts for this much less in its task's scale with each later row.
const FADE: f64 = 0.95;
/// An error of more standard deviations than this is wild. It moves the states as one of this size would, and the scale as
/// one of at most twice the size.
const WILD: f64 = 3.0;
/// A jump has at most this many times the variance of the noise, which leaves the covariance its digits.
const LARGEST_JUMP: f64 = 1e8;

/// The distribution that tasks are drawn from.
#[derive(Debug, Clone, PartialEq)]
pub struct Population {
    /// Their process.
    pub process: Process,
    /// For each column, the mean of the tasks' effects, and their variance in a task whose scale is one.
    pub effects: Vec<Normal>,
    /// Their scales.
    pub scales: Scales,
}

/// The distribution of the factor on all of a task's variances: a scaled inverse chi-square, as in Taylor's law.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scales {
    /// The typical factor of a task whose level is one.
    pub typical: f64,
    /// The power of the level that it grows with.
    pub power: f64,
    /// How many rows the distribution is worth.
    pub freedom: f64,
}

/// All that a task's rows have left: a Kalman filter's last state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    /// The position of its last row.
    pub position: f64,
    /// The process's states, and then the task's effects.
    pub mean: Vec<f64>,
    /// Their covariance, at a scale of one.
    pub covariance: Matrix,
    /// The sum of its squared errors of one step, each over its variance, with old ones fading;
    pub squares: f64,
    /// and their number, faded alike.
    pub count: f64,
    /// The sign of its last error if that was wild, and otherwise zero.
    pub surprise: f64,
}

/// One row, on the scale of the process.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a> {
    pub position: f64,
    pub value: f64,
    pub weight: f64,
    pub columns: &'a [f64],
}

/// Runs a population's Kalman filter, for one task after another.
pub(crate) struct Filter<'a> {
    population: &'a Population,
    moves: Vec<f64>,
    loadings: Vec<f64>,
    gains: Vec<f64>,
    scratch: Matrix,
}

impl Scales {
    pub(crate) fn of_level(self, level: f64) -> f64 {
        self.typical * level.powf(self.power)
    }

    /// The factor of a task with this `level`, given these `squares` from this `count` of rows.
    pub(crate) fn given(self, level: f64, squares: f64, count: f64) -> f64 {
        (self.freedom * self.of_level(level) + squares) / (self.freedom + count)
    }
}

impl Population {
    pub(crate) fn size(&self) -> usize {
        self.process.size() + self.effects.len()
    }

    pub(crate) fn filter(&self) -> Filter<'_> {
        Filter {
            population: self,
            moves: self.process.harmonic_moves(),
            loadings: Vec::new(),
            gains: Vec::new(),
            scratch: Matrix::default(),
        }
    }

    /// Whether one that was read from a file is in range.
    pub(crate) fn is_sound(&self) -> bool {
        let Scales { typical, power, freedom } = self.scales;
        self.process.is_sound()
            && self.effects.iter().all(|own| own.is_finite() && own.variance >= 0.0)
            && [typical, freedom].iter().all(|own| own.is_normal() && *own > 0.0)
            && power.abs() < 20.0
    }
}

impl State {
    /// Whether one that was read from a file is in range, and has this many states.
    pub(crate) fn is_sound(&self, size: usize) -> bool {
        [self.mean.len(), self.covariance.n_rows(), self.covariance.n_columns()] == [size; 3]
            && self
                .mean
                .iter()
                .chain(self.covariance.values())
                .chain([&self.position, &self.surprise])
                .all(|own| own.is_finite())
            && [self.squares, self.count].iter().all(|own| (0.0..f64::MAX).contains(own))
    }
}

impl Filter<'_> {
    fn load(&mut self, position: f64, columns: &[f64]) {
        self.loadings.clear();
        self.population.process.write_loadings(position, &mut self.loadings);
        self.loadings.extend_from_slice(columns);
    }

    /// The state of a task whose first `row` this is.
    pub fn start(&mut self, row: Row<'_>) -> State {
        let Population { process, effects, .. } = self.population;
        let variances = Vec::from_iter(
            process.first_variances().into_iter().chain(effects.iter().map(|own| own.variance)),
        );
        let mut mean = vec![0.0; process.size()];
        mean.extend(effects.iter().map(|own| own.mean));
        mean[0] = row.value - dot(&mean[process.size()..], row.columns);
        let mut covariance =
            Matrix::from_fn(mean.len(), mean.len(), |i, j| f64::from(i == j) * variances[i]);
        self.load(row.position, row.columns);
        observe(&mut covariance, &self.loadings, process.noise / row.weight, &mut self.gains);
        State { position: row.position, mean, covariance, squares: 0.0, count: 0.0, surprise: 0.0 }
    }

    /// Takes another `row` into the `state` of a task with this `level`. One that comes late speaks of the states as they
    /// were then, and so says less of what they are now.
    pub fn advance(&mut self, state: &mut State, row: Row<'_>, level: f64) {
        let Population { process, scales, .. } = self.population;
        let (steps, mut noise) = (row.position - state.position, process.noise / row.weight);
        self.load(row.position, row.columns);
        if steps > 0.0 {
            let passage = process.passage(steps);
            passage.carry_one(&mut state.mean);
            process.spread(&passage, &self.moves, &mut state.covariance);
            state.position = row.position;
        } else if steps < 0.0 {
            noise += process.look_back(-steps, &mut self.loadings);
        }
        let (error, scale) = (
            row.value - dot(&state.mean, &self.loadings),
            scales.given(level, state.squares, state.count),
        );
        // Two wild errors on one side are no slip: the level has jumped, by about as much.
        let has_moved = error * state.surprise > 0.0 && {
            let expected = dot(&state.covariance.apply(&self.loadings), &self.loadings) + noise;
            error * error > WILD * WILD * scale * expected
        };
        if has_moved {
            state.covariance[(0, 0)] += (error * error / scale).min(LARGEST_JUMP * noise);
        }
        let variance = observe(&mut state.covariance, &self.loadings, noise, &mut self.gains);
        let reach = WILD * (scale * variance).sqrt();
        axpy(
            if has_moved { error } else { error.clamp(-reach, reach) } / variance,
            &self.gains,
            &mut state.mean,
        );
        state.surprise = if error.abs() > reach { error.signum() } else { 0.0 };
        state.squares =
            FADE * state.squares + error.clamp(-2.0 * reach, 2.0 * reach).powi(2) / variance;
        state.count = FADE * state.count + 1.0;
    }

    /// The belief about a row at a later `position`, for a task with this `state` and this `level`.
    pub fn forecast(&mut self, state: &State, level: f64, row: Row<'_>) -> Normal {
        let Population { process, scales, .. } = self.population;
        let (passage, mut mean) =
            (process.passage((row.position - state.position).max(0.0)), state.mean.clone());
        passage.carry_one(&mut mean);
        self.scratch.clone_from(&state.covariance);
        process.spread(&passage, &self.moves, &mut self.scratch);
        self.load(row.position, row.columns);
        let variance = dot(&self.scratch.apply(&self.loadings), &self.loadings).max(0.0)
            + process.noise / row.weight;
        Normal {
            mean: dot(&mean, &self.loadings),
            variance: variance * scales.given(level, state.squares, state.count),
        }
    }
}
