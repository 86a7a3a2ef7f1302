//! The likelihood-ratio test of one stated model within another.

use mtrl_exact::Method;
use mtrl_family::{LossKind, Support, chi_square_tail};
use mtrl_frame::brief;
use serde::Serialize;

use crate::nesting;
use crate::study::{Likelihoods, Stated};

/// The test of a smaller model against a larger one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Twice the gain in log likelihood.
    pub statistic: f64,
    /// How many more parameters the larger model has.
    pub df: usize,
    /// The probability of so large a gain if the smaller model is true, by chi-square.
    pub p_value: f64,
    /// The smaller model, and the larger.
    pub models: [Side; 2],
    /// What a reader should know, a sentence each.
    pub notes: Vec<String>,
}

/// One of two models.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of `inspect`")]
pub struct Side {
    pub formula: String,
    pub loss: LossKind,
    pub n_parameters: usize,
    pub log_likelihood: f64,
    pub aic: f64,
    pub bic: f64,
}

/// Why two fits have no likelihood-ratio test.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Incomparable {
    #[error("one of the fits is approximate, and has no likelihood")]
    Approximate,
    #[error(
        "the models have different targets, `{0}` and `{1}`, so their likelihoods are of different things"
    )]
    Targets(String, String),
    #[error(
        "the models were fitted to {0} and {1} rows, so their likelihoods are of different things; a row with a blank \
         is left out only by a formula that uses that column, so fit both to the rows that have none"
    )]
    RowCounts(f64, f64),
    #[error(
        "the models were fitted to different rows or weights, so their likelihoods are of different things"
    )]
    Rows,
    #[error("one model was fitted by REML and the other by ML; fit both with --method ml")]
    Methods,
    #[error(
        "the models have different fixed effects, so their REML likelihoods cannot be compared; fit both with --method ml"
    )]
    Reml,
    #[error("--loss {0} is no special case of --loss {1}, so there is no test between them")]
    Losses(LossKind, LossKind),
    #[error("neither model is nested in the other: {reason}. Their AICs can still be compared, and are {} and {}", brief(.aics[0]), brief(.aics[1]))]
    NotNested { reason: String, aics: [f64; 2] },
}

/// Tests the model with fewer parameters against the other.
pub fn compare(first: Stated<'_>, second: Stated<'_>) -> Result<Comparison, Incomparable> {
    let likelihoods =
        first.study.likelihoods.zip(second.study.likelihoods).ok_or(Incomparable::Approximate)?;
    check_rows(first, second)?;
    // The error of Laplace's method largely cancels, if both models have it.
    let is_by_laplace = |(model, own): (Stated<'_>, Likelihoods)| {
        own.by_laplace.is_none() && !model.study.random.is_empty()
    };
    let pairs = [(first, likelihoods.0), (second, likelihoods.1)];
    let mut models =
        pairs.map(|(model, own)| side(model, own, pairs.into_iter().any(is_by_laplace)));
    let (aics, is_reversed) =
        (models.each_ref().map(|own| own.aic), models[0].n_parameters > models[1].n_parameters);
    let (smaller, larger) = if is_reversed { (second, first) } else { (first, second) };
    models.rotate_left(usize::from(is_reversed));

    if !is_special_case(models[0].loss, models[1].loss) {
        return Err(Incomparable::Losses(models[0].loss, models[1].loss));
    }
    let df = models[1].n_parameters - models[0].n_parameters;
    if let Some(reason) = nesting::lacking(smaller.encoding, larger.encoding)
        .or_else(|| nesting::lacking_zeros(smaller, larger))
        .or((df == 0).then(|| "they have the same number of parameters".into()))
    {
        return Err(Incomparable::NotNested { reason, aics });
    }
    let gain = 2.0 * (models[1].log_likelihood - models[0].log_likelihood);
    let effects = |model: Stated<'_>| {
        let parts = [model.study].into_iter().chain(model.zeros).flat_map(|study| &study.random);
        parts.map(|part| part.effects.len()).sum::<usize>() + usize::from(model.zeros.is_some())
    };
    let notes = [
        (effects(smaller) < effects(larger) || models[0].loss != models[1].loss)
            .then_some("The smaller model has a variance at its limit of zero, so the p-value is too large, by up to about twice."),
        (gain < -0.01).then_some("The larger model has the lower likelihood, so its fit stopped at a lesser maximum."),
    ];
    let statistic = gain.max(0.0);
    Ok(Comparison {
        statistic,
        df,
        p_value: chi_square_tail(statistic, df as f64),
        models,
        notes: notes.into_iter().flatten().map(String::from).collect(),
    })
}

fn side(model: Stated<'_>, own: Likelihoods, by_laplace: bool) -> Side {
    let log_likelihood = own.by_laplace.filter(|_| by_laplace).unwrap_or(own.log_likelihood);
    let [aic, bic] = [2.0, model.study.rows.ln()]
        .map(|cost| cost * own.parameters as f64 - 2.0 * log_likelihood);
    let columns = &model.encoding.columns;
    let zeros = columns.zeros_formula.as_ref().map(|own| format!("; zeros {own}"));
    let formula = columns.formula.clone().unwrap_or_default() + &zeros.unwrap_or_default();
    Side {
        formula,
        loss: model.spec.response.likelihood.kind(),
        n_parameters: own.parameters,
        log_likelihood,
        aic,
        bic,
    }
}

fn check_rows(first: Stated<'_>, second: Stated<'_>) -> Result<(), Incomparable> {
    let [a, b] = [first.study, second.study];
    let [target, other] = [first, second].map(|own| own.encoding.columns.target.clone());
    let is_same = |(a, b): (&f64, &f64)| {
        (a - b).abs() <= 1e-9 * (a.abs() + b.abs() + first.study.totals[1].sqrt())
    };
    let names = |model: Stated<'_>| {
        let kept = model
            .study
            .coefficients
            .iter()
            .filter(|own| model.study.find(&own.name, own.score).is_some());
        kept.map(|own| own.name.split(':').map(String::from).collect())
            .collect::<std::collections::BTreeSet<std::collections::BTreeSet<_>>>()
    };
    match () {
        () if target != other => Err(Incomparable::Targets(target, other)),
        () if a.rows != b.rows => Err(Incomparable::RowCounts(a.rows, b.rows)),
        () if a.totals.len() < 2 || !a.totals.iter().zip(&b.totals).all(is_same) => {
            Err(Incomparable::Rows)
        }
        () if a.method != b.method => Err(Incomparable::Methods),
        () if a.method == Method::Reml && names(first) != names(second) => Err(Incomparable::Reml),
        () => Ok(()),
    }
}

fn is_special_case(smaller: LossKind, larger: LossKind) -> bool {
    smaller == larger
        || smaller.overdispersed() == Some(larger)
        || (smaller == LossKind::Squared && larger.support() == Support::Number)
}
