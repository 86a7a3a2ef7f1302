//! Where a dictionary's fit begins, and how a relu dictionary leaves its commonest local minimum.

use mtrl_data::Tasks;
use mtrl_linalg::{
    Matrix, Random, Rows, dot, gram_schmidt, norm, project_ball, project_l1_ball, scale,
};

use super::{AtomSet, Fitting, Plan};
use crate::learned::Representation;
use crate::models::spectrum::{Spectrum, leading_directions, mean_squares};
use crate::solve::Budget;
use crate::{Error, Learned, Options, Report, Stop, parallel};

/// The top directions of the tasks' means of y·x, whitened if there is a spectrum, with
/// least-squares codes. The atoms of `start`, if any, come first.
pub(super) fn begin(
    plan: Plan,
    tasks: &Tasks,
    options: &Options,
    spectrum: Option<&Spectrum>,
    start: Option<&Learned>,
) -> Result<Learned, Error> {
    let (rank, dim) = (plan.rank, tasks.dim());
    let mut random = Random::new(options.seed, &[]);
    let mut means = target_means(tasks, options.intercept.is_some());
    match spectrum {
        Some(spectrum) => {
            spectrum.filter(means.values_mut(), |_, power| 1.0 / (power + 0.1 * spectrum.mean()))
        }
        None => scale(1.0 / mean_square(tasks), means.values_mut()),
    }
    let earlier = start.and_then(|start| match &start.representation {
        Representation::Dictionary { atoms, activation }
            if *activation == plan.activation && atoms.n_rows() <= rank =>
        {
            Some((start, atoms))
        }
        _ => None,
    });
    let kept = earlier.map_or(0, |(_, atoms)| atoms.n_rows());

    let mut atoms = Matrix::zeros(rank, dim);
    let mut rest = means.clone();
    if let Some((_, old)) = earlier {
        atoms.values_mut()[..kept * dim].copy_from_slice(old.values());
        let basis = gram_schmidt(old.rows());
        means.times(basis.t()).view().add_product(-1.0, basis.view(), rest.values_mut());
    }
    let fresh = if plan.set == AtomSet::Unit {
        spread_directions(&rest, rank - kept)
    } else {
        leading_directions(&rest, rank - kept, &mut random)?
    };
    for k in kept..rank {
        if k - kept < fresh.n_rows() {
            atoms.row_mut(k).copy_from_slice(fresh.row(k - kept));
        } else {
            random.sphere(1.0, atoms.row_mut(k));
        }
    }
    plan.set.project(atoms.values_mut(), rank)?;

    let mut learned =
        Learned::blank(tasks, options, plan.representation(atoms.values(), dim), plan.rule());
    let codes = means.times(atoms.t());
    // With more atoms than dimensions, correlations count the same direction several times.
    let damping = if kept > 0 { 0.1 } else { (dim as f64 / rank as f64).min(1.0) };
    for t in 0..tasks.n_tasks() {
        let head = learned.heads.row_mut(t);
        (kept..rank).for_each(|k| head[k] = damping * codes[(t, k)]);
        if let Some((start, _)) = earlier {
            head[..kept].copy_from_slice(start.code(Some(t)));
            head[rank] = options.intercept.map_or(0.0, |_| start.intercept(Some(t)));
        }
        (if plan.set == AtomSet::Unit { project_l1_ball } else { project_ball })(
            &mut head[..rank],
            plan.head_norm,
        );
    }
    learned.population[rank] =
        earlier.zip(options.intercept).map_or(0.0, |((start, _), _)| start.intercept(None));
    Ok(learned)
}

/// The mean square of an input entry, from a sample of rows; never zero.
pub(super) fn mean_square(tasks: &Tasks) -> f64 {
    let sum: f64 = mean_squares(tasks, 64).iter().sum();
    if sum > 0.0 { sum / tasks.dim() as f64 } else { 1.0 }
}

/// Each task's mean of y·x, with y measured from the task's mean if `centred`.
fn target_means(tasks: &Tasks, centred: bool) -> Matrix {
    let dim = tasks.dim();
    let mut means = Matrix::zeros(tasks.n_tasks(), dim);
    parallel::map(&parallel::chunks(tasks, dim), means.values_mut(), dim, |chunk, means| {
        let mut factors = Vec::new();
        for (t, mean) in chunk.zip(means.chunks_exact_mut(dim.max(1))) {
            let task = tasks.task(t);
            let centre = if centred { dot(task.shares, task.targets) } else { 0.0 };
            factors.clear();
            factors.extend(
                task.shares.iter().zip(task.targets).map(|(share, y)| share * (y - centre)),
            );
            task.inputs.accumulate(&factors, mean);
        }
    });
    means
}

/// Up to `count` rows as unit vectors, each the one worst explained by any single earlier choice.
fn spread_directions(rows: &Matrix, count: usize) -> Matrix {
    let squares: Vec<f64> = rows.rows().iter().map(|row| dot(row, row)).collect();
    let (mut unexplained, mut overlaps, mut chosen) =
        (squares.clone(), squares.clone(), Vec::new());
    while chosen.len() < count {
        let worst = (0..squares.len())
            .fold(0, |worst, t| if unexplained[t] > unexplained[worst] { t } else { worst });
        if unexplained[worst] <= 1e-12 * squares[worst] {
            break;
        }
        chosen.push(worst as u32);
        rows.rows().scores(rows.row(worst), &mut overlaps);
        (0..squares.len()).for_each(|t| {
            unexplained[t] = unexplained[t].min(squares[t] - overlaps[t].powi(2) / squares[worst])
        });
    }
    let mut directions = Rows::indexed(rows, &chosen).to_matrix();
    (0..chosen.len()).for_each(|k| scale(1.0 / norm(directions.row(k)), directions.row_mut(k)));
    directions
}

/// relu(z) and −relu(−z) have the same linear part, so descent cannot tell an atom from its mirror
/// image until it is too late to turn round. This tries each mirror image, and keeps those that
/// lower the objective.
pub(super) fn try_mirror_images(
    model: &mut Fitting<'_>,
    mut report: Report,
    tasks: &Tasks,
    budget: &mut Budget<'_>,
) -> Result<Report, Error> {
    let (rank, dim, tolerance) = (model.plan.rank, tasks.dim(), budget.tolerance);
    let (mut failures, mut changed) = (0, false);
    // A rough fit is enough to compare two basins.
    budget.tolerance = tolerance.max(3e-3 * report.objective);
    for k in (0..rank).cycle().take(4 * rank) {
        if failures == rank || report.stop == Stop::IterationLimit {
            break;
        }
        let (mut trial, mut atoms) = (model.clone(), model.atoms());
        scale(-1.0, &mut atoms[k * dim..][..dim]);
        trial.learned.representation = model.plan.representation(&atoms, dim);
        (0..tasks.n_tasks()).for_each(|t| trial.learned.heads[(t, k)] *= -1.0);
        let outcome = trial.minimise(tasks, budget)?;
        failures += 1;
        if outcome.objective < report.objective - budget.tolerance {
            (*model, report, failures, changed) = (trial, outcome, 0, true);
        }
    }
    budget.tolerance = tolerance;
    if changed {
        model.minimise(tasks, budget)
    } else {
        Ok(Report { iterations: budget.used, ..report })
    }
}
