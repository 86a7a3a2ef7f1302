//! Finds the curves and kernel features that are worth fitting, by Rao's score test.
//!
//! One sweep is made with every candidate in the model, coarse and at a variance next to zero. How far
//! each variance then wants to grow says whether the term is needed, and how fine it should be.

use mtrl_linalg::Random;
use rayon::prelude::*;

use super::knots::Values;
use crate::design::{Dense, Kernel, KernelColumn};
use crate::evidence::Evidence;
use crate::prior::{Hyperprior, Pool, Prior, Tenure, Term};
use crate::spares::Workspace;
use crate::state::State;
use crate::{Error, Input, Trend, variances};

/// The candidates' variance, in units.
const NEXT_TO_ZERO: f64 = 1e-8;
/// The ramps of a candidate, and the fewest and the most of a curve that is kept.
const COARSE: usize = 6;
const FEWEST_RAMPS: usize = 8;
const FINEST: usize = 48;
/// The ramps of a curve whose signal equals its noise.
const SHARED_FINENESS: f64 = 3.0;
const OWN_FINENESS: f64 = 10.0;
/// The columns that are tested, and the most ramps that shared curves may have together.
const MOST_CANDIDATES: usize = 64;
const MOST_RAMPS: usize = 320;
/// The most columns in which tasks get curves of their own.
const MOST_OWN_CURVES: usize = 3;
/// The standard errors that a test must reach.
const SHARED_SIGNIFICANCE: f64 = 2.5;
const OWN_SIGNIFICANCE: f64 = 3.5;
const STRONG_SIGNIFICANCE: f64 = 8.0;
/// Among more columns than this, a test must reach more.
const FEW_TESTS: f64 = 12.0;
/// There is one test of the kernel, against many of curves, so it needs less.
const KERNEL_SIGNIFICANCE: f64 = 1.5;
/// A curve with this many standard errors is beyond doubt.
const CLEAR_SIGNIFICANCE: f64 = 5.0;
/// What a curve starts from if it must be in the model.
const FORCED: Test = Test { statistic: 8.0, variance: 0.01 };
/// Kernel features are tried on this many numbers or more, in tasks with this many rows on average,
const KERNEL_COLUMNS: usize = 8;
const KERNEL_ROWS_A_TASK: usize = 20;
/// and on tables up to this many rows, beyond which they cost much and trees do as well.
const KERNEL_MOST_ROWS: usize = 50_000;

/// Which curves are taken.
#[derive(Debug, Clone, Copy)]
pub(super) enum Strength {
    Strong,
    /// Any that is significant.
    Faint,
}

impl Strength {
    /// The standard errors that a test must reach, if a faint curve needs `faint`.
    fn significance(self, faint: f64) -> f64 {
        match self {
            Self::Strong => STRONG_SIGNIFICANCE,
            Self::Faint => faint,
        }
    }
}

/// What a score test shows about one term.
#[derive(Debug, Clone, Copy)]
struct Test {
    /// The slope of the log likelihood in the variance, in standard errors.
    statistic: f64,
    /// The variance at which that slope would vanish.
    variance: f64,
}

impl Test {
    fn new(evidence: Evidence, variance: f64) -> Self {
        let (excess, curvature) =
            (evidence.observed - evidence.expected, evidence.own_curvature.max(1e-300));
        Self {
            statistic: excess / (2.0 * curvature).sqrt(),
            variance: variance * excess / curvature,
        }
    }
}

/// Adds the terms that pass their tests, and says whether there were any.
///
/// Kernel features are tested while `is_kernel_open`, which ends when they fail. They get no second
/// chance, since yes/no rows pass far too often once atoms have been fitted to them.
pub(super) fn add_terms(
    state: &mut State<'_>,
    strength: Strength,
    is_kernel_open: &mut bool,
) -> Result<bool, Error> {
    // Lines that can all but pass through every row leave no residuals to test.
    if state.sample.n_rows() < 2 * state.prior.dense_width() && state.settings.trend.is_none() {
        return Ok(false);
    }
    let columns = numeric_columns(&state.prior);
    let rows = state.sample.tasks.rows();
    let values = columns.par_iter().take(MOST_CANDIDATES).map(|own| Values::of(rows, own.input));
    let values: Vec<Values> = values.filter(|own| own.can_bend(COARSE)).collect();
    let kernel = if *is_kernel_open { draw_kernel(state, &columns)? } else { None };
    if let Some(kernel) = &kernel {
        state.sample.derive(&kernel.features(rows));
    }
    let mut tests = Tests::run(state, &values, kernel.as_ref())?;
    *is_kernel_open = tests.kernel.is_some_and(|test| test.statistic > KERNEL_SIGNIFICANCE);
    if let Some((time, Trend::Level)) = state.settings.trend {
        replace_line_by_curves(state, time, &mut tests);
    }

    let before = state.prior.dense_width() + state.prior.head_width();
    match (kernel, tests.kernel_if_best()) {
        (Some(kernel), Some(test)) => add_kernel(state, kernel, test.variance),
        (Some(_), None) => state.sample.derived = Default::default(),
        (None, _) => {}
    }
    if state.prior.kernel.is_none() {
        add_own_curves(state, passing(tests.own, strength.significance(OWN_SIGNIFICANCE)));
    }
    add_shared_curves(state, passing(tests.shared, strength.significance(SHARED_SIGNIFICANCE)));
    Ok(state.prior.dense_width() + state.prior.head_width() > before)
}

/// The tests of the terms that the model lacks.
struct Tests<'a> {
    /// Of curves that all tasks share, and of a curve for each task.
    shared: Vec<(&'a Values, Test)>,
    own: Vec<(&'a Values, Test)>,
    /// Of each task's own weights on the kernel features.
    kernel: Option<Test>,
}

impl<'a> Tests<'a> {
    /// Leaves the state as it was.
    fn run(
        state: &mut State<'_>,
        columns: &'a [Values],
        kernel: Option<&Kernel>,
    ) -> Result<Self, Error> {
        let State { prior, settings, .. } = &*state;
        let may_vary = |own: &&Values| {
            prior.within_tasks.contains(&own.input) && settings.allows_curves(own.input)
        };
        let shared: Vec<&Values> =
            columns.iter().filter(|own| !has_curve(&prior.mean, own.input)).collect();
        let own: Vec<&Values> = columns
            .iter()
            .filter(may_vary)
            .filter(|own| !has_curve(&prior.heads, own.input))
            .collect();

        let (variance, mut trial) = (NEXT_TO_ZERO * state.origin.unit, prior.clone());
        let hyperprior = Hyperprior { tenure: Tenure::OnTrial, ..Hyperprior::default() };
        let term = |block| Term { block, variance, hyperprior };
        trial.mean.extend(shared.iter().map(|values| term(values.curve(COARSE))));
        trial.kernel = trial.kernel.or(kernel.cloned());

        let prior = std::mem::replace(&mut state.prior, trial);
        let (posteriors, workspace) = (state.posteriors.clone(), Workspace::default());
        state.infer_mean(&workspace)?;
        // The heads' candidates are too faint to move the mean.
        state.prior.heads.extend(own.iter().map(|values| term(values.curve(COARSE))));
        state.prior.heads.extend(kernel.map(|kernel| term(span(&prior, kernel))));
        state.infer_heads(&workspace)?;
        let evidence = variances::gather(&state.prior, &state.index, &state.posteriors);
        (state.prior, state.posteriors) = (prior, posteriors);

        let tests = |first: usize| evidence[first..].iter().map(|own| Test::new(*own, variance));
        let first_own = evidence.len() - own.len() - usize::from(kernel.is_some());
        Ok(Self {
            shared: shared.into_iter().zip(tests(state.prior.mean.len())).collect(),
            own: own.into_iter().zip(tests(first_own)).collect(),
            kernel: kernel.and(tests(first_own).next_back()),
        })
    }

    /// The kernel's test if it passes, unless a single column's curves explain clearly more.
    fn kernel_if_best(&self) -> Option<Test> {
        self.kernel.filter(|test| {
            let rival = test.statistic.max(CLEAR_SIGNIFICANCE);
            test.statistic > KERNEL_SIGNIFICANCE
                && self.own.iter().all(|own| own.1.statistic < rival)
        })
    }
}

/// A line would go on beyond the last time, while a curve stays level there. The shared line is
/// silenced, and the curves that must do its work pass whatever their tests.
fn replace_line_by_curves(state: &mut State<'_>, time: usize, tests: &mut Tests<'_>) {
    let is_line =
        |term: &&mut Term<Dense>| matches!(term.block, Dense::Line { input, .. } if input == time);
    for term in state.prior.mean.iter_mut().filter(is_line) {
        (term.variance, term.hyperprior.pool, term.hyperprior.floor) = (1e-12, Pool::Fixed, 0.0);
    }
    for (_, test) in tests.own.iter_mut().chain(&mut tests.shared).filter(|own| own.0.input == time)
    {
        test.statistic = test.statistic.max(FORCED.statistic);
        test.variance = test.variance.max(FORCED.variance);
    }
}

fn has_curve(terms: &[Term<Dense>], input: usize) -> bool {
    terms.iter().any(|term| is_curve(term) && term.block.input() == Some(input))
}

/// The block of the kernel's features, which follow a row's inputs.
fn span(prior: &Prior, kernel: &Kernel) -> Dense {
    Dense::Span { first: prior.n_inputs, count: kernel.width() }
}

fn is_curve(term: &Term<Dense>) -> bool {
    matches!(term.block, Dense::Curve { .. })
}

/// The numbers that have a linear effect.
fn numeric_columns(prior: &Prior) -> Vec<KernelColumn> {
    let column = |term: &Term<Dense>| match term.block {
        Dense::Line { input, centre, slope } if term.hyperprior.tenure == Tenure::Permanent => {
            Some(KernelColumn { input, centre, slope })
        }
        _ => None,
    };
    prior.mean.iter().filter_map(column).collect()
}

fn draw_kernel(state: &State<'_>, columns: &[KernelColumn]) -> Result<Option<Kernel>, Error> {
    let (sample, settings) = (&state.sample, state.settings);
    let suits = columns.len() >= KERNEL_COLUMNS
        && (KERNEL_ROWS_A_TASK * sample.n_tasks()..=KERNEL_MOST_ROWS).contains(&sample.n_rows())
        && settings.slopes.is_none()
        && !state.prior.heads.iter().chain(&state.prior.mean).any(is_curve)
        && state.prior.kernel.is_none();
    let plain = columns.iter().filter(|own| settings.inputs[own.input] == Input::Number);
    let learn = || {
        Kernel::learn(
            sample.tasks.rows(),
            plain.copied().collect(),
            &mut Random::new(settings.seed, &[1]),
        )
    };
    suits.then(learn).transpose()
}

/// The columns whose tests reach `significance`, the strongest first.
fn passing(mut tests: Vec<(&Values, Test)>, significance: f64) -> Vec<(&Values, Test)> {
    // A statistic's tail is about exponential, so this keeps the expected false finds the same.
    let significance = significance + (tests.len() as f64 / FEW_TESTS).ln().max(0.0);
    tests.retain(|own| own.1.statistic > significance);
    tests.sort_by(|a, b| b.1.statistic.total_cmp(&a.1.statistic));
    tests
}

/// A term that starts from the `variance` which its test suggests.
fn term(state: &State<'_>, block: Dense, variance: f64, tenure: Tenure) -> Term<Dense> {
    let variance = variance.clamp(1e-4 * state.origin.unit, state.origin.unit);
    Term {
        block,
        variance,
        hyperprior: Hyperprior {
            pool: Pool::Alone,
            anchor: variance,
            tenure,
            ..Hyperprior::default()
        },
    }
}

/// A random walk is best seen at a number of steps that grows as the root of its signal over the noise.
fn ramps(signal: f64, fineness: f64) -> usize {
    ((fineness * signal.sqrt()) as usize).clamp(FEWEST_RAMPS, FINEST)
}

fn add_shared_curves(state: &mut State<'_>, found: Vec<(&Values, Test)>) {
    let curves = state.prior.mean.iter().filter(|own| is_curve(own));
    let mut room = MOST_RAMPS.saturating_sub(curves.map(|own| own.block.width()).sum());
    for (values, test) in found {
        let ramps = ramps(test.statistic, SHARED_FINENESS).min(room);
        if ramps >= COARSE {
            room -= ramps;
            let curve = term(state, values.curve(ramps), test.variance, Tenure::Permanent);
            let joins_dictionary = has_curve(&state.prior.heads, values.input);
            state.prior.add_to_mean(curve, joins_dictionary);
        }
    }
}

fn add_own_curves(state: &mut State<'_>, found: Vec<(&Values, Test)>) {
    let room = MOST_OWN_CURVES
        .saturating_sub(state.prior.heads.iter().filter(|own| is_curve(own)).count());
    for (values, test) in found.into_iter().take(room) {
        let signal_of_one_task = test.statistic * (2.0 / state.sample.n_tasks() as f64).sqrt();
        let curve = values.curve(ramps(signal_of_one_task, OWN_FINENESS));
        state.prior.heads.push(term(state, curve, test.variance, Tenure::WhileUseful));
    }
}

/// Shared weights on the kernel's features and each task's own, both starting from this `variance`.
fn add_kernel(state: &mut State<'_>, kernel: Kernel, variance: f64) {
    let span = span(&state.prior, &kernel);
    state.prior.kernel = Some(kernel);
    state.prior.add_to_mean(term(state, span.clone(), variance, Tenure::Permanent), false);
    state.prior.heads.push(term(state, span, variance, Tenure::WhileUseful));
}
