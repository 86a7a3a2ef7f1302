//! From a fit's last state to a model.

use mtrl_linalg::{Matrix, axpy, dot, scale, triangulate};

use crate::design::Dense;
use crate::features::{Features, band, scale_rows};
use crate::model::{Model, Shared, SharedMean, Spread};
use crate::posterior::Posterior;
use crate::prior::{Hyperprior, Prior, width};
use crate::sample::Chunk;
use crate::state::State;
use crate::step::Step;
use crate::store::{Draft, Shape, Store};
use crate::variances::{Unknown, step_alone};
use crate::{Error, fill, trapezoid};

/// The model, still without its importances. `step` is the one that the state's last sweep proposed.
pub(crate) fn into_model(mut state: State<'_>, step: &Step) -> Result<Model, Error> {
    state.each_score(|problem, posterior| posterior.mean.integrate_indexed(problem))?;
    arrange_atoms(&mut state, step);
    state.scale_intervals();
    let shape = Shape {
        scores: state.posteriors.len(),
        head: state.prior.head_width(),
        task_means: width(&state.prior.task_means),
        fills: 2 * state.prior.fills.len(),
        has_noise: state.noise_prior.is_some(),
    };
    let mut tasks = Store::new(shape);
    let of_chunk = |chunk: &Chunk, ()| store_chunk(&state, chunk, shape);
    state.sample.fold_with(std::iter::repeat(()), of_chunk, |part| {
        part.iter().for_each(|own| tasks.push(own))
    })?;

    let population_means = population_means(&tasks, shape);
    let mean = |posterior| shared_mean(&state, posterior, &tasks, &population_means);
    let (n_mean, n_dense) = (state.prior.mean.len(), state.prior.dense().count());
    let terms = step.variances[..n_mean]
        .iter()
        .chain(&step.variances[n_dense..][..state.prior.indexed.len()]);
    let shared = Shared {
        means: state.posteriors.iter().map(mean).collect(),
        spreads: terms.map(|(unknown, _)| spread(unknown)).collect(),
        task_freedom: task_freedom(&state, step),
        noise_freedom: noise_freedom(&state),
        size_input: state.settings.size_input(),
        mean_weight: state.sample.mean_weight,
        noise_prior: state.noise_prior,
        trend: state.settings.trend.map(|(_, trend)| trend),
        population_means,
        importances: Vec::new(),
        likelihood: state.likelihood,
        prior: state.prior,
    };
    Model::from_parts(shared, tasks.arrays).map_err(|_| Error::Numerical)
}

/// Turns the atoms so that their codes are uncorrelated and the best measured comes first, with each
/// one's largest entry positive. A fit that was cut short gets atoms of zeros for those it lacks.
fn arrange_atoms(state: &mut State<'_>, step: &Step) {
    let dictionary = &mut state.prior.dictionary;
    let (rank, first) = (dictionary.rank(), width(&state.prior.heads));
    let basis = step.atoms.as_ref().map_or_else(Matrix::default, |update| update.basis.clone());
    let turned = basis.times(dictionary.atoms.view());
    let sign = |k: usize| {
        let largest = turned.row(k).iter().max_by(|a, b| a.abs().total_cmp(&b.abs()));
        largest.map_or(1.0, |entry| entry.signum())
    };
    let wanted = state.settings.rank.unwrap_or(rank);
    let signs: Vec<f64> = (0..rank).map(sign).collect();
    let mixture =
        Matrix::from_fn(wanted, rank, |k, j| if k < rank { signs[k] * basis[(k, j)] } else { 0.0 });
    dictionary.mix(&mixture);
    for Posterior { heads, .. } in &mut state.posteriors {
        *heads = Matrix::from_fn(heads.n_rows(), first + wanted + 1, |t, j| {
            match j.checked_sub(first) {
                None => heads[(t, j)],
                Some(k) if k < wanted => dot(mixture.row(k), &heads.row(t)[first..first + rank]),
                Some(_) => heads[(t, first + rank)],
            }
        });
    }
}

fn store_chunk(state: &State<'_>, chunk: &Chunk, shape: Shape) -> Result<Store, Error> {
    let State { sample, prior, .. } = state;
    let (mut store, mut features) = (Store::new(shape), Features::new(prior));
    let (mut draft, mut root) = (Draft::default(), Matrix::default());
    for batch in &chunk.batches {
        sample.poll()?;
        features.load_batch(prior, sample, batch);
        for t in batch.tasks.clone() {
            let in_sample = sample.tasks.range(t);
            let rows = in_sample.start - batch.rows.start..in_sample.end - batch.rows.start;
            if rows.is_empty() {
                store.push(Draft::empty(shape).stored());
                continue;
            }
            draft.clear(rows.len());
            features.task_means(rows.clone(), &mut draft.means);
            fill::tally(&prior.fills, sample.inputs(in_sample.clone()), &mut draft.fills);
            draft.residuals = state.residuals.get(t).copied().unwrap_or_default();
            for (sites, posterior) in state.sites.iter().zip(&state.posteriors) {
                root.resize(rows.len(), shape.head);
                root.values_mut().copy_from_slice(band(&features.heads, rows.clone()));
                for (i, site) in sites[in_sample.clone()].iter().enumerate() {
                    scale(site.precision.sqrt(), root.row_mut(i));
                }
                triangulate(&mut root);
                draft.roots.extend(trapezoid::pack(&root));
                draft.heads.extend(&posterior.heads.row(t)[..shape.head]);
                draft.reliances.push(posterior.heads[(t, shape.head)] as f32);
            }
            store.push(draft.stored());
        }
    }
    Ok(store)
}

fn population_means(tasks: &Store, shape: Shape) -> Vec<f64> {
    let seen = || tasks.iter().filter(|task| task.rows > 0);
    let (mut means, share) = (vec![0.0; shape.task_means], 1.0 / seen().count() as f64);
    seen().for_each(|task| axpy(share, task.means, &mut means));
    means
}

fn shared_mean(
    state: &State<'_>,
    posterior: &Posterior,
    tasks: &Store,
    population: &[f64],
) -> SharedMean {
    let (mean, prior) = (&posterior.mean, &state.prior);
    let mut root = mean.root.clone();
    scale_rows(
        &mut root,
        &mean.deviations.iter().map(|deviation| deviation.recip()).collect::<Vec<_>>(),
    );
    let blocks = || state.index.blocks.iter().map(|block| block.coefficients.clone());
    let shares = |(coefficients, term): (std::ops::Range<usize>, &crate::prior::Term<_>)| {
        let told = posterior.messages.totals[coefficients].iter();
        told.map(|total| (1.0 / (1.0 + term.variance * total.max(0.0))) as f32).collect()
    };
    let effects = &mean.dense[width(&prior.mean)..];
    let seen = || tasks.iter().filter(|task| task.rows > 0);
    let squares = seen().map(|task| (dot(effects, task.means) - dot(effects, population)).powi(2));
    SharedMean {
        dense: mean.dense.clone(),
        root: trapezoid::pack(&root).collect(),
        indexed: blocks().map(|coefficients| mean.indexed[coefficients].to_vec()).collect(),
        indexed_variances: blocks().zip(&prior.indexed).map(shares).collect(),
        task_means_variance: squares.sum::<f64>() / (seen().count() as f64 - 1.0).max(1.0),
    }
}

/// The variance of a term's coefficients, even if its prior was held wider than that.
fn spread(unknown: &Unknown) -> Spread {
    let mut free =
        Unknown { hyperprior: Hyperprior { floor: 0.0, ..unknown.hyperprior }, ..*unknown };
    if unknown.hyperprior.floor > 0.0 {
        free.variance *= step_alone(&free).exp();
    }
    Spread { variance: free.variance, freedom: unknown.evidence.freedom().max(1.0) }
}

/// The degrees of freedom behind the variance of the tasks' intercepts.
fn task_freedom(state: &State<'_>, step: &Step) -> f64 {
    let Prior { mean, heads, within_tasks, .. } = &state.prior;
    // Each effect of a column that describes the task takes one, as the intercept does.
    let describes_task = |input: usize| !within_tasks.contains(&input);
    let taken = (mean.iter().zip(&step.variances))
        .filter(|(term, _)| term.block.input().is_some_and(describes_task))
        .map(|(_, (unknown, _))| unknown.evidence.expected);
    let tasks = state.sample.n_tasks() as f64;
    let most = (tasks - 1.0 - taken.sum::<f64>()).max(0.5 * (tasks - 1.0));
    let of_intercept = || step.variances[step.variances.len() - heads.len()].0.evidence.freedom();
    let has_intercept = heads.first().is_some_and(|term| term.block == Dense::Constant);
    if has_intercept { of_intercept().min(most) } else { most }.max(1.0)
}

fn noise_freedom(state: &State<'_>) -> f64 {
    let rows = state.sites[0].iter().zip(&state.posteriors[0].cavities);
    rows.map(|(site, cavity)| 1.0 / (1.0 + site.precision * cavity.variance)).sum::<f64>().max(1.0)
}
