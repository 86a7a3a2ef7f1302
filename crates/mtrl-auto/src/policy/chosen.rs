//! The last fit of a policy, and what it returns.

use mtrl_mixed::{AsStated, Error, Fit, Fitter, Run};

use super::selection::Selection;
use crate::hints::{self, Hint};
use crate::options::{Options, Problem, Recipe, Trend};
use crate::rules::{noise, totals};

/// A way to choose and fit a model.
pub type Policy = fn(&Problem<'_>, &Options) -> Result<Chosen, Error>;

/// A fitted model, and the choices that its `Spec` does not show.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Chosen {
    /// The fit.
    pub fit: Fit,
    /// What its residuals call for.
    pub hints: Vec<Hint>,
    /// What becomes of trends after the last time, if time is an input.
    pub trend: Option<Trend>,
    /// Whether held-out rows preferred to have no slopes by task at all.
    pub rejects_slopes: bool,
    /// Whether the rows' order divided no task, so that models were compared on random folds.
    pub ignores_order: bool,
    /// The model of extra zeros, if `fit` has one beside it.
    pub zeros: Option<Fit>,
}

/// Fits to full accuracy, and decides all that is still open.
pub(super) fn run_to_end(fitter: &mut Fitter<'_>, options: &Options) -> Result<Run, Error> {
    let mut run = fitter.run(&mut Selection::complete(&fitter.spec, options), 1.0)?;
    // A fit that was cut short gets atoms of zeros for those that it lacks.
    if let Some(lacking @ 1..) = options.rank.map(|rank| rank.saturating_sub(fitter.spec.rank())) {
        fitter.add_atoms([], lacking);
        run.last_step = fitter.run(&mut AsStated, 1.0)?.last_step;
    }
    Ok(run)
}

impl Recipe {
    /// The one that gives a model like `chosen`.
    pub fn of(chosen: &Chosen) -> Self {
        Self { trend: chosen.trend, has_trees: chosen.fit.model.spec().inputs.forest.is_some() }
    }
}

impl Chosen {
    pub(super) fn new(mut fitter: Fitter<'_>, run: Run, options: &Options) -> Result<Self, Error> {
        let hints = Vec::from_iter(hints::on_loss(&fitter));
        noise::scale_intervals(&mut fitter, options);
        let calibration = totals::calibrate(&fitter);
        let mut fit = fitter.finish(run, &options.questions)?;
        if let Some(calibration) = calibration {
            fit.model.calibrate(calibration)?;
        }
        Ok(Self {
            fit,
            hints,
            trend: options.recipe.and_then(|own| own.trend),
            rejects_slopes: false,
            ignores_order: false,
            zeros: None,
        })
    }
}
