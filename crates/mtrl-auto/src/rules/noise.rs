//! Each task gets a Gaussian noise of its own if their levels clearly differ, and if that predicts better.
//!
//! A task's residuals may also be large because its own effects are, as in a shop that is a thousand times as large as
//! others. To shrink it more would then be wrong, but to shrink the small ones less is right. So the second thing that is
//! tried is a noise of each task's own under a ceiling. The heads' variances then stay as they were, or the many quiet
//! tasks would pull them down, and the large ones be shrunk more after all. Those of curves are learned anew, since
//! the large tasks' noise may have passed for curves.
//!
//! Where noise is skewed, as claims and waiting times are, the quiet tasks are those that happen to lie low. To weigh them
//! up would pull every prediction down. If that shows in the residuals' total, or if neither predicts better, the fit
//! keeps one noise for all, and a task's variance is only a factor on its intervals.

use mtrl_mixed::{Error, Fitter, Stage};
use mtrl_spec::{Block, Grouping, NoiseRole, RandomTerm, Spec, TaskNoise, Variance};

use super::rule::{Moment, Rule};
use crate::options::Options;

/// The log variances must spread by this many standard errors more than chance would make them,
const STANDARD_ERRORS: f64 = 4.0;
/// and by this variance, since heavy tails alone spread them a little.
const LEAST_SPREAD: f64 = 0.25;
/// The first fit of the tasks' noise is blurred by residuals that had a common one, and a few more mend
/// that. Going on would feed on itself: a task that seems quiet is fitted ever more closely.
const REFITS: usize = 3;

/// Under a ceiling, the typical task's squared error must fall by this share of its own targets' variance, and that of
/// all rows rise by no more than this share.
const MATERIAL: f64 = 0.02;
/// The standard errors by which the residuals' total may miss zero. Weights move it by chance, which is harmless unless the
/// residuals are so skewed that it moves one way.
const TOTAL_IF_SYMMETRIC: f64 = 3.0;
const TOTAL_IF_SKEWED: f64 = 0.7;
const SKEWED: f64 = 1.0;
/// In a large table even that is little. The mean may always move by this share of the target's standard deviation, over
/// the skewness, which grows as the mean becomes a smaller part of that.
const HARMLESS: f64 = 0.04;
/// With fewer degrees of freedom than this, the tasks' variances have no finite mean. The noisiest tasks would then count
/// for all but nothing, so a ceiling is tried even if the fit without one has won.
const WIDE: f64 = 2.0;

pub(crate) enum Noise {
    Untried,
    /// The tasks' own noise is on trial against the common one.
    OnTrial {
        refits_left: usize,
        common: Box<Common>,
    },
    /// It has won, and stays while the residuals add up.
    Kept(Box<Common>),
    Decided,
}

/// The model with one noise for all, and its errors.
pub(crate) struct Common {
    spec: Spec,
    errors: Errors,
    /// The tasks' noise as its residuals showed it.
    noise: TaskNoise,
    /// The model with no ceiling and its squared errors, if it has won and a ceiling is tried against it.
    winner: Option<(Spec, f64)>,
}

/// What a fit's residuals add up to.
struct Errors {
    /// The sum of the squared leave-one-out errors, and the geometric mean of each task's own over its targets' squares.
    squares: f64,
    typical_share: f64,
    /// The sum of the residuals, its standard error, and their skewness.
    total: f64,
    standard_error: f64,
    skewness: f64,
    /// The rows times the target's standard deviation.
    size: f64,
}

impl Errors {
    fn of(fitter: &Fitter<'_>) -> Self {
        let (mut squares, mut logs, mut powers) = (0.0, Vec::new(), [0.0; 3]);
        for (t, task) in fitter.tasks().iter().enumerate() {
            let (mut own, mut spread, mean) =
                (0.0, 0.0, mtrl_linalg::dot(task.shares, task.targets));
            for (row, site, cavity) in fitter.rows_left_out(t) {
                let error = row.target - cavity.mean;
                let residual = row.weight * error / (1.0 + site.precision * cavity.variance);
                own += row.weight * error * error;
                spread += row.weight * (row.target - mean).powi(2);
                powers.iter_mut().zip(1..).for_each(|(sum, power)| *sum += residual.powi(power));
            }
            squares += own;
            logs.extend(Some((own / spread).ln()).filter(|log| log.is_finite()));
        }
        let (mut log_sum, mut n_logs) = (logs.iter().sum::<f64>(), logs.len() as f64);
        fitter
            .tasks()
            .team()
            .add_up([&mut squares, &mut log_sum, &mut n_logs].into_iter().chain(&mut powers));
        let skewness = (fitter.whole().n_rows as f64).sqrt() * powers[2] / powers[1].powf(1.5);
        Self {
            squares,
            typical_share: (log_sum / n_logs.max(1.0)).exp(),
            total: powers[0],
            standard_error: powers[1].sqrt(),
            skewness,
            size: fitter.whole().n_rows as f64 * fitter.spec.response.origin.unit.sqrt(),
        }
    }

    fn add_up(&self, common: &Self) -> bool {
        let allowed =
            if common.skewness.abs() > SKEWED { TOTAL_IF_SKEWED } else { TOTAL_IF_SYMMETRIC };
        (self.total - common.total).abs()
            <= (allowed * common.standard_error)
                .max(HARMLESS * common.size / common.skewness.abs().max(2.0))
    }

    fn beat(&self, common: &Self, has_ceiling: bool) -> bool {
        let gains = match has_ceiling {
            false => self.squares < common.squares,
            true => {
                self.squares < (1.0 + MATERIAL) * common.squares
                    && self.typical_share < common.typical_share - MATERIAL
            }
        };
        gains && self.add_up(common)
    }
}

impl Noise {
    pub fn new(spec: &Spec, options: &Options) -> Self {
        let is_open = options.task_traits && spec.response.likelihood.gaussian_variance().is_some();
        if is_open { Self::Untried } else { Self::Decided }
    }

    /// Goes back to the `common` model, and starts a trial with this `ceiling` from there.
    fn start_trial(fitter: &mut Fitter<'_>, common: Box<Common>, ceiling: Option<f64>) -> Self {
        fitter.spec = common.spec.clone();
        fitter.spec.response.task_noise = Some(TaskNoise { ceiling, ..common.noise });
        if ceiling.is_some() {
            let is_line = |term: &&mut RandomTerm| {
                term.grouping == Grouping::Task && !matches!(term.blocks[..], [Block::Curve { .. }])
            };
            let heads = fitter.spec.random.iter_mut().filter(is_line);
            heads
                .filter_map(RandomTerm::variance_mut)
                .for_each(|own| *own = Variance::fixed(own.value));
        }
        Self::OnTrial { refits_left: REFITS, common }
    }

    /// Ends a trial, and says whether the model has been amended.
    fn judge(fitter: &mut Fitter<'_>, mut common: Box<Common>) -> (Self, bool) {
        let (errors, has_ceiling) = (Errors::of(fitter), ceiling(fitter).is_some());
        let wins = errors.beat(&common.errors, has_ceiling);
        match common.winner.take() {
            Some((spec, squares)) if !wins || squares < errors.squares => {
                fitter.spec = spec;
                (Self::Kept(common), true)
            }
            None if wins && !has_ceiling && common.noise.freedom < WIDE => {
                common.winner = Some((fitter.spec.clone(), errors.squares));
                (Self::reject(fitter, common), true)
            }
            _ if wins => (Self::Kept(common), false),
            _ => (Self::reject(fitter, common), true),
        }
    }

    /// Tries a ceiling next, or gives up if that has been tried.
    fn reject(fitter: &mut Fitter<'_>, common: Box<Common>) -> Self {
        if ceiling(fitter).is_none() {
            let ceiling = common.spec.response.likelihood.gaussian_variance();
            return Self::start_trial(fitter, common, ceiling);
        }
        fitter.spec = common.spec;
        Self::Decided
    }
}

fn ceiling(fitter: &Fitter<'_>) -> Option<f64> {
    fitter.spec.response.task_noise?.ceiling
}

impl Rule for Noise {
    fn apply(&mut self, fitter: &mut Fitter<'_>, moment: &Moment<'_>) -> Result<bool, Error> {
        let is_due =
            moment.stage == Stage::Settled && moment.are_others_decided && !moment.is_amended;
        let is_amended;
        (*self, is_amended) = match std::mem::replace(self, Self::Decided) {
            Self::Untried if is_due => match clearly_different(fitter, NoiseRole::Noise) {
                None => (Self::Decided, false),
                Some(noise) => {
                    let common = Common {
                        spec: fitter.spec.clone(),
                        errors: Errors::of(fitter),
                        noise,
                        winner: None,
                    };
                    (Self::start_trial(fitter, common.into(), None), true)
                }
            },
            Self::OnTrial { refits_left: 0, common } => Self::judge(fitter, common),
            Self::OnTrial { refits_left, common } => {
                if let Some(spread) = fitter.noise_spread(NoiseRole::Noise) {
                    fitter.spec.response.task_noise =
                        Some(TaskNoise { ceiling: ceiling(fitter), ..spread.distribution });
                }
                (Self::OnTrial { refits_left: refits_left - 1, common }, false)
            }
            Self::Kept(common) if !Errors::of(fitter).add_up(&common.errors) => {
                (Self::reject(fitter, common), true)
            }
            unchanged => (unchanged, false),
        };
        Ok(is_amended)
    }

    fn is_decided(&self) -> bool {
        matches!(self, Self::Kept(_) | Self::Decided)
    }

    fn is_on_trial(&self) -> bool {
        matches!(self, Self::OnTrial { .. })
    }
}

/// After the last sweep, gives tasks with a common noise their own widths of intervals, if their errors
/// clearly differ.
pub(crate) fn scale_intervals(fitter: &mut Fitter<'_>, options: &Options) {
    if options.task_traits && fitter.spec.response.task_noise.is_none() {
        fitter.spec.response.task_noise = clearly_different(fitter, NoiseRole::Intervals);
    }
}

fn clearly_different(fitter: &Fitter<'_>, role: NoiseRole) -> Option<TaskNoise> {
    let spread = fitter.noise_spread(role)?;
    (spread.log_variance > LEAST_SPREAD.max(STANDARD_ERRORS * spread.standard_error))
        .then_some(spread.distribution)
}
