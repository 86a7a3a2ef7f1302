//! What must hold for every input: monotonicity, agreement between forms, and refusals.

use mtrl_theory::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The upper bounds that fall as n, T or δ grows, with complexities that do not depend on them.
fn upper_bounds(n: f64, t: f64, delta: f64, rank: usize, size: f64) -> Vec<Bound> {
    let subspace = Subspace::new(rank, n, t, delta, size, 1.0, 0.1).population_eigenvalue(0.1);
    let general = General::new(n, t, delta)
        .lipschitz(size)
        .gaussian_average(30.0)
        .loss_gaussian_average(30.0)
        .head_complexity(size)
        .sup_norm(5.0)
        .mean_sup_norm(2.0)
        .second_moment(0.5)
        .c1(1.0)
        .c2(1.0);
    let stability = Stability::new(size, 1.0, 0.1, n, 50.0, t).diameter(1.0);
    let mut bounds = subspace.report().unwrap().bounds;
    bounds.extend(general.report().unwrap().bounds);
    bounds.extend(
        [
            general.single_task_expected_gap(),
            general.single_task_gap(),
            Halfspace::new(50, rank, delta).transfer_risk(n, t),
            stability.reconstruction_error(0.01).offset_stability(),
            stability.delta(delta).loss_bound(1.0).gap(),
            Stability::new(size, 1.0, 0.1, n, n, t).many_task_stability(),
            kl_upper(0.2, t, delta),
            bernstein_upper(0.2, 0.01, t, delta),
        ]
        .map(Result::unwrap),
    );
    bounds
}

fn powers(low: f64, high: f64) -> impl Strategy<Value = f64> {
    (low..high).prop_map(|exponent| 10f64.powf(exponent))
}

/// Numbers that a careless caller might pass, among ordinary ones.
fn anything() -> impl Strategy<Value = f64> {
    let odd = vec![f64::NAN, f64::INFINITY, -1.0, 0.0, 5e-324, 1e-300, 1.0, 2.0, 1e300, f64::MAX];
    prop_oneof![prop::sample::select(odd), powers(-3.0, 0.0), powers(0.0, 6.0)]
}

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn upper_bounds_fall_with_samples_tasks_and_delta(
        n in powers(0.4, 6.0), t in powers(0.4, 11.0), delta in powers(-9.0, -0.5),
        rank in 1..20usize, size in powers(-2.0, 3.0), growth in 1.01..3.0,
    ) {
        let base = upper_bounds(n, t, delta, rank, size);
        prop_assert_eq!(base.len(), 19);
        for (n, t, delta) in [(n * growth, t, delta), (n, t * growth, delta), (n, t, delta * growth)] {
            for (before, after) in base.iter().zip(upper_bounds(n, t, delta, rank, size)) {
                prop_assert!(after.value <= before.value, "{before:?} rose to {after:?}");
                let sum: f64 = after.terms.iter().map(|term| term.value).sum();
                prop_assert!((sum - after.value).abs() <= 1e-14 * after.value);
            }
        }
    }

    #[test]
    fn the_error_floor_falls_with_samples_and_rises_with_delta(
        dim in 10..100_000usize, share in 0.1..0.9, delta in powers(-9.0, -0.5),
    ) {
        let floor = |n, delta| Halfspace::new(dim, 1, delta).independent_error(n).unwrap().value;
        let n = share * dim as f64;
        prop_assert!(floor(n * 1.1, delta) < floor(n, delta));
        prop_assert!(floor(n, delta * 1.1) > floor(n, delta));
    }

    #[test]
    fn the_advantage_changes_sign_at_the_boundary(
        dim in 100_000..10_000_000usize, rank in 1..4usize, place in 0.01..0.99, printed: bool,
    ) {
        let setting = Halfspace::new(dim, rank, 1e-3).as_printed(printed);
        let (least, most) = setting.crossing_samples(None).unwrap().unwrap();
        for (n, crosses) in [(least - 1, false), (least, true), (most, true), (most + 1, false)] {
            prop_assert_eq!(setting.crossing_tasks(n as f64).unwrap().is_some(), crosses);
        }
        let n = least as f64 + place * (most - least) as f64;
        let tasks = setting.crossing_tasks(n).unwrap().unwrap();
        prop_assert!(setting.advantage(n, tasks * 0.999).unwrap().vacuous);
        prop_assert!(!setting.advantage(n, tasks * 1.001).unwrap().vacuous);
    }

    #[test]
    fn bound_9_is_theorem_5_plus_the_approximation_error_at_the_best_head_norm(
        dim in 5..1000usize, rank in 1..5usize, n in powers(0.0, 5.0), t in powers(0.0, 9.0),
    ) {
        let (setting, d) = (Halfspace::new(dim, rank, 0.05), dim as f64);
        let risk = |b: f64| {
            let class = Subspace::new(rank, n, t, 0.05, b, 1.0, 1.0 / d).population_eigenvalue(1.0 / d);
            d.sqrt() / (2.0 * b) + class.transfer_excess_risk().unwrap().value
        };
        let best = setting.best_head_norm(n, t).unwrap();
        prop_assert!((risk(best) / setting.transfer_risk(n, t).unwrap().value - 1.0).abs() < 1e-12);
        prop_assert!(risk(best) < risk(best * 1.1).min(risk(best / 1.1)));
    }

    #[test]
    fn the_kl_bound_lies_between_the_mean_and_hoeffdings(
        mean in 0.0..=1.0, count in powers(0.0, 12.0), delta in powers(-9.0, -0.1),
    ) {
        let value = kl_upper(mean, count, delta).unwrap().value;
        let hoeffding = mean + (-delta.ln() / (2.0 * count)).sqrt();
        prop_assert!(mean <= value && value <= hoeffding.min(1.0) + 1e-15);
    }

    #[test]
    fn no_input_panics_or_yields_a_number_that_is_not_finite(
        x in prop::array::uniform8(anything()), delta in prop_oneof![Just(0.05), anything()],
        dim in prop::sample::select(vec![0, 3, 50, usize::MAX]), rank in 0..4usize,
    ) {
        let reports = [
            Halfspace::new(dim, rank, delta).report(x[0], x[1]),
            Subspace::new(rank, x[0], x[1], delta, x[2], x[3], x[4]).population_eigenvalue(x[5]).report(),
            General::new(x[0], x[1], delta).loss_gaussian_average(x[2]).report(),
            Stability::new(x[0], x[1], x[2], x[3], x[4], x[5]).delta(delta).loss_bound(x[6]).report(),
        ];
        for report in reports.into_iter().flatten() {
            let terms = report.bounds.iter().flat_map(|bound| &bound.terms).chain(&report.figures);
            prop_assert!(terms.into_iter().all(|term| term.value.is_finite()), "{report}");
        }
        for bound in [kl_upper(x[0], x[1], delta), bernstein_upper(x[0], x[1], x[2], delta)] {
            prop_assert!(bound.is_err() || bound.is_ok_and(|bound| bound.value >= x[0]));
        }
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn a_plan_names_the_fewest_tasks(dim in 10..500usize, rank in 1..6usize, n in 2..200u32) {
        let planner = Planner::new(dim, rank, n.into());
        let error = |tasks: u64| {
            let overlap = if tasks == 0 { 0.0 } else { planner.overlap(tasks as f64).unwrap() };
            expected_error(planner.samples / rank as f64, overlap).unwrap()
        };
        let oracle = expected_error(planner.samples / rank as f64, 1.0).unwrap();
        let target = 0.9 * oracle + 0.05;
        let plan = planner.target_error(target).plan().unwrap();
        let (win, enough) = (plan.tasks_to_win.unwrap(), plan.tasks_for_target.unwrap());
        prop_assert!(error(win) < plan.independent_error && plan.independent_error <= error(win - 1));
        prop_assert!(error(enough) <= target && target < error(enough - 1));
        prop_assert!(plan.samples_for_target.unwrap() <= n.into());
        let beyond = planner.target_error(0.9 * oracle).plan().unwrap();
        prop_assert!(beyond.tasks_for_target.is_none() && beyond.samples_for_target.unwrap() > n.into());
    }
}

#[test]
fn sharing_never_wins_with_one_row_a_task_or_at_full_rank() {
    for planner in [Planner::new(50, 2, 1.0), Planner::new(5, 5, 20.0)] {
        assert_eq!(planner.plan().unwrap().tasks_to_win, None);
    }
}

#[test]
fn the_sphere_gives_the_papers_rate_and_ratio() {
    let sphere = Subspace::new(2, 25.0, 10.0, 0.05, 3.0, 1.0, 0.03).population_eigenvalue(0.02);
    let (limit, alone) = (sphere.as_printed(true).many_task_limit(), sphere.independent_rate());
    assert!((alone.clone().unwrap() - 0.6).abs() < 1e-15);
    assert!((limit.unwrap() / alone.unwrap() - 0.2).abs() < 1e-15);
    assert!((sphere.sharing_ratio().unwrap() - 0.2).abs() < 1e-15);
}

#[test]
fn errors_name_the_condition() {
    let stability = Stability::new(1.0, 1.0, 1.0, 10.0, 20.0, 5.0);
    let halfspace = |dim, rank, delta| Halfspace::new(dim, rank, delta).independent_error(50.0);
    let cases = [
        (
            halfspace(50, 2, 0.05),
            "samples is 50, but must be below the dimension, 50, in Theorem 7",
        ),
        (halfspace(2, 1, 0.05), "dim is 2, but must be at least 3"),
        (halfspace(60, 61, 0.05), "rank is 61, but must be between 1 and the dimension, 60"),
        (halfspace(60, 2, 1.0), "delta is 1, but must be strictly between 0 and 1"),
        (
            Subspace::new(2, 5.0, 5.0, 0.1, 1.0, 1.0, 2.0).gap(),
            "top_eigenvalue is 2, but must be at most the trace, 1",
        ),
        (
            General::new(5.0, 5.0, 0.1).lipschitz(1.0).gaussian_average(1.0).sup_norm(1.0).gap(),
            "Theorem 13 needs head_complexity, c1, c2",
        ),
        (
            stability.many_task_stability(),
            "other_samples is 20, but must be equal to samples, 10, in Theorem 2",
        ),
        (stability.reconstruction_error(0.1).offset_stability(), "Theorem 1 needs diameter"),
        (bernstein_upper(0.1, 0.0, 1.0, 0.1), "count is 1, but must be at least 2"),
        (
            certify_new_tasks(&[0.5, 1.5], Inequality::Kl, 0.1),
            "loss number 2 is 1.5, but must be between 0 and 1",
        ),
    ];
    for (result, message) in cases {
        assert_eq!(result.unwrap_err().to_string(), message);
    }
}
