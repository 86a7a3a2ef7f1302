//! The theory against the solvers: error floors, stability, certificates and the planner.

use mtrl_data::{Environment, EnvironmentKind, Tasks};
use mtrl_experiments::{Error, ReplaceOne, Sweep};
use mtrl_linalg::Matrix;
use mtrl_opt::{Dictionary, Independent, Learner, Loss, Options};
use mtrl_theory::{Halfspace, Inequality, Planner, Stability, certify_new_tasks};

#[test]
fn learning_alone_errs_more_than_theorem_7_says() {
    const TASKS: usize = 100;
    for (dim, samples) in [(50, 5), (50, 25), (200, 20), (200, 150)] {
        let world = Environment::new(EnvironmentKind::Halfspace, dim, 2, 0.0, 1).unwrap();
        let tasks = world.sample(0..TASKS, samples, 0).unwrap();
        let floor = Halfspace::new(dim, 2, 0.05).independent_error(samples as f64).unwrap();
        assert!(!floor.vacuous);
        for (learner, loss) in [
            (Independent::ball(1.0), Loss::Hinge { margin: 0.5 }),
            (Independent::ridge(0.1), Loss::Logistic),
        ] {
            let learned = learner.fit(&tasks, &Options::new(loss)).unwrap().learned;
            let error = |t| world.task(t).halfspace_error(learned.code(Some(t)));
            let least = (0..TASKS).map(error).fold(1.0, f64::min);
            assert!(least > floor.value, "d = {dim}, n = {samples}: {least} < {}", floor.value);
        }
    }
}

#[test]
fn frozen_stability_lies_under_the_bound() {
    // The last setting has fewer rows than features, so ε is above 0.
    for (dim, tasks, samples, radius) in
        [(1, 30, 10, None), (5, 20, 25, None), (5, 10, 10, Some(0.2)), (30, 3, 6, Some(1.0))]
    {
        let world = Environment::new(EnvironmentKind::Offset, dim, 0, 0.5, 2).unwrap();
        let whole = world.sample(0..tasks, samples, 0).unwrap();
        let ragged = whole.subset(0..tasks, |t, row| row - whole.range(t).start >= t % 4);
        let probe = ReplaceOne::new(1.0, 0.01).radius(radius).replacements(40);
        let measured = probe.run(&ragged, |_| true).unwrap();
        assert!(measured.converged && measured.frozen > 0.0);
        for replacement in &measured.replacements {
            assert!(replacement.frozen <= replacement.bound, "{replacement:?}");
            assert_eq!(replacement.reconstruction_error > 0.0, dim == 30);
        }
    }
}

#[test]
fn frozen_fits_close_their_gap_though_no_penalty_holds_them() {
    for seed in 0..10 {
        let world = Environment::new(EnvironmentKind::Offset, 10, 0, 0.5, seed).unwrap();
        let tasks = world.sample(0..40, 25, 0).unwrap();
        let held: Vec<bool> = (0..tasks.n_rows()).map(|i| i % 25 < 20).collect();
        let probe = ReplaceOne::new(1.0, 0.01).radius(2.0).seed(seed);
        assert!(probe.measure(&tasks, &held, |_| true).unwrap().converged, "seed {seed}");
    }
}

#[test]
fn free_weights_break_the_bound() {
    // Task 0 has the input 1 and task 1 the input 1000. One of task 0's two labels is flipped.
    let inputs = Matrix::new(5, 1, vec![1.0, 1.0, 1.0, 1000.0, 1000.0]).unwrap();
    let tasks = Tasks::new(inputs, vec![1.0, 1.0, -1.0, 1.0, 1.0], &[3, 2]).unwrap();
    let probe = ReplaceOne::new(1e-6, 1e-6).replacements(1);
    let measured = probe.measure(&tasks, &[false, false, true, false, false], |_| true).unwrap();

    // The prediction falls from 1 to 0, so ½(s − y)² at y = −1 falls from 2 to ½.
    assert!((measured.full - 1.5).abs() < 1e-4, "{measured:?}");
    let bound = Stability::new(2.0, 1.0, 0.001, 2.0, 2.0, 2.0).exact_stability().unwrap().value;
    assert!((bound - 8e-6).abs() < 1e-18);

    // With the weights frozen θ moves by 1/(1 + 1000²), and the residual at y = −1 is 2.
    assert!((measured.frozen / 2e-6 - 1.0).abs() < 1e-3, "{measured:?}");
    assert!(measured.frozen < bound && measured.frozen < measured.bound);
    assert!(measured.full > 1e4 * bound.max(measured.bound));
}

#[test]
fn measured_stability_ignores_the_thread_count_and_can_be_cancelled() {
    let world = Environment::new(EnvironmentKind::Offset, 4, 0, 0.5, 3).unwrap();
    let (tasks, probe) = (world.sample(0..6, 10, 0).unwrap(), ReplaceOne::new(1.0, 0.1));
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| probe.run(&tasks, |_| true).unwrap())
    };
    assert_eq!(on(1), on(3));
    assert!(matches!(probe.run(&tasks, |_| false), Err(Error::Cancelled)));
}

#[test]
fn stability_refuses_what_it_cannot_measure() {
    let world = Environment::new(EnvironmentKind::Offset, 2, 0, 0.5, 3).unwrap();
    let sample = |tasks, samples| world.sample(0..tasks, samples, 0).unwrap();
    let weighted = sample(2, 2).with_weights(vec![1.0, 2.0, 1.0, 1.0]).unwrap();
    for (tasks, words) in
        [(sample(1, 9), "two tasks"), (sample(4, 1), "second row"), (weighted, "weighted")]
    {
        let error = ReplaceOne::new(1.0, 1.0).run(&tasks, |_| true).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_certificate_covers_a_learned_dictionarys_risk_on_new_tasks() {
    const RUNS: usize = 40;
    const EACH: usize = 50;
    let world = Environment::new(EnvironmentKind::Halfspace, 20, 2, 0.0, 4).unwrap();
    let options = Options::new(Loss::Hinge { margin: 0.6 });
    let fit = Dictionary::new(2, 1.0).fit(&world.sample(0..60, 20, 0).unwrap(), &options).unwrap();
    let fresh = 60..60 + RUNS * EACH;
    let heads =
        fit.learned.adapt(&world.sample(fresh.clone(), 20, 0).unwrap(), &options).unwrap().learned;
    let exact = |t| world.task(60 + t).halfspace_error(&heads.coefficients(Some(t)).unwrap());
    let risk = (0..fresh.len()).map(exact).sum::<f64>() / fresh.len() as f64;
    let tests = world.sample(fresh, 10, 1).unwrap();
    let losses: Vec<f64> = (tests.iter().enumerate())
        .map(|(t, task)| {
            let rows = task.inputs.iter().zip(task.targets);
            rows.filter(|(x, y)| heads.score(Some(t), x) * **y <= 0.0).count() as f64 / 10.0
        })
        .collect();
    let certify = |losses| certify_new_tasks(losses, Inequality::Best, 0.05).unwrap().value;
    let bounds: Vec<f64> = losses.chunks(EACH).map(certify).collect();
    assert!(bounds.iter().filter(|bound| **bound < risk).count() <= RUNS / 20);
    assert!(bounds.iter().all(|bound| *bound < 0.35), "{bounds:?}");
}

#[test]
fn the_planner_matches_learning_alone_and_is_cautious_about_transfer() {
    for cell in Sweep::new(2, 2, [15, 100], [10, 40]).trials(4).run(|_| true).unwrap() {
        let plan =
            Planner::new(50, 2, cell.samples as f64).tasks(cell.tasks as f64).plan().unwrap();
        assert!((plan.independent_error - cell.itl_new_error).abs() < 0.02, "{plan:?} {cell:?}");
        let caution = plan.transfer_error.unwrap() - cell.ltl_error;
        // It is furthest off with few tasks, where the spectral learner barely finds the subspace.
        let most = if cell.tasks < 100 { 0.15 } else { 0.08 };
        assert!((0.0..most).contains(&caution), "{plan:?} {cell:?}");
    }
}
