//! A fit as a mixed model like any other, which predicts and takes in more rows.

use std::ops::Range;

use mtrl_linalg::{Matrix, axpy, triangulate};
use mtrl_mixed::{Model, Shared, SharedMean, Spread, TaskArrays, trapezoid};
use mtrl_spec::{Block, Covariance, Grouping, Knot, Part, Spec};

use super::ending::{Ending, Term};
use super::inference::Inference;
use super::levels::Latent;
use super::residuals::reliance;
use crate::error::Error;
use crate::problem::Problem;
use crate::system::small;

/// The model of these `scores`, with its `spec`. `latents` are those of each grouping.
pub(crate) fn build(
    problem: &Problem<'_>,
    ending: &Ending<'_>,
    (inference, latents): (&Inference, &[Latent]),
    spec: Spec,
    scores: Range<usize>,
) -> Result<Model, Error> {
    let terms = Vec::from_iter(
        ending.terms().into_iter().filter(|term| scores.contains(&term.placed.score)),
    );
    let means = scores.clone().map(|score| shared_mean(ending, &spec, inference, latents, score));
    let freedom = |term: &Term<'_>| (term.group.all_levels as f64 - 1.0).max(1.0);
    let categories =
        terms.iter().filter(|term| term.placed.score == scores.start && !is_by_task(term));
    let of_categories = categories
        .flat_map(|term| vec![Spread { variance: 1.0, freedom: freedom(term) }; term.placed.rank]);
    let noise_freedom = inference.noise_freedom.unwrap_or(ending.equations.n_rows);
    let shared = Shared {
        means: means.collect(),
        spreads: spec
            .fixed
            .iter()
            .map(|_| Spread { variance: 0.0, freedom: 1.0 })
            .chain(of_categories)
            .collect(),
        population_means: Vec::new(),
        task_freedom: terms.iter().find(|term| is_by_task(term)).map_or(noise_freedom, freedom),
        noise_freedom,
        importances: Vec::new(),
        has_outliers: false,
        calibration: None,
        newcomer: None,
        spec,
    };
    Model::from_parts(shared, task_arrays(problem, ending, latents, scores))
        .map_err(|_| Error::Numerical)
}

fn is_by_task(term: &Term<'_>) -> bool {
    term.group.grouping == Some(Grouping::Task)
}

/// The model with the parameters that were learned.
pub(crate) fn learned_spec(ending: &Ending<'_>) -> Spec {
    let mut spec = ending.spec.clone();
    spec.response.likelihood = ending.optimum.likelihood.clone();
    for term in ending.terms() {
        if let Covariance::Correlated(covariance) = &mut spec.random[term.placed.term].covariance {
            covariance.loadings =
                ending.stated_loadings(term).scaled(ending.optimum.unit_variance().sqrt());
        }
        let phi = ending.loadings.phi(term.g, term.placed.effects.start);
        for block in &mut spec.random[term.placed.term].blocks {
            if let Some((knot, phi)) = block.knot().zip(phi) {
                *block = Block::product(vec![Part::Knot(Knot { phi, ..knot })]);
            }
        }
    }
    spec
}

fn shared_mean(
    ending: &Ending<'_>,
    spec: &Spec,
    inference: &Inference,
    latents: &[Latent],
    score: usize,
) -> SharedMean {
    let (mut dense, mut root) =
        (vec![0.0; spec.fixed.len()], Matrix::zeros(spec.fixed.len(), inference.root.n_columns()));
    let columns = ending
        .equations
        .layout
        .fixed
        .iter()
        .enumerate()
        .filter(|(_, column)| column.score == score);
    for (term, (j, _)) in columns.enumerate() {
        dense[term] = inference.coefficients[j];
        // Under separation the errors are as vast as they are meaningless, and would make every prediction even.
        if ending.optimum.separation.is_none() {
            axpy(
                spec.fixed[term].variance.value.sqrt().recip(),
                inference.root.row(j),
                root.row_mut(term),
            );
        }
    }
    spec.fixed
        .iter()
        .position(|term| term.block == Block::Constant)
        .inspect(|j| dense[*j] -= spec.centre());

    let (mut sparse, mut sparse_variances, unit) =
        (Vec::new(), Vec::new(), ending.optimum.unit_variance().sqrt());
    for term in ending.terms().iter().filter(|term| term.placed.score == score && !is_by_task(term))
    {
        let (Latent { means, covariances, .. }, levels) =
            (&latents[term.g], 0..term.group.n_levels);
        for a in term.placed.effects.clone().take(term.placed.rank) {
            sparse.push(levels.clone().map(|level| means[(level, a)] / unit).collect());
            let variance = |level: usize| {
                covariances[(level * term.group.width() + a, a)].clamp(0.0, 1.0) as f32
            };
            sparse_variances.push(levels.clone().map(variance).collect());
        }
    }
    SharedMean {
        dense,
        root: trapezoid::pack_root(&root.t().to_matrix()),
        sparse,
        sparse_variances,
        task_means_variance: 0.0,
    }
}

fn task_arrays(
    problem: &Problem<'_>,
    ending: &Ending<'_>,
    latents: &[Latent],
    scores: Range<usize>,
) -> TaskArrays {
    let (tasks, n_scores) = (problem.tasks, scores.len());
    let count = |t: usize| {
        problem
            .frequencies
            .map_or(tasks.range(t).len() as f64, |all| all[tasks.range(t)].iter().sum())
    };
    let mut arrays = TaskArrays {
        rows: (0..tasks.n_tasks()).map(|t| count(t) as u32).collect(),
        reliances: vec![reliance(ending) as f32; tasks.n_tasks() * n_scores],
        ..TaskArrays::default()
    };
    let terms: Vec<Term<'_>> = ending
        .terms()
        .into_iter()
        .filter(|term| is_by_task(term) && scores.contains(&term.placed.score))
        .collect();
    let Some(Term { g, group, .. }) = terms.first() else { return arrays };
    let of_score = |score: usize| {
        let own = terms.iter().filter(|term| term.placed.score == score);
        own.flat_map(|term| term.placed.effects.clone().take(term.placed.rank)).collect()
    };
    let (heads, width): (Vec<Vec<usize>>, _) = (scores.map(of_score).collect(), group.width());
    let (unit, mut precision) = (ending.optimum.unit_variance().sqrt(), Vec::new());
    let (mut information, mut root) = (Matrix::default(), Matrix::default());
    for t in 0..tasks.n_tasks() {
        latents[*g].covariances.band(t * width..(t + 1) * width).clone_into(&mut precision);
        small::invert(&mut precision, width);
        for head in &heads {
            arrays.heads.extend(head.iter().map(|a| latents[*g].means[(t, *a)] / unit));
            information.resize(head.len(), head.len());
            let entries = head.iter().flat_map(|a| head.iter().map(move |b| (*a, *b)));
            information
                .values_mut()
                .iter_mut()
                .zip(entries)
                .for_each(|(out, (a, b))| *out = precision[a * width + b] - f64::from(a == b));
            factorise(&mut information, head.len().min(arrays.rows[t] as usize), &mut root);
            arrays.roots.extend(trapezoid::pack(&root));
        }
    }
    arrays
}

/// Sets `root` to the upper trapezoidal R of this `rank` for which RᵀR is nearest to `information`, by Cholesky's
/// method with the largest pivot first.
fn factorise(information: &mut Matrix, rank: usize, root: &mut Matrix) {
    root.reset(rank, information.n_rows());
    for k in 0..rank {
        let largest = (0..information.n_rows())
            .max_by(|a, b| information[(*a, *a)].total_cmp(&information[(*b, *b)]));
        let Some(j) = largest.filter(|j| information[(*j, *j)] > 1e-12) else { break };
        axpy(information[(j, j)].sqrt().recip(), information.row(j), root.row_mut(k));
        (0..information.n_rows())
            .for_each(|i| axpy(-root[(k, i)], root.row(k), information.row_mut(i)));
    }
    if information.n_rows() > 1 {
        triangulate(root);
    }
}
