//! `auto` chooses the likelihood of numbers that came with no loss.

use std::sync::Arc;

use mtrl_auto::{Choice, Problem, choose_likelihood};
use mtrl_family::{Gaussian, Likelihood, LossKind, Support};
use mtrl_frame::{Bounds, Draft, Encoded, Encoding, Notice, Target};
use mtrl_opt::Observer;

use super::mixed;
use crate::body::engines::watched;
use crate::error::Error;
use crate::names::Family;
use crate::settings::values::Settings;

/// Targets are fitted in their own units while the choice is made, so the largest must lie between these.
const SIZES: std::ops::Range<f64> = 1e-60..1e60;

/// Whether the loss is to be chosen, under the `settings` as they were given.
pub(super) fn is_open(Draft { encoding, loss, examples, .. }: &Draft, settings: &Settings) -> bool {
    let largest = examples.team.range(examples.values().map(f64::abs))[1];
    // A process forecasts plain series on scales of its own.
    let is_plain_series = encoding.features.len() == 1 && encoding.time_input().is_some();
    !is_plain_series
        && (settings.model, settings.loss, *loss) == (Family::Auto, None, LossKind::Squared)
        && settings.intercept
        && encoding.indexed
        && encoding.units.is_empty()
        && matches!(encoding.target, Target::Number(_))
        && !encoding.bounds.is_one_value()
        && SIZES.contains(&largest)
}

/// Chooses it for plain targets, and makes the rows, their encoding and the `settings` suit it.
pub(super) fn choose(
    encoded: &mut Encoded,
    encoding: &mut Encoding,
    settings: &mut Settings,
    observer: Option<&Arc<dyn Observer>>,
    notices: &mut Vec<Notice>,
) -> Result<(), Error> {
    let (options, has_weights) =
        (mixed::options(encoding, settings)?, encoding.columns.weight.is_some());
    let Choice { loss, has_hurdle } = watched(observer, |observer| {
        let problem = Problem {
            observer,
            ..Problem::new(&encoded.tasks, Likelihood::Gaussian(Gaussian::default()))
        };
        choose_likelihood(&problem, &options, has_weights)
    })?;
    (settings.loss, settings.zeros, settings.hurdle) = (Some(loss), has_hurdle, has_hurdle);
    if loss.support() == Support::Number {
        encoding.standardize_targets(encoded, &settings.encoding_options())?;
    } else {
        encoding.bounds = Bounds::default();
    }
    // What was said of the targets took them to be normal.
    notices.retain(|notice| match notice {
        Notice::Hint { flag, .. } => flag == "--loss ordinal",
        Notice::WildCells { column, .. } => {
            loss.support() == Support::Number || *column != encoding.columns.target
        }
        _ => true,
    });
    notices.extend(
        (loss != LossKind::Squared)
            .then(|| Notice::ChosenLoss { loss: loss.to_string(), hurdle: has_hurdle }),
    );
    Ok(())
}
