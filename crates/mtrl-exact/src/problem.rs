//! What is to be fitted.

use mtrl_data::Tasks;
use mtrl_mixed::Observer;
use mtrl_spec::{Block, Spec};

mtrl_data::named! {
    /// The criterion that a stated model's variances are chosen by.
    Method for "method" {
        /// Restricted maximum likelihood, in which the fixed effects are integrated out.
        Reml = "reml",
        /// Maximum likelihood.
        Ml = "ml",
    }
}

/// A model and its rows.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// The rows.
    pub tasks: &'a Tasks,
    /// How many rows each of them stands for, unless that is one.
    pub frequencies: Option<&'a [f64]>,
    /// The model. Its fixed terms have a column each, and its random terms are
    /// [`Correlated`](mtrl_spec::Correlated).
    pub spec: &'a Spec,
    /// The criterion.
    pub method: Method,
    /// Further columns that are combinations of the fixed ones, for
    /// [`Fit::combinations`](crate::Fit::combinations).
    pub spanned: &'a [Block],
    /// The most steps of Newton's method.
    pub max_iterations: usize,
    /// It is asked now and then whether to go on.
    pub observer: Observer<'a>,
}

impl<'a> Problem<'a> {
    /// With nothing but the model, its rows and the criterion.
    pub fn new(tasks: &'a Tasks, spec: &'a Spec, method: Method) -> Self {
        Self {
            tasks,
            frequencies: None,
            spec,
            method,
            spanned: &[],
            max_iterations: 200,
            observer: &|| true,
        }
    }
}
