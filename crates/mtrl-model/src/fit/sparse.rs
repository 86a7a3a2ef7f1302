//! A model of sparse rows.

use std::sync::Arc;

use mtrl_auto::Sharing;
use mtrl_frame::Encoding;
use mtrl_opt::Observer;
use mtrl_sparse::{Options, Sample};

use crate::body::engines::{Solved, watched};
use crate::error::{Error, SettingError};
use crate::settings::values::Settings;

pub(super) fn fit(
    sample: Sample<'_>,
    encoding: &Encoding,
    settings: &Settings,
    observer: Option<Arc<dyn Observer>>,
) -> Result<Solved, Error> {
    let is_open = settings.clone().sift(|_| true).is_empty();
    let (Some(sharing), Some(mut likelihood), true) = (
        settings.model.description().sharing,
        settings.loss.and_then(|loss| loss.likelihood()),
        is_open,
    ) else {
        return Err(SettingError::Conflict("sparse rows take the model hierarchical, auto, independent or pooled, with no hinge, rank, slopes or penalty").into());
    };
    likelihood.set_classes(encoding.target.classes().len());
    let usual = Options::default();
    let options = Options {
        shared: sharing != Sharing::None,
        own: sharing != Sharing::Complete,
        intercept: settings.intercept,
        tolerance: settings.tolerance.unwrap_or(usual.tolerance),
        max_iterations: settings.max_iterations.unwrap_or(usual.max_iterations),
        seed: settings.seed,
    };
    Ok(watched(observer.as_ref(), |observer| {
        mtrl_sparse::fit(sample, likelihood, &options, observer)
    })?
    .into())
}
