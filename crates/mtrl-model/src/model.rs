//! A fitted model, and what it takes for its parts to make one.

use mtrl_auto::Trend;
use mtrl_data::ColumnKind;
use mtrl_family::{LossKind, Support};
use mtrl_frame::{Bounds, Encoding, Feature, Notice, Roles, Target};
use mtrl_stated::{Stated, Study};
use mtrl_time::Timeline;
use mtrl_zeros::Pair;

use crate::body::engines::{Body, FitReport};
use crate::body::questions::Findings;
use crate::body::zeros::ZerosPart;
use crate::error::{Error, Unsuited};
use crate::settings::values::Settings;
use crate::task_names::TaskNames;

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
    /// What becomes of trends after the last time, if that was chosen.
    pub(crate) trend: Option<Trend>,
    /// Its effects, if it was chosen.
    pub(crate) findings: Findings,
    /// What a paper reports of it, if a formula stated it.
    pub(crate) study: Option<Study>,
    /// The model of extra zeros. `body` is then that of the other rows.
    pub(crate) zeros: Option<ZerosPart>,
    /// What forecasts the rows after each task's last time.
    pub(crate) timeline: Option<Timeline>,
}

/// A model's parts, before they are checked.
pub(crate) struct Parts {
    pub settings: Settings,
    pub report: FitReport,
    pub encoding: Encoding,
    pub tasks: Vec<String>,
    pub rows: Vec<usize>,
    pub body: Body,
    pub trend: Option<Trend>,
    pub findings: Findings,
    pub study: Option<Study>,
    pub zeros: Option<ZerosPart>,
    pub timeline: Option<Timeline>,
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
        let model = parts.assemble().map_err(Error::Unsound)?;
        if !report.converged {
            notices.push(Notice::NotConverged { iterations: report.iterations });
        }
        Ok(Self { model, report, tasks, rows, notices })
    }
}

impl Parts {
    /// Puts the parts together, or says why they do not make a model.
    pub fn assemble(self) -> Result<Model, &'static str> {
        if !self.encoding.is_sound() {
            return Err("its features or its target are repeated or inconsistent");
        }
        let target = &self.encoding.target;
        let suits = |loss| {
            target.suits(loss) && self.body.suits(&self.settings, loss, target.classes().len())
        };
        if self.body.n_inputs() != self.encoding.n_inputs()
            || self.body.mixed().is_some() != self.encoding.indexed
            || self.body.sparse_width() != self.encoding.sparse_width
            || !self.body.mixed().is_none_or(|model| Body::fits_levels_of(model, &self.encoding))
        {
            return Err("its features and weights do not correspond");
        }
        if !self.settings.loss.is_some_and(suits) {
            return Err("its loss does not suit its target or its heads");
        }
        if !self.report.objective.is_finite() {
            return Err("its objective is not finite");
        }
        if !self.findings.answers.iter().all(mtrl_mixed::Answers::is_sound) {
            return Err("its effects are out of range");
        }
        let fits_study = |study: &Study| {
            self.body.mixed().is_some_and(|model| study.suits(model.spec(), model.n_tasks()))
        };
        if self.study.is_some() != self.encoding.columns.formula.is_some()
            || !self.study.iter().all(fits_study)
        {
            return Err("its formula, its estimates and its terms do not correspond");
        }
        let fits_zeros = |own: &ZerosPart| {
            own.beside(&self.body).is_some_and(mtrl_zeros::Pair::is_sound)
                && Body::fits_levels_of(&own.model, &self.encoding)
                && own.findings.answers.iter().all(mtrl_mixed::Answers::is_sound)
                && own.study.is_some() == self.study.is_some()
                && own.study.iter().all(|study| study.suits(own.model.spec(), own.model.n_tasks()))
        };
        if self.zeros.is_some() != self.settings.zeros || !self.zeros.iter().all(fits_zeros) {
            return Err("its model of zeros does not fit the rest");
        }
        let fits_time = |own: &Timeline| {
            self.body.mixed().is_some()
                && !target.has_classes()
                && own.suits(self.encoding.features.len(), self.tasks.len())
        };
        if !self.timeline.iter().all(fits_time) {
            return Err("its process in time does not fit the rest");
        }
        let Self {
            settings,
            report,
            encoding,
            tasks,
            rows,
            body,
            trend,
            findings,
            study,
            zeros,
            timeline,
        } = self;
        let count = tasks.len();
        let tasks = TaskNames::new(tasks)
            .filter(|_| count > 0 && [rows.len(), body.n_tasks()] == [count; 2]);
        let tasks = tasks.ok_or("its task names, row counts and heads do not correspond")?;
        let mut columns: Vec<_> =
            encoding.columns.targets.iter().map(|name| tasks.exact(name)).collect();
        columns.sort_unstable();
        if !columns.is_empty() && !columns.into_iter().eq((0..count).map(Some)) {
            return Err("its target columns are not its tasks");
        }
        Ok(Model {
            settings,
            report,
            encoding,
            tasks,
            rows,
            body,
            trend,
            findings,
            study,
            zeros,
            timeline,
        })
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

    /// How a table's columns become the model's inputs.
    #[doc(hidden)]
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The columns that the features are made of, each with how a reader should read it.
    pub fn feature_columns(&self) -> Vec<(String, ColumnKind)> {
        self.encoding.wanted().into_iter().map(|own| (own.column, own.kind)).collect()
    }

    /// The number of columns, if it was fitted on [`SparseRows`](crate::SparseRows).
    pub fn sparse_width(&self) -> Option<usize> {
        self.encoding.sparse_width
    }

    /// An error that names `what` a model of sparse rows lacks, if it is one.
    pub(crate) fn check_dense(&self, what: &'static str) -> Result<(), Unsuited> {
        self.sparse_width().map_or(Ok(()), |_| Err(Unsuited::Sparse(what)))
    }

    /// Whether a formula stated it.
    pub fn is_stated(&self) -> bool {
        self.study.is_some()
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
            || self.classes().iter().any(|class| class == text)
    }

    /// Whether the model was fitted on a wide table, and so predicts every task for every row.
    pub fn is_wide(&self) -> bool {
        self.encoding.is_wide()
    }

    /// The values that its targets take.
    pub fn support(&self) -> Support {
        self.encoding.target.support(self.loss())
    }

    /// A classifier's classes as the training table spelled them, in the order of their probabilities. The
    /// positive one of two comes last.
    pub fn classes(&self) -> &[String] {
        self.encoding.target.classes()
    }

    /// The word that counts as a success, if the target is one of two and yet is no class.
    pub fn success(&self) -> Option<&str> {
        if let Target::Answers { words } = &self.encoding.target {
            words.last().map(String::as_str)
        } else {
            None
        }
    }

    /// The class that one of a classifier's [`Predictions::scores`](crate::Predictions::scores) stands for.
    pub fn class_of(&self, score: f64) -> Option<&str> {
        let index = if self.support() == Support::TwoClasses {
            usize::from(score > 0.0)
        } else {
            score as usize
        };
        self.classes().get(index).map(String::as_str)
    }

    /// How many probabilities come with a prediction: one for each of many classes, that of the positive
    /// class or of a success, or none.
    pub fn n_probabilities(&self) -> usize {
        match self.support() {
            Support::OrderedClasses | Support::Classes => self.classes().len(),
            support => {
                usize::from(support == Support::Successes || self.loss() == LossKind::Logistic)
            }
        }
    }

    /// The parts of a stated model.
    #[doc(hidden)]
    pub fn stated(&self) -> Option<Stated<'_>> {
        Some(Stated {
            study: self.study.as_ref()?,
            zeros: self.zeros.as_ref().and_then(|own| own.study.as_ref()),
            spec: self.body.mixed()?.spec(),
            encoding: &self.encoding,
        })
    }

    /// Whether the family is linear in its features, whatever this fit found.
    pub(crate) fn is_linear(&self) -> bool {
        self.settings.model.description().is_linear || self.sparse_width().is_some()
    }

    /// Whether predictions can come with intervals.
    pub fn has_intervals(&self) -> bool {
        self.body.mixed().is_some() && !self.encoding.target.has_classes()
    }

    /// Whether a row's weight narrows its interval.
    pub(crate) fn weighs_noise(&self) -> bool {
        self.body.mixed().is_some() && matches!(self.encoding.target, Target::Number(_))
    }

    /// The model of extra zeros as a classifier of its own, with its effects, its coefficients and its probabilities.
    pub fn zeros(&self) -> Option<Self> {
        let ZerosPart { model, findings, study } = self.zeros.clone()?;
        let mut encoding = self.encoding.clone();
        encoding.target =
            Target::Classes { classes: vec!["other".into(), "zero".into()], is_signed: true };
        encoding.bounds = Bounds::default();
        Some(Self {
            settings: Settings {
                loss: Some(LossKind::Logistic),
                zeros: false,
                hurdle: false,
                ..self.settings.clone()
            },
            report: self.report.clone(),
            encoding,
            tasks: self.tasks.clone(),
            rows: self.rows.clone(),
            body: Body::Mixed(model.into()),
            trend: None,
            findings,
            study,
            zeros: None,
            timeline: None,
        })
    }

    pub(crate) fn pair(&self) -> Option<Pair<'_>> {
        self.zeros.as_ref()?.beside(&self.body)
    }
}
