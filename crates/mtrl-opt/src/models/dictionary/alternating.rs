//! A dictionary by variable projection: every head is solved exactly, and L-BFGS moves the atoms.
//!
//! L-BFGS needs an unconstrained point, so the atoms are the image of a free matrix U. For the
//! ball, (U, s) is scaled onto the sphere and the slack s dropped; orthonormal atoms are the polar
//! factor of U. The point is U, then s, then b̄.

use mtrl_data::Tasks;
use mtrl_linalg::{Eigen, Matrix, View, axpy, dot, eigen, norm, scale};

use super::{AtomSet, Fitting, Plan, add_atom_gradient};
use crate::learned::Solved;
use crate::loss::Smooth;
use crate::models::spectrum::Spectrum;
use crate::solve::lbfgs::{self, Objective};
use crate::solve::{Budget, Ending};
use crate::{Activation, Error, Learned};

pub(super) fn improve(
    model: &mut Fitting<'_>,
    spectrum: &Spectrum,
    tasks: &Tasks,
    loss: Smooth,
    tolerance: f64,
    budget: &mut Budget<'_>,
) -> Result<Ending, Error> {
    let mut point = model.atoms();
    // Larger atoms and smaller codes give the same scores unless φ saturates, so only tanh has
    // reason to stay inside the ball. A slack of zero has no gradient, and stays zero.
    let slack = match (model.plan.set, model.plan.activation) {
        (AtomSet::Ball(radius), Activation::Tanh) => {
            (radius * radius - dot(&point, &point)).max(0.01 * radius * radius).sqrt()
        }
        _ => 0.0,
    };
    point.extend([slack, model.learned.intercept(None)]);
    let mut envelope = Envelope::new(
        model.plan,
        &mut model.learned,
        spectrum,
        tasks,
        (loss, 1e-3 * tolerance),
        budget.clone(),
    );
    let ending = lbfgs::minimise(&mut envelope, &mut point, tolerance, budget)?;
    Ok(ending.and(envelope.heads))
}

/// The objective as a function of the atoms and b̄, with every head at its best.
struct Envelope<'a> {
    plan: Plan,
    learned: &'a mut Learned,
    spectrum: &'a Spectrum,
    tasks: &'a Tasks,
    accuracy: (Smooth, f64),
    budget: Budget<'a>,
    heads: Ending,
    /// The codes' second moment, and the atoms' Lagrange multiplier, at the last point.
    curvature: Option<(Eigen, f64)>,
}

impl<'a> Envelope<'a> {
    fn new(
        plan: Plan,
        learned: &'a mut Learned,
        spectrum: &'a Spectrum,
        tasks: &'a Tasks,
        accuracy: (Smooth, f64),
        budget: Budget<'a>,
    ) -> Self {
        Self {
            plan,
            learned,
            spectrum,
            tasks,
            accuracy,
            budget,
            heads: Ending::EXACT,
            curvature: None,
        }
    }

    /// The objective at `atoms` and the current b̄, with its gradient in the atoms and in b̄.
    fn solve_heads(&mut self, atoms: &[f64]) -> Result<(f64, Vec<f64>, f64), Error> {
        let (rank, size, activation) = (self.plan.rank, atoms.len(), self.plan.activation);
        self.learned.representation = self.plan.representation(atoms, self.tasks.dim());
        let add = |solved: Solved<'_>, sums: &mut [f64]| {
            add_atom_gradient(&solved, activation, sums);
            sums[size] += solved.head[rank];
            sums[size + 1] += solved.multiplier * norm(&solved.head[..rank]).powi(2);
        };
        let mut round =
            self.learned.fit_heads(self.tasks, self.accuracy, &self.budget, size + 2, &add)?;
        let moment = self.learned.heads.t().times(self.learned.heads.view());
        let codes = eigen(&Matrix::from_fn(rank, rank, |j, k| {
            moment[(j, k)] / self.tasks.n_tasks() as f64
        }))?;
        self.curvature = Some((codes, round.means[size + 1] / dot(atoms, atoms).max(1e-100)));
        self.heads = round.ending;
        let centre = self.learned.intercept_penalty.unwrap_or(0.0)
            * (self.learned.intercept(None) - round.means[size]);
        round.means.truncate(size);
        Ok((round.value, round.means, centre))
    }
}

impl Objective for Envelope<'_> {
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        let (rank, dim) = (self.plan.rank, self.tasks.dim());
        let size = rank * dim;
        self.learned.population[rank] = point[size + 1];
        gradient.fill(0.0);
        if let AtomSet::Ball(radius) = self.plan.set {
            let length = norm(&point[..=size]).max(1e-100);
            let atoms: Vec<f64> = point[..size].iter().map(|u| u * radius / length).collect();
            let (value, slopes, centre) = self.solve_heads(&atoms)?;
            axpy(radius / length, &slopes, gradient);
            axpy(-dot(&slopes, &atoms) / (length * length), &point[..=size], gradient);
            gradient[size + 1] = centre;
            return Ok(value);
        }
        // In the eigenbasis of UUᵀ the derivative of the polar factor is entrywise.
        let free = View::new(point, rank, dim);
        let stretch = eigen(&free.times(free.t()))?;
        if stretch.values[rank - 1] <= 1e-8 * stretch.values[0] {
            return Ok(f64::INFINITY);
        }
        let roots: Vec<f64> = stretch.values.iter().map(|value| value.sqrt()).collect();
        let atoms = stretch.map(|value| value.sqrt().recip()).times(free);
        let (value, slopes, centre) = self.solve_heads(atoms.values())?;
        let (atoms, mut slopes) = (
            stretch.vectors.times(atoms.view()),
            stretch.vectors.times(View::new(&slopes, rank, dim)),
        );
        let within = slopes.times(atoms.t());
        let turn = Matrix::from_fn(rank, rank, |j, k| {
            (within[(j, k)] - within[(k, j)]) / (roots[j] + roots[k]) - within[(j, k)] / roots[j]
        });
        (0..rank).for_each(|k| scale(roots[k].recip(), slopes.row_mut(k)));
        turn.view().add_product(1.0, atoms.view(), slopes.values_mut());
        stretch.vectors.t().write_product(slopes.view(), gradient);
        gradient[size + 1] = centre;
        Ok(value)
    }

    /// The Hessian is near (codes' moment) ⊗ (inputs' moment), plus the constraint's multiplier.
    fn precondition(&self, vector: &mut [f64]) {
        let Some((codes, multiplier)) = &self.curvature else { return };
        let (rank, dim, bend) =
            (self.plan.rank, self.tasks.dim(), self.accuracy.0.typical_curvature());
        let typical = (bend * codes.values[0] * self.spectrum.mean()).max(1e-100);
        let mut turned = codes.vectors.times(View::new(vector, rank, dim));
        let weakest = 1e-2 * codes.values[0];
        self.spectrum.filter(turned.values_mut(), |k, power| {
            1.0 / (bend * codes.values[k].max(weakest) * power + multiplier + 1e-4 * typical)
        });
        codes.vectors.t().write_product(turned.view(), vector);
        vector[rank * dim] /= typical + multiplier;
        vector[rank * dim + 1] *= 1.0 / bend + 1.0 / self.learned.intercept_penalty.unwrap_or(1.0);
    }

    fn longest_step(&self, direction: &[f64]) -> f64 {
        (self.plan.rank as f64).sqrt() / norm(&direction[..direction.len() - 1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Solver;
    use crate::testing::{assert_gradient, each_smooth_loss, gaussian};

    #[test]
    fn the_envelope_gradient_matches_finite_differences() {
        for set in [AtomSet::Ball(1.4), AtomSet::Orthonormal] {
            for activation in [Activation::Identity, Activation::Relu, Activation::Tanh] {
                each_smooth_loss(|tasks, options, loss| {
                    let plan = Plan {
                        rank: 2,
                        head_norm: 0.7,
                        set,
                        activation,
                        solver: Solver::Alternating,
                    };
                    let point = gaussian(2 * tasks.dim() + 2);
                    let mut learned = Learned::blank(
                        tasks,
                        options,
                        plan.representation(&point, tasks.dim()),
                        plan.rule(),
                    );
                    let (spectrum, budget) =
                        (Spectrum::new(tasks).unwrap(), Budget::new(tasks, options).unwrap());
                    let mut envelope =
                        Envelope::new(plan, &mut learned, &spectrum, tasks, (loss, 1e-14), budget);
                    assert_gradient(&point, |x, g| envelope.evaluate(x, g).unwrap());
                });
            }
        }
    }
}
