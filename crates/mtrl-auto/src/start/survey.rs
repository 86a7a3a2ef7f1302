//! What the training rows show of each input column.

use mtrl_data::Tasks;
use mtrl_mixed::{Error, Observer};
use mtrl_spec::{BLANK, Block, Fill};
use rayon::prelude::*;

use crate::options::Input;

/// Columns that are surveyed in one pass over the rows, so that a cache line is used whole.
const BAND: usize = 8;
/// A task's mean says enough about a blank cell if this share of the variance is between tasks.
const BETWEEN_TASKS: f64 = 0.2;

/// One column of the inputs, over the training rows.
#[derive(Debug, Clone)]
pub(crate) struct Survey {
    pub input: usize,
    pub kind: Input,
    pub blanks: usize,
    /// Whether any two cells differ, and whether any two of one task do.
    pub varies: bool,
    pub varies_within_tasks: bool,
    /// For a category, the rows of each level, and the number of distinct pairs of task and level.
    pub counts: Vec<usize>,
    pub cells: usize,
    /// The first value, and the sums of the differences from it and of their squares.
    origin: Option<f64>,
    sum: f64,
    squares: f64,
    filled: usize,
    /// The last value, and the task that it was in.
    last: (usize, f64),
    /// The sum of the differences in that task and their number; and over the tasks before it, the
    /// sum of the first's square over the second, and how many they are.
    in_task: (f64, f64),
    between: (f64, f64),
    /// For each level, the last task that had it.
    last_tasks: Vec<usize>,
}

impl Survey {
    /// Surveys every column, and refuses a level that its category does not have.
    pub fn of_all(
        tasks: &Tasks,
        inputs: &[Input],
        observer: Observer<'_>,
    ) -> Result<Vec<Self>, Error> {
        let mut surveys: Vec<Self> =
            inputs.iter().enumerate().map(|(input, kind)| Self::new(input, *kind)).collect();
        surveys.par_chunks_mut(BAND).try_for_each(|band| {
            if !observer() {
                return Err(Error::Cancelled);
            }
            for (t, task) in tasks.iter().enumerate() {
                for row in task.inputs.iter() {
                    band.iter_mut().try_for_each(|survey| survey.add(t, row[survey.input]))?;
                }
            }
            Ok::<_, Error>(())
        })?;
        Ok(surveys)
    }

    fn new(input: usize, kind: Input) -> Self {
        let levels = if let Input::Category { levels } = kind { levels } else { 0 };
        Self {
            input,
            kind,
            blanks: 0,
            varies: false,
            varies_within_tasks: false,
            counts: vec![0; levels],
            cells: 0,
            origin: None,
            sum: 0.0,
            squares: 0.0,
            filled: 0,
            last: (usize::MAX, 0.0),
            in_task: (0.0, 0.0),
            between: (0.0, 0.0),
            last_tasks: vec![usize::MAX; levels],
        }
    }

    #[inline]
    fn add(&mut self, task: usize, x: f64) -> Result<(), Error> {
        if x == BLANK {
            self.blanks += 1;
            return Ok(());
        }
        let difference = x - *self.origin.get_or_insert(x);
        self.filled += 1;
        self.sum += difference;
        self.squares += difference * difference;
        self.varies |= difference != 0.0;
        self.varies_within_tasks |= self.last.0 == task && self.last.1 != x;
        if self.last.0 != task {
            (self.between, self.in_task) = (self.closed(), (0.0, 0.0));
        }
        self.in_task = (self.in_task.0 + difference, self.in_task.1 + 1.0);
        self.last = (task, x);
        if let Input::Category { levels } = self.kind {
            let level = x as usize;
            if level >= levels || level as f64 != x {
                return Err(mtrl_spec::Error::Level { input: self.input, levels, cell: x }.into());
            }
            self.counts[level] += 1;
            self.cells += usize::from(std::mem::replace(&mut self.last_tasks[level], task) != task);
        }
        Ok(())
    }

    /// `between`, with the task in hand.
    fn closed(&self) -> (f64, f64) {
        let ((squares, tasks), (sum, count)) = (self.between, self.in_task);
        if count > 0.0 { (squares + sum * sum / count, tasks + 1.0) } else { self.between }
    }

    /// How to fill a number's blanks, if it has any and differs between tasks, by a one-way analysis
    /// of variance.
    pub fn fill(&self) -> Option<Fill> {
        let ((of_means, tasks), filled) = (self.closed(), self.filled as f64);
        if self.blanks == 0 || self.kind != Input::Number || tasks < 2.0 || filled <= tasks {
            return None;
        }
        let within = (self.squares - of_means).max(0.0) / (filled - tasks);
        let total = (self.squares - self.sum * self.sum / filled) / (filled - 1.0);
        let (centre, between) = (self.origin? + self.sum / filled, total - within);
        let differs = between > BETWEEN_TASKS * total && total > 0.0;
        differs.then(|| Fill { input: self.input, centre, cells: within / between })
    }

    /// The centre and the slope that give a numeric column a mean square of one, around its mean
    /// if `centred` and otherwise around zero. A column of zeros has none.
    pub fn standardiser(&self, centred: bool) -> Option<(f64, f64)> {
        let shift = self.sum / self.filled as f64;
        let mean = self.origin? + shift;
        let variance = (self.squares / self.filled as f64 - shift * shift).max(0.0);
        let (centre, square) =
            if centred { (mean, variance) } else { (0.0, variance + mean * mean) };
        (square > 1e-290).then(|| (centre, square.sqrt().recip()))
    }

    /// The block in which the column's effect is linear, unless it can have no effect. Beside an
    /// intercept the block is `centred`, and two levels need only one column.
    pub fn linear_block(&self, centred: bool) -> Option<Block> {
        let input = self.input;
        match self.kind {
            Input::Size => None,
            _ if centred && !self.varies => None,
            Input::Number | Input::Interaction => self
                .standardiser(centred)
                .map(|(centre, slope)| Block::Line { input, centre, slope }),
            Input::Category { levels } => {
                let first = usize::from(centred && levels == 2);
                let share = |count: &usize| f64::from(centred) * *count as f64 / self.filled as f64;
                let shares = self.counts[first..].iter().map(share).collect();
                (self.filled > 0).then_some(Block::Levels { input, first, shares })
            }
        }
    }

    /// The block that says whether the cell is blank, if some are and some are not.
    pub fn blank_block(&self) -> Option<Block> {
        let informs = self.blanks > 0 && self.filled > 0 && self.kind != Input::Size;
        informs.then_some(Block::Blank { input: self.input })
    }
}
