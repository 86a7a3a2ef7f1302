//! Vector kernels. Where two lengths differ, the shorter one counts.

use pulp::{Arch, Simd, WithSimd};

/// Below this length, choosing an instruction set costs more than it saves.
const SHORT: usize = 12;

#[inline(always)]
pub(crate) fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let len = a.len().min(b.len());
    let (a, a_tail) = S::as_simd_f64s(&a[..len]);
    let (b, b_tail) = S::as_simd_f64s(&b[..len]);
    let mut sums = [simd.splat_f64s(0.0); 4];
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in a_fours.iter().zip(b_fours) {
        for k in 0..4 {
            sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
        }
    }
    let mut sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
    for (a, b) in a_rest.iter().zip(b_rest) {
        sum = simd.mul_add_e_f64s(*a, *b, sum);
    }
    a_tail.iter().zip(b_tail).fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
}

#[inline(always)]
fn axpy_with<S: Simd>(simd: S, factor: f64, x: &[f64], y: &mut [f64]) {
    let len = x.len().min(y.len());
    let (x, x_tail) = S::as_simd_f64s(&x[..len]);
    let (y, y_tail) = S::as_mut_simd_f64s(&mut y[..len]);
    let wide = simd.splat_f64s(factor);
    for (y, x) in y.iter_mut().zip(x) {
        *y = simd.mul_add_e_f64s(wide, *x, *y);
    }
    for (y, x) in y_tail.iter_mut().zip(x_tail) {
        *y += factor * x;
    }
}

/// The inner product of `a` and `b`.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Narrow models spend much of their time on these lengths, for which a loop is mostly overhead.
    match (a, b) {
        ([a], [b]) => a * b,
        ([a0, a1], [b0, b1]) => a0 * b0 + a1 * b1,
        ([a0, a1, a2], [b0, b1, b2]) => a0 * b0 + a1 * b1 + a2 * b2,
        _ => long_dot(a, b),
    }
}

fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            dot_with(simd, self.0, self.1)
        }
    }
    match a.len().min(b.len()) {
        4 => dot_of::<4>(a, b),
        5 => dot_of::<5>(a, b),
        6 => dot_of::<6>(a, b),
        7 => dot_of::<7>(a, b),
        ..SHORT => a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b),
        _ => Arch::new().dispatch(Dot(a, b)),
    }
}

#[inline(always)]
fn dot_of<const LENGTH: usize>(a: &[f64], b: &[f64]) -> f64 {
    a[..LENGTH].iter().zip(&b[..LENGTH]).map(|(a, b)| a * b).sum()
}

/// Adds `factor · x` to `y`.
#[inline(always)]
pub fn axpy(factor: f64, x: &[f64], y: &mut [f64]) {
    match (x, y) {
        ([x], [y]) => *y += factor * x,
        ([x0, x1], [y0, y1]) => (*y0, *y1) = (*y0 + factor * x0, *y1 + factor * x1),
        ([x0, x1, x2], [y0, y1, y2]) => {
            (*y0, *y1, *y2) = (*y0 + factor * x0, *y1 + factor * x1, *y2 + factor * x2)
        }
        (x, y) => long_axpy(factor, x, y),
    }
}

fn long_axpy(factor: f64, x: &[f64], y: &mut [f64]) {
    struct Axpy<'a>(f64, &'a [f64], &'a mut [f64]);
    impl WithSimd for Axpy<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            axpy_with(simd, self.0, self.1, self.2);
        }
    }
    if x.len() < SHORT {
        return y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
    }
    Arch::new().dispatch(Axpy(factor, x, y));
}

/// The Euclidean norm of `x`.
#[inline]
pub fn norm(x: &[f64]) -> f64 {
    dot(x, x).sqrt()
}

/// Multiplies `x` by `factor`.
#[inline]
pub fn scale(factor: f64, x: &mut [f64]) {
    struct Scale<'a>(f64, &'a mut [f64]);
    impl WithSimd for Scale<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) {
            self.1.iter_mut().for_each(|x| *x *= self.0);
        }
    }
    if x.len() < SHORT {
        return x.iter_mut().for_each(|x| *x *= factor);
    }
    Arch::new().dispatch(Scale(factor, x));
}
