//! The families, one a file. A new one implements [`Distribution`], and has a line in the list below.

mod beside_zeros;
mod beta;
mod beta_binomial;
mod binomial;
mod gamma;
mod gaussian;
mod log_normal;
mod logistic;
mod multiclass;
mod negative_binomial;
mod ordinal;
mod other_links;
mod poisson;
mod student;
mod tweedie;
mod with_zeros;

pub use beside_zeros::{BesideZeros, Zeros};
use serde::{Deserialize, Serialize};
pub use with_zeros::WithZeros;

use crate::distribution::{Distribution, Support};

macro_rules! families {
    ($($(#[$doc:meta])* $kind:ident = $name:literal in $file:ident::$family:ident,)+) => {
        $(pub use $file::$family;)+

        /// A family with its own parameters. It dereferences to its [`Distribution`].
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Likelihood {
            $($(#[$doc])* $family($family),)+
            /// One of those, for the rows that a model of extra zeros leaves to it.
            BesideZeros(BesideZeros),
            /// One of those and its extra zeros together, with a score for each. Only a fit has it.
            #[serde(skip)]
            WithZeros(WithZeros),
        }

        impl Likelihood {
            /// The loss that it is the likelihood of.
            pub fn kind(&self) -> LossKind {
                match self {
                    $(Self::$family(_) => LossKind::$kind,)+
                    Self::BesideZeros(own) => own.base.kind(),
                    Self::WithZeros(own) => own.others.kind(),
                }
            }
        }

        impl std::ops::Deref for Likelihood {
            type Target = dyn Distribution;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$family(own) => own,)+
                    Self::BesideZeros(own) => own,
                    Self::WithZeros(own) => own,
                }
            }
        }

        impl std::ops::DerefMut for Likelihood {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self {
                    $(Self::$family(own) => own,)+
                    Self::BesideZeros(own) => own,
                    Self::WithZeros(own) => own,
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
    /// Positive amounts whose spread grows with their mean.
    Gamma = "gamma" in gamma::Gamma,
    /// Positive amounts whose logarithm is normal.
    Lognormal = "lognormal" in log_normal::LogNormal,
    /// Amounts with exact zeros.
    Tweedie = "tweedie" in tweedie::Tweedie,
    /// Shares from 0 to 1.
    Beta = "beta" in beta::Beta,
    /// Successes under the probit link.
    Probit = "probit" in other_links::Probit,
    /// Successes under the complementary log-log link.
    Cloglog = "cloglog" in other_links::Cloglog,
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

    /// Whether its score gives a probability, and yet is no log odds.
    pub fn has_other_link(self) -> bool {
        matches!(self, Self::Probit | Self::Cloglog)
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
    /// Itself for the rows that a model of extra `zeros` leaves to it.
    pub fn beside(self, zeros: Zeros) -> Self {
        if self.admits(crate::Observation { target: 0.0, weight: 1.0, size: 1.0 }) {
            return Self::BesideZeros(BesideZeros { base: self.into(), zeros });
        }
        self
    }

    /// How it shares the zeros with another model, if it has one beside it. A family that has no zeros leaves them all.
    pub fn zeros(&self) -> Zeros {
        if let Self::BesideZeros(own) = self { own.zeros } else { Zeros::Hurdle }
    }

    /// Whether its zeros are cut off, so that its mean is above the exponential of the score.
    pub fn is_truncated(&self) -> bool {
        matches!(self, Self::BesideZeros(BesideZeros { zeros: Zeros::Hurdle, .. }))
    }

    /// The factor by which averaging over a score with this `variance` flattens a logistic curve (Zeger, Liang and Albert,
    /// 1988). It flattens no line and no exponential.
    pub fn attenuation(&self, variance: f64) -> f64 {
        match self.support() {
            Support::Number | Support::Count | Support::Amount => 1.0,
            _ if self.kind().has_other_link() => {
                (1.0 + variance / self.latent_variance(0.0)).sqrt().recip()
            }
            _ => (1.0 + 0.346 * variance).sqrt().recip(),
        }
    }

    /// The likelihood whose score gives the mean of these targets over tasks that differ by this `variance`. Fitting it
    /// gives that mean however the targets are spread around it.
    pub fn marginal(&self, variance: f64) -> Self {
        match (self, self.support()) {
            (_, Support::Number) => Self::Gaussian(Gaussian { variance: 1.0 }),
            (_, Support::Count | Support::Amount) => Self::Poisson(Poisson::default()),
            _ if self.kind().has_other_link() => self.clone(),
            (_, Support::Successes | Support::Share) => Self::Binomial(Binomial::default()),
            (Self::Ordinal(own), _) => Self::Ordinal(Ordinal {
                cuts: own.cuts.iter().map(|cut| cut * self.attenuation(variance)).collect(),
            }),
            _ => self.clone(),
        }
    }
}
