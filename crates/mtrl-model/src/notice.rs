//! Things that a user should hear about, though the work went on.

use std::fmt;

use serde::Serialize;

use crate::error::quoted;

/// Something that was assumed, filled in or left out. It prints as one sentence.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// The target was read as two classes.
    Classes {
        /// The class that high scores and probabilities stand for.
        positive: String,
        /// The other class.
        negative: String,
    },
    /// A target with only a few whole values was read as a number.
    FewValues {
        /// How many values it has.
        count: usize,
    },
    /// The target has one value.
    ConstantTarget,
    /// Missing cells of a feature were given its mean over the training rows.
    Imputed {
        /// The column.
        column: String,
        /// How many cells.
        count: usize,
    },
    /// Rows with no target were left out.
    MissingTarget {
        /// How many rows.
        count: usize,
    },
    /// Rows with a weight of zero were left out.
    ZeroWeight {
        /// How many rows.
        count: usize,
    },
    /// Tasks with no usable row were left out.
    EmptyTasks {
        /// Their names.
        tasks: Vec<String>,
    },
    /// Columns that do not vary over the training rows have no effect.
    ConstantColumns {
        /// Their names.
        columns: Vec<String>,
    },
    /// A numeric feature counts the rows, as an id does.
    RowNumbers {
        /// The column.
        column: String,
    },
    /// The model was fitted with weights, but this table has none.
    Unweighted {
        /// The absent column.
        column: String,
    },
    /// Categories that training never saw were treated as missing.
    UnseenCategories {
        /// The column.
        column: String,
        /// How many rows.
        count: usize,
        /// The first few such categories.
        examples: Vec<String>,
    },
    /// Rows of tasks that the model does not have got the population's prediction.
    UnknownTasks {
        /// How many rows.
        count: usize,
        /// The first few such tasks.
        examples: Vec<String>,
    },
    /// The time or group column divides no task, so settings were tuned on random folds.
    RandomFolds,
    /// The solver stopped before it met its tolerance.
    NotConverged {
        /// The iterations that it took.
        iterations: usize,
    },
}

impl Notice {
    /// Whether the result may differ from what the user meant. Other notices only inform.
    pub fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::Classes { .. }
                | Self::FewValues { .. }
                | Self::ZeroWeight { .. }
                | Self::ConstantColumns { .. }
        )
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |count: &usize, noun: &str| {
            format!("{count} {noun}{}", if *count == 1 { "" } else { "s" })
        };
        match self {
            Self::Classes { positive, negative } => {
                write!(out, "classifying: the positive class is `{positive}`, against `{negative}`")
            }
            Self::FewValues { count } => write!(
                out,
                "the target has only {count} whole values; it is fitted as a number, not as classes"
            ),
            Self::ConstantTarget => write!(out, "the target is the same on every row"),
            Self::Imputed { column, count } => write!(
                out,
                "imputed {} of `{column}` with the training mean",
                counted(count, "missing value")
            ),
            Self::MissingTarget { count } => {
                write!(out, "left out {} with no target", counted(count, "row"))
            }
            Self::ZeroWeight { count } => {
                write!(out, "left out {} with a weight of zero", counted(count, "row"))
            }
            Self::EmptyTasks { tasks } => write!(
                out,
                "left out {} with no usable row: {}",
                counted(&tasks.len(), "task"),
                quoted(tasks)
            ),
            Self::ConstantColumns { columns } => {
                write!(out, "constant or empty in training, so without effect: {}", quoted(columns))
            }
            Self::RowNumbers { column } => write!(
                out,
                "`{column}` numbers the rows and is used as a feature; if it is an id, leave it \
                 out with --ignore"
            ),
            Self::Unweighted { column } => {
                write!(out, "there is no weight column `{column}`, so rows weigh equally")
            }
            Self::UnseenCategories { column, count, examples } => write!(
                out,
                "`{column}` has a category never seen in training on {} (such as {}); it is \
                 treated as missing",
                counted(count, "row"),
                quoted(examples)
            ),
            Self::UnknownTasks { count, examples } => write!(
                out,
                "{} with an unknown task (such as {}) got the population's prediction; adapt the \
                 model to give such tasks their own",
                counted(count, "row"),
                quoted(examples)
            ),
            Self::RandomFolds => write!(
                out,
                "no task has rows at two times or in two groups, so the settings were tuned on \
                 random folds; check --time or --group"
            ),
            Self::NotConverged { iterations } => write!(
                out,
                "the fit did not converge in {}; raise --tolerance, or --max-iterations if that \
                 was the limit",
                counted(iterations, "iteration")
            ),
        }
    }
}

/// A count of rows, with the first few distinct names behind it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Strangers {
    pub count: usize,
    pub examples: Vec<String>,
}

impl Strangers {
    pub fn add(&mut self, name: &str) {
        self.count += 1;
        if self.examples.len() < 3 && !self.examples.iter().any(|known| known == name) {
            self.examples.push(name.to_owned());
        }
    }

    pub fn as_tasks(&self) -> Option<Notice> {
        let Self { count, examples } = self.clone();
        (count > 0).then_some(Notice::UnknownTasks { count, examples })
    }
}
