//! The kernels, on one thread. The `cell` group reads one buffer in several ways, so its times
//! divide into costs in plain reads.

mod support;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput};
use mtrl_data::Tasks;
use mtrl_linalg::faer::linalg::matmul::matmul;
use mtrl_linalg::faer::{Accum, Col, Par};
use mtrl_linalg::{Matrix, Random, eigen, invert_positive, project_l1_ball, svd};
use support::{MARGIN, fit_cell, over_seeds, paper_cell, plain_read};

/// Every task's smoothed hinge and its gradient, as the solver computes them.
fn pass(tasks: &Tasks, weights: &Matrix, gradient: &mut Matrix) -> f64 {
    let mut value = 0.0;
    gradient.values_mut().fill(0.0);
    for (t, task) in tasks.iter().enumerate() {
        let hinge = |score: f64, target: f64| {
            let shortfall = 1.0 - target * score * (1.0 / MARGIN);
            let dual = (shortfall * 10.0 + 0.5).clamp(0.0, 1.0);
            (dual * (shortfall + 0.05 * (1.0 - dual)), -target * dual * (1.0 / MARGIN))
        };
        let labels = (task.targets, task.shares);
        value += task.inputs.loss_pass(weights.row(t), labels, gradient.row_mut(t), hinge).0;
    }
    value
}

fn cell(criterion: &mut Criterion) {
    let tasks = paper_cell(0);
    let (inputs, learned) = (tasks.inputs(), fit_cell(&tasks, None).learned);
    let weights: Vec<f64> =
        (0..80).flat_map(|t| learned.coefficients(Some(t)).unwrap_or_default()).collect();
    let weights = Matrix::new(80, 50, weights).expect("the model is linear");
    let (mut gradient, mut scores) = (weights.clone(), Col::<f64>::zeros(inputs.n_rows()));
    let vector = Col::from_fn(50, |j| weights[(0, j)]);

    let mut group = criterion.benchmark_group("cell");
    group.throughput(Throughput::BytesDecimal(8 * inputs.values().len() as u64));
    group.bench_function("plain read", |b| b.iter(|| plain_read(black_box(inputs.values()))));
    group.bench_function("faer matrix-vector", |b| {
        b.iter(|| {
            matmul(
                scores.as_mut().as_mat_mut(),
                Accum::Replace,
                inputs.view().as_faer(),
                vector.as_ref().as_mat(),
                1.0,
                Par::Seq,
            )
        });
    });
    group.bench_function("fused pass", |b| {
        b.iter(|| pass(&tasks, black_box(&weights), &mut gradient))
    });
    group.bench_function("whole fit", |b| b.iter(|| fit_cell(black_box(&tasks), None)));
    group.finish();
}

fn dense(criterion: &mut Criterion) {
    let mut random = Random::new(0, &[]);
    let mut group = criterion.benchmark_group("dense");
    for size in [10, 50, 200] {
        let rows = Matrix::from_fn(2 * size, size, |_, _| random.normal());
        let moment = rows.rows().covariance();
        group.bench_function(format!("covariance {size}"), |b| b.iter(|| rows.rows().covariance()));
        group.bench_function(format!("inverse {size}"), |b| {
            b.iter(|| invert_positive(&mut moment.clone()))
        });
        group.bench_function(format!("eigen {size}"), |b| b.iter(|| eigen(&moment)));
        group.bench_function(format!("svd {size}"), |b| b.iter(|| svd(&rows)));
        group.bench_function(format!("l1 projection {size}"), |b| {
            b.iter(|| project_l1_ball(black_box(&mut rows.row(0).to_vec()), 1.0))
        });
    }
    group.finish();
}

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("no pool exists yet");
    let criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    let mut criterion = criterion.sample_size(20).configure_from_args();
    cell(&mut criterion);
    if std::env::args().any(|argument| argument == "--bench") {
        println!("cell/whole fit: {}", over_seeds());
    }
    dense(&mut criterion);
}
