//! What a model keeps of how its tasks are related, and the posteriors that follow.

use mtrl_linalg::Matrix;
use rayon::prelude::*;

use crate::error::Error;
use crate::factor::Factor;
use crate::field::Field;
use crate::posterior::{Posterior, Turned};
use crate::prior::Prior;

/// A task is outlying if it is this likely to have at least this many times the typical variance, or three times the deviation.
const SURE: f64 = 0.95;
const OUTLYING_SCALE: f64 = 9.0;

/// A prior on heads in place of the normal one.
#[derive(Debug, Clone, PartialEq)]
pub struct Relations {
    /// The prior. Beside a field, it is that of a head around what its neighbours say.
    pub prior: Prior,
    /// What draws neighbours together.
    pub field: Option<Field>,
}

/// The tasks under some [`Relations`].
#[derive(Debug, Clone, PartialEq)]
pub struct Revised {
    /// Each one's posterior mean.
    pub heads: Matrix,
    /// Whether the relations say anything of it. If not, it keeps its normal posterior.
    pub applies: Vec<bool>,
    /// The tasks that are unlike the rest, under Student's prior.
    pub outlying: Vec<usize>,
    /// For each centre of a mixture, the tasks that most likely have it.
    pub clusters: Vec<Vec<usize>>,
}

impl Relations {
    /// Applies them to every task.
    pub fn revise(&self, factors: &[Factor]) -> Result<Revised, Error> {
        if let Some((heads, applies)) = self.field.as_ref().map(|field| field.heads(factors)) {
            return Ok(Revised { heads, applies, outlying: Vec::new(), clusters: Vec::new() });
        }
        let of_task = |factor: &Factor| {
            let task = Turned::new(factor, &self.prior.variances)?;
            let posterior = Posterior::new(&task, &self.prior);
            Ok((posterior.mean(), posterior.shares))
        };
        let found: Vec<(Vec<f64>, Vec<f64>)> =
            factors.par_iter().map(of_task).collect::<Result<_, Error>>()?;
        let applies = Vec::from_iter(factors.iter().map(|factor| !factor.targets.is_empty()));
        let (mut outlying, mut clusters) =
            (Vec::new(), vec![Vec::new(); self.prior.centres.n_rows()]);
        for (t, (_, shares)) in found.iter().enumerate().filter(|(t, _)| applies[*t]) {
            let components = || self.prior.components.iter().zip(shares);
            let far: f64 =
                components().filter(|own| own.0.scale >= OUTLYING_SCALE).map(|own| own.1).sum();
            outlying.extend((far > SURE).then_some(t));
            clusters[components().max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |own| own.0.centre)]
                .push(t);
        }
        let heads = Matrix::from_fn(found.len(), self.prior.variances.len(), |t, j| found[t].0[j]);
        Ok(Revised {
            heads,
            applies,
            outlying,
            clusters: if clusters.len() > 1 { clusters } else { Vec::new() },
        })
    }

    /// The posterior covariance of one task's head.
    pub fn covariance(&self, factor: &Factor) -> Result<Matrix, Error> {
        Ok(Posterior::new(&Turned::new(factor, &self.prior.variances)?, &self.prior).covariance())
    }

    /// Whether some that were read from a file go with this many tasks, whose heads have this `width`.
    pub fn suit(&self, n_tasks: usize, width: usize) -> bool {
        width > 0
            && n_tasks > 0
            && self.prior.is_sound(width)
            && self.field.iter().all(|field| field.is_sound(n_tasks))
    }
}
