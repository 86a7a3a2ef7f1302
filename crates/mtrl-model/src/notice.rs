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
    /// Categories that training never saw got the population's effect.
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
    /// The target was read as ordered classes, or as classes with no order.
    #[non_exhaustive]
    ManyClasses {
        /// The classes, in the order of their probabilities.
        classes: Vec<String>,
        /// Whether that is also their order in rank.
        ordered: bool,
    },
    /// A class has a single row, as a mistyped one would.
    #[non_exhaustive]
    LoneClass {
        /// The class.
        class: String,
        /// The place of its row.
        place: String,
    },
    /// Two tasks or categories are spelled almost alike, and were kept apart.
    #[non_exhaustive]
    Lookalikes {
        /// The column.
        column: String,
        /// The first such pair.
        names: [String; 2],
    },
    /// Rows with a count of zero and no exposure or no trials were left out.
    #[non_exhaustive]
    ZeroSize {
        /// How many rows.
        count: usize,
    },
    /// The model was fitted with an exposure, but this table has none.
    #[non_exhaustive]
    NoExposure {
        /// The absent column.
        column: String,
    },
    /// Some cells of a training column lie far from all the others.
    #[non_exhaustive]
    WildCells {
        /// The column.
        column: String,
        /// How many cells.
        count: usize,
        /// The place of the furthest.
        place: String,
        /// Its value.
        value: f64,
        /// The range of the other cells.
        others: [f64; 2],
    },
    /// Some values of a feature lie far outside those that the model was fitted on.
    #[non_exhaustive]
    FarValues {
        /// The column.
        column: String,
        /// How many rows.
        count: usize,
        /// The place of the first.
        place: String,
        /// Its value.
        value: String,
        /// Where the training values lay, in words.
        training: String,
    },
    /// Some rates are so uncertain that their expected counts are over ten times their medians.
    #[non_exhaustive]
    VagueCounts {
        /// How many predictions.
        count: usize,
        /// The place of the first.
        place: String,
    },
    /// Columns of dates or times were read as numbers of days.
    #[non_exhaustive]
    Dates {
        /// Their names.
        columns: Vec<String>,
    },
    /// A column holds dates that could start with the day or with the month, and is a category.
    #[non_exhaustive]
    AmbiguousDates {
        /// The column.
        column: String,
        /// One of its cells.
        example: String,
    },
    /// The targets of a wide table differ greatly in spread, so each was scaled by itself.
    OwnUnits,
    /// The time column orders the validation, and is not a feature.
    #[non_exhaustive]
    TimeIsNoFeature {
        /// The column.
        column: String,
    },
    /// New rows no longer fit what the tasks share.
    #[non_exhaustive]
    Drift {
        /// How that shows, in words.
        sign: String,
    },
    /// Another flag might suit the table better. A hint changes no result.
    #[non_exhaustive]
    Hint {
        /// What was seen.
        reason: String,
        /// The flag to try.
        flag: String,
    },
}

impl Notice {
    pub(crate) fn hint(reason: impl Into<String>, flag: &str) -> Self {
        Self::Hint { reason: reason.into(), flag: flag.into() }
    }

    /// Whether the result may differ from what the user meant. Other notices only inform.
    pub fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::Classes { .. }
                | Self::FewValues { .. }
                | Self::ZeroWeight { .. }
                | Self::ConstantColumns { .. }
                | Self::ManyClasses { .. }
                | Self::ZeroSize { .. }
                | Self::Dates { .. }
                | Self::OwnUnits
                | Self::Hint { .. }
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
                "`{column}` has a category never seen in training on {} (such as {}); it gets \
                 the population's effect",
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
            Self::ManyClasses { classes, ordered } => {
                let order = if *ordered { ", lowest first" } else { "" };
                write!(
                    out,
                    "classifying: there are {} classes{order}: {}",
                    classes.len(),
                    quoted(classes)
                )
            }
            Self::LoneClass { class, place } => {
                write!(out, "{place}: no other row has the class `{class}`; check its spelling")
            }
            Self::Lookalikes { column, names: [first, second] } => write!(
                out,
                "column `{column}` has both `{first}` and `{second}`, which were kept apart; if they \
                 are the same, spell them alike"
            ),
            Self::VagueCounts { count, place } => write!(
                out,
                "{place}: the rate is so uncertain that the expected count is over ten times a \
                 typical one (rows like this: {count}); use --interval, and take the logarithm of \
                 any skewed feature"
            ),
            Self::ZeroSize { count } => {
                write!(
                    out,
                    "left out {} with a count of zero and no exposure or trials",
                    counted(count, "row")
                )
            }
            Self::NoExposure { column } => {
                write!(
                    out,
                    "there is no exposure column `{column}`, so counts are for an exposure of 1"
                )
            }
            Self::WildCells { column, count, place, value, others } => {
                let [value, least, most] = [*value, others[0], others[1]].map(brief);
                let more = match count - 1 {
                    0 => String::new(),
                    more => format!(", like {} in that column", counted(&more, "more cell")),
                };
                write!(
                    out,
                    "{place}, column `{column}`: {value} is far from the other values, which run from \
                     {least} to {most}{more}; correct it, or name it in --missing if it is a code"
                )
            }
            Self::FarValues { column, count, place, value, training } => write!(
                out,
                "{place}, column `{column}`: {value} is far outside the training values, which \
                 {training}; the prediction is unreliable on {} like this",
                counted(count, "row")
            ),
            Self::Dates { columns } => {
                write!(out, "read as dates or times, in days: {}", quoted(columns))
            }
            Self::AmbiguousDates { column, example } => write!(
                out,
                "`{column}` holds dates such as `{example}`, which could start with the day or the \
                 month, so it is a category; write the year first to make it a number, or name it \
                 in --categorical"
            ),
            Self::OwnUnits => {
                write!(out, "the targets differ greatly in spread, so each is scaled by itself")
            }
            Self::TimeIsNoFeature { column } => write!(
                out,
                "`{column}` orders the validation because of --time, and is not a feature; to have \
                 both, list it in --features with the other features"
            ),
            Self::Drift { sign } => write!(
                out,
                "the new rows no longer fit what the tasks share: {sign}; it is time to refit on \
                 all the rows"
            ),
            Self::Hint { reason, flag } => write!(out, "hint: {reason}; try {flag}"),
        }
    }
}

/// A number in a sentence, to six significant digits.
pub(crate) fn brief(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if (1e-5..1e15).contains(&rounded.abs()) || rounded == 0.0 {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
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
