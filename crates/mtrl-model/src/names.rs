//! The choices that a user makes by name. Each parses, prints and is saved under one spelling.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

macro_rules! named {
    ($(#[$about:meta])* $kind:ident for $flag:literal {
        $($(#[$doc:meta])* $variant:ident = $name:literal,)+
    }) => {
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $kind {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)+
        }

        impl $kind {
            /// Every choice.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The name that flags and files use.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl FromStr for $kind {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self, crate::Error> {
                let wanted = text.trim().to_lowercase().replace('_', "-");
                Self::ALL.iter().copied().find(|choice| choice.name() == wanted).ok_or_else(|| {
                    let names = [$($name),+].join(", ");
                    Error::Setting(format!("--{} is `{text}`, but must be one of {names}", $flag))
                })
            }
        }
    };
}

named! {
    /// A family of models.
    #[derive(Default)]
    Family for "model" {
        /// A mixed model whose tasks vary around a mean, partly along shared directions.
        #[default]
        Hierarchical = "hierarchical",
        /// One linear model for each task, with nothing shared.
        Independent = "independent",
        /// One linear model for all tasks.
        Pooled = "pooled",
        /// A shared linear model plus a small offset for each task.
        SharedOffset = "shared-offset",
        /// Linear models under a trace-norm penalty.
        Trace = "trace",
        /// Linear models that select the same features.
        GroupLasso = "group-lasso",
        /// Bounded heads on a few shared atoms.
        Dictionary = "dictionary",
        /// Sparse heads on many shared atoms.
        SparseCoding = "sparse-coding",
        /// A dictionary whose atoms lie in a Gaussian kernel's space.
        Kernel = "kernel",
        /// Linear heads on a shared multilayer network.
        Network = "network",
        /// The mixed model with curves, boosted trees and kernel features, each as far as it helps.
        Auto = "auto",
    }
}

named! {
    /// A loss, which also says what kind of thing the target is.
    LossKind for "loss" {
        /// ½(s − y)².
        Squared = "squared",
        /// ln(1 + exp(−ys)), which gives probabilities.
        Logistic = "logistic",
        /// max(0, 1 − ys/margin).
        Hinge = "hinge",
        /// The hinge, capped at one.
        TruncatedHinge = "truncated-hinge",
        /// Counts whose variance is their mean.
        Poisson = "poisson",
        /// Counts that vary more than that.
        NegativeBinomial = "negative-binomial",
        /// Successes out of a number of trials, or their share.
        Binomial = "binomial",
        /// Successes that vary more than a binomial's.
        BetaBinomial = "beta-binomial",
        /// Ordered classes, such as ratings.
        Ordinal = "ordinal",
        /// Classes with no order.
        Multiclass = "multiclass",
        /// Numbers with outliers, by Student's t.
        Student = "student",
    }
}

named! {
    /// The set that a dictionary's atoms lie in.
    Constraint for "constraint" {
        /// The atoms' squared lengths add up to at most their number.
        Ball = "ball",
        /// The atoms are orthonormal.
        Orthonormal = "orthonormal",
    }
}

named! {
    /// The function applied to each atom's response.
    Activation for "activation" {
        /// None: a linear dictionary.
        Identity = "identity",
        /// max(0, z).
        Relu = "relu",
        /// The hyperbolic tangent.
        Tanh = "tanh",
    }
}

named! {
    /// How a dictionary is fitted.
    Solver for "solver" {
        /// Heads and atoms in turn.
        Alternating = "alternating",
        /// Projected gradient steps on both together.
        Projected = "projected",
    }
}

named! {
    /// What to do with a row whose task the model has never seen.
    #[derive(Default)]
    UnknownTask for "unknown-task" {
        /// Predict from what the tasks have in common, and count the row in a notice.
        #[default]
        Shared = "shared",
        /// Refuse it.
        Error = "error",
    }
}
