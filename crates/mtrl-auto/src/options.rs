//! What the chooser is told: the rows, the meaning of each input, and what is already decided.

use mtrl_data::{Order, Tasks};
use mtrl_family::Likelihood;
use mtrl_mixed::{Observer, Question, Stopping};
use mtrl_trees::Column;

/// What a column of the inputs holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// A number.
    Number,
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

/// The rows that a model is chosen for.
#[derive(Clone)]
pub struct Problem<'a> {
    /// The rows. None may have a weight of zero, unless they are exchangeable.
    pub tasks: &'a Tasks,
    /// Only its kind and its number of classes count, since its parameters are learned.
    pub likelihood: Likelihood,
    /// How the rows depend on one another.
    pub order: Order<'a>,
    /// Can cancel the work.
    pub observer: Observer<'a>,
}

impl<'a> Problem<'a> {
    /// Exchangeable rows, and no way to cancel.
    pub fn new(tasks: &'a Tasks, likelihood: Likelihood) -> Self {
        Self { tasks, likelihood, order: Order::Exchangeable, observer: &|| true }
    }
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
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

/// How the tasks' heads are spread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskPrior {
    /// As one normal population.
    Normal,
    /// With heavy tails, so that a few may be unlike the rest.
    Student,
    /// In clusters.
    Mixture,
}

/// The choices that only later rows can judge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Recipe {
    /// What becomes of the trends in [`Options::time_input`].
    pub trend: Option<Trend>,
    /// Whether trees are offered.
    pub has_trees: bool,
}

/// What is already decided about a model, and how closely to fit it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Options {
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
    /// The input that holds the times of [`Order::Time`].
    pub time_input: Option<usize>,
    /// How closely to fit.
    pub stopping: Stopping,
    /// The seed of the search for atoms; 0 by default.
    pub seed: u64,
    /// The effects that are wanted unshrunk, in [`Fit::answers`](mtrl_mixed::Fit::answers).
    pub questions: Vec<Question>,
    /// What `auto` is made of. By default the latest rows decide that, if the rows come in time.
    pub recipe: Option<Recipe>,
    /// How the heads are spread. By default that is normal in [`hierarchical`](crate::hierarchical), and chosen in [`auto`](crate::auto).
    pub task_prior: Option<TaskPrior>,
    /// The number of a mixture's clusters. By default the evidence decides.
    pub clusters: Option<usize>,
    /// The tasks' neighbours. Tasks after the last one with rows are added to the model.
    pub graph: Option<std::sync::Arc<mtrl_related::Graph>>,
}

impl Options {
    /// The defaults for these columns.
    pub fn new(inputs: Vec<Input>) -> Self {
        Self {
            inputs,
            sharing: Sharing::default(),
            slopes: None,
            rank: None,
            intercept: true,
            task_traits: true,
            time_input: None,
            stopping: Stopping::default(),
            seed: 0,
            questions: Vec::new(),
            recipe: None,
            task_prior: None,
            clusters: None,
            graph: None,
        }
    }

    /// Whether tasks may have curves of their own in `input`.
    pub(crate) fn allows_curves(&self, input: usize) -> bool {
        self.slopes.as_ref().is_none_or(|listed| listed.contains(&input))
    }

    /// What becomes of the trends in `input`, if it is the time.
    pub(crate) fn trend_in(&self, input: usize) -> Option<Trend> {
        self.recipe?.trend.filter(|_| self.time_input == Some(input))
    }

    /// The columns that trees may split on.
    pub(crate) fn tree_columns(&self) -> Vec<Column> {
        let column = |input: &Input| match *input {
            Input::Number | Input::Interaction => Column::Number,
            Input::Category { levels } => Column::Category { levels },
            Input::Size => Column::Unused,
        };
        self.inputs.iter().map(column).collect()
    }

    /// The column that holds exposures or trials.
    pub(crate) fn size_input(&self) -> Option<usize> {
        self.inputs.iter().position(|input| *input == Input::Size)
    }
}
