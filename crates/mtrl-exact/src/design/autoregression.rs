//! The covariance σ²φ^|s − t| of a process at its knots, and of the one effect that stands for the times beyond them.

use mtrl_linalg::Matrix;
use mtrl_spec::{Block, Knot};

/// φ stays this far from ±1, where the process is one effect.
const STEEPEST: f64 = 3e3;

/// Where its knots lie. Its parameters are σ, and a free number that gives φ.
#[derive(Debug, Clone)]
pub(crate) struct Autoregression {
    /// Each knot's steps after the first.
    positions: Vec<f64>,
    may_alternate: bool,
}

impl Autoregression {
    /// That of a term with these `blocks`, if they are knots.
    pub fn of(blocks: &[Block]) -> Option<Self> {
        let Knot { steps, at, .. } = blocks.first()?.knot()?;
        let positions =
            blocks.iter().filter_map(|block| Some(steps.between(at?, block.knot()?.at?))).collect();
        Some(Self { positions, may_alternate: steps.are_whole })
    }

    /// φ, and its slope in the `free` parameter.
    pub fn phi(&self, free: f64) -> (f64, f64) {
        let free = free.clamp(-STEEPEST, STEEPEST);
        let (signed, slope) = (free / free.hypot(1.0), free.hypot(1.0).powi(-3));
        if self.may_alternate { (signed, slope) } else { (0.5 + 0.5 * signed, 0.5 * slope) }
    }

    /// A matrix with what `entry` makes of each pair of knots and their steps apart, and with `beyond` last on its diagonal.
    fn matrix(&self, beyond: f64, entry: impl Fn(usize, usize, f64) -> f64) -> Matrix {
        let count = self.positions.len();
        Matrix::from_fn(count + 1, count + 1, |i, j| match i.max(j) < count {
            true => entry(i, j, (self.positions[i] - self.positions[j]).abs()),
            false => f64::from(i == j) * beyond,
        })
    }

    /// The lower triangular root of the correlations.
    pub fn root(&self, free: f64) -> Matrix {
        let phi = self.phi(free).0;
        let fresh = |j: usize| {
            j.checked_sub(1).map_or(1.0, |before| {
                (1.0 - phi.powf(2.0 * (self.positions[j] - self.positions[before]))).sqrt()
            })
        };
        self.matrix(1.0, |i, j, steps| if i < j { 0.0 } else { fresh(j) * phi.powf(steps) })
    }

    pub fn correlations(&self, free: f64) -> Matrix {
        let phi = self.phi(free).0;
        self.matrix(1.0, |_, _, steps| phi.powf(steps))
    }

    /// Their slopes in the `free` parameter.
    pub fn slopes(&self, free: f64) -> Matrix {
        let (phi, slope) = self.phi(free);
        self.matrix(
            0.0,
            |i, j, steps| if i == j { 0.0 } else { slope * steps * phi.powf(steps - 1.0) },
        )
    }
}
