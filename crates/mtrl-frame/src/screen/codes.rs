//! Numbers such as −999 that stand for "missing".

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use mtrl_data::{Column, Table, Team};
use rayon::prelude::*;

use crate::columns::cells;
use crate::columns::roles::Roles;
use crate::error::{CellProblem, Error};
use crate::formula::functions::{Use, sources};
use crate::formula::terms::Formula;
use crate::notice::Notice;

/// A gap is wide if it is this many times the distance from its near side to the median.
const GAP: f64 = 3.0;
/// The only negative value of a column needs no more than this many of the column's finest steps.
const STEPS: f64 = 1.5;

/// Whether `value` is written with nines alone, as −9, 999 and −99.9 are. A 9 and a price of 9.99 are too common to be suspected.
pub fn is_nines(value: f64) -> bool {
    let has_nines = (value == -9.0 || value.abs() >= 99.0) && value.abs().trunc() % 10.0 == 9.0;
    has_nines && value.abs().to_string().bytes().all(|digit| b"9.".contains(&digit))
}

/// Surveys count on from such a code for other reasons of being missing: −9, −8, −7.
fn is_in_series(value: f64) -> bool {
    is_nines(value)
        || (value < 0.0 && value.fract() == 0.0 && (is_nines(value - 1.0) || is_nines(value - 2.0)))
}

/// `table` without the cells that `roles` call missing. A task's name is never one.
pub fn blank<'a>(mut table: Cow<'a, Table>, roles: &Roles) -> Result<Cow<'a, Table>, Error> {
    let mut listed: BTreeMap<usize, Vec<&String>> = BTreeMap::new();
    for (name, codes) in &roles.codes {
        listed.extend(table.find(name)?.map(|j| (j, codes.iter().collect())));
    }
    if !roles.missing.is_empty() {
        let task = table.find(&roles.task).ok().flatten();
        (0..table.names().len())
            .filter(|j| Some(*j) != task)
            .for_each(|j| listed.entry(j).or_default().extend(&roles.missing));
    }
    for (j, codes) in listed {
        let numbers: Vec<f64> = codes.iter().filter_map(|code| cells::number(code)).collect();
        let is_code = |row: usize| match &table.columns()[j] {
            Column::Numbers(values) => numbers.contains(&values[row]),
            Column::Times(times) => times[row]
                .is_some_and(|time| codes.iter().any(|code| code.trim() == time.to_string())),
            Column::Text(labels) => {
                labels.get(row).is_some_and(|text| codes.iter().any(|code| code.trim() == text))
            }
        };
        if (0..table.n_rows()).any(is_code) {
            let (name, column) =
                (table.names()[j].clone(), cells::blanked(&table.columns()[j], is_code));
            table.to_mut().set_column(&name, column)?;
        }
    }
    Ok(table)
}

/// A value of nines that lies beyond a wide gap in one column.
struct Suspect {
    column: usize,
    value: f64,
    /// Where this part first has it.
    first_row: Option<usize>,
    count: usize,
}

/// Each column that has a repeated negative code, with that code. A positive one is an error, since it may be real.
pub(super) fn find(
    table: &Table,
    roles: &Roles,
    notices: &mut Vec<Notice>,
) -> Result<Vec<(String, String)>, Error> {
    let (team, quantities) = (table.team(), quantities(table, roles)?);
    let values = |j: usize| match &table.columns()[j] {
        Column::Numbers(values) if quantities.binary_search(&j).is_ok() => &values[..],
        _ => &[],
    };
    let ends = |j: usize| Team::ALONE.range(values(j).iter().copied()).into();
    let (mut least, mut most): (Vec<f64>, Vec<f64>) =
        (0..table.columns().len()).into_par_iter().map::<_, (f64, f64)>(ends).unzip();
    team.widen(&mut least, &mut most);
    let with_nines = (0..least.len()).filter(|j| is_nines(least[*j]) || is_nines(most[*j]));
    let suspects = Vec::from_iter(with_nines.flat_map(|j| suspects(values(j), j, team)));
    let mut totals: BTreeMap<u64, usize> = BTreeMap::new();
    suspects.iter().for_each(|own| *totals.entry(own.value.to_bits()).or_default() += own.count);
    let mut found = Vec::new();
    for Suspect { column, value, first_row, count } in suspects {
        let (column, code) = (table.names()[column].clone(), cells::spell(value));
        if let Some(first_row) = first_row.filter(|_| value > 0.0 && count > 1) {
            return Err(Error::cell(
                table.place(first_row),
                &column,
                CellProblem::CodeOrValue { code, count, column: column.clone() },
            ));
        } else if value < 0.0 && totals[&value.to_bits()] > 1 {
            notices.push(Notice::MissingCode { column: column.clone(), code: code.clone(), count });
            found.push((column, code));
        }
    }
    Ok(found)
}

/// The columns whose cells may be read as amounts, and that were not called literal.
fn quantities(table: &Table, roles: &Roles) -> Result<Vec<usize>, Error> {
    let place = |name: &str| table.find(name).ok().flatten();
    let places = |names: Vec<&str>| names.into_iter().filter_map(place).collect::<HashSet<usize>>();
    let targets =
        if roles.targets.is_empty() { std::slice::from_ref(&roles.target) } else { &roles.targets };
    let read = match &roles.formula {
        Some(text) => {
            let Ok(formula) = Formula::resolve(text, table.names(), &[]) else {
                return Ok(Vec::new());
            };
            let all = formula
                .variables
                .iter()
                .chain(&formula.offsets)
                .chain([&formula.target])
                .flat_map(sources);
            places(all.filter(|own| own.1 == Use::Value).map(|own| own.0).collect())
        }
        None if roles.features.is_empty() => (0..table.names().len()).collect(),
        None => places(
            roles
                .features
                .iter()
                .chain(targets)
                .flat_map(|name| name.split(':').chain([name.as_str()]))
                .collect(),
        ),
    };
    let singles = [&roles.weight, &roles.exposure, &roles.trials, &roles.frequency, &roles.group]
        .into_iter()
        .flatten();
    let classes = targets.iter().filter(|_| !roles.order.is_empty());
    let others =
        singles.chain([&roles.task]).chain(&roles.categorical).chain(&roles.ignore).chain(classes);
    let mut others = places(others.map(String::as_str).collect());
    for name in &roles.literal {
        others.insert(table.require(name).map_err(|cause| Error::Flag { flag: "literal", cause })?);
    }
    Ok((0..table.names().len()).filter(|j| read.contains(j) && !others.contains(j)).collect())
}

fn suspects(values: &[f64], column: usize, team: &Team) -> Vec<Suspect> {
    let (nines, mut others): (Vec<f64>, Vec<f64>) =
        values.iter().filter(|own| own.is_finite()).partition(|own| is_in_series(**own));
    let Some(others) = Others::new(&mut others, team) else { return Vec::new() };
    let distinct = team.union(
        nines.iter().map(|own| own.to_bits()).collect::<BTreeSet<_>>().into_iter().collect(),
    );
    let suspect = |value: f64| Suspect {
        column,
        value,
        first_row: values.iter().position(|own| *own == value),
        count: team.count(nines.iter().filter(|own| **own == value).count()),
    };
    distinct
        .into_iter()
        .map(f64::from_bits)
        .filter(|own| others.are_far_from(*own))
        .map(suspect)
        .collect()
}

/// The values of a column that are no nines.
struct Others {
    least: f64,
    median: f64,
    most: f64,
    finest_step: f64,
}

impl Others {
    /// There are none unless they differ. Against one value, any coding is as good as another.
    fn new(values: &mut [f64], team: &Team) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let [least, most] = team.range(values.iter().copied());
        let steps = values.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0);
        let finest_step = team.range(steps)[0].min(most - least);
        let median = team.quantile(values, 0.5)?;
        (least < most).then_some(Self { least, median, most, finest_step })
    }

    /// Whether a wide gap parts `value` from them.
    fn are_far_from(&self, value: f64) -> bool {
        let Self { least, median, most, finest_step } = *self;
        let (gap, edge) = if value < 0.0 { (least - value, least) } else { (value - most, most) };
        let is_only_negative = value < 0.0 && least >= 0.0 && gap > STEPS * finest_step;
        is_only_negative || gap > GAP * (edge - median).abs().max(0.5 * (most - least))
    }
}
