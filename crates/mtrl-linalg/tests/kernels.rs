//! The kernels against closed forms and plain loops.

use mtrl_linalg::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn gaussian(rows: usize, columns: usize, seed: u64) -> Matrix {
    let mut random = Random::new(seed, &[]);
    Matrix::from_fn(rows, columns, |_, _| random.normal())
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

fn compose(left: &Matrix, values: &[f64], right: &Matrix) -> Matrix {
    left.t().times(
        Matrix::from_fn(values.len(), right.n_columns(), |k, j| values[k] * right[(k, j)]).view(),
    )
}

#[test]
fn decompositions_keep_their_digits_above_dimension_128() {
    for size in [150, 260] {
        let q = haar_atoms(size, size, &mut Random::new(1, &[])).unwrap();
        let projector: Vec<f64> = (0..size).map(|k| f64::from(k < size / 2)).collect();
        let ramp = |unit: f64| (0..size).map(|k| unit * (size - k) as f64).collect::<Vec<_>>();
        for spectrum in [projector, ramp(1e8), ramp(1e-12)] {
            let a = compose(&q, &spectrum, &q);
            let limit = 1e-12 * norm(a.values());
            let (s, e) = (svd(&a).unwrap(), eigen(&a).unwrap());
            assert!(
                distance(&s.values, &spectrum) < limit && distance(&e.values, &spectrum) < limit
            );
            assert!(distance(compose(&s.left, &s.values, &s.right).values(), a.values()) < limit);
            assert!(distance(e.map(|value| value).values(), a.values()) < limit);
            assert!(distance(&eigenvalues(&a).unwrap(), &spectrum) < limit);
        }
    }
}

#[test]
fn norms_and_similarity_have_their_closed_forms() {
    let a = Matrix::new(2, 3, vec![3.0, 0.0, 0.0, 0.0, 0.0, -4.0]).unwrap();
    assert!((trace_norm(&a).unwrap() - 7.0).abs() < 1e-14);
    assert!((operator_norm(&a).unwrap() - 4.0).abs() < 1e-14);
    let truth = Matrix::identity(3).top(2);
    assert!((similarity(&truth, &a).unwrap() - 1.5).abs() < 1e-14);
    assert!((span_similarity(&truth, &a).unwrap() - 0.5).abs() < 1e-14);
    assert_eq!(span_similarity(&truth, &Matrix::zeros(2, 3)).unwrap(), 0.0);
}

#[test]
fn bad_matrices_are_errors() {
    let mut nan = Matrix::new(1, 1, vec![f64::NAN]).unwrap();
    assert_eq!(svd(&nan).unwrap_err(), Error::NotFinite);
    assert_eq!(invert_positive(&mut nan).unwrap_err(), Error::NotPositive);
    assert!(Matrix::new(2, 2, vec![0.0]).is_err());
    assert!(eigen(&Matrix::zeros(2, 3)).is_err());
    assert!(haar_atoms(4, 3, &mut Random::new(0, &[])).is_err());
}

#[test]
fn haar_atoms_favour_no_direction() {
    let mut random = Random::new(2, &[]);
    let corners: Vec<f64> =
        (0..4000).map(|_| haar_atoms(2, 4, &mut random).unwrap()[(0, 0)]).collect();
    assert!((corners.iter().sum::<f64>() / 4000.0).abs() < 0.03);
    assert!((dot(&corners, &corners) / 4000.0 - 0.25).abs() < 0.02);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn passes_match_plain_loops(n in 1usize..150, dim in 0usize..150, seed: u64) {
        let (x, w) = (gaussian(n, dim, seed), gaussian(1, dim, seed ^ 1));
        let index: Vec<u32> = (0..n as u32).rev().step_by(2).collect();
        for rows in [x.rows(), Rows::indexed(&x, &index)] {
            let scores: Vec<f64> = rows.iter().map(|row| row.iter().zip(w.values()).map(|(x, w)| x * w).sum()).collect();
            let slopes: Vec<f64> = scores.iter().enumerate().map(|(i, s)| s.tanh() + i as f64).collect();
            let sum: Vec<f64> = (0..dim).map(|j| rows.iter().zip(&slopes).map(|(row, a)| a * row[j]).sum()).collect();
            let (mut fused, mut summed, mut scored) = (vec![0.0; dim], vec![0.0; dim], vec![0.0; rows.len()]);
            rows.fused_pass(w.values(), &mut fused, |i, s| s.tanh() + i as f64);
            rows.accumulate(&slopes, &mut summed);
            rows.scores(w.values(), &mut scored);
            prop_assert!(distance(&fused, &sum) + distance(&summed, &sum) + distance(&scored, &scores) < 1e-9);
            let (mut again, weights) = (vec![0.0; dim], vec![0.5; rows.len()]);
            let numbers: Vec<f64> = (0..rows.len()).map(|i| i as f64).collect();
            let (value, total) = rows.loss_pass(w.values(), (&numbers, &weights), &mut again, |s, i| (2.0 * s, 2.0 * (s.tanh() + i)));
            prop_assert!(distance(&again, &sum) + distance(&[value, total], &[scores.iter().sum(), slopes.iter().sum()]) < 1e-9);
            let moment = Matrix::from_fn(dim, dim, |j, k| rows.iter().map(|x| x[j] * x[k]).sum::<f64>() / rows.len() as f64);
            prop_assert!(distance(rows.covariance().values(), moment.values()) < 1e-10);
        }
    }

    #[test]
    fn products_match_plain_loops(rows in 0usize..20, depth in 0usize..90, columns in 0usize..70, seed: u64) {
        let (a, b) = (gaussian(rows, depth, seed), gaussian(depth, columns, seed ^ 1));
        let expected = Matrix::from_fn(rows, columns, |i, j| (0..depth).map(|k| a[(i, k)] * b[(k, j)]).sum());
        let (a_turned, b_turned) = (a.t().to_matrix(), b.t().to_matrix());
        for (left, right) in [a.view(), a_turned.t()].into_iter().flat_map(|left| [(left, b.view()), (left, b_turned.t())]) {
            let mut product = vec![f64::NAN; rows * columns];
            left.write_product(right, &mut product);
            prop_assert!(distance(&product, expected.values()) < 1e-10);
            left.add_product(-1.0, right, &mut product);
            prop_assert!(norm(&product) < 1e-10);
        }
    }

    #[test]
    fn inverse_and_determinant_match_the_spectrum(size in 0usize..120, seed: u64) {
        let mut a = gaussian(size, size, seed).rows().covariance();
        a.add_diagonal(0.1);
        let spectrum = eigen(&a).unwrap();
        let log_determinant = invert_positive(&mut a).unwrap();
        prop_assert!((log_determinant - spectrum.values.iter().map(|v| v.ln()).sum::<f64>()).abs() < 1e-9);
        prop_assert!(distance(a.values(), spectrum.map(f64::recip).values()) < 1e-9);
    }

    #[test]
    fn an_inverse_root_is_triangular_and_squares_to_the_inverse(size in 0usize..120, seed: u64) {
        let mut a = gaussian(size, size, seed).rows().covariance();
        a.add_diagonal(0.1);
        let spectrum = eigen(&a).unwrap();
        let log_determinant = inverse_root(&mut a).unwrap();
        prop_assert!((log_determinant - spectrum.values.iter().map(|v| v.ln()).sum::<f64>()).abs() < 1e-9);
        prop_assert!(distance(a.times(a.t()).values(), spectrum.map(f64::recip).values()) < 1e-9);
        prop_assert!((0..size).all(|i| a.row(i)[..i].iter().all(|entry| *entry == 0.0)));
    }

    #[test]
    fn triangulating_keeps_the_gram_matrix(rows in 1usize..30, columns in 1usize..30, seed: u64) {
        let x = gaussian(rows, columns, seed);
        let mut r = x.clone();
        triangulate(&mut r);
        prop_assert!(distance(r.t().times(r.view()).values(), x.t().times(x.view()).values()) < 1e-9);
        prop_assert_eq!(r.n_rows(), rows.min(columns));
        prop_assert!((0..r.n_rows()).all(|i| r.row(i)[..i].iter().all(|entry| *entry == 0.0)));
    }

    #[test]
    fn a_cholesky_solve_undoes_the_product(size in 1usize..150, seed: u64) {
        let (a, x) = (gaussian(size, size, seed).rows().covariance(), gaussian(1, size, !seed));
        let (mut cholesky, mut product) = (Cholesky::default(), x.times(a.view()).into_values());
        (0..size).for_each(|j| product[j] += (0.1 + j as f64) * x[(0, j)]);
        cholesky.factorise(&a, |j| 0.1 + j as f64).unwrap();
        cholesky.solve(&mut product);
        prop_assert!(distance(&product, x.values()) < 1e-9);
        for shift in [-1e3, f64::NAN, f64::INFINITY] {
            prop_assert_eq!(cholesky.factorise(&a, |_| shift), Err(Error::NotPositive));
        }
    }

    /// p is the projection of x onto a convex set when ⟨x − p, p⟩ reaches the set's support function.
    #[test]
    fn ball_projections_are_optimal(dim in 1usize..30, radius in 0.0..20.0f64, seed: u64) {
        let x = gaussian(1, dim, seed).into_values();
        let (mut round, mut sharp) = (x.clone(), x.clone());
        project_ball(&mut round, radius);
        project_l1_ball(&mut sharp, radius);
        prop_assert!(norm(&round) <= radius + 1e-12 && sharp.iter().map(|p| p.abs()).sum::<f64>() <= radius + 1e-12);
        let residual = |p: &[f64]| x.iter().zip(p).map(|(x, p)| x - p).collect::<Vec<_>>();
        let (r, s) = (residual(&round), residual(&sharp));
        prop_assert!((dot(&r, &round) - radius * norm(&r)).abs() < 1e-10);
        prop_assert!((dot(&s, &sharp) - radius * s.iter().fold(0.0f64, |most, s| most.max(s.abs()))).abs() < 1e-10);
    }

    /// Among orthonormal matrices, ⟨A, Q⟩ is at most the trace norm of A.
    #[test]
    fn orthonormal_projection_is_optimal(count in 1usize..6, dim in 6usize..20, seed: u64) {
        let a = gaussian(count, dim, seed);
        let q = project_orthonormal(&a).unwrap();
        prop_assert!(distance(q.times(q.t()).values(), Matrix::identity(count).values()) < 1e-12);
        let roots: f64 = eigenvalues(&a.times(a.t())).unwrap().iter().map(|v| v.sqrt()).sum();
        prop_assert!((dot(a.values(), q.values()) - roots).abs() < 1e-9);
    }
}
