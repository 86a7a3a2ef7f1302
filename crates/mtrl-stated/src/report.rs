//! A study as a reader wants it: by grouping, as a whole, and in words where something is amiss.

use mtrl_family::{Support, chi_square_tail};
use mtrl_frame::{Notice, quoted};
use mtrl_spec::Spec;
use serde::Serialize;

use crate::study::{Process, RandomPart, Study, TermTest};

/// Rows are called overdispersed if they vary this many times as much as their loss allows, beyond chance.
const OVERDISPERSED: f64 = 1.2;
const CHANCE: f64 = 0.01;

/// The random effects of one grouping.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RandomEffects {
    /// The grouping. As in lme4, `g/h` makes `g` and `h:g`.
    pub group: String,
    /// How many levels it has.
    pub levels: usize,
    /// The effects that differ between them.
    pub effects: Vec<String>,
    /// The standard deviation of each.
    pub sd: Vec<f64>,
    /// The ends of its 95% interval, if the rows give it one.
    pub sd_lower: Vec<Option<f64>>,
    /// See `sd_lower`.
    pub sd_upper: Vec<Option<f64>>,
    /// Their correlations, which are zero between terms and for an effect that does not vary.
    pub correlation: Vec<Vec<f64>>,
    /// An `ar1` term stands alone, with one effect. This is its correlation with itself one step later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phi: Option<f64>,
}

/// A stated model's tests, its variances, and its fit as a whole.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The criterion.
    pub method: mtrl_exact::Method,
    /// The rows of the fit, which an update does not add to.
    pub fitted_rows: f64,
    /// The Type III test of each term.
    pub terms: Vec<TermTest>,
    /// One for each grouping.
    pub random: Vec<RandomEffects>,
    /// The log likelihood, which is the restricted one under REML.
    pub log_likelihood: Option<f64>,
    /// The number of parameters that it was maximised over.
    pub n_parameters: Option<usize>,
    /// Akaike's criterion.
    pub aic: Option<f64>,
    /// Schwarz's criterion.
    pub bic: Option<f64>,
    /// The random effects' share of the variance that the fixed ones leave.
    pub icc: Option<f64>,
    /// The fixed effects' share of all the variance.
    pub r2_marginal: Option<f64>,
    /// That of the fixed and the random effects together.
    pub r2_conditional: Option<f64>,
    /// Whether a variance is zero, or some effects are perfectly correlated.
    pub singular: bool,
    /// The columns that were dropped, as combinations of earlier ones.
    pub aliased: Vec<String>,
}

impl Study {
    /// The tests, the variances, and the fit as a whole.
    pub fn statistics(&self) -> Statistics {
        let share = |of: fn(f64, f64, f64) -> f64| {
            self.variances
                .map(|own| of(own.fixed, own.random, own.residual))
                .filter(|own| own.is_finite())
        };
        let penalised = |cost: f64| {
            self.likelihoods.map(|own| cost * own.parameters as f64 - 2.0 * own.log_likelihood)
        };
        let mut groups: Vec<Vec<&RandomPart>> = Vec::new();
        for part in &self.random {
            match groups.iter_mut().find(|parts| {
                parts[0].group == part.group && parts[0].process.is_none() && part.process.is_none()
            }) {
                Some(parts) => parts.push(part),
                None => groups.push(vec![part]),
            }
        }
        Statistics {
            method: self.method,
            fitted_rows: self.rows,
            terms: self.terms.clone(),
            random: groups.iter().map(|parts| random_effects(parts)).collect(),
            log_likelihood: self.likelihoods.map(|own| own.log_likelihood),
            n_parameters: self.likelihoods.map(|own| own.parameters),
            aic: penalised(2.0),
            bic: penalised(self.rows.ln()),
            icc: share(|_, random, residual| random / (random + residual))
                .filter(|_| !groups.is_empty()),
            r2_marginal: share(|fixed, random, residual| fixed / (fixed + random + residual)),
            r2_conditional: share(|fixed, random, residual| {
                (fixed + random) / (fixed + random + residual)
            }),
            singular: self.random.iter().any(|part| part.component.is_singular),
            aliased: self.names_of(&self.inference.aliased),
        }
    }

    /// The names of some coefficients, each once.
    fn names_of(&self, places: &[usize]) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        places
            .iter()
            .map(|place| &self.coefficients[*place].name)
            .filter(|name| seen.insert(*name))
            .cloned()
            .collect()
    }

    /// What a reader must know before trusting the fit of `spec`.
    pub fn findings(&self, spec: &Spec) -> Vec<Notice> {
        let (aliased, separated) =
            (self.names_of(&self.inference.aliased), self.names_of(&self.separated));
        let singular = self.random.iter().filter(|part| part.component.is_singular);
        let singular = singular
            .map(|part| Notice::Singular { group: part.group.clone(), finding: singularity(part) });
        let others = [
            (!aliased.is_empty()).then_some(Notice::Aliased { effects: aliased }),
            (!separated.is_empty()).then_some(Notice::Separation { effects: separated }),
            self.overdispersion(spec),
            self.likelihoods.is_none().then_some(Notice::Approximate),
        ];
        singular.chain(others.into_iter().flatten()).collect()
    }

    fn overdispersion(&self, spec: &Spec) -> Option<Notice> {
        let likelihood = &spec.response.likelihood;
        // One trial can vary in only one way.
        let has_trials = likelihood.support() != Support::Successes
            || self.totals.last().is_some_and(|trials| *trials > self.rows);
        let (loss, freedom) =
            (likelihood.kind().overdispersed()?, self.rows - self.likelihoods?.parameters as f64);
        let ratio = self.residuals.chi_square / freedom;
        let is_clear = freedom > 0.0
            && ratio > OVERDISPERSED
            && chi_square_tail(self.residuals.chi_square, freedom) < CHANCE;
        (has_trials && is_clear).then(|| Notice::Overdispersion { ratio, loss: loss.to_string() })
    }
}

fn singularity(RandomPart { effects, component, process, .. }: &RandomPart) -> String {
    if let Some(Process { time, .. }) = process {
        return format!("the process in `{time}` does not move");
    }
    let constant: Vec<&String> = effects
        .iter()
        .enumerate()
        .filter(|(j, _)| component.covariance[(*j, *j)] == 0.0)
        .map(|own| own.1)
        .collect();
    match (constant.len(), effects.len()) {
        (0, 2) => format!(
            "{} and {} are perfectly correlated",
            quoted(&effects[..1]),
            quoted(&effects[1..])
        ),
        (0, _) => format!("a combination of {} has an SD of zero", quoted(effects)),
        _ => format!("the SD of {} is zero", quoted(&constant)),
    }
}

fn random_effects(parts: &[&RandomPart]) -> RandomEffects {
    let process = parts[0].process.as_ref();
    let effects = || {
        parts
            .iter()
            .enumerate()
            .flat_map(|(term, part)| (0..part.effects.len()).map(move |j| (term, j)))
            .take(if process.is_some() { 1 } else { usize::MAX })
    };
    let sd = |(term, j): (usize, usize)| parts[term].component.covariance[(j, j)].sqrt();
    let end = |side: usize| {
        effects()
            .map(|(term, j)| parts[term].component.intervals[j].map(|ends| ends[side]))
            .collect()
    };
    let correlation = |a: (usize, usize), b: (usize, usize)| match sd(a) * sd(b) {
        product if a != b && a.0 == b.0 && product > 0.0 => {
            (parts[a.0].component.covariance[(a.1, b.1)] / product).clamp(-1.0, 1.0)
        }
        _ => f64::from(a == b),
    };
    RandomEffects {
        group: parts[0].group.clone(),
        levels: parts[0].levels,
        effects: effects()
            .map(|(term, j)| {
                process.map_or_else(
                    || parts[term].effects[j].clone(),
                    |own| format!("ar1({})", own.time),
                )
            })
            .collect(),
        phi: process.map(|own| own.phi),
        sd: effects().map(sd).collect(),
        sd_lower: end(0),
        sd_upper: end(1),
        correlation: effects().map(|a| effects().map(|b| correlation(a, b)).collect()).collect(),
    }
}
