//! A variance, and the weak prior under which it is learned.

/// The variance of each of a term's coefficients.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Variance {
    /// Where a fit starts, or where it has ended.
    pub value: f64,
    /// How it is learned.
    pub prior: Hyperprior,
}

impl Variance {
    /// A variance of this many [`Origin::unit`](mtrl_family::Origin::unit)s shrinks nothing.
    pub const FLAT: f64 = 1e6;

    /// One that stays as it is.
    pub fn fixed(value: f64) -> Self {
        Self { value, prior: Hyperprior::default() }
    }

    /// One that is learned with the others of its `pool`, from `value` and around it.
    pub fn learned(value: f64, pool: Pool) -> Self {
        Self { value, prior: Hyperprior { pool, anchor: value, ..Hyperprior::default() } }
    }
}

/// The prior of a variance.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Hyperprior {
    /// The variances that it is learned with.
    pub pool: Pool,
    /// The variance around which a wide log-normal prior keeps it finite, when the rows say nothing.
    pub anchor: f64,
    /// The variance stays above this, so that the term is all but unshrunk.
    pub floor: f64,
    /// The rate of an exponential prior on the standard deviation, or zero for none.
    pub exponential_rate: f64,
    /// For a term by task: no task counts as lying more standard errors than this from zero, so that a
    /// few cannot raise the variance of all.
    pub clip: Option<f64>,
}

/// The terms whose log variances are drawn towards their common mean.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    /// The variance is not learned.
    #[default]
    Fixed,
    /// The variance is learned by itself.
    Alone,
    /// The fixed effects of single columns.
    Slopes,
    /// The effects of task means.
    TaskMeans,
    /// The tasks' own slopes.
    TaskSlopes,
    /// The tasks' own effects of the levels of one input.
    TaskLevels(usize),
    /// These all have one variance.
    Ridge,
}
