//! Expectation and maximisation for a [`Prior`] of a given form, with the heads integrated out.
//!
//! The centres have the prior N(0, I). The variances and the noise take MacKay's (1992) steps, which are far longer than those of
//! plain expectation and maximisation.

use mtrl_linalg::{Matrix, axpy, dot, invert_positive};
use rayon::prelude::*;

use crate::error::{Error, Observer, poll};
use crate::factor::Factor;
use crate::posterior::{Posterior, Turned, mix};
use crate::prior::Prior;

/// Student's degrees of freedom are the best of these.
const FREEDOMS: [f64; 7] = [0.3, 0.6, 1.0, 2.0, 4.0, 8.0, 30.0];
/// The entries' common variance counts as this many tasks towards each one's own.
const POOLED_TASKS: f64 = 4.0;
/// The noise of the normal fit counts as this many rows.
const NOISE_ROWS: f64 = 10.0;
const LEAST_VARIANCE: f64 = 1e-4;
/// The centres and the weights take this many steps for each of the variances', which costs more.
const INNER_STEPS: usize = 3;

/// A prior, and how well it explains the tasks.
#[derive(Debug, Clone)]
pub struct Learned {
    /// The prior.
    pub prior: Prior,
    /// Laplace's approximation to the log evidence, less a constant that depends only on the tasks.
    pub evidence: f64,
    /// For each task, its log density under each component.
    pub(crate) log_densities: Vec<Vec<f64>>,
}

/// Takes this many `rounds` of steps from `prior`. The noise is learned only if it `is_normal`.
pub fn refine(
    factors: &[Factor],
    mut prior: Prior,
    rounds: usize,
    is_normal: bool,
    observer: Observer<'_>,
) -> Result<Learned, Error> {
    let mut round = 0;
    loop {
        poll(observer)?;
        let tasks: Vec<Turned> = factors
            .par_iter()
            .map(|factor| Turned::new(factor, &prior.variances))
            .collect::<Result<_, _>>()?;
        let mut occam = 0.0;
        for _ in 0..INNER_STEPS {
            let mut next = prior.clone();
            let posteriors = expect(&tasks, &prior);
            occam = move_centres(&posteriors, &mut next)?;
            reweigh(&posteriors, &mut next);
            prior = next;
        }
        let posteriors = expect(&tasks, &prior);
        round += 1;
        if round >= rounds {
            let of_noise = 0.5 * spare_rows(&posteriors) * (prior.precision.ln() - prior.precision);
            let of_weights = -0.5
                * (prior.centres.n_rows() - 1 + usize::from(prior.freedom.is_some())) as f64
                * (factors.len() as f64).ln();
            let evidence = posteriors.iter().map(|own| own.log_likelihood).sum::<f64>()
                + occam
                + of_noise
                + of_weights;
            let log_densities = posteriors.into_iter().map(|own| own.log_densities).collect();
            return evidence
                .is_finite()
                .then_some(Learned { prior, evidence, log_densities })
                .ok_or(Error::Numerical);
        }
        let (variances, precision) = (
            variances(&posteriors, &prior),
            if is_normal { precision(&posteriors, &prior) } else { prior.precision },
        );
        (prior.variances, prior.precision) = (variances, precision);
    }
}

fn expect<'a>(tasks: &'a [Turned], prior: &'a Prior) -> Vec<Posterior<'a>> {
    tasks.par_iter().map(|task| Posterior::new(task, prior)).collect()
}

fn spare_rows(posteriors: &[Posterior<'_>]) -> f64 {
    NOISE_ROWS + posteriors.iter().map(|own| own.task.spare).sum::<f64>()
}

/// Each centre is a ridge regression on the measurements. Returns the logarithm of their Occam factors.
fn move_centres(posteriors: &[Posterior<'_>], prior: &mut Prior) -> Result<f64, Error> {
    let (count, width) = (prior.centres.n_rows(), prior.variances.len());
    let (mut designs, mut slopes) = (vec![Vec::new(); count], prior.centres.clone().scaled(-1.0));
    for posterior in posteriors {
        let (task, branches) = (posterior.task, Vec::from_iter(posterior.branches()));
        for alike in branches.chunk_by(|a, b| a.component.centre == b.component.centre) {
            let k = alike[0].component.centre;
            for j in 0..task.rows.n_rows() {
                let root =
                    alike.iter().map(|own| own.share * own.precisions[j]).sum::<f64>().sqrt();
                designs[k].extend(task.rows.row(j).iter().map(|entry| root * entry));
                axpy(
                    alike.iter().map(|own| own.share * own.pulls[j]).sum(),
                    task.rows.row(j),
                    slopes.row_mut(k),
                );
            }
        }
    }
    let mut occam = 0.0;
    for (k, design) in designs.into_iter().enumerate() {
        let design = Matrix::new(design.len() / width, width, design)?;
        let mut covariance = design.t().times(design.view());
        covariance.add_diagonal(1.0);
        let log_determinant = invert_positive(&mut covariance)?;
        axpy(1.0, &covariance.apply(slopes.row(k)), prior.centres.row_mut(k));
        (0..width).for_each(|j| prior.doubts[(k, j)] = covariance[(j, j)]);
        occam -= 0.5 * (log_determinant + dot(prior.centres.row(k), prior.centres.row(k)));
    }
    Ok(occam)
}

/// A mixture's weights are its tasks' shares, and Student's follow from its degrees of freedom.
fn reweigh(posteriors: &[Posterior<'_>], prior: &mut Prior) {
    if prior.freedom.is_none() {
        let total = posteriors.len() as f64 + 0.5 * prior.components.len() as f64;
        for (k, component) in prior.components.iter_mut().enumerate() {
            component.weight =
                (0.5 + posteriors.iter().map(|own| own.shares[k]).sum::<f64>()) / total;
        }
        return;
    }
    let fit = |freedom: f64| {
        let components = Prior::scales(freedom);
        (
            posteriors
                .iter()
                .map(|own| mix(components.iter().zip(&own.log_densities)))
                .sum::<f64>(),
            freedom,
        )
    };
    prior.freedom =
        FREEDOMS.map(fit).into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|own| own.1);
    prior.components = Prior::scales(prior.freedom.unwrap_or(FREEDOMS[0]));
}

/// For each entry, the squares of the tasks' departures from their centres, over the number of those that are well measured.
fn variances(posteriors: &[Posterior<'_>], prior: &Prior) -> Vec<f64> {
    let [mut squares, mut counts] = [(); 2].map(|()| vec![0.0; prior.variances.len()]);
    for (task, branch) in
        posteriors.iter().flat_map(|own| own.branches().map(|branch| (own.task, branch)))
    {
        let (weight, pulls) = (branch.share * branch.component.scale, task.combine(&branch.pulls));
        for (j, variance) in prior.variances.iter().enumerate() {
            squares[j] += weight * (variance * pulls[j]).powi(2);
            counts[j] += weight
                * variance
                * branch
                    .precisions
                    .iter()
                    .enumerate()
                    .map(|(i, own)| own * task.rows[(i, j)].powi(2))
                    .sum::<f64>();
        }
    }
    let pooled = squares.iter().sum::<f64>() / counts.iter().sum::<f64>().max(1e-300);
    squares
        .iter()
        .zip(counts)
        .map(|(square, count)| {
            ((square + POOLED_TASKS * pooled) / (count + POOLED_TASKS)).max(LEAST_VARIANCE)
        })
        .collect()
}

/// The residuals' degrees of freedom over their squares. The spare rows agree with the noise of the normal fit.
fn precision(posteriors: &[Posterior<'_>], prior: &Prior) -> f64 {
    let (mut freedom, mut squares) = (spare_rows(posteriors), spare_rows(posteriors));
    for branch in posteriors.iter().flat_map(Posterior::branches) {
        freedom += branch.share * branch.precisions.iter().sum::<f64>() / prior.precision;
        squares += branch.share * dot(&branch.pulls, &branch.pulls) / prior.precision.powi(2);
    }
    freedom / squares
}
