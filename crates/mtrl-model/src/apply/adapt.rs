//! More rows for a fitted model, with all that its tasks share frozen.

use std::sync::Arc;

use mtrl_data::Table;
use mtrl_frame::{Encoded, Encoding, Examples, Notice, Target, check_support, own_units};
use mtrl_mixed::Diagnostics;
use mtrl_opt::Observer;

use crate::body::engines::{Solved, watched};
use crate::error::{Error, Unsuited};
use crate::footprint;
use crate::model::{Fitted, Model, Parts};

/// A refit is due once it would lower the new rows' squared error by this share of the noise,
const MATERIAL_DRIFT: f64 = 0.05;
/// or once their squared errors are this many times what the model expects, besides chance.
const EXCESS_ERROR: f64 = 1.5;

/// How to adapt or update.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AdaptOptions {
    /// Whether a task that the model has may be fitted anew, forgetting its earlier rows.
    pub replace: bool,
    /// If not empty, the table is wide and these columns are its tasks. Otherwise it is laid out
    /// as the training table was.
    pub targets: Vec<String>,
}

impl AdaptOptions {
    /// New tasks only, in the training table's layout.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`replace`](#structfield.replace).
    pub fn replace(mut self, replace: bool) -> Self {
        self.replace = replace;
        self
    }

    /// Sets [`targets`](#structfield.targets).
    pub fn targets(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.targets = names.into_iter().map(Into::into).collect();
        self
    }
}

/// What becomes of a task that the model already has.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Known {
    Refuse,
    Replace,
    Continue,
}

impl Model {
    /// A model with heads for the tasks in `table` as well. The representation, the encoding and
    /// every other task stay exactly as they are.
    pub fn adapt(
        &self,
        table: Table,
        options: &AdaptOptions,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        let known = if options.replace { Known::Replace } else { Known::Refuse };
        self.take_in(table, &options.targets, known, observer)
    }

    /// A model that has also seen the rows of `table`, whose tasks may be known or new. A known task
    /// keeps what its earlier rows showed, unless `options` say to replace it. What the tasks share
    /// stays as it is, and a [`Notice::Drift`] says when the rows no longer fit it.
    ///
    /// Only a mixed model keeps enough of each task for this.
    pub fn update(
        &self,
        table: Table,
        options: &AdaptOptions,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        self.check_updatable()?;
        let known = if options.replace { Known::Replace } else { Known::Continue };
        self.take_in(table, &options.targets, known, observer)
    }

    /// An error that says why, unless [`Model::update`] works on this model.
    pub fn check_updatable(&self) -> Result<(), Error> {
        self.check_dense(
            "memory of its tasks' rows to update; give all of a task's rows to adapt with replace",
        )?;
        Ok(self.body.mixed().map(drop).ok_or(Unsuited::Update(self.settings.model))?)
    }

    /// Encodes a later table's `examples`. Without weights, they have the training rows' mean weight.
    pub(super) fn encode_later(
        &self,
        encoding: &Encoding,
        table: Table,
        mut examples: Examples,
        notices: &mut Vec<Notice>,
    ) -> Result<Encoded, Error> {
        if let (None, Some(response)) = (&examples.weights, self.body.response()) {
            examples.weights = Some(vec![response.unit_weight; examples.rows.len()]);
        }
        footprint::check(encoding, &examples, &self.settings)?;
        Ok(encoding.apply(table, examples, notices)?)
    }

    fn take_in(
        &self,
        table: Table,
        targets: &[String],
        known: Known,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        let (mut notices, mut encoding) = (Vec::new(), self.encoding.clone());
        let table = encoding.screen(table, targets, &mut notices)?;
        let table = encoding.for_learning(table, &mut notices)?;
        let mut examples = encoding.examples(&table, targets, &mut notices)?;
        if encoding.target == Target::Plain {
            check_support(&table, &mut examples, self.loss(), self.zeros.is_some())?;
        }
        notices.extend(encoding.wild_targets(&table, &examples));
        let slots = self.match_tasks(&mut examples, known)?;
        self.extend_encoding(&mut encoding, &examples, &slots, known);
        let sparse = table.sparse().cloned();
        let encoded = self.encode_later(&encoding, table, examples, &mut notices)?;
        let earlier = if known == Known::Continue { &slots[..] } else { &[] };
        let accuracy = (self.settings.tolerance, self.settings.seed);
        let (Solved { body, report, diagnostics }, of_zeros) = match self.pair() {
            Some(pair) => {
                let (sizes, zeros) =
                    watched(observer.as_ref(), |own| pair.update(&encoded.tasks, earlier, own))?;
                (sizes.into(), Some(zeros))
            }
            None => (
                self.body.adapt(
                    (&encoded.tasks, sparse.as_deref()),
                    earlier,
                    accuracy,
                    observer,
                )?,
                None,
            ),
        };
        let counts = (encoded.names.len(), encoded.tasks.n_rows());
        // A few wild cells are to be corrected, and a refit would only learn them.
        let is_few = |count: usize| count <= counts.1.div_ceil(5);
        let has_wild_cells = notices.iter().any(|own| matches!(own, Notice::WildCells { count, .. } | Notice::FarValues { count, .. } if is_few(*count)));
        notices.extend(
            diagnostics
                .filter(|_| known == Known::Continue && !has_wild_cells)
                .and_then(|own| self.drift(own, counts.1)),
        );

        let (mut touched, mut study) = (Vec::new(), self.study.clone());
        let (mut tasks, mut rows) = (self.tasks().to_vec(), self.rows.clone());
        for (new, (name, slot)) in encoded.names.iter().zip(&slots).enumerate() {
            let count = encoded.tasks.range(new).len();
            touched.push(slot.unwrap_or(tasks.len()));
            match *slot {
                Some(old) if known == Known::Continue => {
                    rows[old] = rows[old].saturating_add(count)
                }
                Some(old) => rows[old] = count,
                None => {
                    tasks.push(name.clone());
                    rows.push(count);
                }
            }
        }
        let body = self.body.with_tasks(&body, &slots)?;
        if let Some((study, model)) = study.as_mut().zip(body.mixed()) {
            study.take_tasks(model, &touched);
        }
        let mut zeros = self.zeros.clone();
        if let Some((part, adapted)) = zeros.as_mut().zip(of_zeros) {
            part.model.take_tasks(&adapted, &Vec::from_iter(slots.iter().copied().enumerate()))?;
            part.study.iter_mut().for_each(|study| study.take_tasks(&part.model, &touched));
        }
        let mut timeline = self.timeline.clone();
        if let Some(timeline) = &mut timeline {
            let rates = &encoding.rates(&encoded.tasks, &encoded.names);
            timeline.advance(
                mtrl_time::Rows { tasks: &encoded.tasks, rates, size_input: timeline.size_input },
                &touched,
                known == Known::Continue,
            );
            // The process follows what has moved, and the model beside it is expected to fall behind.
            notices.retain(|own| timeline.weight < 0.5 || !matches!(own, Notice::Drift { .. }));
        }
        let parts = Parts {
            timeline,
            settings: self.settings.clone(),
            report: self.report.clone(),
            encoding,
            tasks,
            rows,
            body,
            trend: self.trend,
            findings: self.findings.clone(),
            study,
            zeros,
        };
        Fitted::new(parts, report, counts, notices)
    }

    /// Spells the examples' tasks as the model does, and finds each one's place in it.
    fn match_tasks(
        &self,
        examples: &mut Examples,
        known: Known,
    ) -> Result<Vec<Option<usize>>, Error> {
        if examples.columns.task.is_some() {
            let own_name =
                |name: &String| self.task_index(name).map_or(name, |t| &self.tasks()[t]).clone();
            examples.rename_tasks(examples.tasks.iter().map(own_name).collect());
        }
        let slots: Vec<_> = examples.tasks.iter().map(|name| self.tasks.exact(name)).collect();
        let had: Vec<_> = slots
            .iter()
            .flatten()
            .filter(|t| self.rows[**t] > 0)
            .map(|t| self.tasks()[*t].clone())
            .collect();
        if !had.is_empty() && known == Known::Refuse {
            return Err(Unsuited::KnownTasks(had).into());
        }
        Ok(slots)
    }

    /// Makes room for the `examples`' targets, and adds a wide table's new ones, each in its own units if the others are.
    fn extend_encoding(
        &self,
        encoding: &mut Encoding,
        examples: &Examples,
        slots: &[Option<usize>],
        known: Known,
    ) {
        encoding.bounds = encoding.bounds.widened(examples);
        let units = (!encoding.units.is_empty())
            .then(|| own_units(examples, &self.settings.encoding_options(), true))
            .flatten();
        for (t, (name, slot)) in examples.tasks.iter().zip(slots).enumerate() {
            if slot.is_none() && self.is_wide() {
                encoding.columns.targets.push(name.clone());
            }
            if let Some(units) =
                units.as_ref().filter(|_| slot.is_none() || known == Known::Replace)
            {
                encoding.units.insert(name.clone(), units[t]);
            }
        }
    }

    /// A notice if the residuals of this many new `rows` show that a refit is due.
    fn drift(&self, found: Diagnostics, rows: usize) -> Option<Notice> {
        // Counts may have been overdispersed in training too, and Student's rows are meant to be wild.
        let has_noise = self.loss() == crate::LossKind::Squared;
        let chance = 3.0 * ((found.kurtosis - 1.0).max(2.0) / rows as f64).sqrt();
        let sign = if found.drift > MATERIAL_DRIFT {
            "the shared effects have moved".into()
        } else if has_noise && found.dispersion * (1.0 - chance.min(0.8)) > EXCESS_ERROR {
            format!("their errors are {:.1} times as large as expected", found.dispersion.sqrt())
        } else {
            return None;
        };
        Some(Notice::Drift { sign })
    }
}
