//! Seeded draws, and fits that must converge.

use mtrl_auto::{Options, Problem};
use mtrl_data::Tasks;
use mtrl_family::{Likelihood, LossKind};
use mtrl_linalg::{Matrix, Random};
use mtrl_mixed::{Fit, Model};

/// One drawn row. `truth` is whatever the test compares with.
pub struct Row {
    pub task: usize,
    pub inputs: Vec<f64>,
    pub target: f64,
    pub truth: f64,
}

/// `each` rows for each of `tasks` tasks.
pub fn draw(tasks: usize, each: usize, row: impl FnMut(usize) -> Row) -> Vec<Row> {
    (0..tasks).flat_map(|task| std::iter::repeat_n(task, each)).map(row).collect()
}

pub fn normals(count: usize, deviation: f64, random: &mut Random) -> Vec<f64> {
    (0..count).map(|_| deviation * random.normal()).collect()
}

/// Rows that come task after task.
pub fn tasks_of(rows: &[Row]) -> Tasks {
    let inputs = Matrix::from_fn(rows.len(), rows[0].inputs.len(), |i, j| rows[i].inputs[j]);
    let sizes: Vec<usize> = rows.chunk_by(|a, b| a.task == b.task).map(<[Row]>::len).collect();
    Tasks::new(inputs, rows.iter().map(|row| row.target).collect(), &sizes).unwrap()
}

#[track_caller]
pub fn fit(rows: &[Row], likelihood: Likelihood, options: &Options) -> Fit {
    let fit =
        mtrl_auto::hierarchical(&Problem::new(&tasks_of(rows), likelihood), options).unwrap().fit;
    assert!(fit.report.converged, "{:?}", fit.report);
    fit
}

pub fn gaussian() -> Likelihood {
    Likelihood::Gaussian(Default::default())
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.into_iter().collect();
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

/// The root mean squared distance of the first score from `truth`.
pub fn rmse(model: &Model, rows: &[Row]) -> f64 {
    let mut predictor = model.predictor();
    let error = |row: &Row| predictor.locate(Some(row.task), &row.inputs)[0].mean - row.truth;
    mean(rows.iter().map(error).map(|error| error * error)).sqrt()
}

/// The share of the targets that lie in their 90% intervals, and the share strictly inside them.
pub fn coverage(model: &Model, rows: &[Row]) -> (f64, f64) {
    let (mut predictor, mut within, mut strictly) = (model.predictor(), 0.0, 0.0);
    for row in rows {
        predictor.forecast(Some(row.task), &row.inputs);
        let [lower, upper] = predictor.interval(0.9, None).unwrap();
        within += f64::from(lower <= row.target && row.target <= upper);
        strictly += f64::from(lower < row.target && row.target < upper);
    }
    (within / rows.len() as f64, strictly / rows.len() as f64)
}

#[track_caller]
pub fn assert_near(found: f64, wanted: f64, tolerance: f64, what: &str) {
    assert!((found - wanted).abs() <= tolerance, "{what}: {found} is not {wanted} ± {tolerance}");
}

pub fn with_classes(loss: LossKind, classes: usize) -> Likelihood {
    let mut likelihood = loss.likelihood().unwrap();
    likelihood.set_classes(classes);
    likelihood
}
