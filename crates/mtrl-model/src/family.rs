//! One exhaustive description of each family, loss and setting. A new one of any kind fails to
//! compile here until it is described, and the rest of the crate asks these descriptions.

use mtrl_mixed::Sharing;

use crate::names::{Family, LossKind};

/// A setting that only some families use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setting {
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
        }
    }
}

/// What a solver needs in order to take a loss.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    /// Only two derivatives, so every family takes it.
    Smooth,
    /// A way round a corner.
    Hinge,
    /// And round a loss that is not convex.
    TruncatedHinge,
    /// The mixed-model engine.
    Likelihood,
}

/// What a loss expects the target to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TargetKind {
    /// Any number, which may stand for one of two classes.
    Number,
    TwoClasses,
    Count,
    Successes,
    OrderedClasses,
    Classes,
}

impl LossKind {
    pub(crate) fn demand(self) -> Demand {
        match self {
            Self::Squared | Self::Logistic => Demand::Smooth,
            Self::Hinge => Demand::Hinge,
            Self::TruncatedHinge => Demand::TruncatedHinge,
            Self::Poisson
            | Self::NegativeBinomial
            | Self::Binomial
            | Self::BetaBinomial
            | Self::Ordinal
            | Self::Multiclass
            | Self::Student => Demand::Likelihood,
        }
    }

    pub(crate) fn target(self) -> TargetKind {
        match self {
            Self::Squared | Self::Student => TargetKind::Number,
            Self::Logistic | Self::Hinge | Self::TruncatedHinge => TargetKind::TwoClasses,
            Self::Poisson | Self::NegativeBinomial => TargetKind::Count,
            Self::Binomial | Self::BetaBinomial => TargetKind::Successes,
            Self::Ordinal => TargetKind::OrderedClasses,
            Self::Multiclass => TargetKind::Classes,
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
    pub hinges: &'static [Demand],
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
        const HINGE: &[Demand] = &[Demand::Hinge];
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
                settings: &[Rank, Slopes],
                is_linear: true,
                has_mean_direction: true,
            },
            Self::Auto => Description { is_linear: false, ..Self::Hierarchical.description() },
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
                &[Demand::Hinge, Demand::TruncatedHinge],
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
        let description = self.description();
        match loss.demand() {
            Demand::Smooth => true,
            Demand::Hinge | Demand::TruncatedHinge => description.hinges.contains(&loss.demand()),
            Demand::Likelihood => description.sharing.is_some(),
        }
    }

    /// Whether the first of [`Model::atoms`](crate::Model::atoms) is the tasks' mean.
    pub fn has_mean_direction(self) -> bool {
        self.description().has_mean_direction
    }

    pub(crate) fn takes(self, setting: Setting) -> bool {
        self.description().settings.contains(&setting)
    }

    /// Whether the family is a mixed model, whatever its loss.
    pub(crate) fn is_mixed(self) -> bool {
        self.description().engine == Engine::Mixed
    }

    /// Whether the family uses the setting that `flag` names, such as `head-norm`.
    #[doc(hidden)]
    pub fn uses(self, flag: &str) -> bool {
        let common = ["loss", "intercept", "standardize", "tolerance", "max-iterations", "seed"];
        common.contains(&flag) || self.description().settings.iter().any(|own| own.flag() == flag)
    }
}
