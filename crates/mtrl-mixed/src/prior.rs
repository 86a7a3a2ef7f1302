//! The model's terms, each with the variance of its coefficients, and the dictionary.
//!
//! For a row x of task t,
//!
//! ```text
//! score = centre + θᵀφ(x) + ⟨head_t, h(x)⟩
//! ```
//!
//! φ is the blocks of `mean`, then those of `task_means` averaged over the task's rows, then those
//! of `indexed`. h is the blocks of `heads`, each times its prior standard deviation, and then the
//! atoms' features Dφ(x). Every entry of a head is therefore standard normal before any row is seen.

use std::ops::Range;

use mtrl_linalg::Matrix;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::design::{Dense, Forest, Indexed, Kernel};
use crate::error::require;
use crate::fill::Fill;

/// A block whose coefficients are independent and normal around zero.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Term<Block> {
    pub block: Block,
    pub variance: f64,
    #[serde(skip)]
    pub hyperprior: Hyperprior,
}

/// How a term's variance is learned. A fitted model has no more use for it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Hyperprior {
    pub pool: Pool,
    /// The variance around which a weak prior keeps it finite, when the rows say nothing.
    pub anchor: f64,
    /// The variance stays above this, so that the term is all but unshrunk.
    pub floor: f64,
    /// The rate of an exponential prior on the standard deviation, or zero for none.
    pub restraint: f64,
    /// For a term of the heads: no task counts as lying more standard errors than this from zero, so
    /// that a few cannot raise the variance of all.
    pub clip: Option<f64>,
    pub tenure: Tenure,
}

/// Two terms are the same however their variances were learned.
impl PartialEq for Hyperprior {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The terms whose log variances are drawn towards their common mean.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pool {
    /// The variance is not learned.
    Fixed,
    /// The variance is learned by itself.
    #[default]
    Alone,
    Slopes,
    TaskMeans,
    HeadSlopes,
    /// The levels of one input, in the heads.
    HeadLevels(usize),
    /// These all have one variance.
    Ridge,
}

/// What it takes for a term to stay in the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tenure {
    #[default]
    Permanent,
    /// It goes if it would change no prediction that matters.
    WhileUseful,
    /// It goes unless the evidence for it is strong.
    OnEvidence,
    /// It is there for one score test, at a variance too small to change the rows' covariance. Such
    /// terms come last among the heads'.
    OnTrial,
}

/// The dictionary D, whose atoms are the directions in which tasks differ together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dictionary {
    /// The columns of `Prior::mean` that atoms are made of.
    pub columns: Vec<usize>,
    /// One atom a row, with an entry for each of `columns`.
    pub atoms: Matrix,
    /// The indexed blocks that atoms are made of.
    pub embeddings: Vec<Embedding>,
    /// For each atom, the variance that its own uncertainty gives its feature on a typical row.
    pub uncertainty: Vec<f64>,
}

/// The atoms' entries on one indexed block.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Embedding {
    /// The block's place in `Prior::indexed`.
    pub term: usize,
    /// A row for each of its columns, with an entry for each atom.
    pub entries: Matrix,
}

impl Dictionary {
    /// Takes in more `columns` of the shared mean, on which the atoms start at zero.
    pub fn widen(&mut self, columns: Range<usize>) {
        self.columns.extend(columns);
        self.atoms = Matrix::from_fn(self.atoms.n_rows(), self.columns.len(), |k, j| {
            self.atoms.row(k).get(j).copied().unwrap_or(0.0)
        });
    }

    pub fn rank(&self) -> usize {
        self.atoms.n_rows()
    }

    /// Replaces the atoms by the combinations of them that are the rows of `mixture`.
    pub fn mix(&mut self, mixture: &Matrix) {
        self.atoms = mixture.times(self.atoms.view());
        for embedding in &mut self.embeddings {
            embedding.entries = embedding.entries.times(mixture.t());
        }
        let mixed = |row: &[f64]| row.iter().zip(&self.uncertainty).map(|(m, u)| m * m * u).sum();
        self.uncertainty = mixture.rows().iter().map(mixed).collect();
    }

    /// The number of entries in an atom.
    pub fn width(&self) -> usize {
        self.columns.len() + self.embeddings.iter().map(|own| own.entries.n_rows()).sum::<usize>()
    }

    pub fn entries(&self) -> impl Iterator<Item = &f64> {
        let embedded = self.embeddings.iter().flat_map(|embedding| embedding.entries.values());
        self.atoms.values().iter().chain(embedded)
    }

    fn entries_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        let embedded = self.embeddings.iter_mut().flat_map(|own| own.entries.values_mut());
        self.atoms.values_mut().iter_mut().chain(embedded)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prior {
    /// The number of cells in a row of inputs.
    pub n_inputs: usize,
    /// The inputs whose effects are seen within tasks.
    pub within_tasks: Vec<usize>,
    pub fills: Vec<Fill>,
    pub centre: f64,
    pub mean: Vec<Term<Dense>>,
    pub task_means: Vec<Term<Dense>>,
    pub indexed: Vec<Term<Indexed>>,
    pub heads: Vec<Term<Dense>>,
    pub dictionary: Dictionary,
    /// What derives the cells that follow a row's inputs, in this order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Kernel>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forest: Option<Forest>,
}

/// The columns of all the `terms` together.
pub(crate) fn width(terms: &[Term<Dense>]) -> usize {
    terms.iter().map(|term| term.block.width()).sum()
}

/// Each of `terms`, with its columns.
pub(crate) fn placed<'a>(
    terms: impl IntoIterator<Item = &'a Term<Dense>>,
) -> impl Iterator<Item = (&'a Term<Dense>, Range<usize>)> {
    terms.into_iter().scan(0, |end, term| {
        let start = std::mem::replace(end, *end + term.block.width());
        Some((term, start..*end))
    })
}

impl Prior {
    /// The number of a row's inputs and derived cells together.
    pub fn n_cells(&self) -> usize {
        self.n_inputs
            + self.kernel.as_ref().map_or(0, Kernel::width)
            + self.forest.as_ref().map_or(0, Forest::width)
    }

    /// Adds a term to the mean, ahead of those that may yet be dropped, and perhaps to the atoms.
    pub fn add_to_mean(&mut self, term: Term<Dense>, is_in_atoms: bool) {
        let place =
            self.mean.iter().take_while(|own| own.hyperprior.tenure == Tenure::Permanent).count();
        if is_in_atoms {
            let first = width(&self.mean[..place]);
            self.dictionary.widen(first..first + term.block.width());
        }
        self.mean.insert(place, term);
    }

    /// The terms whose coefficients have a full posterior covariance.
    pub fn dense(&self) -> impl Iterator<Item = &Term<Dense>> {
        self.mean.iter().chain(&self.task_means)
    }

    pub fn dense_width(&self) -> usize {
        width(&self.mean) + width(&self.task_means)
    }

    /// The dense columns that hold the task means.
    pub fn task_mean_columns(&self) -> Range<usize> {
        width(&self.mean)..self.dense_width()
    }

    /// The prior standard deviation of each dense coefficient.
    pub fn dense_deviations(&self) -> Vec<f64> {
        let each =
            |term: &Term<Dense>| std::iter::repeat_n(term.variance.sqrt(), term.block.width());
        self.dense().flat_map(each).collect()
    }

    /// The number of entries in a head.
    pub fn head_width(&self) -> usize {
        width(&self.heads) + self.dictionary.rank()
    }

    /// The entries of a head that are on trial.
    pub fn trial_columns(&self) -> Range<usize> {
        let first = self.heads.partition_point(|term| term.hyperprior.tenure != Tenure::OnTrial);
        width(&self.heads[..first])..width(&self.heads)
    }

    /// Each term's variance and hyperprior: the dense terms', the indexed ones', then the heads'.
    pub fn variances(&mut self) -> impl Iterator<Item = (&mut f64, Hyperprior)> {
        fn parts<B>(terms: &mut [Term<B>]) -> impl Iterator<Item = (&mut f64, Hyperprior)> {
            terms.iter_mut().map(|term| (&mut term.variance, term.hyperprior))
        }
        let dense = parts(&mut self.mean).chain(parts(&mut self.task_means));
        dense.chain(parts(&mut self.indexed)).chain(parts(&mut self.heads))
    }

    /// All that is learned, as one vector: the log variances, then the dictionary's entries.
    pub fn pack(&mut self) -> Vec<f64> {
        let mut packed: Vec<f64> = self.variances().map(|(variance, _)| variance.ln()).collect();
        packed.extend(self.dictionary.entries());
        packed
    }

    /// The reverse of [`Prior::pack`].
    pub fn unpack(&mut self, packed: &[f64]) {
        let mut values = packed.iter();
        for ((variance, hyperprior), log) in self.variances().zip(&mut values) {
            *variance = log.exp().max(hyperprior.floor);
        }
        self.dictionary.entries_mut().zip(values).for_each(|(entry, value)| *entry = *value);
    }

    /// Checks that the parts of a deserialised prior fit together.
    pub fn check(&self) -> Result<(), Error> {
        let positive = |variance: f64| variance > 0.0 && variance.is_finite();
        let dense = |term: &Term<Dense>| {
            let is_blank = matches!(term.block, Dense::Blank { .. });
            term.block.is_sound(if is_blank { self.n_inputs } else { self.n_cells() })
                && positive(term.variance)
        };
        require(
            self.kernel.iter().all(|own| own.is_sound(self.n_inputs))
                && self.forest.iter().all(|own| own.is_sound(self.n_inputs)),
            "the kernel or the trees do not fit the inputs",
        )?;
        let indexed =
            |term: &Term<Indexed>| term.block.is_sound(self.n_inputs) && positive(term.variance);
        require(
            self.fills.iter().all(|fill| fill.input < self.n_inputs && fill.cells >= 0.0)
                && self.dense().chain(&self.heads).all(dense)
                && self.indexed.iter().all(indexed),
            "a term does not fit the inputs",
        )?;
        let Dictionary { columns, atoms, embeddings, uncertainty } = &self.dictionary;
        let embedded = |own: &Embedding| {
            let count = self.indexed.get(own.term).map(|term| term.block.width());
            count == Some(own.entries.n_rows()) && own.entries.n_columns() == atoms.n_rows()
        };
        require(
            columns.len() == atoms.n_columns()
                && columns.iter().all(|column| *column < width(&self.mean))
                && embeddings.iter().all(embedded)
                && uncertainty.len() == atoms.n_rows()
                && uncertainty.iter().all(|variance| *variance >= 0.0),
            "the dictionary does not fit the terms",
        )
    }
}
