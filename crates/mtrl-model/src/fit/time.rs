//! `auto` on rows that come in time: a process forecasts, and the mixed model has a share as far as that helps.

use std::sync::Arc;

use mtrl_auto::{Chosen, Recipe, Trend};
use mtrl_data::Order;
use mtrl_frame::{Encoded, Encoding, Scale};
use mtrl_opt::Observer;
use mtrl_time::{Clock, Contest, Rows, Timeline};
use mtrl_zeros::Pair;

use super::mixed;
use crate::body::engines::watched;
use crate::error::{Error, SettingError};
use crate::names::Family;
use crate::settings::values::Settings;

/// The process, if the rows are series of numbers.
pub(super) fn learn(
    encoded: &Encoded,
    encoding: &Encoding,
    settings: &Settings,
    observer: Option<&Arc<dyn Observer>>,
) -> Result<Option<Timeline>, Error> {
    let suits =
        settings.model == Family::Auto && encoding.indexed && !encoding.target.has_classes();
    let Some(input) = encoding.time_input().filter(|_| suits) else {
        let conflict = SettingError::Conflict(
            "--season needs a target of numbers, and --time with numbers or dates",
        );
        return settings.season.map_or(Ok(None), |_| Err(conflict.into()));
    };
    let (feature, rates) =
        (&encoding.features[input], &encoding.rates(&encoded.tasks, &encoded.names));
    let Scale { center, scale, .. } = feature.scales[0];
    let clock = (Clock { input, centre: center, scale }, feature.date.is_some());
    let levels = Vec::from_iter(encoding.features.iter().map(|own| own.levels.len()));
    let rows = Rows {
        tasks: &encoded.tasks,
        rates,
        size_input: encoding.has_size().then_some(levels.len()),
    };
    watched(observer, |observer| Timeline::learn(rows, clock, &levels, settings.season, observer))
        .map_err(|_| Error::Cancelled)
}

/// Where time is the only feature, the mixed model has nothing to add to a forecast. It then only serves for unseen tasks and
/// for earlier times, so little is spent on it.
pub(super) fn backdrop(encoding: &Encoding) -> Option<Recipe> {
    (encoding.features.len() == 1).then_some(Recipe { trend: Some(Trend::Level), has_trees: false })
}

/// The process's share in a forecast, from a contest with the `chosen` model on each task's latest rows.
pub(super) fn weight(
    timeline: &Timeline,
    chosen: &Chosen,
    encoded: &Encoded,
    encoding: &Encoding,
    settings: &Settings,
    observer: Option<&Arc<dyn Observer>>,
) -> Result<f64, Error> {
    let Some(contest) =
        backdrop(encoding).is_none().then(|| Contest::new(timeline, &encoded.tasks)).flatten()
    else {
        return Ok(1.0);
    };
    let mut options = mixed::options(encoding, settings)?;
    options.recipe = Some(Recipe::of(chosen));
    let rows = (&contest.earlier, Order::Exchangeable);
    let rival = match mixed::apply(
        mtrl_auto::for_known_tasks,
        rows,
        encoding,
        settings,
        &options,
        observer,
    ) {
        Err(Error::Cancelled) => return Err(Error::Cancelled),
        // The earlier rows alone may be too few for the likelihood, as when all are zero.
        Err(_) => return Ok(0.5),
        Ok(rival) => rival,
    };
    let (sizes, names) = (
        &rival.fit.model,
        Vec::from_iter(contest.places.iter().map(|t| encoded.names[*t].clone())),
    );
    let (mut alone, mut pair) = (
        sizes.predictor(),
        rival.zeros.as_ref().map(|own| Pair { sizes, zeros: &own.model }.predictor()),
    );
    let is_share =
        sizes.spec().response.likelihood.kind().support() == mtrl_family::Support::Successes;
    let rate = |t: usize, row: &[f64]| {
        let mean = pair.as_mut().map(|pair| pair.mean(Some(t), row)).unwrap_or_else(|| {
            alone.forecast(Some(t), row);
            alone.expectations()[0]
        });
        encoding.target_scale(Some(&names[t])).invert(mean)
            / if is_share { 1.0 } else { encoding.size_of(row) }
    };
    let rates = [&contest.earlier, &contest.latest].map(|tasks| encoding.rates(tasks, &names));
    Ok(contest.weight(
        timeline,
        &rates,
        sizes.spec().response.likelihood.kind().support().has_log_link(),
        rate,
    ))
}
