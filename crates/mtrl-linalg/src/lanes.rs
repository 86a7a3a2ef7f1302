//! Loading and storing whole SIMD registers.
//!
//! pulp's partial loads and stores are calls through a table, which would cost more than the rest of
//! a short row. So a row that does not fill its last register is read with one that overlaps the
//! register before it, and rows shorter than any register are handled without SIMD.

use pulp::{Arch, Scalar, Simd, WithSimd};

/// The numbers in the widest register of any instruction set.
pub(crate) const WIDEST: usize = 8;

#[inline(always)]
pub(crate) fn lanes<S: Simd>() -> usize {
    size_of::<S::f64s>() / size_of::<f64>()
}

#[inline(always)]
pub(crate) fn load<S: Simd>(values: &[f64], at: usize) -> S::f64s {
    S::as_simd_f64s(&values[at..at + lanes::<S>()]).0[0]
}

#[inline(always)]
pub(crate) fn store<S: Simd>(values: &mut [f64], at: usize, register: S::f64s) {
    S::as_mut_simd_f64s(&mut values[at..at + lanes::<S>()]).0[0] = register;
}

/// For a row of `len` numbers: how many whole registers come before the last one, and a register
/// that is 1 where the last one does not overlap them and 0 where it does.
#[inline(always)]
pub(crate) fn split<S: Simd>(len: usize) -> (usize, S::f64s) {
    const STEP: [f64; 2 * WIDEST] =
        [0., 0., 0., 0., 0., 0., 0., 0., 1., 1., 1., 1., 1., 1., 1., 1.];
    let whole = (len - 1) / lanes::<S>();
    (whole, load::<S>(&STEP, WIDEST + len - (whole + 1) * lanes::<S>()))
}

/// Runs `kernel` on an instruction set whose register fits in a row of `len` numbers.
#[inline(always)]
pub(crate) fn dispatch<K: WithSimd>(len: usize, kernel: K) -> K::Output {
    if len < WIDEST { kernel.with_simd(Scalar::new()) } else { Arch::new().dispatch(kernel) }
}
