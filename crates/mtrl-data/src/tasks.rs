//! Ragged samples: many tasks, each with its own number of labelled rows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use mtrl_linalg::{Matrix, Rows};

use crate::{Error, Team};

/// Labelled rows grouped by task. Every value is finite. A task may have no rows.
///
/// The inputs sit in one row-major buffer that clones and subsets share, so a fold costs a few
/// numbers a row, and tasks with the same inputs store them once.
#[derive(Debug, Clone)]
pub struct Tasks {
    inputs: Arc<Matrix>,
    /// The row of `inputs` behind each example; `None` when they are the same.
    index: Option<Vec<u32>>,
    targets: Vec<f64>,
    /// Each example's weight divided by its task's total.
    shares: Vec<f64>,
    /// Each task's total weight.
    totals: Vec<f64>,
    offsets: Vec<usize>,
    team: Team,
    /// Each task's place among those of all the parts, if that is not its own.
    numbers: Option<Arc<[usize]>>,
}

/// One task's rows.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Task<'a> {
    /// The inputs.
    pub inputs: Rows<'a>,
    /// The targets; classifiers take −1 and 1.
    pub targets: &'a [f64],
    /// Each row's weight in the task's mean: 1/n unless rows are weighted.
    pub shares: &'a [f64],
    /// The sum of the rows' weights: n unless rows are weighted.
    pub total_weight: f64,
}

impl Task<'_> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.targets.len()
    }

    /// Whether the task has no rows.
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }
}

impl Tasks {
    /// Tasks that lie one after another in `inputs` and `targets`, with `sizes[t]` rows in task t.
    pub fn new(inputs: Matrix, targets: Vec<f64>, sizes: &[usize]) -> Result<Self, Error> {
        if inputs.n_rows() != targets.len() {
            let (rows, count) = (inputs.n_rows(), targets.len());
            return Err(Error::Shape(format!(
                "there are {rows} rows of inputs but {count} targets"
            )));
        }
        Self::build(inputs, None, targets, sizes)
    }

    /// As [`Tasks::new`], but example i reads row `index[i]` of `inputs`, so tasks can share rows.
    pub fn indexed(
        inputs: Matrix,
        index: Vec<u32>,
        targets: Vec<f64>,
        sizes: &[usize],
    ) -> Result<Self, Error> {
        if index.len() != targets.len() || index.iter().any(|row| *row as usize >= inputs.n_rows())
        {
            return Err(Error::Shape(
                "the index must name one row of the inputs for each target".into(),
            ));
        }
        Self::build(inputs, Some(index), targets, sizes)
    }

    fn build(
        inputs: Matrix,
        index: Option<Vec<u32>>,
        targets: Vec<f64>,
        sizes: &[usize],
    ) -> Result<Self, Error> {
        let total = sizes.iter().fold(0usize, |sum, size| sum.saturating_add(*size));
        if total != targets.len() {
            let count = targets.len();
            return Err(Error::Shape(format!(
                "the tasks' sizes add up to {total}, but there are {count} targets"
            )));
        }
        if u32::try_from(inputs.n_rows()).is_err() {
            return Err(Error::Shape(format!("there may be at most {} rows", u32::MAX)));
        }
        check_inputs(&inputs)?;
        if let Some(row) = targets.iter().position(|y| !y.is_finite()) {
            return Err(Error::Value(format!("the target in row {row} is not finite")));
        }
        let mut offsets = vec![0];
        sizes.iter().for_each(|size| offsets.push(offsets[offsets.len() - 1] + size));
        let shares = vec![1.0; total];
        let (inputs, totals, team) = (Arc::new(inputs), Vec::new(), Team::ALONE);
        Ok(Self { inputs, index, targets, shares, totals, offsets, team, numbers: None }
            .normalised())
    }

    /// Turns the weights in `shares` into shares and totals.
    fn normalised(mut self) -> Self {
        self.totals.clear();
        for ends in self.offsets.windows(2) {
            let shares = &mut self.shares[ends[0]..ends[1]];
            let total: f64 = shares.iter().sum();
            if total > 0.0 {
                shares.iter_mut().for_each(|share| *share /= total);
            }
            self.totals.push(total);
        }
        self
    }

    /// The same rows with one weight each, none negative, in the order of [`Tasks::targets`].
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self, Error> {
        if weights.len() != self.n_rows() {
            return Err(Error::Shape(format!(
                "there are {} weights for {} rows",
                weights.len(),
                self.n_rows()
            )));
        }
        if let Some(row) = weights.iter().position(|weight| !(0.0..1e150).contains(weight)) {
            return Err(Error::Value(format!(
                "the weight in row {row} is {}; it must be finite and not negative",
                weights[row]
            )));
        }
        self.shares = weights;
        Ok(self.normalised())
    }

    /// The same targets and weights on other inputs, one row for each row of [`Tasks::inputs`].
    pub fn with_inputs(&self, inputs: Matrix) -> Result<Self, Error> {
        if inputs.n_rows() != self.inputs.n_rows() {
            return Err(Error::Shape(format!(
                "{} rows cannot replace {}",
                inputs.n_rows(),
                self.inputs.n_rows()
            )));
        }
        check_inputs(&inputs)?;
        Ok(Self { inputs: Arc::new(inputs), ..self.clone() })
    }

    /// The same inputs and weights with other targets, in the order of [`Tasks::targets`].
    pub fn with_targets(&self, targets: Vec<f64>) -> Result<Self, Error> {
        if targets.len() != self.n_rows() || targets.iter().any(|y| !y.is_finite()) {
            return Err(Error::Value("each row must have one finite target".into()));
        }
        Ok(Self { targets, ..self.clone() })
    }

    /// The number of tasks, T.
    pub fn n_tasks(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of examples in all tasks together.
    pub fn n_rows(&self) -> usize {
        self.targets.len()
    }

    /// The number of features, d.
    pub fn dim(&self) -> usize {
        self.inputs.n_columns()
    }

    /// The buffer behind the examples. In a subset it still holds the rows that were left out.
    pub fn inputs(&self) -> &Matrix {
        &self.inputs
    }

    /// The row of [`Tasks::inputs`] behind an example.
    pub fn input_row(&self, example: usize) -> usize {
        self.index.as_ref().map_or(example, |index| index[example] as usize)
    }

    /// Every example's input, task after task.
    pub fn rows(&self) -> Rows<'_> {
        self.index.as_ref().map_or(self.inputs.rows(), |index| Rows::indexed(&self.inputs, index))
    }

    /// Every example's target, task after task.
    pub fn targets(&self) -> &[f64] {
        &self.targets
    }

    /// Every example's weight in its task's mean, task after task.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// The weight of an `example` of task `t`.
    #[inline]
    pub fn weight(&self, t: usize, example: usize) -> f64 {
        self.shares[example] * self.totals[t]
    }

    /// Where task `t` lies among the examples.
    #[inline]
    pub fn range(&self, t: usize) -> Range<usize> {
        self.offsets[t]..self.offsets[t + 1]
    }

    /// Task `t`, which must be below [`Tasks::n_tasks`].
    #[inline]
    pub fn task(&self, t: usize) -> Task<'_> {
        let range = self.range(t);
        Task {
            inputs: self.rows().slice(range.clone()),
            targets: &self.targets[range.clone()],
            shares: &self.shares[range],
            total_weight: self.totals[t],
        }
    }

    /// Each task in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Task<'_>> {
        (0..self.n_tasks()).map(|t| self.task(t))
    }

    /// Whether there are several tasks, all with the same stored rows and the same shares.
    #[doc(hidden)]
    pub fn has_common_inputs(&self) -> bool {
        let Some(index) = self.index.as_ref().filter(|_| self.n_tasks() > 1) else { return false };
        let first = self.range(0);
        (1..self.n_tasks()).map(|t| self.range(t)).all(|range| {
            index[range.clone()] == index[first.clone()]
                && self.shares[range] == self.shares[first.clone()]
        })
    }

    /// The listed tasks, with the examples for which `keep(task, example)` holds. Examples are
    /// numbered as in [`Tasks::targets`]. A task that does not exist comes out empty.
    pub fn subset(
        &self,
        tasks: impl IntoIterator<Item = usize>,
        mut keep: impl FnMut(usize, usize) -> bool,
    ) -> Self {
        let (mut index, mut targets, mut shares, mut offsets) =
            (Vec::new(), Vec::new(), Vec::new(), vec![0]);
        let tasks = Vec::from_iter(tasks);
        let numbers =
            self.numbers.as_ref().map(|_| tasks.iter().map(|t| self.number(*t)).collect());
        for t in tasks {
            let range = if t < self.n_tasks() { self.range(t) } else { 0..0 };
            for example in range.filter(|example| keep(t, *example)) {
                index.push(self.input_row(example) as u32);
                targets.push(self.targets[example]);
                shares.push(self.weight(t, example));
            }
            offsets.push(targets.len());
        }
        let (inputs, totals, team) = (Arc::clone(&self.inputs), Vec::new(), self.team.clone());
        Self { inputs, index: Some(index), targets, shares, totals, offsets, team, numbers }
            .normalised()
    }

    /// The first `samples` rows of the first `tasks` tasks, or as many as there are.
    pub fn prefix(&self, tasks: usize, samples: usize) -> Self {
        self.subset(0..tasks.min(self.n_tasks()), |t, example| example - self.offsets[t] < samples)
    }

    /// The same tasks with no share for the examples that `mute` picks. The others keep theirs,
    /// so a task's shares no longer add up to one.
    #[doc(hidden)]
    pub fn muted(&self, mute: impl Fn(usize) -> bool) -> Self {
        let mut muted = self.clone();
        muted
            .shares
            .iter_mut()
            .enumerate()
            .filter(|(example, _)| mute(*example))
            .for_each(|(_, share)| *share = 0.0);
        muted
    }
}

/// Tasks that are one part of a larger table. See [`Team`] for when these methods may be called.
impl Tasks {
    /// The same tasks, in this `team`.
    pub fn with_team(self, team: Team) -> Self {
        Self { team, ..self }
    }

    /// The link to any other parts.
    pub fn team(&self) -> &Team {
        &self.team
    }

    /// These tasks as if there were no others.
    pub fn alone(&self) -> Cow<'_, Self> {
        if self.team.is_alone() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self { team: Team::ALONE, numbers: None, ..self.clone() })
    }

    /// Gives the tasks the places that their `names` have among those of all the parts.
    pub fn number_by(&mut self, names: &[String]) {
        if !self.team.is_alone() {
            let items = Vec::from_iter(names.iter().map(|name| (name.clone(), 1)));
            self.numbers = Some(self.team.offsets(&items, String::cmp).into());
        }
    }

    /// That place for task `t`.
    pub fn number(&self, t: usize) -> usize {
        self.numbers.as_ref().and_then(|all| all.get(t).copied()).unwrap_or(t)
    }

    /// The size of all the parts together.
    pub fn whole(&self) -> Whole {
        let [n_rows, n_tasks] =
            self.team.sums([self.n_rows() as f64, self.n_tasks() as f64]).map(|own| own as usize);
        Whole { n_rows, n_tasks }
    }

    /// This part's share of at `most` so many examples, spread evenly over those of all the parts.
    pub fn evenly(&self, most: usize) -> Vec<Drawn> {
        let stride = self.whole().n_rows.div_ceil(most).max(1);
        let sizes =
            || Vec::from_iter((0..self.n_tasks()).map(|t| (self.number(t), self.range(t).len())));
        let starts = if self.team.is_alone() {
            self.offsets.clone()
        } else {
            self.team.offsets(&sizes(), usize::cmp)
        };
        let of_task = |task: usize| {
            let first = starts[task].div_ceil(stride);
            let examples = self.range(task).skip(first * stride - starts[task]).step_by(stride);
            examples.zip(first..).map(move |(example, turn)| Drawn { task, example, turn })
        };
        (0..self.n_tasks()).flat_map(of_task).collect()
    }
}

/// The size of all the parts of a table.
#[derive(Debug, Clone, Copy)]
pub struct Whole {
    /// Their examples,
    pub n_rows: usize,
    /// and their tasks.
    pub n_tasks: usize,
}

/// One example of an even sample.
#[derive(Debug, Clone, Copy)]
pub struct Drawn {
    /// Its task,
    pub task: usize,
    /// its place among this part's examples,
    pub example: usize,
    /// and its place in the sample of all the parts.
    pub turn: usize,
}

fn check_inputs(inputs: &Matrix) -> Result<(), Error> {
    match inputs.values().iter().position(|x| !x.is_finite()) {
        Some(at) => {
            let (row, column) = (at / inputs.n_columns(), at % inputs.n_columns());
            Err(Error::Value(format!("the input in row {row}, column {column} is not finite")))
        }
        None => Ok(()),
    }
}
