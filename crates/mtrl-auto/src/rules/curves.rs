//! Curves come where a score test on the residuals passes. How far the test's variance wants to grow also
//! says how fine the curve should be.

use mtrl_mixed::{Error, Fitter, ScoreTest};
use mtrl_spec::{Block, FixedTerm, Grouping, Spec, Variance};
use rayon::prelude::*;

use super::kernel::{self, numbers, tested_term};
use super::knots::Values;
use crate::options::{Options, Trend};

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

/// What a curve starts from if it must be in the model.
const FORCED: ScoreTest = ScoreTest { statistic: 8.0, variance: 0.01 };

/// Which curves are taken.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Strength {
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

/// A column, and the test of a curve in it.
type Tested<'a> = (&'a Values, ScoreTest);

/// Adds the curves and the kernel features that pass their tests, and says whether there were any.
///
/// Kernel features are tested while `is_kernel_open`, which ends when they fail. They get no second
/// chance, since yes/no rows pass far too often once atoms have been fitted to them.
pub(crate) fn add_terms(
    fitter: &mut Fitter<'_>,
    options: &Options,
    strength: Strength,
    is_kernel_open: &mut bool,
) -> Result<bool, Error> {
    // Lines that can all but pass through every row leave no residuals to test.
    if fitter.whole().n_rows < 2 * dense_width(&fitter.spec)
        && options.recipe.and_then(|own| own.trend).is_none()
    {
        return Ok(false);
    }
    let (numbers, rows) = (numbers(&fitter.spec), fitter.tasks().rows());
    let values =
        numbers.par_iter().take(MOST_CANDIDATES).map(|number| Values::of(rows, number.input));
    let values =
        values.collect::<Vec<_>>().into_iter().map(|own| own.of_all_parts(fitter.tasks().team()));
    let values: Vec<Values> = values.filter(|values| values.can_bend(COARSE)).collect();
    let kernel = if *is_kernel_open { kernel::try_on(fitter, options, &numbers)? } else { None };

    let mut tests = Tests::run(fitter, options, &values, kernel.as_ref())?;
    if let (Some(time), Some(Trend::Level)) =
        (options.time_input, options.recipe.and_then(|own| own.trend))
    {
        replace_line_by_curves(&mut fitter.spec, time, &mut tests);
    }
    let before = fitter.spec.random.len();
    *is_kernel_open = tests.kernel.is_some_and(kernel::is_significant);
    if let Some((block, test)) = kernel.zip(tests.kernel) {
        let best_curve = tests.by_task.iter().map(|(_, test)| test.statistic).fold(0.0, f64::max);
        kernel::keep_if_best(fitter, block, test, best_curve);
    }
    let (n_tasks, spec) = (fitter.whole().n_tasks, &mut fitter.spec);
    if spec.inputs.kernel.is_none() {
        add_task_curves(
            spec,
            passing(tests.by_task, strength.significance(OWN_SIGNIFICANCE)),
            n_tasks,
        );
    }
    add_shared_curves(spec, passing(tests.shared, strength.significance(SHARED_SIGNIFICANCE)));
    Ok(spec.random.len() > before)
}

/// The tests of the terms that the model lacks.
struct Tests<'a> {
    /// Of curves that all tasks share, and of a curve for each task.
    shared: Vec<Tested<'a>>,
    by_task: Vec<Tested<'a>>,
    /// Of each task's own weights on the kernel features.
    kernel: Option<ScoreTest>,
}

impl<'a> Tests<'a> {
    fn run(
        fitter: &Fitter<'_>,
        options: &Options,
        columns: &'a [Values],
        kernel: Option<&Block>,
    ) -> Result<Self, Error> {
        let spec = &fitter.spec;
        let lacking = |grouping| {
            columns.iter().filter(move |values| !has_curve(spec, grouping, values.input))
        };
        let may_vary = |values: &&Values| {
            spec.inputs.within_tasks.contains(&values.input) && options.allows_curves(values.input)
        };
        let (shared, by_task) =
            (lacking(Grouping::Population), lacking(Grouping::Task).filter(may_vary));
        let coarse = |values: &Values| values.curve(COARSE);
        let shared_blocks: Vec<Block> = shared.clone().map(coarse).collect();
        let task_blocks: Vec<Block> = by_task.clone().map(coarse).chain(kernel.cloned()).collect();
        let mut tests = fitter.score_tests(&shared_blocks, &task_blocks)?.into_iter();
        Ok(Self {
            shared: shared.zip(&mut tests).collect(),
            by_task: by_task.zip(&mut tests).collect(),
            kernel: tests.next(),
        })
    }
}

/// A line would go on beyond the last time, while a curve stays level there. The shared line is
/// silenced, and the curves that must do its work pass whatever their tests.
fn replace_line_by_curves(spec: &mut Spec, time: usize, tests: &mut Tests<'_>) {
    let is_line = |term: &&mut FixedTerm| {
        !term.is_task_mean && matches!(term.block, Block::Line { input, .. } if input == time)
    };
    spec.fixed.iter_mut().filter(is_line).for_each(|term| term.variance = Variance::fixed(1e-12));
    for (_, test) in
        tests.by_task.iter_mut().chain(&mut tests.shared).filter(|(values, _)| values.input == time)
    {
        test.statistic = test.statistic.max(FORCED.statistic);
        test.variance = test.variance.max(FORCED.variance);
    }
}

fn dense_width(spec: &Spec) -> usize {
    let blocks =
        spec.fixed.iter().map(|term| &term.block).chain(spec.blocks_by(Grouping::Population));
    blocks.filter(|block| !matches!(block, Block::Lines { .. })).map(Block::width).sum()
}

fn has_curve(spec: &Spec, grouping: Grouping, input: usize) -> bool {
    spec.curves(grouping).any(|curve| curve.input() == Some(input))
}

/// The columns whose tests reach `significance`, the strongest first.
fn passing(mut tests: Vec<Tested<'_>>, significance: f64) -> Vec<Tested<'_>> {
    // A statistic's tail is about exponential, so this keeps the expected false finds the same.
    let significance = significance + (tests.len() as f64 / FEW_TESTS).ln().max(0.0);
    tests.retain(|(_, test)| test.statistic > significance);
    tests.sort_by(|a, b| b.1.statistic.total_cmp(&a.1.statistic));
    tests
}

/// A random walk is best seen at a number of steps that grows as the root of its signal over the noise.
fn ramps(signal: f64, fineness: f64) -> usize {
    ((fineness * signal.sqrt()) as usize).clamp(FEWEST_RAMPS, FINEST)
}

fn add_shared_curves(spec: &mut Spec, found: Vec<Tested<'_>>) {
    let mut room =
        MOST_RAMPS.saturating_sub(spec.curves(Grouping::Population).map(Block::width).sum());
    for (values, test) in found {
        let ramps = ramps(test.statistic, SHARED_FINENESS).min(room);
        if ramps >= COARSE {
            room -= ramps;
            let curve = values.curve(ramps);
            if has_curve(spec, Grouping::Task, values.input) {
                spec.widen_dictionary(curve.clone());
            }
            spec.random.push(tested_term(spec, Grouping::Population, curve, test));
        }
    }
}

fn add_task_curves(spec: &mut Spec, found: Vec<Tested<'_>>, n_tasks: usize) {
    let room = MOST_OWN_CURVES.saturating_sub(spec.curves(Grouping::Task).count());
    for (values, test) in found.into_iter().take(room) {
        let signal_of_one_task = test.statistic * (2.0 / n_tasks as f64).sqrt();
        let curve = values.curve(ramps(signal_of_one_task, OWN_FINENESS));
        spec.random.push(tested_term(spec, Grouping::Task, curve, test));
    }
}
