use mtrl_data::{Matrix, SparseRows, Tasks};
use mtrl_family::LossKind;
use mtrl_linalg::{Cholesky, Random};

use crate::*;

const WORDS: usize = 60;

/// Tasks of 30 rows, whose weights differ by this `spread`.
fn draw(n_tasks: usize, spread: f64, seed: u64) -> (SparseRows, Tasks) {
    let (mut truth, mut random) = (Random::new(0, &[]), Random::new(seed, &[1]));
    let shared: Vec<f64> = (0..WORDS).map(|_| truth.normal()).collect();
    let (mut columns, mut values, mut targets) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..n_tasks {
        let weights: Vec<f64> =
            shared.iter().map(|weight| weight + spread * truth.normal()).collect();
        for _ in 0..30 {
            let mut words = Vec::from_iter(0..WORDS);
            random.shuffle(&mut words);
            words[..5].sort_unstable();
            let entries =
                words[..5].iter().map(|j| (*j, 1.0 + 0.3 * random.normal())).collect::<Vec<_>>();
            targets.push(
                entries.iter().map(|(j, x)| x * weights[*j]).sum::<f64>() + 0.5 * random.normal(),
            );
            columns.extend(entries.iter().map(|own| own.0 as u32));
            values.extend(entries.iter().map(|own| own.1));
        }
    }
    let count = targets.len();
    let rows =
        SparseRows::new(WORDS, (0..=count).map(|i| 5 * i).collect(), columns, values).unwrap();
    (
        rows,
        Tasks::new(Matrix::from_fn(count, 1, |i, _| i as f64), targets, &vec![30; n_tasks])
            .unwrap(),
    )
}

fn fitted((rows, tasks): &(SparseRows, Tasks), options: Options) -> Model {
    let fit =
        fit(Sample { rows, tasks }, LossKind::Squared.likelihood().unwrap(), &options, &|| true)
            .unwrap();
    assert!(fit.report.converged && fit.model.is_sound());
    fit.model
}

#[test]
fn the_scores_are_those_of_kernel_ridge_regression() {
    let data @ (rows, tasks) = &draw(4, 0.5, 1);
    let model = fitted(data, Options { intercept: false, tolerance: 1e-14, ..Options::default() });
    let product = |a, b| {
        rows.row(a)
            .map(|(j, x)| x * rows.row(b).find(|own| own.0 == j).map_or(0.0, |own| own.1))
            .sum::<f64>()
    };
    let kernel = Matrix::from_fn(120, 120, |a, b| {
        product(a, b) * (model.variances.shared + f64::from(a / 30 == b / 30) * model.variances.own)
    });
    let (mut factor, mut duals) = (Cholesky::default(), tasks.targets().to_vec());
    factor.factorise(&kernel, |_| model.response.likelihood.gaussian_variance().unwrap()).unwrap();
    factor.solve(&mut duals);
    for i in 0..120 {
        let (found, right) =
            (model.scores(Some(i / 30), rows, i)[0].mean, mtrl_linalg::dot(kernel.row(i), &duals));
        assert!((found - right).abs() < 1e-4, "{found} {right}");
    }
}

#[test]
fn the_own_variance_follows_the_spread_between_tasks() {
    for spread in [0.3, 2.0] {
        let Variances { shared, own, .. } =
            fitted(&draw(40, spread, 2), Options::default()).variances;
        // Shared weights that all the rows determine are as good under any wide prior.
        assert!(if spread < 1.0 { own < 0.4 * shared } else { own > shared }, "{shared} {own}");
    }
}

#[test]
fn sharing_beats_learning_alone_and_pooling() {
    let (training, (rows, tasks)) = (draw(40, 0.7, 3), draw(40, 0.7, 4));
    let error = |shared, own| {
        let model = fitted(&training, Options { shared, own, ..Options::default() });
        tasks
            .targets()
            .iter()
            .enumerate()
            .map(|(i, y)| (y - model.scores(Some(i / 30), &rows, i)[0].mean).powi(2))
            .sum::<f64>()
    };
    assert!(error(true, true) < 0.8 * error(false, true).min(error(true, false)));
}

#[test]
fn adapting_to_the_training_tasks_gives_their_heads_again() {
    let data @ (rows, tasks) = &draw(10, 0.7, 5);
    let model = fitted(data, Options::default());
    let adapted = model.adapt(Sample { rows, tasks }, &|| true).unwrap().model;
    assert_eq!((&adapted.weights, &adapted.intercept), (&model.weights, &model.intercept));
    for i in 0..300 {
        let [own, again] = [&model, &adapted].map(|own| own.scores(Some(i / 30), rows, i)[0].mean);
        assert!((own - again).abs() < 0.01, "{own} {again}");
    }
}
