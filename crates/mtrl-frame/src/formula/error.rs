//! What is wrong with a formula, and where.

use crate::limits::{MAX_FORMULA_BYTES, MAX_NESTING, MAX_TERMS};

/// What is wrong with a formula. It prints with the text around the place, and a mark under it.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the formula {problem}{}", self.pointer())]
pub struct FormulaError {
    /// The formula, and the byte at which it goes wrong.
    pub place: Option<(String, usize)>,
    /// What is wrong there.
    pub problem: FormulaProblem,
}

/// It ends a sentence that starts with "the formula".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum FormulaProblem {
    #[error("needs {0} here")]
    Expected(&'static str),
    #[error("nests more than {MAX_NESTING} deep, which is the limit")]
    TooDeep,
    #[error("is longer than {MAX_FORMULA_BYTES} bytes, which is the limit")]
    TooLong,
    #[error("expands to more than {MAX_TERMS} {0}, which is the limit")]
    TooMany(&'static str),
    #[error(
        "calls `{0}`, which mtrl does not have; it has log, log2, log10, log1p, sqrt, exp, abs, I, factor, scale, \
         offset, cbind, rr and ar1{instead}",
        instead = alternative(.0)
    )]
    UnknownFunction(String),
    #[error("gives `{function}` arguments that it does not take; write {usage}")]
    Arguments { function: String, usage: &'static str },
    #[error("{0}")]
    Misplaced(&'static str),
    #[error("has its target `{0}` on both sides")]
    TargetOnBothSides(String),
}

/// What to write in place of one of R's functions.
fn alternative(function: &str) -> &'static str {
    match function {
        "poly" | "ns" | "bs" | "s" => ". For a curve write x + I(x^2)",
        "relevel" => ". For the first level use --reference",
        "interaction" => ". For the pairs of two groupings write g:h",
        "mean" | "sd" => ". To centre a column write scale(x, scale = FALSE)",
        _ => ". Compute that column beforehand",
    }
}

impl FormulaProblem {
    /// At this byte of a formula whose text is still to be filled in.
    pub(crate) fn at(self, place: usize) -> FormulaError {
        FormulaError { place: Some((String::new(), place)), problem: self }
    }
}

impl From<FormulaProblem> for FormulaError {
    fn from(problem: FormulaProblem) -> Self {
        Self { place: None, problem }
    }
}

impl FormulaError {
    pub(crate) fn within(mut self, formula: &str) -> Self {
        self.place.iter_mut().for_each(|(text, _)| formula.clone_into(text));
        self
    }

    fn pointer(&self) -> String {
        const AROUND: usize = 40;
        let Some((before, after)) =
            self.place.as_ref().and_then(|(text, place)| text.split_at_checked(*place))
        else {
            return String::new();
        };
        let skipped = before.chars().count().saturating_sub(AROUND);
        let shown: String =
            before.chars().skip(skipped).chain(after.chars().take(AROUND)).collect();
        let indent = before.chars().count() - skipped;
        format!("\n  {}\n  {:indent$}^", shown.replace(char::is_control, " "), "")
    }
}

/// Why a formula does not fit a table's columns.
#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error(transparent)]
    Formula(#[from] FormulaError),
    #[error(transparent)]
    Column(mtrl_data::Error),
}
