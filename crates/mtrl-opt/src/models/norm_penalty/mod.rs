//! The convex models that minimise risk + λ/√T · Ω(W) for a norm Ω, and their duality gap.
//!
//! A point is T rows of d + 1 numbers, the last being the intercept.

mod group_lasso;
mod trace;

pub use group_lasso::GroupLasso;
use mtrl_data::Tasks;
use mtrl_linalg::{Matrix, dot};
pub use trace::Trace;

use crate::error::require_positive;
use crate::learned::{Representation, Rule};
use crate::risk::{Intercepts, Risk};
use crate::solve::{Budget, Ending};
use crate::{Error, Fit, Learned, Loss, Options};

/// What tells one norm from another.
trait Norm {
    /// The dual norm of the weights in `gradient`.
    fn dual(gradient: &Matrix) -> Result<f64, Error>;

    /// Minimises from `point`, to a duality gap within the budget's tolerance.
    fn minimise(
        problem: &mut Problem<'_>,
        point: &mut Matrix,
        budget: &mut Budget<'_>,
    ) -> Result<Ending, Error>;

    /// Splits the weights into a representation and codes of equal squared norm, Ω(W) each. Ridge on
    /// those features is then the rule that gave the codes.
    fn factor(point: &Matrix) -> Result<(Representation, Matrix), Error>;
}

struct Problem<'a> {
    tasks: &'a Tasks,
    options: &'a Options,
    risk: Risk<'a>,
    intercepts: Intercepts,
    /// λ/√T.
    strength: f64,
    /// The risk's gradient at the last point that was certified.
    gradient: Matrix,
}

impl<'a> Problem<'a> {
    fn new(tasks: &'a Tasks, options: &'a Options) -> Result<Self, Error> {
        options.require_smooth()?;
        options.check(tasks)?;
        let (width, risk) = (tasks.dim() + 1, Risk::new(tasks, options.loss.smoothed(0.0)));
        let intercepts = Intercepts { penalty: options.intercept, width };
        Ok(Self {
            tasks,
            options,
            risk,
            intercepts,
            strength: 0.0,
            gradient: Matrix::zeros(tasks.n_tasks(), width),
        })
    }

    /// Shifts all intercepts to where their slopes add up to zero, which a dual point needs as b̄ is
    /// free. Returns the risk there.
    fn centre(&mut self, point: &mut Matrix) -> f64 {
        let (mut bend, mut last) = (self.options.loss.smoothed(0.0).typical_curvature(), None);
        for round in 0.. {
            let risk = self.risk.evaluate(point.values(), self.gradient.values_mut());
            let slope: f64 = self.intercepts.of(self.gradient.values()).sum();
            if self.intercepts.penalty.is_none()
                || slope.abs() <= 1e-10 * risk.sqrt() + 1e-15
                || round == 20
            {
                return risk;
            }
            if let Some((shift, before)) = last {
                // Where the fit is perfect the slopes are rounding, and say nothing of the curvature.
                bend = f64::max((slope - before) / shift, 0.25 * bend).max(1e-4);
            }
            self.intercepts.of_mut(point.values_mut()).for_each(|b| *b -= slope / bend);
            last = Some((-slope / bend, slope));
        }
        f64::NAN
    }

    /// The objective and a duality gap at `point`, whose weights have Ω = `size`. The dual point is
    /// the rows' slopes, shrunk until they are feasible.
    fn certify<N: Norm>(&mut self, point: &mut Matrix, size: f64) -> Result<(f64, f64), Error> {
        let risk = self.centre(point);
        let objective = risk + self.strength * size + self.intercepts.cost(point.values());
        let shrink = (self.strength / N::dual(&self.gradient)?).min(1.0);
        let conjugate = dot(self.gradient.values(), point.values()) - risk;
        // The loss's conjugate is convex and zero at zero, so shrinking scales it at worst. For the
        // squared loss the exact value is known.
        let spare =
            if self.options.loss == Loss::Squared { shrink * (1.0 - shrink) * risk } else { 0.0 };
        let slopes: f64 =
            self.intercepts.of(self.gradient.values()).map(|slope| (shrink * slope).powi(2)).sum();
        let intercepts = self
            .intercepts
            .penalty
            .map_or(0.0, |_| 0.5 * slopes / self.intercepts.stiffness(point.values()));
        Ok((objective, (objective + shrink * conjugate - spare + intercepts).max(0.0)))
    }
}

/// The weights of a point, without the intercepts.
fn weights(point: &Matrix) -> Matrix {
    Matrix::from_fn(point.n_rows(), point.n_columns() - 1, |t, j| point[(t, j)])
}

fn path<N: Norm>(
    tasks: &Tasks,
    penalties: &[f64],
    options: &Options,
    start: Option<&Learned>,
) -> Result<Vec<Fit>, Error> {
    let mut problem = Problem::new(tasks, options)?;
    let (count, dim) = (tasks.n_tasks(), tasks.dim());
    let mut point = Matrix::zeros(count, dim + 1);
    if let Some(start) = super::usable(start, tasks) {
        for t in 0..count {
            mtrl_linalg::axpy(
                1.0,
                &start.coefficients(Some(t)).unwrap_or_default(),
                point.row_mut(t),
            );
            point[(t, dim)] = options.intercept.map_or(0.0, |_| start.intercept(Some(t)));
        }
    }
    let fresh = Budget::new(tasks, options)?;
    let fit = |&penalty: &f64| {
        require_positive("the penalty", penalty)?;
        let mut budget = fresh.clone();
        problem.strength = penalty / (count as f64).sqrt();
        let ending = N::minimise(&mut problem, &mut point, &mut budget)?;
        let (representation, codes) = N::factor(&point)?;
        let (objective, gap) =
            problem.certify::<N>(&mut point, dot(codes.values(), codes.values()))?;
        let rank = codes.n_columns();
        let mut learned = Learned::blank(
            tasks,
            options,
            representation,
            Rule::Ridge { penalty: problem.strength * count as f64 },
        );
        learned.heads = Matrix::from_fn(count, rank + 1, |t, k| {
            if k < rank { codes[(t, k)] } else { point[(t, dim)] }
        });
        learned.population[rank] = problem.intercepts.mean(point.values());
        learned.finish(tasks, budget.report(ending, objective, Some(gap))?)
    };
    penalties.iter().map(fit).collect()
}

fn fit_one<N: Norm>(
    tasks: &Tasks,
    penalty: f64,
    options: &Options,
    start: Option<&Learned>,
) -> Result<Fit, Error> {
    path::<N>(tasks, &[penalty], options, start)?.pop().ok_or(Error::Numerical)
}

/// The smallest λ at which all weights are zero.
fn largest_penalty<N: Norm>(tasks: &Tasks, options: &Options) -> Result<f64, Error> {
    let mut problem = Problem::new(tasks, options)?;
    // With no features, ridge fits the intercepts alone.
    let bare = tasks.with_inputs(Matrix::zeros(tasks.inputs().n_rows(), 0))?;
    let alone = super::Learner::fit(
        &super::Independent::ridge(1.0),
        &bare,
        &options.clone().tolerance(1e-12),
    )?
    .learned;
    let dim = tasks.dim();
    problem.centre(&mut Matrix::from_fn(tasks.n_tasks(), dim + 1, |t, j| {
        if j < dim { 0.0 } else { alone.intercept(Some(t)) }
    }));
    Ok(N::dual(&problem.gradient)? * (tasks.n_tasks() as f64).sqrt())
}
