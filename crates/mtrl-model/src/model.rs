//! A fitted model: how it is made from a table, and how it learns more tasks.

use std::collections::HashMap;
use std::sync::Arc;

use mtrl_data::{ColumnKind, Table};
use mtrl_opt::{Learned, Observer, Options, Report};
use serde::{Deserialize, Serialize};

use crate::encode::{Encoding, Target};
use crate::error::quoted;
use crate::roles::Header;
use crate::{Error, LossKind, Notice, Roles, Settings, tune};

/// A shared representation, a head for each named task, and the encoding of the columns that they
/// were fitted on. It holds no training rows, except for a kernel model's landmarks.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) settings: Settings,
    pub(crate) report: FitReport,
    pub(crate) encoding: Encoding,
    pub(crate) tasks: Vec<String>,
    /// How many rows each task was fitted on.
    pub(crate) rows: Vec<usize>,
    pub(crate) learned: Learned,
    index: HashMap<String, usize>,
}

/// How a solver ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FitReport {
    /// The objective that the family minimises, in standard units.
    pub objective: f64,
    /// The iterations that were taken.
    pub iterations: usize,
    /// Whether the solver met its tolerance.
    pub converged: bool,
    /// How far at most the objective is above its minimum, where the solver can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duality_gap: Option<f64>,
}

impl From<&Report> for FitReport {
    fn from(report: &Report) -> Self {
        Self {
            objective: report.objective,
            iterations: report.iterations,
            converged: report.converged(),
            duality_gap: report.duality_gap.filter(|gap| gap.is_finite()),
        }
    }
}

/// The result of fitting or adapting.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// How this run of the solver ended.
    pub report: FitReport,
    /// How many tasks got a head in this run.
    pub tasks: usize,
    /// How many targets it used.
    pub rows: usize,
    /// What was assumed, filled in or left out.
    pub notices: Vec<Notice>,
}

/// How to adapt.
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

/// What a table is being read for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Purpose<'a> {
    /// [`Model::transform`], which needs only the features.
    Transform,
    /// [`Model::predict`], which needs the task too unless the model is wide.
    Predict,
    /// [`Model::score`], which needs targets too.
    Score,
    /// [`Model::adapt`] with these options.
    Adapt(&'a AdaptOptions),
}

impl Model {
    /// Fits a model, choosing by cross-validation on these rows whatever `settings` leaves open.
    /// The table is freed as it is encoded; to fit on some of its rows, use [`Table::select`].
    pub fn fit(
        table: Table,
        roles: &Roles,
        settings: &Settings,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        settings.validate()?;
        let mut notices = Vec::new();
        let (encoding, encoded) = Encoding::learn(table, roles, settings, &mut notices)?;
        let kind = settings.loss.unwrap_or(match encoding.target {
            Target::Number(_) => LossKind::Squared,
            Target::Classes { .. } => LossKind::Logistic,
        });
        let loss = settings.solver_loss(kind);
        let (fit, chosen) =
            tune::learn(&encoded.tasks, settings, loss, encoded.order(), observer, &mut notices)?;
        let rows = encoded.tasks.iter().map(|task| task.len()).collect();
        let (tasks, total) = (encoded.names.len(), encoded.tasks.n_rows());
        drop(encoded.tasks);
        let report = FitReport::from(&fit.report);
        let chosen = chosen.loss(kind);
        let model =
            Self::assemble(chosen, report.clone(), encoding, encoded.names, rows, fit.learned);
        Fitted::new(model, report, (tasks, total), notices)
    }

    /// A model with heads for the tasks in `table` as well. The representation, the encoding and
    /// every other task stay exactly as they are.
    pub fn adapt(
        &self,
        table: Table,
        options: &AdaptOptions,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Fitted, Error> {
        let mut notices = Vec::new();
        let examples = self.encoding.examples(&table, &options.targets, &mut notices)?;
        let known: Vec<_> = examples.tasks.iter().filter(|t| self.index.contains_key(*t)).collect();
        if !known.is_empty() && !options.replace {
            return Err(Error::Data(format!(
                "the model already has {} {}; give --replace to fit anew from these rows alone",
                if known.len() == 1 { "the task" } else { "the tasks" },
                quoted(&known)
            )));
        }
        let encoded = self.encoding.apply(table, examples, &self.settings, &mut notices)?;
        let fit = self.learned.adapt(&encoded.tasks, &self.solver_options(observer))?;
        let Self { settings, report, mut encoding, mut tasks, mut rows, mut learned, index } =
            self.clone();
        for (new, name) in encoded.names.iter().enumerate() {
            let (old, count) = (index.get(name).copied(), encoded.tasks.range(new).len());
            learned.take_task(old, &fit.learned, new)?;
            if let Some(old) = old {
                rows[old] = count;
                continue;
            }
            tasks.push(name.clone());
            rows.push(count);
            if self.is_wide() {
                encoding.columns.targets.push(name.clone());
            }
        }
        let model = Self::assemble(settings, report, encoding, tasks, rows, learned);
        let counts = (encoded.names.len(), encoded.tasks.n_rows());
        Fitted::new(model, FitReport::from(&fit.report), counts, notices)
    }

    fn solver_options(&self, observer: Option<Arc<dyn Observer>>) -> Options {
        let settings = &self.settings;
        let mut options = Options::new(settings.solver_loss(self.loss())).seed(settings.seed);
        if let Some(tolerance) = settings.tolerance {
            options = options.tolerance(tolerance);
        }
        if let Some(observer) = observer {
            options = options.observer(observer);
        }
        options
    }

    /// Puts the parts together, or says why they do not make a model.
    pub(crate) fn assemble(
        settings: Settings,
        report: FitReport,
        encoding: Encoding,
        tasks: Vec<String>,
        rows: Vec<usize>,
        learned: Learned,
    ) -> Result<Self, String> {
        encoding.check()?;
        learned.check().map_err(|error| error.to_string())?;
        let index: HashMap<_, _> = tasks.iter().cloned().zip(0..).collect();
        let count = tasks.len();
        if count == 0 || [index.len(), rows.len(), learned.n_tasks()] != [count; 3] {
            return Err("its task names, row counts and heads do not correspond".into());
        }
        let mut columns: Vec<_> = encoding.columns.targets.iter().map(|t| index.get(t)).collect();
        columns.sort_unstable();
        if !columns.is_empty() && !columns.iter().map(|t| t.copied()).eq((0..count).map(Some)) {
            return Err("its target columns are not its tasks".into());
        }
        if learned.dim() != encoding.width() {
            return Err("its features and weights do not correspond".into());
        }
        let suits =
            |loss: &LossKind| *loss == LossKind::Squared || encoding.target.classes().is_some();
        if settings.loss.filter(suits).map(|loss| settings.solver_loss(loss))
            != Some(learned.loss())
        {
            return Err("its loss does not suit its target or its heads".into());
        }
        if !report.objective.is_finite() {
            return Err("its objective is not finite".into());
        }
        Ok(Self { settings, report, encoding, tasks, rows, learned, index })
    }

    /// How a reader should read each column of `header`. A column that is needed and absent is
    /// an error.
    pub fn column_kinds(
        &self,
        header: &[String],
        purpose: Purpose<'_>,
    ) -> Result<Vec<ColumnKind>, Error> {
        let mut kinds = vec![ColumnKind::Skip; header.len()];
        for (j, feature) in
            self.encoding.feature_columns(header)?.into_iter().zip(&self.encoding.features)
        {
            kinds[j] = if feature.levels.is_empty() && !feature.blank {
                ColumnKind::Number
            } else {
                ColumnKind::Text
            };
        }
        let targets: &[String] = match purpose {
            Purpose::Predict if !self.is_wide() => {
                kinds[Header::new(header).get(&self.encoding.columns.task)?] = ColumnKind::Id;
                return Ok(kinds);
            }
            Purpose::Transform | Purpose::Predict => return Ok(kinds),
            Purpose::Score => &[],
            Purpose::Adapt(options) => &options.targets,
        };
        let target = if self.classes().is_some() { ColumnKind::Text } else { ColumnKind::Number };
        self.encoding.label_columns(header, targets)?.mark(&mut kinds, target);
        Ok(kinds)
    }

    /// The settings of the fit, with the chosen values filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The loss that was minimised.
    pub fn loss(&self) -> LossKind {
        self.settings.loss.unwrap_or(LossKind::Squared)
    }

    /// The training table's roles, with every feature, category and the positive class spelled
    /// out. A fit with these and [`Model::loss`] reads any of that table's rows in the same way.
    pub fn roles(&self) -> Roles {
        let features = &self.encoding.features;
        let categories = features.iter().filter(|feature| !feature.levels.is_empty());
        let mut roles = (self.encoding.columns.clone())
            .features(features.iter().map(|feature| &feature.name))
            .categorical(categories.map(|feature| &feature.name));
        roles.positive = self.classes().map(|[_, positive]| positive.to_owned());
        roles
    }

    /// The tasks' names: those of the fit, sorted, and then those that were adapted to.
    pub fn tasks(&self) -> &[String] {
        &self.tasks
    }

    /// How many rows each of [`Model::tasks`] was fitted on.
    pub fn task_rows(&self) -> &[usize] {
        &self.rows
    }

    /// Where `name` is in [`Model::tasks`].
    pub fn task_index(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    /// Whether the model was fitted on a wide table, and so predicts every task for every row.
    pub fn is_wide(&self) -> bool {
        !self.encoding.columns.targets.is_empty()
    }

    /// A classifier's negative and positive class, as the training table spelled them.
    pub fn classes(&self) -> Option<[&str; 2]> {
        self.encoding.target.classes()
    }

    /// The class that a classifier's score stands for.
    pub fn class_of(&self, score: f64) -> Option<&str> {
        self.classes().map(|classes| classes[usize::from(score > 0.0)])
    }

    /// The representation and the heads, in standard units and in the order of [`Model::tasks`].
    pub fn learned(&self) -> &Learned {
        &self.learned
    }

    /// A labelled table as the solver would see it, and the name of each of its tasks.
    pub fn encode(&self, table: Table) -> Result<(mtrl_data::Tasks, Vec<String>), Error> {
        let notices = &mut Vec::new();
        let examples = self.encoding.examples(&table, &[], notices)?;
        let encoded = self.encoding.apply(table, examples, &self.settings, notices)?;
        Ok((encoded.tasks, encoded.names))
    }
}

impl Fitted {
    fn new(
        model: Result<Model, String>,
        report: FitReport,
        (tasks, rows): (usize, usize),
        mut notices: Vec<Notice>,
    ) -> Result<Self, Error> {
        let model =
            model.map_err(|why| Error::Data(format!("the fit gave no sound model: {why}")))?;
        if !report.converged {
            notices.push(Notice::NotConverged { iterations: report.iterations });
        }
        Ok(Self { model, report, tasks, rows, notices })
    }
}
