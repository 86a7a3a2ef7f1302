//! What must hold for every learner.

use std::sync::Arc;

use mtrl_data::EnvironmentKind::Halfspace;
use mtrl_data::{Matrix, Tasks};
use mtrl_linalg::Random;
use mtrl_opt::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{environment, every_learner};

fn tasks(count: usize, samples: usize) -> Tasks {
    environment(Halfspace, 4, 2, 0.3).sample(0..count, samples, 0).unwrap()
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let (tasks, options) =
        (tasks(150, 40), Options::new(Loss::Logistic).intercept_penalty(0.5).max_iterations(6));
    for (name, learner) in every_learner() {
        let [one, two] = [1, 2].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| learner.fit(&tasks, &options)).unwrap()
        });
        assert!(one.learned == two.learned && one.report == two.report, "{name}");
    }
}

#[test]
fn saving_changes_nothing_and_adapting_leaves_old_tasks_alone() {
    let (all, options) = (tasks(14, 12), Options::new(Loss::Logistic).intercept_penalty(0.5));
    for (name, learner) in every_learner() {
        let learned = learner.fit(&all.prefix(12, 12), &options).unwrap().learned;
        let mut loaded: Learned =
            serde_json::from_str(&serde_json::to_string(&learned).unwrap()).unwrap();
        assert_eq!(loaded, learned, "{name}");
        let new = loaded.adapt(&all.subset(12..14, |_, _| true), &options).unwrap().learned;
        loaded.take_task(None, &new, 1).unwrap();
        loaded.take_task(Some(0), &new, 0).unwrap();
        let x = all.rows().row(3);
        assert!(
            (1..12).all(|t| loaded.probability(Some(t), x) == learned.probability(Some(t), x)),
            "{name}"
        );
        assert_eq!(
            [0, 12].map(|t| loaded.probability(Some(t), x)),
            [0, 1].map(|t| new.probability(Some(t), x)),
            "{name}"
        );
    }
}

#[test]
fn a_fit_can_be_cancelled_and_says_when_it_ran_out_of_iterations() {
    let (tasks, options) = (tasks(20, 15), Options::new(Loss::Logistic).intercept_penalty(0.5));
    for (name, learner) in every_learner() {
        let cancelled = learner.fit(&tasks, &options.clone().observer(Arc::new(|_| false)));
        assert_eq!(cancelled.unwrap_err(), Error::Cancelled, "{name}");
        let report = learner
            .fit(&tasks, &options.clone().tolerance(1e-12).max_iterations(1))
            .unwrap()
            .report;
        // The pooled model is one exact solve.
        assert_eq!(
            report.stop,
            if name == "pooled" { Stop::Converged } else { Stop::IterationLimit },
            "{name}"
        );
    }
}

#[test]
fn bad_settings_and_targets_are_named() {
    let (tasks, options) = (tasks(3, 5), Options::new(Loss::Logistic));
    let message = |learner: &dyn Learner, tasks: &Tasks, options: &Options| {
        learner.fit(tasks, options).unwrap_err().to_string()
    };
    assert_eq!(
        message(&Trace::new(-1.0), &tasks, &options),
        "the penalty is -1, but must be positive and finite"
    );
    assert!(message(&Dictionary::new(0, 1.0), &tasks, &options).starts_with("the rank is 0"));
    assert!(
        message(&Trace::new(1.0), &tasks, &Options::new(Loss::Hinge { margin: 1.0 }))
            .starts_with("the loss is hinge")
    );
    assert!(message(&Pooled::new(1.0), &tasks.prefix(3, 0), &options).contains("no rows"));
    let halves = Tasks::new(Matrix::zeros(1, 1), vec![0.5], &[1]).unwrap();
    assert!(message(&Pooled::new(1.0), &halves, &options).contains("row 0 has 0.5"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    /// Empty and one-row tasks, one class, and constant, duplicated or oddly scaled columns.
    #[test]
    fn awkward_tasks_give_a_finite_fit(
        sizes in prop::collection::vec(0usize..9, 0..4),
        unit in prop::sample::select(vec![0.0, 1e-4, 1.0, 1e3]),
        bias in prop::sample::select(vec![0.0, 9.0]),
        intercept: bool,
        seed: u64,
    ) {
        let sizes = [sizes, vec![1]].concat();
        let (rows, mut random) = (sizes.iter().sum(), Random::new(seed, &[]));
        let values: Vec<f64> = (0..rows).map(|_| unit * random.normal()).collect();
        let inputs = Matrix::from_fn(rows, 4, |i, j| [values[i], values[i], 0.0, unit * random.normal()][j]);
        let tasks = Tasks::new(inputs, (0..rows).map(|_| (random.normal() + bias).signum()).collect(), &sizes).unwrap();
        for loss in [Loss::Squared, Loss::Logistic, Loss::Hinge { margin: 1.0 }] {
            let options = Options::new(loss).max_iterations(200);
            let options = if intercept { options.intercept_penalty(0.1) } else { options };
            for (name, learner) in every_learner() {
                match learner.fit(&tasks, &options) {
                    Ok(fit) => prop_assert!(fit.learned.score(Some(0), &[1.0; 4]).is_finite() && fit.report.optimality.is_finite()),
                    Err(error) => prop_assert!(matches!(error, Error::Setting { name: "the loss", .. }), "{name} {loss:?}: {error}"),
                }
            }
        }
    }
}

#[test]
fn a_kernel_fit_can_be_cancelled_while_its_landmarks_are_decomposed() {
    // The decomposition of so many landmarks takes several seconds.
    let (tasks, start) = (tasks(100, 25), std::time::Instant::now());
    let observer = Arc::new(move |_| start.elapsed().as_secs_f64() < 0.2);
    let options = Options::new(Loss::Logistic).observer(observer);
    let cancelled = Kernel::new(2, 3.0, 0.5).landmarks(2500).fit(&tasks, &options);
    assert_eq!(cancelled.unwrap_err(), Error::Cancelled);
    assert!(start.elapsed().as_secs_f64() < 1.2, "{:?}", start.elapsed());
}

#[test]
fn a_weak_penalty_is_solved_until_its_duality_gap_is_met() {
    let tasks = tasks(20, 40);
    for loss in [Loss::Squared, Loss::Logistic, Loss::Hinge { margin: 1.0 }] {
        for penalty in [1e-1, 1e-3, 1e-5] {
            let learners: [&dyn Learner; 3] = [
                &Independent::ridge(penalty),
                &Pooled::new(penalty),
                &SharedOffset::new(0.1, penalty),
            ];
            for learner in learners {
                let options = Options::new(loss).intercept_penalty(0.5);
                let report = learner.fit(&tasks, &options).unwrap().report;
                let is_certified = report.duality_gap.unwrap() <= report.tolerance;
                assert!(report.converged() && is_certified, "{loss:?}, {penalty}: {report:?}");
            }
        }
    }
}
