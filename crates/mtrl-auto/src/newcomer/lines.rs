//! A ridge regression around the shared mean. With a strong ridge it is that mean, and with none it is the pooled model.
//!
//! Newton's method runs on all the rows. Each step's normal equations are sums over the folds, so the fits that leave one
//! out come at little cost, and choose the ridge.

use mtrl_linalg::{Cholesky, Matrix, axpy, dot};
use mtrl_mixed::{Error, Observer};
use mtrl_spec::Block;

use super::examples::{Examples, Expansions};

/// The ridges, as shares of the rows' information on a standardised column.
const RIDGES: [f64; 7] = [1e3, 1.0, 0.2, 0.04, 5e-3, 5e-4, 1e-5];
/// That of the first steps, which held-out tasks do not judge.
const FIRST_RIDGE: f64 = 0.04;
/// The intercept's only keeps it finite.
const INTERCEPT_RIDGE: f64 = 1e-9;
const MOST_STEPS: usize = 12;
/// The steps end once they lower the loss by less than this share.
const SETTLED: f64 = 2e-3;
/// The first ones end at this share.
const NEAR: f64 = 0.05;

pub(super) struct Lines {
    /// A row for each score.
    pub weights: Matrix,
    /// The same without each fold.
    pub of_folds: Vec<Matrix>,
    /// Each row's scores by the weights that did without its fold, and by the shared mean.
    pub held_out: Matrix,
    pub start: Matrix,
}

/// XᵀHX, and Xᵀ times the slopes that the rows would have at the prior's weights, for one score.
#[derive(Clone)]
struct Equations {
    information: Matrix,
    right_side: Vec<f64>,
}

struct Newton<'a> {
    examples: &'a Examples,
    columns: Matrix,
    /// The weights that give the shared mean.
    prior: Matrix,
    start: Matrix,
}

impl Lines {
    pub fn fit(examples: &Examples, observer: Observer<'_>) -> Result<Self, Error> {
        let (newton, mut lines) = (Newton::new(examples), Self::shift_alone(examples));
        let is_exact = examples.likelihood.gaussian_variance().is_some();
        let mut scores = lines.held_out.clone();
        if !is_exact {
            newton.approach(&mut scores, observer)?;
        }
        let (mut loss, mut best) = (examples.loss(&scores), f64::INFINITY);
        for _ in (0..MOST_STEPS).filter(|_| examples.n_folds > 1) {
            observer().then_some(()).ok_or(Error::Cancelled)?;
            let equations = newton.equations(&scores);
            let tried = RIDGES
                .map(|ridge| newton.validate(&equations, ridge))
                .map(|own| (examples.loss(&own.held_out), own));
            let Some((held_out, next)) = tried
                .into_iter()
                .filter(|own| own.0.is_finite())
                .min_by(|a, b| a.0.total_cmp(&b.0))
            else {
                break;
            };
            let last = std::mem::replace(&mut loss, newton.advance(&mut scores, &next.weights));
            if held_out < best {
                (best, lines) = (held_out, next);
            }
            if is_exact || (last - loss).abs() < SETTLED * loss.abs() {
                break;
            }
        }
        Ok(lines)
    }

    /// The shared mean, moved so that the rows' total is right.
    pub fn shift_alone(examples: &Examples) -> Self {
        let (mut weights, start) = (prior(examples), examples.shared_scores());
        let mut scores = start.clone();
        for _ in (0..MOST_STEPS).filter(|_| examples.n_scores() == 1) {
            let Expansions { slopes, curvatures } = examples.expand(&scores);
            let [slope, curvature] =
                examples.team.sums([slopes, curvatures].map(|own| own.values().iter().sum()));
            let step = slope / curvature.max(1e-300);
            // This is the exact step for counts, and a cautious one for the rest.
            let step = if examples.likelihood.gaussian_variance().is_some() {
                step
            } else {
                step.max(-0.99).ln_1p()
            };
            weights[(0, 0)] += step;
            scores.values_mut().iter_mut().for_each(|score| *score += step);
            if step.abs() < 1e-3 {
                break;
            }
        }
        Self { of_folds: vec![weights.clone(); examples.n_folds], weights, held_out: scores, start }
    }
}

fn prior(examples: &Examples) -> Matrix {
    let mut weights =
        Matrix::zeros(examples.n_scores(), examples.blocks.iter().map(Block::width).sum());
    for (k, block) in examples.blocks[1..=examples.n_scores()].iter().enumerate() {
        if let Block::Line { centre, slope, .. } = block {
            (weights[(k, 0)], weights[(k, 1 + k)]) =
                (examples.attenuation * centre, examples.attenuation / slope);
        }
    }
    weights
}

impl<'a> Newton<'a> {
    fn new(examples: &'a Examples) -> Self {
        Self {
            examples,
            columns: examples.columns(),
            prior: prior(examples),
            start: examples.shared_scores(),
        }
    }

    /// Brings `scores` near the rows. From afar a full step overshoots, and held-out tasks would call for none at all.
    fn approach(&self, scores: &mut Matrix, observer: Observer<'_>) -> Result<(), Error> {
        let mut loss = self.examples.loss(scores);
        for _ in 0..MOST_STEPS {
            observer().then_some(()).ok_or(Error::Cancelled)?;
            let weights = self.solve(&self.equations(scores), FIRST_RIDGE, None);
            let last = std::mem::replace(&mut loss, self.advance(scores, &weights));
            if (last - loss).abs() < NEAR * loss.abs() {
                break;
            }
        }
        Ok(())
    }

    /// For each score and fold, those of its rows around these `scores`.
    fn equations(&self, scores: &Matrix) -> Vec<Vec<Equations>> {
        let (examples, Expansions { slopes, curvatures }) =
            (self.examples, self.examples.expand(scores));
        let of_fold = |k: usize, fold: usize| {
            let rows: Vec<usize> =
                (0..examples.rows.len()).filter(|i| examples.rows[*i].fold == fold).collect();
            let (mut weighted, mut right_side) = (
                Matrix::zeros(rows.len(), self.columns.n_columns()),
                vec![0.0; self.columns.n_columns()],
            );
            for (at, &i) in rows.iter().enumerate() {
                axpy(curvatures[(i, k)].sqrt(), self.columns.row(i), weighted.row_mut(at));
                axpy(
                    slopes[(i, k)] + curvatures[(i, k)] * (scores[(i, k)] - self.start[(i, k)]),
                    self.columns.row(i),
                    &mut right_side,
                );
            }
            let mut information = weighted.t().times(weighted.view());
            examples.team.add_up(information.values_mut().iter_mut().chain(&mut right_side));
            Equations { information, right_side }
        };
        (0..examples.n_scores())
            .map(|k| (0..examples.n_folds).map(|fold| of_fold(k, fold)).collect())
            .collect()
    }

    /// The weights under a `ridge`, from all the folds but the one that is `left_out`.
    fn solve(&self, equations: &[Vec<Equations>], ridge: f64, left_out: Option<usize>) -> Matrix {
        let (mut weights, size, mut factor) =
            (self.prior.clone(), self.prior.n_columns(), Cholesky::default());
        for (k, folds) in equations.iter().enumerate() {
            let (mut information, mut change) = (Matrix::zeros(size, size), vec![0.0; size]);
            for (_, own) in folds.iter().enumerate().filter(|(fold, _)| Some(*fold) != left_out) {
                information.add(1.0, &own.information);
                axpy(1.0, &own.right_side, &mut change);
            }
            if factor
                .factorise(&information, |j| {
                    information[(0, 0)] * if j == 0 { INTERCEPT_RIDGE } else { ridge }
                })
                .is_ok()
            {
                factor.solve(&mut change);
                axpy(1.0, &change, weights.row_mut(k));
            }
        }
        weights
    }

    fn validate(&self, equations: &[Vec<Equations>], ridge: f64) -> Lines {
        let of_folds: Vec<Matrix> = (0..self.examples.n_folds)
            .map(|fold| self.solve(equations, ridge, Some(fold)))
            .collect();
        let score = |i: usize, k: usize| {
            dot(of_folds[self.examples.rows[i].fold].row(k), self.columns.row(i))
        };
        let held_out = Matrix::from_fn(self.columns.n_rows(), self.examples.n_scores(), score);
        Lines {
            weights: self.solve(equations, ridge, None),
            of_folds,
            held_out,
            start: self.start.clone(),
        }
    }

    /// Moves `scores` towards those of `weights`, as far as is best, and returns their loss.
    fn advance(&self, scores: &mut Matrix, weights: &Matrix) -> f64 {
        let goal = self.columns.times(weights.t());
        let along = |share: f64| {
            let mut moved = goal.clone().scaled(share);
            moved.add(1.0 - share, scores);
            (self.examples.loss(&moved), moved)
        };
        let (mut best, mut share) = (along(1.0), 0.5);
        while let Some(shorter) =
            (share > 0.01).then(|| along(share)).filter(|own| own.0 < best.0 || !best.0.is_finite())
        {
            (best, share) = (shorter, 0.5 * share);
        }
        *scores = best.1;
        best.0
    }
}
