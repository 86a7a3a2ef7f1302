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
                3 => self.narrow_band::<WIDTH, 3>(row),
                2 => self.narrow_band::<WIDTH, 2>(row),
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
            for (down, across) in left.values.chunks_exact(left.rows).zip(right) {
                let down = &down[first..][..ROWS];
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

    /// Takes the columns two registers at a time, and any that are left in one.
    #[inline(always)]
    fn wide<S: Simd>(mut self, simd: S) {
        let mut column = 0;
        while self.width > column + lanes::<S>() {
            self.strip::<S, 2>(simd, column);
            column += 2 * lanes::<S>();
        }
        if column < self.width {
            self.strip::<S, 1>(simd, column);
        }
    }

    /// Computes one or two `REGISTERS` of every row, from `column` on.
    #[inline(always)]
    fn strip<S: Simd, const REGISTERS: usize>(&mut self, simd: S, column: usize) {
        let (width, lanes) = (self.width, lanes::<S>());
        let factor = simd.splat_f64s(self.factor.unwrap_or(1.0));
        let mut strip = Strip { simd, starts: [column; REGISTERS], factors: [factor; REGISTERS] };
        strip.starts[REGISTERS - 1] = (column + (REGISTERS - 1) * lanes).min(width - lanes);
        if column + REGISTERS * lanes > width {
            strip.factors[REGISTERS - 1] = simd.mul_f64s(factor, split::<S>(width).1);
        }
        let mut row = 0;
        while self.left.rows >= row + 4 {
            self.tile::<S, 4, REGISTERS>(&strip, row);
            row += 4;
        }
        match self.left.rows - row {
            3 => self.tile::<S, 3, REGISTERS>(&strip, row),
            2 => self.tile::<S, 2, REGISTERS>(&strip, row),
            1 => self.tile::<S, 1, REGISTERS>(&strip, row),
            _ => {}
        }
    }

    /// Computes `ROWS` rows of a strip, from the `first` on.
    #[inline(always)]
    fn tile<S: Simd, const ROWS: usize, const REGISTERS: usize>(
        &mut self,
        strip: &Strip<S, REGISTERS>,
        first: usize,
    ) {
        let (left, width, mut right) = (self.left, self.width, self.right);
        let mut sums = [[strip.simd.splat_f64s(0.0); REGISTERS]; ROWS];
        if left.transposed {
            let mut columns = left.values;
            while let Some(down) = columns.split_off(..left.rows)
                && let Some(across) = right.split_off(..width)
            {
                let down = &down[first..][..ROWS];
                for i in 0..ROWS {
                    strip.add_multiple(down[i], across, &mut sums[i]);
                }
            }
        } else {
            let rows = left_rows::<ROWS>(left.values, first, left.columns);
            for k in 0..left.columns {
                let Some(across) = right.split_off(..width) else { break };
                for (row, sums) in rows.iter().zip(&mut sums) {
                    strip.add_multiple(row[k], across, sums);
                }
            }
        }
        let out = &mut self.out[first * width..][..ROWS * width];
        for (i, sums) in sums.iter().enumerate() {
            let row = &mut out[i * width..][..width];
            let sums = if self.factor.is_some() { strip.added_to(row, *sums) } else { *sums };
            strip.store(row, sums);
        }
    }
}

/// The columns of a product that are summed side by side. A row's last register may overlap the one
/// before.
struct Strip<S: Simd, const REGISTERS: usize> {
    simd: S,
    /// Each register's first column.
    starts: [usize; REGISTERS],
    /// The product's factor, or zero in a column that an earlier register has.
    factors: [S::f64s; REGISTERS],
}

impl<S: Simd, const REGISTERS: usize> Strip<S, REGISTERS> {
    #[inline(always)]
    fn add_multiple(&self, factor: f64, row: &[f64], sums: &mut [S::f64s; REGISTERS]) {
        let factor = self.simd.splat_f64s(factor);
        // Zipped with `starts`, this loop is far slower.
        for (j, sum) in sums.iter_mut().enumerate() {
            *sum = self.simd.mul_add_e_f64s(factor, load::<S>(row, self.starts[j]), *sum);
        }
    }

    #[inline(always)]
    fn added_to(&self, row: &[f64], mut sums: [S::f64s; REGISTERS]) -> [S::f64s; REGISTERS] {
        for (j, sum) in sums.iter_mut().enumerate() {
            *sum = self.simd.mul_add_e_f64s(self.factors[j], *sum, load::<S>(row, self.starts[j]));
        }
        sums
    }

    /// Stores the first register last, since it has the columns that they share.
    #[inline(always)]
    fn store(&self, row: &mut [f64], sums: [S::f64s; REGISTERS]) {
        for j in (0..REGISTERS).rev() {
            store::<S>(row, self.starts[j], sums[j]);
        }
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
