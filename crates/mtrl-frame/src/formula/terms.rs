//! A formula's terms, by Wilkinson and Rogers's (1973) algebra as R and lme4 have it.

use std::collections::HashSet;

use mtrl_data::{require_name, tidy};

use super::error::{FormulaError, FormulaProblem, Unresolved};
use super::functions;
use super::parse;
use super::syntax::{Argument, Expression, Kind};
use crate::limits::MAX_TERMS;

/// A product of variables, as their ascending places in [`Formula::variables`].
pub type Term = Vec<usize>;

/// Terms in the order of their degree.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Terms {
    pub intercept: bool,
    pub terms: Vec<Term>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RandomTerms {
    pub effects: Terms,
    /// Its place in [`Formula::groupings`].
    pub grouping: usize,
    pub structure: Structure,
}

/// What is assumed of a random term's covariance.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Structure {
    /// Nothing.
    Free,
    /// The rank that `rr` gives it.
    Rank(usize),
    /// That of `ar1`, whose one effect is the time.
    Autoregressive,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Grouping {
    /// As lme4 calls it.
    pub label: String,
    /// The variables whose levels it joins.
    pub parts: Vec<Expression>,
}

/// The terms of a second linear predictor.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictor {
    pub fixed: Terms,
    pub random: Vec<RandomTerms>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Formula {
    /// As R would print it, with any `.` spelled out.
    pub text: String,
    pub target: Expression,
    /// With `cbind`, the trials.
    pub trials: Option<Expression>,
    pub variables: Vec<Expression>,
    pub offsets: Vec<Expression>,
    pub fixed: Terms,
    pub random: Vec<RandomTerms>,
    pub groupings: Vec<Grouping>,
    /// The model of extra zeros. Its variables and groupings are among the formula's.
    pub zeros: Option<Predictor>,
}

impl Formula {
    /// A formula whose names are as they were typed, and in which `.` stands for nothing.
    pub fn parse(text: &str) -> Result<Self, FormulaError> {
        let parsed = parse::formula(text).and_then(|(left, right)| Self::expand(left, right, &[]));
        parsed.map_err(|error| error.within(text))
    }

    /// A formula on a table with these column `names`. `.` stands for all that it does not name otherwise, and
    /// that are not `taken`.
    pub fn resolve(text: &str, names: &[String], taken: &[&String]) -> Result<Self, Unresolved> {
        let unresolved = Self::parse(text)?;
        let (mut left, mut right) = parse::formula(text)?;
        // A table may hold a computed column in place of those that it is computed from.
        let computed = unresolved
            .expressions()
            .filter(|own| !matches!(own.kind, Kind::Name(_)) && names.contains(&own.label()));
        let excused: HashSet<&str> =
            computed.flat_map(functions::sources).map(|source| source.0).collect();
        let mut find = |name: &mut String| {
            match require_name(names, &tidy(name)) {
                Ok(j) => name.clone_from(&names[j]),
                Err(_) if excused.contains(name.as_str()) => {}
                Err(cause) => return Err(Unresolved::Column(cause)),
            }
            Ok(())
        };
        left.each_name(&mut find)?;
        right.each_name(&mut find)?;

        let named =
            Self::expand(left.clone(), right.clone(), &[]).map_err(|error| error.within(text))?;
        let groupings = named.groupings.iter().flat_map(|grouping| &grouping.parts);
        let used: HashSet<&str> = groupings
            .chain([&left])
            .chain(&named.offsets)
            .flat_map(functions::sources)
            .map(|own| own.0)
            .collect();
        let others: Vec<&String> = names
            .iter()
            .filter(|name| !used.contains(name.as_str()) && !taken.contains(name))
            .collect();
        Ok(Self::expand(left, right, &others).map_err(|error| error.within(text))?)
    }

    /// Every expression that becomes a column.
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let groupings = self.groupings.iter().flat_map(|grouping| &grouping.parts);
        [&self.target]
            .into_iter()
            .chain(&self.trials)
            .chain(&self.variables)
            .chain(&self.offsets)
            .chain(groupings)
    }

    /// The names of the columns that it reads, each once.
    pub fn columns(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        self.expressions()
            .flat_map(functions::sources)
            .filter(|own| seen.insert(own.0))
            .map(|own| own.0.into())
            .collect()
    }

    /// Those that its left side reads.
    pub fn target_columns(&self) -> Vec<String> {
        let left = [&self.target].into_iter().chain(&self.trials).flat_map(functions::sources);
        let mut seen = HashSet::new();
        left.filter(|own| seen.insert(own.0)).map(|own| own.0.into()).collect()
    }

    /// Those that one of its variables reads.
    pub fn columns_of(&self, variable: usize) -> Vec<String> {
        let mut columns: Vec<String> = functions::sources(&self.variables[variable])
            .into_iter()
            .map(|own| own.0.into())
            .collect();
        columns.dedup();
        columns
    }

    fn expand(
        left: Expression,
        mut right: Expression,
        others: &[&String],
    ) -> Result<Self, FormulaError> {
        spell_out_dots(&mut right, others);
        let (target, trials) = response(&left)?;
        let mut formula = Self {
            text: format!("{left} ~ {right}"),
            target,
            trials,
            variables: Vec::new(),
            offsets: Vec::new(),
            fixed: Terms::default(),
            random: Vec::new(),
            groupings: Vec::new(),
            zeros: None,
        };
        formula.fixed = formula.terms(&right, true)?;
        formula.forget_unused_variables();
        formula.expressions().try_for_each(functions::check)?;
        let label = formula.target.label();
        match formula
            .variables
            .iter()
            .chain(formula.groupings.iter().flat_map(|own| &own.parts))
            .find(|own| own.label() == label)
        {
            Some(twin) => Err(FormulaProblem::TargetOnBothSides(label).at(twin.place)),
            None => Ok(formula),
        }
    }

    /// The terms of one side of a `~` or a `|`. Only that of the `~` `is_outermost`.
    fn terms(
        &mut self,
        expression: &Expression,
        is_outermost: bool,
    ) -> Result<Terms, FormulaError> {
        let Sum { intercept, mut terms } = self.sum(expression, is_outermost)?;
        terms.sort_by_key(Vec::len);
        Ok(Terms { intercept: intercept.unwrap_or(true), terms })
    }

    /// Random terms and offsets are taken out on the way, where they are `allowed`.
    fn sum(&mut self, expression: &Expression, allowed: bool) -> Result<Sum, FormulaError> {
        let misplaced = |what| Err(FormulaProblem::Misplaced(what).at(expression.place));
        match &expression.kind {
            Kind::Number(value) if [0.0, 1.0].contains(value) => {
                Ok(Sum { intercept: Some(*value == 1.0), terms: Vec::new() })
            }
            Kind::Number(_) | Kind::Text(_) => misplaced(
                "has a value where a term should be; arithmetic goes inside I(), and a name with spaces in backticks",
            ),
            Kind::Dot => Ok(Sum::default()),
            Kind::Brackets(inner) if split_bar(inner).is_some() => {
                self.take_random(inner, Structure::Free, allowed)
            }
            Kind::Brackets(inner) | Kind::Unary("+", inner) => self.sum(inner, allowed),
            Kind::Unary("-", inner) => Ok(Sum::default().less(self.sum(inner, false)?)),
            Kind::Call(function, arguments) if function == "rr" => match reduced_rank(arguments) {
                Some((bar, rank)) => self.take_random(bar, Structure::Rank(rank), allowed),
                None => Err(FormulaProblem::Arguments {
                    function: function.clone(),
                    usage: "rr(x + z | g, d = 2)",
                }
                .at(expression.place)),
            },
            Kind::Call(function, arguments) if function == "ar1" => match &arguments[..] {
                [bar] if split_bar(&bar.value).is_some_and(|own| own.1 == "|") => {
                    self.take_random(&bar.value, Structure::Autoregressive, allowed)
                }
                _ => Err(FormulaProblem::Arguments {
                    function: function.clone(),
                    usage: "ar1(t | g)",
                }
                .at(expression.place)),
            },
            Kind::Call(function, _) if function == "offset" && !allowed => {
                misplaced("can only add an offset to its fixed terms")
            }
            Kind::Call(function, _) if function == "offset" => {
                self.offsets.push(expression.clone());
                Ok(Sum::default())
            }
            Kind::Name(_) | Kind::Call(..) => {
                Ok(Sum { intercept: None, terms: vec![vec![self.variable(expression)?]] })
            }
            Kind::Chain(first, rest) if !["|", "||"].contains(&rest[0].0) => {
                self.chain(first, rest, allowed)
            }
            Kind::Chain(..) => misplaced("needs brackets around a random term, as in (1 | g)"),
            Kind::Unary(..) => misplaced("has logic among its terms; put it inside I()"),
        }
    }

    fn chain(
        &mut self,
        first: &Expression,
        rest: &[(&'static str, Expression)],
        allowed: bool,
    ) -> Result<Sum, FormulaError> {
        let mut sum = self.sum(first, allowed && ["+", "-"].contains(&rest[0].0))?;
        for (operator, next) in rest {
            if *operator == "^" {
                let Kind::Number(power @ 1.0..) = next.without_brackets().kind else {
                    return Err(FormulaProblem::Expected("a whole power from 1").at(next.place));
                };
                sum.terms = power_of(&sum.terms, power as usize)?;
                continue;
            }
            let other = self.sum(next, allowed && *operator == "+")?;
            let all_of = |terms: &[Term]| vec![product(&terms.concat(), &[])];
            match *operator {
                "+" => {
                    (sum.intercept, sum.terms) =
                        (other.intercept.or(sum.intercept), union(sum.terms, other.terms)?)
                }
                "-" => sum = sum.less(other),
                ":" => sum.terms = cross(&sum.terms, &other.terms)?,
                "*" => {
                    sum.terms = union(
                        union(sum.terms.clone(), other.terms.clone())?,
                        cross(&sum.terms, &other.terms)?,
                    )?
                }
                "/" => {
                    sum.terms = union(sum.terms.clone(), cross(&all_of(&sum.terms), &other.terms)?)?
                }
                "%in%" => sum.terms = cross(&sum.terms, &all_of(&other.terms))?,
                _ => {
                    return Err(FormulaProblem::Misplaced(
                        "has logic among its terms; put it inside I()",
                    )
                    .at(next.place));
                }
            }
        }
        Ok(sum)
    }

    fn variable(&mut self, expression: &Expression) -> Result<usize, FormulaError> {
        let is_same = |own: &Expression| match (&own.kind, &expression.kind) {
            (Kind::Name(a), Kind::Name(b)) => a == b,
            (Kind::Call(..), Kind::Call(..)) => own.to_string() == expression.to_string(),
            _ => false,
        };
        let place = self.variables.iter().position(is_same).unwrap_or(self.variables.len());
        self.variables.extend((place == self.variables.len()).then(|| expression.clone()));
        if place < MAX_TERMS { Ok(place) } else { Err(FormulaProblem::TooMany("variables").into()) }
    }

    /// Adds the random terms of a `bar`, and returns no fixed ones.
    fn take_random(
        &mut self,
        bar: &Expression,
        structure: Structure,
        allowed: bool,
    ) -> Result<Sum, FormulaError> {
        let Some((effects, operator, grouping)) = split_bar(bar).filter(|_| allowed) else {
            return Err(FormulaProblem::Misplaced(
                "can only add a random term, such as (1 | g), to its other terms",
            )
            .at(bar.place));
        };
        let effects = self.terms(effects, false)?;
        if !effects.intercept && effects.terms.is_empty() {
            return Err(FormulaProblem::Expected("an effect that varies").at(bar.place));
        }
        if structure == Structure::Autoregressive
            && !matches!(&effects.terms[..], [only] if only.len() == 1)
        {
            return Err(FormulaProblem::Expected("one column of times").at(bar.place));
        }
        let apart =
            effects.terms.iter().map(|term| Terms { intercept: false, terms: vec![term.clone()] });
        let blocks: Vec<Terms> = match operator {
            "||" => effects
                .intercept
                .then(|| Terms { intercept: true, terms: Vec::new() })
                .into_iter()
                .chain(apart)
                .collect(),
            _ => vec![effects.clone()],
        };
        for found in groupings(grouping)? {
            let key =
                |own: &Grouping| own.parts.iter().map(Expression::label).collect::<HashSet<_>>();
            let grouping = self
                .groupings
                .iter()
                .position(|own| key(own) == key(&found))
                .unwrap_or(self.groupings.len());
            self.groupings.extend((grouping == self.groupings.len()).then_some(found));
            for effects in blocks.iter().cloned() {
                let term = RandomTerms { effects, grouping, structure };
                self.random.extend((!self.random.contains(&term)).then_some(term));
            }
            if self.random.len() > MAX_TERMS / 10 {
                return Err(FormulaProblem::Misplaced("has too many random terms").at(bar.place));
            }
        }
        Ok(Sum::default())
    }

    /// A variable that was taken away again is no column of the model.
    fn forget_unused_variables(&mut self) {
        let all = std::iter::once(&mut self.fixed)
            .chain(self.random.iter_mut().map(|own| &mut own.effects));
        let mut places: Vec<&mut usize> = all.flat_map(|own| &mut own.terms).flatten().collect();
        let used = product(&Vec::from_iter(places.iter().map(|place| **place)), &[]);
        places.iter_mut().for_each(|place| **place = used.partition_point(|own| own < place));
        self.variables = used.iter().map(|place| self.variables[*place].clone()).collect();
    }
}

/// Terms, and what was last said of the intercept.
#[derive(Default)]
struct Sum {
    intercept: Option<bool>,
    terms: Vec<Term>,
}

impl Sum {
    fn less(mut self, other: Self) -> Self {
        let gone: HashSet<&Term> = other.terms.iter().collect();
        self.terms.retain(|term| !gone.contains(term));
        Self { intercept: other.intercept.map(|has| !has).or(self.intercept), ..self }
    }
}

fn product(first: &[usize], second: &[usize]) -> Term {
    let mut term = [first, second].concat();
    term.sort_unstable();
    term.dedup();
    term
}

fn union(
    mut terms: Vec<Term>,
    more: impl IntoIterator<Item = Term>,
) -> Result<Vec<Term>, FormulaError> {
    let mut more = more.into_iter().peekable();
    let is_one = more.size_hint().1 == Some(1);
    let mut seen: HashSet<Term> =
        terms.iter().filter(|own| !is_one || more.peek() == Some(own)).cloned().collect();
    for term in more {
        terms.extend(seen.insert(term.clone()).then_some(term));
        if terms.len() > MAX_TERMS {
            return Err(FormulaProblem::TooMany("terms").into());
        }
    }
    Ok(terms)
}

fn cross(first: &[Term], second: &[Term]) -> Result<Vec<Term>, FormulaError> {
    if first.len() * second.len() > 50 * MAX_TERMS {
        return Err(FormulaProblem::TooMany("terms").into());
    }
    union(Vec::new(), first.iter().flat_map(|a| second.iter().map(move |b| product(a, b))))
}

fn power_of(terms: &[Term], power: usize) -> Result<Vec<Term>, FormulaError> {
    let mut all = terms.to_vec();
    for _ in 1..power {
        let more = cross(terms, &all)?;
        if std::mem::replace(&mut all, more).len() == all.len() {
            break;
        }
    }
    Ok(all)
}

/// The effects, the bar and the grouping.
fn split_bar(expression: &Expression) -> Option<(&Expression, &'static str, &Expression)> {
    let Kind::Chain(effects, rest) = &expression.kind else { return None };
    if let [(bar @ ("|" | "||"), grouping)] = &rest[..] {
        Some((effects, bar, grouping))
    } else {
        None
    }
}

fn reduced_rank(arguments: &[Argument]) -> Option<(&Expression, usize)> {
    let (bar, rank) = match arguments {
        [bar] => (bar, 2.0),
        [bar, Argument { name, value: Expression { kind: Kind::Number(rank), .. } }]
            if name.as_deref().is_none_or(|own| own == "d") =>
        {
            (bar, *rank)
        }
        _ => return None,
    };
    (split_bar(&bar.value)?.1 == "|" && rank >= 1.0 && rank.fract() == 0.0)
        .then_some((&bar.value, rank as usize))
}

/// `g/h` is g, and h within g.
fn groupings(expression: &Expression) -> Result<Vec<Grouping>, FormulaError> {
    let (first, rest) = match &expression.without_brackets().kind {
        Kind::Name(_) | Kind::Call(..) => {
            let part = expression.without_brackets().clone();
            return Ok(vec![Grouping { label: part.label(), parts: vec![part] }]);
        }
        Kind::Chain(first, rest)
            if rest.iter().all(|own| ["/", ":", "+"].contains(&own.0))
                && rest.len() <= crate::limits::MAX_NESTING =>
        {
            (first, rest)
        }
        _ => {
            return Err(
                FormulaProblem::Expected("a grouping, such as g, g:h or g/h,").at(expression.place)
            );
        }
    };
    let mut all = groupings(first)?;
    for (operator, next) in rest {
        let (others, outer) = (groupings(next)?, all[all.len() - 1].clone());
        let within = |own: &Grouping| Grouping {
            label: if outer.parts.len() > 1 {
                format!("{}:({})", own.label, outer.label)
            } else {
                format!("{}:{}", own.label, outer.label)
            },
            parts: [&own.parts[..], &outer.parts].concat(),
        };
        let joined = |(a, b): (&Grouping, &Grouping)| Grouping {
            label: format!("{}:{}", a.label, b.label),
            parts: [&a.parts[..], &b.parts].concat(),
        };
        match *operator {
            "/" => all.extend(others.iter().map(within)),
            ":" => {
                all = all
                    .iter()
                    .flat_map(|a| others.iter().map(move |b| (a, b)))
                    .map(joined)
                    .collect()
            }
            _ => all.extend(others),
        }
        if all.len() > MAX_TERMS / 10 {
            return Err(FormulaProblem::Misplaced("has too many random terms").at(next.place));
        }
    }
    Ok(all)
}

/// The target, and with `cbind` the trials.
fn response(left: &Expression) -> Result<(Expression, Option<Expression>), FormulaError> {
    let left = left.without_brackets();
    let (successes, failures) = match &left.kind {
        Kind::Call(function, arguments) if function == "cbind" => match &arguments[..] {
            [successes, failures] => (successes.value.clone(), &failures.value),
            _ => {
                return Err(FormulaProblem::Arguments {
                    function: function.clone(),
                    usage: "cbind(yes, no)",
                }
                .at(left.place));
            }
        },
        _ if functions::sources(left).is_empty() => {
            return Err(FormulaProblem::Expected("a column as its target").at(left.place));
        }
        _ => return Ok((left.clone(), None)),
    };
    let trials = match &failures.kind {
        // Then new rows need no successes to have their trials.
        Kind::Chain(trials, rest) if matches!(&rest[..], [("-", own)] if own.label() == successes.label()) => {
            (**trials).clone()
        }
        _ => Expression::chain(successes.clone(), "+", [failures.clone()]),
    };
    Ok((successes, Some(trials)))
}

fn spell_out_dots(expression: &mut Expression, others: &[&String]) {
    match &mut expression.kind {
        Kind::Dot if !others.is_empty() => {
            let mut names = others.iter().map(|name| Expression {
                place: expression.place,
                kind: Kind::Name((*name).clone()),
            });
            let Some(first) = names.next() else { return };
            expression.kind = if others.len() == 1 {
                first.kind
            } else {
                Kind::Brackets(Expression::chain(first, "+", names).into())
            };
        }
        Kind::Brackets(inner) | Kind::Unary(_, inner) => spell_out_dots(inner, others),
        Kind::Call(function, arguments) if function == "rr" => {
            arguments.iter_mut().for_each(|own| spell_out_dots(&mut own.value, others))
        }
        Kind::Chain(first, rest) => {
            spell_out_dots(first, others);
            rest.iter_mut().for_each(|own| spell_out_dots(&mut own.1, others));
        }
        _ => {}
    }
}
