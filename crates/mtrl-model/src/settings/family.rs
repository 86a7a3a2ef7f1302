//! One exhaustive description of each family and setting. A new one of any kind fails to
//! compile here until it is described, and the rest of the crate asks these descriptions.

use mtrl_auto::Sharing;
use mtrl_family::LossKind;

use crate::names::Family;

/// A setting that only some families use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Setting {
    Rank,
    Penalty,
    SharedPenalty,
    HeadNorm,
    InterceptPenalty,
    Margin,
    Constraint,
    Activation,
    Solver,
    Layers,
    Bandwidth,
    Landmarks,
    Slopes,
    Method,
    Season,
    TaskPrior,
    Clusters,
    Neighbours,
}

impl Setting {
    /// Its flag, without the dashes.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Rank => "rank",
            Self::Penalty => "penalty",
            Self::SharedPenalty => "shared-penalty",
            Self::HeadNorm => "head-norm",
            Self::InterceptPenalty => "intercept-penalty",
            Self::Margin => "margin",
            Self::Constraint => "constraint",
            Self::Activation => "activation",
            Self::Solver => "solver",
            Self::Layers => "layers",
            Self::Bandwidth => "bandwidth",
            Self::Landmarks => "landmarks",
            Self::Slopes => "slopes",
            Self::Method => "method",
            Self::Season => "season",
            Self::TaskPrior => "task-prior",
            Self::Clusters => "clusters",
            Self::Neighbours => "neighbours",
        }
    }
}

/// Which crate fits a family.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Engine {
    /// `mtrl-mixed`, which learns from the marginal likelihood.
    Mixed,
    /// `mtrl-opt`, with settings that are tuned on this many folds.
    Penalised { folds: usize },
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Description {
    pub engine: Engine,
    /// The hinges that it takes.
    pub hinges: &'static [LossKind],
    /// What it is in the mixed-model engine, if it has a counterpart there. It then takes the losses
    /// that only that engine has.
    pub sharing: Option<Sharing>,
    pub settings: &'static [Setting],
    /// Whether the first of its shared directions is the tasks' mean.
    pub has_mean_direction: bool,
    /// Whether the mixed-model engine, if it is used, keeps to straight lines.
    pub is_linear: bool,
}

impl Family {
    pub(crate) fn description(self) -> Description {
        use Setting::*;
        const HINGE: &[LossKind] = &[LossKind::Hinge];
        let penalised = |hinges, settings| Description {
            engine: Engine::Penalised { folds: 5 },
            hinges,
            sharing: None,
            settings,
            has_mean_direction: false,
            is_linear: true,
        };
        let slow = Engine::Penalised { folds: 3 };
        match self {
            Self::Hierarchical => Description {
                engine: Engine::Mixed,
                hinges: &[],
                sharing: Some(Sharing::Partial),
                settings: &[Rank, Slopes, Method, TaskPrior, Clusters, Neighbours],
                is_linear: true,
                has_mean_direction: true,
            },
            Self::Auto => Description {
                is_linear: false,
                settings: &[Rank, Slopes, Season, TaskPrior, Clusters, Neighbours],
                ..Self::Hierarchical.description()
            },
            Self::Independent => Description {
                sharing: Some(Sharing::None),
                ..penalised(HINGE, &[Penalty, HeadNorm, InterceptPenalty, Margin])
            },
            Self::Pooled => Description {
                sharing: Some(Sharing::Complete),
                ..penalised(HINGE, &[Penalty, Margin])
            },
            Self::SharedOffset => Description {
                has_mean_direction: true,
                ..penalised(HINGE, &[Penalty, SharedPenalty, InterceptPenalty, Margin])
            },
            Self::Trace | Self::GroupLasso => penalised(&[], &[Penalty, InterceptPenalty]),
            Self::Dictionary => penalised(
                &[LossKind::Hinge, LossKind::TruncatedHinge],
                &[Rank, HeadNorm, InterceptPenalty, Margin, Constraint, Activation, Solver],
            ),
            Self::SparseCoding => penalised(HINGE, &[Rank, HeadNorm, InterceptPenalty, Margin]),
            Self::Kernel => Description {
                engine: slow,
                ..penalised(
                    HINGE,
                    &[Rank, HeadNorm, InterceptPenalty, Margin, Bandwidth, Landmarks],
                )
            },
            Self::Network => Description {
                engine: slow,
                ..penalised(&[], &[Rank, Penalty, InterceptPenalty, Layers])
            },
        }
    }

    /// Whether the family can be fitted with `loss`.
    pub fn supports(self, loss: LossKind) -> bool {
        match loss {
            LossKind::Hinge | LossKind::TruncatedHinge => self.description().hinges.contains(&loss),
            _ => !loss.needs_mixed_model() || self.has_mixed_form(),
        }
    }

    /// Whether it is a mixed model, or has a counterpart among those.
    pub fn has_mixed_form(self) -> bool {
        self.description().sharing.is_some()
    }

    /// Whether the first of [`Model::atoms`](crate::Model::atoms) is the tasks' mean.
    pub fn has_mean_direction(self) -> bool {
        self.description().has_mean_direction
    }

    /// Whether it uses `setting`.
    #[doc(hidden)]
    pub fn takes(self, setting: Setting) -> bool {
        self.description().settings.contains(&setting)
    }

    /// Whether the family is a mixed model, whatever its loss.
    pub(crate) fn is_mixed(self) -> bool {
        self.description().engine == Engine::Mixed
    }
}
