//! Matrix products. Those of one task are too small to repay faer's packing, and get a kernel that
//! packs next to nothing.

use std::cell::RefCell;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, Par};
use pulp::{Arch, Simd, WithSimd};

use crate::View;
use crate::lanes::{lanes, load, split, store};

/// Up to this many entries, the right operand stays in the fastest cache.
const SMALL: usize = 4096;

thread_local! {
    static TRANSPOSED: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// Sets `out` to `left · right`, or with a `factor` adds that multiple of it.
pub(crate) fn multiply(left: View<'_>, right: View<'_>, factor: Option<f64>, out: &mut [f64]) {
    assert_eq!(left.columns, right.rows, "the shapes of a product must agree");
    let out = &mut out[..left.rows * right.columns];
    // Laying the right operand out anew pays only if several rows will read it.
    if right.values.len() > SMALL || right.values.is_empty() || out.is_empty() || left.rows == 1 {
        // faer's kernels want a column-major result, which the transposed product has.
        let out = MatMut::from_column_major_slice_mut(out, right.columns, left.rows);
        let mode = if factor.is_some() { Accum::Add } else { Accum::Replace };
        return matmul(
            out,
            mode,
            right.t().as_faer(),
            left.t().as_faer(),
            factor.unwrap_or(1.0),
            Par::Seq,
        );
    }
    let width = right.columns;
    let mut product = |right: &[f64]| {
        Arch::new().dispatch(Small { left, right, width, factor, out });
    };
    if !right.transposed {
        return product(right.values);
    }
    TRANSPOSED.with_borrow_mut(|rows| {
        rows.resize(SMALL, 0.0);
        for (j, column) in right.values.chunks_exact(right.rows).enumerate() {
            rows.chunks_exact_mut(width).zip(column).for_each(|(row, entry)| row[j] = *entry);
        }
        product(&rows[..right.values.len()]);
    });
}

struct Small<'a> {
    left: View<'a>,
    /// Rows of `width` entries.
    right: &'a [f64],
    width: usize,
    factor: Option<f64>,
    out: &'a mut [f64],
}

impl WithSimd for Small<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.width {
            width if width >= lanes::<S>() => self.wide(simd),
            1 => self.narrow::<1>(),
            2 => self.narrow::<2>(),
            3 => self.narrow::<3>(),
            4 => self.narrow::<4>(),
            5 => self.narrow::<5>(),
            6 => self.narrow::<6>(),
            _ => self.narrow::<7>(),
        }
    }
}

impl Small<'_> {
    /// For rows that are shorter than a register. With their width known, the compiler chooses
    /// smaller registers.
    #[inline(always)]
    fn narrow<const WIDTH: usize>(mut self) {
        let mut row = 0;
        while row < self.left.rows {
            row += match self.left.rows - row {
                4.. => self.narrow_band::<WIDTH, 4>(row),
                _ => self.narrow_band::<WIDTH, 1>(row),
            };
        }
    }

    /// Computes `ROWS` rows from `first` on. Returns `ROWS`.
    #[inline(always)]
    fn narrow_band<const WIDTH: usize, const ROWS: usize>(&mut self, first: usize) -> usize {
        let (left, right) = (self.left, self.right.as_chunks::<WIDTH>().0);
        let mut sums = [[0.0; WIDTH]; ROWS];
        if left.transposed {
            for (k, across) in right.iter().enumerate() {
                let down = &left.values[k * left.rows + first..][..ROWS];
                for i in 0..ROWS {
                    add_multiple(down[i], across, &mut sums[i]);
                }
            }
        } else {
            let rows = left_rows::<ROWS>(left.values, first, right.len());
            for (k, across) in right.iter().enumerate() {
                for i in 0..ROWS {
                    add_multiple(rows[i][k], across, &mut sums[i]);
                }
            }
        }
        let out = &mut self.out.as_chunks_mut::<WIDTH>().0[first..][..ROWS];
        for (row, sum) in out.iter_mut().zip(sums) {
            match self.factor {
                Some(factor) => add_multiple(factor, &sum, row),
                None => *row = sum,
            }
        }
        ROWS
    }

    #[inline(always)]
    fn wide<S: Simd>(mut self, simd: S) {
        let mut row = 0;
        while row < self.left.rows {
            row += match self.left.rows - row {
                8.. => self.band::<S, 8>(simd, row),
                7 => self.band::<S, 7>(simd, row),
                6 => self.band::<S, 6>(simd, row),
                5 => self.band::<S, 5>(simd, row),
                4 => self.band::<S, 4>(simd, row),
                3 => self.band::<S, 3>(simd, row),
                2 => self.band::<S, 2>(simd, row),
                _ => self.band::<S, 1>(simd, row),
            };
        }
    }

    /// Computes `ROWS` rows from `first` on, one register's width at a time. Returns `ROWS`.
    #[inline(always)]
    fn band<S: Simd, const ROWS: usize>(&mut self, simd: S, first: usize) -> usize {
        let (left, width, lanes) = (self.left, self.width, lanes::<S>());
        let depth = left.columns;
        for fresh in (0..width).step_by(lanes) {
            // The last register overlaps the one before.
            let start = fresh.min(width - lanes);
            let mut sums = [simd.splat_f64s(0.0); ROWS];
            if left.transposed {
                for k in 0..depth {
                    let across = load::<S>(self.right, k * width + start);
                    let down = &left.values[k * left.rows + first..][..ROWS];
                    for i in 0..ROWS {
                        sums[i] = simd.mul_add_e_f64s(simd.splat_f64s(down[i]), across, sums[i]);
                    }
                }
            } else {
                let rows = left_rows::<ROWS>(left.values, first, depth);
                for k in 0..depth {
                    let across = load::<S>(self.right, k * width + start);
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        *sum = simd.mul_add_e_f64s(simd.splat_f64s(row[k]), across, *sum);
                    }
                }
            }
            let factor = simd.splat_f64s(self.factor.unwrap_or(1.0));
            let factor =
                if fresh > start { simd.mul_f64s(factor, split::<S>(width).1) } else { factor };
            for (i, sum) in sums.into_iter().enumerate() {
                let row = &mut self.out[(first + i) * width..][..width];
                if self.factor.is_some() {
                    store::<S>(row, start, simd.mul_add_e_f64s(factor, sum, load::<S>(row, start)));
                } else {
                    store::<S>(row, start, sum);
                }
            }
        }
        ROWS
    }
}

/// `ROWS` rows of `depth` entries, from the `first` on.
#[inline(always)]
fn left_rows<const ROWS: usize>(values: &[f64], first: usize, depth: usize) -> [&[f64]; ROWS] {
    let mut rows = [&values[..depth]; ROWS];
    for (i, row) in rows.iter_mut().enumerate() {
        *row = &values[(first + i) * depth..][..depth];
    }
    rows
}

#[inline(always)]
fn add_multiple<const WIDTH: usize>(factor: f64, row: &[f64; WIDTH], sum: &mut [f64; WIDTH]) {
    for j in 0..WIDTH {
        sum[j] += factor * row[j];
    }
}
