//! The functions that a formula may call, and the columns that a call reads.

use super::error::{FormulaError, FormulaProblem};
use super::syntax::{Argument, Expression, Kind};

/// How an expression reads a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// As whatever it holds.
    Value,
    /// As names.
    Level,
}

/// The columns that `expression` reads, in its order.
pub fn sources(expression: &Expression) -> Vec<(&str, Use)> {
    let is_text = |own: &&Expression| matches!(own.kind, Kind::Text(_));
    let reads_levels = match &expression.kind {
        Kind::Name(name) => return vec![(name, Use::Value)],
        Kind::Call(function, _) => makes_levels(function),
        Kind::Chain(_, rest) => rest[0].0 == ":" || expression.parts().iter().any(is_text),
        _ => false,
    };
    let mut all = Vec::new();
    for part in expression.parts() {
        match &part.kind {
            Kind::Name(name) if reads_levels => all.push((name.as_str(), Use::Level)),
            _ => all.extend(sources(part)),
        }
    }
    all
}

/// Whether `function` makes a category.
pub fn makes_levels(function: &str) -> bool {
    ["factor", "as.factor"].contains(&function)
}

/// The functions of one number.
pub fn elementary(function: &str) -> Option<fn(f64) -> f64> {
    Some(match function {
        "log" => f64::ln,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "log1p" => f64::ln_1p,
        "sqrt" => f64::sqrt,
        "exp" => f64::exp,
        "abs" => f64::abs,
        "offset" | "as.numeric" => |x| x,
        _ => return None,
    })
}

/// Refuses what cannot be computed, whatever the table.
pub fn check(expression: &Expression) -> Result<(), FormulaError> {
    let problem = match &expression.kind {
        Kind::Dot => Some(FormulaProblem::Expected("a column")),
        Kind::Chain(_, rest) if rest.iter().any(|own| own.0 == "%in%") => {
            Some(FormulaProblem::Misplaced("can use %in% only between terms"))
        }
        Kind::Call(function, arguments) => {
            let usage = |usage| FormulaProblem::Arguments { function: function.clone(), usage };
            match function.as_str() {
                "scale" => scale_arguments(arguments)
                    .is_none()
                    .then(|| usage("scale(x), or scale(x, center = 0, scale = FALSE)")),
                "cbind" => {
                    Some(FormulaProblem::Misplaced("can have cbind only as its whole target"))
                }
                own if own == "I" || makes_levels(own) || elementary(own).is_some() => {
                    (arguments.len() != 1).then(|| usage("one column or sum between its brackets"))
                }
                _ => Some(FormulaProblem::UnknownFunction(function.clone())),
            }
        }
        _ => None,
    };
    problem.map_or(Ok(()), |problem| Err(problem.at(expression.place)))?;
    expression.parts().into_iter().try_for_each(check)
}

/// The centre and the scale that are given. One that is still to be learned is `None`.
pub fn scale_arguments(arguments: &[Argument]) -> Option<[Option<f64>; 2]> {
    let mut given = [None; 2];
    for (place, Argument { name, value }) in arguments.get(1..)?.iter().enumerate() {
        let k = name
            .as_ref()
            .map_or(Some(place), |name| ["center", "scale"].iter().position(|own| own == name))?;
        *given.get_mut(k)? = match &value.kind {
            Kind::Text(truth) if truth == "TRUE" => None,
            Kind::Text(truth) if truth == "FALSE" => Some([0.0, 1.0][k.min(1)]),
            _ => Some(value.to_string().parse().ok().filter(|own: &f64| own.is_finite())?),
        };
    }
    Some(given)
}
