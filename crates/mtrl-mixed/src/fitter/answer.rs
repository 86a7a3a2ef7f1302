//! Each estimate's variance and its degrees of freedom: the model's, and what the residuals clearly add.

use mtrl_family::chi_square_tail;
use mtrl_linalg::{Matrix, dot};
use mtrl_spec::TermId;

use super::state::Fitter;
use super::step::Step;
use crate::effects::estimator::{Estimator, weight_columns};
use crate::effects::sandwich::{Clustered, Sandwich};
use crate::error::Error;
use crate::learn::variances::AROUND_ANCHOR;
use crate::model::question::{Answer, Answers, Question};
use crate::model::summary::Estimate;
use crate::posterior::problem::Problem;

/// The residuals' variance replaces the model's if chance would make it as large this seldom. The test is lenient, since
/// an interval that is too narrow misleads and one that is a little wide does not.
const CHANCE: f64 = 0.25;
/// With fewer degrees of freedom, clusters would make an interval several times as wide by chance alone.
const LEAST_FREEDOM: f64 = 2.5;
/// Beyond this many answers, their correlations would be most of a model's file.
const MOST_CORRELATED: usize = 500;

/// A variance, and half its own variance. By Satterthwaite (1946), its degrees of freedom are the first squared over the
/// second.
#[derive(Debug, Clone, Copy)]
struct Uncertain {
    variance: f64,
    doubt: f64,
}

/// One score's sums.
struct Sums<'a> {
    fitter: &'a Fitter<'a>,
    step: &'a Step,
    score: usize,
    /// The degrees of freedom between tasks, and those of the noise.
    free_tasks: f64,
    noise_freedom: f64,
    sandwich: Sandwich,
    /// For each sparse coefficient and estimator, what the coefficient's own prior adds to the error.
    from_sparse: Matrix,
}

impl Fitter<'_> {
    /// The answers for one `score`, whose sparse part has been integrated out with these `loadings`.
    pub(crate) fn answer(
        &self,
        questions: &[Question],
        score: usize,
        loadings: &Matrix,
        step: &Step,
    ) -> Result<Answers, Error> {
        let (Self { sample, design, index, .. }, mean) = (self, &self.posteriors[score].mean);
        let estimators = Estimator::list(questions, &self.spec, design, mean)?;
        if estimators.is_empty() {
            return Ok(Answers::default());
        }
        let problem =
            Problem { sample, design, index, sites: &self.sites[score], negligible: &(0..0) };
        let sandwich = Sandwich::measure(problem, mean, loadings, &estimators)?;
        let weights = weight_columns(&estimators, mean.dense.len());
        let mut from_sparse = loadings.times(weights.view());
        let each = design.sparse.iter().flat_map(|placed| {
            placed.columns.clone().map(|_| placed.variance.value.sqrt().recip())
        });
        from_sparse.scale_rows(&Vec::from_iter(each));

        let (free_tasks, noise_freedom) = (self.free_tasks(step).max(1.0), self.noise_freedom());
        let sums =
            Sums { fitter: self, step, score, free_tasks, noise_freedom, sandwich, from_sparse };
        Ok(Answers {
            answers: estimators
                .iter()
                .enumerate()
                .map(|(e, estimator)| sums.answer(e, estimator))
                .collect(),
            correlations: (estimators.len() <= MOST_CORRELATED)
                .then(|| correlations(&estimators, &weights, &mean.information)),
        })
    }
}

impl Sums<'_> {
    fn answer(&self, e: usize, estimator: &Estimator) -> Answer {
        let Uncertain { variance, doubt } =
            self.guard(e, estimator, self.under_model(e, estimator));
        let freedom = (variance * variance / doubt.max(1e-9 * variance * variance)).max(1.0);

        // A task's own rows make up for the error that comes from the mean of the tasks' own effects.
        let (posterior, n_tasks) =
            (&self.fitter.posteriors[self.score], self.fitter.sample.whole.n_tasks as f64);
        let squares: Vec<f64> = estimator.features.iter().map(|z| z * z).collect();
        let (between, known) =
            (squares.iter().sum::<f64>(), dot(&squares, &posterior.head_reliabilities).max(1e-300));
        let left: f64 = squares
            .iter()
            .zip(&posterior.head_evidence)
            .map(|(square, own)| square * own.expected)
            .sum();
        Answer {
            question: estimator.question,
            estimate: Estimate { value: estimator.value, standard_error: variance.sqrt(), freedom },
            common_variance: (variance - between * between / known).max(0.0),
            confounding: (1.0 - left / known * n_tasks / (n_tasks - 1.0).max(1.0)).clamp(0.0, 1.0),
        }
    }

    /// Each term's variance, and the noise, is uncertain as far as its Fisher information says.
    fn under_model(&self, e: usize, estimator: &Estimator) -> Uncertain {
        let (fitter, design) = (self.fitter, &self.fitter.design);
        let of_term = |term: TermId, part: f64, recount: f64| {
            part * part
                / (recount * self.step.variances[&term].evidence().own_curvature
                    + 2.0 * AROUND_ANCHOR.powi(-2))
        };
        let from_heads = |entries: std::ops::Range<usize>| {
            entries.map(|j| self.sandwich.from_heads[(j, e)]).sum::<f64>()
        };
        // The heads' information counts the degrees of freedom that the effects between tasks take twice over.
        let (n_tasks, free_tasks) = (fitter.sample.whole.n_tasks as f64, self.free_tasks);
        let heads = design
            .heads
            .iter()
            .map(|own| of_term(own.term, from_heads(own.columns.clone()), n_tasks / free_tasks));
        let dense =
            design.row_blocks().filter(|own| matches!(own.term, TermId::Random(_))).map(|own| {
                let from_prior = &estimator.from_prior[own.columns.clone()];
                of_term(own.term, dot(from_prior, from_prior), 1.0)
            });
        let sparse = design.sparse.iter().map(|own| {
            of_term(
                own.term,
                own.columns.clone().map(|j| self.from_sparse[(j, e)].powi(2)).sum(),
                1.0,
            )
        });
        let atoms = from_heads(design.code_entries()).powi(2) / free_tasks;
        let noise = match fitter.spec.response.likelihood.noise_deviation() {
            Some(_) => self.sandwich.by_row[e].expected.powi(2) / self.noise_freedom,
            None => 0.0,
        };
        Uncertain {
            variance: estimator.variance,
            doubt: heads.chain(dense).chain(sparse).sum::<f64>() + atoms + noise,
        }
    }

    /// Adds what the residuals clearly show beyond the `model`: first on single rows, then within tasks, and then within
    /// the levels of another grouping. Each is held against the rows', so that nothing counts twice.
    fn guard(&self, e: usize, estimator: &Estimator, model: Uncertain) -> Uncertain {
        let none = Uncertain { variance: 0.0, doubt: 0.0 };
        let of_rows = excess(self.sandwich.by_row[e], 0.0, CHANCE).unwrap_or(none);
        let of_tasks = excess(self.sandwich.by_task[e], of_rows.variance, CHANCE);
        let others: Vec<_> = self
            .sandwich
            .groupings
            .iter()
            .filter(|own| Some(own.input) != estimator.input)
            .collect();
        let of_others = others.iter().filter_map(|own| {
            excess(own.clustered(e, estimator), of_rows.variance, CHANCE / others.len() as f64)
        });
        let of_other = of_others.max_by(|a, b| a.variance.total_cmp(&b.variance)).unwrap_or(none);
        let doubt = of_tasks.map_or(model.doubt + of_rows.doubt, |own| own.doubt.max(model.doubt));
        Uncertain {
            variance: model.variance
                + of_rows.variance
                + of_tasks.unwrap_or(none).variance
                + of_other.variance,
            doubt: doubt + of_other.doubt,
        }
    }
}

/// How far some clusters show more variance than the model and what has been `added` to it, if that is beyond `chance`.
fn excess(clustered: Clustered, added: f64, chance: f64) -> Option<Uncertain> {
    let (freedom, expected) = (clustered.freedom(), clustered.expected + added);
    let is_clear = freedom >= LEAST_FREEDOM
        && chi_square_tail(freedom * clustered.observed / expected, freedom) < chance;
    (is_clear && clustered.observed > expected).then(|| Uncertain {
        variance: clustered.observed - expected,
        doubt: clustered.observed.powi(2) / freedom,
    })
}

/// Under the model, from the estimators' `weights` as columns.
fn correlations(estimators: &[Estimator], weights: &Matrix, information: &Matrix) -> Matrix {
    let from_rows = weights.t().times(information.times(weights.view()).view());
    let covariance = |i: usize, j: usize| {
        from_rows[(i.min(j), i.max(j))] + dot(&estimators[i].from_prior, &estimators[j].from_prior)
    };
    let deviations: Vec<f64> =
        (0..estimators.len()).map(|e| covariance(e, e).max(1e-300).sqrt()).collect();
    Matrix::from_fn(estimators.len(), estimators.len(), |i, j| {
        (covariance(i, j) / deviations[i] / deviations[j]).clamp(-1.0, 1.0)
    })
}
