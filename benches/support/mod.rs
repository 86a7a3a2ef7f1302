//! The paper's reference cell, and the plain read that passes over it are measured against.

use mtrl_data::{Environment, EnvironmentKind, Tasks};
use pulp::{Arch, Simd, WithSimd};

pub const RANK: usize = 5;
/// 2√(K/n).
pub const MARGIN: f64 = 0.5;

/// Half-spaces with d = 50, K = 5 and T = n = 80.
pub fn paper_cell(seed: u64) -> Tasks {
    let environment = Environment::new(EnvironmentKind::Halfspace, 50, RANK, 0.0, seed);
    environment
        .and_then(|environment| environment.sample(0..80, 80, 0))
        .expect("the settings are valid")
}

/// Adds up `values` with aligned loads of the widest SIMD registers into eight running sums.
pub fn plain_read(values: &[f64]) -> f64 {
    struct Read<'a>(&'a [f64]);
    impl WithSimd for Read<'_> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let (head, rest) = self.0.split_at(self.0.as_ptr().align_offset(64).min(self.0.len()));
            let (body, tail) = rest.split_at(rest.len() - rest.len() % 64);
            let mut sums = [simd.splat_f64s(0.0); 8];
            for registers in S::as_simd_f64s(body).0.as_chunks::<8>().0 {
                for (sum, register) in sums.iter_mut().zip(registers) {
                    *sum = simd.add_f64s(*sum, *register);
                }
            }
            let mut total = head.iter().chain(tail).sum();
            for sum in sums {
                total += simd.reduce_sum_f64s(sum);
            }
            total
        }
    }
    Arch::new().dispatch(Read(values))
}
