//! A mixed model in format 2, frozen, and its migration. Its terms are listed by their place in the design
//! matrices, and its atoms refer to those places.

use mtrl_family::{Likelihood, Origin};
use mtrl_linalg::Matrix;
use mtrl_mixed::trapezoid;
use mtrl_spec::{
    Block, Covariance, Factor, FixedTerm, Grouping, Inputs, RandomTerm, Response, Sparse, Spec,
    Variance,
};
use serde::Deserialize;

use crate::Record;
use crate::mixed;

/// Up to this many levels were fixed effects.
const MOST_FIXED_LEVELS: usize = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shared {
    likelihood: Likelihood,
    size_input: Option<usize>,
    mean_weight: f64,
    prior: Prior,
    means: Vec<mixed::SharedMean>,
    spreads: Vec<mixed::Spread>,
    population_means: Vec<f64>,
    task_freedom: f64,
    noise_freedom: f64,
    noise_prior: Option<mixed::TaskNoise>,
    importances: Vec<f64>,
    pub trend: Option<mixed::Trend>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prior {
    n_inputs: usize,
    within_tasks: Vec<usize>,
    fills: Vec<mixed::Fill>,
    centre: f64,
    mean: Vec<Term<mixed::Block>>,
    task_means: Vec<Term<mixed::Block>>,
    indexed: Vec<Term<Indexed>>,
    heads: Vec<Term<mixed::Block>>,
    dictionary: Dictionary,
    kernel: Option<Box<mixed::Kernel>>,
    forest: Option<Box<mixed::Forest>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Term<B> {
    block: B,
    variance: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Indexed {
    Levels { input: usize, count: usize },
    Lines { inputs: Vec<usize>, centres: Vec<f64>, slopes: Vec<f64> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Dictionary {
    columns: Vec<usize>,
    atoms: Matrix,
    embeddings: Vec<Embedding>,
    uncertainty: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Embedding {
    term: usize,
    entries: Matrix,
}

impl Shared {
    /// Today's model, unless the parts do not fit together.
    pub fn migrate(self) -> Option<mtrl_mixed::Shared> {
        let Self { prior, .. } = self;
        let restore = |term: Term<mixed::Block>| {
            FixedTerm::new(term.block.restore(), Variance::fixed(term.variance))
        };
        let [mean, task_means, heads] = [prior.mean, prior.task_means, prior.heads]
            .map(|terms| Vec::from_iter(terms.into_iter().map(restore)));
        let sparse: Vec<Term<Sparse>> = prior.indexed.into_iter().map(Term::into_sparse).collect();
        let widths = |terms: &[FixedTerm]| {
            terms.iter().try_fold(0usize, |sum, term| sum.checked_add(term.block.width()))
        };
        let n_dense = widths(&mean)?.checked_add(widths(&task_means)?)?;
        let (means, spreads) = (self.means.restore(), self.spreads.restore());
        let fits = |own: &mtrl_mixed::SharedMean| {
            own.dense.len() == n_dense
                && own.root.len() == trapezoid::size(n_dense, n_dense)
                && [own.sparse.len(), own.sparse_variances.len()] == [sparse.len(); 2]
        };
        if means.is_empty() || !means.iter().all(fits) || spreads.len() != mean.len() + sparse.len()
        {
            return None;
        }

        let response = Response {
            likelihood: self.likelihood,
            size_input: self.size_input,
            offsets: Vec::new(),
            unit_weight: self.mean_weight,
            origin: Origin { centre: prior.centre, unit: 1.0 },
            task_noise: self.noise_prior.restore(),
        };
        let inputs = Inputs {
            count: prior.n_inputs,
            within_tasks: prior.within_tasks,
            fills: prior.fills.restore(),
            kernel: prior.kernel.restore(),
            forest: prior.forest.restore(),
        };
        let mut spec = Spec { response, inputs, fixed: Vec::new(), random: Vec::new() };
        let (order, dictionary) =
            (Order::new(&mean, &sparse, n_dense), prior.dictionary.migrate(&mean, &sparse)?);
        for term in mean {
            match is_random(&term.block) {
                true => spec.random.push(RandomTerm::scalar(
                    Grouping::Population,
                    term.block,
                    term.variance,
                )),
                false => spec.fixed.push(term),
            }
        }
        for Term { block, variance } in sparse {
            let variance = Variance::fixed(variance);
            match block {
                Sparse::Levels { input, count: levels } => {
                    spec.random.push(RandomTerm::scalar(
                        Grouping::Category { input, levels },
                        Block::Constant,
                        variance,
                    ));
                }
                _ => spec.fixed.push(FixedTerm::new(block.written_out(), variance)),
            }
        }
        spec.fixed
            .extend(task_means.into_iter().map(|term| FixedTerm { is_task_mean: true, ..term }));
        spec.random.extend(
            heads
                .into_iter()
                .map(|term| RandomTerm::scalar(Grouping::Task, term.block, term.variance)),
        );
        spec.random.push(dictionary);

        let spread_places =
            order.terms.iter().copied().chain(order.sparse.iter().map(|b| order.terms.len() + b));
        Some(mtrl_mixed::Shared {
            spec,
            means: means.into_iter().map(|mean| order.apply(mean)).collect(),
            spreads: spread_places.map(|place| spreads[place]).collect(),
            population_means: self.population_means,
            task_freedom: self.task_freedom,
            noise_freedom: self.noise_freedom,
            importances: self.importances,
            has_outliers: false,
            calibration: None,
            newcomer: None,
        })
    }
}

impl Term<Indexed> {
    fn into_sparse(self) -> Term<Sparse> {
        let block = match self.block {
            Indexed::Levels { input, count } => Sparse::Levels { input, count },
            Indexed::Lines { inputs, centres, slopes } => Sparse::Lines { inputs, centres, slopes },
        };
        Term { block, variance: self.variance }
    }
}

fn is_random(block: &Block) -> bool {
    matches!(block, Block::Curve { .. } | Block::Span { .. }) || block.width() > MOST_FIXED_LEVELS
}

/// The first column of each of `terms`.
fn starts(terms: &[FixedTerm]) -> Vec<usize> {
    terms
        .iter()
        .scan(0, |end, term| Some(std::mem::replace(end, *end + term.block.width())))
        .collect()
}

impl Dictionary {
    fn migrate(self, mean: &[FixedTerm], sparse: &[Term<Sparse>]) -> Option<RandomTerm> {
        let (starts, rank) = (starts(mean), self.atoms.n_rows());
        let (mut blocks, mut columns) = (Vec::new(), &self.columns[..]);
        while let Some(first) = columns.first() {
            let block = &mean[starts.binary_search(first).ok()?].block;
            columns = columns.get(block.width().max(1)..)?;
            blocks.push(block.clone());
        }
        (self.atoms.n_columns() == self.columns.len() && self.uncertainty.len() == rank)
            .then_some(())?;
        let mut atoms: Vec<Vec<f64>> = self.atoms.rows().iter().map(<[f64]>::to_vec).collect();
        for Embedding { term, entries } in &self.embeddings {
            let fits = |term: &&Term<Sparse>| {
                [term.block.width(), rank] == [entries.n_rows(), entries.n_columns()]
            };
            blocks.push(
                sparse
                    .get(*term)
                    .filter(fits)
                    .filter(|term| term.block.width() <= mtrl_frame::limits::MAX_LEVELS)?
                    .block
                    .written_out(),
            );
            atoms
                .iter_mut()
                .enumerate()
                .for_each(|(k, atom)| atom.extend(entries.rows().iter().map(|row| row[k])));
        }
        let atoms =
            Matrix::new(rank, blocks.iter().map(Block::width).sum(), atoms.concat()).ok()?;
        let covariance = Covariance::Factor(Factor { atoms, uncertainty: self.uncertainty });
        Some(RandomTerm { grouping: Grouping::Task, blocks, covariance, score: None })
    }
}

/// Today's design has the fixed terms before the random ones. Each list holds the old places in that order.
struct Order {
    terms: Vec<usize>,
    columns: Vec<usize>,
    sparse: Vec<usize>,
}

impl Order {
    fn new(mean: &[FixedTerm], sparse: &[Term<Sparse>], n_dense: usize) -> Self {
        let (mut terms, starts) = (Vec::from_iter(0..mean.len()), starts(mean));
        terms.sort_by_key(|j| is_random(&mean[*j].block));
        let mut columns: Vec<usize> =
            terms.iter().flat_map(|j| starts[*j]..starts[*j] + mean[*j].block.width()).collect();
        columns.extend(columns.len()..n_dense);
        let mut blocks = Vec::from_iter(0..sparse.len());
        blocks.sort_by_key(|b| matches!(sparse[*b].block, Sparse::Levels { .. }));
        Self { terms, columns, sparse: blocks }
    }

    fn apply(&self, mean: mtrl_mixed::SharedMean) -> mtrl_mixed::SharedMean {
        let (size, mut root) = (self.columns.len(), Matrix::default());
        trapezoid::unpack(&mean.root, size, &mut root);
        let reordered = || {
            trapezoid::pack_root(&Matrix::from_fn(size, size, |k, j| root[(self.columns[j], k)]))
        };
        mtrl_mixed::SharedMean {
            dense: self.columns.iter().map(|j| mean.dense[*j]).collect(),
            root: if self.columns.is_sorted() { mean.root } else { reordered() },
            sparse: self.sparse.iter().map(|b| mean.sparse[*b].clone()).collect(),
            sparse_variances: self
                .sparse
                .iter()
                .map(|b| mean.sparse_variances[*b].clone())
                .collect(),
            task_means_variance: mean.task_means_variance,
        }
    }
}
