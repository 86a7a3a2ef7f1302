//! Each likelihood on data drawn from it: its parameters, its probabilities and its intervals.

use mtrl_auto::{Input, Options};
use mtrl_family::{Likelihood, LossKind};
use mtrl_linalg::Random;
use mtrl_mixed::Model;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Beta, Binomial, Gamma, Poisson, StudentT};

use crate::support::*;

const TASKS: usize = 300;
const SLOPE: f64 = 0.6;
const TASK_DEVIATION: f64 = 0.8;

/// A fit to twelve rows a task, and more rows from the same model.
struct Study {
    model: Model,
    test: Vec<Row>,
}

impl Study {
    /// `target` draws from a score and a size, which is from 1 to 20 and an input if it `has_size`.
    fn new(
        likelihood: Likelihood,
        has_size: bool,
        target: impl Fn(f64, f64, &mut ChaCha8Rng) -> f64,
    ) -> Self {
        let (random, generator) = (&mut Random::new(1, &[]), &mut ChaCha8Rng::seed_from_u64(2));
        let intercepts = normals(TASKS, TASK_DEVIATION, random);
        let mut row = |task: usize| {
            let (x, size) = (random.normal(), 1.0 + random.below(20) as f64);
            let truth = intercepts[task] + SLOPE * x;
            let inputs = if has_size { vec![x, size] } else { vec![x] };
            Row { task, inputs, target: target(truth, size, generator), truth }
        };
        let (training, test) = (draw(TASKS, 12, &mut row), draw(TASKS, 40, row));
        let inputs = [Input::Number, Input::Size][..training[0].inputs.len()].to_vec();
        Self { model: fit(&training, likelihood, &Options::new(inputs)).model, test }
    }

    #[track_caller]
    fn recovers_the_effects(&self) {
        let row = |x: f64| [x, 1.0][..self.model.n_inputs()].to_vec();
        let slope = self.model.contrast(Some(&row(0.0)), &row(1.0), 0).population.estimate;
        assert_near(slope.value, SLOPE, 3.0 * slope.standard_error, "the slope");
        assert!(slope.standard_error < 0.06, "{slope:?}");
        let spread = self.model.contrast(None, &row(0.0), 0).population.task_deviation;
        assert_near(spread, TASK_DEVIATION, 0.12, "the tasks' spread");
    }

    /// In each fifth of the rows, sorted by expectation `k`, the mean `outcome` is the mean
    /// expectation, within `slack` times it.
    #[track_caller]
    fn is_calibrated(&self, k: usize, slack: f64, outcome: impl Fn(&Row) -> f64) {
        let mut predictor = self.model.predictor();
        let pair = |row: &Row| {
            predictor.forecast(Some(row.task), &row.inputs);
            (predictor.expectations()[k], outcome(row))
        };
        let mut pairs: Vec<(f64, f64)> = self.test.iter().map(pair).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        for fifth in pairs.chunks(pairs.len() / 5) {
            let expected = mean(fifth.iter().map(|own| own.0));
            let observed = mean(fifth.iter().map(|own| own.1));
            assert_near(observed, expected, 0.025 + slack * expected, &format!("expectation {k}"));
        }
    }

    /// Intervals of whole numbers cover enough, and would not without their ends.
    #[track_caller]
    fn covers_counts(&self) {
        let (within, strictly) = coverage(&self.model, &self.test);
        assert!(within >= 0.87 && strictly < 0.90, "{within} within, {strictly} strictly");
    }

    fn parameter(&self, j: usize) -> Vec<f64> {
        self.model.likelihood().describe().swap_remove(j).1
    }
}

#[test]
fn gaussian_noise() {
    let noise = |score, _, generator: &mut ChaCha8Rng| {
        score + 0.7 * generator.sample::<f64, _>(rand_distr::StandardNormal)
    };
    let study = Study::new(gaussian(), false, noise);
    study.recovers_the_effects();
    assert_near(study.model.likelihood().noise_deviation().unwrap(), 0.7, 0.03, "the noise");
    assert_near(coverage(&study.model, &study.test).0, 0.9, 0.015, "the coverage");
}

#[test]
fn student_noise() {
    let noise = |score, _, generator: &mut ChaCha8Rng| {
        score + 0.5 * generator.sample(StudentT::new(3.0).unwrap())
    };
    let study = Study::new(Likelihood::Student(Default::default()), false, noise);
    study.recovers_the_effects();
    assert_near(study.model.likelihood().noise_deviation().unwrap(), 0.5, 0.04, "the scale");
    assert_near(study.parameter(0)[0], 3.0, 0.6, "the degrees of freedom");
    assert_near(coverage(&study.model, &study.test).0, 0.9, 0.02, "the coverage");
}

#[test]
fn two_wild_targets_cost_student_little() {
    for seed in 0..3 {
        let random = &mut Random::new(seed, &[]);
        let (intercepts, slopes) = (normals(50, 1.0, random), normals(50, 0.5, random));
        let mut row = |task: usize| {
            let x = random.normal();
            let truth = intercepts[task] + (1.0 + slopes[task]) * x;
            Row { task, inputs: vec![x], target: truth + random.normal(), truth }
        };
        let (mut training, test) = (draw(50, 10, &mut row), draw(50, 40, row));
        let error = |rows: &[Row], likelihood| {
            rmse(&fit(rows, likelihood, &Options::new(vec![Input::Number])).model, &test)
        };
        let clean = error(&training, gaussian());
        (training[7].target, training[311].target) = (9999.0, -500.0);
        let robust = error(&training, Likelihood::Student(Default::default()));
        assert!(robust <= 1.1 * clean, "{robust} against {clean}");
        // One normal noise for all tasks has no defence against them.
        let mut plain = Options::new(vec![Input::Number]);
        plain.task_traits = false;
        assert!(rmse(&fit(&training, gaussian(), &plain).model, &test) > 2.0 * clean);
    }
}

#[test]
fn two_classes() {
    let class = |score, _, generator: &mut ChaCha8Rng| {
        if generator.random_bool(sigmoid(score)) { 1.0 } else { -1.0 }
    };
    let study = Study::new(Likelihood::Logistic(Default::default()), false, class);
    study.recovers_the_effects();
    study.is_calibrated(0, 0.02, |row| f64::from(row.target > 0.0));
}

#[test]
fn poisson_counts() {
    let count = |score: f64, exposure: f64, generator: &mut ChaCha8Rng| {
        generator.sample(Poisson::new(exposure * (score - 1.0).exp()).unwrap())
    };
    let study = Study::new(Likelihood::Poisson(Default::default()), true, count);
    study.recovers_the_effects();
    study.is_calibrated(0, 0.05, |row| row.target);
    study.covers_counts();
}

#[test]
fn negative_binomial_counts() {
    let count = |score: f64, exposure: f64, generator: &mut ChaCha8Rng| {
        let frailty = generator.sample(Gamma::new(2.0, 0.5).unwrap());
        generator.sample(Poisson::new(frailty * exposure * (score - 1.0).exp()).unwrap())
    };
    let study = Study::new(Likelihood::NegativeBinomial(Default::default()), true, count);
    study.recovers_the_effects();
    assert_near(study.parameter(0)[0], 2.0, 0.25, "the dispersion");
    study.is_calibrated(0, 0.08, |row| row.target);
    study.covers_counts();
}

#[test]
fn successes_out_of_trials() {
    let successes = |score, trials: f64, generator: &mut ChaCha8Rng| {
        generator.sample(Binomial::new(trials as u64, sigmoid(score)).unwrap()) as f64
    };
    let study = Study::new(Likelihood::Binomial(Default::default()), true, successes);
    study.recovers_the_effects();
    study.is_calibrated(0, 0.0, |row| row.target / row.inputs[1]);
    study.covers_counts();
}

#[test]
fn overdispersed_successes() {
    let successes = |score, trials: f64, generator: &mut ChaCha8Rng| {
        let chance =
            generator.sample(Beta::new(5.0 * sigmoid(score), 5.0 * sigmoid(-score)).unwrap());
        generator.sample(Binomial::new(trials as u64, chance).unwrap()) as f64
    };
    let study = Study::new(Likelihood::BetaBinomial(Default::default()), true, successes);
    study.recovers_the_effects();
    assert_near(study.parameter(0)[0], 5.0, 0.7, "the dispersion");
    study.is_calibrated(0, 0.0, |row| row.target / row.inputs[1]);
    study.covers_counts();
}

#[test]
fn ordered_classes() {
    const CUTS: [f64; 3] = [-1.5, 0.0, 0.8];
    let class = |score: f64, _, generator: &mut ChaCha8Rng| {
        let chance: f64 = generator.random();
        CUTS.iter().filter(|cut| chance < sigmoid(score - **cut)).count() as f64
    };
    let study = Study::new(with_classes(LossKind::Ordinal, 4), false, class);
    study.recovers_the_effects();
    let cuts = study.parameter(0);
    for k in 1..3 {
        assert_near(cuts[k] - cuts[k - 1], CUTS[k] - CUTS[k - 1], 0.12, "a gap between cut points");
    }
    (0..4).for_each(|k| study.is_calibrated(k, 0.03, |row| f64::from(row.target == k as f64)));
}

#[test]
fn classes_with_no_order() {
    const SLOPES: [f64; 4] = [0.0, 1.0, -1.0, 0.5];
    let random = &mut Random::new(3, &[]);
    let tastes: Vec<Vec<f64>> = (0..TASKS).map(|_| normals(4, 1.0, random)).collect();
    let mut row = |task: usize| {
        let x = random.normal();
        // The class with the largest score plus Gumbel noise follows the softmax.
        let utility =
            |k: usize| (tastes[task][k] + SLOPES[k] * x - (-random.uniform().ln()).ln(), k);
        let class = (0..4).map(utility).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
        Row { task, inputs: vec![x], target: class as f64, truth: 0.0 }
    };
    let (training, test) = (draw(TASKS, 12, &mut row), draw(TASKS, 40, row));
    let likelihood = with_classes(LossKind::Multiclass, 4);
    let model = fit(&training, likelihood, &Options::new(vec![Input::Number])).model;
    let slope = |k: usize| model.contrast(Some(&[0.0]), &[1.0], k).population.estimate.value;
    (1..4).for_each(|k| assert_near(slope(k) - slope(0), SLOPES[k], 0.2, "a slope"));
    assert_near(
        model.contrast(None, &[0.0], 1).population.task_deviation,
        1.0,
        0.2,
        "the tasks' spread",
    );
    let study = Study { model, test };
    (0..4).for_each(|k| study.is_calibrated(k, 0.04, |row| f64::from(row.target == k as f64)));
}

#[test]
fn a_task_of_zeros_fits_beside_counts_in_the_millions() {
    let random = &mut Random::new(4, &[]);
    let rows = draw(12, 8, |task| {
        let truth = if task == 0 { 0.0 } else { 4f64.powi(task as i32) };
        let target = (truth + truth.sqrt() * random.normal()).round().max(0.0);
        Row { task, inputs: vec![random.normal()], target, truth }
    });
    let counts =
        [Likelihood::Poisson(Default::default()), Likelihood::NegativeBinomial(Default::default())];
    for likelihood in counts {
        let model = fit(&rows, likelihood, &Options::new(vec![Input::Number])).model;
        let mut predictor = model.predictor();
        for row in rows.iter().step_by(8) {
            predictor.forecast(Some(row.task), &[0.0]);
            let slack = 0.02 * row.truth + 1.5 * row.truth.sqrt() + 0.5;
            assert_near(predictor.expectations()[0], row.truth, slack, "a task's rate");
        }
    }
}

#[test]
fn a_class_with_one_row_fits() {
    let random = &mut Random::new(5, &[]);
    let mut rows = draw(20, 10, |task| {
        let x = random.normal();
        Row { task, inputs: vec![x], target: f64::from(x + random.normal() > 0.0), truth: 0.0 }
    });
    rows[13].target = 2.0;
    for likelihood in [with_classes(LossKind::Ordinal, 3), with_classes(LossKind::Multiclass, 3)] {
        let model = fit(&rows, likelihood, &Options::new(vec![Input::Number])).model;
        let mut predictor = model.predictor();
        predictor.forecast(Some(5), &[0.0]);
        let chances = predictor.expectations();
        assert_near(chances.iter().sum(), 1.0, 1e-9, "the probabilities' sum");
        assert!((1e-5..0.03).contains(&chances[2]), "{chances:?}");
    }
}
