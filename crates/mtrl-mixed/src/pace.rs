//! Watches the gain that each sweep promises, to tell how far a fit has come and whether it is stuck.

/// Sweeps after which the variances are of the right size.
const EARLY_SWEEPS: usize = 3;
/// The fit has settled once a step promises less than this many times the accuracy that is sought,
const SETTLED: f64 = 30.0;
/// or after this many sweeps with one structure.
const PATIENCE: usize = 30;
/// The sweeps are going round in circles if this many fail to bring the gain below this share of its
/// lowest.
const STALLED: usize = 6;
const PROGRESS: f64 = 0.8;

/// How far a fit has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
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
    /// The lowest gain, and the sweep that had it.
    lowest: Option<(f64, usize)>,
}

impl Progress {
    /// Counts a sweep with this `gain`, and says whether the sweeps have stalled.
    pub fn has_stalled(&mut self, gain: f64) -> bool {
        self.sweeps += 1;
        let Some((_, then)) = self.lowest.filter(|(lowest, _)| gain >= PROGRESS * lowest) else {
            self.lowest = Some((gain, self.sweeps));
            return false;
        };
        let has_stalled = self.sweeps >= then + STALLED;
        if has_stalled {
            self.lowest = Some((gain, self.sweeps));
        }
        has_stalled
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
