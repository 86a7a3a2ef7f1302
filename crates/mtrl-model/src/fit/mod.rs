//! From a table to a model: roles, encoding, fit.

mod likelihood;
mod mixed;
mod parts;
mod separation;
mod sparse;
mod stated;
mod time;
mod tune;

use std::borrow::Cow;
use std::sync::Arc;

use mtrl_data::{Drawn, Table, Tasks};
use mtrl_frame::{Draft, Encoding, Roles, SpelledOut, Target};
use mtrl_opt::Observer;

use crate::body::engines::{Body, Solved};
use crate::body::questions::Findings;
use crate::body::zeros::ZerosPart;
use crate::error::Error;
use crate::footprint;
use crate::model::{Fitted, Model, Parts};
use crate::settings::values::Settings;

impl Model {
    /// Fits a model, choosing on these rows whatever `settings` leaves open. The table is freed as it
    /// is encoded; to fit on some of its rows, use [`Table::select`].
    pub fn fit(
        table: Table,
        roles: &Roles,
        settings: &Settings,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        if table.team().is_alone() {
            return Self::fit_by(table, roles, settings, false, observer);
        }
        parts::check(&table, roles, settings)?;
        parts::fit(table.team().clone(), observer, |observer| {
            Self::fit_by(table, roles, settings, false, observer)
        })
    }

    /// As [`Model::fit`], by the mixed-model engine if that is `forced`, whatever the family and loss.
    #[doc(hidden)]
    pub fn fit_by(
        table: Table,
        roles: &Roles,
        settings: &Settings,
        forced: bool,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        let mut settings = settings.validate_with(roles)?;
        if let Some(formula) = &roles.formula {
            return stated::fit(formula, table, roles.clone(), settings, observer);
        }
        let (mut options, mut notices) = (settings.encoding_options(), Vec::new());
        options.indexed |= forced;
        let SpelledOut { table, roles, .. } = roles.spell_out(Cow::Owned(table), &mut notices)?;
        let table = table.into_owned();
        let mut draft = Draft::new(&table, &roles, &options, &mut notices)?;
        let chooses_loss = likelihood::is_open(&draft, &settings);
        if chooses_loss {
            draft.encoding.target = Target::Plain;
        }
        settings.loss = Some(draft.loss);
        settings.validate()?;
        if settings.relates_tasks() && !draft.encoding.indexed {
            return Err(crate::error::Unsuited::Sparse(
                "outlying, clustered or neighbouring tasks",
            )
            .into());
        }
        footprint::check(&draft.encoding, &draft.examples, &settings)?;
        let sparse = table.sparse().cloned();
        let (mut encoding, mut encoded) = draft.encode(table, &options, &mut notices)?;

        notices.extend(parts::sampled(&encoded.tasks, &settings, chooses_loss));
        if chooses_loss {
            likelihood::choose(
                &mut encoded,
                &mut encoding,
                &mut settings,
                observer.as_ref(),
                &mut notices,
            )?;
        }

        let (mut findings, mut zeros) = (Findings::default(), None);
        let mut timeline = time::learn(&encoded, &encoding, &settings, observer.as_ref())?;
        let (Solved { body, report, .. }, trend) = if let Some(rows) = &sparse {
            let sample = mtrl_sparse::Sample { rows, tasks: &encoded.tasks };
            (sparse::fit(sample, &encoding, &settings, observer)?, None)
        } else if encoding.indexed {
            let recipe = timeline.as_ref().and_then(|_| time::backdrop(&encoding));
            let mut chosen = mixed::choose(
                &mut encoded,
                &encoding,
                &mut settings,
                recipe,
                observer.as_ref(),
                &mut notices,
            )?;
            if let Some(timeline) = &mut timeline {
                timeline.last.resize(
                    encoded.names.len(),
                    timeline.last.iter().copied().fold(f64::MIN, f64::max),
                );
                chosen.fit.report.converged &= timeline.forecaster.converged;
                timeline.weight = time::weight(
                    timeline,
                    &chosen,
                    &encoded,
                    &encoding,
                    &settings,
                    observer.as_ref(),
                )?;
            }
            let find = |fit: &mut mtrl_mixed::Fit, notices: &mut Vec<_>| match settings
                .model
                .description()
                .is_linear
            {
                true => separation::findings(
                    &fit.model,
                    std::mem::take(&mut fit.answers),
                    &encoded.tasks,
                    &encoding,
                    notices,
                ),
                false => Findings::default(),
            };
            findings = find(&mut chosen.fit, &mut notices);
            if let Some(mut fit) = chosen.zeros {
                let mut own = Vec::new();
                zeros = Some(ZerosPart {
                    findings: find(&mut fit, &mut own),
                    model: fit.model,
                    study: None,
                });
                notices.extend(own.into_iter().map(mtrl_frame::Notice::of_zeros));
            }
            (chosen.fit.into(), chosen.trend)
        } else {
            (
                tune::learn(
                    &encoded.tasks,
                    &mut settings,
                    encoded.order(),
                    observer,
                    &mut notices,
                )?
                .into(),
                None,
            )
        };
        keep_total(&mut encoding, &body, &encoded.tasks);
        let mut rows = Vec::from_iter(encoded.tasks.iter().map(|task| task.len()));
        rows.resize(encoded.names.len(), 0);
        let counts = (encoded.names.len(), encoded.tasks.n_rows());
        drop(encoded.tasks);
        let parts = Parts {
            settings,
            report: report.clone(),
            encoding,
            tasks: encoded.names,
            rows,
            body,
            trend,
            findings,
            study: None,
            zeros,
            timeline,
        };
        Fitted::new(parts, report, counts, notices)
    }
}

/// Cutting a mixed model's predictions at zero would raise their total, so they are lowered first.
fn keep_total(encoding: &mut Encoding, body: &Body, tasks: &Tasks) {
    /// The total is taken over about this many rows.
    const ENOUGH_ROWS: usize = 5000;
    let is_cut = encoding.bounds.floor.is_some()
        && !encoding.bounds.is_one_value()
        && encoding.units.is_empty();
    let Some(mut predictor) = body.mixed().filter(|_| is_cut).map(|model| model.predictor()) else {
        return;
    };
    let predict = |Drawn { task, example, .. }| {
        encoding
            .target
            .scale()
            .invert(predictor.locate(Some(task), tasks.rows().row(example))[0].mean)
    };
    let predictions =
        tasks.team().concat(tasks.evenly(ENOUGH_ROWS).into_iter().map(predict).collect());
    encoding.bounds.keep_total(&predictions);
}
