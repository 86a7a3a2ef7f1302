//! The model at a given rank: against a closed form, and its uncertainty against simulation.

use mtrl_auto::{Input, Options, Problem, hierarchical};
use mtrl_data::EnvironmentKind::{Halfspace, Linear, Offset};
use mtrl_data::{Environment, Matrix, Tasks};
use mtrl_family::LossKind;
use mtrl_linalg::Random;
use mtrl_mixed::Fit;

use crate::support::{assert_near, mean};

fn of_rank(tasks: &Tasks, loss: LossKind, rank: usize, max_sweeps: usize) -> Fit {
    let mut options = Options::new(vec![Input::Number; tasks.dim()]);
    (options.rank, options.task_traits, options.stopping.max_sweeps) =
        (Some(rank), false, max_sweeps);
    options.stopping.tolerance = if tasks.dim() == 0 { 1e-9 } else { options.stopping.tolerance };
    hierarchical(&Problem::new(tasks, loss.likelihood().unwrap()), &options).unwrap().fit
}

/// With no features it is the one-way random effects model, whose balanced estimates are known.
#[test]
fn random_intercepts_match_the_analysis_of_variance() {
    for size in [2, 5] {
        let (count, mut random, mut targets) = (2000, Random::new(0, &[]), Vec::new());
        for _ in 0..count {
            let level = 3.0 + random.normal();
            targets.extend((0..size).map(|_| level + 0.7 * random.normal()));
        }
        let (t, n) = (count as f64, size as f64);
        let means: Vec<f64> = targets.chunks(size).map(|task| mean(task.to_vec())).collect();
        let grand = mean(means.clone());
        let within =
            targets.iter().enumerate().map(|(i, y)| (y - means[i / size]).powi(2)).sum::<f64>()
                / (t * (n - 1.0));
        let between = n * means.iter().map(|mean| (mean - grand).powi(2)).sum::<f64>() / (t - 1.0);
        let kept = 1.0 - within / between;

        let tasks =
            Tasks::new(Matrix::zeros(targets.len(), 0), targets, &vec![size; count]).unwrap();
        let model = of_rank(&tasks, LossKind::Squared, 0, 500).model;
        let score = model.predictor().forecast(Some(7), &[])[0];
        assert_near(
            model.likelihood().noise_deviation().unwrap(),
            within.sqrt(),
            1e-3,
            "the noise",
        );
        assert_near(score.mean, grand + kept * (means[7] - grand), 1e-3, "a task's mean");
        assert_near(score.variance.sqrt(), (kept * within / n).sqrt(), 1e-3, "its deviation");
    }
}

#[test]
fn atoms_pay_where_the_tasks_lie_in_a_subspace() {
    let source = Environment::new(Linear, 20, 2, 0.3, 0).unwrap();
    let (train, test) =
        (source.sample(0..150, 8, 0).unwrap(), source.sample(0..150, 30, 1).unwrap());
    let [none, two] = [0, 2].map(|rank| of_rank(&train, LossKind::Squared, rank, 500));
    assert!(none.report.converged && two.report.converged);
    assert!(two.model.loss(&test) < 0.25 * none.model.loss(&test));
    assert_near(two.model.likelihood().noise_deviation().unwrap(), 0.3, 0.03, "the noise");
}

#[test]
fn a_fit_that_is_cut_short_still_has_the_rank_that_was_asked_for() {
    let tasks = Environment::new(Linear, 6, 2, 0.3, 0).unwrap().sample(0..20, 8, 0).unwrap();
    let Fit { model, report, .. } = of_rank(&tasks, LossKind::Squared, 2, 1);
    assert_eq!((model.rank(), report.converged, report.sweeps), (2, false, 1));
}

#[test]
fn intervals_cover_at_their_level_for_seen_adapted_and_unseen_tasks() {
    for (kind, rank, samples) in [(Linear, 2, 6), (Offset, 0, 6), (Offset, 0, 40)] {
        let source = Environment::new(kind, 10, 2, 0.2, 0).unwrap();
        let fitted =
            of_rank(&source.sample(0..300, samples, 0).unwrap(), LossKind::Squared, rank, 500)
                .model;
        let adapted =
            fitted.adapt(&source.sample(300..600, 3, 0).unwrap(), &|| true).unwrap().model;
        for (model, numbers, seen) in
            [(&fitted, 0..300, true), (&adapted, 300..600, true), (&fitted, 300..600, false)]
        {
            let (test, mut predictor) = (source.sample(numbers, 20, 1).unwrap(), model.predictor());
            let coverage = mean((0..test.n_rows()).map(|i| {
                predictor.forecast(seen.then_some(i / 20), test.rows().row(i));
                let [low, high] = predictor.interval(0.9, None).unwrap();
                f64::from((low..=high).contains(&test.targets()[i]))
            }));
            assert_near(coverage, 0.9, 0.03, &format!("{kind:?} {samples} {seen}"));
        }
    }
}

#[test]
fn probabilities_are_calibrated() {
    for samples in [8, 30] {
        let source = Environment::new(Halfspace, 10, 2, 0.6, 0).unwrap();
        let model =
            of_rank(&source.sample(0..300, samples, 0).unwrap(), LossKind::Logistic, 2, 500).model;
        let (test, mut predictor) = (source.sample(0..300, 100, 1).unwrap(), model.predictor());
        let mut bins = [(0.0, 0.0, 0.0); 5];
        for (i, x) in test.rows().iter().enumerate() {
            predictor.forecast(Some(i / 100), x);
            let probability = predictor.expectations()[0];
            let bin = &mut bins[((5.0 * probability) as usize).min(4)];
            *bin = (bin.0 + 1.0, bin.1 + probability, bin.2 + f64::from(test.targets()[i] > 0.0));
        }
        assert!(
            bins.iter().all(|(count, said, seen)| ((said - seen) / count).abs() < 0.05),
            "{samples}: {bins:?}"
        );
    }
}
