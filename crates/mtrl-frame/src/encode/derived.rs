//! The columns that a formula computes from a table's own.

use std::borrow::Cow;

use mtrl_data::{Column, Labels, Table};

use crate::columns::cells;
use crate::columns::spelling::canonical;
use crate::error::{CellProblem, Error};
use crate::formula::error::FormulaError;
use crate::formula::functions::{Use, check, elementary, makes_levels, scale_arguments, sources};
use crate::formula::parse;
use crate::formula::syntax::{Argument, Expression, Kind};
use crate::scale::Running;

/// A computed column.
#[derive(Debug, Clone, PartialEq)]
pub struct Derived {
    pub name: String,
    /// What it is computed by, with any `scale` given the training rows' centre and scale.
    pub expression: String,
}

impl Derived {
    /// Computes `expression` on the training `table`, whose rows may have `frequencies`.
    pub fn learn(
        name: String,
        expression: &Expression,
        table: &Table,
        frequencies: Option<&[f64]>,
    ) -> Result<(Self, Column), Error> {
        let mut expression = expression.clone();
        fix_scales(&mut expression, table, frequencies)?;
        let column = evaluate(&expression, table)?.into_column();
        Ok((Self { name, expression: expression.to_string() }, column))
    }

    pub fn compute(&self, table: &Table) -> Result<Column, Error> {
        Ok(evaluate(&self.parsed()?, table)?.into_column())
    }

    /// The columns that it reads.
    pub fn sources(&self) -> Vec<(String, Use)> {
        let Ok(expression) = self.parsed() else { return Vec::new() };
        sources(&expression).into_iter().map(|(name, how)| (name.to_owned(), how)).collect()
    }

    pub fn is_sound(&self) -> bool {
        self.parsed().is_ok()
    }

    fn parsed(&self) -> Result<Expression, FormulaError> {
        let expression = parse::expression(&self.expression)?;
        check(&expression).map(|()| expression)
    }
}

/// Gives each `scale` its centre and its scale. As in R, those are of all the column's cells that have a value.
fn fix_scales(
    expression: &mut Expression,
    table: &Table,
    frequencies: Option<&[f64]>,
) -> Result<(), Error> {
    match &mut expression.kind {
        Kind::Brackets(inner) | Kind::Unary(_, inner) => fix_scales(inner, table, frequencies),
        Kind::Chain(first, rest) => std::iter::once(&mut **first)
            .chain(rest.iter_mut().map(|own| &mut own.1))
            .try_for_each(|own| fix_scales(own, table, frequencies)),
        Kind::Call(function, arguments) => {
            fix_scales(&mut arguments[0].value, table, frequencies)?;
            let Some([centre, scale]) = scale_arguments(arguments).filter(|_| function == "scale")
            else {
                return Ok(());
            };
            let mut moments = Running::default();
            for (i, value) in numbers(&arguments[0].value, table)?.into_iter().enumerate() {
                let frequency = frequencies.map_or(1.0, |all| all[i]);
                if frequency > 0.0 && !value.is_nan() {
                    moments.add(value, frequency);
                }
            }
            let moments = moments.of_all_parts(table.team());
            let centre = centre.unwrap_or(moments.mean);
            let spread = moments.deviation.hypot(moments.mean - centre)
                * (moments.weight / (moments.weight - 1.0).max(1.0)).sqrt();
            let named = |name: &str, value: f64| Argument {
                name: Some(name.into()),
                value: Expression::new(Kind::Number(value)),
            };
            arguments.truncate(1);
            arguments.extend([
                named("center", centre),
                named("scale", scale.unwrap_or(if spread > 0.0 { spread } else { 1.0 })),
            ]);
            Ok(())
        }
        _ => Ok(()),
    }
}

enum Value<'a> {
    /// NaN is a blank.
    Numbers(Vec<f64>),
    /// One and zero.
    Truths(Vec<f64>),
    Cells(Cow<'a, Column>),
}

impl<'a> Value<'a> {
    fn into_column(self) -> Column {
        match self {
            Self::Numbers(values) => Column::Numbers(values),
            Self::Truths(values) => Column::Text(
                values
                    .iter()
                    .map(|own| {
                        (!own.is_nan()).then_some(if *own == 0.0 { "FALSE" } else { "TRUE" })
                    })
                    .collect(),
            ),
            Self::Cells(column) => column.into_owned(),
        }
    }

    fn into_labels(self) -> Labels {
        match self.into_column() {
            Column::Text(labels) => labels,
            other => cells::labels(&other).into_owned(),
        }
    }

    /// Dates are days. `name` is what it was computed by.
    fn into_numbers(self, name: &Expression, table: &Table) -> Result<Vec<f64>, Error> {
        match self {
            Self::Numbers(values) | Self::Truths(values) => Ok(values),
            Self::Cells(column) => Ok(cells::quantities(&column, &name.label(), table.places())?.0),
        }
    }
}

fn numbers(expression: &Expression, table: &Table) -> Result<Vec<f64>, Error> {
    evaluate(expression, table)?.into_numbers(expression, table)
}

fn evaluate<'a>(expression: &Expression, table: &'a Table) -> Result<Value<'a>, Error> {
    let map = |inner: &Expression, function: &dyn Fn(f64) -> f64| {
        let values = numbers(inner, table)?;
        finite(values.iter().map(|x| (x.is_nan(), function(*x))), expression, table)
    };
    Ok(match &expression.kind {
        Kind::Name(name) => Value::Cells(Cow::Borrowed(
            table.column(name).map_err(|cause| Error::Needed { name: name.clone(), cause })?,
        )),
        Kind::Number(value) => Value::Numbers(vec![*value; table.n_rows()]),
        Kind::Text(text) => Value::Cells(Cow::Owned(Column::Text(
            std::iter::repeat_n(Some(text), table.n_rows()).collect(),
        ))),
        Kind::Dot => Value::Numbers(vec![f64::NAN; table.n_rows()]),
        Kind::Brackets(inner) => evaluate(inner, table)?,
        Kind::Unary("!", inner) => Value::Truths(map(inner, &|x| f64::from(x == 0.0))?),
        Kind::Unary(sign, inner) => {
            Value::Numbers(map(inner, &|x| if *sign == "-" { -x } else { x })?)
        }
        Kind::Call(function, arguments) => {
            match (&arguments[0].value, elementary(function), scale_arguments(arguments)) {
                (inner, Some(function), _) => Value::Numbers(map(inner, &function)?),
                (inner, _, Some([Some(centre), Some(scale)])) => {
                    Value::Numbers(map(inner, &|x| (x - centre) / scale)?)
                }
                (inner, ..) if makes_levels(function) => {
                    Value::Cells(Cow::Owned(Column::Text(evaluate(inner, table)?.into_labels())))
                }
                (inner, ..) => evaluate(inner, table)?,
            }
        }
        Kind::Chain(first, rest) => {
            let mut value = evaluate(first, table)?;
            for (operator, next) in rest {
                let is_on_text =
                    [&**first, next].iter().any(|own| matches!(own.kind, Kind::Text(_)));
                value = match (*operator, evaluate(next, table)?) {
                    (":", other) => Value::Cells(Cow::Owned(Column::Text(join(
                        &value.into_labels(),
                        &other.into_labels(),
                    )))),
                    ("==" | "!=", other) if is_on_text => Value::Truths(compare(
                        &value.into_labels(),
                        &other.into_labels(),
                        *operator == "==",
                    )),
                    (_, other) => {
                        let (left, right) =
                            (value.into_numbers(first, table)?, other.into_numbers(next, table)?);
                        let (function, is_truth) = arithmetic(operator);
                        let values = finite(
                            left.iter()
                                .zip(&right)
                                .map(|(a, b)| (a.is_nan() || b.is_nan(), function(*a, *b))),
                            expression,
                            table,
                        )?;
                        if is_truth { Value::Truths(values) } else { Value::Numbers(values) }
                    }
                };
            }
            value
        }
    })
}

/// An operator's function, and whether that gives truths.
fn arithmetic(operator: &str) -> (fn(f64, f64) -> f64, bool) {
    match operator {
        "+" => (|a, b| a + b, false),
        "-" => (|a, b| a - b, false),
        "*" => (|a, b| a * b, false),
        "/" => (|a, b| a / b, false),
        "^" => (f64::powf, false),
        "==" => (|a, b| f64::from(a == b), true),
        "!=" => (|a, b| f64::from(a != b), true),
        "<" => (|a, b| f64::from(a < b), true),
        "<=" => (|a, b| f64::from(a <= b), true),
        ">" => (|a, b| f64::from(a > b), true),
        ">=" => (|a, b| f64::from(a >= b), true),
        "&" => (|a, b| f64::from(a != 0.0 && b != 0.0), true),
        _ => (|a, b| f64::from(a != 0.0 || b != 0.0), true),
    }
}

/// The `results` of `expression`, each with whether it came from a blank. Any other must be finite.
fn finite(
    results: impl Iterator<Item = (bool, f64)>,
    expression: &Expression,
    table: &Table,
) -> Result<Vec<f64>, Error> {
    let check = |(row, (is_blank, value)): (usize, (bool, f64))| match is_blank {
        true => Ok(f64::NAN),
        false if value.is_finite() => Ok(value),
        false => {
            let column = sources(expression).first().map_or("", |own| own.0);
            Err(Error::cell(
                table.place(row),
                column,
                CellProblem::NotComputable(expression.to_string()),
            ))
        }
    };
    results.enumerate().map(check).collect()
}

/// The pairs of levels, as `a:b`. A colon inside the second is marked, so that different pairs stay apart.
fn join(first: &Labels, second: &Labels) -> Labels {
    let (mut known, mut levels) = (std::collections::HashMap::new(), Vec::new());
    let code = |(a, b): (&u32, &u32)| match (
        first.levels().get(*a as usize),
        second.levels().get(*b as usize),
    ) {
        (Some(left), Some(right)) => *known.entry((*a, *b)).or_insert_with(|| {
            levels.push(format!("{left}:{}", right.replace('\\', "\\\\").replace(':', "\\:")));
            levels.len() as u32 - 1
        }),
        _ => Labels::MISSING,
    };
    let codes: Vec<u32> = first.codes().iter().zip(second.codes()).map(code).collect();
    Labels::from_codes(&levels, &codes).unwrap_or_default()
}

fn compare(first: &Labels, second: &Labels, wants_equal: bool) -> Vec<f64> {
    let [left, right] = [first, second]
        .map(|own| Vec::from_iter(own.levels().iter().map(|level| canonical(level))));
    let pairs = first
        .codes()
        .iter()
        .zip(second.codes())
        .map(|(a, b)| left.get(*a as usize).zip(right.get(*b as usize)));
    pairs.map(|pair| pair.map_or(f64::NAN, |(a, b)| f64::from((a == b) == wants_equal))).collect()
}
