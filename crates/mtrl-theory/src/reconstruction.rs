//! Assumption 1 of Liu et al.: how well some rows reconstruct a task's inputs.

use mtrl_linalg::{Eigen, Matrix, Rows, dot, eigen, norm};
use serde::Serialize;

use crate::Error;
use crate::data::check_tasks;
use crate::error::{Result, finite, require};

/// The r and ε with which probes x equal Pα + η, where ‖α‖ ≤ r, ‖η‖ ≤ ε and P's columns are the
/// reconstructing rows. Inputs that were not probed may need more.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reconstruction {
    /// r: the largest ‖α‖ over the probes, for the shortest α.
    pub norm: f64,
    /// ε: the largest ‖η‖ over the probes.
    pub error: f64,
    /// The number of P's singular values above the cutoff.
    pub rank: usize,
    /// When P spans every direction, an r with ε = 0 that holds for every input no longer than
    /// the longest probe: that length over P's smallest singular value.
    pub guaranteed_norm: Option<f64>,
}

impl Reconstruction {
    /// The least cutoff. Singular values come from PPᵀ, so smaller ones are mostly rounding.
    pub const CUTOFF: f64 = 1e-6;

    /// Reconstructs `probes` from all the rows in `basis`, ignoring directions whose singular
    /// value is below `cutoff` times the largest. Raising the cutoff trades r for ε.
    pub fn measure(basis: &[Rows<'_>], probes: Rows<'_>, cutoff: f64) -> Result<Self> {
        let dim = check_tasks(basis)?;
        if check_tasks(&[probes])? != dim {
            return Err(Error::Data(format!("probes have {} features, not {dim}", probes.dim())));
        }
        Self::from_moment(&eigen(&plus_moments(&Matrix::zeros(dim, dim), basis))?, probes, cutoff)
    }

    /// Reconstructs each task's rows from the rows of all the other tasks.
    pub fn of_each_task(tasks: &[Rows<'_>], cutoff: f64) -> Result<Vec<Self>> {
        let dim = check_tasks(tasks)?;
        if tasks.len() < 2 {
            return Err(Error::Data("reconstruction needs at least two tasks".into()));
        }
        let mut found = Vec::with_capacity(tasks.len());
        leave_each_out(tasks, &Matrix::zeros(dim, dim), cutoff, &mut found)?;
        Ok(found)
    }

    fn from_moment(moment: &Eigen, probes: Rows<'_>, cutoff: f64) -> Result<Self> {
        require(
            "cutoff",
            cutoff,
            (Self::CUTOFF..1.0).contains(&cutoff),
            "at least 1e-6 and below 1",
        )?;
        let values = &moment.values;
        let rank = values.iter().take_while(|v| **v > cutoff * cutoff * values[0].abs()).count();
        let (mut coefficients, mut residual, mut longest) = (0f64, 0f64, 0f64);
        for x in probes.iter() {
            let square = |j: usize| dot(moment.vectors.row(j), x).powi(2);
            coefficients = coefficients.max((0..rank).map(|j| square(j) / values[j]).sum());
            residual = residual.max((rank..values.len()).fold(0.0, |sum, j| sum + square(j)));
            longest = longest.max(norm(x));
        }
        Ok(Self {
            norm: finite("the reconstruction norm", coefficients.sqrt())?,
            error: finite("the reconstruction error", residual.sqrt())?,
            rank,
            guaranteed_norm: (rank == values.len()).then(|| longest / values[rank - 1].sqrt()),
        })
    }
}

fn plus_moments(start: &Matrix, tasks: &[Rows<'_>]) -> Matrix {
    let mut sum = start.clone();
    tasks.iter().for_each(|rows| rows.add_second_moment(|_| 1.0, &mut sum));
    sum
}

/// Halves the tasks, adding each half's moment for the other. Subtracting a task from the total
/// would be quicker, but would lose the rest to rounding when that task's inputs dominate.
fn leave_each_out(
    tasks: &[Rows<'_>],
    outside: &Matrix,
    cutoff: f64,
    found: &mut Vec<Reconstruction>,
) -> Result<()> {
    if let [task] = tasks {
        found.push(Reconstruction::from_moment(&eigen(outside)?, *task, cutoff)?);
        return Ok(());
    }
    let (left, right) = tasks.split_at(tasks.len() / 2);
    leave_each_out(left, &plus_moments(outside, right), cutoff, found)?;
    leave_each_out(right, &plus_moments(outside, left), cutoff, found)
}
