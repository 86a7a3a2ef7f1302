//! Which entries of a symmetric matrix are stored, and where.

use std::ops::Range;

use crate::{Matrix, View, axpy};

/// The stored entries of a symmetric matrix, row by row and in both triangles. The values are a slice of
/// [`Pattern::n_entries`] numbers, which the caller keeps.
#[derive(Debug, Clone)]
pub struct Pattern {
    size: usize,
    /// Where each row starts, and where the last ends. It is empty if every entry is stored.
    starts: Vec<usize>,
    /// Each entry's column or, if every entry is stored, those of one row.
    columns: Vec<u32>,
}

impl Pattern {
    /// Every entry.
    pub fn dense(size: usize) -> Self {
        Self { size, starts: Vec::new(), columns: (0..size as u32).collect() }
    }

    /// The diagonal, and each pair of rows that one of `cliques` has, unless that is over `most` entries.
    pub(super) fn of_cliques(size: usize, cliques: &[&[u32]], most: usize) -> Option<Self> {
        let mut memberships = vec![Vec::new(); size];
        for (c, clique) in cliques.iter().enumerate() {
            clique.iter().for_each(|i| memberships[*i as usize].push(c as u32));
        }
        let (mut starts, mut columns, mut seen_in) = (vec![0], Vec::new(), vec![usize::MAX; size]);
        for (i, own) in memberships.iter().enumerate() {
            let neighbours =
                own.iter().flat_map(|c| cliques[*c as usize]).copied().chain([i as u32]);
            columns.extend(
                neighbours.filter(|j| std::mem::replace(&mut seen_in[*j as usize], i) != i),
            );
            columns[starts[i]..].sort_unstable();
            starts.push(columns.len());
            if columns.len() > most {
                return None;
            }
        }
        Some(Self { size, starts, columns })
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of stored entries.
    pub fn n_entries(&self) -> usize {
        self.starts.last().copied().unwrap_or(self.size * self.size)
    }

    pub(super) fn is_dense(&self) -> bool {
        self.starts.is_empty()
    }

    /// Where row `i` lies among the values.
    #[inline]
    pub fn row(&self, i: usize) -> Range<usize> {
        if self.is_dense() {
            i * self.size..(i + 1) * self.size
        } else {
            self.starts[i]..self.starts[i + 1]
        }
    }

    /// The columns of row `i`, ascending.
    #[inline]
    pub fn columns(&self, i: usize) -> &[u32] {
        if self.is_dense() { &self.columns } else { &self.columns[self.row(i)] }
    }

    /// Where the entry (i, j) lies or, if it is not stored, the next one of its row.
    #[inline]
    pub fn position(&self, i: usize, j: usize) -> usize {
        if self.is_dense() {
            return i * self.size + j;
        }
        self.starts[i] + self.columns(i).partition_point(|own| (*own as usize) < j)
    }

    /// Adds `factor` times each of `amounts` to its entry of `columns` in row `i`.
    #[inline]
    pub fn scatter(
        &self,
        values: &mut [f64],
        i: usize,
        columns: &[u32],
        factor: f64,
        amounts: &[f64],
    ) {
        let pairs = columns.iter().zip(amounts);
        if self.is_dense() {
            let row = &mut values[self.row(i)];
            pairs.for_each(|(j, amount)| row[*j as usize] += factor * amount);
        } else {
            pairs.for_each(|(j, amount)| values[self.position(i, *j as usize)] += factor * amount);
        }
    }

    /// The inner product of `amounts` with the entries of `columns` in row `i`.
    #[inline]
    pub fn gather(&self, values: &[f64], i: usize, columns: &[u32], amounts: &[f64]) -> f64 {
        let pairs = columns.iter().zip(amounts);
        if self.is_dense() {
            let row = &values[self.row(i)];
            pairs.map(|(j, amount)| row[*j as usize] * amount).sum()
        } else {
            pairs.map(|(j, amount)| values[self.position(i, *j as usize)] * amount).sum()
        }
    }

    /// The row and the column of each entry below the diagonal, unless every entry is stored.
    pub fn pairs(&self) -> Option<Vec<[u32; 2]>> {
        let of_row = |i: u32| {
            self.columns(i as usize).iter().take_while(move |j| **j < i).map(move |j| [i, *j])
        };
        (!self.is_dense()).then(|| (0..self.size as u32).flat_map(of_row).collect())
    }

    /// Those of the `values` that are on or below the diagonal.
    pub fn lower_triangle<'a>(
        &self,
        mut values: &'a mut [f64],
    ) -> impl Iterator<Item = &'a mut f64> {
        (0..self.size).flat_map(move |i| {
            let row = values.split_off_mut(..self.row(i).len()).unwrap_or_default();
            row.iter_mut().take(self.position(i, i) + 1 - self.row(i).start)
        })
    }

    /// Copies the entries below the diagonal to those above it.
    pub fn mirror(&self, values: &mut [f64]) {
        /// A dense matrix is copied in bands of this many rows, which stay in cache.
        const BAND: usize = 16;
        if self.is_dense() {
            for first in (0..self.size).step_by(BAND) {
                for j in 0..self.size.min(first + BAND) {
                    for i in first.max(j + 1)..self.size.min(first + BAND) {
                        values[j * self.size + i] = values[i * self.size + j];
                    }
                }
            }
            return;
        }
        for i in 0..self.size {
            for (at, j) in self.row(i).zip(self.columns(i)).take_while(|(_, j)| (**j as usize) < i)
            {
                values[self.position(*j as usize, i)] = values[at];
            }
        }
    }

    /// The product of the matrix that has these `values` with `right`.
    pub fn times(&self, values: &[f64], right: &Matrix) -> Matrix {
        if self.is_dense() {
            return View::new(values, self.size, self.size).times(right.view());
        }
        let mut product = Matrix::zeros(self.size, right.n_columns());
        for i in 0..self.size {
            for (value, j) in values[self.row(i)].iter().zip(self.columns(i)) {
                axpy(*value, right.row(*j as usize), product.row_mut(i));
            }
        }
        product
    }
}
