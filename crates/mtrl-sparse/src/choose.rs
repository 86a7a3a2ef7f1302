//! Chooses the variances on held-out rows, one at a time, and fits all the rows under them.

use mtrl_data::Folds;
use mtrl_family::{Likelihood, LossKind, Observation};
use mtrl_spec::Response;

use crate::Error;
use crate::design::{Design, Sample, Variances};
use crate::model::{Fit, Model, observations};
use crate::solve::{Observer, Problem, Stopping};

const FOLDS: usize = 5;
/// Folds are used until they hold out this many rows, since more would choose no better.
const ENOUGH_ROWS: usize = 10_000;
/// Each round multiplies or divides each variance by this, for as long as that helps, and so many times at most.
const FACTORS: [f64; 3] = [4.0, 4.0, 2.0];
const MOST_MOVES: usize = 4;
/// A move must lower the held-out loss by this much for each row.
const WORTHWHILE: f64 = 1e-4;
/// The fits of the search need only tell one variance from the next.
const ROUGH: Stopping = Stopping { tolerance: 1e-5, iterations: 200 };
/// The intercept's variance, which only keeps it finite.
const FLAT: f64 = 1e4;

/// What to fit.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Whether there are shared weights.
    pub shared: bool,
    /// Whether each task has weights of its own.
    pub own: bool,
    /// Whether there are intercepts.
    pub intercept: bool,
    /// The last fit ends once a step promises less than this log likelihood for each row,
    pub tolerance: f64,
    /// or after this many steps.
    pub max_iterations: usize,
    /// The seed of the folds.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            shared: true,
            own: true,
            intercept: true,
            tolerance: Stopping::EXACT.tolerance,
            max_iterations: Stopping::EXACT.iterations,
            seed: 0,
        }
    }
}

/// Fits `sample`. Only the kind of `likelihood` and its number of classes count.
pub fn fit(
    sample: Sample<'_>,
    likelihood: Likelihood,
    options: &Options,
    observer: Observer<'_>,
) -> Result<Fit, Error> {
    use LossKind::*;
    if !matches!(likelihood.kind(), Squared | Logistic | Multiclass | Poisson) {
        return Err(Error::Loss(likelihood.kind()));
    }
    let response = Response::new(likelihood, None, sample.tasks)?;
    let (design, rows) = (
        Design::new(sample, sample.scales(), response.likelihood.scores())?,
        observations(&response, sample.tasks),
    );
    let intercept = f64::from(options.intercept) * FLAT * response.origin.unit;
    let problem = |rows| Problem::new(&design, &response.likelihood, rows, intercept, observer);

    let mut start = vec![0.0; design.n_coefficients()];
    start[design.layout.intercept.clone()]
        .fill(f64::from(options.intercept) * response.origin.centre);
    let folds = Folds::random(sample.tasks, FOLDS, options.seed);
    let used = (FOLDS * ENOUGH_ROWS).div_ceil(rows.len()).min(folds.count());
    let splits = (0..used).map(|fold| Split {
        training: problem(only(&rows, |i| folds.trains_on(fold, i))),
        held_out: problem(only(&rows, |i| folds.holds_out(fold, i))),
    });
    let search = Search {
        design: &design,
        splits: splits.collect(),
        least_gain: WORTHWHILE * (rows.len() * used / FOLDS) as f64,
    };
    let first = Trial {
        variances: first_variances(&design, response.origin.unit, options)?,
        coefficients: vec![start; used],
        loss: f64::INFINITY,
    };
    let Trial { variances, mut coefficients, .. } = search.run(first)?;

    coefficients.truncate(1);
    let stopping = Stopping { tolerance: options.tolerance, iterations: options.max_iterations };
    let report = problem(rows).solve(variances, stopping, &mut coefficients[0])?;
    Ok(Fit { model: Model::new(response.clone(), variances, &design, &coefficients[0]), report })
}

/// Those under which each part of the score has the variance `unit`, whatever the units of the rows.
fn first_variances(design: &Design<'_>, unit: f64, options: &Options) -> Result<Variances, Error> {
    let length = design.mean_square();
    let of_weights = if length == 0.0 { 0.0 } else { unit / length };
    if length != 0.0 && !of_weights.is_normal() {
        return Err(Error::Numerical);
    }
    Ok(Variances {
        task_intercepts: f64::from(options.own && options.intercept) * unit,
        shared: f64::from(options.shared) * of_weights,
        own: f64::from(options.own) * of_weights,
    })
}

/// The `rows`, with no weight on those that `keep` turns down.
fn only(rows: &[Observation], keep: impl Fn(usize) -> bool) -> Vec<Observation> {
    rows.iter()
        .enumerate()
        .map(|(i, row)| Observation { weight: f64::from(keep(i)) * row.weight, ..*row })
        .collect()
}

struct Split<'a> {
    training: Problem<'a>,
    held_out: Problem<'a>,
}

struct Search<'a> {
    design: &'a Design<'a>,
    splits: Vec<Split<'a>>,
    least_gain: f64,
}

/// Some variances, each split's coefficients under them, and their loss on the held-out rows.
struct Trial {
    variances: Variances,
    coefficients: Vec<Vec<f64>>,
    loss: f64,
}

/// Picks one of the variances.
type Pick = fn(&mut Variances) -> &mut f64;

impl Search<'_> {
    fn run(&self, start: Trial) -> Result<Trial, Error> {
        let picks: [Pick; 3] =
            [|all| &mut all.shared, |all| &mut all.own, |all| &mut all.task_intercepts];
        let mut best = self.try_out(start.variances, start.coefficients)?;
        for (factor, pick) in
            FACTORS.into_iter().flat_map(|factor| picks.map(|pick| (factor, pick)))
        {
            if *pick(&mut best.variances) > 0.0 && !self.advance(&mut best, pick, factor)? {
                self.advance(&mut best, pick, factor.recip())?;
            }
        }
        Ok(best)
    }

    /// Multiplies one variance by `factor` for as long as that helps, and says whether it did.
    fn advance(&self, best: &mut Trial, pick: Pick, factor: f64) -> Result<bool, Error> {
        for moves in 0..MOST_MOVES {
            let mut variances = best.variances;
            *pick(&mut variances) *= factor;
            let trial = self.try_out(variances, best.coefficients.clone())?;
            if trial.loss >= best.loss - self.least_gain {
                return Ok(moves > 0);
            }
            *best = trial;
        }
        Ok(true)
    }

    fn try_out(
        &self,
        variances: Variances,
        mut coefficients: Vec<Vec<f64>>,
    ) -> Result<Trial, Error> {
        let mut loss = 0.0;
        for (split, own) in self.splits.iter().zip(&mut coefficients) {
            split.training.solve(variances, ROUGH, own)?;
            loss += split.held_out.loss(&self.design.scores(own));
        }
        Ok(Trial { variances, coefficients, loss })
    }
}
