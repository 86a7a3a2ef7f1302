//! Predicted counts and amounts must add up to their targets, and their intervals must be as wide as the counts vary. Rows that were left
//! out show whether they do.

use mtrl_data::Team;
use mtrl_family::{Likelihood, Normal, Observation, Support};
use mtrl_mixed::{Calibration, Fitter};

use super::dispersion;

/// The fall in deviance, in units of the rows' dispersion, that a correction must bring. With three parameters, chance
/// brings as much one time in fifty.
const EVIDENCE: f64 = 10.0;
/// The shares of a score's variance that are tried.
const VARIANCE_SHARES: [f64; 5] = [1.0, 0.75, 0.5, 0.25, 0.0];
/// Before any row is seen, the slope is one with this standard deviation.
const SLOPE_DEVIATION: f64 = 0.3;
const NEWTON_STEPS: usize = 8;

/// The rows with their leave-one-out scores.
struct LeftOut {
    rows: Vec<(Observation, Normal)>,
    centre: f64,
    /// Counts vary at least as much as Poisson's do, and amounts may vary less.
    least_dispersion: f64,
    team: Team,
}

/// The correction for the known tasks of a model of counts, amounts or successes.
pub(crate) fn calibrate(fitter: &Fitter<'_>) -> Option<Calibration> {
    let likelihood = &fitter.spec.response.likelihood;
    // A zero that may be an extra one has no residual to go by.
    let spread = match likelihood {
        Likelihood::BesideZeros(_) => 1.0,
        _ => dispersion::spread(likelihood.kind(), &fitter.diagnose(), fitter.whole().n_rows),
    };
    match likelihood.support() {
        _ if likelihood.is_truncated() => None,
        Support::Count => Some(Calibration { spread, ..LeftOut::new(fitter, 1.0).best() }),
        Support::Amount => Some(LeftOut::new(fitter, 0.0).best()),
        Support::Successes => {
            (spread != 1.0).then_some(Calibration { spread, ..Calibration::NONE })
        }
        _ => None,
    }
}

impl LeftOut {
    fn new(fitter: &Fitter<'_>, least_dispersion: f64) -> Self {
        let rows = (0..fitter.tasks().n_tasks()).flat_map(|t| fitter.rows_left_out(t));
        let rows = rows.map(|(row, site, cavity)| {
            (fitter.spec.response.likelihood.as_counted(site.times(cavity).mean, row), cavity)
        });
        Self {
            rows: rows.collect(),
            centre: fitter.spec.centre(),
            least_dispersion,
            team: fitter.tasks().team().clone(),
        }
    }

    /// The correction with the least Poisson deviance, if that is clearly less than with none.
    fn best(&self) -> Calibration {
        if self.team.all(self.rows.iter().all(|(row, _)| row.target == 0.0)) {
            return Calibration { variance_share: 0.0, ..Calibration::NONE };
        }
        let fitted =
            VARIANCE_SHARES.map(|share| self.fit(share)).map(|own| (self.deviance(own), own));
        let (deviance, best) = fitted
            .into_iter()
            .filter(|own| own.0.is_finite())
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or((f64::INFINITY, Calibration::NONE));
        if self.deviance(Calibration::NONE) - deviance > EVIDENCE * self.dispersion(best) {
            best
        } else {
            Calibration::NONE
        }
    }

    /// Each row with its score's distance from the centre, and its mean under `calibration`.
    fn means(&self, calibration: Calibration) -> impl Iterator<Item = (Observation, f64, f64)> {
        self.rows.iter().map(move |(row, score)| {
            let Normal { mean, variance } = calibration.score(*score, self.centre);
            (*row, score.mean - self.centre, row.size * (mean + 0.5 * variance).min(600.0).exp())
        })
    }

    fn deviance(&self, calibration: Calibration) -> f64 {
        let each = self
            .means(calibration)
            .map(|(row, _, mean)| row.weight * mtrl_family::poisson_deviance(row.target, mean));
        self.team.sum(each.sum())
    }

    /// The variance of the counts' total over Poisson's. The largest counts decide it, as they do a correction.
    fn dispersion(&self, calibration: Calibration) -> f64 {
        let total = |of: fn(f64, f64) -> f64| {
            self.team.sum(
                self.means(calibration)
                    .map(|(row, _, mean)| row.weight * of(row.target, mean))
                    .sum(),
            )
        };
        (total(|count, mean| (count - mean).powi(2)) / total(|_, mean| mean))
            .max(self.least_dispersion)
    }

    /// Newton's method on the slope, with the shift that makes the totals agree at each step.
    fn fit(&self, variance_share: f64) -> Calibration {
        let mut calibration = Calibration { variance_share, ..Calibration::NONE };
        for step in 0..=NEWTON_STEPS {
            let (mut counts, mut means) = ([0.0; 2], [0.0; 3]);
            for (row, distance, mean) in self.means(calibration) {
                let powers = [1.0, distance, distance * distance].map(|power| row.weight * power);
                counts.iter_mut().zip(powers).for_each(|(sum, power)| *sum += power * row.target);
                means.iter_mut().zip(powers).for_each(|(sum, power)| *sum += power * mean);
            }
            let mut n_rows = self.rows.len() as f64;
            self.team.add_up(counts.iter_mut().chain(&mut means).chain([&mut n_rows]));
            let unit = if self.least_dispersion > 0.0 { 1.0 } else { counts[0] / n_rows };
            let (ratio, precision) = (counts[0] / means[0], unit * SLOPE_DEVIATION.powi(-2));
            calibration.shift += ratio.ln();
            let gradient = counts[1] - ratio * means[1] - precision * (calibration.slope - 1.0);
            let change =
                gradient / (ratio * (means[2] - means[1] * means[1] / means[0]) + precision);
            if step == NEWTON_STEPS || change.abs() < 1e-4 {
                break;
            }
            calibration.slope += change.clamp(-SLOPE_DEVIATION, SLOPE_DEVIATION);
        }
        calibration
    }
}
