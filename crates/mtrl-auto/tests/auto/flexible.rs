//! Curves and trees are used where they help, and cost nothing where they do not.

use std::sync::atomic::{AtomicUsize, Ordering};

use mtrl_auto::{Input, Options, Problem, auto};
use mtrl_linalg::Random;
use mtrl_mixed::{Error, Model};

use crate::support::*;

fn options() -> Options {
    Options::new(vec![Input::Number; 4])
}

fn flexible(rows: &[Row]) -> Model {
    auto(&Problem::new(&tasks_of(rows), gaussian()), &options()).unwrap().fit.model
}

/// Training and test rows of tasks with their own intercepts and slopes, around `shared`.
fn around(seed: u64, shared: impl Fn(&[f64]) -> f64) -> [Vec<Row>; 2] {
    let random = &mut Random::new(seed, &[]);
    let (intercepts, slopes) = (normals(150, 1.0, random), normals(150, 0.5, random));
    let mut row = |task: usize| {
        let inputs = normals(4, 1.0, random);
        let truth = intercepts[task] + slopes[task] * inputs[0] + shared(&inputs);
        Row { task, inputs, target: truth + 0.5 * random.normal(), truth }
    };
    [draw(150, 20, &mut row), draw(150, 20, row)]
}

#[test]
fn a_linear_table_is_left_linear() {
    for seed in 0..4 {
        let [training, test] = around(seed, |x| x[0] - 0.5 * x[1] + 0.2 * x[2]);
        let linear = fit(&training, gaussian(), &options());
        let ratio = rmse(&flexible(&training), &test) / rmse(&linear.model, &test);
        assert!(ratio <= 1.02, "seed {seed}: {ratio}");
    }
}

#[test]
fn effects_of_task_means_are_not_left_to_trees() {
    for seed in 0..3 {
        let (random, mut rows) = (&mut Random::new(seed, &[]), Vec::new());
        for task in 0..150 {
            let level = random.normal();
            let mut own: Vec<Vec<f64>> = (0..20).map(|_| normals(4, 1.0, random)).collect();
            own.iter_mut().for_each(|inputs| inputs[0] += level);
            let task_mean = mean(own.iter().map(|inputs| inputs[0]));
            rows.extend(own.into_iter().map(|inputs| {
                let truth = inputs[0] - 3.0 * task_mean;
                Row { task, inputs, target: truth + 0.5 * random.normal(), truth }
            }));
        }
        assert!(flexible(&rows).spec().inputs.forest.is_none(), "seed {seed}");
    }
}

#[test]
fn curves_and_interactions_are_found_and_intervals_still_cover() {
    let shapes: [fn(&[f64]) -> f64; 2] = [|x| (2.0 * x[1]).sin(), |x| (x[1] * x[2]).tanh()];
    for shape in shapes {
        let [training, test] = around(7, shape);
        let (linear, model) = (fit(&training, gaussian(), &options()).model, flexible(&training));
        let ratio = rmse(&model, &test) / rmse(&linear, &test);
        assert!(ratio < 0.6, "{ratio}");
        assert_near(coverage(&model, &test).0, 0.9, 0.03, "the coverage");
    }
}

#[test]
fn a_task_may_turn_a_shared_interaction_round() {
    let found = [11, 12, 13].map(factors_found);
    for (k, first) in [0, 1, 3].into_iter().enumerate() {
        assert_near(mean(found.map(|own| own[k])), factor(first), 0.35, "a factor");
    }
}

fn factor(task: usize) -> f64 {
    [-1.0, 1.0, 1.0, 2.0, 2.0][task % 5]
}

/// The mean factor that a fit gives to the tasks of each true one.
fn factors_found(seed: u64) -> [f64; 3] {
    let random = &mut Random::new(seed, &[]);
    let rows = draw(150, 20, |task| {
        let inputs = normals(4, 1.0, random);
        let truth = factor(task) * (inputs[1] * inputs[2]).tanh();
        Row { task, inputs, target: truth + 0.5 * random.normal(), truth }
    });
    // The tasks' factors are what is tested. Clusters would draw the nearer two together.
    let mut options = options();
    options.task_prior = Some(mtrl_auto::TaskPrior::Normal);
    let model = auto(&Problem::new(&tasks_of(&rows), gaussian()), &options).unwrap().fit.model;
    let mut predictor = model.predictor();
    // At these four corners, lines and curves cancel and the interaction is ±tanh 1.
    let mut found = |task: usize| {
        let corner = |(a, b)| a * b * predictor.locate(Some(task), &[0.0, a, b, 0.0])[0].mean;
        mean([(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(corner)) / 1f64.tanh()
    };
    [0, 1, 3].map(|first| mean((first..150).step_by(5).map(&mut found)))
}

#[test]
fn trees_still_help_a_table_too_large_to_boost_with_every_slope() {
    // Each of 72,000 rows has 63 head features, of which two matter.
    let random = &mut Random::new(10, &[]);
    let (intercepts, slopes) = (normals(3600, 1.0, random), normals(3600, 0.5, random));
    let mut row = |task: usize| {
        let mut inputs = normals(2, 1.0, random);
        let truth = intercepts[task] + slopes[task] * inputs[0] + (inputs[0] * inputs[1]).tanh();
        inputs.extend((0..6).map(|_| random.below(10) as f64));
        Row { task, inputs, target: truth + 0.5 * random.normal(), truth }
    };
    let (tasks, test) = (tasks_of(&draw(3600, 20, &mut row)), draw(3600, 1, row));
    let inputs = [vec![Input::Number; 2], vec![Input::Category { levels: 10 }; 6]].concat();
    let fit = auto(&Problem::new(&tasks, gaussian()), &Options::new(inputs));
    // Two effects from 20 rows each leave 0.5 · √(2/20) = 0.16. Without trees it would be over 0.5.
    let error = rmse(&fit.unwrap().fit.model, &test);
    assert!(error < 0.19, "{error}");
}

#[test]
fn the_threads_change_no_byte() {
    let [training, _] = around(8, |x| (x[1] * x[2]).tanh() + x[3].abs());
    let saved = |threads: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| format!("{:?}", flexible(&training).parts()))
    };
    assert!(saved(1) == saved(3));
}

#[test]
fn a_fit_can_be_cancelled_at_any_stage() {
    let tasks = tasks_of(&around(9, |x| (x[1] * x[2]).tanh())[0]);
    let run = |limit: usize| {
        let asked = AtomicUsize::new(0);
        let observer = || asked.fetch_add(1, Ordering::Relaxed) < limit;
        let fit =
            auto(&Problem { observer: &observer, ..Problem::new(&tasks, gaussian()) }, &options());
        (fit.map(drop), asked.into_inner())
    };
    let whole = run(usize::MAX).1;
    for tenth in 0..10 {
        let (outcome, asked) = run(whole * tenth / 10);
        assert!(matches!(outcome, Err(Error::Cancelled)) && asked <= whole * tenth / 10 + 16);
    }
}
