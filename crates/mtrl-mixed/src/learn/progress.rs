//! Watches the gain that each sweep promises, to tell how far a fit has come and whether it is stuck.

/// Sweeps after which the variances are of the right size.
pub(crate) const EARLY_SWEEPS: usize = 3;
/// The fit has settled once a step promises less than this many times the accuracy that is sought,
const SETTLED: f64 = 30.0;
/// or after this many sweeps with one structure.
const PATIENCE: usize = 30;
/// The sweeps are stuck if this many fail to bring the gain below this share of its lowest.
const STUCK: usize = 6;
const PROGRESS: f64 = 0.8;
const LEAST_STEP_SIZE: f64 = 0.2;

/// How far a fit has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The variances are still far from their values.
    Early,
    /// They are of the right size.
    Rough,
    /// They will not change much more.
    Settled,
}

/// What has happened since the model's structure last changed.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub sweeps: usize,
    /// The lowest gain, and the objective at each sweep since it was reached.
    lowest: f64,
    objectives: Vec<f64>,
}

impl Progress {
    /// Counts a sweep. If the sweeps are stuck, it gives the step size to take instead of this one:
    /// shorter if they go back and forth, and longer if they creep one way.
    pub fn new_step_size(&mut self, step_size: f64, gain: f64, objective: f64) -> Option<f64> {
        self.sweeps += 1;
        self.objectives.push(objective);
        let is_stuck = self.objectives.len() > STUCK;
        let creeps = self.objectives.is_sorted() || self.objectives.iter().rev().is_sorted();
        if is_stuck || self.sweeps == 1 || gain < PROGRESS * self.lowest {
            (self.lowest, self.objectives) = (gain, vec![objective]);
        }
        let next =
            if creeps { 2.0 * step_size } else { 0.6 * step_size }.clamp(LEAST_STEP_SIZE, 1.0);
        Some(next).filter(|next| is_stuck && *next != step_size)
    }

    /// The stage after this many sweeps in all, when a step promises this multiple of the accuracy.
    pub fn stage(&self, all_sweeps: usize, relative_gain: f64) -> Stage {
        match all_sweeps {
            ..EARLY_SWEEPS => Stage::Early,
            _ if relative_gain <= SETTLED || self.sweeps >= PATIENCE => Stage::Settled,
            _ => Stage::Rough,
        }
    }
}
