//! The marginal likelihood and the posterior against dense algebra and quadrature. The reference
//! reads the fitted variances from the model's `Spec`, and shares no other code with the engine.

use std::f64::consts::TAU;

use mtrl_auto::{Input, Options};
use mtrl_family::Likelihood;
use mtrl_linalg::faer::linalg::solvers::Solve;
use mtrl_linalg::faer::{Mat, Side};
use mtrl_linalg::{Random, dot};
use mtrl_mixed::Model;
use mtrl_spec::{Block, Grouping, Spec};

use crate::support::*;

/// The prior of a model, as a Gaussian process over rows.
struct Process<'a>(&'a Spec);

/// The one column of an intercept's or a number's block.
fn column(block: &Block, inputs: &[f64]) -> f64 {
    match block {
        Block::Constant => 1.0,
        Block::Line { input, centre, slope } => (inputs[*input] - centre) * slope,
        other => panic!("{other:?} is not one column"),
    }
}

impl Process<'_> {
    fn centre(&self) -> f64 {
        self.0.centre()
    }

    /// The fixed terms' columns, each times its prior standard deviation.
    fn fixed_features(&self, inputs: &[f64]) -> Vec<f64> {
        self.0
            .fixed
            .iter()
            .map(|term| term.variance.value.sqrt() * column(&term.block, inputs))
            .collect()
    }

    fn head_features(&self, inputs: &[f64]) -> Vec<f64> {
        let by_task = self.0.random.iter().filter(|term| term.grouping == Grouping::Task);
        let mut features: Vec<f64> = by_task
            .filter_map(|term| {
                Some(term.variance()?.value.sqrt() * column(&term.blocks[0], inputs))
            })
            .collect();
        let Some((term, factor)) = self.0.dictionary().filter(|_| self.0.rank() > 0) else {
            return features;
        };
        let columns: Vec<f64> = term.blocks.iter().map(|block| column(block, inputs)).collect();
        features.extend(factor.atoms.rows().iter().map(|atom| dot(atom, &columns)));
        features
    }

    /// The covariance of the scores of each of `rows` with each of `others`.
    fn covariance(&self, rows: &[Row], others: &[Row]) -> Mat<f64> {
        let features =
            |row: &Row| (self.fixed_features(&row.inputs), self.head_features(&row.inputs));
        let [left, right] = [rows, others].map(|own| own.iter().map(features).collect::<Vec<_>>());
        let categories: Vec<(usize, f64)> = (self.0.random.iter())
            .filter_map(|term| match term.grouping {
                Grouping::Category { input, .. } => Some((input, term.variance()?.value)),
                _ => None,
            })
            .collect();
        Mat::from_fn(rows.len(), others.len(), |i, j| {
            let shares_level =
                |own: &&(usize, f64)| rows[i].inputs[own.0] == others[j].inputs[own.0];
            dot(&left[i].0, &right[j].0)
                + f64::from(rows[i].task == others[j].task) * dot(&left[i].1, &right[j].1)
                + categories.iter().filter(shares_level).map(|own| own.1).sum::<f64>()
        })
    }
}

/// What Gaussian process regression gives.
struct Dense {
    objective: f64,
    means: Vec<f64>,
    variances: Vec<f64>,
}

fn regress(spec: &Spec, training: &[Row], test: &[Row]) -> Dense {
    let (process, n) = (Process(spec), training.len());
    let noise = spec.response.likelihood.noise_deviation().unwrap().powi(2);
    let mut covariance = process.covariance(training, training);
    (0..n).for_each(|i| covariance[(i, i)] += noise);
    let factor = covariance.llt(Side::Lower).unwrap();
    let targets = Mat::from_fn(n, 1, |i, _| training[i].target - process.centre());
    let (weights, cross) = (factor.solve(&targets), process.covariance(training, test));
    let log_determinant: f64 = (0..n).map(|i| 2.0 * factor.L()[(i, i)].ln()).sum();
    let misfit = (targets.transpose() * &weights)[(0, 0)];
    let (means, explained) =
        (cross.transpose() * &weights, cross.transpose() * factor.solve(&cross));
    let prior = process.covariance(test, test);
    Dense {
        objective: 0.5 * (misfit + log_determinant + n as f64 * TAU.ln()),
        means: (0..test.len()).map(|i| process.centre() + means[(i, 0)]).collect(),
        variances: (0..test.len()).map(|i| prior[(i, i)] - explained[(i, i)]).collect(),
    }
}

/// Three numbers whose slopes differ between tasks along one direction, and perhaps a category.
/// Tasks have 1 to 12 rows, so some have fewer rows than their heads have entries and some more.
fn lines(seed: u64, tasks: usize, levels: usize) -> [Vec<Row>; 2] {
    let random = &mut Random::new(seed, &[]);
    let (intercepts, codes) = (normals(tasks + 1, 1.0, random), normals(tasks + 1, 0.8, random));
    let effects = normals(levels, 0.7, random);
    let mut row = |task: usize| {
        let mut inputs = normals(3, 1.0, random);
        let mut truth = 5.0 + intercepts[task] + inputs[0] + codes[task] * (inputs[1] - inputs[2]);
        if levels > 0 {
            let level = random.below(levels);
            inputs.push(level as f64);
            truth += effects[level];
        }
        Row { task, inputs, target: truth + 0.5 * random.normal(), truth }
    };
    let training =
        (0..tasks).flat_map(|t| std::iter::repeat_n(t, 1 + t % 12)).map(&mut row).collect();
    // The last task of the test rows is new.
    [training, draw(tasks + 1, 1, row)]
}

fn plain(inputs: Vec<Input>, rank: usize) -> Options {
    let mut options = Options::new(inputs);
    (options.rank, options.task_traits) = (Some(rank), false);
    options
}

#[test]
fn a_gaussian_fit_agrees_with_dense_algebra() {
    for (seed, rank) in [(0, 0), (1, 1), (2, 2)] {
        let [training, test] = lines(seed, 36, 0);
        let fit = fit(&training, gaussian(), &plain(vec![Input::Number; 3], rank));
        let dense = regress(fit.model.spec(), &training, &test);
        assert_near(fit.report.objective, dense.objective, 1e-6, "the objective");

        // The reference takes the atoms as known.
        let (mut shared, tasks) = (fit.model.parts().0.clone(), fit.model.parts().1.clone());
        shared.spec.factor_mut().unwrap().uncertainty.fill(0.0);
        let known = Model::from_parts(shared, tasks).unwrap();
        let (mut predictor, mut doubting) = (known.predictor(), fit.model.predictor());
        let mut ratios = Vec::new();
        for (i, row) in test.iter().enumerate() {
            let score = predictor.forecast(Some(row.task), &row.inputs)[0];
            assert_near(score.mean, dense.means[i], 1e-6, "a posterior mean");
            // A head's covariance with the shared mean is kept as one number.
            let ratio = score.variance / dense.variances[i];
            assert!(
                (0.8..if rank == 0 { 1.2 } else { 1.6 }).contains(&ratio),
                "rank {rank}, row {i}: {ratio} times the variance"
            );
            let with_doubt = doubting.forecast(Some(row.task), &row.inputs)[0].variance;
            assert_eq!(with_doubt > score.variance, rank > 0);
            ratios.push(ratio);
        }
        assert_near(mean(ratios), 1.0, 0.05, "the variances' mean ratio");
    }
}

#[test]
fn the_variances_maximise_the_marginal_likelihood() {
    let [training, test] = lines(3, 60, 0);
    let fit = fit(&training, gaussian(), &plain(vec![Input::Number; 3], 0));
    // The first number's slopes do not vary, so its variance is left to the prior that pools them.
    for (term, factor) in
        [Some(0), Some(2), Some(3), None].iter().flat_map(|term| [(term, 0.7), (term, 1.4)])
    {
        let mut moved = fit.model.spec().clone();
        match (term, &mut moved.response.likelihood) {
            (None, Likelihood::Gaussian(noise)) => noise.variance *= factor,
            (term, _) => moved.random[term.unwrap()].variance_mut().unwrap().value *= factor,
        }
        let objective = regress(&moved, &training, &test).objective;
        assert!(objective > fit.report.objective - 0.05, "{term:?} × {factor} is better");
    }
}

#[test]
fn a_crossed_category_agrees_with_dense_algebra() {
    let [training, test] = lines(4, 60, 50);
    let mut inputs = vec![Input::Number; 3];
    inputs.push(Input::Category { levels: 50 });
    let mut options = plain(inputs, 0);
    options.stopping.tolerance = 1e-8;
    let fit = fit(&training, gaussian(), &options);
    let dense = regress(fit.model.spec(), &training, &test);
    // The levels' part of the determinant is taken from its diagonal.
    assert_near(fit.report.objective, dense.objective, 0.02 * dense.objective, "the objective");
    let mut predictor = fit.model.predictor();
    let mut ratios = Vec::new();
    for (i, row) in test.iter().enumerate() {
        let score = predictor.forecast(Some(row.task), &row.inputs)[0];
        assert_near(score.mean, dense.means[i], 2e-3, "a posterior mean");
        ratios.push(score.variance / dense.variances[i]);
    }
    assert_near(mean(ratios), 1.0, 0.1, "the variances' mean ratio");
}

/// Points and weights of the rectangle rule for a normal variable with this `deviation`, over the
/// range `centre` ± `reach`.
fn grid(deviation: f64, centre: f64, reach: f64) -> Vec<(f64, f64)> {
    const HALF: i32 = 20;
    let step = reach / f64::from(HALF);
    let weight = |x: f64| step * (-0.5 * (x / deviation).powi(2)).exp() / (deviation * TAU.sqrt());
    (-HALF..=HALF).map(|k| centre + step * f64::from(k)).map(|x| (x, weight(x))).collect()
}

/// Four rows a task, of which about one in six is an event: where Laplace's approximation fails.
#[test]
fn a_logistic_fit_agrees_with_quadrature() {
    let random = &mut Random::new(5, &[]);
    let intercepts = normals(80, 1.5, random);
    let rows = draw(80, 4, |task| {
        let x = random.normal();
        let truth = sigmoid(-2.2 + intercepts[task] + x);
        let target = if random.uniform() < truth { 1.0 } else { -1.0 };
        Row { task, inputs: vec![x], target, truth }
    });
    let mut options = plain(vec![Input::Number], 0);
    (options.slopes, options.stopping.tolerance) = (Some(Vec::new()), 1e-8);
    let fit = fit(&rows, Likelihood::Logistic(Default::default()), &options);

    // The shared intercept and slope, and each task's intercept, in units of their prior deviations.
    let process = Process(fit.model.spec());
    let shared: Vec<Vec<f64>> =
        rows.iter().map(|row| process.fixed_features(&row.inputs)).collect();
    let (own, at_one) = (process.head_features(&[0.0])[0], process.fixed_features(&[1.0]));
    let slope_unit = at_one[1] - process.fixed_features(&[0.0])[1];
    let heads = grid(1.0, 0.0, 6.0);
    let (mut evidence, mut chances) = (0.0, vec![0.0; 80]);
    for (intercept, intercept_weight) in grid(1.0, -0.7 / at_one[0], 3.0 / at_one[0]) {
        for (slope, slope_weight) in grid(1.0, 1.0 / slope_unit, 2.0 / slope_unit) {
            let score = |features: &[f64], head: f64| {
                process.centre() + dot(features, &[intercept, slope]) + own * head
            };
            let (mut joint, mut given) = (intercept_weight * slope_weight, Vec::new());
            for (rows, shared) in rows.chunks(4).zip(shared.chunks(4)) {
                let (mut marginal, mut chance) = (0.0, 0.0);
                for (head, weight) in &heads {
                    let each = rows
                        .iter()
                        .zip(shared)
                        .map(|(row, x)| sigmoid(row.target * score(x, *head)));
                    let density = weight * each.product::<f64>();
                    marginal += density;
                    chance += density * sigmoid(score(&at_one, *head));
                }
                joint *= marginal;
                given.push(chance / marginal);
            }
            evidence += joint;
            mtrl_linalg::axpy(joint, &given, &mut chances);
        }
    }
    assert_near(fit.report.objective, -evidence.ln(), 0.3, "the objective");
    let mut predictor = fit.model.predictor();
    for (task, chance) in chances.iter().enumerate() {
        predictor.forecast(Some(task), &[1.0]);
        assert_near(predictor.expectations()[0], chance / evidence, 0.015, "a probability");
    }
}

#[test]
fn intervals_for_an_effect_cover_it() {
    const STUDIES: u64 = 1000;
    for tasks in [10, 100] {
        let covers = |seed: u64| {
            let random = &mut Random::new(seed, &[tasks as u64]);
            let (intercepts, slopes) = (normals(tasks, 1.0, random), normals(tasks, 0.5, random));
            let rows = draw(tasks, 8, |task| {
                let (x, treated) = (random.normal(), (task % 2) as f64);
                let truth = intercepts[task] + (1.0 + slopes[task]) * x + 0.5 * treated;
                Row { task, inputs: vec![x, treated], target: truth + random.normal(), truth }
            });
            let model = fit(&rows, gaussian(), &Options::new(vec![Input::Number; 2])).model;
            [([1.0, 0.0], 1.0), ([0.0, 1.0], 0.5)].map(|(to, effect)| {
                let [lower, upper] =
                    model.contrast(Some(&[0.0; 2]), &to, 0).population.estimate.interval(0.95);
                f64::from(lower <= effect && effect <= upper)
            })
        };
        let found: Vec<[f64; 2]> = (0..STUDIES).map(covers).collect();
        for (j, effect) in ["within tasks", "between tasks"].iter().enumerate() {
            let share = mean(found.iter().map(|own| own[j]));
            assert_near(share, 0.95, 0.03, &format!("{tasks} tasks, an effect {effect}"));
        }
    }
}
