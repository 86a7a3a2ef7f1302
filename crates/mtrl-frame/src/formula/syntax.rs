//! An expression as it was written. It prints as R would print it.

use std::fmt::{self, Display};

#[derive(Debug, Clone, PartialEq)]
pub struct Expression {
    /// The byte of the formula at which it starts.
    pub place: usize,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Name(String),
    Number(f64),
    Text(String),
    /// Every other column.
    Dot,
    Call(String, Vec<Argument>),
    Brackets(Box<Expression>),
    /// `-`, `+` or `!` before an expression.
    Unary(&'static str, Box<Expression>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expression>, Vec<(&'static str, Expression)>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Expression,
}

impl Expression {
    pub fn new(kind: Kind) -> Self {
        Self { place: 0, kind }
    }

    pub fn call(function: &str, argument: Self) -> Self {
        Self {
            place: argument.place,
            kind: Kind::Call(function.into(), vec![Argument { name: None, value: argument }]),
        }
    }

    /// `first`, and each of the `others` after this `operator`.
    pub fn chain(
        first: Self,
        operator: &'static str,
        others: impl IntoIterator<Item = Self>,
    ) -> Self {
        Self {
            place: first.place,
            kind: Kind::Chain(
                first.into(),
                others.into_iter().map(|own| (operator, own)).collect(),
            ),
        }
    }

    pub fn without_brackets(&self) -> &Self {
        if let Kind::Brackets(inner) = &self.kind { inner.without_brackets() } else { self }
    }

    /// The column's own name if it is one, and else its text.
    pub fn label(&self) -> String {
        if let Kind::Name(name) = &self.kind { name.clone() } else { self.to_string() }
    }

    /// The expressions directly inside it.
    pub fn parts(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Name(_) | Kind::Number(_) | Kind::Text(_) | Kind::Dot => Vec::new(),
            Kind::Call(_, arguments) => arguments.iter().map(|own| &own.value).collect(),
            Kind::Brackets(inner) | Kind::Unary(_, inner) => vec![inner],
            Kind::Chain(first, rest) => {
                std::iter::once(&**first).chain(rest.iter().map(|own| &own.1)).collect()
            }
        }
    }

    /// Calls `visit` with each column name in it, to change.
    pub fn each_name<E>(
        &mut self,
        visit: &mut impl FnMut(&mut String) -> Result<(), E>,
    ) -> Result<(), E> {
        match &mut self.kind {
            Kind::Name(name) => visit(name),
            Kind::Number(_) | Kind::Text(_) | Kind::Dot => Ok(()),
            Kind::Call(_, arguments) => {
                arguments.iter_mut().try_for_each(|own| own.value.each_name(visit))
            }
            Kind::Brackets(inner) | Kind::Unary(_, inner) => inner.each_name(visit),
            Kind::Chain(first, rest) => {
                first.each_name(visit)?;
                rest.iter_mut().try_for_each(|own| own.1.each_name(visit))
            }
        }
    }
}

/// A name as a formula has it: in backticks, unless it is a plain word.
pub fn quote(name: &str) -> String {
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
    if is_plain && !["TRUE", "FALSE"].contains(&name) { name.into() } else { enclose(name, '`') }
}

fn enclose(text: &str, mark: char) -> String {
    format!("{mark}{}{mark}", text.replace('\\', "\\\\").replace(mark, &format!("\\{mark}")))
}

/// In full or with an exponent, whichever is shorter.
fn spell(value: f64) -> String {
    let (plain, scientific) = (value.to_string(), format!("{value:e}"));
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let scientific = format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default());
    if plain.len() <= scientific.len() { plain } else { scientific }
}

impl Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Name(name) => out.write_str(&quote(name)),
            Kind::Number(value) => out.write_str(&spell(*value)),
            Kind::Text(text) if ["TRUE", "FALSE"].contains(&text.as_str()) => out.write_str(text),
            Kind::Text(text) => out.write_str(&enclose(text, '"')),
            Kind::Dot => out.write_str("."),
            Kind::Call(function, arguments) => {
                let spell = |Argument { name, value }: &Argument| match name {
                    Some(name) => format!("{} = {value}", quote(name)),
                    None => value.to_string(),
                };
                write!(
                    out,
                    "{}({})",
                    quote(function),
                    Vec::from_iter(arguments.iter().map(spell)).join(", ")
                )
            }
            Kind::Brackets(inner) => write!(out, "({inner})"),
            Kind::Unary(operator, inner) => write!(out, "{operator}{inner}"),
            Kind::Chain(first, rest) => {
                first.fmt(out)?;
                rest.iter().try_for_each(|(operator, own)| match *operator {
                    ":" | "/" | "^" => write!(out, "{operator}{own}"),
                    _ => write!(out, " {operator} {own}"),
                })
            }
        }
    }
}
