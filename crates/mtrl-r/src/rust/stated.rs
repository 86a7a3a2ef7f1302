//! What R's methods need of a stated model, beyond what `mtrl inspect` shows.

use mtrl_model::{Matrix, Model};
use serde_json::{Value, json};

use crate::worker::Failure;

const NOT_STATED: &str = "this model has no formula";

fn rows(matrix: &Matrix) -> Vec<&[f64]> {
    (0..matrix.n_rows()).map(|i| matrix.row(i)).collect()
}

/// The coefficients with their covariance, and each random term with its levels' conditional modes.
pub fn parts(model: &Model) -> Result<Value, Failure> {
    let study = model.stated().ok_or(NOT_STATED)?.study;
    let (inference, mut groups) = (&study.inference, model.group_effects()?);
    let mut terms = Vec::new();
    for (part, own) in study.random.iter().zip(&study.levels) {
        terms.push(json!({
            "levels": groups.by_ref().take(part.effects.len()).last().map(|group| group.levels),
            "covariance": rows(&part.component.covariance),
            "intervals": Vec::from_iter(part.component.intervals.iter().map(|ends| ends.unwrap_or([f64::NAN; 2]))),
            "modes": rows(&own.deviations),
            "errors": rows(&own.conditional_errors),
        }));
    }
    let unit =
        |j: usize| Vec::from_iter((0..inference.coefficients.len()).map(|k| f64::from(j == k)));
    let estimates =
        Vec::from_iter((0..study.coefficients.len()).map(|j| inference.estimate(&unit(j))));
    Ok(json!({
        "coefficients": Vec::from_iter(estimates.iter().map(|own| own.value)),
        "df": Vec::from_iter(estimates.iter().map(|own| own.freedom)),
        "p_values": Vec::from_iter(estimates.iter().map(|own| own.p_value())),
        "aliased": inference.aliased,
        "covariance": rows(&inference.root.times(inference.root.t())),
        "terms": terms,
        "by_laplace": study.likelihoods.and_then(|own| own.by_laplace),
    }))
}

/// The test that some combinations of the coefficients, one a row of `hypothesis`, are all zero.
pub fn test(model: &Model, hypothesis: &[Vec<f64>]) -> Result<Value, Failure> {
    let inference = &model.stated().ok_or(NOT_STATED)?.study.inference;
    let found = inference.test(&Matrix::new(
        hypothesis.len(),
        inference.coefficients.len(),
        hypothesis.concat(),
    )?);
    Ok(found.map_or(json!({}), |own| json!({"statistic": own.statistic, "df": own.freedom, "df_error": own.error_freedom, "p_value": own.p_value})))
}
