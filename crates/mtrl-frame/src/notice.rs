//! Things that a user should hear about, though the work went on.

use serde::Serialize;

use crate::words::{brief, counted, quoted};

/// Something that was assumed, filled in or left out. It prints as one sentence.
#[derive(Debug, Clone, PartialEq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Notice {
    #[error("classifying: {}", describe_classes(.classes, *.ordered, .positive.as_deref()))]
    Classes { classes: Vec<String>, ordered: bool, positive: Option<String> },
    #[error("the target has only {count} whole values; it is fitted as a number, not as classes")]
    FewValues { count: usize },
    #[error("chose --loss {loss}{}, which predicts held-out rows better than normal noise does", if *.hurdle { " --hurdle" } else { "" })]
    ChosenLoss { loss: String, hurdle: bool },
    #[error("--neighbours names {} with no rows, which can only borrow from the others: {}", counted(.tasks.len(), "task"), quoted(.tasks))]
    RowlessNeighbours { tasks: Vec<String> },
    #[error("neighbours are not clearly more alike than other tasks, so --neighbours is not used")]
    UselessNeighbours,
    #[error("the target is the same on every row")]
    ConstantTarget,
    #[error("imputed {} of `{column}` with the training mean", counted(*.count, "missing value"))]
    Imputed { column: String, count: usize },
    #[error(
        "took {code} in `{column}` as a code for \"missing\" on {}; if it is a real value, fit with --literal {column}",
        counted(*.count, "row")
    )]
    MissingCode { column: String, code: String, count: usize },
    #[error(
        "left out {} of other rows, the first at {place}; if they are separate observations, give --keep-repeats",
        if *.count == 1 { "1 copy".into() } else { format!("{count} copies") }
    )]
    CopiedRows { count: usize, place: String },
    #[error("left out {} with no target", counted(*.count, "row"))]
    MissingTarget { count: usize },
    #[error("left out {} with a blank in {}", counted(*.count, "row"), quoted(.columns))]
    IncompleteRows { count: usize, columns: Vec<String> },
    #[error("dropped {}: the rows cannot tell such a column from a sum of the earlier ones", quoted(.effects))]
    Aliased { effects: Vec<String> },
    #[error(
        "the fit is singular: {finding}. The rows show no such variation between the levels of `{group}` beyond what \
         the other terms allow for, so a simpler random term would fit as well"
    )]
    Singular { group: String, finding: String },
    #[error(
    "{} can tell some rows' targets perfectly (separation), so the best estimate is infinite. The value shown is \
     arbitrary, and its standard error and test mean nothing",
    quoted(.effects)
)]
    Separation { effects: Vec<String> },
    #[error(
        "the rows vary {ratio:.1} times as much as the loss allows (overdispersion), so the standard errors are too \
     small; use --loss {loss}"
    )]
    Overdispersion { ratio: f64, loss: String },
    #[error(
        "the groupings cross in too many levels for an exact fit, so this one is approximate: its variances have \
     weak priors, its tests are normal, and it has no likelihood to compare"
    )]
    Approximate,
    #[error("left out {} with a weight of zero", counted(*.count, "row"))]
    ZeroWeight { count: usize },
    #[error("left out {} with a count of zero and no exposure or trials", counted(*.count, "row"))]
    ZeroSize { count: usize },
    #[error("left out {} with no usable row: {}", counted(.tasks.len(), "task"), quoted(.tasks))]
    EmptyTasks { tasks: Vec<String> },
    #[error("constant or empty in training, so without effect: {}", quoted(.columns))]
    ConstantColumns { columns: Vec<String> },
    #[error(
        "`{column}` numbers the rows and is used as a feature; if it is an id, leave it out with --ignore"
    )]
    RowNumbers { column: String },
    #[error("there is no weight column `{column}`, so rows weigh equally")]
    Unweighted { column: String },
    #[error("there is no exposure column `{column}`, so counts are for an exposure of 1")]
    NoExposure { column: String },
    #[error(
        "`{column}` has a category never seen in training on {} (such as {}); it gets the population's effect, unless an update has taught it to the task",
        counted(*.count, "row"),
        quoted(.examples)
    )]
    UnseenCategories { column: String, count: usize, examples: Vec<String> },
    #[error(
        "{} with an unknown task (such as {}) got the population's prediction; adapt the model to give such \
         tasks their own",
        counted(*.count, "row"),
        quoted(.examples)
    )]
    UnknownTasks { count: usize, examples: Vec<String> },
    #[error(
        "no task has rows at two times or in two groups, so the settings were tuned on random folds; check \
         --time or --group"
    )]
    RandomFolds,
    #[error(
        "the fit did not converge in {}; raise --max-iterations if that was the limit, or simplify the model",
        counted(*.iterations, "iteration")
    )]
    NotConverged { iterations: usize },
    #[error("{place}: no other row has the class `{class}`; check its spelling")]
    LoneClass { class: String, place: String },
    #[error(
        "column `{column}` has both `{}` and `{}`, which were kept apart; if they are the same, spell them alike",
        .names[0],
        .names[1]
    )]
    Lookalikes { column: String, names: [String; 2] },
    #[error(
        "{place}, column `{column}`: {} is far from the other values, which {}{}; correct it, \
         or name it in --missing if it is a code",
        brief(*.value),
        match .others.map(brief) {
            [least, most] if least == most => format!("lie around {least}"),
            [least, most] => format!("run from {least} to {most}"),
        },
        if *.count > 1 { format!(", like {} in that column", counted(.count - 1, "more cell")) } else { String::new() }
    )]
    WildCells { column: String, count: usize, place: String, value: f64, others: [f64; 2] },
    #[error(
        "{place}, column `{column}`: {value} is far outside the training values, which {training}; the \
         prediction is unreliable on {} like this",
        counted(*.count, "row")
    )]
    FarValues { column: String, count: usize, place: String, value: String, training: String },
    #[error(
        "{place}: the rate is so uncertain that the expected count is over ten times a typical one (rows like \
         this: {count}); use --interval, and take the logarithm of any skewed feature"
    )]
    VagueCounts { count: usize, place: String },
    #[error("read as dates or times, in days: {}", quoted(.columns))]
    Dates { columns: Vec<String> },
    #[error(
        "`{column}` holds dates such as `{example}`, which could start with the day or the month, so it is a \
         category; write the year first to make it a number, or name it in --categorical"
    )]
    AmbiguousDates { column: String, example: String },
    #[error("the targets differ greatly in spread, so each is scaled by itself")]
    OwnUnits,
    #[error(
        "`{column}` orders the validation because of --time, and is not a feature; to have both, list it in \
         --features with the other features"
    )]
    TimeIsNoFeature { column: String },
    #[error(
        "the new rows no longer fit what the tasks share: {sign}; it is time to refit on all the rows"
    )]
    Drift { sign: String },
    #[error(
        "{what} came from a sample of the tasks: the largest part of the table, which has {rows} of its {all} rows"
    )]
    FromSample { what: String, rows: usize, all: usize },
    #[error("in the model of the zeros, {notice}")]
    OfZeros { notice: Box<Notice> },
    #[error("hint: {reason}; try {flag}")]
    Hint { reason: String, flag: String },
}

fn describe_classes(classes: &[String], ordered: bool, positive: Option<&str>) -> String {
    let order = if ordered { ", lowest first" } else { "" };
    match positive {
        Some(positive) => {
            format!("the positive class is `{positive}`, against {}", quoted(&classes[..1]))
        }
        None => format!("there are {} classes{order}: {}", classes.len(), quoted(classes)),
    }
}

impl Notice {
    /// The same, about the model of extra zeros.
    pub fn of_zeros(self) -> Self {
        Self::OfZeros { notice: self.into() }
    }

    /// A hint to try `flag`.
    pub fn hint(reason: impl Into<String>, flag: &str) -> Self {
        Self::Hint { reason: reason.into(), flag: flag.into() }
    }

    /// Whether only the part of a table that has the cells can know of it.
    pub fn is_about_cells(&self) -> bool {
        matches!(
            self,
            Self::WildCells { .. }
                | Self::CopiedRows { .. }
                | Self::LoneClass { .. }
                | Self::Lookalikes { .. }
        )
    }

    /// Whether the result may differ from what the user meant. Other notices only inform.
    pub fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::Classes { .. }
                | Self::FewValues { .. }
                | Self::ChosenLoss { .. }
                | Self::ZeroWeight { .. }
                | Self::ConstantColumns { .. }
                | Self::ZeroSize { .. }
                | Self::Dates { .. }
                | Self::OwnUnits
                | Self::FromSample { .. }
                | Self::Hint { .. }
        )
    }
}

/// A count of rows, with the first few distinct names behind it.
#[derive(Debug, Clone, Default)]
pub struct Strangers {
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
