//! Each level's own effects.

use mtrl_linalg::{Matrix, axpy, dot};

use super::ending::{Ending, Term};
use crate::design::layout::FixedColumn;
use crate::system::small;

/// One random term's effects in one score. Each matrix has a row for each level, and a column for each of the
/// term's.
#[derive(Debug, Clone, PartialEq)]
pub struct LevelEffects {
    /// The term's place in [`Spec::random`](mtrl_spec::Spec::random).
    pub term: usize,
    /// The score.
    pub score: usize,
    /// The conditional modes.
    pub deviations: Matrix,
    /// Their standard deviations, given the fixed effects.
    pub conditional_errors: Matrix,
    /// The standard errors of their sums with the fixed effects of the same columns, where there are such.
    pub total_errors: Matrix,
}

/// The posterior of one grouping's u, for which the effects are Λu. Each matrix goes level by level.
pub(crate) struct Latent {
    pub modes: Matrix,
    pub means: Matrix,
    pub covariances: Matrix,
}

impl Latent {
    pub fn new(ending: &Ending<'_>, g: usize) -> Self {
        let (optimum, factor) = (ending.optimum, &ending.equations.loadings.factors[g]);
        let standardise = |pulls: Matrix| {
            let width = factor.n_rows();
            mtrl_linalg::View::new(pulls.values(), pulls.n_rows() / width.max(1), width)
                .times(factor.view())
        };
        Self {
            modes: standardise(ending.of_group(g, optimum.modes.pulls().into_iter())),
            means: standardise(ending.of_group(g, optimum.means.iter())),
            covariances: match g.checked_sub(1) {
                Some(place) => optimum.covariances.standardised[place].clone(),
                None => first_covariances(ending),
            },
        }
    }
}

/// D⁻¹ + D⁻¹Λᵀ · CKCᵀ · ΛD⁻¹ for each level of the first grouping.
fn first_covariances(ending: &Ending<'_>) -> Matrix {
    let (transposed, width) = (
        ending.equations.loadings.factors[0].t().to_matrix(),
        ending.equations.layout.first.width(),
    );
    let (mut gain, mut scratch, mut parts) =
        (vec![0.0; width * width], vec![0.0; width * width], Vec::new());
    for (shard, own) in ending.equations.shards.iter().zip(&ending.optimum.covariances.shards) {
        let mut covariances = shard.inverses.clone();
        for band in (0..shard.rows.n_levels()).map(|level| shard.band(level)) {
            small::set_product(
                shard.inverses.band(band.clone()),
                transposed.values(),
                width,
                &mut gain,
            );
            small::add_sandwich(
                1.0,
                &gain,
                own.through_links.band(band.clone()),
                width,
                &mut scratch,
                covariances.band_mut(band),
            );
        }
        parts.push(covariances);
    }
    ending.of_group(0, parts.iter().chain([&Matrix::zeros(0, width)]))
}

impl LevelEffects {
    pub(crate) fn new(ending: &Ending<'_>, term: Term<'_>, latent: &Latent) -> Self {
        let (loadings, transform, effects) =
            (ending.stated_loadings(term), ending.transform(term), &term.placed.effects);
        let (absorbed, unit) = (
            ending.of_group(term.g, ending.absorbed.iter().map(|own| &own.values)),
            ending.optimum.unit_variance(),
        );
        let (fixed, blank) =
            (fixed_roots(ending, term), Matrix::zeros(term.group.n_levels, effects.len()));
        let mut found = Self {
            term: term.placed.term,
            score: term.placed.score,
            deviations: blank.clone(),
            conditional_errors: blank.clone(),
            total_errors: blank,
        };
        let mut left = Vec::new();
        for (level, j) in
            (0..term.group.n_levels).flat_map(|level| (0..effects.len()).map(move |j| (level, j)))
        {
            let (own, rows) =
                (loadings.row(j), effects.clone().map(|a| level * term.group.width() + a));
            let conditional: f64 = rows
                .clone()
                .zip(own)
                .map(|(i, x)| x * dot(own, &latent.covariances.row(i)[effects.clone()]))
                .sum();
            fixed.row(j).clone_into(&mut left);
            rows.zip(transform.row(j)).for_each(|(i, x)| axpy(-x, absorbed.row(i), &mut left));
            found.deviations[(level, j)] = dot(own, &latent.modes.row(level)[effects.clone()]);
            found.conditional_errors[(level, j)] = (unit * conditional.max(0.0)).sqrt();
            found.total_errors[(level, j)] =
                (unit * (conditional.max(0.0) + dot(&left, &left))).sqrt();
        }
        found
    }
}

/// For each of a term's columns, the root of the same column's fixed effect, or zeros.
fn fixed_roots(ending: &Ending<'_>, term: Term<'_>) -> Matrix {
    let (Ending { spec, basis, .. }, blocks) =
        (ending, &ending.spec.random[term.placed.term].blocks);
    let mut weights = Matrix::zeros(blocks.len(), basis.fixed.n_columns());
    for (j, block) in blocks.iter().enumerate() {
        let is_same = |column: &FixedColumn| {
            column.score == term.placed.score && spec.fixed[column.term].block == *block
        };
        if let Some(place) = ending.equations.layout.fixed.iter().position(is_same) {
            weights.row_mut(j).copy_from_slice(basis.fixed.row(place));
        }
    }
    weights.times(ending.optimum.fixed_root.view())
}
