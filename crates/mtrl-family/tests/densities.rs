//! The families of amounts and shares against their own densities, summed finely.

use mtrl_family::*;

fn row(target: f64) -> Observation {
    Observation { target, weight: 1.0, size: 1.0 }
}

fn families() -> Vec<Likelihood> {
    let tweedie = |dispersion, power| Likelihood::Tweedie(Tweedie { dispersion, power, unit: 2.0 });
    let beta = |zero_cut, one_cut| Likelihood::Beta(Beta { precision: 7.0, zero_cut, one_cut });
    vec![
        Likelihood::Gamma(Gamma { shape: 1.7 }),
        Likelihood::LogNormal(LogNormal { variance: 0.4 }),
        tweedie(2.0, 1.4),
        tweedie(0.3, 1.6),
        tweedie(0.002, 1.5),
        tweedie(1.0, 1.3).beside(Zeros::Hurdle),
        beta(None, None),
        beta(Some(-1.0), Some(2.5)),
    ]
}

/// The probability of each of many cells with its target, in ascending order.
fn cells(family: &Likelihood, score: f64) -> Vec<(f64, f64)> {
    const STEP: f64 = 2e-3;
    let density = |y: f64| (family.log_density(score, row(y)) + family.log_constant(row(y))).exp();
    let is_share = family.support() == Support::Share;
    let cell = |k: i32| match (f64::from(k) * STEP).exp() {
        odds if is_share => (odds / (1.0 + odds), STEP * odds / (1.0 + odds).powi(2)),
        amount => (amount, STEP * amount),
    };
    let ends = |y: f64, has: bool| has.then_some((y, 1.0));
    let all = ends(0.0, family.admits(row(0.0)))
        .into_iter()
        .chain((-9000..if is_share { 9000 } else { 3000 }).map(cell))
        .chain(ends(1.0, is_share));
    all.map(|(y, width)| (y, width * density(y))).collect()
}

#[test]
fn densities_add_up_to_one_and_have_the_stated_mean() {
    for family in families() {
        let (cells, mut mean) = (cells(&family, 0.3), Vec::new());
        family.expectations(&[Normal { mean: 0.3, variance: 0.0 }], 1.0, &mut mean);
        let [total, first] =
            [0, 1].map(|power| cells.iter().map(|(y, p)| p * y.powi(power)).sum::<f64>());
        assert!(
            (total - 1.0).abs() < 1e-3 && (first / mean[0] - 1.0).abs() < 1e-3,
            "{family:?}: {total}, {first}"
        );
    }
}

#[test]
fn quantiles_have_their_share_below_them_under_an_uncertain_score() {
    let score = Normal { mean: 0.3, variance: 0.25 };
    let predictive = Predictive {
        score,
        weight: 1.0,
        size: 1.0,
        score_freedom: f64::INFINITY,
        noise_freedom: f64::INFINITY,
    };
    for family in families() {
        let scores = (-60..=60).map(|k| 0.3 + f64::from(k) / 30.0);
        let all = Vec::from_iter(
            scores.map(|own| (score.log_density(own).exp() / 30.0, cells(&family, own))),
        );
        for probability in [0.05, 0.5, 0.95] {
            let quantile = family.quantile(&predictive, probability).unwrap();
            let share = |holds: &dyn Fn(f64) -> bool| -> f64 {
                all.iter()
                    .map(|(weight, cells)| {
                        weight
                            * cells.iter().filter(|own| holds(own.0)).map(|own| own.1).sum::<f64>()
                    })
                    .sum()
            };
            let (before, through) = (share(&|y| y < quantile), share(&|y| y <= quantile));
            assert!(
                before < probability + 0.01 && through > probability - 0.01,
                "{family:?}: {before} and {through} for {probability}"
            );
        }
    }
}

#[test]
fn expansions_agree_with_differences() {
    const STEP: f64 = 1e-4;
    let counts = Likelihood::NegativeBinomial(NegativeBinomial { dispersion: 1.5 });
    let more = [counts.clone().beside(Zeros::Hurdle), counts.beside(Zeros::Inflation)];
    for (family, target) in families()
        .into_iter()
        .chain(more)
        .flat_map(|own| [-0.3, 0.0, 0.6, 3.0].map(|y| (own.clone(), y)))
    {
        let row = Observation { target, weight: 1.5, size: 1.0 };
        if !family.admits(row) {
            continue;
        }
        let [below, here, above] = [-STEP, 0.0, STEP].map(|step| family.expand(0.4 + step, row));
        let rises = [
            above.value - below.value,
            below.slope - above.slope,
            above.curvature - below.curvature,
        ];
        for (found, rise) in [here.slope, here.curvature, here.skew].into_iter().zip(rises) {
            assert!(
                (found - rise / (2.0 * STEP)).abs() < 1e-3 * (1.0 + found.abs()),
                "{family:?} at {target}"
            );
        }
        assert!((here.value - family.log_density(0.4, row)).abs() < 1e-9);
    }
}

#[test]
fn an_inflated_zero_has_the_mixtures_probability_and_its_derivatives() {
    const STEP: f64 = 1e-5;
    let joint = WithZeros::new(Likelihood::Poisson(Poisson {}).beside(Zeros::Inflation));
    let at = |scores: [f64; 2]| {
        let (mut slopes, mut curvatures) = ([0.0; 2], [0.0; 4]);
        (joint.expand_jointly(&scores, row(0.0), &mut slopes, &mut curvatures), slopes, curvatures)
    };
    let (value, slopes, curvatures) = at([0.5, 0.0]);
    assert!((value.exp() - 0.5 * (1.0 + (-0.5f64.exp()).exp())).abs() < 1e-12);
    for (j, moved) in [at([0.5 + STEP, 0.0]), at([0.5, STEP])].into_iter().enumerate() {
        assert!(((moved.0 - value) / STEP - slopes[j]).abs() < 1e-4);
        assert!(
            (0..2).all(|k| ((slopes[k] - moved.1[k]) / STEP - curvatures[2 * j + k]).abs() < 1e-4)
        );
    }
}
