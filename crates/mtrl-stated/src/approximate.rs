//! A model whose groupings cross in too many levels for an exact fit. `mtrl-mixed` then fits it by iteration, if
//! each of its random terms has one column, and only the task has slopes.

use mtrl_exact::{Component, Fit, Inference, LevelEffects, Method, Problem, Residuals};
use mtrl_linalg::{Matrix, axpy};
use mtrl_mixed::{Model, Stopping, trapezoid};
use mtrl_spec::{Block, Design, Grouping, Pool, Product, RandomTerm, Spec, TermId, Variance};

use crate::error::Error;

pub(crate) fn fit(problem: &Problem<'_>) -> Result<Fit, Error> {
    let Problem { tasks, spec: stated, .. } = *problem;
    let is_simple = |term: &RandomTerm| {
        term.blocks == [Block::Constant]
            || (term.blocks.len() == 1 && term.grouping == Grouping::Task)
    };
    let is_plain = problem.frequencies.is_none()
        && stated.response.offsets.is_empty()
        && stated.response.likelihood.scores() == 1;
    if !(is_plain && stated.random.iter().all(is_simple)) {
        return Err(Error::TooLarge);
    }
    // Which columns are aliased, and how they make the cells, does not depend on the random terms.
    let without_random = Spec { random: Vec::new(), ..stated.clone() };
    let mut found =
        mtrl_exact::fit(&Problem { spec: &without_random, method: Method::Ml, ..*problem })?;

    let (mut spec, basis) = (stated.clone(), standardise(&found.inference, stated));
    for (term, combination) in spec
        .fixed
        .iter_mut()
        .zip(basis.rows().iter())
        .filter(|(term, _)| term.block != Block::Constant)
    {
        term.block = combine(stated, combination);
    }
    for term in &mut spec.random {
        let squares = tasks.rows().iter().map(|row| {
            term.blocks[0]
                .products()
                .iter()
                .flatten()
                .map(|own| own.value(row))
                .sum::<f64>()
                .powi(2)
        });
        let [n_rows, squares] = tasks.team().sums([tasks.n_rows() as f64, squares.sum()]);
        let start = 0.25 * stated.response.origin.unit * n_rows / squares;
        *term = RandomTerm::scalar(
            term.grouping,
            term.blocks[0].clone(),
            Variance::learned(start, Pool::Alone),
        );
    }
    let stopping = Stopping { tolerance: 1e-7, ..Stopping::default() };
    let fitted =
        mtrl_mixed::fit(tasks, spec, stopping, problem.observer).map_err(|error| match error {
            mtrl_mixed::Error::Cancelled => mtrl_exact::Error::Cancelled,
            _ => mtrl_exact::Error::Numerical,
        })?;

    let (inference, model) = coefficients(&fitted.model, stated, &basis, found.inference)?;
    let component = |term: &RandomTerm| {
        let covariance = term.loadings().times(term.loadings().t());
        Component { covariance, intervals: vec![None], is_singular: false }
    };
    found.components = model.spec().random.iter().map(component).collect();
    found.levels = (0..model.spec().random.len())
        .map(|term| level_effects(&model, term))
        .collect::<Result<_, _>>()?;
    let (iterations, converged) = (fitted.report.sweeps, fitted.report.converged);
    Ok(Fit {
        model,
        inference,
        iterations,
        converged,
        noise_interval: None,
        variances: None,
        residuals: Residuals::default(),
        ..found
    })
}

/// A row for each fixed column, with the combination of the stated ones that stands in for it: the column itself,
/// scaled by what the fit without random terms knows of it and centred if there is an intercept.
fn standardise(inference: &Inference, spec: &Spec) -> Matrix {
    let count = spec.fixed.len();
    let constant = spec.fixed.iter().position(|term| term.block == Block::Constant);
    let covariance = inference.root.top(count).times(inference.root.top(count).t());
    let mut precision = Matrix::from_fn(count, count, |i, j| {
        covariance[(i, j)] + f64::from(i == j && inference.aliased.contains(&i))
    });
    let mut basis = Matrix::identity(count);
    if let (Ok(_), Some(constant)) = (mtrl_linalg::invert_positive(&mut precision), constant) {
        for j in (0..count).filter(|j| *j != constant) {
            let (mean, square) = (
                precision[(j, constant)] / precision[(constant, constant)],
                precision[(j, j)] / precision[(constant, constant)],
            );
            let slope = if inference.aliased.contains(&j) {
                0.0
            } else {
                (square - mean * mean).max(1e-14 * square).sqrt().recip()
            };
            (basis[(j, j)], basis[(j, constant)]) = (slope, -slope * mean);
        }
    }
    basis
}

fn combine(spec: &Spec, combination: &[f64]) -> Block {
    let terms = spec.fixed.iter().zip(combination).filter(|(_, weight)| **weight != 0.0);
    let scaled = terms.flat_map(|(term, weight)| {
        term.block.products().into_iter().flatten().map(|own| Product { factor: *weight, ..own })
    });
    Block::Sum(scaled.collect())
}

/// The coefficients of the `stated` columns, and the model in those.
fn coefficients(
    model: &Model,
    stated: &Spec,
    basis: &Matrix,
    without_random: Inference,
) -> Result<(Inference, Model), Error> {
    let ((mut shared, tasks), count, mut root) =
        ((model.parts().0.clone(), model.parts().1.clone()), basis.n_rows(), Matrix::default());
    let mean = &mut shared.means[0];
    trapezoid::unpack(&mean.root, count, &mut root);
    let root = basis.t().times(root.view());
    (mean.dense, mean.root) =
        (basis.t().to_matrix().apply(&mean.dense), trapezoid::pack_root(&root.t().to_matrix()));
    let (mut coefficients, flat) =
        (mean.dense.clone(), stated.fixed.first().map_or(1.0, |term| term.variance.value));
    let constants: Vec<f64> =
        stated.fixed.iter().map(|term| f64::from(term.block == Block::Constant)).collect();
    axpy(stated.centre(), &constants, &mut coefficients);
    shared.spec.fixed.clone_from(&stated.fixed);
    let inference = Inference {
        coefficients,
        root: root.scaled(flat.sqrt()),
        noise_freedom: None,
        sensitivities: Vec::new(),
        ..without_random
    };
    Ok((inference, Model::from_parts(shared, tasks).map_err(|_| mtrl_exact::Error::Numerical)?))
}

fn level_effects(model: &Model, term: usize) -> Result<LevelEffects, Error> {
    let (design, mean) =
        (Design::new(model.spec()).map_err(mtrl_exact::Error::from)?, &model.parts().0.means[0]);
    let (deviations, variances): (Vec<f64>, Vec<f64>) =
        match design.sparse.iter().position(|placed| placed.term == TermId::Random(term)) {
            Some(b) => (
                mean.sparse[b].clone(),
                mean.sparse_variances[b]
                    .iter()
                    .map(|share| f64::from(*share) * design.sparse[b].variance.value)
                    .collect(),
            ),
            None => (0..model.n_tasks())
                .flat_map(|task| model.own_effects(task, term, 0))
                .map(|own| (own.mean, own.variance))
                .unzip(),
        };
    let errors = Matrix::of_column(variances.into_iter().map(f64::sqrt).collect());
    Ok(LevelEffects {
        term,
        score: 0,
        deviations: Matrix::of_column(deviations),
        conditional_errors: errors.clone(),
        total_errors: errors,
    })
}
