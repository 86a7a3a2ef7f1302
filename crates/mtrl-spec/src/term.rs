//! The terms of a model's score.

use std::ops::Range;

use mtrl_linalg::Matrix;

use crate::block::Block;
use crate::product::Product;
use crate::variance::Variance;

/// Columns whose coefficients all rows share.
#[derive(Debug, Clone, PartialEq)]
pub struct FixedTerm {
    /// The columns.
    pub block: Block,
    /// Whether they are averaged over each task's rows (Mundlak, 1978).
    pub is_task_mean: bool,
    /// The prior variance of each coefficient.
    pub variance: Variance,
    /// The one score that it is part of. With none, each has a copy of it, as many classes do.
    pub score: Option<usize>,
}

impl FixedTerm {
    /// The effect of a row's own values of `block`.
    pub fn new(block: Block, variance: Variance) -> Self {
        Self { block, is_task_mean: false, variance, score: None }
    }
}

/// Columns whose coefficients are drawn anew, around zero, for each level of a grouping.
#[derive(Debug, Clone, PartialEq)]
pub struct RandomTerm {
    /// What has the levels.
    pub grouping: Grouping,
    /// The columns.
    pub blocks: Vec<Block>,
    /// The covariance of one level's coefficients.
    pub covariance: Covariance,
    /// As [`FixedTerm::score`].
    pub score: Option<usize>,
}

/// What a random term's coefficients differ between.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    /// Nothing: one level has all the rows. This makes a shared curve, or the effects of a category
    /// that is small enough to be written out as columns.
    Population,
    /// The tasks. All the coefficients of one task are its head.
    Task,
    /// The levels of a category, crossed with the tasks or nested.
    Category {
        /// The input that holds each row's level.
        input: usize,
        /// How many levels there are.
        levels: usize,
    },
}

/// The covariance of a random term's coefficients in one level.
#[derive(Debug, Clone, PartialEq)]
pub enum Covariance {
    /// They are independent, with one variance. Several such terms make a diagonal covariance.
    Scalar(Variance),
    /// They are a combination of a few atoms: the paper's dictionary.
    Factor(Factor),
    /// They have the covariance that a formula states.
    Correlated(Correlated),
}

/// The covariance ΛΛᵀ of columns that are sums of products.
#[derive(Debug, Clone, PartialEq)]
pub struct Correlated {
    /// The most rank that it may have, which is its size if nothing is assumed.
    pub rank: usize,
    /// Λ, which is square and has a row for each column. Only its first `rank` columns count.
    pub loadings: Matrix,
}

/// The covariance DᵀD, where the rows of D are the atoms.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Factor {
    /// One a row, with an entry for each of the term's columns.
    pub atoms: Matrix,
    /// For each atom, the variance that its own uncertainty gives its feature on a typical row.
    pub uncertainty: Vec<f64>,
}

impl RandomTerm {
    /// Independent coefficients on `block`.
    pub fn scalar(grouping: Grouping, block: Block, variance: Variance) -> Self {
        Self {
            grouping,
            blocks: vec![block],
            covariance: Covariance::Scalar(variance),
            score: None,
        }
    }

    /// Coefficients on `blocks` whose covariance has at most this `rank`, and is still to be learned.
    pub fn correlated(grouping: Grouping, blocks: Vec<Block>, rank: usize) -> Self {
        let loadings = Matrix::identity(blocks.len());
        Self {
            grouping,
            blocks,
            covariance: Covariance::Correlated(Correlated { rank, loadings }),
            score: None,
        }
    }

    /// The same term as blocks whose coefficients are independent, each with their variance. A dictionary
    /// has none.
    pub fn independent_blocks(&self) -> Vec<(Block, Variance)> {
        match &self.covariance {
            Covariance::Scalar(variance) => {
                self.blocks.iter().map(|block| (block.clone(), *variance)).collect()
            }
            Covariance::Factor(_) => Vec::new(),
            Covariance::Correlated(Correlated { rank, loadings }) => {
                let scaled = |(block, loading): (&Block, f64)| {
                    let products =
                        block.products().into_iter().flatten().filter(move |_| loading != 0.0);
                    products.map(move |own| Product { factor: loading * own.factor, ..own })
                };
                let combination = |k| {
                    Block::Sum(
                        self.blocks.iter().zip(loadings.column(k)).flat_map(scaled).collect(),
                    )
                };
                (0..*rank).map(|k| (combination(k), Variance::fixed(1.0))).collect()
            }
        }
    }

    /// A root Λ of its covariance ΛΛᵀ, with a row for each of its columns.
    pub fn loadings(&self) -> Matrix {
        match &self.covariance {
            Covariance::Scalar(variance) => {
                Matrix::identity(self.blocks.iter().map(Block::width).sum())
                    .scaled(variance.value.sqrt())
            }
            Covariance::Factor(factor) => factor.atoms.t().to_matrix(),
            Covariance::Correlated(Correlated { rank, loadings }) => {
                loadings.block(0..loadings.n_rows(), 0..*rank)
            }
        }
    }

    /// Whether it holds the atoms.
    pub fn is_dictionary(&self) -> bool {
        matches!(self.covariance, Covariance::Factor(_))
    }

    /// A dictionary over `blocks` that has no atoms yet.
    pub fn dictionary(blocks: Vec<Block>) -> Self {
        let atoms = Matrix::zeros(0, blocks.iter().map(Block::width).sum());
        let covariance = Covariance::Factor(Factor { atoms, uncertainty: Vec::new() });
        Self { grouping: Grouping::Task, blocks, covariance, score: None }
    }

    /// Its one variance, if its covariance is scalar.
    pub fn variance(&self) -> Option<&Variance> {
        if let Covariance::Scalar(variance) = &self.covariance { Some(variance) } else { None }
    }

    /// As [`RandomTerm::variance`], to change.
    pub fn variance_mut(&mut self) -> Option<&mut Variance> {
        if let Covariance::Scalar(variance) = &mut self.covariance { Some(variance) } else { None }
    }

    /// Each block, with its place among the term's columns.
    pub fn columns(&self) -> impl Iterator<Item = (&Block, Range<usize>)> {
        self.blocks.iter().scan(0, |end, block| {
            let start = std::mem::replace(end, *end + block.width());
            Some((block, start..*end))
        })
    }

    /// Gives up the blocks that `is_gone` picks, and the atoms' entries on them.
    pub(crate) fn narrow(&mut self, is_gone: impl Fn(&Block) -> bool) {
        let kept: Vec<usize> = self
            .columns()
            .filter(|(block, _)| !is_gone(block))
            .flat_map(|(_, entries)| entries)
            .collect();
        if let Covariance::Factor(Factor { atoms, .. }) = &mut self.covariance {
            *atoms = Matrix::from_fn(atoms.n_rows(), kept.len(), |k, j| atoms[(k, kept[j])]);
        }
        self.blocks.retain(|block| !is_gone(block));
    }

    /// Takes in one more block. Any atoms start at zero on it.
    pub fn widen(&mut self, block: Block) {
        if let Covariance::Factor(Factor { atoms, .. }) = &mut self.covariance {
            let entry = |k, j| atoms.row(k).get(j).copied().unwrap_or(0.0);
            *atoms = Matrix::from_fn(atoms.n_rows(), atoms.n_columns() + block.width(), entry);
        }
        self.blocks.push(block);
    }
}

impl Factor {
    /// The number of atoms.
    pub fn rank(&self) -> usize {
        self.atoms.n_rows()
    }

    /// Replaces the atoms by the combinations of them that are the rows of `mixture`.
    pub fn mix(&mut self, mixture: &Matrix) {
        self.atoms = mixture.times(self.atoms.view());
        let mixed = |row: &[f64]| row.iter().zip(&self.uncertainty).map(|(m, u)| m * m * u).sum();
        self.uncertainty = mixture.rows().iter().map(mixed).collect();
    }
}
