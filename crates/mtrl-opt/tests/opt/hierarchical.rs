//! The hierarchical model against closed forms, and its uncertainty against simulation.

use mtrl_data::EnvironmentKind::{Halfspace, Linear, Offset};
use mtrl_data::{Matrix, Tasks};
use mtrl_linalg::Random;
use mtrl_opt::*;

use crate::support::{environment, nmse};

/// With no features it is the one-way random effects model, whose balanced estimates are known.
#[test]
fn random_intercepts_match_the_analysis_of_variance() {
    for size in [1usize, 4].map(|extra| extra + 1) {
        let (count, mut random) = (2000, Random::new(0, &[]));
        let mut targets = Vec::new();
        for _ in 0..count {
            let level = 3.0 + random.normal();
            targets.extend((0..size).map(|_| level + 0.7 * random.normal()));
        }
        let (t, n) = (count as f64, size as f64);
        let means: Vec<f64> =
            targets.chunks(size).map(|task| task.iter().sum::<f64>() / n).collect();
        let grand = means.iter().sum::<f64>() / t;
        let within =
            targets.iter().enumerate().map(|(i, y)| (y - means[i / size]).powi(2)).sum::<f64>()
                / (t * (n - 1.0));
        let between = n * means.iter().map(|mean| (mean - grand).powi(2)).sum::<f64>() / t;
        let likelihood = 0.5
            * t
            * (n * (1.0 + std::f64::consts::TAU.ln()) + (n - 1.0) * within.ln() + between.ln());

        let tasks =
            Tasks::new(Matrix::zeros(targets.len(), 0), targets, &vec![size; count]).unwrap();
        let fit = Hierarchical::new(0)
            .fit(&tasks, &Options::new(Loss::Squared).intercept_penalty(1.0).tolerance(1e-9))
            .unwrap();
        let kept = 1.0 - within / between;
        assert!(fit.report.converged() && (fit.report.objective - likelihood).abs() < 1e-3);
        assert!((fit.learned.noise_deviation().unwrap() - within.sqrt()).abs() < 1e-3);
        assert!((fit.learned.intercept(Some(7)) - grand - kept * (means[7] - grand)).abs() < 1e-3);
        assert!(
            (fit.learned.score_deviation(Some(7), &[]).unwrap() - (kept * within / n).sqrt()).abs()
                < 1e-3
        );
    }
}

#[test]
fn atoms_pay_where_the_tasks_lie_in_a_subspace() {
    let source = environment(Linear, 20, 2, 0.3);
    let (train, test) =
        (source.sample(0..150, 8, 0).unwrap(), source.sample(0..150, 30, 1).unwrap());
    let [none, two] = [0, 2].map(|rank| {
        Hierarchical::new(rank)
            .fit(&train, &Options::new(Loss::Squared).intercept_penalty(1.0))
            .unwrap()
    });
    assert!(none.report.converged() && two.report.converged());
    assert!(nmse(&two.learned, &test) < 0.25 * nmse(&none.learned, &test));
    assert!((two.learned.noise_deviation().unwrap() - 0.3).abs() < 0.03);
}

#[test]
fn a_fit_that_is_cut_short_still_has_the_rank_that_was_asked_for() {
    let tasks = environment(Linear, 6, 2, 0.3).sample(0..20, 8, 0).unwrap();
    let fit =
        Hierarchical::new(2).fit(&tasks, &Options::new(Loss::Squared).max_iterations(1)).unwrap();
    assert_eq!((fit.learned.rank(), fit.report.stop), (Some(2), Stop::IterationLimit));
}

#[test]
fn a_start_from_some_of_many_tasks_ends_where_a_start_from_rank_zero_does() {
    let (tasks, options) = (
        environment(Linear, 4, 1, 0.5).sample(0..7000, 3, 0).unwrap(),
        Options::new(Loss::Squared).tolerance(1e-7),
    );
    let flat = Hierarchical::new(0).fit(&tasks, &options).unwrap().learned;
    let [rehearsed, grown] = [None, Some(&flat)]
        .map(|start| Hierarchical::new(1).fit_from(&tasks, &options, start).unwrap().report);
    assert!(
        rehearsed.converged() && (rehearsed.objective - grown.objective).abs() < 0.1,
        "{rehearsed:?} {grown:?}"
    );
}

#[test]
fn intervals_cover_at_their_level_for_seen_adapted_and_unseen_tasks() {
    for (kind, rank, samples) in [(Linear, 2, 6), (Offset, 0, 6), (Offset, 0, 40)] {
        let (source, options) =
            (environment(kind, 10, 2, 0.2), Options::new(Loss::Squared).intercept_penalty(1.0));
        let learned = Hierarchical::new(rank)
            .fit(&source.sample(0..300, samples, 0).unwrap(), &options)
            .unwrap()
            .learned;
        let adapted =
            learned.adapt(&source.sample(300..600, 3, 0).unwrap(), &options).unwrap().learned;
        for (model, numbers, seen) in
            [(&learned, 0..300, true), (&adapted, 300..600, true), (&learned, 300..600, false)]
        {
            let test = source.sample(numbers, 20, 1).unwrap();
            let inside = (0..test.n_rows()).filter(|i| {
                let (low, high) =
                    model.interval(seen.then_some(i / 20), test.rows().row(*i), 0.9).unwrap();
                (low..=high).contains(&test.targets()[*i])
            });
            let coverage = inside.count() as f64 / test.n_rows() as f64;
            assert!((0.87..0.93).contains(&coverage), "{kind:?} {samples} {seen}: {coverage}");
        }
    }
}

#[test]
fn probabilities_are_calibrated() {
    for samples in [8, 30] {
        let source = environment(Halfspace, 10, 2, 0.6);
        let fit = Hierarchical::new(2).fit(
            &source.sample(0..300, samples, 0).unwrap(),
            &Options::new(Loss::Logistic).intercept_penalty(1.0),
        );
        let (learned, test) = (fit.unwrap().learned, source.sample(0..300, 100, 1).unwrap());
        let mut bins = [(0.0, 0.0, 0.0); 5];
        for (i, x) in test.rows().iter().enumerate() {
            let probability = learned.probability(Some(i / 100), x).unwrap();
            let bin = &mut bins[((5.0 * probability) as usize).min(4)];
            *bin = (bin.0 + 1.0, bin.1 + probability, bin.2 + f64::from(test.targets()[i] > 0.0));
        }
        assert!(
            bins.iter().all(|(count, said, seen)| ((said - seen) / count).abs() < 0.05),
            "{samples}: {bins:?}"
        );
    }
}
