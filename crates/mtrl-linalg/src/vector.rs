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
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            dot_with(simd, self.0, self.1)
        }
    }
    if a.len() < SHORT {
        return a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b);
    }
    Arch::new().dispatch(Dot(a, b))
}

/// Adds `factor · x` to `y`.
#[inline]
pub fn axpy(factor: f64, x: &[f64], y: &mut [f64]) {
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
