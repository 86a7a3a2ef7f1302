//! What to fit: the meaning of each input column, and the model's structure.

/// Stands for an empty cell, in a column of numbers or of levels.
pub const BLANK: f64 = f64::MAX;
/// Stands for a level that the training rows did not have.
pub const UNSEEN: f64 = -1.0;

/// What a column of the inputs holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// A number.
    Number,
    /// A number whose spread is so small beside its size that it may be rounding alone. It gets an
    /// effect only on strong evidence.
    FaintNumber,
    /// A product of other columns. Its effect differs between tasks only if `slopes` lists it.
    Interaction,
    /// The index of a level.
    Category {
        /// How many levels there are.
        levels: usize,
    },
    /// The exposure of a count, or the trials behind a number of successes.
    Size,
}

/// What the tasks have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sharing {
    /// A mean, and the way in which they vary around it: the mixed model.
    #[default]
    Partial,
    /// Everything, so that there is one model for all tasks.
    Complete,
    /// Only the mean intercept and the strength of a ridge.
    None,
}

/// Which straight lines in time go on beyond the training rows. Curves stay level there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trend {
    /// Each task's own.
    Own,
    /// The one that the tasks share.
    Shared,
    /// None.
    Level,
}

impl Trend {
    pub(crate) const ALL: [Self; 3] = [Self::Level, Self::Shared, Self::Own];
}

/// The structure of a model, and how closely to fit it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// One for each column of the inputs.
    pub inputs: Vec<Input>,
    /// What the tasks have in common.
    pub sharing: Sharing,
    /// The columns whose effects may differ between tasks. By default these are all that vary
    /// within tasks, less those whose effects turn out not to differ.
    pub slopes: Option<Vec<usize>>,
    /// The number of atoms. By default the evidence decides.
    pub rank: Option<usize>,
    /// Whether the mean and each task have an intercept; true by default.
    pub intercept: bool,
    /// Whether a column's mean over a task's rows may have an effect of its own, and whether tasks
    /// may differ in their noise. By default each is so where the evidence supports it.
    pub task_traits: bool,
    /// The fit has converged once a sweep promises less than this times half the number of rows,
    /// or of a thousand, in log likelihood; 1e-5 by default.
    pub tolerance: f64,
    /// The most sweeps; 500 by default.
    pub max_sweeps: usize,
    /// The seed of the search for atoms; 0 by default.
    pub seed: u64,
    /// The input that is time, and what becomes of its trends.
    pub(crate) trend: Option<(usize, Trend)>,
}

impl Settings {
    /// The defaults for these columns.
    pub fn new(inputs: Vec<Input>) -> Self {
        Self {
            inputs,
            sharing: Sharing::default(),
            slopes: None,
            rank: None,
            intercept: true,
            task_traits: true,
            tolerance: 1e-5,
            max_sweeps: 500,
            seed: 0,
            trend: None,
        }
    }

    /// Whether tasks may have curves of their own in `input`.
    pub(crate) fn allows_curves(&self, input: usize) -> bool {
        self.slopes.as_ref().is_none_or(|listed| listed.contains(&input))
    }

    /// Whether `input` is the time, and has this `trend`.
    pub(crate) fn has_trend(&self, input: usize, trend: Trend) -> bool {
        self.trend == Some((input, trend))
    }

    /// The column that holds exposures or trials.
    pub(crate) fn size_input(&self) -> Option<usize> {
        self.inputs.iter().position(|input| *input == Input::Size)
    }
}
