//! A system of one pattern that is factorised again and again, densely or sparsely as is quicker.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, inverse, solve};
use faer::{MatMut, MatRef, Par};

use super::pattern::Pattern;
use super::sparse::Symbolic;
use crate::{Error, Matrix};

/// Up to this size, an ordering costs more than it saves.
const ALWAYS_DENSE: usize = 64;
/// The largest dense system. Its inverse takes some seconds, and each copy of it 290 MB.
const LARGEST_DENSE: usize = 6000;
/// A dense factor and its inverse take as long as sparse ones whose work is the size cubed over this.
const DENSE_ADVANTAGE: f64 = 100.0;
/// The most entries of a sparse system.
const MOST_ENTRIES: usize = 20_000_000;

/// How matrices of one [`Pattern`] are factorised.
#[derive(Debug)]
pub struct System {
    pattern: Pattern,
    sparse: Option<Symbolic>,
}

/// A Cholesky factor. Factorising again reuses its memory.
#[derive(Debug, Clone, Default)]
pub struct SystemFactor(Vec<f64>);

impl System {
    /// For matrices whose entries off the diagonal are zero unless one of `cliques` has both their row and
    /// their column. There is none if one factor would take more than some seconds.
    pub fn new(size: usize, cliques: &[&[u32]]) -> Option<Self> {
        let may_be_dense = size <= LARGEST_DENSE;
        let pairs: f64 = cliques.iter().map(|clique| (clique.len() as f64).powi(2)).sum();
        let is_full = size <= ALWAYS_DENSE || (may_be_dense && pairs > 20.0 * (size * size) as f64);
        let sparse = || {
            let most = if may_be_dense { size * size / 4 } else { MOST_ENTRIES };
            let pattern = Pattern::of_cliques(size, cliques, most)?;
            let symbolic = Symbolic::new(
                &pattern,
                (size.min(LARGEST_DENSE) as f64).powi(3) / DENSE_ADVANTAGE,
            )?;
            Some(Self { pattern, sparse: Some(symbolic) })
        };
        if is_full { Self::dense(size) } else { sparse().or_else(|| Self::dense(size)) }
    }

    /// The same for matrices with no zeros.
    pub fn dense(size: usize) -> Option<Self> {
        (size <= LARGEST_DENSE).then(|| Self { pattern: Pattern::dense(size), sparse: None })
    }

    /// Where a matrix keeps its entries.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Factorises the matrix with these `values`, and returns the logarithm of its determinant.
    pub fn factorise(
        &self,
        values: &[f64],
        SystemFactor(out): &mut SystemFactor,
    ) -> Result<f64, Error> {
        let size = self.pattern.size();
        if let Some(symbolic) = &self.sparse {
            symbolic.factorise(values, out)?;
        } else {
            values.clone_into(out);
            let mut buffer = MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(
                size,
                Par::Seq,
                Default::default(),
            ));
            let (matrix, stack) =
                (MatMut::from_column_major_slice_mut(out, size, size), MemStack::new(&mut buffer));
            factor::cholesky_in_place(
                matrix,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .map_err(|_| Error::NotPositive)?;
        }
        let diagonal =
            |j| self.sparse.as_ref().map_or(j * (size + 1), |symbolic| symbolic.diagonal(j));
        let log_determinant: f64 = (0..size).map(|j| 2.0 * out[diagonal(j)].ln()).sum();
        if log_determinant.is_finite() { Ok(log_determinant) } else { Err(Error::NotPositive) }
    }

    /// Replaces `right` by the factorised matrix's inverse times it.
    pub fn solve(&self, SystemFactor(factor): &SystemFactor, right: &mut Matrix) {
        if let Some(symbolic) = &self.sparse {
            return symbolic.solve(factor, right);
        }
        let (size, width) = (self.pattern.size(), right.n_columns());
        let mut buffer =
            MemBuffer::new(solve::solve_in_place_scratch::<f64>(size, width, Par::Seq));
        let right = MatMut::from_row_major_slice_mut(right.values_mut(), size, width);
        let lower = MatRef::from_column_major_slice(factor, size, size);
        solve::solve_in_place(lower, right, Par::Seq, MemStack::new(&mut buffer));
    }

    /// Writes the entries of the factorised matrix's inverse that lie on the pattern.
    pub fn invert(&self, SystemFactor(factor): &SystemFactor, out: &mut Vec<f64>) {
        out.resize(self.pattern.n_entries(), 0.0);
        if let Some(symbolic) = &self.sparse {
            return symbolic.invert(factor, &self.pattern, out);
        }
        let size = self.pattern.size();
        let mut buffer = MemBuffer::new(inverse::inverse_scratch::<f64>(size, Par::Seq));
        // Only the lower triangle is written.
        let whole = MatMut::from_row_major_slice_mut(out, size, size);
        inverse::inverse(
            whole,
            MatRef::from_column_major_slice(factor, size, size),
            Par::Seq,
            MemStack::new(&mut buffer),
        );
        self.pattern.mirror(out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Random, invert_positive};

    #[test]
    fn dense_and_sparse_systems_agree_with_the_plain_inverse() {
        for (size, n_cliques, is_dense) in
            [(0, 0, true), (40, 60, true), (300, 130, false), (90, 2000, true)]
        {
            let mut random = Random::new(size as u64, &[]);
            let mut clique = |_| {
                let members: std::collections::BTreeSet<u32> =
                    (0..3).map(|_| random.below(size) as u32).collect();
                Vec::from_iter(members)
            };
            let cliques: Vec<Vec<u32>> = (0..n_cliques).map(&mut clique).collect();
            let system =
                System::new(size, &Vec::from_iter(cliques.iter().map(Vec::as_slice))).unwrap();
            let pattern = system.pattern();
            assert_eq!(pattern.is_dense(), is_dense);

            let (mut values, mut plain) = (vec![0.0; pattern.n_entries()], Matrix::identity(size));
            (0..size).for_each(|i| values[pattern.position(i, i)] = 1.0);
            for clique in &cliques {
                let x: Vec<f64> = clique.iter().map(|_| random.normal()).collect();
                for (a, i) in clique.iter().map(|i| *i as usize).enumerate() {
                    pattern.scatter(&mut values, i, &clique[..=a], x[a], &x);
                    clique
                        .iter()
                        .zip(&x)
                        .for_each(|(j, own)| plain[(i, *j as usize)] += x[a] * own);
                }
            }
            pattern.mirror(&mut values);

            let (mut factor, mut inverse) = (SystemFactor::default(), Vec::new());
            let log_determinant = system.factorise(&values, &mut factor).unwrap();
            assert!((log_determinant - invert_positive(&mut plain).unwrap()).abs() < 1e-9);
            system.invert(&factor, &mut inverse);
            for i in 0..size {
                for (at, j) in pattern.row(i).zip(pattern.columns(i)) {
                    assert!((inverse[at] - plain[(i, *j as usize)]).abs() < 1e-12);
                }
            }
            let wanted = Matrix::from_fn(size, 2, |_, _| random.normal());
            let mut found = pattern.times(&values, &wanted);
            system.solve(&factor, &mut found);
            assert!(found.values().iter().zip(wanted.values()).all(|(a, b)| (a - b).abs() < 1e-10));
        }
    }
}
