//! The paper's model.

use mtrl_data::EnvironmentKind::{Halfspace, Linear};
use mtrl_linalg::{Matrix, norm, span_similarity};
use mtrl_opt::*;

use crate::support::environment;

#[test]
fn the_two_solvers_reach_the_same_objective() {
    for (kind, loss) in [
        (Linear, Loss::Squared),
        (Halfspace, Loss::Logistic),
        (Halfspace, Loss::Hinge { margin: 0.5 }),
    ] {
        let source = environment(kind, 20, 3, 0.3);
        let tasks = source.sample(0..40, 40, 0).unwrap();
        for constraint in [Constraint::Ball, Constraint::Orthonormal] {
            for options in [Options::new(loss), Options::new(loss).intercept_penalty(0.5)] {
                let [alternating, projected] =
                    [Solver::Alternating, Solver::Projected].map(|solver| {
                        let fit = Dictionary::new(3, 1.5)
                            .constraint(constraint)
                            .solver(solver)
                            .fit(&tasks, &options)
                            .unwrap();
                        let atoms = fit.learned.atoms().unwrap();
                        assert!(
                            fit.report.converged(),
                            "{loss:?} {constraint:?} {solver:?} {:?}",
                            fit.report
                        );
                        assert!(span_similarity(source.atoms(), &atoms).unwrap() > 0.95);
                        assert!(norm(atoms.values()).powi(2) <= 3.0 + 1e-9);
                        assert!((0..40).all(|t| norm(fit.learned.code(Some(t))) <= 1.5 + 1e-9));
                        fit.report.objective
                    });
                assert!(
                    (alternating - projected).abs() < 1e-3,
                    "{loss:?} {constraint:?}: {alternating} {projected}"
                );
            }
        }
    }
}

/// With the identity as every task's inputs, the best rank-K fit is the truncated SVD of the targets.
#[test]
fn the_squared_loss_reaches_the_eckart_young_optimum() {
    let targets = environment(Linear, 6, 1, 0.0).sample(0..1, 15, 0).unwrap().inputs().clone();
    let tail: f64 = mtrl_linalg::singular_values(&targets).unwrap()[2..]
        .iter()
        .map(|value| value * value)
        .sum();
    let tasks = mtrl_data::Tasks::indexed(
        Matrix::identity(6),
        (0..90).map(|i| i % 6).collect(),
        targets.into_values(),
        &[6; 15],
    );
    for solver in [Solver::Alternating, Solver::Projected] {
        let fit = Dictionary::new(2, 20.0)
            .solver(solver)
            .fit(tasks.as_ref().unwrap(), &Options::new(Loss::Squared).tolerance(1e-10));
        assert!((fit.unwrap().report.objective - 0.5 * tail / 90.0).abs() < 1e-7);
    }
}

#[test]
fn the_truncated_hinge_improves_on_the_hinge_it_starts_from() {
    let tasks = environment(Halfspace, 10, 2, 1.0).sample(0..30, 40, 0).unwrap();
    let (hinge, truncated) = (Loss::Hinge { margin: 0.5 }, Loss::TruncatedHinge { margin: 0.5 });
    for learner in [&Dictionary::new(2, 1.0) as &dyn Learner, &Independent::ball(1.0)] {
        let start = learner
            .fit(&tasks, &Options::new(hinge))
            .unwrap()
            .learned
            .risk(&tasks, truncated)
            .unwrap();
        let fit = learner.fit(&tasks, &Options::new(truncated)).unwrap();
        assert!(fit.report.converged() && fit.report.objective < start - 0.01);
        assert!(
            (fit.learned.risk(&tasks, truncated).unwrap() - fit.report.objective).abs() < 1e-12
        );
    }
}

#[test]
fn the_default_stopping_rule_ends_near_the_converged_objective() {
    let tasks = environment(Halfspace, 50, 5, 0.0).sample(0..80, 80, 0).unwrap();
    let options = Options::new(Loss::Hinge { margin: 0.5 });
    let [quick, slow] = [options.clone(), options.tolerance(1e-6)]
        .map(|options| Dictionary::new(5, 1.0).fit(&tasks, &options).unwrap().report);
    assert!(quick.converged() && quick.objective - slow.objective < 1e-3, "{quick:?} {slow:?}");
}

#[test]
fn a_bounded_head_meets_its_duality_gap() {
    for samples in [5, 30, 120] {
        let tasks = environment(Halfspace, 30, 2, 0.5).sample(0..10, samples, 0).unwrap();
        for loss in [Loss::Squared, Loss::Logistic, Loss::Hinge { margin: 0.4 }] {
            let report = Independent::ball(0.8)
                .fit(&tasks, &Options::new(loss).tolerance(1e-6))
                .unwrap()
                .report;
            assert!(
                report.converged() && report.duality_gap.unwrap() < 1e-4,
                "{samples} {loss:?} {report:?}"
            );
        }
    }
}
