//! A few rows of two classes in each task, with hundreds of numbers, as embeddings of texts or images are.
//!
//! No one number says anything there, so all are taken as one block. And the numbers themselves say much: how rows scatter
//! within a class is the same in every task, and so are the directions along which classes tend to differ. Together those
//! give a metric, in which a task's few rows go much further.
//!
//! The marginal likelihood cannot choose the variances. It takes the classes as drawn given the rows, while such tables are
//! mostly made by drawing so many rows of each class. To it, even classes among rows that are alike show that neither an
//! intercept nor any slope differs between tasks. So the variances come from the classes' means instead.

use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, axpy, dot, eigen};
use mtrl_mixed::Error;
use mtrl_spec::{Block, Grouping, KernelColumn, RandomTerm, Spec, Variance};

/// The scatter within classes is drawn towards a sphere with this many times its weight. It is measured on few rows.
const SPHERE: f64 = 5.0;
/// The variance of a row's score from its numbers. Probabilities are calibrated afterwards.
const SCORE_VARIANCE: f64 = 1.5;
/// That of an intercept which is free to lie half way between a task's classes.
const FREE_INTERCEPT: f64 = 40.0;
/// Classes were drawn in fixed numbers if the tasks' shares of them vary by less than this share of what chance gives.
const BY_DESIGN: f64 = 0.25;
/// At least this share of the scatter of the tasks' directions is taken as real.
const LEAST_SIGNAL: f64 = 0.05;
/// This many tasks must have both classes.
const FEWEST_TASKS: usize = 4;

/// What the tasks that have both classes show.
struct Classes {
    /// The covariance of the rows around their class's mean in their task.
    scatter: Matrix,
    /// The sum of squares of the tasks' directions: the differences between their classes' means, less the mean of those.
    directions: Matrix,
    /// The squared length of that mean, and the variance of the directions, each without its noise.
    shared: f64,
    own: f64,
    /// The share of the directions' variance that is not noise.
    signal: f64,
}

/// The `spec` that a search starts from, with its `numbers` as two blocks, if the rows can show their metric.
pub(crate) fn restate(
    mut spec: Spec,
    numbers: &[KernelColumn],
    tasks: &Tasks,
) -> Result<Option<Spec>, Error> {
    let Some(Classes { scatter, directions, shared, own, signal }) =
        Classes::measure(tasks, numbers)
    else {
        return Ok(None);
    };
    let size = numbers.len() as f64;
    let mean_variance = trace(&scatter) / size;
    let whitening = power(&scatter, |value| (value + SPHERE * mean_variance).sqrt().recip())?;
    let between = whitening.t().times(directions.times(whitening.view()).view());
    let factor = signal * size / trace(&between).max(1e-300);
    let by_task = whitening.times(power(&between, |value| (1.0 + factor * value).sqrt())?.view());

    let is_number = |block: &Block| {
        matches!(block, Block::Lines { .. })
            || matches!(block, Block::Line { input, .. } if numbers.binary_search_by_key(input, |own| own.input).is_ok())
    };
    spec.fixed.retain(|term| !is_number(&term.block) && !term.is_task_mean);
    spec.random.retain(|term| !term.is_dictionary() && !term.blocks.iter().any(is_number));
    if are_classes_by_design(tasks) {
        let intercepts = spec
            .random
            .iter_mut()
            .filter(|term| term.grouping == Grouping::Task && term.blocks == [Block::Constant]);
        intercepts
            .filter_map(RandomTerm::variance_mut)
            .for_each(|own| *own = Variance::fixed(FREE_INTERCEPT));
    }
    for (grouping, weights, part) in
        [(Grouping::Population, whitening, shared.max(1e-4 * own)), (Grouping::Task, by_task, own)]
    {
        let variance = Variance::fixed(SCORE_VARIANCE * part / (shared + own));
        spec.random.push(RandomTerm::scalar(grouping, mixture(numbers, weights, tasks), variance));
    }
    Ok(Some(spec))
}

impl Classes {
    fn measure(tasks: &Tasks, numbers: &[KernelColumn]) -> Option<Self> {
        let (size, mut rows) = (numbers.len(), standardised(tasks, numbers));
        let (mut differences, mut freedom, mut noise) = (Vec::new(), 0, 0.0);
        for t in 0..tasks.n_tasks() {
            let (positive, negative): (Vec<usize>, Vec<usize>) =
                tasks.range(t).partition(|i| tasks.targets()[*i] > 0.0);
            let [mut difference, other] =
                [&positive, &negative].map(|class| centre(&mut rows, class));
            freedom += positive.len().saturating_sub(1) + negative.len().saturating_sub(1);
            if !positive.is_empty() && !negative.is_empty() {
                axpy(-1.0, &other, &mut difference);
                differences.extend(difference);
                noise += 1.0 / positive.len() as f64 + 1.0 / negative.len() as f64;
            }
        }
        let (team, mut directions) =
            (tasks.team(), Matrix::new(differences.len() / size, size, differences).ok()?);
        let [count, freedom, noise] =
            team.sums([directions.n_rows() as f64, freedom as f64, noise]);
        if count < FEWEST_TASKS as f64 || freedom < count {
            return None;
        }
        let mut mean = vec![0.0; size];
        directions.rows().iter().for_each(|own| axpy(count.recip(), own, &mut mean));
        team.add_up(&mut mean);
        (0..directions.n_rows()).for_each(|t| axpy(-1.0, &mean, directions.row_mut(t)));
        let [mut scatter, mut directions] = [rows, directions].map(|own| own.t().times(own.view()));
        team.add_up(scatter.values_mut().iter_mut().chain(directions.values_mut()));
        let (scatter, total) =
            (scatter.scaled(freedom.recip()), trace(&directions) / (count - 1.0));
        let own = (total - noise / count * trace(&scatter)).max(LEAST_SIGNAL * total);
        let shared = (dot(&mean, &mean) - total / count).max(0.0);
        (own > 0.0 && trace(&scatter) > 0.0).then_some(Self {
            scatter,
            directions,
            shared,
            own,
            signal: own / total,
        })
    }
}

fn standardised(tasks: &Tasks, numbers: &[KernelColumn]) -> Matrix {
    let cell = |i: usize, j: usize| {
        Block::line(tasks.rows().row(i)[numbers[j].input], numbers[j].centre, numbers[j].slope)
    };
    Matrix::from_fn(tasks.n_rows(), numbers.len(), cell)
}

/// Takes the mean of some `listed` rows from each of them, and returns it.
fn centre(rows: &mut Matrix, listed: &[usize]) -> Vec<f64> {
    let mut mean = vec![0.0; rows.n_columns()];
    listed.iter().for_each(|i| axpy(1.0 / listed.len() as f64, rows.row(*i), &mut mean));
    listed.iter().for_each(|i| axpy(-1.0, &mean, rows.row_mut(*i)));
    mean
}

fn trace(matrix: &Matrix) -> f64 {
    (0..matrix.n_rows()).map(|j| matrix[(j, j)]).sum()
}

/// The symmetric `matrix` with a `function` of each eigenvalue in its place.
fn power(matrix: &Matrix, function: impl Fn(f64) -> f64) -> Result<Matrix, Error> {
    let spectrum = eigen(matrix)?;
    let mut scaled = spectrum.vectors.clone();
    scaled
        .scale_rows(&Vec::from_iter(spectrum.values.iter().map(|value| function(value.max(0.0)))));
    Ok(spectrum.vectors.t().times(scaled.view()))
}

/// The block of these `weights` on the standardised numbers, scaled so that a row's squared length is one on average.
fn mixture(numbers: &[KernelColumn], mut weights: Matrix, tasks: &Tasks) -> Block {
    let columns = standardised(tasks, numbers).times(weights.view());
    let [squares, n_rows] =
        tasks.team().sums([dot(columns.values(), columns.values()), tasks.n_rows() as f64]);
    let length = (squares / n_rows).sqrt();
    weights.scale_rows(&Vec::from_iter(numbers.iter().map(|own| own.slope / length)));
    let (inputs, centres) = numbers.iter().map(|own| (own.input, own.centre)).unzip();
    Block::Mixture { inputs, centres, weights }
}

fn are_classes_by_design(tasks: &Tasks) -> bool {
    let positives = |targets: &[f64]| targets.iter().filter(|y| **y > 0.0).count() as f64;
    let [positive, n_rows] = tasks.team().sums([positives(tasks.targets()), tasks.n_rows() as f64]);
    let share = positive / n_rows;
    let squares: f64 = tasks
        .iter()
        .map(|task| (positives(task.targets) - share * task.len() as f64).powi(2))
        .sum();
    tasks.team().sum(squares) < BY_DESIGN * n_rows * share * (1.0 - share)
}
