//! The bounds and the planner. Each result is its JSON and its text.

use mtrl_theory::{
    Constraint, DataBounds, Error, General, Halfspace, Planner, Report, Rows, Stability, Subspace,
};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{Keywords, json, value_error};

fn both(report: Result<Report, Error>) -> PyResult<(String, String)> {
    let report = report.map_err(value_error)?;
    Ok((json(&report)?, report.to_string()))
}

#[pyfunction]
pub fn bounds(family: &str, keywords: &Bound<'_, PyDict>) -> PyResult<(String, String)> {
    let given = Keywords(keywords);
    let number = |key| given.need(Keywords::number, key);
    let count = |key| given.need(Keywords::count, key);
    let (samples, tasks, delta) = (number("samples")?, number("tasks")?, number("delta")?);
    let as_printed = given.switch("as_printed")?.unwrap_or(false);
    both(match family {
        "halfspace" => Halfspace::new(count("dim")?, count("rank")?, delta)
            .as_printed(as_printed)
            .report(samples, tasks),
        "subspace" => {
            let (norm, trace, top) =
                (number("head_norm")?, number("trace")?, number("top_eigenvalue")?);
            Subspace::new(count("rank")?, samples, tasks, delta, norm, trace, top)
                .population_eigenvalue(given.number("population_eigenvalue")?)
                .activation_lipschitz(number("activation_lipschitz")?)
                .c1(given.number("c1")?)
                .c2(given.number("c2")?)
                .as_printed(as_printed)
                .report()
        }
        "general" => General::new(samples, tasks, delta)
            .lipschitz(given.number("lipschitz")?)
            .gaussian_average(given.number("gaussian_average")?)
            .head_complexity(given.number("head_complexity")?)
            .head_complexity_at_zero(given.number("head_complexity_at_zero")?)
            .sup_norm(given.number("sup_norm")?)
            .mean_sup_norm(given.number("mean_sup_norm")?)
            .second_moment(given.number("second_moment")?)
            .loss_gaussian_average(given.number("loss_gaussian_average")?)
            .c1(given.number("c1")?)
            .c2(given.number("c2")?)
            .report(),
        "stability" => {
            let (lipschitz, convexity) = (number("lipschitz")?, number("convexity")?);
            let (norm, others) = (number("reconstruction_norm")?, number("other_samples")?);
            Stability::new(lipschitz, convexity, norm, samples, others, tasks)
                .reconstruction_error(number("reconstruction_error")?)
                .diameter(given.number("diameter")?)
                .delta(delta)
                .loss_bound(given.number("loss_bound")?)
                .as_printed(as_printed)
                .report()
        }
        _ => return Err(value_error(format!("there are no bounds called {family}"))),
    })
}

#[pyfunction]
pub fn data_bounds(
    py: Python<'_>,
    inputs: Vec<PyReadonlyArray2<'_, f64>>,
    keywords: &Bound<'_, PyDict>,
) -> PyResult<(String, String)> {
    let given = Keywords(keywords);
    let number = |key| given.need(Keywords::number, key);
    let constraint = match given.need(Keywords::choice, "constraint")? {
        mtrl_model::Constraint::Orthonormal => Constraint::Orthonormal,
        _ => Constraint::Ball,
    };
    let rank = given.need(Keywords::count, "rank")?;
    let class = DataBounds::new(rank, number("head_norm")?, number("delta")?)
        .constraint(constraint)
        .activation_lipschitz(number("activation_lipschitz")?)
        .seed(given.need(Keywords::count, "seed")?);
    let copies: Vec<Vec<f64>> =
        inputs.iter().map(|x| x.as_array().iter().copied().collect()).collect();
    let tasks: Vec<_> = (copies.iter().zip(&inputs))
        .map(|(values, x)| Rows::new(values, x.shape()[0], x.shape()[1]))
        .collect();
    both(py.detach(|| class.report(&tasks)))
}

#[pyfunction]
pub fn plan(keywords: &Bound<'_, PyDict>) -> PyResult<(String, String)> {
    let given = Keywords(keywords);
    let count = |key| given.need(Keywords::count, key);
    let plan =
        Planner::new(count("dim")?, count("rank")?, given.need(Keywords::number, "samples")?)
            .tasks(given.number("tasks")?)
            .target_error(given.number("target_error")?)
            .plan()
            .map_err(value_error)?;
    Ok((json(&plan)?, plan.to_string()))
}
