//! The distributions of a target given its score. A new one is a file that implements
//! `Distribution`, and a line in the list below.

mod counts;
mod distribution;
mod link;
mod predictive;

pub(crate) use distribution::{Distribution, Observation, Origin, Site, Tally};
pub(crate) use predictive::Predictive;
use serde::{Deserialize, Serialize};

macro_rules! likelihoods {
    ($($(#[$doc:meta])* $file:ident::$name:ident,)+) => {
        $(mod $file; pub use $file::$name;)+

        /// The distribution of a target given its score, with its own parameters.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Likelihood {
            $($(#[$doc])* $name($name),)+
        }

        impl Likelihood {
            pub(crate) fn distribution(&self) -> &dyn Distribution {
                match self {
                    $(Self::$name(own) => own,)+
                }
            }

            pub(crate) fn distribution_mut(&mut self) -> &mut dyn Distribution {
                match self {
                    $(Self::$name(own) => own,)+
                }
            }
        }
    };
}

likelihoods! {
    /// Numbers.
    gaussian::Gaussian,
    /// Two classes, −1 and 1.
    logistic::Logistic,
    /// Counts.
    poisson::Poisson,
    /// Counts that vary more than Poisson's.
    negative_binomial::NegativeBinomial,
    /// Successes out of a number of trials.
    binomial::Binomial,
    /// Successes that vary more than a binomial's.
    beta_binomial::BetaBinomial,
    /// Ordered classes.
    ordinal::Ordinal,
    /// Classes with no order.
    multiclass::Multiclass,
    /// Numbers with outliers.
    student::Student,
}

impl Likelihood {
    /// How many scores a row has.
    pub fn scores(&self) -> usize {
        self.distribution().scores()
    }

    /// The number of classes, if each has a probability of its own among the expectations.
    pub fn classes(&self) -> Option<usize> {
        self.distribution().classes()
    }

    /// The standard deviation, or the scale, of the noise of a number with the mean weight.
    pub fn noise_deviation(&self) -> Option<f64> {
        self.distribution().noise_deviation()
    }

    /// The other learned parameters, by name.
    pub fn describe(&self) -> Vec<(&'static str, Vec<f64>)> {
        self.distribution().describe()
    }

    /// The likelihood that learns how much rows vary, if this one takes that as known.
    pub fn overdispersed(&self) -> Option<Self> {
        match self {
            Self::Poisson(_) => Some(Self::NegativeBinomial(NegativeBinomial::default())),
            Self::Binomial(_) => Some(Self::BetaBinomial(BetaBinomial::default())),
            _ => None,
        }
    }

    /// The variance of Gaussian noise. Its sites are exact, and need no expectation propagation.
    pub(crate) fn noise(&self) -> Option<f64> {
        if let Self::Gaussian(gaussian) = self { Some(gaussian.variance) } else { None }
    }
}
