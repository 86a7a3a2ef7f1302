//! Numbers with outliers: noise from Student's t. A row's weight divides its squared scale.
//!
//! A very few rows are taken to be blunders, with much wider noise from Cauchy's distribution.
//! Otherwise one typing error would call for heavy tails, which waste information in every other row.

use std::f64::consts::PI;

use mtrl_data::Team;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::distribution::{Distribution, Observation, Origin, ParameterScore, Support};
use crate::normal::{Normal, t_quantile};
use crate::predictive::Predictive;
use crate::site::Site;

/// The range of the degrees of freedom: from Cauchy's distribution to all but the normal.
const FREEDOMS: [f64; 2] = [1.0, 1000.0];
/// A weak prior on their logarithm, which keeps them finite for normal noise.
const PRIOR: Normal = Normal { mean: 2.0, variance: 2.0 };
/// The share of the rows that are blunders, and their scale over the others'.
const BLUNDERS: f64 = 2e-4;
const BLUNDER_SCALE: f64 = 50.0;
/// The median absolute deviation of a standard normal variable.
const NORMAL_MAD: f64 = 0.6745;

/// Noise from Student's t around the score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Student {
    /// The scale of the noise of a row with the mean weight.
    pub scale: f64,
    /// The degrees of freedom.
    pub freedom: f64,
    /// The targets' robust standard deviation, by which a first site tells a wild one.
    spread: f64,
}

impl Distribution for Student {
    fn support(&self) -> Support {
        Support::Number
    }

    fn admits(&self, _row: Observation) -> bool {
        true
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let mut targets: Vec<f64> = rows.map(|row| row.target).collect();
        let centre = team.quantile(&mut targets, 0.5).unwrap_or(0.0);
        let mut distances: Vec<f64> = targets
            .iter()
            .map(|target| (target - centre).abs())
            .filter(|own| *own > 1e-100)
            .collect();
        self.spread = team.quantile(&mut distances, 0.5).map_or(1.0, |median| median / NORMAL_MAD);
        (self.scale, self.freedom) = (0.6 * self.spread, 4.0);
        Origin { centre, unit: self.spread.powi(2) }
    }

    /// The weight of iteratively reweighted least squares, as if nothing explained the target.
    fn first_site(&self, row: Observation, origin: Origin, _k: usize) -> Site {
        let distance = (row.target - origin.centre) / self.spread;
        Site {
            target: row.target,
            precision: row.weight / self.spread.powi(2) * 9.0 / (4.0 + distance.powi(2)),
        }
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        let square = row.weight * ((row.target - score) / self.scale).powi(2);
        let ordinary = (1.0 + square / self.freedom).powf(-0.5 * (self.freedom + 1.0));
        // The two densities' constants differ too little to matter.
        let blunder = BLUNDERS * BLUNDER_SCALE / (BLUNDER_SCALE.powi(2) + square.min(1e200));
        (ordinary + blunder).ln()
    }

    fn log_constant(&self, row: Observation) -> f64 {
        let gammas = libm::lgamma(0.5 * (self.freedom + 1.0)) - libm::lgamma(0.5 * self.freedom);
        gammas - 0.5 * (PI * self.freedom / row.weight).ln() - self.scale.ln()
    }

    fn bend(&self, row: Observation) -> f64 {
        0.5 * self.scale / row.weight.sqrt()
    }

    fn copies(&self, _row: Observation) -> f64 {
        1.0
    }

    /// The logarithms of the scale, and of the degrees of freedom above their least.
    fn parameters(&self) -> Vec<f64> {
        vec![self.scale.ln(), (self.freedom - FREEDOMS[0]).ln()]
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.scale = parameters[0].exp().max(1e-6 * self.spread);
        self.freedom = FREEDOMS[0] + parameters[1].exp().clamp(1e-9, FREEDOMS[1]);
    }

    fn add_prior(&self, score: &mut ParameterScore) {
        let parameters = self.parameters();
        score.add_normal_prior(0, parameters[0], Normal { mean: self.spread.ln(), variance: 25.0 });
        score.add_normal_prior(1, parameters[1], PRIOR);
    }

    fn is_sound(&self) -> bool {
        let positive = |value: f64| value > 0.0 && value.is_finite();
        positive(self.scale) && positive(self.spread) && positive(self.freedom - FREEDOMS[0])
    }

    fn noise_deviation(&self) -> Option<f64> {
        Some(self.scale)
    }

    fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        vec![("degrees_of_freedom", vec![self.freedom])]
    }

    fn expected_curvature(&self, row: Observation) -> Option<f64> {
        Some(row.weight / self.latent_variance(0.0))
    }

    /// Heavy tails may have no variance, so this is the inverse of a row's information.
    fn latent_variance(&self, _score: f64) -> f64 {
        self.scale.powi(2) * (self.freedom + 3.0) / (self.freedom + 1.0)
    }

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        (row.target - score) * row.weight.sqrt() / self.scale
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        (row.target - expectations[0]).abs()
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        out.push(scores[0].mean);
    }

    /// The reach lies between the larger of the noise's and the score's own, and their sum.
    fn interval(&self, predictive: &Predictive, level: f64) -> Option<[f64; 2]> {
        let (score, scale) = (predictive.widened(level), self.scale / predictive.weight.sqrt());
        let (noise, wanted) = (StudentsT::new(0.0, 1.0, self.freedom).ok()?, 0.5 + 0.5 * level);
        // The scores' distribution in units of the scale, around zero.
        let error = Normal { mean: 0.0, variance: score.variance / (scale * scale) };
        if !error.variance.is_finite() {
            return Some([f64::MIN, f64::MAX]);
        }
        let shortfall =
            |reach: f64| wanted - error.mean_of_step(reach, 1.5, |own| noise.cdf(reach - own));
        let parts = [
            t_quantile(wanted, self.freedom),
            t_quantile(wanted, f64::INFINITY) * error.variance.sqrt(),
        ];
        let (mut low, mut high) = (parts[0].max(parts[1]), parts[0] + parts[1]);
        while high - low > 1e-3 * high {
            let middle = 0.5 * (low + high);
            if shortfall(middle) > 0.0 { low = middle } else { high = middle }
        }
        Some([score.mean - scale * high, score.mean + scale * high])
    }
}
