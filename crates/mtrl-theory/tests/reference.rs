//! Every formula against values that were computed independently, at 50 digits.

use std::collections::HashMap;

use mtrl_linalg::{similarity, span_similarity};
use mtrl_theory::*;

struct Inputs<'a>(HashMap<&'a str, &'a str>);

fn numbers(text: &str) -> Vec<f64> {
    text.split([',', ';']).map(|number| number.parse().unwrap()).collect()
}

impl Inputs<'_> {
    fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|text| text.parse().unwrap())
    }

    /// An input, or a harmless value for one that the formula does not read.
    fn or(&self, name: &str, unused: f64) -> f64 {
        self.get(name).unwrap_or(unused)
    }

    fn at(&self, name: &str) -> f64 {
        self.get(name).unwrap()
    }

    fn atoms(&self, name: &str) -> Matrix {
        let (values, rows) = (numbers(self.0[name]), self.0[name].split(';').count());
        Matrix::new(rows, values.len() / rows, values).unwrap()
    }
}

/// The value, if there is one, and the terms.
fn compute(name: &str, x: &Inputs<'_>) -> Result<(Option<f64>, Vec<f64>), Error> {
    let printed = name.ends_with("_printed");
    let (n, t, delta) = (x.or("n", 2.0), x.or("T", 2.0), x.or("delta", 0.5));
    let (d, k, b) = (x.or("d", 3.0) as usize, x.or("K", 1.0) as usize, x.or("B", 1.0));
    let general = General::new(n, t, delta)
        .loss_gaussian_average(x.get("G"))
        .gaussian_average(x.get("G"))
        .lipschitz(x.get("L"))
        .head_complexity(x.get("Q"))
        .sup_norm(x.get("S"))
        .mean_sup_norm(x.get("Sbar"))
        .second_moment(x.get("M2"))
        .c1(x.get("c1"))
        .c2(x.get("c2"));
    let subspace = Subspace::new(k, n, t, delta, b, x.or("tr", 1e9), x.or("lam", 0.0))
        .population_eigenvalue(x.or("lam_pop", 1.0 / d as f64))
        .activation_lipschitz(x.or("Lphi", 1.0))
        .c1(x.get("c1"))
        .c2(x.get("c2"))
        .as_printed(printed);
    let halfspace = Halfspace::new(d, k, delta).as_printed(printed);
    let l = x.or("L", 1.0);
    let stability = Stability::new(l, x.or("sigma", 1.0), x.or("r", 1.0), n, x.or("m", n), t)
        .reconstruction_error(x.or("eps", x.or("E", 0.0) / (2.0 * l)))
        .diameter(x.or("diam", 1.0))
        .as_printed(printed);
    let spectrum = || Spectrum::new(&numbers(x.0["eigs"]), x.at("N"));
    let number = |value: f64| Ok((Some(value), Vec::new()));
    let edge = |pick: fn((u64, u64)) -> u64| {
        Ok((halfspace.crossing_samples(x.get("T"))?.map(|range| pick(range) as f64), Vec::new()))
    };
    let bound = match name.trim_end_matches("_printed").trim_end_matches("_corrected") {
        "thm8_i" => general.single_task_expected_gap()?,
        "thm8_ii" => general.single_task_gap()?,
        "thm9" => general.task_averaged_gap()?,
        "thm1" => general.excess_risk()?,
        "thm13" => general.gap()?,
        "thm2_i" => general.transfer_excess_risk()?,
        "thm14_i" => general.transfer_gap()?,
        "thm2_ii" => general.empirical_transfer_excess_risk()?,
        "thm14_ii" => general.empirical_transfer_gap()?,
        "thm4" | "thm4_explicit" => subspace.excess_risk()?,
        "thm4_explicit_gap" => subspace.gap()?,
        "thm5" => subspace.transfer_excess_risk()?,
        "eq7" => subspace.trace_norm_excess_risk()?,
        "eq9" => halfspace.transfer_risk(n, t)?,
        "thm7" => halfspace.independent_error(n)?,
        "phase_advantage" => halfspace.advantage(n, t)?,
        "kim_thm1" => stability.offset_stability()?,
        "kim_thm3" => stability.predictor_stability()?,
        "kim_thm1_3" => {
            assert_eq!(stability.offset_stability()?.terms, stability.predictor_stability()?.terms);
            stability.offset_stability()?
        }
        "kim_thm3_eps0" => stability.exact_stability()?,
        "kim_thm2" => stability.many_task_stability()?,
        "stability_gap" => stability_gap(x.at("beta"), x.at("M"), n, delta)?,
        "kl_upper" => kl_upper(x.at("mean"), x.at("m"), delta)?,
        "bernstein_upper" => bernstein_upper(x.at("mean"), x.at("V"), x.at("m"), delta)?,
        "lemma3_G" => return number(subspace.gaussian_average()?),
        "lemma3_S" => return number(subspace.sup_norm()?),
        "lemma3_M2" => return number(subspace.second_moment()?),
        "q_linear" => return number(linear_head_complexity(b, k, n)?),
        "eq8" => return number(subspace.many_task_limit()?),
        "sup_norm_ball" => return number(spectrum()?.sup_norm(k, Constraint::Ball)?),
        "sup_norm_orthonormal" => return number(spectrum()?.sup_norm(k, Constraint::Orthonormal)?),
        "gaussian_average_ball" => return number(spectrum()?.ball_gaussian_average(k)?),
        "eq12" if printed => return number(similarity(&x.atoms("D"), &x.atoms("Dhat"))?),
        "eq12" => return number(span_similarity(&x.atoms("D"), &x.atoms("Dhat"))?),
        "truncated_hinge" => return number(truncated_hinge(x.at("t"))),
        "phase_crossing_T" => return Ok((halfspace.crossing_tasks(n)?, Vec::new())),
        "phase_n_min" | "phase_n_min_at_T" => return edge(|range| range.0),
        "phase_n_max" | "phase_n_max_at_T" => return edge(|range| range.1),
        "planner_overlap" => return number(Planner::new(d, k, n).overlap(t)?),
        "planner_tasks" => return number(Planner::new(d, k, n).tasks_for_overlap(x.at("rho"))?),
        "planner_error" => return number(expected_error(x.at("alpha"), x.at("rho"))?),
        other => panic!("no formula is called {other}"),
    };
    Ok((Some(bound.value), bound.terms.iter().map(|term| term.value).collect()))
}

#[test]
fn every_case_matches_to_nine_digits() {
    let close = |a: &f64, b: &f64| (a - b).abs() <= 1e-9 * b.abs();
    let cases: Vec<_> = include_str!("reference.txt").lines().skip(1).collect();
    assert_eq!(cases.len(), 307);
    for case in cases {
        let (question, answer) = case.split_once(" -> ").unwrap();
        let (name, inputs) = question.split_once(' ').unwrap();
        let inputs = Inputs(inputs.split(' ').map(|pair| pair.split_once('=').unwrap()).collect());
        let (value, terms) = compute(name, &inputs).unwrap_or_else(|e| panic!("{case}: {e}"));
        let expected = if answer == "-" { Vec::new() } else { numbers(&answer.replace(' ', ",")) };
        let mut found = Vec::from_iter(value);
        if expected.len() > 1 {
            found.extend(terms);
        }
        let agree =
            found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| close(a, b));
        assert!(agree, "{case}: found {found:?}");
    }
}
