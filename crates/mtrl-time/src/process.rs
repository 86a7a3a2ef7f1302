//! The process that every task follows in time, as a state-space model (Harvey, 1989).
//!
//! A row is a level, plus autocorrelated noise, plus seasons, plus white noise. The level wanders, and is carried along by a
//! steady drift and by a trend that dies away. Each season is a sum of harmonics whose coefficients wander too. Time is
//! continuous, and measured in steps.

use std::f64::consts::TAU;

use mtrl_linalg::{Matrix, axpy};

/// The places of the states before the harmonics.
const LEVEL: usize = 0;
const TREND: usize = 1;
const DRIFT: usize = 2;
const MEMORY: usize = 3;
const HARMONICS: usize = 4;
/// The level starts with this many times the variance of all else, so that it is the first row's to set.
const DIFFUSE: f64 = 1e4;

/// The variances of a process, for a task whose scale is one.
#[derive(Debug, Clone, PartialEq)]
pub struct Process {
    /// That of white noise.
    pub noise: f64,
    /// That of the level's move in one step.
    pub level: f64,
    /// That of the steady drift in one step.
    pub drift: f64,
    /// The trend, which is the level's passing slope.
    pub trend: Autoregression,
    /// The autocorrelated noise.
    pub memory: Autoregression,
    /// The seasons.
    pub seasons: Vec<Season>,
}

/// A stationary process that forgets at a steady rate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Autoregression {
    /// Its variance.
    pub variance: f64,
    /// Its correlation with itself one step later.
    pub correlation: f64,
}

/// A pattern that repeats.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Season {
    /// The steps that it takes.
    pub period: f64,
    /// How many harmonics it has.
    pub harmonics: usize,
    /// The variance of the first one's coefficients.
    pub variance: f64,
    /// Harmonic k has that times k to the minus this power.
    pub smoothness: f64,
    /// The variance of a coefficient's move in one period, over its own.
    pub change: f64,
}

/// What so many steps do to the states.
pub(crate) struct Passage {
    steps: f64,
    /// The shares of the trend and of the memory that are left.
    trend: f64,
    memory: f64,
    /// What the level gains from a trend of one.
    carried: f64,
}

impl Autoregression {
    fn rate(self) -> f64 {
        -self.correlation.ln()
    }
}

impl Season {
    /// The variance of each of its states: a cosine and a sine for each harmonic.
    fn variances(self) -> impl Iterator<Item = f64> {
        (1..=self.harmonics)
            .flat_map(move |k| [self.variance * (k as f64).powf(-self.smoothness); 2])
    }
}

impl Process {
    /// The number of states.
    pub(crate) fn size(&self) -> usize {
        HARMONICS + 2 * self.seasons.iter().map(|season| season.harmonics).sum::<usize>()
    }

    /// Each state's variance before any row.
    pub(crate) fn first_variances(&self) -> Vec<f64> {
        let mut variances = vec![0.0, self.trend.variance, self.drift, self.memory.variance];
        variances.extend(self.seasons.iter().flat_map(|season| season.variances()));
        variances[LEVEL] = DIFFUSE * (self.noise + self.level + variances.iter().sum::<f64>());
        variances
    }

    /// The variance of each harmonic's move in one step.
    pub(crate) fn harmonic_moves(&self) -> Vec<f64> {
        self.seasons
            .iter()
            .flat_map(|season| season.variances().map(|own| own * season.change / season.period))
            .collect()
    }

    /// Appends the weight of each state in a row at this `position`.
    pub(crate) fn write_loadings(&self, position: f64, out: &mut Vec<f64>) {
        out.extend([1.0, 0.0, 0.0, 1.0]);
        for season in &self.seasons {
            let (sine, cosine) = (TAU * (position / season.period).fract()).sin_cos();
            let turned = |[c, s]: &[f64; 2]| Some([c * cosine - s * sine, s * cosine + c * sine]);
            out.extend(
                std::iter::successors(Some([cosine, sine]), turned)
                    .take(season.harmonics)
                    .flatten(),
            );
        }
    }

    pub(crate) fn passage(&self, steps: f64) -> Passage {
        let rate = self.trend.rate();
        let lost = -(-rate * steps).exp_m1();
        Passage {
            steps,
            trend: 1.0 - lost,
            memory: self.memory.correlation.powf(steps),
            carried: lost / rate,
        }
    }

    /// Carries the states' `covariance` on. It may have further states, which stay as they are. `moves` are the harmonics'.
    pub(crate) fn spread(&self, passage: &Passage, moves: &[f64], covariance: &mut Matrix) {
        passage.carry(covariance);
        for i in 0..covariance.n_rows() {
            passage.carry_one(covariance.row_mut(i));
        }
        let Passage { steps, trend, memory, carried } = *passage;
        // The trend's integral, as in an Ornstein–Uhlenbeck process.
        let (variance, rate) = (self.trend.variance, self.trend.rate());
        let integral = (2.0 * (steps - carried) / rate - carried * carried).max(0.0);
        covariance[(LEVEL, LEVEL)] += steps * self.level + variance * integral;
        covariance[(LEVEL, TREND)] += variance * rate * carried * carried;
        covariance[(TREND, LEVEL)] = covariance[(LEVEL, TREND)];
        covariance[(TREND, TREND)] += variance * (1.0 - trend * trend);
        covariance[(MEMORY, MEMORY)] += self.memory.variance * (1.0 - memory * memory);
        for (j, own) in (HARMONICS..).zip(moves) {
            covariance[(j, j)] += steps * own;
        }
    }

    /// Makes the `loadings` of a row those on the states of so many `steps` later. Returns the variance that this adds.
    pub(crate) fn look_back(&self, steps: f64, loadings: &mut [f64]) -> f64 {
        let Passage { memory, carried, .. } = self.passage(steps);
        (loadings[TREND], loadings[DRIFT], loadings[MEMORY]) = (-carried, -steps, memory);
        steps * (self.level + steps * self.trend.variance)
            + self.memory.variance * (1.0 - memory * memory)
    }

    /// Whether one that was read from a file is in range.
    pub(crate) fn is_sound(&self) -> bool {
        let of_seasons = self.seasons.iter().flat_map(|own| [own.period, own.variance, own.change]);
        let mut positive =
            [self.noise, self.level, self.drift, self.trend.variance, self.memory.variance]
                .into_iter()
                .chain(of_seasons);
        positive.all(|own| own > 0.0 && own.is_finite())
            && [self.trend, self.memory]
                .iter()
                .all(|own| own.correlation > 0.0 && own.correlation < 1.0)
            && self.seasons.iter().all(|own| own.harmonics <= 1000 && own.smoothness.abs() < 20.0)
    }
}

impl Passage {
    /// Carries on the `states` of one series.
    pub fn carry_one(&self, states: &mut [f64]) {
        states[LEVEL] += self.carried * states[TREND] + self.steps * states[DRIFT];
        states[TREND] *= self.trend;
        states[MEMORY] *= self.memory;
    }

    /// The same for a column each of many.
    pub fn carry(&self, states: &mut Matrix) {
        let width = states.n_columns();
        let (level, rest) = states.values_mut().split_at_mut(width);
        axpy(self.carried, &rest[..width], level);
        axpy(self.steps, &rest[width..2 * width], level);
        mtrl_linalg::scale(self.trend, states.row_mut(TREND));
        mtrl_linalg::scale(self.memory, states.row_mut(MEMORY));
    }
}

/// Takes one row with these `loadings` and this `noise` into the states' `covariance`. Sets `gains` to each state's covariance
/// with the row, and returns the row's variance.
pub(crate) fn observe(
    covariance: &mut Matrix,
    loadings: &[f64],
    noise: f64,
    gains: &mut Vec<f64>,
) -> f64 {
    gains.clear();
    gains.extend(covariance.rows().iter().map(|row| mtrl_linalg::dot(row, loadings)));
    let variance = mtrl_linalg::dot(gains, loadings).max(0.0) + noise;
    for (i, gain) in gains.iter().enumerate() {
        axpy(-gain / variance, gains, covariance.row_mut(i));
    }
    variance
}
