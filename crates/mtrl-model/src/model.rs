//! A fitted model, and what it takes for its parts to make one.

use mtrl_data::{ColumnKind, Table, Tasks};
use mtrl_opt::{Learned, Source};

use crate::body::{Body, FitReport};
use crate::encode::{Encoding, Feature};
use crate::task_names::TaskNames;
use crate::{Error, LossKind, Notice, Roles, Settings};

/// A shared representation, a head for each named task, and the encoding of the columns that they
/// were fitted on. It holds no training rows, except for a kernel's landmarks.
#[derive(Debug, Clone)]
pub struct Model {
    pub(crate) settings: Settings,
    pub(crate) report: FitReport,
    pub(crate) encoding: Encoding,
    pub(crate) tasks: TaskNames,
    /// How many rows each task was fitted on.
    pub(crate) rows: Vec<usize>,
    pub(crate) body: Body,
}

/// A model's parts, before they are checked.
pub(crate) struct Parts {
    pub settings: Settings,
    pub report: FitReport,
    pub encoding: Encoding,
    pub tasks: Vec<String>,
    pub rows: Vec<usize>,
    pub body: Body,
}

/// The result of fitting, adapting or updating.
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

impl Fitted {
    pub(crate) fn new(
        parts: Parts,
        report: FitReport,
        (tasks, rows): (usize, usize),
        mut notices: Vec<Notice>,
    ) -> Result<Self, Error> {
        let model = parts
            .assemble()
            .map_err(|why| Error::Data(format!("the fit gave no sound model: {why}")))?;
        if !report.converged {
            notices.push(Notice::NotConverged { iterations: report.iterations });
        }
        Ok(Self { model, report, tasks, rows, notices })
    }
}

impl Parts {
    /// Puts the parts together, or says why they do not make a model.
    pub fn assemble(self) -> Result<Model, String> {
        self.encoding.check()?;
        if self.body.n_inputs() != self.encoding.n_inputs()
            || self.body.as_mixed().is_some() != self.encoding.indexed
        {
            return Err("its features and weights do not correspond".into());
        }
        if !self.loss_suits() {
            return Err("its loss does not suit its target or its heads".into());
        }
        if !self.report.objective.is_finite() {
            return Err("its objective is not finite".into());
        }
        let Self { settings, report, encoding, tasks, rows, body } = self;
        let count = tasks.len();
        let tasks = TaskNames::new(tasks)
            .filter(|_| count > 0 && [rows.len(), body.n_tasks()] == [count; 2]);
        let tasks = tasks.ok_or("its task names, row counts and heads do not correspond")?;
        let mut columns: Vec<_> =
            encoding.columns.targets.iter().map(|name| tasks.exact(name)).collect();
        columns.sort_unstable();
        if !columns.is_empty() && !columns.into_iter().eq((0..count).map(Some)) {
            return Err("its target columns are not its tasks".into());
        }
        Ok(Model { settings, report, encoding, tasks, rows, body })
    }

    fn loss_suits(&self) -> bool {
        let target = &self.encoding.target;
        let Some(loss) = self.settings.loss.filter(|loss| target.suits(*loss)) else {
            return false;
        };
        match &self.body {
            Body::Heads(learned) => {
                learned.check().is_ok()
                    && !learned.is_mixed()
                    && self.settings.solver_loss(loss) == Some(learned.loss())
            }
            Body::Mixed(model, _) => target.likelihood(loss).is_some_and(|wanted| {
                let own = model.likelihood();
                let wider =
                    wanted.overdispersed().filter(|_| !self.settings.model.description().is_linear);
                let mut allowed = wider.iter().chain([&wanted]).map(std::mem::discriminant);
                allowed.any(|kind| kind == std::mem::discriminant(own))
                    && own.classes().unwrap_or(0) == target.many_classes().len()
            }),
        }
    }
}

impl Model {
    /// The settings of the fit, with the chosen values filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The loss that was minimised.
    pub fn loss(&self) -> LossKind {
        self.settings.loss.unwrap_or(LossKind::Squared)
    }

    /// The training table's roles, with every feature, category and class spelled out. A fit with
    /// these and [`Model::loss`] reads any of that table's rows in the same way.
    pub fn roles(&self) -> Roles {
        self.encoding.roles()
    }

    /// The columns that the features are made of, each with how a reader should read it.
    pub fn feature_columns(&self) -> Vec<(String, ColumnKind)> {
        self.encoding
            .sources()
            .iter()
            .map(|source| (source.column.to_owned(), source.kind))
            .collect()
    }

    /// The tasks' names: those of the fit, sorted, and then those that were adapted to.
    pub fn tasks(&self) -> &[String] {
        &self.tasks.names
    }

    /// How many rows each of [`Model::tasks`] was fitted on.
    pub fn task_rows(&self) -> &[usize] {
        &self.rows
    }

    /// Where `name` is in [`Model::tasks`]. If it is not there, it may stand for the only task that is
    /// spelled another way, as `1.0` does for `1`.
    pub fn task_index(&self, name: &str) -> Option<usize> {
        self.tasks.find(name)
    }

    /// Whether `text` is the very name of a task, a level or a class.
    #[doc(hidden)]
    pub fn has_name(&self, text: &str) -> bool {
        let is_level = |feature: &Feature| {
            feature.levels.binary_search_by(|own| own.as_str().cmp(text)).is_ok()
        };
        self.tasks.exact(text).is_some()
            || self.encoding.features.iter().any(is_level)
            || self.class_names().contains(&text)
    }

    /// Whether the model was fitted on a wide table, and so predicts every task for every row.
    pub fn is_wide(&self) -> bool {
        self.encoding.is_wide()
    }

    /// The negative and the positive class of a two-class model, as the training table spelled them.
    /// An ordinal or multiclass model has none: see [`Model::class_names`].
    pub fn classes(&self) -> Option<[&str; 2]> {
        self.encoding.target.classes()
    }

    /// The classes of any kind of classifier, in the order of their probabilities.
    pub fn class_names(&self) -> Vec<&str> {
        let many = self.encoding.target.many_classes().iter().map(String::as_str);
        self.classes().into_iter().flatten().chain(many).collect()
    }

    /// The class that one of a classifier's [`Predictions::scores`](crate::Predictions::scores)
    /// stands for.
    pub fn class_of(&self, score: f64) -> Option<&str> {
        let of_many =
            || self.encoding.target.many_classes().get(score as usize).map(String::as_str);
        self.classes().map(|classes| classes[usize::from(score > 0.0)]).or_else(of_many)
    }

    /// The representation and the heads, in standard units and in the order of [`Model::tasks`].
    ///
    /// For a mixed model this is a view, which is made on the first call and has a weight for every
    /// task and level. It agrees with the model on complete rows of numbers or two classes. With any
    /// other loss its scores are on the link's scale, for the first class if each has a score, and
    /// its loss reads as squared. It leaves out whatever is not linear.
    pub fn learned(&self) -> &Learned {
        match &self.body {
            Body::Heads(learned) => learned,
            Body::Mixed(model, view) => view.get_or_init(|| {
                let source = |feature: &Feature| match feature.is_category() {
                    true => Source::Category {
                        centres: feature.scales.iter().map(|own| own.center).collect(),
                        scales: feature.scales.iter().map(|own| own.scale).collect(),
                    },
                    false => Source::Number,
                };
                let sources = self.encoding.features.iter().map(source);
                let sources =
                    sources.chain(self.encoding.has_size().then_some(Source::Absent)).collect();
                let intercept_penalty = self.settings.intercept.then_some(1.0);
                Learned::of_mixed((**model).clone(), sources, intercept_penalty, true).into()
            }),
        }
    }

    /// A labelled table as [`Model::learned`] takes it, and the name of each of its tasks.
    pub fn encode(&self, table: Table) -> Result<(Tasks, Vec<String>), Error> {
        let (encoding, notices) =
            (Encoding { indexed: false, ..self.encoding.clone() }, &mut Vec::new());
        let examples = encoding.examples(&table, &[], notices)?;
        let encoded = encoding.apply(table, examples, &self.settings, notices)?;
        Ok((encoded.tasks, encoded.names))
    }
}
