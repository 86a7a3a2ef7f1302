//! A mixed model that a formula states.

use std::borrow::Cow;
use std::sync::Arc;

use mtrl_data::Table;
use mtrl_family::{LossKind, Support};
use mtrl_frame::{ModelFrame, Roles};
use mtrl_opt::Observer;
use mtrl_stated::Request;

use crate::body::engines::{Body, FitReport, watched};
use crate::body::zeros::ZerosPart;
use crate::error::Error;
use crate::model::{Fitted, Parts};
use crate::settings::values::Settings;

pub(super) fn fit(
    formula: &str,
    table: Table,
    mut roles: Roles,
    mut settings: Settings,
    observer: Option<Arc<dyn Observer>>,
) -> Result<Fitted, Error> {
    let mut notices = Vec::new();
    if settings.zeros {
        roles.zeros_formula.get_or_insert_with(|| "~ .".into());
    }
    let table = roles.screen(Cow::Owned(table), &mut notices)?.into_owned();
    let frame = ModelFrame::new(formula, &roles, table, &mut notices)?;
    let Settings { loss, method, max_iterations, .. } = settings;
    let kind = settings.zeros_beside(loss.map_or(Support::Count, LossKind::support));
    let mtrl_stated::Fitted {
        encoding,
        tasks,
        rows,
        loss,
        model,
        study,
        zeros,
        iterations,
        converged,
    } = watched(observer.as_ref(), |observer| {
        mtrl_stated::fit(
            frame,
            Request { loss, zeros: kind, method, max_iterations, observer },
            &mut notices,
        )
    })?;
    (settings.loss, settings.method) = (Some(loss), Some(study.method));
    let objective = study.likelihoods.map_or(0.0, |own| -own.log_likelihood);
    let (report, counts) = (
        FitReport { objective, iterations, converged, duality_gap: None },
        (tasks.len(), study.rows as usize),
    );
    let parts = Parts {
        settings,
        report: report.clone(),
        encoding,
        tasks,
        rows,
        body: Body::Mixed(model.into()),
        trend: None,
        timeline: None,
        findings: Default::default(),
        study: Some(study),
        zeros: zeros.map(|(model, study)| ZerosPart {
            model,
            findings: Default::default(),
            study: Some(study),
        }),
    };
    Fitted::new(parts, report, counts, notices)
}
