//! Small problems and a finite-difference check for the unit tests.

use mtrl_data::{Environment, EnvironmentKind, Tasks};
use mtrl_linalg::Random;

use crate::loss::Smooth;
use crate::{Loss, Options};

pub(crate) fn gaussian(length: usize) -> Vec<f64> {
    let mut random = Random::new(7, &[]);
    (0..length).map(|_| 0.5 * random.normal()).collect()
}

/// Runs `test` on weighted tasks of 0 to 24 rows in 5 dimensions, with intercepts, for each loss.
pub(crate) fn each_smooth_loss(mut test: impl FnMut(&Tasks, &Options, Smooth)) {
    for loss in [Loss::Squared, Loss::Logistic, Loss::Hinge { margin: 0.8 }] {
        let kind = if loss == Loss::Squared {
            EnvironmentKind::Linear
        } else {
            EnvironmentKind::Halfspace
        };
        let full = Environment::new(kind, 5, 2, 0.5, 3).unwrap().sample(0..6, 24, 0).unwrap();
        let ragged = full.subset(0..6, |t, example| example % 24 < [0, 1, 3, 5, 9, 24][t]);
        let weights = (0..ragged.n_rows()).map(|i| 0.5 + (i % 3) as f64).collect();
        test(
            &ragged.with_weights(weights).unwrap(),
            &Options::new(loss).intercept_penalty(0.4),
            loss.smoothed(0.7),
        );
    }
}

pub(crate) fn assert_gradient(point: &[f64], mut evaluate: impl FnMut(&[f64], &mut [f64]) -> f64) {
    let (mut gradient, mut unused) = (vec![0.0; point.len()], vec![0.0; point.len()]);
    evaluate(point, &mut gradient);
    assert!(mtrl_linalg::norm(&gradient) > 1e-3);
    for (j, slope) in gradient.iter().enumerate() {
        let [up, down] = [1e-5, -1e-5].map(|shift| {
            let mut moved = point.to_vec();
            moved[j] += shift;
            evaluate(&moved, &mut unused)
        });
        let measured = (up - down) / 2e-5;
        assert!(
            (measured - slope).abs() < 1e-6 * (1.0 + slope.abs()),
            "coordinate {j}: {slope} against {measured}"
        );
    }
}
