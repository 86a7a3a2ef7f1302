//! Which terms a model starts with, and their variances. Those are in units of the targets' own.

use mtrl_data::Whole;
use mtrl_mixed::{Error, Fitter};
use mtrl_spec::{Block, FixedTerm, Grouping, Pool, RandomTerm, Response, Spec, Variance};

use super::survey::Survey;
use crate::options::{Input, Options, Problem, Sharing, Trend};

/// A category with more levels is sparse, and has no effects of its own in the heads.
const MOST_DENSE_LEVELS: usize = 32;
/// A sweep takes the cube of the dense columns, so beyond this many they are sparse.
const MOST_DENSE_COLUMNS: usize = 1024;
/// Up to this many levels are too few to learn a variance from, and count as fixed effects.
pub const HANDFUL: usize = 6;
/// A sweep takes the square of a head's width for each row. Tasks have effects of their own for the levels of the smallest
/// categories, as far as all those come to this many.
const MOST_LEVELS_IN_HEADS: usize = 256;
/// Fixed effects are all but unshrunk once the rows are this many times their number squared.
const ROWS_PER_SQUARED_EFFECT: usize = 3;
/// An effect with this prior variance, in units, is all but unshrunk, yet finite if classes separate.
const UNSHRUNK: f64 = 9.0;
/// Tasks or levels seldom differ by a larger standard deviation, in units. With one class a task, the
/// rows alone could not rule out an infinite one.
const LARGE_DEVIATION: f64 = 5.0;
const INTERCEPT_VARIANCE: f64 = 400.0;
/// Task means are told apart from the tasks' intercepts only among this many tasks.
const FEWEST_TASKS_FOR_MEANS: usize = 5;
/// A level's entries in the atoms are learned only if it meets this many tasks, on average.
const TASKS_PER_EMBEDDED_LEVEL: usize = 5;

/// A fit that has made no sweep yet.
pub(crate) fn start<'a>(problem: &Problem<'a>, options: &Options) -> Result<Fitter<'a>, Error> {
    Fitter::new(problem.tasks, first_spec(problem, options)?, options.stopping, problem.observer)
}

pub(crate) fn first_spec(problem: &Problem<'_>, options: &Options) -> Result<Spec, Error> {
    let (found, expected) = (problem.tasks.dim(), options.inputs.len());
    if found != expected {
        return Err(mtrl_spec::Error::InputCount { found, expected }.into());
    }
    let response = Response::new(problem.likelihood.clone(), options.size_input(), problem.tasks)?;
    let tasks = response.checked(problem.tasks)?;
    let surveys = Survey::of_all(&tasks, &options.inputs, problem.observer)?;
    let (dense, sparse) = sort_columns(&surveys, options.intercept);
    let terms = Terms {
        whole: tasks.whole(),
        options,
        surveys: &surveys,
        unit: response.origin.unit,
        dense,
        sparse,
    };

    let mut spec = Spec::new(response, surveys.len());
    spec.inputs.within_tasks = surveys
        .iter()
        .filter(|survey| is_trusted_slope(survey))
        .map(|survey| survey.input)
        .collect();
    if options.intercept {
        spec.fixed.push(FixedTerm::new(
            Block::Constant,
            Variance::fixed(INTERCEPT_VARIANCE * terms.unit),
        ));
    }
    if options.intercept && options.sharing != Sharing::Complete {
        spec.random.push(terms.by_task(Block::Constant, 0.3, Pool::Alone));
    }
    if options.sharing == Sharing::None {
        terms.add_ridge_regressions(&mut spec);
        return Ok(spec);
    }
    terms.add_dense_effects(&mut spec);
    terms.add_sparse_effects(&mut spec);
    if options.sharing == Sharing::Partial {
        spec.inputs.fills = surveys.iter().filter_map(Survey::fill).collect();
        terms.add_task_means(&mut spec);
        terms.add_slopes(&mut spec);
        spec.random.push(terms.dictionary(&spec));
    }
    Ok(spec)
}

/// A column that has an effect, and the block in which that is linear.
struct Column<'a> {
    survey: &'a Survey,
    block: Block,
}

/// The columns that are written out, and those that are sparse.
fn sort_columns(surveys: &[Survey], centred: bool) -> (Vec<Column<'_>>, Vec<Column<'_>>) {
    let column = |survey| Some(Column { survey, block: Survey::linear_block(survey, centred)? });
    let columns: Vec<Column<'_>> = surveys.iter().filter_map(column).collect();
    let widest = widest_within(
        &Vec::from_iter(columns.iter().map(|column| column.block.width())),
        MOST_DENSE_COLUMNS,
    );
    columns.into_iter().partition(|column| column.block.width() <= widest)
}

/// The greatest width, up to that of a dense category, for which all the `widths` up to it fit in this `room`.
fn widest_within(widths: &[usize], room: usize) -> usize {
    let fit = |most: &usize| widths.iter().filter(|width| *width <= most).sum::<usize>() <= room;
    (1..=MOST_DENSE_LEVELS).rev().find(fit).unwrap_or(0)
}

/// Makes the terms of one table.
struct Terms<'a> {
    whole: Whole,
    options: &'a Options,
    surveys: &'a [Survey],
    unit: f64,
    dense: Vec<Column<'a>>,
    sparse: Vec<Column<'a>>,
}

impl Terms<'_> {
    /// A variance that starts at this `share` of the unit, and is unlikely to be large.
    fn moderate(&self, share: f64, pool: Pool) -> Variance {
        let mut variance = Variance::learned(share * self.unit, pool);
        variance.prior.exponential_rate = 1.0 / (LARGE_DEVIATION * self.unit.sqrt());
        variance
    }

    fn by_task(&self, block: Block, share: f64, pool: Pool) -> RandomTerm {
        RandomTerm::scalar(Grouping::Task, block, self.moderate(share, pool))
    }

    /// The columns that are narrow enough for each task to have an effect of its own.
    fn narrow_columns(&self) -> impl Iterator<Item = &Column<'_>> {
        let all = || self.dense.iter().chain(&self.sparse);
        let widths: Vec<usize> = all()
            .filter(|column| self.has_slopes(column.survey))
            .map(|column| column.block.width())
            .filter(|width| *width > 1)
            .collect();
        let widest = match self.options.slopes {
            Some(_) => MOST_DENSE_LEVELS,
            None => widest_within(&widths, MOST_LEVELS_IN_HEADS),
        };
        all().filter(move |column| column.block.width() <= widest)
    }

    /// The linear effects of the columns that are written out, and the effects of blanks.
    ///
    /// Nearly collinear columns, such as a year and its square, need huge effects together, which a small
    /// variance would never grow to find. So fixed effects start flat wherever the rows determine them.
    fn add_dense_effects(&self, spec: &mut Spec) {
        let linear = self.dense.iter().map(|column| column.block.clone());
        let blanks = self.surveys.iter().filter_map(Survey::blank_block).take(MOST_DENSE_COLUMNS);
        let (fixed, random): (Vec<Block>, Vec<Block>) =
            linear.chain(blanks).partition(|block| block.width() <= HANDFUL);

        let freedom: usize = fixed.iter().map(|block| block.width().saturating_sub(1).max(1)).sum();
        let are_ample = self.whole.n_rows >= ROWS_PER_SQUARED_EFFECT * freedom * freedom;
        let are_determined =
            self.whole.n_rows >= 2 * fixed.iter().chain(&random).map(Block::width).sum::<usize>();
        let anchor = 0.5 / self.dense.len().max(1) as f64 * self.unit;
        for block in fixed {
            let is_slope = block.width() == 1 && !matches!(block, Block::Blank { .. });
            let mut variance =
                Variance::learned(anchor, if is_slope { Pool::Slopes } else { Pool::Alone });
            if are_determined {
                variance.value = Variance::FLAT * self.unit;
            }
            if are_ample && are_determined {
                (variance.prior.floor, variance.prior.pool) = (UNSHRUNK * self.unit, Pool::Alone);
            }
            spec.fixed.push(FixedTerm::new(block, variance));
        }
        let variance = Variance::learned(anchor, Pool::Alone);
        spec.random.extend(
            random
                .into_iter()
                .map(|block| RandomTerm::scalar(Grouping::Population, block, variance)),
        );
    }

    /// A term for each sparse category, and one for all the sparse numbers.
    fn add_sparse_effects(&self, spec: &mut Spec) {
        let (mut inputs, mut centres, mut slopes) = (vec![], vec![], vec![]);
        for Column { survey, block } in &self.sparse {
            if let Block::Line { input, centre, slope } = *block {
                inputs.push(input);
                centres.push(centre);
                slopes.push(slope);
            } else {
                let grouping =
                    Grouping::Category { input: survey.input, levels: survey.counts.len() };
                spec.random.push(RandomTerm::scalar(
                    grouping,
                    Block::Constant,
                    self.moderate(0.1, Pool::Alone),
                ));
            }
        }
        if !inputs.is_empty() {
            let variance = self.moderate(0.5 / inputs.len() as f64, Pool::Alone);
            spec.fixed.push(FixedTerm::new(Block::Lines { inputs, centres, slopes }, variance));
        }
    }

    /// Mundlak's (1978) terms, which keep a column's effect within tasks apart from the way that its task
    /// means go with the tasks' intercepts.
    fn add_task_means(&self, spec: &mut Spec) {
        let columns = || self.dense.iter().filter(|column| is_trusted_slope(column.survey));
        let count: usize = columns().map(|column| column.block.width()).sum();
        let are_learnable = self.whole.n_tasks >= FEWEST_TASKS_FOR_MEANS.max(count);
        if self.options.task_traits && self.options.intercept && are_learnable {
            let variance = Variance {
                value: self.unit,
                ..Variance::learned(0.5 / count as f64 * self.unit, Pool::TaskMeans)
            };
            spec.fixed.extend(columns().map(|column| FixedTerm {
                is_task_mean: true,
                ..FixedTerm::new(column.block.clone(), variance)
            }));
        }
    }

    /// Whether tasks may differ in a column's effect.
    fn has_slopes(&self, survey: &Survey) -> bool {
        match (self.options.trend_in(survey.input), &self.options.slopes) {
            (Some(Trend::Shared | Trend::Level), _) => false,
            (_, Some(listed)) => listed.contains(&survey.input),
            (_, None) if self.options.intercept => is_trusted_slope(survey),
            (_, None) => true,
        }
    }

    /// Each task's slope for each number, and for each level of a small category.
    fn add_slopes(&self, spec: &mut Spec) {
        let columns: Vec<_> =
            self.narrow_columns().filter(|column| self.has_slopes(column.survey)).collect();
        let share = 0.2 / columns.len() as f64;
        for Column { block, .. } in columns {
            match *block {
                Block::Levels { input, ref shares, .. } if shares.len() > 1 => {
                    spec.random.extend(shares.iter().enumerate().map(|(first, own)| {
                        self.by_task(
                            Block::Levels { input, first, shares: vec![*own] },
                            share,
                            Pool::TaskLevels(input),
                        )
                    }));
                }
                _ => spec.random.push(self.by_task(block.clone(), share, Pool::TaskSlopes)),
            }
        }
    }

    /// Each task's own ridge regression.
    fn add_ridge_regressions(&self, spec: &mut Spec) {
        let linear = self.narrow_columns().map(|column| column.block.clone());
        let blocks: Vec<Block> =
            linear.chain(self.surveys.iter().filter_map(Survey::blank_block)).collect();
        let share = 0.5 / blocks.len() as f64;
        spec.random.extend(blocks.into_iter().map(|block| self.by_task(block, share, Pool::Ridge)));
    }

    /// A dictionary with no atoms yet, over the intercept and the columns whose effects may differ.
    fn dictionary(&self, spec: &Spec) -> RandomTerm {
        let mut blocks = Vec::from_iter(self.options.intercept.then_some(Block::Constant));
        for Column { survey, block } in &self.dense {
            if self.has_slopes(survey) {
                blocks.push(block.clone());
            }
        }
        for Column { survey, block } in &self.sparse {
            let levels = survey.counts.len();
            let meets_many_tasks = survey.cells >= TASKS_PER_EMBEDDED_LEVEL * levels;
            if matches!(block, Block::Levels { .. }) && self.has_slopes(survey) && meets_many_tasks
            {
                blocks.push(Block::Levels {
                    input: survey.input,
                    first: 0,
                    shares: vec![0.0; levels],
                });
            }
        }
        if self.options.slopes.is_none() {
            let fixed = spec.fixed.iter().map(|term| &term.block);
            blocks.extend(fixed.filter(|block| matches!(block, Block::Lines { .. })).cloned());
        }
        RandomTerm::dictionary(blocks)
    }
}

/// Whether a column's effect can be seen within a task, apart from the task's intercept.
fn is_trusted_slope(survey: &Survey) -> bool {
    survey.varies_within_tasks && survey.kind != Input::Interaction
}
