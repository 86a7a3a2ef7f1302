//! The gradients on which trees are boosted, in one fold. The shared mean and the variances stay as they
//! are, and the heads are integrated out, so the gradient is V⁻¹(r − mean − trees): a tree learns only
//! what the tasks' own effects cannot.

use mtrl_family::{Normal, Propagator, Site};
use mtrl_linalg::{Matrix, dot};
use mtrl_spec::{Design, Features, Spec};
use mtrl_trees::Gradient;

use crate::error::Error;
use crate::fitter::state::Fitter;
use crate::rows::sample::Chunk;
use mtrl_linalg::{Precision, Precisions};

/// A held-out row keeps this share of the root of its precision. It then moves no head, and its cavity
/// is its prediction.
const HELD_OUT_WEIGHT: f64 = 1e-4;

/// What the folds have in common.
pub struct FrozenMean<'a> {
    fitter: &'a Fitter<'a>,
    /// For each chunk, the heads' features, and each row's scores under the shared mean.
    chunks: Vec<(Matrix, Matrix)>,
}

impl<'a> FrozenMean<'a> {
    /// The shared mean of the fitter's last sweep. `spec` is its model, perhaps with fewer terms by task.
    pub fn new(fitter: &'a Fitter<'a>, spec: &Spec) -> Result<Self, Error> {
        let (Fitter { sample, index, posteriors, .. }, design) = (fitter, Design::new(spec)?);
        let of_chunk = |chunk: &Chunk| {
            let (mut features, mut heads) = (Features::new(&design), Vec::new());
            let mut means = Matrix::zeros(chunk.rows.len(), posteriors.len());
            for batch in &chunk.batches {
                sample.poll()?;
                features.load_tasks(&design, sample.task_rows(batch));
                heads.extend_from_slice(features.heads.values());
                let first = batch.rows.start - chunk.rows.start;
                for (k, mean) in posteriors.iter().map(|own| &own.mean).enumerate() {
                    for (i, dense) in (first..).zip(features.dense.rows().iter()) {
                        means[(i, k)] = design.centre + dot(dense, &mean.dense);
                    }
                    index.entries(sample, batch.rows.clone(), |i, j, x| {
                        means[(first + i, k)] += x * mean.sparse[j]
                    });
                }
            }
            Ok((Matrix::new(chunk.rows.len(), design.head_width(), heads)?, means))
        };
        Ok(Self { fitter, chunks: sample.map(of_chunk)? })
    }

    /// The fold that does without the rows that are `held_out`.
    pub fn fold(&self, held_out: Vec<bool>) -> Fold<'_> {
        let score = |(k, sites): (usize, &Vec<Site>)| Score {
            means: self
                .chunks
                .iter()
                .flat_map(|(_, means)| means.rows().iter())
                .map(|row| row[k])
                .collect(),
            sites: sites.clone(),
            gradients: vec![Gradient::default(); held_out.len()],
            ..Score::default()
        };
        let scores = self.fitter.sites.iter().enumerate().map(score).collect();
        Fold { frozen: self, held_out, scores, have_sites_moved: true }
    }
}

/// The rows' scores in one fold, as something is added to them.
pub struct Fold<'a> {
    frozen: &'a FrozenMean<'a>,
    held_out: Vec<bool>,
    scores: Vec<Score>,
    have_sites_moved: bool,
}

/// One score in one fold. The vectors have an entry for each row.
#[derive(Default)]
struct Score {
    /// The shared mean, and what has been added to it.
    means: Vec<f64>,
    /// The sites that `roots`, `precisions` and the gradients' curvatures were made from.
    sites: Vec<Site>,
    roots: Vec<f64>,
    precisions: Precisions,
    gradients: Vec<Gradient>,
    cavities: Vec<Normal>,
}

impl Fold<'_> {
    /// For each row, the log likelihood's slope and curvature in its score `k`.
    pub fn gradients(&mut self, k: usize) -> Result<&[Gradient], Error> {
        self.frozen.fitter.sample.poll()?;
        self.factorise()?;
        self.scores[k].set_slopes();
        Ok(&self.scores[k].gradients)
    }

    /// Each row's score `k` without its head, to add to.
    pub fn scores_mut(&mut self, k: usize) -> &mut [f64] {
        &mut self.scores[k].means
    }

    /// Brings the sites up to date with the scores, and returns the held-out rows' negative log
    /// likelihood.
    pub fn assess(&mut self) -> Result<f64, Error> {
        self.factorise()?;
        self.scores.iter_mut().for_each(Score::set_cavities);
        let is_exact = self.frozen.fitter.spec.response.likelihood.gaussian_variance().is_some();
        self.have_sites_moved = !is_exact;
        Ok(if is_exact { self.gaussian_loss() } else { self.refine_sites() })
    }

    /// Makes each score's V⁻¹, unless it still goes with the sites.
    fn factorise(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.have_sites_moved) {
            self.scores
                .iter_mut()
                .try_for_each(|score| score.factorise(self.frozen, &self.held_out))?;
        }
        Ok(())
    }

    fn gaussian_loss(&self) -> f64 {
        let rows = self.scores[0].sites.iter().zip(&self.scores[0].cavities).zip(&self.held_out);
        rows.filter(|(_, is_held)| **is_held)
            .map(|((site, cavity), _)| -site.log_predictive(*cavity))
            .sum()
    }

    /// Moves every site towards its goal, and returns the held-out rows' loss.
    fn refine_sites(&mut self) -> f64 {
        let Fitter { sample, spec, .. } = self.frozen.fitter;
        let (mut propagator, mut loss) = (Propagator::new(&*spec.response.likelihood, 1.0), 0.0);
        sample.all_observations().enumerate().for_each(|(i, row)| {
            let update = propagator
                .update(row, self.scores.iter().map(|score| (score.sites[i], score.cavities[i])));
            loss -= f64::from(self.held_out[i]) * update.log_integral;
            self.scores
                .iter_mut()
                .zip(&propagator.sites)
                .for_each(|(score, site)| score.sites[i] = *site);
        });
        loss
    }
}

impl Score {
    /// Makes V⁻¹ from the sites.
    fn factorise(&mut self, frozen: &FrozenMean<'_>, is_held: &[bool]) -> Result<(), Error> {
        let sample = &frozen.fitter.sample;
        let root = |(site, is_held): (&Site, &bool)| {
            site.precision.sqrt() * if *is_held { HELD_OUT_WEIGHT } else { 1.0 }
        };
        self.roots = self.sites.iter().zip(is_held).map(root).collect();
        self.precisions = Precisions::default();
        self.cavities.clear();
        let (mut precision, mut whitened) = (Precision::default(), Matrix::default());
        for (chunk, (features, _)) in sample.chunks.iter().zip(&frozen.chunks) {
            sample.poll()?;
            for (t, rows) in sample.tasks_in(&chunk.whole()) {
                whitened.resize(rows.len(), features.n_columns());
                whitened.values_mut().copy_from_slice(features.band(rows.clone()));
                whitened.scale_rows(&self.roots[sample.tasks.range(t)]);
                precision.factorise(whitened.values(), rows.len(), features.n_columns())?;
                self.precisions.push(&precision);
                for (at, i) in sample.tasks.range(t).enumerate() {
                    let (left, own) =
                        (precision.diagonal(at).min(1.0 - 1e-15), self.roots[i].powi(2));
                    self.gradients[i].curvature = (own * left) as f32;
                    self.cavities.push(Normal { mean: 0.0, variance: (1.0 - left) / (own * left) });
                }
            }
        }
        Ok(())
    }

    /// V⁻¹ times the sites' residuals.
    fn slopes(&self) -> Vec<f64> {
        let rows = self.sites.iter().zip(&self.means).zip(&self.roots);
        let residuals: Vec<f64> =
            rows.map(|((site, mean), root)| root * (site.target - mean)).collect();
        let mut slopes = vec![0.0; residuals.len()];
        self.precisions.solve(&residuals, &mut slopes);
        slopes.iter_mut().zip(&self.roots).for_each(|(slope, root)| *slope *= root);
        slopes
    }

    fn set_slopes(&mut self) {
        let slopes = self.slopes();
        self.gradients.iter_mut().zip(slopes).for_each(|(own, slope)| own.slope = slope as f32);
    }

    fn set_cavities(&mut self) {
        for (i, slope) in self.slopes().into_iter().enumerate() {
            let cavity = &mut self.cavities[i];
            cavity.mean = self.sites[i].target - slope * (cavity.variance + self.roots[i].powi(-2));
        }
    }
}
