//! Errors, and the checks on inputs that raise them.

/// Why a bound could not be computed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input lies outside the theorem's domain.
    #[error("{name} is {value}, but must be {condition}")]
    Domain {
        /// The input's name.
        name: &'static str,
        /// What was given.
        value: f64,
        /// What the theorem needs.
        condition: String,
    },
    /// A theorem needs inputs that were not given.
    #[error("{bound} needs {}", names.join(", "))]
    Missing {
        /// The theorem.
        bound: &'static str,
        /// The inputs that it lacks.
        names: Vec<&'static str>,
    },
    /// The data does not suit the computation.
    #[error("{0}")]
    Data(String),
    /// The inputs are so extreme that a result does not fit in a floating-point number.
    #[error("{0} overflows with these inputs")]
    Overflow(String),
    /// A matrix computation failed.
    #[error(transparent)]
    Linalg(#[from] mtrl_linalg::Error),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Passes a finite `value` for which `holds` is true.
pub(crate) fn require(name: &'static str, value: f64, holds: bool, condition: &str) -> Result<f64> {
    match (value.is_finite(), holds) {
        (true, true) => Ok(value),
        (true, false) => Err(Error::Domain { name, value, condition: condition.into() }),
        _ => Err(Error::Domain { name, value, condition: format!("finite and {condition}") }),
    }
}

pub(crate) fn at_least(name: &'static str, value: f64, least: f64) -> Result<f64> {
    require(name, value, value >= least, &format!("at least {least}"))
}

pub(crate) fn positive(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, value > 0.0, "above 0")
}

pub(crate) fn unit_interval(name: &'static str, value: f64) -> Result<f64> {
    require(name, value, (0.0..=1.0).contains(&value), "between 0 and 1")
}

pub(crate) fn check_delta(delta: f64) -> Result<f64> {
    require("delta", delta, delta > 0.0 && delta < 1.0, "strictly between 0 and 1")
}

/// Passes a rank that fits in `dim` dimensions.
pub(crate) fn check_rank(rank: usize, dim: usize) -> Result<f64> {
    let condition = format!("between 1 and the dimension, {dim}");
    require("rank", rank as f64, (1..=dim).contains(&rank), &condition)
}

/// The values of optional inputs, none negative, or an error that lists those that are unset.
pub(crate) fn given<const N: usize>(
    bound: &'static str,
    inputs: [(&'static str, Option<f64>); N],
) -> Result<[f64; N]> {
    let (mut values, mut names) = ([0.0; N], Vec::new());
    for (slot, (name, value)) in values.iter_mut().zip(inputs) {
        match value {
            Some(value) => *slot = at_least(name, value, 0.0)?,
            None => names.push(name),
        }
    }
    if names.is_empty() { Ok(values) } else { Err(Error::Missing { bound, names }) }
}

pub(crate) fn finite(what: &str, value: f64) -> Result<f64> {
    if value.is_finite() { Ok(value) } else { Err(Error::Overflow(what.into())) }
}
