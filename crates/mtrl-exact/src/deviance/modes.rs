//! The most probable random effects, by penalised iteratively reweighted least squares.

use mtrl_data::Team;
use mtrl_family::{Distribution, Likelihood, Origin};
use mtrl_linalg::{Matrix, Pattern, dot};
use rayon::prelude::*;

use super::gaussian::{LeastSquares, residual_combination};
use crate::design::layout::Layout;
use crate::design::loadings::Loadings;
use crate::error::Error;
use crate::system::equations::Equations;
use crate::system::shard::{Effects, Shard};

const MOST_STEPS: usize = 100;
const MOST_HALVINGS: usize = 30;
/// Steps on the fixed effects too only make a start, so they are few.
const MOST_JOINT_STEPS: usize = 5;

/// Which curvature weighs a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Curvature {
    Observed,
    /// The observed one, or as much more as keeps it from being negative.
    Positive,
    /// The family's expected one, if it has such.
    Expected,
}

/// One shard's rows, as the last step left them. Each list goes row by row, and counts their frequencies.
#[derive(Debug, Default)]
pub(crate) struct Working {
    /// Without the offsets.
    pub scores: Vec<f64>,
    pub slopes: Vec<f64>,
    pub weights: Vec<f64>,
    /// With one score, the weights' derivatives.
    pub skews: Vec<f64>,
    /// The weighted working responses.
    pub responses: Vec<f64>,
}

/// Where the search stands.
#[derive(Debug, Clone, Default)]
pub(crate) struct Position {
    pub fixed: Vec<f64>,
    /// Those of every shard, and last the unknowns'.
    pub effects: Vec<Effects>,
}

impl Position {
    /// bᵀΣ⁻¹b.
    fn penalty(&self, team: &Team) -> f64 {
        total(self.effects.iter().map(|own| dot(own.values.values(), own.pulls.values())), team)
    }

    /// The same for the step from `earlier`.
    fn penalty_of_step(&self, earlier: &Self, team: &Team) -> f64 {
        let of_part = |(new, old): (&Effects, &Effects)| -> f64 {
            let values = new.values.values().iter().zip(old.values.values());
            values
                .zip(new.pulls.values().iter().zip(old.pulls.values()))
                .map(|(b, rho)| (b.0 - b.1) * (rho.0 - rho.1))
                .sum()
        };
        total(self.effects.iter().zip(&earlier.effects).map(of_part), team).abs()
    }

    /// Goes half of the way back to `earlier`.
    fn retreat(&mut self, earlier: &Self) {
        let halve = |new: &mut [f64], old: &[f64]| {
            new.iter_mut().zip(old).for_each(|(new, old)| *new = 0.5 * (*new + old))
        };
        halve(&mut self.fixed, &earlier.fixed);
        for (new, old) in self.effects.iter_mut().zip(&earlier.effects) {
            halve(new.values.values_mut(), old.values.values());
            halve(new.pulls.values_mut(), old.pulls.values());
        }
    }

    pub fn pulls(&self) -> Vec<&Matrix> {
        self.effects.iter().map(|own| &own.pulls).collect()
    }

    /// Writes the scores of the rows of shard `s`.
    pub fn write_scores(&self, layout: &Layout, (s, shard): (usize, &Shard), out: &mut Vec<f64>) {
        let (levels, unknowns) =
            (&self.effects[s].values, &self.effects[self.effects.len() - 1].values);
        shard.write_scores(layout, &self.fixed, levels.values(), unknowns.values(), out);
    }
}

/// The sum of a value for every shard of every part, and of a last one for the unknowns that they share.
fn total(mut each: impl DoubleEndedIterator<Item = f64>, team: &Team) -> f64 {
    let of_unknowns = each.next_back().unwrap_or(0.0);
    team.sum(each.sum()) + of_unknowns
}

pub(crate) struct Modes<'a> {
    pub equations: &'a mut Equations,
    pub working: Vec<Working>,
    pub position: Position,
    origin: Origin,
    /// Whether the equations hold a working model that a search can start from.
    is_warm: bool,
    /// A step shorter than this, in deviance, ends a search.
    tolerance: f64,
}

impl<'a> Modes<'a> {
    pub fn new(equations: &'a mut Equations, origin: Origin) -> Self {
        let working = equations.shards.iter().map(|_| Working::default()).collect();
        let tolerance = 1e-13 * equations.n_rows.max(1e3);
        Self {
            equations,
            working,
            position: Position::default(),
            origin,
            is_warm: false,
            tolerance,
        }
    }

    /// A few steps on the fixed effects and the random ones together. Returns the fixed ones.
    pub fn start(
        &mut self,
        loadings: &Loadings,
        likelihood: &Likelihood,
    ) -> Result<Vec<f64>, Error> {
        self.search(loadings, likelihood, None)?;
        Ok(self.position.fixed.clone())
    }

    /// Finds the modes at these `fixed` effects, and leaves the equations solved there. Returns Laplace's
    /// deviance, less the log densities' constants.
    pub fn find(
        &mut self,
        loadings: &Loadings,
        likelihood: &Likelihood,
        fixed: &[f64],
    ) -> Result<f64, Error> {
        let was_warm = self.is_warm;
        let (penalised, mut log_determinant) = match self.search(loadings, likelihood, Some(fixed))
        {
            Err(_) if was_warm => self.search(loadings, likelihood, Some(fixed))?,
            found => found?,
        };
        if has_expected_curvature(self.equations, likelihood) {
            self.weigh(likelihood, Curvature::Expected);
            log_determinant = self.equations.factorise(loadings.clone())?;
            self.equations.solve();
        }
        Ok(penalised + log_determinant)
    }

    /// Newton's method, on the fixed effects too unless they are given. Returns the penalised deviance and the
    /// log determinant.
    fn search(
        &mut self,
        loadings: &Loadings,
        likelihood: &Likelihood,
        fixed: Option<&[f64]>,
    ) -> Result<(f64, f64), Error> {
        if !std::mem::replace(&mut self.is_warm, false) {
            self.weigh_first_sites(likelihood);
        }
        let (most, tolerance) = if fixed.is_some() {
            (MOST_STEPS, self.tolerance)
        } else {
            (MOST_JOINT_STEPS, 1e9 * self.tolerance)
        };
        let mut best = f64::INFINITY;
        for step in 0..=most {
            let log_determinant = self.equations.factorise(loadings.clone()).or_else(|_| {
                self.weigh(likelihood, Curvature::Positive);
                self.equations.factorise(loadings.clone())
            })?;
            self.equations.solve();
            let fixed_effects = match fixed {
                Some(given) => given.to_vec(),
                None => self.least_squares(loadings, likelihood)?,
            };
            let effects = self.equations.effects(&residual_combination(&fixed_effects));
            let earlier =
                std::mem::replace(&mut self.position, Position { fixed: fixed_effects, effects });
            let length = self.move_scores()
                + self.position.penalty_of_step(&earlier, &self.equations.layout.team);
            if step > 0 && (length <= tolerance || step == most) {
                self.is_warm = length <= 1e6 * tolerance || fixed.is_none();
                return if self.is_warm {
                    Ok((best, log_determinant))
                } else {
                    Err(Error::Numerical)
                };
            }
            best = self.descend(likelihood, &earlier, best)?;
        }
        Err(Error::Numerical)
    }

    /// The working model's fixed effects. If it has no minimum, its weights are first made positive.
    fn least_squares(
        &mut self,
        loadings: &Loadings,
        likelihood: &Likelihood,
    ) -> Result<Vec<f64>, Error> {
        if let Ok(found) = LeastSquares::new(&self.equations.products) {
            return Ok(found.fixed);
        }
        self.weigh(likelihood, Curvature::Positive);
        self.equations.factorise(loadings.clone())?;
        self.equations.solve();
        Ok(LeastSquares::new(&self.equations.products)?.fixed)
    }

    /// Shortens the step from `earlier` until the penalised deviance is no worse than `best`, and returns it.
    fn descend(
        &mut self,
        likelihood: &Likelihood,
        earlier: &Position,
        best: f64,
    ) -> Result<f64, Error> {
        for _ in 0..MOST_HALVINGS {
            let value = self.weigh(likelihood, Curvature::Observed)
                + self.position.penalty(&self.equations.layout.team);
            if value.is_finite() && value <= best + 1e-11 * best.abs() + 1e3 * self.tolerance {
                return Ok(value);
            }
            if best.is_infinite() {
                break;
            }
            self.position.retreat(earlier);
            self.move_scores();
        }
        Err(Error::Numerical)
    }

    /// Gives the rows the position's scores, and returns the weighted square of their change.
    fn move_scores(&mut self) -> f64 {
        let (layout, position) = (&self.equations.layout, &self.position);
        let of_shard = |(shard, working): ((usize, &Shard), &mut Working)| {
            let (before, n_scores) = (std::mem::take(&mut working.scores), layout.n_scores);
            position.write_scores(layout, shard, &mut working.scores);
            let weight = |j: usize| working.weights[j * n_scores + j % n_scores].abs();
            working
                .scores
                .iter()
                .zip(&before)
                .enumerate()
                .map(|(j, (new, old))| weight(j) * (new - old).powi(2))
                .sum()
        };
        let parts: Vec<f64> = self
            .equations
            .shards
            .par_iter()
            .enumerate()
            .zip(&mut self.working)
            .map(of_shard)
            .collect();
        layout.team.sum(parts.iter().sum())
    }

    /// Makes the working model at the rows' scores. Returns −2 times the sum of their log densities.
    fn weigh(&mut self, likelihood: &Likelihood, curvature: Curvature) -> f64 {
        self.gather(|shard, working| working.expand(shard, &**likelihood, curvature))
    }

    fn weigh_first_sites(&mut self, likelihood: &Likelihood) {
        let (origin, n_scores) = (self.origin, likelihood.scores());
        self.gather(|shard, working| {
            working.resize(shard.rows.len(), n_scores);
            working.weights.fill(0.0);
            for j in 0..working.responses.len() {
                let (i, k) = (j / n_scores, j % n_scores);
                let site = likelihood.first_site(shard.rows.observations[i], origin, k);
                working.weights[j * n_scores + k] = shard.rows.frequencies[i] * site.precision;
                working.responses[j] = shard.rows.frequencies[i]
                    * site.precision
                    * (site.target - if k == 0 { shard.rows.offsets[i] } else { 0.0 });
            }
            0.0
        });
    }

    /// Sums the cross-products of the working model that `make` leaves, and adds up what it returns.
    fn gather(&mut self, make: impl Fn(&Shard, &mut Working) -> f64 + Sync) -> f64 {
        let Equations { layout, shards, system, .. } = &mut *self.equations;
        let pattern: &Pattern = system.pattern();
        let of_shard = |(shard, working): (&mut Shard, &mut Working)| {
            let value = make(shard, working);
            shard.gather_weights(layout, pattern, &working.weights);
            shard.gather_responses(layout, &working.responses);
            value
        };
        let parts: Vec<f64> = shards.par_iter_mut().zip(&mut self.working).map(of_shard).collect();
        layout.team.sum(parts.iter().sum())
    }
}

pub(crate) fn has_expected_curvature(equations: &Equations, likelihood: &Likelihood) -> bool {
    likelihood.expected_curvature(equations.shards[0].rows.observations[0]).is_some()
}

impl Working {
    fn resize(&mut self, n_rows: usize, n_scores: usize) {
        self.skews.resize(n_rows, 0.0);
        self.weights.resize(n_rows * n_scores * n_scores, 0.0);
        for list in [&mut self.scores, &mut self.slopes, &mut self.responses] {
            list.resize(n_rows * n_scores, 0.0);
        }
    }

    /// Expands each row's log density around its scores, and returns −2 times their sum.
    fn expand(
        &mut self,
        shard: &Shard,
        distribution: &dyn Distribution,
        curvature: Curvature,
    ) -> f64 {
        let (rows, n_scores, mut sum) = (&shard.rows, distribution.scores(), 0.0);
        if n_scores > 1 {
            return self.expand_jointly(shard, distribution, curvature);
        }
        for (i, (row, frequency)) in rows.observations.iter().zip(&rows.frequencies).enumerate() {
            let own = distribution.expand(self.scores[i] + rows.offsets[i], *row);
            let (weight, skew) = match curvature {
                Curvature::Observed => (own.curvature, own.skew),
                Curvature::Positive => (own.curvature.max(0.0), own.skew),
                Curvature::Expected => {
                    (distribution.expected_curvature(*row).unwrap_or_default(), 0.0)
                }
            };
            (self.slopes[i], self.weights[i], self.skews[i]) =
                (frequency * own.slope, frequency * weight, frequency * skew);
            self.responses[i] = self.weights[i] * self.scores[i] + self.slopes[i];
            sum += frequency * own.value;
        }
        -2.0 * sum
    }

    fn expand_jointly(
        &mut self,
        shard: &Shard,
        distribution: &dyn Distribution,
        curvature: Curvature,
    ) -> f64 {
        let (rows, n_scores, mut sum, mut shifted) =
            (&shard.rows, distribution.scores(), 0.0, Vec::new());
        for (i, (row, frequency)) in rows.observations.iter().zip(&rows.frequencies).enumerate() {
            let own = i * n_scores..(i + 1) * n_scores;
            let (scores, slopes) = (&self.scores[own.clone()], &mut self.slopes[own.clone()]);
            let weights = &mut self.weights[own.start * n_scores..own.end * n_scores];
            scores.clone_into(&mut shifted);
            shifted[0] += rows.offsets[i];
            sum += frequency * distribution.expand_jointly(&shifted, *row, slopes, weights);
            slopes.iter_mut().chain(&mut *weights).for_each(|own| *own *= frequency);
            for (k, line) in weights.chunks_exact_mut(n_scores).enumerate() {
                if curvature == Curvature::Positive {
                    // By Gershgorin's theorem.
                    line[k] =
                        line[k].max(line.iter().map(|own| own.abs()).sum::<f64>() - line[k].abs());
                }
                self.responses[own.start + k] = dot(line, scores) + slopes[k];
            }
        }
        -2.0 * sum
    }
}
