//! The families, one a file. A new one implements [`Distribution`], and has a line in the list below.

use serde::{Deserialize, Serialize};

use crate::distribution::{Distribution, Support};

macro_rules! families {
    ($($(#[$doc:meta])* $kind:ident = $name:literal in $file:ident::$family:ident,)+) => {
        $(mod $file; pub use $file::$family;)+

        /// A family with its own parameters. It dereferences to its [`Distribution`].
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Likelihood {
            $($(#[$doc])* $family($family),)+
        }

        impl Likelihood {
            /// The loss that it is the likelihood of.
            pub fn kind(&self) -> LossKind {
                match self {
                    $(Self::$family(_) => LossKind::$kind,)+
                }
            }
        }

        impl std::ops::Deref for Likelihood {
            type Target = dyn Distribution;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$family(own) => own,)+
                }
            }
        }

        impl std::ops::DerefMut for Likelihood {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self {
                    $(Self::$family(own) => own,)+
                }
            }
        }

        mtrl_data::named! {
            /// A loss, which also says what kind of thing the target is.
            LossKind for "loss" {
                $($(#[$doc])* $kind = $name,)+
                /// max(0, 1 − ys/margin).
                Hinge = "hinge",
                /// The hinge, capped at one.
                TruncatedHinge = "truncated-hinge",
            }
        }

        impl LossKind {
            /// Its likelihood, with parameters that are still to be learned. The hinges have none.
            pub fn likelihood(self) -> Option<Likelihood> {
                match self {
                    $(Self::$kind => Some(Likelihood::$family($family::default())),)+
                    Self::Hinge | Self::TruncatedHinge => None,
                }
            }
        }
    };
}

families! {
    /// Numbers with normal noise: ½(s − y)².
    Squared = "squared" in gaussian::Gaussian,
    /// Two classes, with probabilities: ln(1 + exp(−ys)).
    Logistic = "logistic" in logistic::Logistic,
    /// Counts whose variance is their mean.
    Poisson = "poisson" in poisson::Poisson,
    /// Counts that vary more than that.
    NegativeBinomial = "negative-binomial" in negative_binomial::NegativeBinomial,
    /// Successes out of a number of trials, or their share.
    Binomial = "binomial" in binomial::Binomial,
    /// Successes that vary more than a binomial's.
    BetaBinomial = "beta-binomial" in beta_binomial::BetaBinomial,
    /// Ordered classes, such as ratings.
    Ordinal = "ordinal" in ordinal::Ordinal,
    /// Classes with no order.
    Multiclass = "multiclass" in multiclass::Multiclass,
    /// Numbers with outliers, by Student's t.
    Student = "student" in student::Student,
}

impl LossKind {
    /// The values that its targets can take.
    pub fn support(self) -> Support {
        self.likelihood().map_or(Support::TwoClasses, |likelihood| likelihood.support())
    }

    /// Whether only a mixed model takes it. The others are also the losses of penalised risks.
    pub fn needs_mixed_model(self) -> bool {
        !matches!(self, Self::Squared | Self::Logistic | Self::Hinge | Self::TruncatedHinge)
    }

    /// The loss that learns how much rows vary, if this one takes that as known.
    pub fn overdispersed(self) -> Option<Self> {
        match self {
            Self::Poisson => Some(Self::NegativeBinomial),
            Self::Binomial => Some(Self::BetaBinomial),
            _ => None,
        }
    }
}

impl Likelihood {
    /// The factor by which averaging over a score with this `variance` flattens a logistic curve (Zeger, Liang and Albert,
    /// 1988). It flattens no line and no exponential.
    pub fn attenuation(&self, variance: f64) -> f64 {
        match self.support() {
            Support::Number | Support::Count => 1.0,
            _ => (1.0 + 0.346 * variance).sqrt().recip(),
        }
    }

    /// The likelihood whose score gives the mean of these targets over tasks that differ by this `variance`. Fitting it
    /// gives that mean however the targets are spread around it.
    pub fn marginal(&self, variance: f64) -> Self {
        match (self, self.support()) {
            (_, Support::Number) => Self::Gaussian(Gaussian { variance: 1.0 }),
            (_, Support::Count) => Self::Poisson(Poisson::default()),
            (_, Support::Successes) => Self::Binomial(Binomial::default()),
            (Self::Ordinal(own), _) => Self::Ordinal(Ordinal {
                cuts: own.cuts.iter().map(|cut| cut * self.attenuation(variance)).collect(),
            }),
            _ => self.clone(),
        }
    }
}
