//! Kernel features come where the tasks bend in many numbers at once, which curves in single ones miss.

use mtrl_data::{Folds, Tasks};
use mtrl_linalg::Random;
use mtrl_mixed::{Error, Fitter, Model, ScoreTest};
use mtrl_spec::{
    Block, FixedTerm, Grouping, Kernel, KernelColumn, Pool, RandomTerm, Spec, Variance,
};

use crate::options::{Input, Options};

/// They are tried on this many numbers or more, in tasks with this many rows on average,
const FEWEST_COLUMNS: usize = 8;
const ROWS_A_TASK: usize = 20;
/// and on tables up to this many rows, beyond which they cost much and trees do as well.
const MOST_ROWS: usize = 50_000;
/// The standard errors that their test must reach. There is one, against many of curves, so it needs less.
const SIGNIFICANCE: f64 = 1.5;
/// A curve with this many standard errors is beyond doubt.
const CLEAR_SIGNIFICANCE: f64 = 5.0;
/// The share of the held-out loss that atoms over them may leave at most. The fits start from atoms that
/// have seen those rows, and a wrong choice costs far more this way than the other.
const CLEARLY_BETTER: f64 = 0.95;

/// The numbers that have a linear effect, and may bend.
pub(super) fn numbers(spec: &Spec) -> Vec<KernelColumn> {
    let column = |term: &FixedTerm| match term.block {
        Block::Line { input, centre, slope } if !term.is_task_mean => {
            Some(KernelColumn { input, centre, slope })
        }
        _ => None,
    };
    spec.fixed.iter().filter_map(column).collect()
}

/// A term that starts from the variance which its `test` suggests.
pub(super) fn tested_term(
    spec: &Spec,
    grouping: Grouping,
    block: Block,
    test: ScoreTest,
) -> RandomTerm {
    let unit = spec.response.origin.unit;
    RandomTerm::scalar(
        grouping,
        block,
        Variance::learned(test.variance.clamp(1e-4 * unit, unit), Pool::Alone),
    )
}

/// Whether a table of this many `rows`, `tasks` and columns of `numbers` may get kernel features.
pub fn may_try_kernel(rows: usize, tasks: usize, numbers: usize) -> bool {
    numbers >= FEWEST_COLUMNS && (ROWS_A_TASK * tasks..=MOST_ROWS).contains(&rows)
}

/// If the table suits a kernel over its `numbers`, gives the model one and returns the block of its
/// features. No term uses them yet.
pub(super) fn try_on(
    fitter: &mut Fitter<'_>,
    options: &Options,
    numbers: &[KernelColumn],
) -> Result<Option<Block>, Error> {
    let (tasks, spec) = (fitter.tasks(), &fitter.spec);
    let suits = may_try_kernel(tasks.n_rows(), tasks.n_tasks(), numbers.len())
        // Its landmarks are all but rows, and no row leaves its part of a table.
&& tasks.team().is_alone()
&& options.slopes.is_none()
        && spec.curves(Grouping::Task).chain(spec.curves(Grouping::Population)).next().is_none()
        && spec.inputs.kernel.is_none();
    if !suits {
        return Ok(None);
    }
    let plain = numbers.iter().filter(|number| options.inputs[number.input] == Input::Number);
    let kernel = Kernel::learn(
        tasks.rows(),
        plain.copied().collect(),
        &mut Random::new(options.seed, &[1]),
    )?;
    let block = Block::Span { first: spec.inputs.count, count: kernel.width() };
    fitter.set_kernel(Some(kernel));
    Ok(Some(block))
}

pub(super) fn is_significant(test: ScoreTest) -> bool {
    test.statistic > SIGNIFICANCE
}

/// Adds shared weights on the kernel's features and each task's own if their `test` passes, unless the
/// `best_curve` in a single column explains clearly more. Otherwise the kernel goes.
pub(super) fn keep_if_best(
    fitter: &mut Fitter<'_>,
    block: Block,
    test: ScoreTest,
    best_curve: f64,
) {
    if is_significant(test) && best_curve < test.statistic.max(CLEAR_SIGNIFICANCE) {
        let terms = [Grouping::Population, Grouping::Task]
            .map(|grouping| tested_term(&fitter.spec, grouping, block.clone(), test));
        fitter.spec.random.extend(terms);
    } else {
        fitter.set_kernel(None);
    }
}

/// Lets the atoms reach over the kernel's features, if the first of `folds` is then clearly better
/// predicted by a rough `refit`. Says whether it did.
///
/// If tasks share a few curved directions, that finds them. If they share only straight ones, so many more
/// columns let the atoms fit noise, and the evidence cannot tell the two apart.
pub(crate) fn offer_to_atoms(
    fitter: &mut Fitter<'_>,
    folds: &Folds,
    refit: impl Fn(&Tasks, Spec) -> Result<Model, Error>,
) -> Result<bool, Error> {
    let narrow = &fitter.spec;
    let Some(block) =
        narrow.blocks_by(Grouping::Population).find(|block| matches!(block, Block::Span { .. }))
    else {
        return Ok(false);
    };
    let (mut wide, (training, held_out)) = (narrow.clone(), folds.split(fitter.tasks(), 0));
    if training.n_rows() == 0 {
        return Ok(false);
    }
    wide.widen_dictionary(block.clone());
    let with = refit(&training, wide.clone())?;
    // Part of the rows may be too few to show atoms that all of them do.
    let is_untested = with.rank() == 0 && narrow.rank() == 0;
    let is_taken = is_untested
        || with.loss(&held_out)
            < CLEARLY_BETTER * refit(&training, narrow.clone())?.loss(&held_out);
    if is_taken {
        fitter.spec = wide;
    }
    Ok(is_taken)
}
