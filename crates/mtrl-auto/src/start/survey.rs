//! What the training rows show of each input column.

use mtrl_data::{Tasks, Team};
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
        if !tasks.team().is_alone() {
            Self::add_up(&mut surveys, tasks.team());
        }
        Ok(surveys)
    }

    /// Makes the `surveys` of one part those of all the parts.
    fn add_up(surveys: &mut [Self], team: &Team) {
        let mean = |own: &Self| own.origin.map(|origin| origin + own.sum / own.filled as f64);
        let means = team.gather(Vec::from_iter(surveys.iter().map(mean)));
        for (j, own) in surveys.iter_mut().enumerate() {
            let mut known = means.iter().filter_map(|part| *part.get(j)?);
            let Some(origin) = known.next() else { continue };
            own.varies |= known.any(|other| other != origin);
            own.measure_from(origin);
        }
        team.add_up(surveys.iter_mut().flat_map(|own| {
            [&mut own.sum, &mut own.squares, &mut own.between.0, &mut own.between.1]
        }));
        let counts = |own: &Self| {
            [own.blanks, own.filled, own.cells, own.varies.into(), own.varies_within_tasks.into()]
                .into_iter()
                .chain(own.counts.clone())
        };
        let mut counts = Vec::from_iter(surveys.iter().flat_map(counts).map(|own| own as f64));
        team.add_up(&mut counts);
        let mut counts = counts.into_iter().map(|own| own as usize);
        let mut next = || counts.next().unwrap_or(0);
        for own in surveys {
            (own.blanks, own.filled, own.cells) = (next(), next(), next());
            (own.varies, own.varies_within_tasks) = (next() > 0, next() > 0);
            own.counts.fill_with(&mut next);
        }
    }

    /// Ends the last task, and takes the differences from another `origin`.
    fn measure_from(&mut self, origin: f64) {
        let (shift, filled) =
            (self.origin.replace(origin).unwrap_or(origin) - origin, self.filled as f64);
        let rise = 2.0 * shift * self.sum + filled * shift * shift;
        let (squares, tasks) = self.closed();
        (self.between, self.in_task) = ((squares + rise, tasks), (0.0, 0.0));
        (self.sum, self.squares) = (self.sum + filled * shift, self.squares + rise);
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
