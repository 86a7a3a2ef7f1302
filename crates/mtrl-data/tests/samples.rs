//! Tasks, environments and folds.

use mtrl_data::{Environment, EnvironmentKind, Folds, Matrix, Tasks};
use mtrl_linalg::{Random, dot, norm};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Tasks whose only feature is the given value, with the label of its parity.
fn numbered(values: &[usize], sizes: &[usize]) -> Tasks {
    let targets = values.iter().map(|value| if value % 2 == 0 { 1.0 } else { -1.0 }).collect();
    Tasks::new(Matrix::from_fn(values.len(), 1, |i, _| values[i] as f64), targets, sizes).unwrap()
}

fn values(tasks: &Tasks) -> Vec<usize> {
    let mut values: Vec<usize> = tasks.rows().iter().map(|row| row[0] as usize).collect();
    values.sort();
    values
}

#[test]
fn bad_parts_are_refused_with_their_place() {
    let inputs = Matrix::new(2, 2, vec![0.0, 0.0, 0.0, f64::NAN]).unwrap();
    assert_eq!(
        Tasks::new(inputs, vec![0.0; 2], &[2]).unwrap_err().to_string(),
        "the input in row 1, column 1 is not finite"
    );
    assert!(Tasks::new(Matrix::zeros(2, 1), vec![0.0; 2], &[1, 2]).is_err());
    assert!(Tasks::indexed(Matrix::zeros(2, 1), vec![2], vec![0.0], &[1]).is_err());
    assert!(numbered(&[0], &[1]).with_weights(vec![-1.0]).is_err());
    assert!(Environment::new(EnvironmentKind::Linear, 3, 4, 0.0, 0).is_err());
}

#[test]
fn a_subset_keeps_its_rows_weights() {
    let tasks = numbered(&[0, 1, 2, 3], &[3, 1]).with_weights(vec![1.0, 3.0, 4.0, 2.0]).unwrap();
    let subset = tasks.subset([0], |_, example| example != 2);
    assert_eq!((subset.task(0).shares, subset.task(0).total_weight), (&[0.25, 0.75][..], 4.0));
}

#[test]
fn a_smaller_sample_is_a_prefix_of_a_larger_one() {
    for &kind in EnvironmentKind::ALL {
        let environment = Environment::new(kind, 6, 3, 0.2, 5).unwrap();
        let (small, large) = (
            environment.sample(0..3, 4, 0).unwrap(),
            environment.sample(0..5, 9, 0).unwrap().prefix(3, 4),
        );
        assert_eq!(
            (small.rows().to_matrix(), small.targets()),
            (large.rows().to_matrix(), large.targets())
        );
        assert_ne!(small.inputs(), environment.sample(0..3, 4, 1).unwrap().inputs());
    }
}

#[test]
fn halfspaces_follow_the_papers_protocol() {
    let environment = Environment::new(EnvironmentKind::Halfspace, 10, 2, 0.0, 0).unwrap();
    let (truth, other, sample) =
        (environment.task(0), environment.task(1), environment.sample(0..1, 40_000, 0).unwrap());
    let within: Vec<f64> =
        environment.atoms().rows().iter().map(|atom| dot(atom, truth.weights())).collect();
    assert!((norm(truth.weights()) - 1.0).abs() < 1e-12 && (norm(&within) - 1.0).abs() < 1e-12);
    assert!(sample.rows().iter().all(|x| (dot(x, x) - 10.0).abs() < 1e-9));
    let wrong = sample
        .rows()
        .iter()
        .zip(sample.targets())
        .filter(|(x, y)| other.score(x) * *y < 0.0)
        .count();
    assert!((wrong as f64 / 40_000.0 - truth.halfspace_error(other.weights())).abs() < 0.01);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_folds_partition_the_rows_whatever_their_order(sizes in prop::collection::vec(0usize..12, 1..6), count in 2usize..6, seed: u64) {
        let all: Vec<usize> = (0..sizes.iter().sum()).collect();
        let (tasks, mut mixed) = (numbered(&all, &sizes), all.clone());
        (0..sizes.len()).for_each(|t| Random::new(seed, &[9]).shuffle(&mut mixed[tasks.range(t)]));
        let mixed = numbered(&mixed, &sizes);
        let mut held = Vec::new();
        for fold in 0..count {
            let (train, test) = Folds::random(&tasks, count, seed).split(&tasks, fold);
            prop_assert_eq!(values(&test), values(&Folds::random(&mixed, count, seed).split(&mixed, fold).1));
            prop_assert!(train.n_rows() + test.n_rows() == all.len() && values(&test).iter().all(|value| !values(&train).contains(value)));
            prop_assert!(test.iter().zip(&sizes).all(|(task, size)| task.len() <= size.div_ceil(count)));
            held.extend(values(&test));
        }
        held.sort();
        prop_assert_eq!(held, all);
    }

    #[test]
    fn groups_stay_together_and_the_future_is_never_trained_on(keys in prop::collection::vec(0usize..9, 20), seed: u64) {
        let tasks = numbered(&keys, &[8, 12]);
        let groups = Folds::by_group(&tasks, &keys.iter().map(|key| *key as u32).collect::<Vec<_>>(), 3, seed).unwrap();
        let times = Folds::by_time(&tasks, &keys.iter().map(|key| *key as f64).collect::<Vec<_>>(), 3).unwrap();
        for fold in 0..3 {
            let (train, test) = groups.split(&tasks, fold);
            prop_assert!(values(&test).iter().all(|group| !values(&train).contains(group)));
            let (train, test) = times.split(&tasks, fold);
            for (past, future) in train.iter().zip(test.iter()) {
                prop_assert!(!past.is_empty() && past.inputs.iter().all(|a| future.inputs.iter().all(|b| a[0] < b[0])));
            }
        }
        prop_assert!(times.split(&tasks, 2).1.n_rows() > 0);
    }
}
