//! One fold's boosting. The shared mean and the variances stay as they are, and the heads are
//! integrated out, so a tree's gradient is V⁻¹(r − mean − trees): it learns only what the tasks' own
//! effects cannot.

use mtrl_linalg::{Matrix, dot};
use mtrl_trees::{Binned, Gradient, Grower, Tree};

use crate::Error;
use crate::features::{Features, band, scale_rows};
use crate::heads::{Precision, Precisions};
use crate::likelihood::{Observation, Site};
use crate::normal::Normal;
use crate::prior::Prior;
use crate::quadrature::Quadrature;
use crate::sample::Chunk;
use crate::sites::damping;
use crate::state::State;

/// A held-out row keeps this share of the root of its precision. It then moves no head, and its cavity
/// is its prediction.
const WHISPER: f64 = 1e-4;

/// What the folds have in common.
pub(super) struct Setting<'a> {
    state: &'a State<'a>,
    /// For each chunk, the heads' features, and each row's scores under the shared mean.
    chunks: Vec<(Matrix, Matrix)>,
}

impl<'a> Setting<'a> {
    /// `prior` is the state's, perhaps with fewer terms in its heads.
    pub fn of(state: &'a State<'a>, prior: &Prior) -> Result<Self, Error> {
        let State { sample, index, posteriors, .. } = state;
        let of_chunk = |chunk: &Chunk| {
            let (mut features, mut heads) = (Features::new(prior), Vec::new());
            let mut means = Matrix::zeros(chunk.rows.len(), posteriors.len());
            for batch in &chunk.batches {
                sample.poll()?;
                features.load_batch(prior, sample, batch);
                features.average(sample.tasks_in(batch).map(|(_, rows)| rows));
                heads.extend_from_slice(features.heads.values());
                let first = batch.rows.start - chunk.rows.start;
                for (k, mean) in posteriors.iter().map(|own| &own.mean).enumerate() {
                    for (i, dense) in (first..).zip(features.dense.rows().iter()) {
                        means[(i, k)] = prior.centre + dot(dense, &mean.dense);
                    }
                    index.entries(sample, batch.rows.clone(), |i, j, x| {
                        means[(first + i, k)] += x * mean.indexed[j]
                    });
                }
            }
            Ok((Matrix::new(chunk.rows.len(), prior.head_width(), heads)?, means))
        };
        Ok(Self { state, chunks: sample.map(of_chunk)? })
    }
}

pub(super) struct Fold<'a> {
    setting: &'a Setting<'a>,
    table: &'a Binned,
    grower: Grower<'a>,
    is_held: Vec<bool>,
    held: Vec<usize>,
    training: Vec<u32>,
    scores: Vec<Score>,
    have_sites_moved: bool,
}

/// One score in one fold. From `means` on, the vectors have an entry for each row.
#[derive(Default)]
struct Score {
    trees: Vec<Tree>,
    /// On the held-out rows alone: the sum of the trees so far.
    held_sums: Vec<f64>,
    /// The shared mean and the trees so far.
    means: Vec<f64>,
    /// The sites that `roots`, `precisions` and the gradients' curvatures were made from.
    sites: Vec<Site>,
    roots: Vec<f64>,
    precisions: Precisions,
    gradients: Vec<Gradient>,
    cavities: Vec<Normal>,
}

impl<'a> Fold<'a> {
    pub fn new(
        setting: &'a Setting<'a>,
        table: &'a Binned,
        grower: Grower<'a>,
        holds_out: impl Fn(usize) -> bool,
    ) -> Self {
        let is_held: Vec<bool> = (0..setting.state.sample.n_rows()).map(holds_out).collect();
        let held: Vec<usize> = (0..is_held.len()).filter(|i| is_held[*i]).collect();
        let score = |(k, sites): (usize, &Vec<Site>)| Score {
            means: setting
                .chunks
                .iter()
                .flat_map(|own| own.1.rows().iter())
                .map(|row| row[k])
                .collect(),
            sites: sites.clone(),
            held_sums: vec![0.0; held.len()],
            ..Score::default()
        };
        let training = (0..).zip(&is_held).filter(|own| !own.1).map(|own| own.0).collect();
        let mut scores: Vec<Score> = setting.state.sites.iter().enumerate().map(score).collect();
        scores.iter_mut().for_each(|own| own.gradients.resize(is_held.len(), Gradient::default()));
        Self { setting, table, grower, is_held, held, training, scores, have_sites_moved: true }
    }

    /// Grows one more tree for each score.
    pub fn grow(&mut self, rate: f32) -> Result<(), Error> {
        self.factorise()?;
        for score in &mut self.scores {
            self.setting.state.sample.poll()?;
            score.set_slopes();
            let mut tree = self.grower.grow(&self.training, &score.gradients);
            tree.scale(rate);
            self.grower.add_values(&tree, &mut score.means);
            for (i, sum) in self.held.iter().zip(&mut score.held_sums) {
                let value = f64::from(tree.value(self.table.row(*i)));
                score.means[*i] += value;
                *sum += value;
            }
            score.trees.push(tree);
        }
        Ok(())
    }

    /// Brings the sites up to date with the trees, and returns the held-out rows' negative log
    /// likelihood.
    pub fn assess(&mut self) -> Result<f64, Error> {
        self.factorise()?;
        self.scores.iter_mut().for_each(Score::set_cavities);
        let is_exact = self.setting.state.likelihood.noise().is_some();
        self.have_sites_moved = !is_exact;
        Ok(if is_exact { self.gaussian_loss() } else { self.refine_sites() })
    }

    /// Makes each score's V⁻¹, unless it still goes with the sites.
    fn factorise(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.have_sites_moved) {
            self.scores
                .iter_mut()
                .try_for_each(|own| own.factorise(self.setting, &self.is_held))?;
        }
        Ok(())
    }

    fn gaussian_loss(&self) -> f64 {
        let rows = self.scores[0].sites.iter().zip(&self.scores[0].cavities).zip(&self.is_held);
        rows.filter(|own| *own.1).map(|((site, cavity), _)| -site.log_predictive(*cavity)).sum()
    }

    /// Moves every site towards its goal, and returns the held-out rows' loss.
    fn refine_sites(&mut self) -> f64 {
        let State { sample, likelihood, .. } = self.setting.state;
        let (distribution, share) = (likelihood.distribution(), damping(self.scores.len()));
        let (mut cavities, mut tilted, mut quadrature, mut loss) =
            (Vec::new(), Vec::new(), Quadrature::default(), 0.0);
        let rows = (0..sample.n_tasks()).flat_map(|t| sample.observations(t));
        rows.enumerate().for_each(|(i, row): (usize, Observation)| {
            cavities.clear();
            cavities.extend(self.scores.iter().map(|score| score.cavities[i]));
            tilted.clear();
            tilted.extend(self.scores.iter().map(|score| score.sites[i].times(score.cavities[i])));
            loss -= f64::from(self.is_held[i])
                * distribution.tilt(row, &cavities, &mut tilted, &mut quadrature);
            for ((score, cavity), tilted) in self.scores.iter_mut().zip(&cavities).zip(&tilted) {
                score.sites[i].approach(*cavity, *tilted, share);
            }
        });
        loss
    }

    /// Each score's trees. Their values on the held-out rows go to `values`.
    pub fn finish(self, values: &mut Matrix) -> Vec<Vec<Tree>> {
        let finish = |(k, score): (usize, Score)| {
            self.held.iter().zip(score.held_sums).for_each(|(i, sum)| values[(*i, k)] = sum);
            score.trees
        };
        self.scores.into_iter().enumerate().map(finish).collect()
    }
}

impl Score {
    /// Makes V⁻¹ from the sites.
    fn factorise(&mut self, setting: &Setting<'_>, is_held: &[bool]) -> Result<(), Error> {
        let sample = &setting.state.sample;
        let root = |(site, is_held): (&Site, &bool)| {
            site.precision.sqrt() * if *is_held { WHISPER } else { 1.0 }
        };
        self.roots = self.sites.iter().zip(is_held).map(root).collect();
        self.precisions = Precisions::default();
        self.cavities.clear();
        let (mut precision, mut whitened) = (Precision::default(), Matrix::default());
        for (chunk, (features, _)) in sample.chunks.iter().zip(&setting.chunks) {
            sample.poll()?;
            for (t, rows) in sample.tasks_in(&chunk.whole()) {
                whitened.resize(rows.len(), features.n_columns());
                whitened.values_mut().copy_from_slice(band(features, rows.clone()));
                scale_rows(&mut whitened, &self.roots[sample.tasks.range(t)]);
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
