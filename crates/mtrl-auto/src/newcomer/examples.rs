//! The training rows as they would look if their tasks had never been seen.

use mtrl_data::{Drawn, Tasks, Team, Whole};
use mtrl_family::{Likelihood, LossKind, Normal, Observation, Support};
use mtrl_linalg::Matrix;
use mtrl_mixed::{LevelMeans, Model, Newcomer};
use mtrl_spec::{Block, Grouping, Spec, UNSEEN};
use rayon::prelude::*;

use crate::rules::knots::Values;

const FOLDS: usize = 4;
/// The rows that are looked at for lines, and for trees.
const MOST_ROWS: [usize; 2] = [20_000, 100_000];
/// With more columns than this, the lines have only the cues.
const MOST_COLUMNS: usize = 300;
/// The ramps of a curve.
const RAMPS: usize = 5;
/// The variance between tasks is measured on this many rows.
const VARIANCE_ROWS: usize = 100;
/// No task counts as lying further than this many standard deviations from the shared mean in a level's mean, and no
/// row with Student's noise does at all.
const FURTHEST: f64 = 4.0;

pub(super) struct Examples {
    pub likelihood: Likelihood,
    pub n_folds: usize,
    pub rows: Vec<Row>,
    pub team: Team,
    /// The number of rows in all the parts, and of tasks.
    pub whole: Whole,
    /// As [`Newcomer`] has them. A row's cues come from the tasks of the other folds.
    pub cells: Matrix,
    pub blocks: Vec<Block>,
    pub levels: Vec<LevelMeans>,
    /// The factor that makes the shared mean's scores marginal ones.
    pub attenuation: f64,
    /// What the rows' targets and exposures have been divided by.
    pub unit: f64,
    n_inputs: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// Its place among the training rows.
    pub place: usize,
    pub task: usize,
    pub fold: usize,
    /// Its place among the examples of all the parts.
    pub turn: usize,
    pub observation: Observation,
}

/// The slope and the curvature of each row's log likelihood in each of its scores.
pub(super) struct Expansions {
    pub slopes: Matrix,
    pub curvatures: Matrix,
}

impl Examples {
    /// `derived` has the cells that the fit derived from each row of `tasks`.
    pub fn gather(model: &Model, tasks: &Tasks, derived: &Matrix, is_for_trees: bool) -> Self {
        let (spec, (n_folds, folds)) = (model.spec(), deal(tasks));
        let row = |Drawn { task, example, turn }| {
            let (weight, size) = (
                tasks.weight(task, example) / spec.response.unit_weight,
                spec.response.size(tasks.rows().row(example)),
            );
            let observation = Observation { target: tasks.targets()[example], weight, size };
            Row { place: example, task, fold: folds[task], turn, observation }
        };
        let mut rows =
            Vec::from_iter(tasks.evenly(MOST_ROWS[usize::from(is_for_trees)]).into_iter().map(row));
        let team = tasks.team().clone();
        let whole = Whole { n_rows: team.count(rows.len()), ..tasks.whole() };
        let unit = count_alike(model, tasks, &mut rows);

        let (categories, n_inputs, n_scores) =
            (large_categories(spec), tasks.dim(), model.likelihood().scores());
        let mut cells = Matrix::zeros(rows.len(), n_inputs + n_scores * (1 + categories.len()));
        rows.iter().enumerate().for_each(|(i, row)| {
            cells.row_mut(i)[..n_inputs].copy_from_slice(tasks.rows().row(row.place))
        });
        categories
            .iter()
            .for_each(|(input, levels)| hide_own_levels(&mut cells, &rows, *input, *levels, &team));
        let variance = write_shared_scores(model, &rows, derived, &mut cells, &team);

        let (likelihood, attenuation) =
            (model.likelihood().marginal(variance), model.likelihood().attenuation(variance));
        let mut examples = Self {
            likelihood,
            n_folds,
            rows,
            team,
            whole,
            cells,
            blocks: Vec::new(),
            levels: Vec::new(),
            attenuation,
            unit,
            n_inputs,
        };
        if let (LossKind::Student, Some(noise)) =
            (model.likelihood().kind(), model.likelihood().noise_deviation())
        {
            examples.tame_outliers(FURTHEST * (variance + noise * noise).sqrt());
        }
        for (input, levels) in categories {
            examples.add_level_means(tasks, input, levels, variance.max(1e-12));
        }
        examples.blocks = examples.blocks_for(spec);
        examples
    }

    pub fn n_scores(&self) -> usize {
        self.likelihood.scores()
    }

    pub fn inputs(&self, i: usize) -> &[f64] {
        &self.cells.row(i)[..self.n_inputs]
    }

    /// For counts, the logarithm of the highest rate among the rows. Half an event keeps it finite.
    pub fn highest_log_rate(&self) -> f64 {
        let rate = |row: &Row| (row.observation.target + 0.5) / row.observation.size;
        self.team.range(self.rows.iter().map(rate))[1].ln()
    }

    /// The columns: one, then the cues, and then any others.
    pub fn columns(&self) -> Matrix {
        Newcomer::columns(&self.blocks, &self.cells)
    }

    /// The negative log likelihood of a row of `scores` for each row.
    pub fn loss(&self, scores: &Matrix) -> f64 {
        self.team.sum(self.losses(scores).sum())
    }

    fn losses(&self, scores: &Matrix) -> impl Iterator<Item = f64> {
        let (mut slopes, mut curvatures) =
            (vec![0.0; self.n_scores()], vec![0.0; self.n_scores().pow(2)]);
        let rows = self.rows.iter().zip(scores.rows().iter());
        rows.map(move |(row, scores)| {
            -self.likelihood.expand_jointly(scores, row.observation, &mut slopes, &mut curvatures)
        })
    }

    /// By how much `scores` have less loss than `others`, with the variance that its spread between tasks gives that.
    pub fn gain(&self, scores: &Matrix, others: &Matrix) -> Normal {
        let mut each = self.losses(others).zip(self.losses(scores)).map(|(other, own)| other - own);
        let tasks = self.rows.chunk_by(|a, b| a.task == b.task);
        let gains = Vec::from_iter(
            tasks.map(|task| (task.len() as f64, each.by_ref().take(task.len()).sum::<f64>())),
        );
        let mean = self.team.sum(gains.iter().map(|own| own.1).sum());
        let squares = gains
            .iter()
            .map(|(rows, gain)| (gain - mean * rows / self.whole.n_rows as f64).powi(2));
        Normal { mean, variance: self.team.sum(squares.sum()) }
    }

    pub fn expand(&self, scores: &Matrix) -> Expansions {
        let (zeros, size) = (Matrix::zeros(self.rows.len(), self.n_scores()), self.n_scores());
        let (mut found, mut curvatures) =
            (Expansions { slopes: zeros.clone(), curvatures: zeros }, vec![0.0; size * size]);
        for (i, row) in self.rows.iter().enumerate() {
            self.likelihood.expand_jointly(
                scores.row(i),
                row.observation,
                found.slopes.row_mut(i),
                &mut curvatures,
            );
            found
                .curvatures
                .row_mut(i)
                .iter_mut()
                .zip(curvatures.iter().step_by(size + 1))
                .for_each(|(own, entry)| *own = *entry);
        }
        found
    }

    /// The shared mean's scores, as marginal ones.
    pub fn shared_scores(&self) -> Matrix {
        self.cells
            .block(0..self.rows.len(), self.n_inputs..self.n_inputs + self.n_scores())
            .scaled(self.attenuation)
    }

    fn tame_outliers(&mut self, reach: f64) {
        for (row, cells) in self.rows.iter_mut().zip(self.cells.rows().iter()) {
            row.observation.target = row
                .observation
                .target
                .clamp(cells[self.n_inputs] - reach, cells[self.n_inputs] + reach);
        }
    }

    /// Adds the shrunk mean residual of each level of a category. The rows of one task count together as one at most, since
    /// tasks differ by this `variance` anyway.
    fn add_level_means(&mut self, tasks: &Tasks, input: usize, levels: usize, variance: f64) {
        let (Expansions { slopes, curvatures }, size) =
            (self.expand(&self.shared_scores()), self.n_scores());
        let level = |i: usize| {
            Some(tasks.rows().row(self.rows[i].place)[input])
                .filter(|own| (0.0..levels as f64).contains(own))
                .map(|own| own as usize)
        };
        let mut order: Vec<(usize, usize, usize)> =
            (0..self.rows.len()).filter_map(|i| Some((level(i)?, self.rows[i].task, i))).collect();
        order.sort_unstable();
        // For each level and score, each fold's sum and its weight.
        let mut totals = vec![[[0.0; FOLDS]; 2]; levels * size];
        for (cell, k) in order
            .chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))
            .flat_map(|own| (0..size).map(move |k| (own, k)))
        {
            let [slope, curvature] = [&slopes, &curvatures]
                .map(|all| cell.iter().map(|own| all[(own.2, k)]).sum::<f64>());
            let (doubt, fold) =
                (variance + curvature.max(1e-12).recip(), self.rows[cell[0].2].fold);
            let [sums, weights] = &mut totals[cell[0].0 * size + k];
            sums[fold] += (slope / curvature.max(1e-12) / doubt.sqrt()).clamp(-FURTHEST, FURTHEST)
                / doubt.sqrt();
            weights[fold] += doubt.recip();
        }
        self.team.add_up(totals.iter_mut().flatten().flatten());
        let mean_without = |level: usize, k: usize, fold: Option<usize>| {
            let [sum, weight] = totals[level * size + k]
                .map(|own| own.iter().sum::<f64>() - fold.map_or(0.0, |fold| own[fold]));
            sum / (weight + variance.recip())
        };
        let first = self.n_inputs + size * (1 + self.levels.len());
        for (level, _, i) in order {
            (0..size).for_each(|k| {
                self.cells[(i, first + k)] = mean_without(level, k, Some(self.rows[i].fold))
            });
        }
        self.levels.push(LevelMeans {
            input,
            values: Matrix::from_fn(levels, size, |level, k| mean_without(level, k, None)),
        });
    }

    /// For rates, a number gets a coarse curve. That is level beyond the rows, where a line would run wild.
    fn blocks_for(&self, spec: &Spec) -> Vec<Block> {
        let cue = |input: usize| {
            let values = self.cells.column(input);
            let count = self.whole.n_rows as f64;
            let centre = self.team.sum(values.iter().sum()) / count;
            let variance =
                self.team.sum(values.iter().map(|own| (own - centre).powi(2)).sum()) / count;
            Block::Line {
                input,
                centre,
                slope: variance.max(1e-12 * spec.response.origin.unit).sqrt().recip(),
            }
        };
        let fixed = spec.fixed.iter().filter(|term| !term.is_task_mean).map(|term| &term.block);
        let is_plain = |block: &&Block| {
            block.input().is_some_and(|input| input < self.n_inputs)
                && !matches!(block, Block::Curve { .. })
        };
        let mut plain: Vec<Block> =
            fixed.chain(spec.blocks_by(Grouping::Population)).filter(is_plain).cloned().collect();
        let width: usize = plain.iter().map(Block::width).sum();
        if width > MOST_COLUMNS {
            plain.clear();
        } else if self.likelihood.support() == Support::Count {
            for block in &mut plain {
                if let Block::Line { input, .. } = *block {
                    let (values, ramps) = (
                        Values::of(self.cells.rows(), input).of_all_parts(&self.team),
                        (MOST_COLUMNS / width).min(RAMPS),
                    );
                    *block =
                        if values.can_bend(RAMPS) { values.curve(ramps) } else { block.clone() };
                }
            }
        }
        [Block::Constant]
            .into_iter()
            .chain((self.n_inputs..self.cells.n_columns()).map(cue))
            .chain(plain)
            .collect()
    }
}

/// Makes `rows` such as plain counts would be, and returns the unit of their targets. An amount is measured in the mean one, and
/// a zero that may be an extra one counts as far as it is not.
fn count_alike(model: &Model, tasks: &Tasks, rows: &mut [Row]) -> f64 {
    let (likelihood, mut predictor) = (model.likelihood(), model.predictor());
    for row in rows
        .iter_mut()
        .filter(|row| likelihood.support().has_log_link() && row.observation.target < 0.0)
    {
        let score = predictor.locate(Some(row.task), tasks.rows().row(row.place))[0].mean;
        row.observation = likelihood.as_counted(score, row.observation);
    }
    let [sum, count] =
        tasks.team().sums([rows.iter().map(|row| row.observation.target).sum(), rows.len() as f64]);
    let mean = sum / count;
    let unit = if likelihood.support() == Support::Amount && mean > 0.0 { mean } else { 1.0 };
    for Row { observation, .. } in rows {
        (observation.target, observation.size) =
            (observation.target / unit, observation.size / unit);
    }
    unit
}

/// The number of folds, and each task's. They are dealt by size and by their targets, so that names do not matter.
fn deal(tasks: &Tasks) -> (usize, Vec<usize>) {
    let with_rows = Vec::from_iter((0..tasks.n_tasks()).filter(|t| !tasks.range(*t).is_empty()));
    // Single precision keeps rounding from deciding between equal sums.
    let key = |t: usize| {
        (tasks.range(t).len(), tasks.task(t).targets.iter().sum::<f64>() as f32, tasks.number(t))
    };
    let keys = Vec::from_iter(with_rows.iter().map(|t| (key(*t), 1)));
    let turns = tasks
        .team()
        .offsets(&keys, |a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2)));
    // Two tasks cannot show what a third would do.
    let count = match tasks.team().count(keys.len()) {
        ..3 => 1,
        n_tasks => FOLDS.min(n_tasks),
    };
    let mut folds = vec![0; tasks.n_tasks()];
    with_rows.iter().zip(turns).for_each(|(t, turn)| folds[*t] = turn % count);
    (count, folds)
}

/// Each one's input, and its number of levels.
fn large_categories(spec: &Spec) -> Vec<(usize, usize)> {
    let category = |grouping| {
        if let Grouping::Category { input, levels } = grouping {
            Some((input, levels))
        } else {
            None
        }
    };
    spec.random.iter().filter_map(|term| category(term.grouping)).collect()
}

/// Makes unseen the levels that only one fold has, as those of a nested grouping are.
fn hide_own_levels(cells: &mut Matrix, rows: &[Row], input: usize, levels: usize, team: &Team) {
    let mut folds = vec![[0.0; FOLDS]; levels];
    for (row, cells) in rows.iter().zip(cells.rows().iter()) {
        folds.get_mut(cells[input] as usize).into_iter().for_each(|own| own[row.fold] += 1.0);
    }
    team.add_up(folds.iter_mut().flatten());
    for i in 0..rows.len() {
        if folds
            .get(cells[(i, input)] as usize)
            .is_some_and(|own| own.iter().filter(|count| **count > 0.0).count() == 1)
        {
            cells[(i, input)] = UNSEEN;
        }
    }
}

/// Writes them after each row's inputs, and returns their typical variance.
fn write_shared_scores(
    model: &Model,
    rows: &[Row],
    derived: &Matrix,
    cells: &mut Matrix,
    team: &Team,
) -> f64 {
    let (n_inputs, width) = (model.n_inputs(), cells.n_columns());
    let derived = |row: &Row| derived.band(row.place..row.place + 1);
    cells.values_mut().par_chunks_mut(width).zip(rows).with_min_len(1024).for_each_init(
        || model.predictor(),
        |predictor, (cells, row)| {
            let (inputs, cues) = cells.split_at_mut(n_inputs);
            cues.iter_mut()
                .zip(predictor.locate_shared(inputs, derived(row)))
                .for_each(|(cue, score)| *cue = score.mean);
        },
    );
    let mut predictor = model.predictor();
    let stride = team.count(rows.len()).div_ceil(VARIANCE_ROWS);
    let sampled =
        rows.iter().zip(cells.rows().iter()).filter(|(row, _)| row.turn.is_multiple_of(stride));
    let mut variances: Vec<f64> = sampled
        .map(|(row, cells)| predictor.forecast_shared(&cells[..n_inputs], derived(row))[0].variance)
        .collect();
    team.quantile(&mut variances, 0.5).unwrap_or(0.0)
}
