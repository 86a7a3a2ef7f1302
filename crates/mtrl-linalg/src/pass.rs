//! The SIMD loops behind [`Rows`], which take four rows at a time.

use pulp::{Simd, WithSimd};

use crate::Rows;
use crate::lanes::{lanes, load, split, store};
use crate::vector::dot_with;

/// A loss pass scores a strip of rows at a time: at most this many rows, and about this many numbers
/// so that they stay in the fastest cache.
const STRIP: usize = 128;
const STRIP_NUMBERS: usize = 4096;

pub(crate) struct Pass<'a, F, const SCORE: bool, const SUM: bool> {
    pub rows: Rows<'a>,
    pub w: &'a [f64],
    pub sum: &'a mut [f64],
    pub slope: F,
}

impl<F: FnMut(usize, f64) -> f64, const SCORE: bool, const SUM: bool> WithSimd
    for Pass<'_, F, SCORE, SUM>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rows, w, sum, mut slope } = self;
        let count = rows.len();
        if rows.dim() == 0 {
            return (0..count).for_each(|i| _ = slope(i, 0.0));
        }
        let mut shape = Shape::new(simd, rows.dim());
        for i in (0..count).step_by(4) {
            let row = |k: usize| rows.row((i + k).min(count - 1));
            let four = [row(0), row(1), row(2), row(3)];
            let scores = if SCORE { shape.dot(four, w) } else { [0.0; 4] };
            let mut slope = |k: usize| if i + k < count { slope(i + k, scores[k]) } else { 0.0 };
            let slopes = [slope(0), slope(1), slope(2), slope(3)];
            if SUM {
                shape.add(slopes, four, sum);
            }
        }
        if SUM {
            shape.finish(sum);
        }
    }
}

pub(crate) struct LossPass<'a, F> {
    pub rows: Rows<'a>,
    pub w: &'a [f64],
    pub targets: &'a [f64],
    pub weights: &'a [f64],
    pub gradient: &'a mut [f64],
    pub loss: F,
}

impl<F: Fn(f64, f64) -> (f64, f64)> WithSimd for LossPass<'_, F> {
    type Output = (f64, f64);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> (f64, f64) {
        let Self { rows, w, targets, weights, gradient, loss } = self;
        if rows.dim() == 0 {
            let each =
                targets.iter().zip(weights).map(|(target, weight)| (loss(0.0, *target), weight));
            return each.fold((0.0, 0.0), |sums, ((cost, slope), weight)| {
                (sums.0 + weight * cost, sums.1 + weight * slope)
            });
        }
        let (shape, mut value, mut total) = (Shape::new(simd, rows.dim()), 0.0, 0.0);
        let (mut scores, mut costs, mut kept) = ([0.0; STRIP], [0.0; STRIP], [0u8; STRIP]);
        let strip = (STRIP_NUMBERS / rows.dim()).clamp(16, STRIP) / 4 * 4;
        for start in (0..rows.len()).step_by(strip) {
            let len = strip.min(rows.len() - start);
            let row = |k: usize| rows.row(start + k.min(len - 1));
            for k in (0..len).step_by(4) {
                scores[k..k + 4]
                    .copy_from_slice(&shape.dot([row(k), row(k + 1), row(k + 2), row(k + 3)], w));
            }
            let labels = targets[start..][..len].iter().zip(&weights[start..][..len]);
            for ((score, cost), (target, weight)) in scores.iter_mut().zip(&mut costs).zip(labels) {
                let (own, slope) = loss(*score, *target);
                (*cost, *score) = (weight * own, weight * slope);
            }
            // Rows beyond a hinge's margin have no slope, and need no second visit.
            let mut count = 0;
            for (k, slope) in scores[..len].iter().enumerate() {
                kept[count % STRIP] = k as u8;
                count += usize::from(*slope != 0.0);
            }
            value += dot_with(simd, &costs[..len], &[1.0; STRIP]);
            total += dot_with(simd, &scores[..len], &[1.0; STRIP]);
            shape.add_listed(
                &Listed { rows, start, kept: &kept[..count], factors: &scores },
                gradient,
            );
        }
        (value, total)
    }
}

/// Some rows of the strip that begins at `start`, and a factor for every row of it.
struct Listed<'a> {
    rows: Rows<'a>,
    start: usize,
    kept: &'a [u8],
    factors: &'a [f64; STRIP],
}

/// How rows of one length divide into registers. The last register of a running sum is kept here,
/// since storing it over the one that it overlaps would stall the next load.
struct Shape<S: Simd> {
    simd: S,
    /// The numbers before the last register, and where that begins.
    body: usize,
    last: usize,
    mask: S::f64s,
    tail: S::f64s,
}

impl<S: Simd> Shape<S> {
    #[inline(always)]
    fn new(simd: S, dim: usize) -> Self {
        let (whole, mask) = split::<S>(dim);
        Self {
            simd,
            body: whole * lanes::<S>(),
            last: dim - lanes::<S>(),
            mask,
            tail: simd.splat_f64s(0.0),
        }
    }

    #[inline(always)]
    fn bodies<'a>(&self, [a, b, c, d]: [&'a [f64]; 4]) -> [&'a [S::f64s]; 4] {
        let body = |row: &'a [f64]| S::as_simd_f64s(&row[..self.body]).0;
        [body(a), body(b), body(c), body(d)]
    }

    #[inline(always)]
    fn dot(&self, rows: [&[f64]; 4], w: &[f64]) -> [f64; 4] {
        let (simd, bodies) = (self.simd, self.bodies(rows));
        let mut sums = [simd.mul_f64s(self.mask, load::<S>(w, self.last)); 4];
        for (sum, row) in sums.iter_mut().zip(rows) {
            *sum = simd.mul_f64s(*sum, load::<S>(row, self.last));
        }
        for (j, w) in S::as_simd_f64s(&w[..self.body]).0.iter().enumerate() {
            for k in 0..4 {
                sums[k] = simd.mul_add_e_f64s(bodies[k][j], *w, sums[k]);
            }
        }
        let [a, b, c, d] = sums;
        [
            simd.reduce_sum_f64s(a),
            simd.reduce_sum_f64s(b),
            simd.reduce_sum_f64s(c),
            simd.reduce_sum_f64s(d),
        ]
    }

    #[inline(always)]
    fn add(&mut self, [a, b, c, d]: [f64; 4], rows: [&[f64]; 4], sum: &mut [f64]) {
        let (simd, bodies) = (self.simd, self.bodies(rows));
        let wide = [simd.splat_f64s(a), simd.splat_f64s(b), simd.splat_f64s(c), simd.splat_f64s(d)];
        for (j, sum) in S::as_mut_simd_f64s(&mut sum[..self.body]).0.iter_mut().enumerate() {
            for k in 0..4 {
                *sum = simd.mul_add_e_f64s(wide[k], bodies[k][j], *sum);
            }
        }
        for k in 0..4 {
            self.tail = simd.mul_add_e_f64s(wide[k], load::<S>(rows[k], self.last), self.tail);
        }
    }

    /// Adds the listed rows to `sum`, a few registers' width at a time so that the sums stay in them.
    #[inline(always)]
    fn add_listed(&self, listed: &Listed<'_>, sum: &mut [f64]) {
        let mut from = 0;
        while self.body - from > 7 * lanes::<S>() {
            self.add_columns::<8, false>(listed, from, sum);
            from += 8 * lanes::<S>();
        }
        match (self.body - from) / lanes::<S>() {
            0 => self.add_columns::<0, true>(listed, from, sum),
            1 => self.add_columns::<1, true>(listed, from, sum),
            2 => self.add_columns::<2, true>(listed, from, sum),
            3 => self.add_columns::<3, true>(listed, from, sum),
            4 => self.add_columns::<4, true>(listed, from, sum),
            5 => self.add_columns::<5, true>(listed, from, sum),
            6 => self.add_columns::<6, true>(listed, from, sum),
            _ => self.add_columns::<7, true>(listed, from, sum),
        }
    }

    /// `WHOLE` registers from column `from` on, and the last one too if `LAST`.
    #[inline(always)]
    fn add_columns<const WHOLE: usize, const LAST: bool>(
        &self,
        listed: &Listed<'_>,
        from: usize,
        sum: &mut [f64],
    ) {
        let (simd, width) = (self.simd, WHOLE * lanes::<S>());
        let (mut sums, mut tail) = ([simd.splat_f64s(0.0); WHOLE], simd.splat_f64s(0.0));
        for k in listed.kept.iter().map(|k| usize::from(*k) % STRIP) {
            let (row, factor) =
                (listed.rows.row(listed.start + k), simd.splat_f64s(listed.factors[k]));
            for (sum, entry) in sums.iter_mut().zip(S::as_simd_f64s(&row[from..][..width]).0) {
                *sum = simd.mul_add_e_f64s(factor, *entry, *sum);
            }
            if LAST {
                tail = simd.mul_add_e_f64s(factor, load::<S>(row, self.last), tail);
            }
        }
        for (total, part) in S::as_mut_simd_f64s(&mut sum[from..][..width]).0.iter_mut().zip(sums) {
            *total = simd.add_f64s(*total, part);
        }
        if LAST {
            Self { tail, ..*self }.finish(sum);
        }
    }

    #[inline(always)]
    fn finish(&self, sum: &mut [f64]) {
        store::<S>(
            sum,
            self.last,
            self.simd.mul_add_e_f64s(self.mask, self.tail, load::<S>(sum, self.last)),
        );
    }
}
