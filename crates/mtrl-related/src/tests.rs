//! Posteriors against Bayes' rule on a grid and against a dense solve.

use mtrl_linalg::{Matrix, invert_positive};

use crate::{Factor, Field, Graph, Prior, Relations};

/// A head of one entry, measured with this `precision`.
fn measured(value: f64, precision: f64) -> Factor {
    Factor::new(
        &[Matrix::of_column(vec![precision.sqrt()])],
        &[value * precision / (1.0 + precision)],
        1,
    )
    .unwrap()
}

#[test]
fn a_posterior_has_the_moments_of_bayes_rule() {
    let mixture =
        Prior { precision: 1.5, ..Prior::around(Matrix::of_column(vec![-1.0, 0.8]), 0.2) };
    let student = Prior {
        components: Prior::scales(2.0),
        ..Prior::around(Matrix::of_column(vec![0.3]), 0.1)
    };
    for prior in [mixture, student] {
        let density = |head: f64| {
            let of = |own: &crate::Component| {
                let variance = own.scale * prior.variances[0];
                own.weight
                    * (-0.5 * (head - prior.centres[(own.centre, 0)]).powi(2) / variance).exp()
                    / variance.sqrt()
            };
            prior.components.iter().map(of).sum::<f64>()
                * (-0.5 * 2.0 * prior.precision * (head + 0.4).powi(2)).exp()
        };
        let moment = |power: i32| {
            (-8000..8000)
                .map(|k| f64::from(k) / 1e3)
                .map(|head| head.powi(power) * density(head))
                .sum::<f64>()
        };
        let (mean, square) = (moment(1) / moment(0), moment(2) / moment(0));
        let (relations, factor) = (Relations { prior, field: None }, measured(-0.4, 2.0));
        assert!(
            (relations.covariance(&factor).unwrap()[(0, 0)] - (square - mean * mean)).abs() < 1e-3
        );
        assert!((relations.revise(&[factor]).unwrap().heads[(0, 0)] - mean).abs() < 1e-3);
    }
}

#[test]
fn a_field_is_the_dense_solution_and_leaves_an_island_alone() {
    // A path 0 – 1 – 2, whose middle has no rows, and an island.
    let graph = Graph::new([(0, 1, 2.0), (1, 0, 4.0), (2, 1, 3.0), (3, 3, 1.0)]);
    assert_eq!(graph.weights, [0.75, 0.75]);
    let none = Factor::new(&[Matrix::zeros(0, 1)], &[0.0], 0).unwrap();
    let (heads, reached) = Field { graph, strength: 4.0, own_share: 0.2 }.heads(&[
        measured(1.0, 5.0),
        none,
        measured(2.0, 1.0),
        measured(3.0, 2.0),
    ]);

    let ridge = |pull: f64| pull + 1.0 / (0.8 * (1.0 + pull));
    let mut matrix = Matrix::new(
        3,
        3,
        vec![ridge(3.0), -3.0, 0.0, -3.0, ridge(6.0), -3.0, 0.0, -3.0, ridge(3.0)],
    )
    .unwrap();
    invert_positive(&mut matrix).unwrap();
    matrix.add_diagonal(0.2);
    invert_positive(&mut matrix).unwrap();
    matrix[(0, 0)] += 5.0;
    matrix[(2, 2)] += 1.0;
    invert_positive(&mut matrix).unwrap();
    let expected = [matrix.apply(&[5.0, 0.0, 2.0]), vec![2.0]].concat();
    assert!(heads.values().iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{heads:?}");
    assert_eq!(reached, [true, true, true, false]);
}
