//! The unshrunk estimate of each effect.
//!
//! With J the information on the dense coefficients and P their prior precision, the fit has μ = (J + P)⁻¹b. Under
//! another prior P′, the estimate of cᵀθ is hᵀb for h = (J + P′)⁻¹c, which is cᵀμ + hᵀ(P − P′)μ. P′ is flat on the fixed
//! terms, and on a random category for the contrasts of its own levels.

use std::collections::{HashMap, HashSet};

use mtrl_linalg::{Matrix, Rows, axpy, dot};
use mtrl_spec::{Block, Design, Features, Placed, Spec, TermId, UNSEEN, Variance};

use crate::error::Error;
use crate::model::question::Question;
use crate::posterior::mean::{Mean, dense_root};

/// The rows do not identify an effect if this share of its variance comes from a prior that is meant to be flat.
const FROM_FLAT_PRIOR: f64 = 0.01;

pub(crate) struct Estimator {
    /// The question's place.
    pub question: usize,
    /// The input that it is about, unless it is a row's own score.
    pub input: Option<usize>,
    /// Its entries of a head's features.
    pub features: Vec<f64>,
    /// h.
    pub weights: Vec<f64>,
    /// h times the root of P′, which is what each coefficient's own prior adds to the error.
    pub from_prior: Vec<f64>,
    pub value: f64,
    /// Under the model.
    pub variance: f64,
}

/// A question in the design's columns.
struct Contrast {
    question: usize,
    input: Option<usize>,
    dense: Vec<f64>,
    features: Vec<f64>,
}

/// The dense coefficients' prior deviations, flat on the fixed terms and on the random categories that are `freed`.
pub(crate) fn flat_deviations(
    spec: &Spec,
    design: &Design,
    freed: impl Fn(usize) -> bool,
) -> Vec<f64> {
    let (mut deviations, flat) =
        (design.dense_deviations(), (Variance::FLAT * spec.response.origin.unit).sqrt());
    for placed in design.row_blocks() {
        if matches!(placed.term, TermId::Fixed(_)) || random_category(placed).is_some_and(&freed) {
            deviations[placed.columns.clone()].fill(flat);
        }
    }
    deviations
}

/// The input of a block that holds a random category's levels.
pub(crate) fn random_category(placed: &Placed<Block>) -> Option<usize> {
    match (placed.term, &placed.block) {
        (TermId::Random(_), Block::Levels { input, .. }) => Some(*input),
        _ => None,
    }
}

impl Estimator {
    /// One for each of `questions` that the rows identify. `mean` must have its sparse part integrated out.
    pub fn list(
        questions: &[Question],
        spec: &Spec,
        design: &Design,
        mean: &Mean,
    ) -> Result<Vec<Self>, Error> {
        let categories: HashSet<usize> = design.row_blocks().filter_map(random_category).collect();
        let (mut priors, mut all) = (HashMap::new(), Vec::new());
        let flat = Variance::FLAT * spec.response.origin.unit;
        for Contrast { question, input, dense, features } in contrasts(questions, design) {
            let freed = input.filter(|input| categories.contains(input));
            let (deviations, root) = match priors.entry(freed) {
                std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
                std::collections::hash_map::Entry::Vacant(room) => {
                    let deviations = flat_deviations(spec, design, |input| Some(input) == freed);
                    let root = dense_root(&mean.information, &deviations)?.0;
                    room.insert((deviations, root))
                }
            };
            let mut whitened = vec![0.0; dense.len()];
            root.rows().accumulate(&dense, &mut whitened);
            let (weights, variance) = (root.apply(&whitened), dot(&whitened, &whitened));
            let from_prior: Vec<f64> =
                weights.iter().zip(&*deviations).map(|(h, own)| h / own).collect();
            let from_flat: f64 = from_prior
                .iter()
                .zip(&*deviations)
                .filter(|own| *own.1 == flat.sqrt())
                .map(|own| own.0.powi(2))
                .sum();
            let freed_pull =
                |j: usize| (mean.deviations[j].powi(-2) - deviations[j].powi(-2)) * mean.dense[j];
            let value = dot(&dense, &mean.dense)
                + (0..dense.len()).map(|j| weights[j] * freed_pull(j)).sum::<f64>()
                + if input.is_none() { design.centre } else { 0.0 };
            if from_flat < FROM_FLAT_PRIOR * variance {
                all.push(Self { question, input, features, weights, from_prior, value, variance });
            }
        }
        Ok(all)
    }
}

/// The questions that are about dense columns alone.
fn contrasts(questions: &[Question], design: &Design) -> Vec<Contrast> {
    let written: HashSet<usize> =
        design.row_blocks().filter_map(|placed| placed.block.input()).collect();
    let mut features = Features::new(design);
    let contrast = |(question, asked): (usize, &Question)| {
        let (input, rows) = match *asked {
            Question::Score(ref row) => (None, vec![(1.0, row.clone())]),
            Question::Change { input, from, to } => {
                written.contains(&input).then_some(())?;
                let row = |cell: f64| {
                    Vec::from_iter(
                        (0..design.inputs.count).map(|j| if j == input { cell } else { 0.0 }),
                    )
                };
                (Some(input), vec![(1.0, row(to)), (-1.0, row(from))])
            }
        };
        let mut own = Contrast {
            question,
            input,
            dense: vec![0.0; design.dense_width()],
            features: vec![0.0; design.head_width()],
        };
        for (sign, row) in &rows {
            features.load(design, Rows::new(row, 1, design.inputs.count), &[]);
            axpy(*sign, features.dense.values(), &mut own.dense);
            axpy(*sign, features.heads.values(), &mut own.features);
        }
        // The columns are centred, so the task means' own mean is about zero.
        own.dense[design.task_mean_columns.clone()].fill(0.0);
        let is_dense = input.is_some() || take_populations(design, &rows[0].1, &mut own.dense);
        (is_dense && own.dense.iter().any(|entry| *entry != 0.0)).then_some(own)
    };
    questions.iter().enumerate().filter_map(contrast).collect()
}

/// An unseen level's columns are zero, which is the mean of the levels that were seen. This makes them those of no level
/// at all, whose effect is the mean of the levels' population. Says whether the `row` has no sparse entry.
fn take_populations(design: &Design, row: &[f64], dense: &mut [f64]) -> bool {
    for placed in design
        .row_blocks()
        .filter(|placed| random_category(placed).is_some_and(|input| row[input] == UNSEEN))
    {
        if let Block::Levels { shares, .. } = &placed.block {
            axpy(-1.0, shares, &mut dense[placed.columns.clone()]);
        }
    }
    let mut is_dense = true;
    design.sparse.iter().for_each(|placed| placed.block.entries(row, |_, _| is_dense = false));
    is_dense
}

/// The estimators' weights h, one a column.
pub(crate) fn weight_columns(estimators: &[Estimator], n_dense: usize) -> Matrix {
    Matrix::from_fn(n_dense, estimators.len(), |j, e| estimators[e].weights[j])
}
