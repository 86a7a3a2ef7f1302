//! Learns a population from series, by their marginal likelihood under weak priors.

use mtrl_family::Normal;

use crate::evidence::{Sample, Sums};
use crate::minimise::minimise;
use crate::population::{Population, Scales};
use crate::process::{Autoregression, Process, Season};

/// A fit ends once its steps gain less log likelihood than this.
const TOLERANCE: f64 = 0.5;

impl Process {
    /// Where a fit starts, for these `periods`, each with its number of harmonics.
    pub(crate) fn usual(periods: &[(f64, usize)]) -> Self {
        let season = |&(period, harmonics): &(f64, usize)| Season {
            period,
            harmonics,
            variance: 0.3,
            smoothness: 1.0,
            change: 0.01,
        };
        Self {
            noise: 0.4,
            level: 0.1,
            drift: 0.003,
            trend: Autoregression { variance: 0.01, correlation: 0.85 },
            memory: Autoregression { variance: 0.2, correlation: 0.6 },
            seasons: periods.iter().map(season).collect(),
        }
    }

    /// Its parameters, on scales where a change of one is large.
    fn pack(&self) -> Vec<f64> {
        let mut packed = [self.noise, self.level, self.drift].map(f64::ln).to_vec();
        packed.extend([self.trend, self.memory].iter().flat_map(|own| {
            [own.variance.ln(), 2.0 * (own.correlation / (1.0 - own.correlation)).ln()]
        }));
        packed.extend(
            self.seasons
                .iter()
                .flat_map(|own| [own.variance.ln(), 2.0 * own.smoothness, own.change.ln()]),
        );
        packed
    }

    /// The reverse of [`Process::pack`].
    fn unpack(&self, packed: &[f64]) -> Self {
        let variance = |j: usize| packed[j].clamp(-25.0, 25.0).exp();
        let autoregression = |j: usize| Autoregression {
            variance: variance(j),
            correlation: 1.0 / (1.0 + (-0.5 * packed[j + 1].clamp(-14.0, 14.0)).exp()),
        };
        let season = |(own, j): (&Season, usize)| Season {
            variance: variance(j),
            smoothness: (0.5 * packed[j + 1]).clamp(-3.0, 8.0),
            change: variance(j + 2),
            ..*own
        };
        Self {
            noise: variance(0),
            level: variance(1),
            drift: variance(2),
            trend: autoregression(3),
            memory: autoregression(5),
            seasons: self.seasons.iter().zip((7..).step_by(3)).map(season).collect(),
        }
    }
}

/// The scales, from the last three parameters of a fit.
fn scales(packed: &[f64]) -> Scales {
    Scales {
        typical: packed[0].clamp(-600.0, 600.0).exp(),
        power: packed[1].clamp(-4.0, 4.0),
        freedom: 1.0 + packed[2].clamp(-3.0, 6.0).exp(),
    }
}

/// The population of `sample`, and whether its fit converged. Its process has a normal prior around `usual`, with this
/// `deviation`. The columns in each of `blocks` have one variance between tasks.
pub(crate) fn learn(
    sample: &Sample,
    usual: &Process,
    deviation: f64,
    blocks: &[usize],
) -> (Population, bool) {
    let (mut filtered, mut point) = ((usual.pack(), sample.filter(usual)), usual.pack());
    let (n_process, n_blocks) = (point.len(), blocks.iter().max().map_or(0, |last| last + 1));
    let mut logs =
        Vec::from_iter(filtered.1.iter().map(Sums::log_scale).filter(|own| own.is_finite()));
    logs.sort_unstable_by(f64::total_cmp);
    point.extend(vec![-1.0; n_blocks]);
    point.extend([logs.get(logs.len() / 2).copied().unwrap_or(-20.0), 0.0, 1.0]);
    let (centre, deviations) = (
        point.clone(),
        [vec![deviation; n_process], vec![3.0; n_blocks], vec![10.0, 1.0, 1.5]].concat(),
    );

    let variances = |point: &[f64]| {
        Vec::from_iter(blocks.iter().map(|block| point[n_process + block].clamp(-25.0, 25.0).exp()))
    };
    let mut misfit = |point: &[f64]| {
        if filtered.0 != point[..n_process] {
            filtered = (point[..n_process].to_vec(), sample.filter(&usual.unpack(point)));
        }
        sample.misfit(&filtered.1, &variances(point), scales(&point[n_process + n_blocks..]))
    };
    let prior = |point: &[f64]| {
        (0..point.len())
            .map(|j| 0.5 * ((point[j] - centre[j]) / deviations[j]).powi(2))
            .sum::<f64>()
    };
    let converged = minimise(|point| misfit(point).0 + prior(point), &mut point, TOLERANCE);
    let effects = misfit(&point)
        .1
        .into_iter()
        .zip(variances(&point))
        .map(|(mean, variance)| Normal { mean, variance })
        .collect();
    (
        Population {
            process: usual.unpack(&point),
            effects,
            scales: scales(&point[n_process + n_blocks..]),
        },
        converged,
    )
}
