//! Why a table cannot be encoded.

use mtrl_data::Place;
use mtrl_family::LossKind;

use crate::formula::error::{FormulaError, Unresolved};
use crate::limits::{MAX_CLASSES, MAX_FEATURES};
use crate::words::quoted;

/// Why a table cannot be encoded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Error {
    #[error(transparent)]
    Roles(#[from] RoleError),
    #[error(transparent)]
    Formula(#[from] FormulaError),
    #[error(transparent)]
    Table(#[from] mtrl_data::Error),
    #[error("{place}, column `{column}`: {problem}")]
    Cell { place: Place, column: String, problem: Box<CellProblem> },

    #[error("--{flag}: {cause}")]
    Flag { flag: &'static str, cause: mtrl_data::Error },
    #[error("the model needs `{name}`, but {cause}")]
    Needed { name: String, cause: mtrl_data::Error },
    #[error("the model needs both `{first}` and `{second}`, but there is only `{found}`")]
    NeededTwice { first: String, second: String, found: String },
    #[error("no column is left to be a feature")]
    NoFeatures,
    #[error("every target is zero, so there is no size to learn beside --zeros")]
    OnlyZeros,
    #[error("every target is 0 or 1, so there is no share for --loss beta; use --loss logistic")]
    OnlyEnds,
    #[error("the century of the two-digit years in `{0}` is unclear; write them with four digits")]
    UnclearCentury(String),
    #[error("beside sparse rows, a table may hold only tasks, targets and weights")]
    BesideSparse,
    #[error(
        "the model was fitted on a sparse matrix of {0} columns, and takes only such rows, which Python and Rust can give it"
    )]
    NotSparse(usize),
    #[error("`{0}` is a feature, so cannot be a target")]
    FeatureAsTarget(String),
    #[error("the table has none of the model's target columns ({}); to adapt to new ones, name them with --targets", quoted(.0))]
    NoTargetColumns(Vec<String>),
    #[error("the table has no rows")]
    NoRows,
    /// Other parts of the table have rows to learn from, and go on without this one.
    #[error("this part of the table has no row to learn from")]
    EmptyPart,
    #[error(
        "column `{0}` has one type in some parts of the table and another in others; convert it to one"
    )]
    MixedTypes(String),
    #[error("every row has a blank in a column that the formula uses; those with blanks are {}", quoted(.0))]
    NoCompleteRows(Vec<String>),
    #[error("--reference names `{0}`, which is not a category among the features; the categories are: {list}", list = quoted(.1))]
    ReferenceColumn(String, Vec<String>),
    #[error("--reference names the level `{level}`, but `{column}` has {}", quoted(.levels))]
    ReferenceLevel { column: String, level: String, levels: Vec<String> },
    #[error("no row has a target")]
    NoTargets,
    #[error("every row with a target has a weight of zero")]
    NoWeights,
    #[error("no row has a target and any exposure or trials")]
    NoSizes,

    #[error(
        "column `{column}` has {texts} different texts in {rows} rows, like an id; leave it out with \
         --ignore, or name it in --categorical if it really is a category"
    )]
    LikeAnId { column: String, texts: usize, rows: usize },
    #[error(
        "`{column}` holds dates such as `{example}`, which could start with the day or the month; write \
         the year first to make it a number, or name it in --categorical"
    )]
    AmbiguousDates { column: String, example: String },
    #[error("`{column}` reaches {largest:e}, which is too large to fit with --no-standardize")]
    TooLarge { column: String, largest: f64 },

    #[error("{demand} needs exactly two classes, but the target has only one value: `{only}`")]
    OneOfTwoClasses { demand: String, only: String },
    #[error(
        "{demand} needs exactly two classes, but the target has {count} values: {}; merge them into two, or \
         make a yes/no column for each and use --targets, or use --loss multiclass with --model hierarchical",
        quoted(.classes)
    )]
    NotTwoClasses { demand: String, count: String, classes: Vec<String> },
    #[error("--positive is `{given}`, but the classes are `{first}` and `{last}`")]
    Positive { given: String, first: String, last: String },
    #[error("--loss {loss} needs two classes or more, but the target has only one value: `{only}`")]
    OneClass { loss: LossKind, only: String },
    #[error(
        "the target has both `{0}` and `{1}`; spell them alike if they are one class, or give --loss \
         multiclass if they are two"
    )]
    ClassSpellings(String, String),
    #[error("--loss ordinal cannot tell the order of {}; list them with --order, lowest first", quoted(.0))]
    Unordered(Vec<String>),

    #[error(
        "the target has more than {MAX_CLASSES} classes, which is the limit, such as {}; merge rare ones, \
         or check --target",
        quoted(.0)
    )]
    TooManyClasses(Vec<String>),
    #[error(
        "there are {count} features{}, and the limit is {MAX_FEATURES}; choose columns with --features or \
         --ignore",
        if *.counts_levels { " (one for each level of a category)" } else { "" }
    )]
    TooManyFeatures { count: usize, counts_levels: bool },
    #[error(
        "column `{column}` has {count} categories, and the limit is {limit}; merge rare ones, or leave it \
         out with --ignore"
    )]
    TooManyLevels { column: String, count: usize, limit: usize },
    #[error(
        "the interaction `{name}` would be {count} features, and the limit is {limit}; merge levels, or \
         make the category the --task, whose slopes vary anyway"
    )]
    TooManyProducts { name: String, count: usize, limit: usize },
}

impl Error {
    /// An error about one cell.
    pub fn cell(place: Place, column: &str, problem: CellProblem) -> Self {
        Self::Cell { place, column: column.to_owned(), problem: problem.into() }
    }
}

/// Why roles are wrong, whatever the rows hold.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum RoleError {
    #[error("--{flag} names `{name}` twice")]
    Repeated { flag: &'static str, name: String },
    #[error("column `{name}` cannot be both --{first} and --{second}")]
    TwoRoles { name: String, first: &'static str, second: &'static str },
    #[error("--{0} and --{1} are alternatives; give one")]
    Alternatives(&'static str, &'static str),
    #[error("--order lists {0}, but must list from 2 to {MAX_CLASSES} classes")]
    OrderLength(usize),
    #[error("--{flag} does not go with --loss {loss}; losses that it goes with: {}", .others.join(", "))]
    Loss { flag: &'static str, loss: LossKind, others: Vec<&'static str> },
    #[error("--zeros-formula needs --formula; without one, --zeros chooses the model of the zeros")]
    ZerosWithoutFormula,
    #[error("--zeros-formula must start with ~, as in '~ x + (1 | g)', and can have no offset")]
    ZerosFormula,
    #[error("--categorical names `{0}`, which is not a feature")]
    NotAFeature(String),
    #[error("--features names `{interaction}`, but `{column}` has another role")]
    TakenFactor { interaction: String, column: String },
}

/// What is wrong with one cell.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum CellProblem {
    #[error("the {0} is missing")]
    Missing(&'static str),
    #[error("`{0}` is not a finite number")]
    NotANumber(String),
    #[error(
        "`{0}` is not a date, as the column's other cells are; correct it, or use --missing or --categorical"
    )]
    NotADate(String),
    #[error("`{0}` is not a clear date; write the year first, as in 2024-03-31")]
    UnclearDate(String),
    #[error("`{0}` could start with the day or the month; write the year first, as in 2024-03-31")]
    DayOrMonth(String),
    #[error(
        "`{0}` cannot be put in order; --time takes numbers, or dates that start with the year, such as \
         2024-03-31 or 2024-03-31 18:05:00"
    )]
    NotATime(String),
    #[error("a weight must be 0, or 1e-100 to 1e100, not {0:?}")]
    Weight(f64),
    #[error("a frequency must be a whole number from 0 to 1e15, not {0:?}")]
    Frequency(f64),
    #[error("`{0}` has no finite value there")]
    NotComputable(String),
    #[error(
        "{code} is on {count} rows, far above the other values. If it stands for \"missing\", give --missing {code}; if it \
         is a real value, such as a price or a ceiling, give --literal {column}"
    )]
    CodeOrValue { code: String, count: usize, column: String },
    #[error("the number of trials must be whole, not {0}")]
    PartTrials(f64),
    #[error("the {0} must be positive, from 1e-100 to 1e100, not {1:?}")]
    Size(&'static str, f64),
    #[error("the {0} must be positive where the count is, not 0")]
    ZeroSize(&'static str),
    #[error("`{0}` is {1}")]
    Target(String, TargetProblem),
    #[error("the model has no task `{0}`; adapt it first, or use --unknown-task shared")]
    UnknownTask(String),
}

/// What a target is, that it may not be.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum TargetProblem {
    #[error("not a finite number")]
    NotANumber,
    #[error("neither class, `{0}` or `{1}`")]
    NeitherClass(String, String),
    #[error("none of the classes, {}; --order lists them for a fit", quoted(.0))]
    NoClass(Vec<String>),
    #[error("{what}, which --loss {loss} cannot have; fit with {remedy}")]
    Outside { what: &'static str, loss: LossKind, remedy: &'static str },
    #[error("negative, so it is not a count; --loss squared takes it")]
    Negative,
    #[error("above {0:e}, the largest count")]
    TooLarge(f64),
    #[error("not a whole number, so it is not a count; --loss tweedie takes it")]
    NotWhole,
    #[error("not a share from 0 to 1, as the model's other targets are")]
    NotAShare,
    #[error("more than one success; give the trials with --trials")]
    NoTrials,
    #[error("more successes than its {0} trials")]
    AboveTrials(f64),
}

impl From<Unresolved> for Error {
    fn from(problem: Unresolved) -> Self {
        match problem {
            Unresolved::Formula(error) => error.into(),
            Unresolved::Column(cause) => Self::Flag { flag: "formula", cause },
        }
    }
}
