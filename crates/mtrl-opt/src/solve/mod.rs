//! The solver loops. Each is written once, and knows no model. `lbfgs`, `proximal` and `adam` know no
//! loss either; `head` has a closed form for the squared loss, and `stages` smooths the hinges.

pub(crate) mod adam;
pub(crate) mod head;
pub(crate) mod lbfgs;
pub(crate) mod proximal;
pub(crate) mod stages;

use mtrl_data::Tasks;

use crate::{Error, Options, Report, Stop};

/// How one run of a solver loop ended.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ending {
    pub stop: Stop,
    pub optimality: f64,
}

impl Ending {
    pub const EXACT: Self = Self { stop: Stop::Converged, optimality: 0.0 };

    /// The worse of two endings.
    pub fn and(self, other: Self) -> Self {
        Self { stop: self.stop.max(other.stop), optimality: self.optimality.max(other.optimality) }
    }
}

/// The iterations that a fit has used over all its stages, and the accuracy that it seeks.
#[derive(Debug, Clone)]
pub(crate) struct Budget<'a> {
    options: &'a Options,
    pub used: usize,
    limit: usize,
    /// In the units of the objective.
    pub tolerance: f64,
}

impl<'a> Budget<'a> {
    pub fn new(tasks: &Tasks, options: &'a Options) -> Result<Self, Error> {
        options.check(tasks)?;
        let costs = tasks
            .targets()
            .iter()
            .zip(tasks.shares())
            .map(|(y, share)| share * options.loss.value(0.0, *y));
        let null = costs.sum::<f64>() / tasks.n_tasks() as f64;
        if !null.is_finite() {
            return Err(Error::Numerical);
        }
        let relative =
            options.tolerance.unwrap_or(if options.loss.margin().is_some() { 1e-3 } else { 1e-5 });
        Ok(Self {
            options,
            used: 0,
            limit: options.max_iterations,
            tolerance: relative * if null > 1e-100 { null } else { 1.0 },
        })
    }

    /// Counts an iteration, unless none is left.
    pub fn spend(&mut self) -> Result<bool, Error> {
        self.poll()?;
        let allowed = !self.is_spent();
        self.used += usize::from(allowed);
        Ok(allowed)
    }

    pub fn is_spent(&self) -> bool {
        self.used >= self.limit
    }

    /// Lets the observer cancel.
    pub fn poll(&self) -> Result<(), Error> {
        self.options.poll(self.used)
    }

    /// A fit that has a duality gap has converged only if the gap says so.
    pub fn report(
        &self,
        mut ending: Ending,
        objective: f64,
        duality_gap: Option<f64>,
    ) -> Result<Report, Error> {
        if !objective.is_finite() {
            return Err(Error::Numerical);
        }
        if let Some(gap) = duality_gap.filter(|gap| *gap > self.tolerance || gap.is_nan()) {
            ending = ending.and(Ending { stop: Stop::Stalled, optimality: gap });
        }
        // A fit that is stopped before its first measurement knows only that it is no worse than this.
        let optimality =
            if ending.optimality.is_finite() { ending.optimality } else { objective.abs() };
        Ok(Report {
            stop: ending.stop,
            objective,
            iterations: self.used,
            optimality,
            tolerance: self.tolerance,
            duality_gap,
        })
    }
}
