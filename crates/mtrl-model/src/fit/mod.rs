//! From a table to a model: roles, encoding, fit.

mod mixed;

use std::sync::Arc;

use mtrl_data::Table;
use mtrl_opt::Observer;

use crate::body::Solved;
use crate::encode::Draft;
use crate::model::Parts;
use crate::{Error, Fitted, Model, Roles, Settings, tune};

impl Model {
    /// Fits a model, choosing on these rows whatever `settings` leaves open. The table is freed as it
    /// is encoded; to fit on some of its rows, use [`Table::select`].
    pub fn fit(
        table: Table,
        roles: &Roles,
        settings: &Settings,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        Self::fit_by(table, roles, settings, false, observer)
    }

    /// As [`Model::fit`], by the mixed-model engine if that is `forced`, whatever the family and loss.
    pub(crate) fn fit_by(
        table: Table,
        roles: &Roles,
        settings: &Settings,
        forced: bool,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        settings.validate()?;
        let mut notices = Vec::new();
        let draft = Draft::new(&table, roles, settings, forced, &mut notices)?;
        let settings = settings.clone().loss(draft.loss);
        let (encoding, encoded) = draft.encode(table, &settings, &mut notices)?;
        let (Solved { body, report, .. }, settings) = match encoding.indexed {
            true => mixed::learn(&encoded, &encoding, settings, observer, &mut notices)?,
            false => {
                let (fit, chosen) = tune::learn(
                    &encoded.tasks,
                    &settings,
                    encoded.order(),
                    observer,
                    &mut notices,
                )?;
                (fit.into(), chosen)
            }
        };
        let rows = encoded.tasks.iter().map(|task| task.len()).collect();
        let counts = (encoded.names.len(), encoded.tasks.n_rows());
        drop(encoded.tasks);
        let parts =
            Parts { settings, report: report.clone(), encoding, tasks: encoded.names, rows, body };
        Fitted::new(parts, report, counts, notices)
    }
}
