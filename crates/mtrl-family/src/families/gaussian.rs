//! Numbers with normal noise. A row's weight divides its variance.

use std::f64::consts::TAU;

use mtrl_data::Team;
use serde::{Deserialize, Serialize};

use crate::distribution::{Distribution, Expansion, Observation, Origin, Support};
use crate::normal::{Normal, t_quantile};
use crate::predictive::Predictive;
use crate::site::Site;

/// Normal noise around the score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gaussian {
    /// The noise variance of a row with the mean weight.
    pub variance: f64,
}

impl Distribution for Gaussian {
    fn support(&self) -> Support {
        Support::Number
    }

    fn admits(&self, _row: Observation) -> bool {
        true
    }

    fn start(&mut self, rows: &mut dyn Iterator<Item = Observation>, team: &Team) -> Origin {
        let (mut total, mut mean, mut squares) = (0.0, 0.0, 0.0);
        for row in rows {
            let distance = row.target - mean;
            total += row.weight;
            mean += row.weight / total * distance;
            squares += row.weight * distance * (row.target - mean);
        }
        let own = mean;
        let [all, sum] = team.sums([total, total * own]);
        let mean = if team.is_alone() { own } else { sum / all };
        let squares = team.sum(squares + total * (own - mean).powi(2));
        let unit = Some(squares / all).filter(|variance| *variance > 1e-200).unwrap_or(1.0);
        self.variance = 0.5 * unit;
        Origin { centre: mean, unit }
    }

    /// This site is exact, so it is also the last.
    fn first_site(&self, row: Observation, _origin: Origin, _k: usize) -> Site {
        Site { target: row.target, precision: row.weight / self.variance }
    }

    fn expand(&self, score: f64, row: Observation) -> Expansion {
        let curvature = row.weight / self.variance;
        Expansion {
            value: self.log_density(score, row),
            slope: curvature * (row.target - score),
            curvature,
            skew: 0.0,
        }
    }

    fn gaussian_variance(&self) -> Option<f64> {
        Some(self.variance)
    }

    fn log_density(&self, score: f64, row: Observation) -> f64 {
        -0.5 * row.weight * (row.target - score).powi(2) / self.variance
    }

    fn log_constant(&self, row: Observation) -> f64 {
        -0.5 * (TAU * self.variance / row.weight).ln()
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.variance.ln()]
    }

    fn set_parameters(&mut self, parameters: &[f64]) {
        self.variance = parameters[0].exp();
    }

    fn noise_deviation(&self) -> Option<f64> {
        Some(self.variance.sqrt())
    }

    fn latent_variance(&self, _score: f64) -> f64 {
        self.variance
    }

    fn pearson_residual(&self, score: f64, row: Observation) -> f64 {
        (row.target - score) * (row.weight / self.variance).sqrt()
    }

    fn loss(&self, expectations: &[f64], row: Observation) -> f64 {
        (row.target - expectations[0]).powi(2)
    }

    fn expectations(&self, scores: &[Normal], _size: f64, out: &mut Vec<f64>) {
        out.push(scores[0].mean);
    }

    fn interval(&self, predictive: &Predictive, level: f64) -> Option<[f64; 2]> {
        let (score, noise) = (predictive.score, self.variance / predictive.weight);
        let quantile = t_quantile(0.5 + 0.5 * level, predictive.freedom(noise));
        let reach = quantile * (score.variance + noise).sqrt();
        Some([score.mean - reach, score.mean + reach])
    }
}
