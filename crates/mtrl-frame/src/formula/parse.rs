//! The grammar of R's expressions, as far as formulas use it.

use winnow::Parser;
use winnow::ascii::{float, multispace0};
use winnow::combinator::{alt, opt, peek, preceded, repeat, terminated};
use winnow::error::{ContextError, ParserError};
use winnow::stream::{LocatingSlice, Location};
use winnow::token::{any, none_of, one_of, take_while};

use super::error::{FormulaError, FormulaProblem};
use super::syntax::{Argument, Expression, Kind};
use crate::limits::{MAX_FORMULA_BYTES, MAX_NESTING};

type Input<'a> = LocatingSlice<&'a str>;

/// The binary operators, from the loosest to the tightest. Signs bind more tightly still, and then `^`.
const OPERATORS: [&[&str]; 7] = [
    &["||", "|"],
    &["&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["+", "-"],
    &["*", "/"],
    &["%in%"],
    &[":"],
];
/// The place among those from which `!` negates.
const COMPARISONS: usize = 2;

/// A formula's two sides.
pub(super) fn formula(text: &str) -> Result<(Expression, Expression), FormulaError> {
    whole(text, |input| {
        if peek(token("~")).parse_next(input).is_ok() {
            return Err(expected(input, "a target before the `~`"));
        }
        let target = binary(input, 0, 0)?;
        require(input, "~", "a `~` between its target and its terms")?;
        Ok((target, binary(input, 0, 0)?))
    })
}

/// One expression.
pub fn expression(text: &str) -> Result<Expression, FormulaError> {
    whole(text, |input| binary(input, 0, 0))
}

fn whole<T>(
    text: &str,
    parse: impl FnOnce(&mut Input<'_>) -> Result<T, FormulaError>,
) -> Result<T, FormulaError> {
    if text.len() > MAX_FORMULA_BYTES {
        return Err(FormulaProblem::TooLong.into());
    }
    let input = &mut LocatingSlice::new(text);
    let parsed = parse(input)?;
    skip_spaces(input);
    if input.is_empty() {
        Ok(parsed)
    } else {
        Err(expected(input, "a `+` or another operator, or its end,"))
    }
}

fn skip_spaces(input: &mut Input<'_>) -> usize {
    let _ = take_while::<_, _, ContextError>(0.., char::is_whitespace).parse_next(input);
    input.current_token_start()
}

fn expected(input: &mut Input<'_>, what: &'static str) -> FormulaError {
    FormulaProblem::Expected(what).at(skip_spaces(input))
}

fn token<'a>(symbol: &'static str) -> impl Parser<Input<'a>, &'static str, ContextError> {
    preceded(multispace0, symbol).value(symbol)
}

/// Takes the first of `symbols` that comes next.
fn take(input: &mut Input<'_>, symbols: &[&'static str]) -> Option<&'static str> {
    skip_spaces(input);
    symbols.iter().find_map(|symbol| opt(token(symbol)).parse_next(input).ok().flatten())
}

fn require(
    input: &mut Input<'_>,
    symbol: &'static str,
    what: &'static str,
) -> Result<(), FormulaError> {
    take(input, &[symbol]).map(drop).ok_or_else(|| expected(input, what))
}

/// A chain of the operators at this `level` of [`OPERATORS`], inside `depth` brackets.
fn binary(input: &mut Input<'_>, level: usize, depth: usize) -> Result<Expression, FormulaError> {
    let Some(operators) = OPERATORS.get(level) else { return unary(input, depth) };
    let (first, mut rest) = (binary(input, level + 1, depth)?, Vec::new());
    while let Some(operator) = take(input, operators) {
        rest.push((operator, binary(input, level + 1, depth)?));
    }
    Ok(if rest.is_empty() {
        first
    } else {
        Expression { place: first.place, kind: Kind::Chain(first.into(), rest) }
    })
}

fn unary(input: &mut Input<'_>, depth: usize) -> Result<Expression, FormulaError> {
    let place = skip_spaces(input);
    if depth > MAX_NESTING {
        return Err(FormulaProblem::TooDeep.at(place));
    }
    if let Some(sign) = take(input, &["-", "+", "!"]) {
        let inner = if sign == "!" {
            binary(input, COMPARISONS, depth + 1)?
        } else {
            unary(input, depth + 1)?
        };
        return Ok(Expression { place, kind: Kind::Unary(sign, inner.into()) });
    }
    let base = Expression { place, kind: atom(input, depth)? };
    match take(input, &["^", "**"]) {
        Some(_) => Ok(Expression::chain(base, "^", [unary(input, depth + 1)?])),
        None => Ok(base),
    }
}

fn atom(input: &mut Input<'_>, depth: usize) -> Result<Kind, FormulaError> {
    if take(input, &["("]).is_some() {
        let inner = binary(input, 0, depth + 1)?;
        require(input, ")", "a `)`")?;
        return Ok(Kind::Brackets(inner.into()));
    }
    let is_open = input.starts_with(['`', '"', '\'']);
    let mut plain = alt((
        number.map(Kind::Number),
        word.map(keyword),
        quoted('`').map(Kind::Name),
        alt((quoted('"'), quoted('\''))).map(Kind::Text),
    ));
    match opt(plain.by_ref()).parse_next(input).ok().flatten() {
        Some(Kind::Name(function)) if take(input, &["("]).is_some() => {
            Ok(Kind::Call(function, arguments(input, depth + 1)?))
        }
        Some(kind) => Ok(kind),
        None if is_open => Err(expected(input, "a closing mark for the quotation that starts")),
        None => Err(expected(input, "a column, a number or a `(`")),
    }
}

/// Those after an opening bracket, and the closing one.
fn arguments(input: &mut Input<'_>, depth: usize) -> Result<Vec<Argument>, FormulaError> {
    let mut arguments = Vec::new();
    while take(input, &[")"]).is_none() {
        if !arguments.is_empty() {
            require(input, ",", "a `,` or a `)`")?;
        }
        skip_spaces(input);
        let name = opt(terminated(word, (token("="), peek(none_of('=')))))
            .parse_next(input)
            .ok()
            .flatten();
        arguments.push(Argument { name: name.map(String::from), value: binary(input, 0, depth)? });
    }
    Ok(arguments)
}

fn number(input: &mut Input<'_>) -> winnow::Result<f64> {
    peek((opt('.'), one_of(|c: char| c.is_ascii_digit()))).parse_next(input)?;
    let value: f64 = float(input)?;
    if value.is_finite() { Ok(value) } else { Err(ContextError::from_input(input)) }
}

fn word<'a>(input: &mut Input<'a>) -> winnow::Result<&'a str> {
    // Beyond ASCII, all but spaces counts as a letter, so that accents may be written apart.
    let is_letter = |c: char| {
        c.is_ascii_alphabetic() || "._".contains(c) || !(c.is_ascii() || c.is_whitespace())
    };
    (one_of(is_letter), take_while(0.., move |c: char| is_letter(c) || c.is_ascii_digit()))
        .take()
        .parse_next(input)
}

fn keyword(word: &str) -> Kind {
    match word {
        "." => Kind::Dot,
        "TRUE" | "FALSE" => Kind::Text(word.into()),
        _ => Kind::Name(word.into()),
    }
}

fn quoted<'a>(mark: char) -> impl Parser<Input<'a>, String, ContextError> {
    preceded(mark, terminated(repeat(0.., alt((preceded('\\', any), none_of([mark])))), mark))
}
