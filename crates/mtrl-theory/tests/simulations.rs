//! Seeded simulations of the theory, and the data-dependent figures against direct computation.

use mtrl_linalg::{Random, dot, norm, singular_values, trace_norm};
use mtrl_theory::*;

/// Normal inputs whose scale falls from one feature to the next by `decay`.
fn inputs(rows: usize, dim: usize, decay: f64, random: &mut Random) -> Matrix {
    Matrix::from_fn(rows, dim, |_, j| decay.powi(j as i32) * random.normal())
}

fn rows(tasks: &[Matrix]) -> Vec<Rows<'_>> {
    tasks.iter().map(Matrix::rows).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn lemma_3_lies_above_averages_drawn_from_the_definition() {
    const DRAWS: usize = 4000;
    let mut random = Random::new(1, &[]);
    for (count, dim, rank, decay) in
        [(40, 6, 2, 1.0), (40, 8, 3, 0.4), (5, 12, 4, 0.8), (30, 1, 1, 1.0)]
    {
        let x = inputs(count, dim, decay, &mut random);
        let spectrum = Spectrum::of_rows(x.rows()).unwrap();
        let lemma = DataBounds::new(rank, 1.0, 0.05).subspace(&[x.rows()]).unwrap();
        for constraint in [Constraint::Ball, Constraint::Orthonormal] {
            // One normal variable for each row and feature, with no use of the spectrum.
            let draw = |_| {
                let z = inputs(rank, count, 1.0, &mut random).times(x.view());
                match constraint {
                    Constraint::Ball => (rank as f64).sqrt() * norm(z.values()),
                    _ => trace_norm(&z).unwrap(),
                }
            };
            let direct = (0..DRAWS).map(draw).sum::<f64>() / DRAWS as f64;
            let estimate = spectrum.gaussian_average(rank, constraint, DRAWS, 7).unwrap();
            let slack = 4.0 * estimate.standard_error;
            assert!((direct - estimate.mean).abs() < 1.5 * slack && slack < 0.05 * direct);
            assert!(direct.max(estimate.mean) < lemma.gaussian_average().unwrap());
            assert!(estimate.sup_norm <= lemma.sup_norm().unwrap() * (1.0 + 1e-12));
            let exact = spectrum.ball_gaussian_average(rank).unwrap();
            assert!(direct < exact + slack && exact < lemma.gaussian_average().unwrap());
            assert!(constraint != Constraint::Ball || direct > exact - slack);
        }
    }
}

#[test]
fn a_certified_average_covers_the_exact_one() {
    let spectrum = Spectrum::new(&[1.0, 0.1], 10.0).unwrap();
    let exact = spectrum.ball_gaussian_average(1).unwrap();
    let estimate = |seed| spectrum.gaussian_average(1, Constraint::Ball, 5, seed).unwrap();
    let misses = (0..1000).filter(|seed| estimate(*seed).upper(0.1).unwrap() < exact).count();
    let uncertified = (0..1000).filter(|seed| estimate(*seed).mean < exact).count();
    assert!(misses <= 100 && uncertified > 400, "{misses} and {uncertified}");
}

#[test]
fn rows_and_their_gram_matrix_give_the_squared_singular_values() {
    for (count, dim) in [(12, 5), (4, 9)] {
        let x = inputs(count, dim, 0.7, &mut Random::new(2, &[]));
        let gram = Spectrum::of_gram(&x.times(x.t())).unwrap();
        let direct = Spectrum::of_rows(x.rows()).unwrap();
        for (j, value) in singular_values(&x).unwrap().iter().enumerate() {
            assert_close(gram.eigenvalues()[j], value * value / count as f64);
            assert_close(direct.eigenvalues()[j], value * value / count as f64);
        }
    }
    for bad in [vec![1.0, 2.0, 2.0, 1.0], vec![1.0, 0.5, 0.0, 1.0], vec![f64::NAN; 4]] {
        assert!(Spectrum::of_gram(&Matrix::new(2, 2, bad).unwrap()).is_err());
    }
    assert_close(Spectrum::of_gram(&Matrix::identity(7)).unwrap().effective_dimension(), 7.0);
}

#[test]
fn unequal_tasks_weigh_equally() {
    // With 1 and 3 rows, n = 1.5 and C = 0.75·diag(4/1, 9/3, 0, …), at any width.
    for dim in [2, 9] {
        let tasks = [
            Matrix::from_fn(1, dim, |_, j| if j == 0 { 2.0 } else { 0.0 }),
            Matrix::from_fn(3, dim, |_, j| if j == 1 { 3.0 } else { 0.0 }),
        ];
        let class = DataBounds::new(1, 1.0, 0.05);
        let subspace = class.subspace(&rows(&tasks)).unwrap();
        assert_close(subspace.samples, 1.5);
        assert_close(subspace.trace, 5.25);
        assert_close(subspace.top_eigenvalue, 3.0);
        let report = class.report(&rows(&tasks)).unwrap();
        assert_close(report.figure("transfer_samples").unwrap(), 1.0);
        assert_close(report.figure("mean_sup_norm").unwrap(), 2.5);
    }
}

#[test]
fn the_transfer_bounds_on_constant_inputs_have_a_closed_form() {
    // With x = 1 and K = 1: G = √(2N/π), Q′ = B·√(2/π) and the mean sup norm is √n.
    let tasks = vec![Matrix::from_fn(4, 1, |_, _| 1.0); 25];
    let class = DataBounds::new(1, 3.0, 0.05).activation_lipschitz(0.5);
    let report = class.report(&rows(&tasks)).unwrap();
    let bound = report.bound("Theorem 2(ii)").unwrap();
    assert_close(bound.term("representation").unwrap(), 2.0 * 1.5 / 5.0);
    assert_close(bound.term("heads").unwrap(), 2.0 * 1.5 / 2.0);
    assert_close(bound.term("confidence").unwrap(), 160f64.ln().sqrt());
    let orthonormal = class.constraint(Constraint::Orthonormal).report(&rows(&tasks)).unwrap();
    let charged = orthonormal.bound("Theorem 2(ii)").unwrap().term("confidence").unwrap();
    assert_close(charged, (8.0 / 0.045f64).ln().sqrt());
}

#[test]
fn an_intercept_is_rounded_up_and_charged_to_delta() {
    let tasks = vec![Matrix::from_fn(4, 1, |_, _| 1.0); 25];
    let bound = DataBounds::new(1, 1.0, 0.06).risk(&rows(&tasks), 0.25, Some(0.3)).unwrap();
    let gap = DataBounds::new(1, 1.0, 0.06 / 12.0).subspace(&rows(&tasks)).unwrap().gap().unwrap();
    assert_close(bound.value, 0.25 + 2.0 * 0.5 / 2.0 + gap.value);
}

#[test]
fn theorem_4s_constants_cover_the_rademacher_term() {
    // For K = 1 the supremum over unit atoms in the plane can be found by scanning angles.
    let mut random = Random::new(3, &[]);
    for activation in [|s: f64| s, |s: f64| s.max(0.0), f64::tanh] {
        let tasks: Vec<_> = (0..60).map(|t| inputs(2 + t % 9, 2, 0.6, &mut random)).collect();
        let mut draw = |_| {
            let signs: Vec<Vec<f64>> = (tasks.iter())
                .map(|x| (0..x.n_rows()).map(|_| random.normal().signum()).collect())
                .collect();
            let at_angle = |step: u32| {
                let (sin, cos) = f64::from(step * 5).to_radians().sin_cos();
                let task = |(x, signs): (&Matrix, &Vec<f64>)| {
                    let h: Vec<_> =
                        x.rows().iter().map(|x| activation(dot(x, &[cos, sin]))).collect();
                    dot(&h, signs).abs() / h.len() as f64
                };
                2.0 * tasks.iter().zip(&signs).map(task).sum::<f64>() / tasks.len() as f64
            };
            (0..72).map(at_angle).fold(0.0, f64::max)
        };
        let average = (0..50).map(&mut draw).sum::<f64>() / 50.0;
        let gap = DataBounds::new(1, 1.0, 0.05).subspace(&rows(&tasks)).unwrap().gap().unwrap();
        let complexity = gap.value - gap.term("confidence").unwrap();
        assert!(average < complexity && complexity < 4.0 * average, "{average}, {complexity}");
    }
}

#[test]
fn reconstruction_finds_the_shortest_coefficients() {
    let matrix = |rows, values: &[f64]| Matrix::new(rows, 2, values.to_vec()).unwrap();
    let (basis, probe) = (matrix(3, &[2.0, 0.0, 2.0, 0.0, 0.0, 0.01]), matrix(1, &[4.0, 3.0]));
    let exact = Reconstruction::measure(&[basis.rows()], probe.rows(), 1e-6).unwrap();
    assert_close(exact.norm, norm(&[1.0, 1.0, 300.0]));
    assert_close(exact.guaranteed_norm.unwrap(), 500.0);
    assert_eq!((exact.error, exact.rank), (0.0, 2));
    let cut = Reconstruction::measure(&[basis.rows()], probe.rows(), 0.1).unwrap();
    assert_close(cut.norm, 2f64.sqrt());
    assert_close(cut.error, 3.0);
    assert_eq!((cut.guaranteed_norm, cut.rank), (None, 1));
}

#[test]
fn each_task_is_reconstructed_from_the_others_even_when_it_dwarfs_them() {
    let mut random = Random::new(4, &[]);
    let mut tasks: Vec<_> = (0..5).map(|_| inputs(6, 3, 1.0, &mut random)).collect();
    mtrl_linalg::scale(1e9, tasks[2].values_mut());
    for (t, found) in Reconstruction::of_each_task(&rows(&tasks), 1e-6).unwrap().iter().enumerate()
    {
        let mut others = rows(&tasks);
        let own = others.remove(t);
        assert_close(found.norm, Reconstruction::measure(&others, own, 1e-6).unwrap().norm);
    }
}

#[test]
fn bad_and_degenerate_inputs_get_an_error_or_a_finite_report() {
    let report = |tasks: &[Matrix]| DataBounds::new(1, 1.0, 0.05).report(&rows(tasks));
    let fault = |second: Matrix| report(&[Matrix::identity(2), second]).unwrap_err().to_string();
    assert_eq!(fault(Matrix::zeros(0, 2)), "task 2 has no rows");
    assert_eq!(fault(Matrix::zeros(1, 3)), "task 2 has 3 features, but the first has 2");
    assert!(fault(Matrix::from_fn(1, 2, |_, _| f64::NAN)).ends_with("in row 1"));
    assert!(report(&[]).is_err());
    let zeros = report(&[Matrix::zeros(3, 2), Matrix::zeros(1, 2)]).unwrap();
    assert_eq!(zeros.bounds[0].term("representation"), Some(0.0));
}

/// How often, in 2,000 runs, `bound` falls below `truth`, and its mean distance above it.
fn misses(truth: f64, mut bound: impl FnMut(&mut Random) -> Result<Bound, Error>) -> (f64, f64) {
    let mut random = Random::new(5, &[]);
    let values: Vec<_> = (0..2000).map(|_| bound(&mut random).unwrap().value).collect();
    let below = values.iter().filter(|value| **value < truth).count();
    (below as f64 / 2000.0, values.iter().sum::<f64>() / 2000.0 - truth)
}

/// The mean 0-1 loss on `count` rows of a task whose risk is `risk`.
fn held_out(risk: f64, count: usize, random: &mut Random) -> f64 {
    (0..count).filter(|_| random.uniform() < risk).count() as f64 / count as f64
}

#[test]
fn certificates_for_new_tasks_cover_the_risk_at_their_rate() {
    for inequality in [Inequality::Kl, Inequality::Bernstein, Inequality::Best] {
        for (tasks, count, delta) in [(15, 1, 0.2), (200, 1, 0.2), (200, 10, 0.05)] {
            // Tasks' risks are uniform on [0, 0.4].
            let (rate, slack) = misses(0.2, |random| {
                let task = |_| held_out(0.4 * random.uniform(), count, random);
                certify_new_tasks(&(0..tasks).map(task).collect::<Vec<_>>(), inequality, delta)
            });
            assert!(rate <= delta, "{inequality:?} missed at the rate {rate}");
            assert!(tasks < 200 || slack < 0.1, "{inequality:?} is {slack} too high");
        }
    }
}

#[test]
fn the_certificate_for_the_same_tasks_covers_their_risk_at_its_rate() {
    let risk = |t: usize| 0.05 + 0.1 * (t % 4) as f64;
    let (rate, slack) = misses(0.2, |random| {
        let losses: Vec<_> = (0..20).map(|t| held_out(risk(t), 5 + t % 3, random)).collect();
        certify_same_tasks(&losses, 5, 0.2)
    });
    assert!(rate > 0.0 && rate <= 0.2 && slack < 0.1, "{rate}, {slack}");
}

#[test]
fn an_improvement_is_certified_when_real_and_covered_at_its_rate() {
    for (gain, certified) in [(0.0, false), (0.2, true)] {
        let (rate, slack) = misses(-gain, |random| {
            let mut losses = |risk| (0..300).map(|_| held_out(risk, 2, random)).collect::<Vec<_>>();
            certify_improvement(&losses(0.3 - gain), &losses(0.3), Inequality::Best, 0.1)
        });
        assert!(rate <= 0.1, "{rate}");
        assert_eq!(slack - gain < 0.0, certified, "{slack}");
    }
}

#[test]
fn the_pac_bayes_bound_fails_no_more_often_than_it_says() {
    // Labels are coin flips, so every risk is a half. Each task takes the better of two constant heads, which costs ln 2.
    const DELTA: f64 = 0.2;
    let random = &mut Random::new(4, &[]);
    let mut failures = [0.0; 2];
    for _ in 0..500 {
        let mut errors = 0.0;
        for _ in 0..40 {
            let heads = (0..5).filter(|_| random.uniform() < 0.5).count();
            errors += heads.min(5 - heads) as f64;
        }
        for (failed, kl) in failures.iter_mut().zip([40.0 * 2f64.ln(), 0.0]) {
            let bound =
                pac_bayes(&[Posterior { rows: 200.0, training_error: errors / 200.0, kl }], DELTA)
                    .unwrap();
            *failed += f64::from(bound.value < 0.5) / 500.0;
        }
    }
    // Without paying for the choice, it would fail most of the time.
    assert!(failures[0] <= DELTA && failures[1] > 0.5, "{failures:?}");
}
