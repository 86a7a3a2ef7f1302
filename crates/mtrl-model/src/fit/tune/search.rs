//! Walks the ladders of the open settings.

use std::collections::HashSet;

use super::axes::Axis;
use super::validate::{Trial, Validator};
use crate::error::Error;
use crate::settings::values::Settings;

const SWEEPS: usize = 3;
/// A step must gain this part of the held-out loss, so that a walk ends on a plateau.
const LEAST_GAIN: f64 = 2e-4;

fn gains(trial: &Trial, best: &Trial) -> bool {
    trial.mean < best.mean * (1.0 - LEAST_GAIN)
}

/// Coordinate descent: along each axis in turn, first in long steps and then in short ones.
pub(super) fn descend(
    validator: &mut Validator<'_>,
    settings: Settings,
    axes: &[Axis],
) -> Result<Trial, Error> {
    let mut rungs: Vec<usize> = axes.iter().map(|axis| axis.start).collect();
    let mut best = validator.try_settings(&settings, None)?;
    let mut tried = HashSet::from([rungs.clone()]);
    for sweep in 0..SWEEPS {
        let before = rungs.clone();
        for (k, axis) in axes.iter().enumerate() {
            let (stride, patience) = if sweep == 0 { (axis.stride, axis.patience) } else { (1, 1) };
            let origin = rungs[k];
            for step in [stride as isize, -(stride as isize)] {
                let (mut probe, mut failures) = (rungs.clone(), 0);
                while let Some(rung) =
                    probe[k].checked_add_signed(step).filter(|rung| *rung < axis.values.len())
                {
                    probe[k] = rung;
                    if failures == patience || !tried.insert(probe.clone()) {
                        break;
                    }
                    let mut settings = best.settings.clone();
                    (axis.set)(&mut settings, axis.values[rung]);
                    let trial = validator.try_settings(&settings, Some(&best))?;
                    failures += 1;
                    if gains(&trial, &best) {
                        (best, rungs[k], failures) = (trial, rung, 0);
                    }
                }
                if rungs[k] != origin {
                    break;
                }
            }
        }
        if sweep > 0 && rungs == before {
            break;
        }
    }
    Ok(best)
}
