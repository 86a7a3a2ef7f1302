//! The posteriors behind a PAC-Bayes bound: those of tasks that a model has not seen, with the model as their prior.

use mtrl_data::Table;
use mtrl_family::Normal;
use mtrl_linalg::dot;
use mtrl_related::Factor;
use mtrl_theory::{Posterior, pac_bayes};

use crate::error::{Error, Unsuited};
use crate::model::Model;

/// The prior is an even mixture of the model's with these factors on its variances, which costs the logarithm of their number.
const VARIANCES: [f64; 6] = [1.0, 0.5, 0.25, 0.12, 0.06, 0.03];
/// The bound holds for every posterior at once, so these weights on the rows are tried at no cost.
const WEIGHTS: [f64; 7] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];

/// One row, as far as its error depends on a head.
struct Row {
    /// Its class as ±1, and its score by the shared mean.
    class: f64,
    shared: f64,
    /// The squared length of what a head multiplies, and its inner product with each of its task's measurements.
    length: f64,
    overlaps: Vec<f64>,
}

impl Model {
    /// The posterior of the heads of the tasks in `table` that has the least bound at this `delta`.
    #[doc(hidden)]
    pub fn gibbs_posterior(&self, table: Table, delta: f64) -> Result<Posterior, Error> {
        let model = self.body.mixed().ok_or(Unsuited::NoBounds(self.loss()))?;
        let examples = self.encoding.examples(&table, &[], &mut Vec::new())?;
        let tasks = self.encode_later(&self.encoding, table, examples, &mut Vec::new())?.tasks;
        let (factors, mut predictor) =
            (model.adapt(&tasks, &|| true)?.model.factors()?, model.predictor());

        let grid = Vec::from_iter(
            VARIANCES.iter().flat_map(|variance| WEIGHTS.map(|weight| (*variance, weight))),
        );
        let mut posteriors = vec![
            Posterior {
                rows: tasks.n_rows() as f64,
                training_error: 0.0,
                kl: (VARIANCES.len() as f64).ln()
            };
            grid.len()
        ];
        for (task, factor) in tasks.iter().zip(&factors) {
            let mut row = |(inputs, class): (&[f64], &f64)| {
                let (shared, features) = predictor.split(inputs);
                Row {
                    class: *class,
                    shared,
                    length: dot(features, features),
                    overlaps: factor.measurements().map(|own| dot(own.0, features)).collect(),
                }
            };
            let rows = Vec::from_iter(task.inputs.iter().zip(task.targets).map(&mut row));
            for (posterior, (variance, weight)) in posteriors.iter_mut().zip(&grid) {
                posterior.kl += divergence(factor, *variance, *weight);
                posterior.training_error +=
                    rows.iter().map(|row| row.error(factor, *variance, *weight)).sum::<f64>();
            }
        }
        let mut best = (f64::INFINITY, posteriors[0]);
        for mut posterior in posteriors {
            posterior.training_error = (posterior.training_error / posterior.rows).min(1.0);
            let bound = pac_bayes(&[posterior], delta)?.value;
            best = if bound < best.0 { (bound, posterior) } else { best };
        }
        Ok(best.1)
    }
}

/// That from N(0, `variance` · I) of the posterior given a `factor` with this `weight`.
fn divergence(factor: &Factor, variance: f64, weight: f64) -> f64 {
    let of_direction = |(_, precision, target): (&[f64], f64, f64)| {
        let gain = variance * weight * precision;
        0.5 * (gain.ln_1p() - gain / (1.0 + gain) + gain * weight * (target / (1.0 + gain)).powi(2))
    };
    factor.measurements().map(of_direction).sum()
}

impl Row {
    /// The chance that a head from that posterior gives the wrong class.
    fn error(&self, factor: &Factor, variance: f64, weight: f64) -> f64 {
        let (mut mean, mut open) = (self.shared, self.length);
        for ((_, precision, target), overlap) in factor.measurements().zip(&self.overlaps) {
            let gain = variance * weight / (1.0 + variance * weight * precision);
            mean += gain * overlap * target;
            open -= gain * overlap * overlap;
        }
        Normal { mean: self.class * mean, variance: (variance * open).max(1e-300) }.cdf(0.0)
    }
}
