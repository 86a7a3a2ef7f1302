//! The mixed model with a richer representation: curves, kernel features and boosted trees.
//!
//! Each is one more block of the same model, so the marginal likelihood decides how much of it is
//! used. Score tests decide which curves are worth trying, and held-out rows how many trees to grow
//! and whether the atoms may use the kernel.

mod boost;
mod fold;
mod knots;
mod reach;
mod screen;
mod stages;
mod trend;
mod used;

use mtrl_data::{Folds, Tasks};

use crate::design::Dense;
use crate::fit::{NO_SLACK, finish, iterate};
use crate::prior::{Hyperprior, Pool, Tenure, Term};
use crate::sample::{self, Observer, Sample};
use crate::select::Selection;
use crate::state::State;
use crate::{Error, Fit, Likelihood, Settings};
use screen::Strength;
use stages::{fit_lines, fit_provisionally};
use trend::Recipe;
pub use used::Used;

/// The variance that the tasks' factors on the trees start from.
const FIRST_FACTOR_VARIANCE: f64 = 0.03;
/// A row's value from the trees shows that its own target was left out, so an extreme factor can fit a
/// task's outlier. The factors' variance is learned with each clipped at this many standard errors.
const FACTOR_CLIP: f64 = 2.0;

/// The trees' column is made from this many forests, each of which has not seen one fold of the rows. A
/// small table can ill spare a quarter of its rows, and its trees are quickly grown.
#[doc(hidden)]
pub fn boosting_folds(n_rows: usize) -> usize {
    if n_rows <= 10_000 { 8 } else { 4 }
}

/// How the training rows depend on one another. A slice has an entry for each row.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Order<'a> {
    /// They do not.
    Exchangeable,
    /// They come in time, and the model is for later ones. An input may hold the same times.
    Time(&'a [f64], Option<usize>),
    /// They come in groups, and the model is for new groups.
    Groups(&'a [u32]),
}

/// As [`fit`](crate::fit), with curves, kernel features and trees as far as they help. No row may have
/// a weight of zero, unless the rows are exchangeable.
pub fn fit_flexible(
    tasks: &Tasks,
    likelihood: Likelihood,
    settings: &Settings,
    order: Order<'_>,
    observer: Observer<'_>,
) -> Result<Fit, Error> {
    let tasks = sample::checked(tasks, &likelihood, settings.inputs.len(), settings.size_input())?;
    let fit = |tasks: &Tasks, recipe: &Recipe, folds: &Folds| {
        fit_by(
            Sample::new(tasks, settings.size_input(), None, observer),
            likelihood.clone(),
            recipe,
            folds,
        )
    };
    let n_folds = boosting_folds(tasks.n_rows());
    let random_folds = |tasks: &Tasks| Folds::random(tasks, n_folds, settings.seed);
    let whole = Recipe { settings: settings.clone(), has_trees: true };
    match order {
        Order::Exchangeable => fit(&tasks, &whole, &random_folds(&tasks)),
        Order::Groups(groups) => {
            fit(&tasks, &whole, &Folds::by_group(&tasks, groups, n_folds, settings.seed)?)
        }
        Order::Time(times, input) => {
            let fit = |tasks: &Tasks, recipe: &Recipe| fit(tasks, recipe, &random_folds(tasks));
            fit(&tasks, &trend::choose(&tasks, times, input, whole, fit)?)
        }
    }
}

fn fit_by(
    sample: Sample<'_>,
    likelihood: Likelihood,
    recipe: &Recipe,
    folds: &Folds,
) -> Result<Fit, Error> {
    // 1. Straight lines. If counts vary more than the likelihood allows, curves would chase their
    //    noise, so it gives way to one that learns how much they vary.
    let mut state = fit_lines(sample, likelihood, &recipe.settings)?;
    if let Some(wider) = state.likelihood.overdispersed()
        && state.diagnose().is_overdispersed(state.sample.n_rows())
    {
        state = fit_lines(state.sample, wider, &recipe.settings)?;
    }

    // 2. The kernel features and the strong curves that the residuals call for, and then atoms.
    let mut is_kernel_open = true;
    screen::add_terms(&mut state, Strength::Strong, &mut is_kernel_open)?;
    let mut last_step = fit_provisionally(&mut state, Selection::provisional)?;

    // 3. Faint curves. Sooner, a strong curve could hide one, and an atom could pass for one.
    if screen::add_terms(&mut state, Strength::Faint, &mut is_kernel_open)? {
        last_step = fit_provisionally(&mut state, Selection::without_atoms)?;
    }

    // 4. Atoms over the kernel's features too, if held-out rows agree.
    if reach::offer_kernel_to_atoms(&mut state, folds)? {
        last_step = fit_provisionally(&mut state, Selection::provisional)?;
    }

    // 5. Trees on what is left. A training row gets the value of the trees that did not see it, so
    //    the model learns how good they are on new rows.
    if recipe.has_trees
        && let Some((forest, values)) = boost::boost(&state, &last_step, folds)?
    {
        add_forest_terms(&mut state, &values);
        state.sample.derive(&values);
        state.prior.forest = Some(forest);
    }

    // 6. Everything together.
    let mut selection = Selection::new(&state);
    let (report, step) = iterate(&mut state, &mut selection, NO_SLACK)?;
    finish(state, report, &step)
}

/// An effect for each column of the trees' `values`, which may differ between tasks.
fn add_forest_terms(state: &mut State<'_>, values: &mtrl_linalg::Matrix) {
    let first = state.prior.n_cells();
    for k in 0..values.n_columns() {
        let count = values.n_rows() as f64;
        let centre = values.rows().iter().map(|row| row[k]).sum::<f64>() / count;
        let squares = values.rows().iter().map(|row| (row[k] - centre).powi(2));
        let variance = (squares.sum::<f64>() / count).max(1e-12 * state.origin.unit);
        let block = Dense::Line { input: first + k, centre, slope: variance.sqrt().recip() };
        let term = |variance: f64, tenure| Term {
            block: block.clone(),
            variance,
            hyperprior: Hyperprior {
                pool: Pool::Alone,
                anchor: variance,
                tenure,
                ..Hyperprior::default()
            },
        };
        state.prior.add_to_mean(term(variance, Tenure::Permanent), false);
        if state.settings.slopes.is_none() {
            let mut factor = term(FIRST_FACTOR_VARIANCE * variance, Tenure::WhileUseful);
            factor.hyperprior.clip = Some(FACTOR_CLIP);
            state.prior.heads.push(factor);
        }
    }
}
