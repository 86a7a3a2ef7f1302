//! Whether one formula is a special case of another, as far as their names show.

use std::collections::BTreeSet;

use mtrl_family::Zeros;
use mtrl_frame::{Encoding, Formula, RandomTerms, Term, quote};

use crate::study::{Stated, Study};

/// Two models' formulas, and the encoding of the larger.
struct Pair<'a> {
    smaller: Formula,
    larger: Formula,
    encoding: &'a Encoding,
}

/// What the `smaller` model has that the `larger` one lacks, in words.
pub(crate) fn lacking(smaller: &Encoding, larger: &Encoding) -> Option<String> {
    let parse = |encoding: &Encoding| Formula::parse(encoding.columns.formula.as_deref()?).ok();
    let pair = Pair { smaller: parse(smaller)?, larger: parse(larger)?, encoding: larger };
    let Pair { smaller, larger, .. } = &pair;
    if let Some(term) =
        smaller.fixed.terms.iter().find(|term| !pair.is_covered(term, &larger.fixed.terms))
    {
        let labels: Vec<String> = term.iter().map(|v| smaller.variables[*v].label()).collect();
        return Some(format!("only the smaller has `{}`", labels.join(":")));
    }
    if let Some(own) = smaller.random.iter().find(|own| !pair.has_random(own)) {
        return Some(format!(
            "the smaller has a random effect by `{}` that the larger lacks",
            smaller.groupings[own.grouping].label
        ));
    }
    // An offset is a special case of the same column as a term.
    let [own, other] = [smaller, larger]
        .map(|formula| BTreeSet::from_iter(formula.offsets.iter().map(|own| own.label())));
    let is_freed =
        |label: &String| larger.variables.iter().any(|own| *label == format!("offset({own})"));
    own.symmetric_difference(&other)
        .find(|label| !is_freed(label))
        .map(|label| format!("only one has `{label}`"))
}

/// The same for their models of extra zeros. Inflation has none at all as its limit, which a hurdle does not.
pub(crate) fn lacking_zeros(smaller: Stated<'_>, larger: Stated<'_>) -> Option<String> {
    let kind = |model: Stated<'_>| model.zeros.map(|_| model.spec.response.likelihood.zeros());
    let names = |study: &Study| {
        let random = study
            .random
            .iter()
            .flat_map(|part| part.effects.iter().map(|own| format!("{own} | {}", part.group)));
        BTreeSet::from_iter(study.coefficients.iter().map(|own| own.name.clone()).chain(random))
    };
    match (smaller.zeros, larger.zeros) {
        (None, _) if kind(larger) != Some(Zeros::Hurdle) => None,
        (Some(own), Some(other)) if kind(smaller) == kind(larger) => names(own)
            .difference(&names(other))
            .next()
            .map(|name| format!("only the smaller has `{name}` in its zeros")),
        _ => Some("they make their zeros in different ways".into()),
    }
}

impl Pair<'_> {
    fn is_category(&self, variable: usize) -> bool {
        let label = self.larger.variables[variable].label();
        self.encoding.features.iter().any(|own| own.name == label && own.is_category())
    }

    /// Whether a variable of the larger formula spans one of the smaller: it is the same, perhaps rescaled, or it has
    /// a level for each value of the other's one column.
    fn spans(&self, outer: usize, inner: usize) -> bool {
        let (label, other) =
            (self.larger.variables[outer].label(), self.smaller.variables[inner].label());
        let unscaled = |name: &str| {
            name.strip_prefix("scale(")
                .and_then(|rest| rest.strip_suffix(')'))
                .unwrap_or(name)
                .to_owned()
        };
        let has_levels_of = |column: &String| {
            [column.clone(), format!("factor({})", quote(column))].contains(&label)
        };
        unscaled(&label) == unscaled(&other)
            || (self.is_category(outer)
                && matches!(&self.smaller.columns_of(inner)[..], [column] if has_levels_of(column)))
    }

    /// Whether one of the larger formula's `terms` spans a `term` of the smaller, with the help of more categories.
    fn is_covered(&self, term: &Term, terms: &[Term]) -> bool {
        terms.iter().any(|other| {
            term.iter().all(|inner| other.iter().any(|outer| self.spans(*outer, *inner)))
                && other.iter().all(|outer| {
                    self.is_category(*outer) || term.iter().any(|inner| self.spans(*outer, *inner))
                })
        })
    }

    fn has_random(&self, own: &RandomTerms) -> bool {
        let parts = |formula: &Formula, term: &RandomTerms| {
            BTreeSet::from_iter(
                formula.groupings[term.grouping].parts.iter().map(|own| own.label()),
            )
        };
        let wanted = parts(&self.smaller, own);
        let alike =
            || self.larger.random.iter().filter(|other| parts(&self.larger, other) == wanted);
        let is_process =
            |term: &RandomTerms| term.structure == mtrl_frame::Structure::Autoregressive;
        let time = |formula: &Formula, term: &RandomTerms| {
            formula.variables[term.effects.terms[0][0]].label()
        };
        if is_process(own) {
            return alike().any(|other| {
                is_process(other) && time(&self.larger, other) == time(&self.smaller, own)
            });
        }
        // A process that never moves is an intercept, and it has no slope.
        let terms: Vec<Term> = alike()
            .filter(|other| !is_process(other))
            .flat_map(|other| other.effects.terms.clone())
            .collect();
        let has_intercept =
            alike().any(|other| other.effects.intercept) || self.is_covered(&Term::new(), &terms);

        // (1 | g:a) is a special case of (a | g).
        let is_slopes = |other: &RandomTerms| {
            let with = |term: &Term| {
                BTreeSet::from_iter(
                    term.iter()
                        .map(|v| self.larger.variables[*v].label())
                        .chain(parts(&self.larger, other)),
                )
            };
            own.effects.terms.is_empty()
                && other.effects.terms.iter().any(|term| with(term) == wanted)
        };
        let is_spanned = (has_intercept || !own.effects.intercept)
            && own.effects.terms.iter().all(|term| self.is_covered(term, &terms));
        is_spanned || self.larger.random.iter().any(is_slopes)
    }
}
