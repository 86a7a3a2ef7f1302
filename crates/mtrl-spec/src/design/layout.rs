//! Where each term of a model goes. For a row x of task t,
//!
//! ```text
//! score = centre + θᵀφ(x) + ⟨head_t, h(x)⟩
//! ```
//!
//! φ is the dense blocks and then the sparse ones. h is the blocks that differ by task, each times its
//! prior standard deviation, and then the atoms' features. Every entry of a head is therefore standard
//! normal before any row is seen.

use std::collections::HashMap;
use std::ops::Range;

use mtrl_linalg::Matrix;

use super::placed::{Placed, width};
use super::sparse::Sparse;
use super::writer::Writer;
use crate::block::Block;
use crate::error::Error;
use crate::inputs::Inputs;
use crate::spec::{Spec, TermId};
use crate::term::{Factor, Grouping, RandomTerm};
use crate::variance::Variance;

/// A [`Spec`]'s terms, sorted into the design matrices φ and h.
#[derive(Debug, Clone)]
pub struct Design {
    /// As [`Spec::centre`].
    pub centre: f64,
    /// As [`Spec::inputs`].
    pub inputs: Inputs,
    /// The blocks of φ that are written out, and whose coefficients have a full posterior covariance:
    /// the fixed terms, the random ones of the population, and last the task means.
    pub dense: Vec<Placed<Block>>,
    /// The dense columns that hold the task means.
    pub task_mean_columns: Range<usize>,
    /// The blocks of φ of which a row lists its entries. Their coefficients have only variances.
    pub sparse: Vec<Placed<Sparse>>,
    /// The blocks of h.
    pub heads: Vec<Placed<Block>>,
    /// The rest of h.
    pub dictionary: Dictionary,
    pub(super) dense_writer: Writer,
    pub(super) head_writer: Writer,
}

/// The atoms, as combinations of φ's columns.
#[derive(Debug, Clone, Default)]
pub struct Dictionary {
    /// The atoms, and their uncertainty.
    pub factor: Factor,
    /// The entries of an atom that are on dense columns,
    pub entries: Vec<usize>,
    /// and those columns.
    pub columns: Vec<usize>,
    /// The atoms' entries on sparse blocks.
    pub embeddings: Vec<Embedding>,
}

/// The atoms' entries on one sparse block.
#[derive(Debug, Clone)]
pub struct Embedding {
    /// The block's place in [`Design::sparse`].
    pub block: usize,
    /// The entries of an atom that are on it.
    pub entries: Range<usize>,
    /// A row for each of those, with its value in each atom.
    pub values: Matrix,
}

impl Design {
    /// The design of a model that [`Spec::check`] accepts. It is an error if the atoms reach over a block
    /// that has no shared effect.
    pub fn new(spec: &Spec) -> Result<Self, Error> {
        let mut scores = spec
            .fixed
            .iter()
            .map(|term| term.score)
            .chain(spec.random.iter().map(|term| term.score));
        crate::require(
            scores.all(|score| score.is_none()),
            "only an exact fit takes terms of a single score",
        )?;
        let (mut dense, mut sparse, mut heads) = (Vec::new(), Vec::new(), Vec::new());
        let fixed = || spec.fixed.iter().enumerate().map(|(j, term)| (TermId::Fixed(j), term));
        for (id, term) in fixed().filter(|(_, term)| !term.is_task_mean) {
            match term.block.clone() {
                Block::Lines { inputs, centres, slopes } => {
                    let count = inputs.len();
                    place(
                        &mut sparse,
                        id,
                        Sparse::Lines { inputs, centres, slopes },
                        count,
                        term.variance,
                    );
                }
                block => place(&mut dense, id, block, term.block.width(), term.variance),
            }
        }
        for (j, term) in spec.random.iter().enumerate() {
            let id = TermId::Random(j);
            for (block, variance) in term.independent_blocks() {
                let width = block.width();
                match (term.grouping, block) {
                    (Grouping::Population, block) => place(&mut dense, id, block, width, variance),
                    (Grouping::Task, block) => place(&mut heads, id, block, width, variance),
                    (Grouping::Category { input, levels: count }, Block::Sum(column)) => {
                        place(
                            &mut sparse,
                            id,
                            Sparse::Slopes { input, count, column },
                            count,
                            variance,
                        );
                    }
                    (Grouping::Category { input, levels: count }, _) => {
                        place(&mut sparse, id, Sparse::Levels { input, count }, count, variance);
                    }
                }
            }
        }
        let dictionary =
            spec.dictionary().map(|(term, factor)| Dictionary::new(term, factor, &dense, &sparse));
        let first_mean = width(&dense);
        for (id, term) in fixed().filter(|(_, term)| term.is_task_mean) {
            place(&mut dense, id, term.block.clone(), term.block.width(), term.variance);
        }
        Ok(Self {
            centre: spec.centre(),
            inputs: spec.inputs.clone(),
            task_mean_columns: first_mean..width(&dense),
            dictionary: dictionary.transpose()?.unwrap_or_default(),
            dense_writer: Writer::new(&dense, |_| 1.0),
            head_writer: Writer::new(&heads, f64::sqrt),
            dense,
            sparse,
            heads,
        })
    }

    /// The number of dense columns.
    pub fn dense_width(&self) -> usize {
        width(&self.dense)
    }

    /// The number of atoms.
    pub fn rank(&self) -> usize {
        self.dictionary.factor.rank()
    }

    /// The entries of a head that are its code: its weights on the atoms.
    pub fn code_entries(&self) -> Range<usize> {
        width(&self.heads)..self.head_width()
    }

    /// The number of entries in a head.
    pub fn head_width(&self) -> usize {
        width(&self.heads) + self.rank()
    }

    /// The dense blocks but for the task means.
    pub fn row_blocks(&self) -> impl Iterator<Item = &Placed<Block>> + Clone {
        self.dense.iter().take_while(|placed| placed.columns.start < self.task_mean_columns.start)
    }

    /// The block of the tasks' intercepts.
    pub fn task_intercept(&self) -> Option<&Placed<Block>> {
        self.heads.iter().find(|placed| placed.block == Block::Constant)
    }

    /// The prior standard deviation of each dense coefficient.
    pub fn dense_deviations(&self) -> Vec<f64> {
        let each = |placed: &Placed<Block>| {
            std::iter::repeat_n(placed.variance.value.sqrt(), placed.columns.len())
        };
        self.dense.iter().flat_map(each).collect()
    }
}

fn place<B>(blocks: &mut Vec<Placed<B>>, term: TermId, block: B, count: usize, variance: Variance) {
    let start = width(blocks);
    blocks.push(Placed { term, block, variance, columns: start..start + count });
}

impl Dictionary {
    fn new(
        term: &RandomTerm,
        factor: &Factor,
        dense: &[Placed<Block>],
        sparse: &[Placed<Sparse>],
    ) -> Result<Self, Error> {
        let mut by_input: HashMap<_, Vec<&Placed<Block>>> = HashMap::new();
        dense
            .iter()
            .for_each(|placed| by_input.entry(placed.block.input()).or_default().push(placed));
        let mut dictionary = Self { factor: factor.clone(), ..Self::default() };
        for (block, entries) in term.columns() {
            let mut alike = by_input.get(&block.input()).into_iter().flatten();
            if let Some(placed) = alike.find(|placed| placed.block == *block) {
                dictionary.entries.extend(entries);
                dictionary.columns.extend(placed.columns.clone());
                continue;
            }
            let place = sparse.iter().position(|placed| {
                placed.columns.len() == entries.len() && placed.block.written_out() == *block
            });
            let block = place.ok_or(Error::Inconsistent(
                "an atom reaches over a column with no shared effect",
            ))?;
            let values = Matrix::from_fn(entries.len(), factor.rank(), |j, k| {
                factor.atoms[(k, entries.start + j)]
            });
            dictionary.embeddings.push(Embedding { block, entries, values });
        }
        Ok(dictionary)
    }
}
