//! What the rows show at the end of a fit: how their variance divides, and their residuals.

use mtrl_data::Team;
use mtrl_linalg::{Matrix, axpy, dot};
use mtrl_spec::Grouping;
use rayon::prelude::*;

use super::ending::Ending;
use crate::system::shard::Shard;

/// The most quantiles that are kept.
const QUANTILES: usize = 201;

/// The parts of the variance of a row's score (Nakagawa, Johnson and Schielzeth, 2017).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct VarianceParts {
    /// That of the fixed effects, over the rows.
    pub fixed: f64,
    /// That of the random effects, on average over the rows.
    pub random: f64,
    /// That of the rows themselves.
    pub residual: f64,
}

/// The Pearson residuals at the modes, for a model with one score.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Residuals {
    /// The sum of their squares.
    pub chi_square: f64,
    /// Some of them in ascending order, from the least to the greatest, each with the share of the rows below it.
    pub quantiles: Vec<[f64; 2]>,
}

/// Sums over rows, each counted by its frequency.
#[derive(Default)]
struct Sums {
    /// Of the fixed part of the score, less its value on the first row, and of the square of that.
    fixed: [f64; 2],
    random: f64,
    /// Of the whole score without the random effects.
    level: f64,
    chi_square: f64,
    /// Each residual, and its frequency.
    residuals: Vec<(f32, f32)>,
}

/// There are none for a model with several scores.
pub(crate) fn measure(ending: &Ending<'_>) -> Option<(VarianceParts, Residuals)> {
    let (Ending { equations, optimum, .. }, n_rows) = (ending, ending.equations.n_rows);
    (equations.layout.n_scores == 1).then_some(())?;
    let (team, first) = (
        &equations.layout.team,
        &equations.shards[0].rows.design.row(0)[equations.layout.n_random()..],
    );
    let origin = team.first(Some(dot(first, &optimum.modes.fixed)))?;
    let parts: Vec<Sums> = equations
        .shards
        .par_iter()
        .enumerate()
        .map(|shard| sum_rows(ending, shard, origin))
        .collect();
    let mean = |of: fn(&Sums) -> f64| team.sum(parts.iter().map(of).sum()) / n_rows;
    let random = optimum.unit_variance() * mean(|own| own.random);
    let variances = VarianceParts {
        fixed: (mean(|own| own.fixed[1]) - mean(|own| own.fixed[0]).powi(2)).max(0.0) * n_rows
            / (n_rows - 1.0).max(1.0),
        residual: optimum.likelihood.latent_variance(mean(|own| own.level) + 0.5 * random),
        random,
    };
    let chi_square = n_rows * mean(|own| own.chi_square);
    let residuals = parts.into_iter().flat_map(|own| own.residuals).collect();
    Some((
        variances,
        Residuals { chi_square, quantiles: quantiles(of_all_parts(residuals, team), n_rows) },
    ))
}

fn sum_rows(ending: &Ending<'_>, (s, shard): (usize, &Shard), origin: f64) -> Sums {
    let (Ending { equations, optimum, loadings, .. }, n_random) =
        (ending, ending.equations.layout.n_random());
    let (mut sums, mut scores, likelihood) = (Sums::default(), Vec::new(), &*optimum.likelihood);
    optimum.modes.write_scores(&equations.layout, (s, shard), &mut scores);
    let fixed_part = |row: &[f64]| dot(&row[n_random..], &optimum.modes.fixed);
    let transposed = loadings.factors.iter().map(|own| own.t().to_matrix());
    let factors: Vec<(usize, Matrix)> =
        equations.layout.groups().map(|group| group.columns.start).zip(transposed).collect();
    for (i, (row, observation)) in
        shard.rows.design.rows().iter().zip(&shard.rows.observations).enumerate()
    {
        let (frequency, fixed, offset) =
            (shard.rows.frequencies[i], fixed_part(row), shard.rows.offsets[i]);
        axpy(frequency, &[fixed - origin, (fixed - origin).powi(2)], &mut sums.fixed);
        for (start, factor) in &factors {
            sums.random += frequency
                * factor.rows().iter().map(|own| dot(own, &row[*start..]).powi(2)).sum::<f64>();
        }
        sums.level += frequency
            * (fixed + offset + if observation.size == 1.0 { 0.0 } else { observation.size.ln() });
        let residual = likelihood.pearson_residual(scores[i] + offset, *observation);
        sums.chi_square += frequency * residual * residual;
        sums.residuals.push((residual.clamp(-1e30, 1e30) as f32, frequency as f32));
    }
    sums
}

fn sort(residuals: &mut [(f32, f32)]) {
    residuals.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
}

/// Each part gives its tails, and means of neighbouring `residuals` between them.
fn of_all_parts(mut residuals: Vec<(f32, f32)>, team: &Team) -> Vec<(f32, f32)> {
    if team.is_alone() {
        return residuals;
    }
    sort(&mut residuals);
    let tail = (QUANTILES / 10).min(residuals.len() / 2);
    let (low, rest) = residuals.split_at(tail);
    let (middle, high) = rest.split_at(rest.len() - tail);
    let mean = |run: &[(f32, f32)]| {
        let [sum, count] = run.iter().fold([0.0; 2], |[sum, count], own| {
            [sum + f64::from(own.0 * own.1), count + f64::from(own.1)]
        });
        ((sum / count) as f32, count as f32)
    };
    let means = middle.chunks(middle.len().div_ceil(QUANTILES).max(1)).map(mean);
    team.concat(low.iter().copied().chain(means).chain(high.iter().copied()).collect())
}

fn quantiles(mut residuals: Vec<(f32, f32)>, n_rows: f64) -> Vec<[f64; 2]> {
    residuals.retain(|own| own.0.is_finite());
    // The tails are what a reader looks at, so they are kept whole.
    let count = residuals.len();
    sort(&mut residuals);
    let (mut below, mut next, mut found) = (0.0, 0, Vec::new());
    for (place, (residual, frequency)) in residuals.into_iter().enumerate() {
        let is_due = place * (QUANTILES - 1) >= next * (count - 1);
        if is_due || place.min(count - 1 - place) < QUANTILES / 10 {
            found.push([(below + 0.5 * f64::from(frequency)) / n_rows, residual.into()]);
            next += usize::from(is_due);
        }
        below += f64::from(frequency);
    }
    found
}

/// The share of the uncertainty of the fixed effects, and of the other groupings', that reaches the predictions of
/// a known task. Its own effects make up for the rest.
pub(crate) fn reliance(ending: &Ending<'_>) -> f64 {
    let (Ending { equations, optimum, absorbed, .. }, layout) = (ending, &ending.equations.layout);
    let (n_random, width, unknowns) =
        (layout.n_random(), layout.first.width(), &absorbed[absorbed.len() - 1].values);

    let of_shard = |(s, shard): (usize, &Shard)| {
        let (mut felt, mut offered, mut whitened) = (0.0, 0.0, Vec::new());
        let covariances = (&optimum.covariances.shards[s], &optimum.covariances.unknowns[..]);
        shard.each_row_covariance(
            (layout, equations.system.pattern()),
            covariances,
            |i| shard.rows.is_sampled[i],
            |level, i, covariance| {
                let row = shard.rows.design.row(i);
                let variance = |columns: std::ops::Range<usize>| -> f64 {
                    columns
                        .clone()
                        .map(|a| {
                            row[a] * dot(&covariance.row(a)[columns.clone()], &row[columns.clone()])
                        })
                        .sum()
                };
                whitened.clear();
                whitened.resize(optimum.fixed_root.n_columns(), 0.0);
                row[n_random..]
                    .iter()
                    .zip(optimum.fixed_root.rows().iter())
                    .for_each(|(x, root)| axpy(*x, root, &mut whitened));
                offered += dot(&whitened, &whitened);
                let others = shard
                    .rows
                    .unknowns(i, n_random - width)
                    .0
                    .iter()
                    .map(|own| unknowns.row(*own as usize));
                let effects =
                    shard.band(level).map(|effect| absorbed[s].values.row(effect)).chain(others);
                effects.zip(row).for_each(|(effect, z)| axpy(-z, effect, &mut whitened));
                felt += dot(&whitened, &whitened) + variance(0..n_random);
                for group in layout.groups() {
                    match group.grouping {
                        Some(Grouping::Task) => felt -= variance(group.columns.clone()),
                        _ => offered += variance(group.columns.clone()),
                    }
                }
            },
        );
        [felt, offered]
    };
    let parts: Vec<[f64; 2]> = equations.shards.par_iter().enumerate().map(of_shard).collect();
    let [felt, offered] =
        layout.team.sums([0, 1].map(|k| parts.iter().map(|own| own[k]).sum::<f64>()));
    if offered > 0.0 { (felt / offered).clamp(0.0, 1.0) } else { 1.0 }
}
