//! The filter against dense normal theory, and forecasts against simulated truth.

use std::f64::consts::TAU;

use mtrl_linalg::{Matrix, Random, dot, invert_positive};

use crate::population::Row;
use crate::{Forecaster, Population, Process, Scales, Series, Shape};

/// The covariance of a process's rows at two positions from zero on, in closed form.
fn kernel(process: &Process, s: f64, t: f64) -> f64 {
    let (rate, least, gap) = (-process.trend.correlation.ln(), s.min(t), (s - t).abs());
    let fading = |steps: f64| (-rate * steps).exp();
    let of_trend = process.trend.variance
        * (2.0 * rate * least + fading(s) + fading(t) - fading(gap) - 1.0)
        / (rate * rate);
    let of_season = |season: &crate::Season| {
        let harmonic = |k: f64| {
            season.variance * k.powf(-season.smoothness) * (TAU * k * gap / season.period).cos()
        };
        (1.0 + least * season.change / season.period)
            * (1..=season.harmonics).map(|k| harmonic(k as f64)).sum::<f64>()
    };
    process.first_variances()[0]
        + process.level * least
        + process.drift * s * t
        + of_trend
        + process.memory.variance * process.memory.correlation.powf(gap)
        + process.seasons.iter().map(of_season).sum::<f64>()
}

#[test]
fn the_filter_forecasts_as_the_dense_process_does() {
    let process = Process::usual(&[(4.0, 2)]);
    let scales = Scales { typical: 1.0, power: 0.0, freedom: 1e12 };
    let population = Population { process: process.clone(), effects: Vec::new(), scales };
    let (positions, values, ahead) =
        ([0.0, 1.0, 1.0, 2.5, 6.0, 7.0], [0.0, 0.7, 0.2, -0.5, 1.1, 0.4], 10.0);
    let row = |position, value| Row { position, value, weight: 1.0, columns: &[] };
    let mut filter = population.filter();
    let mut state = filter.start(row(0.0, 0.0));
    (1..6).for_each(|i| filter.advance(&mut state, row(positions[i], values[i]), 1.0));
    let found = filter.forecast(&state, 1.0, row(ahead, 0.0));

    let mut inverse = Matrix::from_fn(6, 6, |i, j| {
        kernel(&process, positions[i], positions[j]) + f64::from(i == j) * process.noise
    });
    invert_positive(&mut inverse).unwrap();
    let cross = positions.map(|own| kernel(&process, own, ahead));
    let gains = inverse.apply(&cross);
    assert!((found.mean - dot(&gains, &values)).abs() < 1e-6, "{found:?}");
    assert!(
        (found.variance - (kernel(&process, ahead, ahead) + process.noise - dot(&gains, &cross)))
            .abs()
            < 1e-5,
        "{found:?}"
    );
}

/// Sixty levels that wander by one a step, under noise of two and a season.
fn panel() -> Vec<Series> {
    let series = |task: u64| {
        let (mut random, mut level) = (Random::new(7, &[task]), 0.0);
        Series::new((0..44).map(f64::from).map(|t| {
            level += random.normal();
            (t, level + 4.0 * (TAU * t / 4.0).cos() + 2.0 * random.normal())
        }))
    };
    (0..60).map(series).collect()
}

fn learn_until(all: &[Series], last: f64) -> Forecaster {
    let earlier = Vec::from_iter(all.iter().map(|own| own.between(-1.0, last)));
    Forecaster::learn(&earlier, &Shape { periods: vec![4.0], has_common_times: true }, &|| true)
        .unwrap()
}

/// The mean squared error of the last four rows, and the coverage of their 90% intervals.
fn judge(forecaster: &Forecaster, all: &[Series]) -> (f64, f64) {
    let (mut squares, mut covered) = (0.0, 0.0);
    for (task, t) in (0..all.len()).flat_map(|task| (40..44).map(move |t| (task, t))) {
        let (forecast, target) =
            (forecaster.forecast(task, t as f64, &[]).unwrap(), all[task].targets[t]);
        squares += (forecast.mean() - target).powi(2) / 240.0;
        covered +=
            f64::from((forecast.quantile(0.05)..forecast.quantile(0.95)).contains(&target)) / 240.0;
    }
    (squares, covered)
}

#[test]
fn forecasts_are_nearly_as_good_as_the_true_process_gives() {
    // With the season known, its filter is exponential smoothing at the rate (√17 − 1) / 8.
    let oracle = |series: &Series| {
        let plain = Vec::from_iter(
            series
                .positions
                .iter()
                .zip(&series.targets)
                .map(|(t, y)| y - 4.0 * (TAU * t / 4.0).cos()),
        );
        let level = plain[..40].iter().fold(0.0, |level, y| level + 0.39 * (y - level));
        plain[40..].iter().map(|y| (y - level).powi(2) / 240.0).sum::<f64>()
    };
    let all = panel();
    let best: f64 = all.iter().map(oracle).sum();
    let (error, coverage) = judge(&learn_until(&all, 39.0), &all);
    assert!(error < 1.15 * best && (0.84..0.96).contains(&coverage), "{error} {best} {coverage}");
}

#[test]
fn rows_that_come_night_by_night_or_late_do_nearly_as_well_as_a_refit() {
    let (all, places) = (panel(), Vec::from_iter(0..60));
    let refit = judge(&learn_until(&all, 39.0), &all).0;
    for nights in [[34, 35, 36, 37, 38, 39], [35, 34, 37, 39, 36, 38]] {
        let mut forecaster = learn_until(&all, 33.0);
        for t in nights {
            forecaster.advance(&Vec::from_iter(all.iter().map(|own| own.part(t..t + 1))), &places);
        }
        let error = judge(&forecaster, &all).0;
        assert!(error < 1.08 * refit, "{nights:?}: {error} against {refit}");
    }
}

#[test]
fn one_wild_row_is_passed_over_and_a_lasting_move_is_followed() {
    let (all, mut forecaster) = (panel(), learn_until(&panel(), 39.0));
    let before = [0, 1].map(|task| forecaster.forecast(task, 44.0, &[]).unwrap().mean());
    let mut later = [0, 1].map(|task| all[task].part(40..44));
    later[0].targets[3] += 1000.0;
    later[1].targets.iter_mut().for_each(|y| *y += 100.0);
    forecaster.advance(&later, &[0, 1]);
    let moves =
        [0, 1].map(|task| forecaster.forecast(task, 44.0, &[]).unwrap().mean() - before[task]);
    assert!(moves[0].abs() < 12.0 && moves[1] > 50.0, "{moves:?}");
}

#[test]
fn a_task_that_reports_first_moves_no_other() {
    let (all, mut forecaster) = (panel(), learn_until(&panel(), 39.0));
    let before = forecaster.forecast(7, 40.0, &[]).unwrap().quantile(0.9);
    let mut early = all[0].part(40..41);
    early.targets[0] = 1000.0;
    forecaster.advance(&[early], &[0]);
    assert_eq!(forecaster.forecast(7, 40.0, &[]).unwrap().quantile(0.9), before);
}

#[test]
fn a_launch_is_followed_from_nothing() {
    let mut all = panel();
    all.iter_mut().flat_map(|series| &mut series.targets).for_each(|y| *y += 100.0);
    let launched = all[0].clone();
    all[0].targets.fill(0.0);
    let mut forecaster = learn_until(&all, 36.0);
    all[0] = launched;
    for t in 37..43 {
        forecaster.advance(
            &Vec::from_iter(all.iter().map(|own| own.part(t..t + 1))),
            &Vec::from_iter(0..60),
        );
    }
    // A new task whose first row is a zero.
    forecaster
        .advance(&[Series::new([(39.0, 0.0), (40.0, 104.0), (41.0, 100.0), (42.0, 96.0)])], &[60]);
    for (task, truth) in [(0, all[0].targets[43]), (60, 100.0)] {
        let found = forecaster.forecast(task, 43.0, &[]).unwrap();
        assert!(
            (found.mean() - truth).abs() < 15.0
                && found.quantile(0.95) - found.quantile(0.05) > 4.0,
            "{task}: {found:?}"
        );
    }
}
