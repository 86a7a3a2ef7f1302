//! The paper's reference cell, and the plain read that passes over it are measured against.

use std::fmt;
use std::hint::black_box;
use std::time::Instant;

use mtrl_data::{Environment, EnvironmentKind, Tasks};
use mtrl_opt::{Dictionary, Fit, Learner, Loss, Options};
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

/// The paper's model on a cell, by the default stopping rule unless there is a `tolerance`.
pub fn fit_cell(tasks: &Tasks, tolerance: Option<f64>) -> Fit {
    let options = Options::new(Loss::Hinge { margin: MARGIN });
    let options = tolerance.into_iter().fold(options, Options::tolerance);
    Dictionary::new(RANK, 1.0).fit(tasks, &options).expect("the cell is valid")
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

pub fn median_seconds<R>(runs: usize, job: impl Fn() -> R) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(job());
        start.elapsed().as_secs_f64()
    };
    median((0..runs).map(time).collect())
}

/// What a whole fit costs and how far above the converged objective it ends: medians over 20 seeds.
pub struct Cost {
    reads: f64,
    passes: f64,
    pub excess: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "median of 20 seeds: {:.0} plain reads, {} passes, {:.5} above converged",
            self.reads, self.passes, self.excess
        )
    }
}

pub fn over_seeds() -> Cost {
    let (mut reads, mut passes, mut excess) = (Vec::new(), Vec::new(), Vec::new());
    for tasks in (0..20).map(paper_cell) {
        let report = fit_cell(&tasks, None).report;
        excess.push(report.objective - fit_cell(&tasks, Some(1e-6)).report.objective);
        passes.push(report.iterations as f64);
        let read = median_seconds(101, || plain_read(black_box(tasks.inputs().values())));
        reads.push(median_seconds(15, || fit_cell(&tasks, None)) / read);
    }
    Cost { reads: median(reads), passes: median(passes), excess: median(excess) }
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
