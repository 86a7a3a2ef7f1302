//! A fit to a table that lies in parts. Each part makes a model of its own tasks, and those are then joined.

use std::sync::Arc;

use mtrl_data::{Table, Tasks, Team};
use mtrl_frame::{Notice, Roles};
use mtrl_opt::Observer;

use crate::body::engines::Body;
use crate::body::zeros::ZerosPart;
use crate::error::{Error, Unsuited};
use crate::model::{Fitted, Model, Parts};
use crate::names::{Family, TaskPrior};
use crate::settings::values::Settings;

/// Refuses what is neither a sum over tasks nor learned from a sample of them.
pub(super) fn check(table: &Table, roles: &Roles, settings: &Settings) -> Result<(), Unsuited> {
    let refusals = [
        (!settings.model.is_mixed(), "a model other than hierarchical, auto or a formula"),
        (!roles.targets.is_empty(), "a table with a column for each task"),
        (table.sparse().is_some(), "sparse rows"),
        (settings.neighbours.is_some(), "neighbours"),
        (settings.model == Family::Auto && roles.time.is_some(), "auto with a time"),
    ];
    refusals.iter().find(|own| own.0).map_or(Ok(()), |own| Err(Unsuited::InParts(own.1)))
}

/// Runs `fit` on one part, and stops it if the `team` falls apart.
pub(super) fn fit(
    team: Team,
    observer: Option<Arc<dyn Observer>>,
    fit: impl FnOnce(Option<Arc<dyn Observer>>) -> Result<Fitted, Error>,
) -> Result<Fitted, Error> {
    let watched = team.clone();
    let proceeds =
        move |step| !watched.is_cut_off() && observer.as_ref().is_none_or(|own| own.proceed(step));
    let found = fit(Some(Arc::new(proceeds)));
    if team.is_cut_off() {
        return Err(Error::Cancelled);
    }
    let mut fitted = found?;
    fitted.notices.retain(|notice| team.leads() || notice.is_about_cells());
    Ok(fitted)
}

/// Says what the lead will learn from its own `tasks` alone.
pub(super) fn sampled(tasks: &Tasks, settings: &Settings, chooses_loss: bool) -> Option<Notice> {
    let what = match settings.model {
        _ if tasks.team().is_alone() => return None,
        Family::Auto if chooses_loss => {
            "the loss, any trees, the prior on tasks and the model of unseen tasks"
        }
        Family::Auto => "any trees, the prior on tasks and the model of unseen tasks",
        _ if settings.prior().is_some_and(|prior| prior != TaskPrior::Normal) => {
            "the prior on tasks"
        }
        _ => return None,
    };
    Some(Notice::FromSample { what: what.into(), rows: tasks.n_rows(), all: tasks.whole().n_rows })
}

impl Model {
    /// The model of a whole table, from those that its `parts` got by fitting together, in the order of their team. See
    /// [`Table::with_team`].
    pub fn join(parts: &[&Self]) -> Result<Self, Error> {
        let foreign = || Error::Unsound("its parts are not those of one fit");
        let lead = parts
            .iter()
            .rev()
            .max_by_key(|own| own.rows.iter().sum::<usize>())
            .ok_or_else(foreign)?;
        let shared = lead.body.mixed().ok_or_else(foreign)?;
        let formula = |own: &Self| {
            own.body.mixed().map(|model| model.spec().random.len()).zip(Some(own.study.is_some()))
        };
        if parts.iter().any(|own| {
            formula(own) != formula(lead) || own.encoding.n_inputs() != lead.encoding.n_inputs()
        }) {
            return Err(foreign());
        }

        let name = |(part, t): &(usize, usize)| &parts[*part].tasks()[*t];
        let mut all = Vec::from_iter(
            (0..parts.len()).flat_map(|part| (0..parts[part].rows.len()).map(move |t| (part, t))),
        );
        all.sort_by_key(name);
        let by_name = || all.chunk_by(|a, b| name(a) == name(b));
        // Without effects of its own, a task may lie anywhere.
        if let Some(split) = by_name().find(|own| own.len() > 1 && shared.head_width() > 0) {
            return Err(Unsuited::SplitTask(name(&split[0]).clone()).into());
        }
        let order = Vec::from_iter(by_name().map(|own| own[0]));

        let join = |of: Side| {
            let sides =
                parts.iter().map(|own| of(own)).collect::<Option<Vec<_>>>().ok_or_else(foreign)?;
            let (model, study) = of(lead).ok_or_else(foreign)?;
            let models = Vec::from_iter(sides.iter().map(|own| own.0));
            let studies = Vec::from_iter(sides.iter().filter_map(|own| own.1));
            Ok::<_, Error>((
                model.joined(&models, &order)?,
                study.map(|own| own.joined(model.spec(), &studies, &order)),
            ))
        };
        let (model, study) = join(|own| Some((own.body.mixed()?, own.study.as_ref())))?;
        let of_zeros = |own: &ZerosPart| {
            let (model, study) =
                join(|own| own.zeros.as_ref().map(|own| (&own.model, own.study.as_ref())))?;
            Ok::<_, Error>(ZerosPart { model, study, findings: own.findings.clone() })
        };
        let whole = Parts {
            settings: lead.settings.clone(),
            report: lead.report.clone(),
            encoding: lead.encoding.clone(),
            tasks: order.iter().map(|own| name(own).clone()).collect(),
            rows: by_name()
                .map(|own| own.iter().map(|(part, t)| parts[*part].rows[*t]).sum())
                .collect(),
            body: Body::Mixed(model.into()),
            trend: lead.trend,
            findings: lead.findings.clone(),
            study,
            zeros: lead.zeros.as_ref().map(of_zeros).transpose()?,
            timeline: None,
        };
        whole.assemble().map_err(Error::Unsound)
    }
}

/// The mixed model of a target or of its zeros, with any study of it.
type Side = fn(&Model) -> Option<(&mtrl_mixed::Model, Option<&mtrl_stated::Study>)>;
