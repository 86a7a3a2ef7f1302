//! The rank that the evidence chooses.

use mtrl_auto::{Input, Options};
use mtrl_linalg::Random;

use crate::support::*;

/// One task in ten has 60 rows, and the others two. A task's slope follows its intercept by `link`.
fn unequal_tasks(seed: u64, link: f64) -> Vec<Row> {
    let (random, mut rows) = (&mut Random::new(seed, &[]), Vec::new());
    for task in 0..3000 {
        let code = 0.25 * random.normal();
        let intercept = code + 0.15 * random.normal();
        let slope = 1.0 + link * code + 0.05 * random.normal();
        for _ in 0..if task % 10 == 0 { 60 } else { 2 } {
            let inputs = normals(2, 1.0, random);
            let truth = intercept + slope * inputs[0];
            rows.push(Row { task, inputs, target: truth + random.normal(), truth });
        }
    }
    rows
}

#[test]
fn a_correlation_is_found_in_tasks_of_very_unequal_size_only_if_it_is_there() {
    let cases = [(-0.6, 1), (-0.4, 1), (0.0, 0)];
    for (seed, (link, rank)) in (0..4).flat_map(|seed| cases.map(|case| (seed, case))) {
        let options = Options::new(vec![Input::Number; 2]);
        let model = fit(&unequal_tasks(seed, link), gaussian(), &options).model;
        assert_eq!(model.rank(), rank, "seed {seed}, link {link}");
    }
}
