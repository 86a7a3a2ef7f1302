//! A sparse Cholesky factor L under the approximate minimum degree ordering, and the entries of the inverse
//! that lie on its pattern (Takahashi, Fagan and Chen, 1973).

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::amd;
use faer::sparse::linalg::cholesky::simplicial::{self, SymbolicSimplicialCholesky};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};

use super::pattern::Pattern;
use crate::{Error, Matrix, axpy, scale};

/// All that depends on the pattern alone.
#[derive(Debug)]
pub(super) struct Symbolic {
    /// The original row of each reordered one, and the reverse.
    order: Vec<usize>,
    places: Vec<usize>,
    /// The reordered upper triangle by columns, and where each of its entries lies among the values.
    starts: Vec<usize>,
    rows: Vec<usize>,
    sources: Vec<usize>,
    factor: SymbolicSimplicialCholesky<usize>,
}

impl Symbolic {
    /// There is none if the squared lengths of L's columns add up to more than `most_work`.
    pub fn new(pattern: &Pattern, most_work: f64) -> Option<Self> {
        let size = pattern.size();
        let (order, places) = minimum_degree_order(pattern)?;
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for (j, original) in order.iter().enumerate() {
            let column = pattern.columns(*original).iter().map(|i| places[*i as usize]);
            entries.extend(column.zip(pattern.row(*original)).filter(|(i, _)| *i <= j));
            entries[starts[j]..].sort_unstable();
            starts.push(entries.len());
        }
        let (rows, sources): (Vec<usize>, Vec<usize>) = entries.into_iter().unzip();

        let upper = SymbolicSparseColMatRef::new_checked(size, size, &starts, None, &rows);
        let mut buffer = MemBuffer::new(
            simplicial::factorize_simplicial_symbolic_cholesky_scratch::<usize>(size),
        );
        let (stack, mut parents, mut lengths) =
            (MemStack::new(&mut buffer), vec![0; size], vec![0; size]);
        let tree =
            simplicial::prefactorize_symbolic_cholesky(&mut parents, &mut lengths, upper, stack);
        if lengths.iter().map(|length| (*length as f64).powi(2)).sum::<f64>() > most_work {
            return None;
        }
        let factor =
            simplicial::factorize_simplicial_symbolic_cholesky(upper, tree, &lengths, stack)
                .ok()?;
        Some(Self { order, places, starts, rows, sources, factor })
    }

    /// Writes the entries of L, column by column and each from its diagonal down.
    pub fn factorise(&self, values: &[f64], factor: &mut Vec<f64>) -> Result<(), Error> {
        let size = self.order.len();
        let upper =
            SymbolicSparseColMatRef::new_checked(size, size, &self.starts, None, &self.rows);
        let entries: Vec<f64> = self.sources.iter().map(|at| values[*at]).collect();
        let mut buffer = MemBuffer::new(simplicial::factorize_simplicial_numeric_llt_scratch::<
            usize,
            f64,
        >(size));
        factor.resize(self.factor.len_val(), 0.0);
        let (matrix, stack) = (SparseColMatRef::new(upper, &entries), MemStack::new(&mut buffer));
        simplicial::factorize_simplicial_numeric_llt(
            factor,
            matrix,
            Default::default(),
            &self.factor,
            stack,
        )
        .map_err(|_| Error::NotPositive)?;
        Ok(())
    }

    /// Where L's diagonal entry `j` lies.
    pub fn diagonal(&self, j: usize) -> usize {
        self.factor.col_ptr()[j]
    }

    /// Where each entry of column `j` below the diagonal lies, and its row.
    fn below(&self, j: usize) -> impl Iterator<Item = (usize, usize)> {
        (self.diagonal(j) + 1..self.diagonal(j + 1)).map(|at| (at, self.factor.row_idx()[at]))
    }

    pub fn solve(&self, factor: &[f64], right: &mut Matrix) {
        let mut own = vec![0.0; right.n_columns()];
        for (j, original) in self.order.iter().enumerate() {
            scale(factor[self.diagonal(j)].recip(), right.row_mut(*original));
            own.copy_from_slice(right.row(*original));
            self.below(j).for_each(|(at, i)| axpy(-factor[at], &own, right.row_mut(self.order[i])));
        }
        for (j, original) in self.order.iter().enumerate().rev() {
            own.copy_from_slice(right.row(*original));
            self.below(j).for_each(|(at, i)| axpy(-factor[at], right.row(self.order[i]), &mut own));
            scale(factor[self.diagonal(j)].recip(), &mut own);
            right.row_mut(*original).copy_from_slice(&own);
        }
    }

    /// Writes the inverse's entries on `pattern`.
    pub fn invert(&self, factor: &[f64], pattern: &Pattern, out: &mut [f64]) {
        let inverse = self.invert_on_factor(factor);
        for (original, place) in self.places.iter().enumerate() {
            for (at, other) in pattern.row(original).zip(pattern.columns(original)) {
                let other = self.places[*other as usize];
                let (i, j) = (other.max(*place), other.min(*place));
                let rows = &self.factor.row_idx()[self.diagonal(j)..self.diagonal(j + 1)];
                out[at] = inverse[self.diagonal(j) + rows.partition_point(|own| *own < i)];
            }
        }
    }

    /// From the last column back: below the diagonal, column j of the inverse is the later columns times
    /// −L's column j over its diagonal entry.
    fn invert_on_factor(&self, factor: &[f64]) -> Vec<f64> {
        let size = self.order.len();
        let (mut inverse, mut multipliers, mut sums) =
            (vec![0.0; factor.len()], vec![0.0; size], vec![0.0; size]);
        for j in (0..size).rev() {
            let pivot = factor[self.diagonal(j)];
            self.below(j)
                .for_each(|(at, i)| (multipliers[i], sums[i]) = (-factor[at] / pivot, 0.0));
            for (_, k) in self.below(j) {
                let (multiplier, mut sum) =
                    (multipliers[k], multipliers[k] * inverse[self.diagonal(k)]);
                for (at, i) in self.below(k) {
                    sum += multipliers[i] * inverse[at];
                    sums[i] += multiplier * inverse[at];
                }
                sums[k] += sum;
            }
            let mut diagonal = 1.0 / (pivot * pivot);
            for (at, i) in self.below(j) {
                inverse[at] = sums[i];
                diagonal += std::mem::take(&mut multipliers[i]) * sums[i];
            }
            inverse[self.diagonal(j)] = diagonal;
        }
        inverse
    }
}

/// The original row of each reordered one, and the reverse.
fn minimum_degree_order(pattern: &Pattern) -> Option<(Vec<usize>, Vec<usize>)> {
    let size = pattern.size();
    let starts: Vec<usize> =
        (0..size).map(|i| pattern.row(i).start).chain([pattern.n_entries()]).collect();
    let rows: Vec<usize> =
        (0..size).flat_map(|i| pattern.columns(i)).map(|j| *j as usize).collect();
    let whole = SymbolicSparseColMatRef::new_checked(size, size, &starts, None, &rows);
    let (mut order, mut places) = (vec![0; size], vec![0; size]);
    let mut buffer = MemBuffer::new(amd::order_scratch::<usize>(size, rows.len()));
    amd::order(&mut order, &mut places, whole, Default::default(), MemStack::new(&mut buffer))
        .ok()?;
    Some((order, places))
}
