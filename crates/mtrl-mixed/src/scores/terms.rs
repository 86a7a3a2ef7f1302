//! The evidence for terms that a model lacks, and for some that it has.

use std::ops::Range;

use mtrl_linalg::{Matrix, dot, invert_positive};
use mtrl_spec::{Block, Design, Grouping, RandomTerm, TermId, Variance};

use crate::error::Error;
use crate::fitter::state::Fitter;
use crate::learn::variances;
use crate::posterior::heads::Workspace;
use crate::posterior::mean::Mean;

/// The variance at which a term is tested, in units.
const NEXT_TO_ZERO: f64 = 1e-8;

/// Rao's score test of a random term's variance.
#[derive(Debug, Clone, Copy)]
pub struct ScoreTest {
    /// The slope of the log likelihood in the variance, in standard errors.
    pub statistic: f64,
    /// The variance at which that slope would vanish.
    pub variance: f64,
}

impl Fitter<'_> {
    /// Tests random terms that the model lacks: first on each block that would be `shared`, and then on
    /// each that would differ `by_task`. It takes one sweep with all of them at a variance next to zero.
    pub fn score_tests(
        &self,
        shared: &[Block],
        by_task: &[Block],
    ) -> Result<Vec<ScoreTest>, Error> {
        let (mut trial, variance) =
            (self.spec.clone(), NEXT_TO_ZERO * self.spec.response.origin.unit);
        let term = |grouping, block: &Block| {
            RandomTerm::scalar(grouping, block.clone(), Variance::fixed(variance))
        };
        let (mut posteriors, workspace, accuracy) =
            (self.posteriors.clone(), Workspace::default(), self.solve_accuracy());

        // The heads' candidates are too faint to move the mean.
        trial.random.extend(shared.iter().map(|block| term(Grouping::Population, block)));
        trial.check()?;
        let design = Design::new(&trial)?;
        self.each_score(&design, 0..0, &mut posteriors, |problem, own| {
            own.infer_mean(problem, accuracy, &workspace)
        })?;

        let first = design.code_entries().start;
        trial.random.extend(by_task.iter().map(|block| term(Grouping::Task, block)));
        trial.check()?;
        let design = Design::new(&trial)?;
        let negligible = first..design.code_entries().start;
        self.each_score(&design, negligible, &mut posteriors, |problem, own| {
            own.infer_heads(problem, &workspace)
        })?;

        let evidence = variances::gather(&design, &posteriors)
            .split_off(&TermId::Random(self.spec.random.len()));
        let tests = evidence.into_values().map(|evidence| {
            let (excess, curvature) =
                (evidence.observed - evidence.expected, evidence.own_curvature.max(1e-300));
            ScoreTest {
                statistic: excess / (2.0 * curvature).sqrt(),
                variance: variance * excess / curvature,
            }
        });
        Ok(tests.collect())
    }

    /// The log Bayes factor of one of the last sweep's dense terms, against the model without it.
    pub fn log_bayes_factor(&self, term: TermId) -> Result<f64, Error> {
        let placed = self.design.dense.iter().find(|placed| placed.term == term);
        let placed =
            placed.ok_or(mtrl_spec::Error::Inconsistent("only a dense term has a Bayes factor"))?;
        self.log_bayes_factor_of(placed.columns.clone())
    }

    /// The same for all the task means together.
    pub fn log_bayes_factor_of_task_means(&self) -> Result<f64, Error> {
        self.log_bayes_factor_of(self.design.task_mean_columns.clone())
    }

    fn log_bayes_factor_of(&self, columns: Range<usize>) -> Result<f64, Error> {
        self.posteriors
            .iter()
            .map(|posterior| savage_dickey(&posterior.mean, columns.clone()))
            .sum()
    }
}

/// Savage and Dickey's ratio: the log of some dense `columns`' prior density at zero over their posterior
/// density there.
fn savage_dickey(mean: &Mean, columns: Range<usize>) -> Result<f64, Error> {
    let (deviations, first) = (&mean.deviations, columns.start);
    let root = Matrix::from_fn(columns.len(), mean.dense.len(), |j, k| {
        mean.root[(first + j, k)] / deviations[first + j]
    });
    let mut precision = root.times(root.t());
    precision.add_diagonal(1e-14);
    let log_determinant = invert_positive(&mut precision)?;
    let whitened: Vec<f64> = columns.map(|j| mean.dense[j] / deviations[j]).collect();
    let distance: f64 =
        precision.rows().iter().zip(&whitened).map(|(row, x)| x * dot(row, &whitened)).sum();
    Ok(0.5 * (distance + log_determinant))
}
