//! What cannot be seen from outside: the folds, and each held-out prediction.

use std::collections::HashSet;

use mtrl_data::{Column, Table};
use mtrl_linalg::Random;
use mtrl_model::{Outcome, Roles};

use crate::compare::{Mean, clustered};
use crate::plan::Plan;
use crate::sample::{Problem, Sample, Stamps};
use crate::{EvaluateOptions, Finding, Gain, trial};

/// Six tasks on the same twelve days, which fall in six batches. `spoil` names a row whose
/// target, second feature and category are wild. The first feature alone fixes the rows' order.
fn table(spoil: Option<usize>) -> Table {
    let noise = |row: usize, k: u64| Random::new(1, &[row as u64, k]).normal();
    let numbers = |cell: &dyn Fn(usize) -> f64| Column::Numbers((0..72).map(cell).collect());
    let wild = |row, usual| if Some(row) == spoil { 1e3 } else { usual };
    let colour = |row| Some(if Some(row) == spoil { "new" } else { ["red", "blue"][row % 2] });
    let y = |i| noise(i, 0) * (1.0 + noise(i / 12, 3)) + noise(i, 1) + 0.3 * noise(i, 2);
    Table::new([
        ("task", numbers(&|row| (row / 12) as f64)),
        ("x1", numbers(&|row| noise(row, 0))),
        ("x2", numbers(&|row| wild(row, noise(row, 1)))),
        ("colour", Column::Text((0..72).map(colour).collect())),
        ("y", numbers(&|row| wild(row, y(row)))),
        ("z", numbers(&|row| wild(row, y(row) + noise(row, 4)))),
        ("u", numbers(&|row| wild(row, noise(row, 5)))),
        ("v", numbers(&|row| if row % 5 == 1 { f64::NAN } else { wild(row, noise(row, 6)) })),
        ("day", numbers(&|row| (row % 12) as f64)),
        ("batch", numbers(&|row| (row % 6) as f64)),
    ])
    .unwrap()
}

fn layouts() -> [Roles; 5] {
    let long = Roles::new().features(["x1", "x2", "colour"]);
    let wide = long.clone().targets(["y", "z", "u", "v"]);
    [long.clone().time("day"), long.clone().group("batch"), long, wide.clone().time("day"), wide]
}

fn with_plans<T>(
    table: &Table,
    roles: &Roles,
    job: impl FnOnce(&Problem, &Sample<'_>, [Plan<'_>; 2]) -> T,
) -> T {
    let options = EvaluateOptions::new();
    let problem = Problem::new(table, roles, &options, &mut Vec::new()).unwrap();
    let data = Sample::read(table, &problem, &mut Vec::new()).unwrap();
    let plans = Plan::both(&data, None, &options, &mut Vec::new()).unwrap();
    job(&problem, &data, plans.map(Option::unwrap))
}

#[test]
fn a_held_out_row_changes_no_other_prediction_of_its_fold() {
    for roles in layouts() {
        for kind in 0..2 {
            // For each model and round, every outcome.
            let predict = |spoil| {
                with_plans(&table(spoil), &roles, |problem, data, plans| {
                    let trials = trial::run(data, &plans[kind], problem, &None).unwrap();
                    let rounds = |own: Vec<trial::Trial>| -> Vec<Vec<Outcome>> {
                        own.into_iter().map(|trial| trial.outcomes.concat()).collect()
                    };
                    trials.into_iter().map(rounds).collect::<Vec<_>>()
                })
            };
            let clean = predict(None);
            let row = clean[0][0][0].row;
            let others = |outcomes: &[Outcome]| -> Vec<f64> {
                outcomes.iter().filter(|o| o.row != row).map(|o| o.score).collect()
            };
            for (clean, spoiled) in clean.iter().zip(predict(Some(row))) {
                assert!(others(&clean[0]).len() > 3);
                assert_eq!(others(&clean[0]), others(&spoiled[0]), "{roles:?}");
                // Where the row is fitted on, it does leave a mark.
                if kind == 0 {
                    assert_ne!(others(&clean[2]), others(&spoiled[2]), "{roles:?}");
                }
            }
        }
    }
}

#[test]
fn folds_keep_rows_groups_times_and_new_tasks_apart() {
    for roles in layouts() {
        with_plans(&table(None), &roles, |_, data, [known, new]| {
            let task = |cell: &usize| data.cells[*cell].task;
            for round in known.rounds.iter().chain(&new.rounds) {
                let pools = || round.pools.iter().flatten();
                let seen: HashSet<usize> =
                    round.train.iter().chain(pools()).map(|cell| data.unit(*cell)).collect();
                assert!(round.scored.iter().all(|cell| !seen.contains(&data.unit(*cell))));
                let fitted: HashSet<usize> = round.train.iter().map(task).collect();
                let is_known = round.pools.is_empty();
                assert!(round.scored.iter().all(|cell| fitted.contains(&task(cell)) == is_known));
                if let Stamps::Times(times) = &data.stamps {
                    let time = |cell: &usize| times[data.cells[*cell].rank];
                    let first = round.scored.iter().map(time).fold(f64::INFINITY, f64::min);
                    let own = if is_known {
                        round.train.iter().collect()
                    } else {
                        Vec::from_iter(pools())
                    };
                    assert!(own.into_iter().all(|cell| time(cell) < first));
                }
            }
            let scored: Vec<_> = known.rounds.iter().flat_map(|round| &round.scored).collect();
            assert_eq!(HashSet::<_>::from_iter(&scored).len(), scored.len());
            assert_eq!(scored.len() == data.cells.len(), roles.time.is_none());
            assert_eq!(new.rounds.iter().map(|r| r.pools.len()).sum::<usize>(), data.tasks.len());
        });
    }
}

#[test]
fn equal_clusters_give_the_standard_error_of_their_means() {
    // The means are 1, 2 and 6, whose variance is 7.
    let values = [(0, 0.0), (1, 2.0), (2, 5.0), (0, 2.0), (1, 2.0), (2, 7.0)];
    let entries = || values.into_iter().map(|(cluster, value)| (cluster, 0.5, value));
    let Mean { mean, standard_error: error, .. } = clustered(entries(), 2);
    assert!((mean - 3.0).abs() < 1e-12 && (error.unwrap() - (7f64 / 3.0).sqrt()).abs() < 1e-12);
    assert_eq!(clustered(entries(), 4).standard_error, None);
}

#[test]
fn standard_errors_match_the_spread_of_means_over_ragged_weighted_clusters() {
    let draw = |trial: u64| {
        let mut random = Random::new(2, &[trial]);
        let mut entries = Vec::new();
        for cluster in 0..40 {
            let own = random.normal();
            for row in 0..=cluster % 9 {
                entries.push((cluster, 1.0 + (row % 3) as f64, own + random.normal()));
            }
        }
        let Mean { mean, standard_error: error, .. } = clustered(entries.into_iter(), 2);
        [mean * mean, error.unwrap().powi(2)]
    };
    let [actual, claimed] = (0..2000).map(draw).fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    assert!(((claimed / actual).sqrt() - 1.0).abs() < 0.06, "{claimed} against {actual}");
}

#[test]
fn a_finding_needs_both_two_standard_errors_and_two_percent() {
    let cases = [
        (0.21, Some(0.1), Finding::Helps),
        (0.19, Some(0.001), Finding::NoMaterialGain),
        (3.0, Some(1.6), Finding::Undecided),
        (-0.21, Some(0.1), Finding::Hurts),
        (-0.19, Some(0.001), Finding::NoMaterialGain),
        (-3.0, Some(1.6), Finding::NoMaterialGain),
        (5.0, None, Finding::Undecided),
    ];
    let gain = |baseline, mean, standard_error, clusters| {
        Gain::new(baseline, Mean { mean, standard_error, clusters })
    };
    for (fall, error, finding) in cases {
        assert_eq!(gain(10.0, fall, error, 200).finding, finding, "{fall} ± {error:?}");
    }
    assert_eq!(gain(0.0, 0.0, Some(0.0), 200).relative, 0.0);
    assert_eq!(gain(0.0, -0.3, Some(0.01), 200).finding, Finding::Hurts);
    // Three standard errors are enough among many tasks, and not among four.
    assert_eq!(gain(10.0, 3.0, Some(1.0), 200).finding, Finding::Helps);
    assert_eq!(gain(10.0, 3.0, Some(1.0), 4).finding, Finding::Undecided);
}
