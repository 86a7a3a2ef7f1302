//! The convex models against optima from an interior-point solver, on 12 tasks of 1 to 40 rows.

use mtrl_data::{EnvironmentKind, Matrix, Tasks};
use mtrl_opt::*;

use crate::support::environment;

fn records(text: &str) -> Vec<Vec<&str>> {
    text.lines().skip(1).map(|line| line.split(',').collect()).collect()
}

fn ragged(target: &str) -> Tasks {
    let rows = records(include_str!("ragged.csv"));
    let sizes: Vec<usize> = rows.chunk_by(|a, b| a[0] == b[0]).map(<[_]>::len).collect();
    let label = |row: &[&str]| if row[2] == "1" { 1.0 } else { -1.0 };
    let targets = rows
        .iter()
        .map(|row| if target == "value" { row[1].parse().unwrap() } else { label(row) })
        .collect();
    Tasks::new(
        Matrix::from_fn(rows.len(), 8, |i, j| rows[i][3 + j].parse().unwrap()),
        targets,
        &sizes,
    )
    .unwrap()
}

/// A name, a learner, its problem, and the optimum.
type Case = (String, Box<dyn Learner>, Tasks, Loss, f64);

fn cases() -> Vec<Case> {
    let case = |row: Vec<&str>| {
        let penalty = row[3].parse().unwrap();
        let learner: Box<dyn Learner> = match row[0] {
            "independent" => Box::new(Independent::ridge(penalty)),
            "pooled" => Box::new(Pooled::new(penalty)),
            "shared-offset" => Box::new(SharedOffset::new(penalty, row[4].parse().unwrap())),
            "trace" => Box::new(Trace::new(penalty)),
            _ => Box::new(GroupLasso::new(penalty)),
        };
        let loss = [Loss::Squared, Loss::Logistic, Loss::Hinge { margin: 1.0 }]
            .into_iter()
            .find(|loss| loss.name() == row[1]);
        (row.join(" "), learner, ragged(row[2]), loss.unwrap(), row[5].parse().unwrap())
    };
    records(include_str!("optima.csv")).into_iter().map(case).collect()
}

#[test]
fn every_reference_optimum_is_reached() {
    for (name, learner, tasks, loss, optimum) in cases() {
        let report = learner.fit(&tasks, &Options::new(loss).tolerance(1e-8)).unwrap().report;
        assert!(report.converged(), "{name}: {report:?}");
        assert!((report.objective / optimum - 1.0).abs() < 1e-6, "{name}: {report:?}");
        assert!(report.duality_gap.unwrap() < 1e-6, "{name}: {report:?}");
    }
}

#[test]
fn a_duality_gap_bounds_the_excess_of_a_rough_fit() {
    for (name, learner, tasks, loss, optimum) in cases() {
        let report = learner.fit(&tasks, &Options::new(loss).tolerance(0.02)).unwrap().report;
        assert!(
            report.objective - optimum <= report.duality_gap.unwrap() + 1e-8,
            "{name}: {report:?}"
        );

        let options = Options::new(loss).intercept_penalty(0.3);
        let best = learner.fit(&tasks, &options.clone().tolerance(1e-8)).unwrap().report;
        let rough = learner.fit(&tasks, &options.tolerance(0.02)).unwrap().report;
        assert!(best.converged() && best.objective < optimum, "{name}: {best:?}");
        if name.starts_with("trace") || name.starts_with("group") {
            assert!(
                rough.objective - best.objective <= rough.duality_gap.unwrap() + 1e-12,
                "{name}: {rough:?}"
            );
        }
    }
}

#[test]
fn the_rule_for_new_heads_gives_back_the_training_heads() {
    for (name, learner, tasks, loss, _) in
        cases().into_iter().filter(|case| case.3 == Loss::Logistic)
    {
        let options = Options::new(loss).intercept_penalty(0.3).tolerance(1e-9);
        let learned = learner.fit(&tasks, &options).unwrap().learned;
        let again = learned.adapt(&tasks, &options).unwrap().learned;
        for t in 0..tasks.n_tasks() {
            let x = tasks.task(t).inputs.row(0);
            assert!((learned.score(Some(t), x) - again.score(Some(t), x)).abs() < 1e-3, "{name}");
        }
    }
}

#[test]
fn a_path_starts_where_the_weights_leave_zero() {
    let (tasks, options) =
        (ragged("label"), Options::new(Loss::Logistic).intercept_penalty(0.1).tolerance(1e-8));
    let ranks =
        |fits: Vec<Fit>| fits.iter().map(|fit| fit.learned.rank().unwrap()).collect::<Vec<_>>();
    let around = |largest: f64| [1.01 * largest, 0.99 * largest];
    let trace =
        Trace::path(&tasks, &around(Trace::largest_penalty(&tasks, &options).unwrap()), &options);
    let groups = GroupLasso::path(
        &tasks,
        &around(GroupLasso::largest_penalty(&tasks, &options).unwrap()),
        &options,
    );
    assert_eq!([ranks(trace.unwrap()), ranks(groups.unwrap())], [[0, 1], [0, 1]]);
}

#[test]
fn tasks_that_share_their_inputs_fit_as_their_long_form() {
    let source = environment(EnvironmentKind::Support, 9, 3, 0.0);
    let inputs = source.sample(0..1, 30, 0).unwrap().inputs().clone();
    let targets: Vec<f64> = (0..150)
        .map(|i| source.task(i / 30).score(inputs.row(i % 30)) + (i as f64).sin())
        .collect();
    let long =
        Tasks::new(Matrix::from_fn(150, 9, |i, j| inputs[(i % 30, j)]), targets.clone(), &[30; 5])
            .unwrap();
    let wide =
        Tasks::indexed(inputs, (0..150).map(|i| i % 30).collect(), targets, &[30; 5]).unwrap();
    assert!(wide.has_common_inputs() && !long.has_common_inputs());
    let options = Options::new(Loss::Squared).intercept_penalty(0.2).tolerance(1e-9);
    for learner in [&GroupLasso::new(0.3) as &dyn Learner, &Trace::new(0.3)] {
        let [long, wide] =
            [&long, &wide].map(|tasks| learner.fit(tasks, &options).unwrap().report.objective);
        assert!((long - wide).abs() < 1e-8);
    }
}

#[test]
fn a_weight_of_two_counts_as_the_row_twice() {
    let inputs = |rows: &[f64]| Matrix::new(rows.len(), 1, rows.to_vec()).unwrap();
    let weighted = Tasks::new(inputs(&[1.0, 2.0]), vec![1.0, 3.0], &[2])
        .unwrap()
        .with_weights(vec![2.0, 1.0])
        .unwrap();
    let fit = Independent::ridge(0.5).fit(&weighted, &Options::new(Loss::Squared)).unwrap();
    // mean(xy) / (mean(x²) + λ) over the rows (1, 1), (1, 1) and (2, 3).
    assert!((fit.learned.code(Some(0))[0] - (8.0 / 3.0) / (2.0 + 0.5)).abs() < 1e-10);
}
