//! A family's bounds together, and their layout as a table.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::error::{Result, finite};
use crate::{Bound, Error, Term};

/// The bounds that apply to one setting, with the figures behind them. `Display` gives a table.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The setting, in a line.
    pub title: String,
    /// The bounds.
    pub bounds: Vec<Bound>,
    /// Related figures that are not bounds on a risk. They serialise as a map.
    #[serde(serialize_with = "as_map")]
    pub figures: Vec<Term>,
    /// What was left out and why, and how to read the rest.
    pub notes: Vec<String>,
}

fn as_map<S: Serializer>(terms: &[Term], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(terms.iter().map(|term| (term.name, term.value)))
}

impl Report {
    /// An empty report.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), bounds: Vec::new(), figures: Vec::new(), notes: Vec::new() }
    }

    /// The first bound called `name`.
    pub fn bound(&self, name: &str) -> Option<&Bound> {
        self.bounds.iter().find(|bound| bound.name == name)
    }

    /// The figure called `name`.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures.iter().find(|term| term.name == name).map(|term| term.value)
    }

    /// Adds a figure, which must be finite.
    #[doc(hidden)]
    pub fn add_figure(&mut self, name: &'static str, value: f64) -> Result<()> {
        self.figures.push(Term { name, value: finite(name, value)? });
        Ok(())
    }

    /// Adds a bound, or a note of the inputs that it lacks.
    pub(crate) fn add_if_given(&mut self, bound: Result<Bound>) -> Result<()> {
        match bound {
            Ok(bound) => self.bounds.push(bound),
            Err(missing @ Error::Missing { .. }) => self.notes.push(format!("{missing}.")),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// A number as the tables show it: whole numbers in full, others to four significant digits.
#[doc(hidden)]
pub fn significant(value: f64) -> String {
    let size = value.abs();
    if value.fract() == 0.0 && size < 1e7 {
        format!("{}", value + 0.0)
    } else if (1e-3..1e7).contains(&size) {
        format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize)
    } else {
        format!("{value:.3e}")
    }
}

/// Writes rows in left-aligned columns.
pub(crate) fn write_columns<const N: usize>(
    out: &mut fmt::Formatter<'_>,
    rows: &[[String; N]],
) -> fmt::Result {
    let widths: [usize; N] =
        std::array::from_fn(|j| rows.iter().map(|row| row[j].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}

/// Writes a paragraph in lines of at most 100 characters, hanging under `lead`.
pub(crate) fn write_wrapped(out: &mut fmt::Formatter<'_>, lead: &str, text: &str) -> fmt::Result {
    let mut line = lead.to_owned();
    for word in text.split_whitespace() {
        if line.len() > lead.len() && line.chars().count() + word.chars().count() > 100 {
            writeln!(out, "{}", line.trim_end())?;
            line = " ".repeat(lead.len());
        }
        line.extend([word, " "]);
    }
    writeln!(out, "{}", line.trim_end())
}

fn write_bounds(out: &mut fmt::Formatter<'_>, bounds: &[Bound]) -> fmt::Result {
    let mut conditions: Vec<&str> = Vec::new();
    let header = ["Bound", "On, and its terms", "  Value", "Delta", "Verdict", "Assumes"];
    let mut rows = vec![header.map(String::from)];
    for bound in bounds {
        for condition in &bound.assumes {
            if !conditions.contains(condition) {
                conditions.push(condition);
            }
        }
        let numbers: Vec<_> = (1..)
            .zip(&conditions)
            .filter(|(_, condition)| bound.assumes.contains(condition))
            .map(|(number, _)| number.to_string())
            .collect();
        let side = if bound.quantity.is_lower() { '≥' } else { '≤' };
        rows.push([
            bound.name.into(),
            bound.quantity.description().into(),
            format!("{side} {}", significant(bound.value)),
            bound.delta.map_or("-".into(), short),
            if bound.vacuous { "vacuous" } else { "informative" }.into(),
            numbers.join(","),
        ]);
        for term in bound.terms.iter().filter(|_| bound.terms.len() > 1) {
            let mut row: [String; 6] = Default::default();
            row[1] = format!("  {}", term.name.replace('_', " "));
            row[2] = format!("  {}", significant(term.value));
            rows.push(row);
        }
    }
    write_columns(out, &rows)?;
    writeln!(out, "\nEach bound fails with probability at most its delta, assuming that:")?;
    (1..).zip(conditions).try_for_each(|(i, text)| write_wrapped(out, &format!("{i:>3}. "), text))
}

/// [`significant`] without the zeros that end a fraction, for numbers that a user typed.
pub(crate) fn short(value: f64) -> String {
    let text = significant(value);
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    if digits.contains('.') {
        format!("{}{exponent}", digits.trim_end_matches('0').trim_end_matches('.'))
    } else {
        text
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.title)?;
        if !self.bounds.is_empty() {
            writeln!(out)?;
            write_bounds(out, &self.bounds)?;
        }
        if !self.figures.is_empty() {
            writeln!(out)?;
            let row = |term: &Term| [term.name.replace('_', " "), significant(term.value)];
            write_columns(out, &self.figures.iter().map(row).collect::<Vec<_>>())?;
        }
        if !self.notes.is_empty() {
            writeln!(out)?;
        }
        self.notes.iter().try_for_each(|note| write_wrapped(out, "- ", note))
    }
}
