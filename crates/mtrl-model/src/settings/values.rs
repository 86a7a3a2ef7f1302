//! What to fit: the model and its settings, under the names of `mtrl fit`'s flags.

use mtrl_exact::Method;
use mtrl_family::{LossKind, Support, Zeros};
use mtrl_frame::Roles;
use mtrl_opt::Loss;
use serde::{Deserialize, Serialize};

use crate::error::{Error, SettingError};
use crate::limits::{MAX_CLUSTERS, MAX_LAYERS, MAX_RANK};
use crate::names::{Activation, Constraint, Family, Solver, TaskPrior};
use crate::settings::family::Setting;
use crate::settings::neighbours::Neighbours;

/// The model to fit. Whatever is left as `None` gets a default or is chosen by cross-validation
/// on the training rows. Penalties and norms are in standardised units.
///
/// ```
/// use mtrl_model::{Family, Settings};
///
/// assert!(Settings::new(Family::Dictionary).rank(3).head_norm(2.0).validate().is_ok());
/// assert!(Settings::new(Family::Pooled).rank(3).validate().is_err());
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The family; `hierarchical` by default.
    pub model: Family,
    /// The loss; by default what the [`Roles`](crate::Roles) imply, logistic for a target with two
    /// values, multiclass for other text, and squared otherwise. For numbers, `auto` chooses its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<LossKind>,
    /// Whether extra zeros have a model of their own: inflation for counts, and a hurdle for amounts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub zeros: bool,
    /// Whether that is a hurdle for counts too. It implies `zeros`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hurdle: bool,
    /// The number of shared atoms, K: at least 1, or 0 for `hierarchical`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<usize>,
    /// The penalty λ, above 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub penalty: Option<f64>,
    /// The penalty λ₀ on `shared-offset`'s shared part, at least 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_penalty: Option<f64>,
    /// The bound B on each head's norm, above 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head_norm: Option<f64>,
    /// The penalty ρ that draws the tasks' intercepts to their mean, above 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intercept_penalty: Option<f64>,
    /// The margin of the hinge losses, above 0; 1 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
    /// The set that a dictionary's atoms lie in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<Constraint>,
    /// A dictionary's activation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activation: Option<Activation>,
    /// A dictionary's solver.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solver: Option<Solver>,
    /// The widths of a network's hidden layers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layers: Option<Vec<usize>>,
    /// The Gaussian kernel's bandwidth, above 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<f64>,
    /// How many training rows the kernel model keeps as landmarks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landmarks: Option<usize>,
    /// The features whose effects may differ between tasks; by default all that vary within tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slopes: Option<Vec<String>>,
    /// What a formula is fitted by: by default REML for the squared loss, and ML for the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// The steps that a season takes, where the dates do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub season: Option<f64>,
    /// How the tasks' heads are spread. By default that is normal, or the choice of `auto`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_prior: Option<TaskPrior>,
    /// The number of clusters, which implies a mixture. By default the evidence decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clusters: Option<usize>,
    /// The tasks that are drawn together, as far as held-out rows support that. A model's own settings leave them out.
    #[serde(skip)]
    pub neighbours: Option<Neighbours>,
    /// Whether each task has an intercept; true by default.
    pub intercept: bool,
    /// Whether features and regression targets are standardised; true by default.
    pub standardize: bool,
    /// The solver's stopping tolerance, between 0 and 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The most iterations that the solver may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_iterations: Option<usize>,
    /// The seed of folds and random starts; 0 by default.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(Family::default())
    }
}

macro_rules! setters {
    ($($field:ident: $kind:ty,)+) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        pub fn $field(mut self, $field: $kind) -> Self {
            self.$field = $field.into();
            self
        }
    )+};
}

impl Settings {
    /// `model`, with everything else left to be chosen.
    pub fn new(model: Family) -> Self {
        Self {
            model,
            loss: None,
            zeros: false,
            hurdle: false,
            rank: None,
            penalty: None,
            shared_penalty: None,
            head_norm: None,
            intercept_penalty: None,
            margin: None,
            constraint: None,
            activation: None,
            solver: None,
            layers: None,
            bandwidth: None,
            landmarks: None,
            slopes: None,
            method: None,
            season: None,
            task_prior: None,
            clusters: None,
            neighbours: None,
            intercept: true,
            standardize: true,
            tolerance: None,
            max_iterations: None,
            seed: 0,
        }
    }

    setters! {
        model: Family,
        loss: LossKind,
        zeros: bool,
        hurdle: bool,
        rank: usize,
        penalty: f64,
        shared_penalty: f64,
        head_norm: f64,
        intercept_penalty: f64,
        margin: f64,
        constraint: Constraint,
        activation: Activation,
        solver: Solver,
        layers: Vec<usize>,
        bandwidth: f64,
        landmarks: usize,
        method: Method,
        season: f64,
        task_prior: TaskPrior,
        clusters: usize,
        neighbours: Neighbours,
        intercept: bool,
        standardize: bool,
        tolerance: f64,
        max_iterations: usize,
        seed: u64,
    }

    /// Sets [`slopes`](#structfield.slopes). With no names, or just `none`, only the intercepts differ.
    pub fn slopes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.slopes = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Each setting that only some families use, if it is given. Those that `keep` turns down are
    /// taken away.
    #[doc(hidden)]
    pub fn sift(&mut self, keep: impl Fn(Setting) -> bool) -> Vec<Setting> {
        // Every field is named, so that a new one must be sorted here.
        let Self {
            model: _,
            loss: _,
            zeros: _,
            hurdle: _,
            intercept: _,
            standardize: _,
            tolerance: _,
            max_iterations: _,
            seed: _,
            rank,
            penalty,
            shared_penalty,
            head_norm,
            intercept_penalty,
            margin,
            constraint,
            activation,
            solver,
            layers,
            bandwidth,
            landmarks,
            slopes,
            method,
            season,
            task_prior,
            clusters,
            neighbours,
        } = self;
        fn sift<T>(
            value: &mut Option<T>,
            setting: Setting,
            keep: impl Fn(Setting) -> bool,
        ) -> Option<Setting> {
            value.take_if(|_| !keep(setting));
            value.as_ref().map(|_| setting)
        }
        let given = [
            sift(rank, Setting::Rank, &keep),
            sift(penalty, Setting::Penalty, &keep),
            sift(shared_penalty, Setting::SharedPenalty, &keep),
            sift(head_norm, Setting::HeadNorm, &keep),
            sift(intercept_penalty, Setting::InterceptPenalty, &keep),
            sift(margin, Setting::Margin, &keep),
            sift(constraint, Setting::Constraint, &keep),
            sift(activation, Setting::Activation, &keep),
            sift(solver, Setting::Solver, &keep),
            sift(layers, Setting::Layers, &keep),
            sift(bandwidth, Setting::Bandwidth, &keep),
            sift(landmarks, Setting::Landmarks, &keep),
            sift(slopes, Setting::Slopes, &keep),
            sift(method, Setting::Method, &keep),
            sift(season, Setting::Season, &keep),
            sift(task_prior, Setting::TaskPrior, &keep),
            sift(clusters, Setting::Clusters, &keep),
            sift(neighbours, Setting::Neighbours, &keep),
        ];
        given.into_iter().flatten().collect()
    }

    /// Checks everything that can be checked without data. Any error is an [`Error::Setting`].
    pub fn validate(&self) -> Result<(), Error> {
        self.check_use()?;
        Ok(self.check_ranges()?)
    }

    /// The same, with all that `roles` say of the model. Returns the settings with any loss that those imply.
    pub fn validate_with(&self, roles: &Roles) -> Result<Self, Error> {
        roles.validate()?;
        let zeros = self.has_zeros() || roles.zeros_formula.is_some();
        let settings = Self { loss: roles.loss(self.loss)?, zeros, ..self.clone() };
        settings.validate()?;
        let conflict = match &roles.formula {
            None if self.method.is_some() => "--method needs --formula",
            None if self.season.is_some() && roles.time.is_none() => "--season needs --time",
            None => return Ok(settings),
            Some(_) if self.model != Family::Hierarchical => {
                "--formula states the model, so --model has no use with it"
            }
            Some(_) if self.rank.is_some() || self.slopes.is_some() || !self.intercept => {
                "--rank, --slopes and --no-intercept have no use with --formula; write rr(x + z | g, d = 2), (x | g) or 0 + x in it"
            }
            Some(_) if self.relates_tasks() => {
                "a formula's random effects are normal, so --task-prior, --clusters and --neighbours have no use with it"
            }
            Some(_) if self.tolerance.is_some() => {
                "--tolerance has no use with --formula, which is fitted to a fixed accuracy"
            }
            Some(_) => return Ok(settings),
        };
        Err(SettingError::Conflict(conflict).into())
    }

    fn check_use(&self) -> Result<(), SettingError> {
        let model = self.model;
        if let Some(loss) = self.loss.filter(|loss| !model.supports(*loss)) {
            return Err(SettingError::Loss {
                model,
                loss,
                others: families(|family| family.supports(loss)),
            });
        }
        let given = self.clone().sift(|_| true);
        if let Some(setting) = given.iter().find(|setting| !model.takes(**setting)) {
            let others = families(|family| family.takes(*setting));
            return Err(SettingError::Unused { model, flag: setting.flag(), others });
        }
        let learned = self.loss.filter(|loss| loss.needs_mixed_model() && !model.is_mixed());
        if let Some((loss, setting)) = learned.zip(given.first()) {
            return Err(SettingError::Learned { model, flag: setting.flag(), loss });
        }
        let is_hinge = matches!(self.loss, Some(LossKind::Hinge | LossKind::TruncatedHinge));
        let conflict = if self.has_zeros()
            && !(model.has_mixed_form()
                && self.loss.is_none_or(|loss| loss.support().has_log_link()))
        {
            "--zeros and --hurdle need a mixed model of counts or amounts, such as --loss negative-binomial or gamma"
        } else if self.clusters.is_some()
            && self.task_prior.is_some_and(|own| own != TaskPrior::Mixture)
        {
            "--clusters needs --task-prior mixture, or none"
        } else if self.neighbours.is_some()
            && self.prior().is_some_and(|own| own != TaskPrior::Normal)
        {
            "--neighbours is a prior of its own, so it does not go with outliers or clusters"
        } else if self.penalty.is_some() && self.head_norm.is_some() {
            "--penalty and --head-norm are alternatives; give one of them"
        } else if self.intercept_penalty.is_some() && !self.intercept {
            "--intercept-penalty has no use with --no-intercept"
        } else if self.loss == Some(LossKind::Ordinal) && !self.intercept {
            "--loss ordinal cannot do without an intercept, since its cut points are such"
        } else if self.margin.is_some() && !is_hinge {
            "--margin needs --loss hinge or --loss truncated-hinge"
        } else {
            return Ok(());
        };
        Err(SettingError::Conflict(conflict))
    }

    fn check_ranges(&self) -> Result<(), SettingError> {
        let positive = [
            ("penalty", self.penalty),
            ("head-norm", self.head_norm),
            ("intercept-penalty", self.intercept_penalty),
            ("margin", self.margin),
            ("bandwidth", self.bandwidth),
        ];
        for (flag, value) in positive {
            check(flag, value, |x| x > 0.0 && x.is_finite(), "a finite number above 0")?;
        }
        let not_negative = |x: f64| x >= 0.0 && x.is_finite();
        check("shared-penalty", self.shared_penalty, not_negative, "a finite number, 0 or more")?;
        check("season", self.season, |x| (2.0..=1e6).contains(&x), "from 2 to a million steps")?;
        check("tolerance", self.tolerance, |x| x > 0.0 && x < 1.0, "above 0 and below 1")?;
        check("max-iterations", self.max_iterations, |n| n > 0, "at least 1")?;
        let between = |flag, value, least: usize, most: usize| {
            check(flag, value, |n| (least..=most).contains(&n), &format!("from {least} to {most}"))
        };
        between("rank", self.rank, usize::from(!self.model.is_mixed()), MAX_RANK)?;
        between("clusters", self.clusters, 1, MAX_CLUSTERS)?;
        // The most landmarks are a limit on those that are drawn, which depends on the table.
        check("landmarks", self.landmarks, |n| n > 0, "at least 1")?;
        if let Some(layers) = &self.layers {
            if !(1..=MAX_LAYERS).contains(&layers.len()) {
                return Err(SettingError::Layers(layers.len()));
            }
            layers.iter().try_for_each(|width| between("layers", Some(*width), 1, MAX_RANK))?;
        }
        Ok(())
    }

    /// The prior that is asked for.
    pub(crate) fn prior(&self) -> Option<TaskPrior> {
        self.task_prior.or(self.clusters.map(|_| TaskPrior::Mixture))
    }

    /// Whether more is asked of the heads than to be normal.
    pub(crate) fn relates_tasks(&self) -> bool {
        self.neighbours.is_some() || self.prior().is_some_and(|own| own != TaskPrior::Normal)
    }

    fn has_zeros(&self) -> bool {
        self.zeros || self.hurdle
    }

    /// How any model of extra zeros shares them with a family that has this `support`.
    pub(crate) fn zeros_beside(&self, support: Support) -> Zeros {
        if self.hurdle || support == Support::Amount { Zeros::Hurdle } else { Zeros::Inflation }
    }

    /// The loss as `mtrl-opt` has it, with this margin, unless only a mixed model takes it.
    pub(crate) fn solver_loss(&self, kind: LossKind) -> Option<Loss> {
        let margin = self.margin.unwrap_or(1.0);
        match kind {
            LossKind::Squared => Some(Loss::Squared),
            LossKind::Logistic => Some(Loss::Logistic),
            LossKind::Hinge => Some(Loss::Hinge { margin }),
            LossKind::TruncatedHinge => Some(Loss::TruncatedHinge { margin }),
            _ => None,
        }
    }

    /// How a table is encoded for these settings.
    #[doc(hidden)]
    pub fn encoding_options(&self) -> mtrl_frame::Options {
        mtrl_frame::Options {
            loss: self.loss,
            has_zeros: self.has_zeros(),
            takes_many_classes: self.model.supports(LossKind::Multiclass),
            indexed: self.model.is_mixed(),
            time_is_feature: !self.model.description().is_linear,
            standardize: self.standardize,
            intercept: self.intercept,
        }
    }
}

fn check<T: Copy + std::fmt::Display>(
    flag: &'static str,
    value: Option<T>,
    holds: impl Fn(T) -> bool,
    allowed: &str,
) -> Result<(), SettingError> {
    match value.filter(|value| !holds(*value)) {
        Some(value) => {
            Err(SettingError::Range { flag, value: value.to_string(), allowed: allowed.into() })
        }
        None => Ok(()),
    }
}

fn families(holds: impl Fn(Family) -> bool) -> Vec<&'static str> {
    Family::ALL.iter().filter(|family| holds(**family)).map(|family| family.name()).collect()
}
