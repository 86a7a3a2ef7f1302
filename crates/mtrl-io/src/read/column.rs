//! Building one column from cells, and deciding whether it holds numbers or text.

use std::collections::HashSet;

use mtrl_data::{Column, ColumnKind, Labels, Time};

use super::number::{
    self, Notation, boolean, decoration, is_failed_formula, is_missing, is_missing_number,
    is_number,
};
use super::options::shown;
use super::record::{Cell, Declared, Record, Stored, Want};

/// How many distinct numbers of a target keep their spelling.
const SPELLINGS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// Inferred, and every cell so far was missing.
    Undecided,
    Numbers,
    Text,
    Times,
}

/// Watches a column that was inferred to be text, in case its first rows were misleading.
#[derive(Debug, Clone, Default)]
struct Tally {
    /// Among the cells that have been taken.
    numbers: u64,
    words: u64,
    first_word: Option<(u64, String)>,
}

#[derive(Debug)]
pub(super) struct Builder {
    pub name: String,
    /// The column's position in a record.
    pub position: usize,
    /// Of all the numbers so far, to recognise a row of totals.
    pub sum: f64,
    pub spellings: Vec<(f64, String)>,
    /// The first cell that was read as thousands but could be a fraction: its line, text and value.
    pub guess: Option<(u64, String, f64)>,
    /// Whether the cells are only copied to an output, so that any text will do.
    pub is_copy: bool,
    kind: ColumnKind,
    declared: Declared,
    state: State,
    numbers: Vec<f64>,
    labels: Labels,
    times: Vec<Option<Time>>,
    tally: Option<Tally>,
}

impl Builder {
    pub fn new(
        name: &str,
        position: usize,
        kind: ColumnKind,
        declared: Declared,
        sample: &[Record],
        notation: &Notation,
    ) -> Self {
        let is_filled = |row: &&Record| {
            let text = row.text(position);
            !is_missing(&text) && !notation.is_declared_missing(&text)
        };
        let filled = || sample.iter().filter(is_filled);
        let is_labelled = !declared.labels.is_empty()
            && filled().all(|row| declared.labels.contains_key(&*row.text(position)));
        let stored = match declared.stored {
            Stored::Unknown => stored_times(filled().map(|row| row.cell(position))),
            _ if is_labelled => Stored::Text,
            stored => stored,
        };
        let (state, watched) = match (kind, stored) {
            (ColumnKind::Infer | ColumnKind::Time, Stored::Date | Stored::Duration) => {
                (State::Times, false)
            }
            (ColumnKind::Number, _)
            | (ColumnKind::Infer | ColumnKind::Target, Stored::Number)
            | (ColumnKind::Target, Stored::Duration) => (State::Numbers, false),
            (ColumnKind::Infer | ColumnKind::Target, Stored::Unknown) => {
                let cells: Vec<_> = filled().map(|row| row.text(position)).collect();
                let cells: Vec<&str> = cells.iter().map(AsRef::as_ref).collect();
                // Two classes may be spelled `0` and `event`.
                let is_binary = kind == ColumnKind::Target && distinct(&cells) == 2;
                let is_word = |cell: &&str| !is_number(cell) && !is_missing_number(cell);
                match is_binary && cells.iter().any(is_word) {
                    true => (State::Text, false),
                    false => (infer(&cells, kind), true),
                }
            }
            _ => (State::Text, false),
        };
        Self {
            name: name.to_owned(),
            position,
            sum: 0.0,
            spellings: Vec::new(),
            guess: None,
            is_copy: false,
            kind,
            declared,
            state,
            numbers: Vec::new(),
            labels: Labels::new(),
            times: Vec::new(),
            tally: watched.then(Tally::default),
        }
    }

    pub fn holds_numbers(&self) -> bool {
        self.state == State::Numbers
    }

    /// Whether it is taken as numbers, though the file has labels for some of them.
    pub fn hides_labels(&self) -> bool {
        self.kind != ColumnKind::Number && self.holds_numbers() && !self.declared.labels.is_empty()
    }

    /// Makes room for `rows` more numbers, or returns false if the system has none.
    pub fn try_reserve(&mut self, rows: usize) -> bool {
        matches!(self.state, State::Text | State::Times) || self.numbers.try_reserve(rows).is_ok()
    }

    fn keeps_spellings(&self) -> bool {
        self.kind == ColumnKind::Target && self.spellings.len() < SPELLINGS
    }

    pub fn want(&self, notation: &Notation) -> Want {
        let plain = self.holds_numbers() && notation.is_plain() && !self.keeps_spellings();
        if plain { Want::Value } else { Want::Spelling }
    }

    /// Adds this column's cell of `record`, and returns the bytes of text that it took to hold.
    #[inline]
    pub fn push(&mut self, record: &Record, notation: &Notation) -> Result<usize, String> {
        if let Cell::Number(value) = record.cell(self.position)
            && self.holds_numbers()
            && !self.keeps_spellings()
            && let Some(value) = notation.accept(value)
        {
            self.push_number(value);
            return Ok(0);
        }
        self.push_any(record, notation)
    }

    #[inline]
    fn push_number(&mut self, value: f64) {
        self.numbers.push(value);
        self.sum += if value.is_nan() { 0.0 } else { value };
    }

    #[inline(never)]
    fn push_any(&mut self, record: &Record, notation: &Notation) -> Result<usize, String> {
        let cell = record.cell(self.position);
        let mut text = match cell {
            Cell::Unreadable(cause) => return Err(cause.into()),
            Cell::Time(time) if self.state == State::Times => return self.push_time(time),
            _ => record.text(self.position),
        };
        let mut is_absent = !self.holds_numbers() && self.is_absent(cell, &text, notation);
        if let Some(label) = self.declared.labels.get(&*text).filter(|_| self.state == State::Text)
        {
            is_absent |= notation.is_declared_missing(label);
            text = label.clone().into();
        }
        // A sheet's later dates may have been typed as text.
        if self.state == State::Times && !is_absent {
            (self.state, self.labels) =
                (State::Text, Labels::of_times(&std::mem::take(&mut self.times)));
        }
        if self.state == State::Undecided && !is_absent {
            self.state = infer(&[&text], self.kind);
            if self.state == State::Text {
                self.numbers.drain(..).for_each(|_| self.labels.push(None));
            }
        }
        match self.state {
            State::Undecided => self.numbers.push(f64::NAN),
            State::Times => self.times.push(None),
            State::Numbers => {
                let accept = |value| notation.accept(value).ok_or_else(|| number::infinite(&text));
                let value = match cell {
                    Cell::Number(value) => accept(value)?,
                    Cell::Time(time) if time.is_span() => time.days(),
                    Cell::Text(..) if self.declared.stored == Stored::Number => {
                        accept(fast_float2::parse(&*text).unwrap_or(f64::INFINITY))?
                    }
                    _ => self.read(&text, record.number, notation)?,
                };
                if self.keeps_spellings()
                    && !value.is_nan()
                    && self.spellings.iter().all(|s| s.0 != value)
                {
                    self.spellings.push((value, text.into_owned()));
                }
                self.push_number(value);
            }
            State::Text if is_absent => self.labels.push(None),
            State::Text if self.may_be_formula() && is_failed_formula(&text) => {
                return Err(format!(
                    "{} is a formula's error; correct it, or name it with --missing if it marks a \
                     missing value",
                    shown(&text)
                ));
            }
            State::Text => return Ok(self.push_label(&text, record.number)),
        }
        Ok(0)
    }

    fn push_time(&mut self, time: Time) -> Result<usize, String> {
        if self
            .times
            .iter()
            .rev()
            .flatten()
            .next()
            .is_some_and(|last| last.is_span() != time.is_span())
        {
            return Err(format!(
                "`{time}` and the cell above it are not both dates, or both times; give them one format"
            ));
        }
        self.times.push(Some(time));
        Ok(size_of::<Time>())
    }

    /// Returns the bytes of text that it took to hold.
    fn push_label(&mut self, text: &str, line: u64) -> usize {
        let levels = self.labels.levels().len();
        self.labels.push(Some(text));
        if self.labels.levels().len() == levels {
            return 0;
        }
        if let Some(Tally { first_word: first @ None, .. }) = &mut self.tally
            && !is_number(text)
        {
            *first = Some((line, text.to_owned()));
        }
        // A new level is held twice, in a list and in its index.
        2 * (text.len() + 40)
    }

    fn may_be_formula(&self) -> bool {
        self.declared.stored == Stored::Unknown && !self.is_copy
    }

    /// Whether a cell of a column that does not hold numbers is missing.
    fn is_absent(&self, cell: Cell, text: &str, notation: &Notation) -> bool {
        let is_declared = || match cell {
            Cell::Number(value) => notation.is_declared_missing_value(value),
            _ => notation.is_declared_missing(text),
        };
        match (self.kind, self.declared.stored) {
            _ if text.is_empty() => true,
            (ColumnKind::Id, _) => {
                self.may_be_formula() && is_failed_formula(text) && is_declared()
            }
            // Such a file has nulls of its own, so `NA` is what it says.
            (_, Stored::Text | Stored::Number) => is_declared(),
            _ => is_missing(text) || is_declared(),
        }
    }

    fn read(&mut self, text: &str, line: u64, notation: &Notation) -> Result<f64, String> {
        let value = notation.read(text).map_err(|cause| match self.kind {
            ColumnKind::Infer if !is_number(text) => format!("{cause}{CATEGORICAL}"),
            _ => cause,
        })?;
        if self.guess.is_none() && !value.is_nan() && notation.is_guess(text) {
            self.guess = Some((line, text.to_owned(), value));
        }
        Ok(value)
    }

    /// The cells added since the last call.
    pub fn take(&mut self) -> Column {
        if let Some(tally) = &mut self.tally {
            tally.count(&self.labels);
        }
        match self.state {
            State::Text => Column::Text(
                match (std::mem::take(&mut self.labels), self.declared.order.clone()) {
                    (labels, Some(order)) => labels.with_order(order),
                    (labels, None) => labels,
                },
            ),
            State::Times => Column::Times(std::mem::take(&mut self.times)),
            _ => Column::Numbers(std::mem::take(&mut self.numbers)),
        }
    }

    /// At the end of the file: the line and the complaint, if a column of text was mostly numbers.
    pub fn verdict(&self) -> Option<(u64, String)> {
        let mut tally = self.tally.clone()?;
        tally.count(&self.labels);
        let (line, word) = tally.first_word.filter(|_| tally.numbers > tally.words)?;
        let cause = format!(
            "{} is not a number, but most of the column is; name it with --missing if it marks a \
             missing value{}",
            shown(&word),
            if self.kind == ColumnKind::Infer { CATEGORICAL } else { "" }
        );
        Some((line, cause))
    }
}

const CATEGORICAL: &str = ". If the column holds categories, name it with --categorical";

impl Tally {
    fn count(&mut self, labels: &Labels) {
        let mut counts = vec![0; labels.levels().len()];
        let filled = labels.codes().iter().filter(|code| **code != Labels::MISSING);
        filled.for_each(|code| counts[*code as usize] += 1);
        for (text, count) in labels.levels().iter().zip(counts) {
            if is_number(text) {
                self.numbers += count;
            } else if !is_missing_number(text) {
                self.words += count;
            }
        }
    }
}

/// What a column with no declared type holds, if its `cells` are all times.
fn stored_times(mut cells: impl Iterator<Item = Cell>) -> Stored {
    match cells.next() {
        Some(Cell::Time(first)) if cells.all(|cell| matches!(cell, Cell::Time(_))) => {
            if first.is_span() { Stored::Duration } else { Stored::Date }
        }
        _ => Stored::Unknown,
    }
}

fn distinct(cells: &[&str]) -> usize {
    cells.iter().collect::<HashSet<_>>().len()
}

/// What a column holds, from cells that are not missing. A column that is mostly numbers is
/// `Numbers`, so that its stray text becomes an error and not a category.
fn infer(cells: &[&str], kind: ColumnKind) -> State {
    if cells.is_empty() {
        return State::Undecided;
    }
    let (numbers, mut words): (Vec<&str>, Vec<&str>) =
        cells.iter().partition(|cell| is_number(cell));
    words.retain(|word| !is_missing_number(word));
    if words.is_empty() {
        return if numbers.is_empty() { State::Text } else { State::Numbers };
    }
    // Programs disagree on how to spell `TRUE`, so as a feature it is 1 in all of them.
    let is_flag = kind == ColumnKind::Infer && words.iter().all(|word| boolean(word).is_some());
    let is_numeric = numbers.len() > words.len() || distinct(&numbers) > distinct(&words);
    if is_flag || is_numeric || are_amounts(&words) { State::Numbers } else { State::Text }
}

/// Tells `$12.50` and `71 kg` from categories such as `1st` and `36 months`.
fn are_amounts(words: &[&str]) -> bool {
    let decorations: Vec<_> = words.iter().filter_map(|word| decoration(word)).collect();
    let units: HashSet<_> = decorations.iter().collect();
    let is_money = |(before, after): &&(&str, &str)| {
        [before, after].iter().any(|unit| unit.contains(['$', '€', '£', '¥', '₹', '%']))
            && !before.contains(['<', '>'])
    };
    2 * decorations.len() > words.len()
        && units.len() <= 3
        && (distinct(words) > 12
            || (decorations.len() == words.len() && units.iter().all(is_money)))
}
