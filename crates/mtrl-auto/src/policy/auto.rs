//! The mixed model with curves, kernel features and boosted trees. Each is one more term of the same
//! model, so the marginal likelihood decides how much of it is used.

use mtrl_data::{Folds, Order, Tasks};
use mtrl_family::{Likelihood, LossKind};
use mtrl_mixed::{Error, Fitter, Run, Stopping};
use mtrl_spec::{Response, Spec};

use super::chosen::{Chosen, run_to_end};
use super::few_shot;
use super::selection::Selection;
use crate::newcomer::{self, Form};
use crate::options::{Options, Problem};
use crate::rules::curves::{self, Strength};
use crate::rules::rank::Rank;
use crate::rules::{dispersion, kernel, related, trees, trend};
use crate::start::start;

/// The model is for prediction, which needs its variances less exactly than a table of estimates does.
const LOOSENESS: f64 = 10.0;
/// A fit that will get more terms may stop at this many times the final tolerance.
const PROVISIONAL: f64 = 10.0;

/// Chooses and fits a model with curves, kernel features and trees, as far as they help.
pub fn auto(problem: &Problem<'_>, options: &Options) -> Result<Chosen, Error> {
    let mut chosen =
        few_shot::or_else(problem, options, |problem| for_known_tasks(problem, options))?;
    let form =
        if options.recipe.is_none_or(|own| own.has_trees) { Form::Trees } else { Form::Lines };
    newcomer::add(&mut chosen.fit, problem, options, form)?;
    related::relate(&mut chosen.fit.model, problem, options, None)?;
    Ok(chosen)
}

/// The same with no model of its own for unseen tasks.
pub fn for_known_tasks(problem: &Problem<'_>, options: &Options) -> Result<Chosen, Error> {
    let response = Response::new(problem.likelihood.clone(), options.size_input(), problem.tasks)?;
    let tasks = response.checked(problem.tasks)?;
    let n_folds = trees::boosting_folds(tasks.n_rows());
    let fit = |tasks: &Tasks, options: &Options| {
        let folds = match problem.order {
            Order::Groups(groups) => Folds::by_group(tasks, groups, n_folds, options.seed)?,
            Order::Exchangeable | Order::Time(_) => Folds::random(tasks, n_folds, options.seed),
        };
        fit_in_stages(&Problem { tasks, ..problem.clone() }, options, &folds)
    };
    let stopping =
        Stopping { tolerance: LOOSENESS * options.stopping.tolerance, ..options.stopping };
    let mut options = Options { stopping, ..options.clone() };
    if let (Order::Time(times), None) = (problem.order, options.recipe) {
        options.recipe =
            trend::choose(&tasks, times, &options, |tasks, options| Ok(fit(tasks, options)?.fit))?;
    }
    fit(&tasks, &options)
}

fn fit_in_stages(problem: &Problem<'_>, options: &Options, folds: &Folds) -> Result<Chosen, Error> {
    // 1. Straight lines. If counts vary more than the likelihood allows, curves would chase their noise,
    //    so it gives way to one that learns how much they vary.
    let mut fitter = fit_lines(problem, options)?;
    let wider = dispersion::wider_loss(
        problem.likelihood.kind(),
        &fitter.diagnose(),
        fitter.whole().n_rows,
    );
    if let Some(likelihood) = wider.and_then(LossKind::likelihood) {
        let likelihood = match &problem.likelihood {
            Likelihood::BesideZeros(own) => likelihood.beside(own.zeros),
            _ => likelihood,
        };
        fitter = fit_lines(&Problem { likelihood, ..problem.clone() }, options)?;
    }

    // 2. The kernel features and the strong curves that the residuals call for, and then atoms.
    let mut is_kernel_open = true;
    curves::add_terms(&mut fitter, options, Strength::Strong, &mut is_kernel_open)?;
    let mut run = run_with_atoms(&mut fitter, options)?;

    // 3. Faint curves. Sooner, a strong curve could hide one, and an atom could pass for one.
    if curves::add_terms(&mut fitter, options, Strength::Faint, &mut is_kernel_open)? {
        run = run_without_atoms(&mut fitter, options)?;
    }

    // 4. Atoms over the kernel's features too, if held-out rows agree.
    let refit = |tasks: &Tasks, spec: Spec| {
        let mut fitter = Fitter::new(tasks, spec, options.stopping, problem.observer)?;
        let run = run_with_atoms(&mut fitter, options)?;
        fitter.into_model(&run)
    };
    if kernel::offer_to_atoms(&mut fitter, folds, refit)? {
        run = run_with_atoms(&mut fitter, options)?;
    }

    // 5. Trees on what is left.
    if options.recipe.is_none_or(|own| own.has_trees) {
        trees::add_trees(&mut fitter, options, &run.last_step, folds)?;
    }

    // 6. Everything together.
    let run = run_to_end(&mut fitter, options)?;
    Chosen::new(fitter, run, options)
}

/// A rough fit of straight lines.
pub(super) fn fit_lines<'a>(problem: &Problem<'a>, options: &Options) -> Result<Fitter<'a>, Error> {
    let mut fitter = start(problem, options)?;
    run_without_atoms(&mut fitter, options)?;
    Ok(fitter)
}

/// A rough fit, with a search for atoms.
fn run_with_atoms(fitter: &mut Fitter<'_>, options: &Options) -> Result<Run, Error> {
    fitter.run(&mut Selection::provisional(Rank::new(&fitter.spec, options), options), PROVISIONAL)
}

/// A rough fit, with none.
fn run_without_atoms(fitter: &mut Fitter<'_>, options: &Options) -> Result<Run, Error> {
    let rank = Rank::new(&fitter.spec, options).without_search();
    fitter.run(&mut Selection::provisional(rank, options), PROVISIONAL)
}
