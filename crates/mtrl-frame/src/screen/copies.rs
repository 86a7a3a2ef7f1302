//! Rows that a join or a paste has repeated. They would pass for evidence, and be validated against themselves.
//!
//! Equal rows are natural where the columns take few values, where repeated measurements may agree, and where the target
//! follows from the features. So they count as copies only if some column takes many values, and if neither chance nor a
//! design can be why they are equal.

use std::collections::{HashMap, HashSet};

use mtrl_data::{Column, Place, Table, Team};
use rayon::prelude::*;

use crate::columns::roles::Roles;

/// Fewer copies than this number, or than this share of the rows, change no result that matters.
const FEWEST: usize = 10;
const MATERIAL: f64 = 0.05;
/// A column takes many values if it has more than this many.
const MANY_VALUES: usize = 32;
/// A target is continuous if this share of the distinct rows have a value of their own.
const OWN_VALUES: f64 = 0.99;

/// Rows coincide beyond chance at this many times what it gives. Under this share of that, their features are a grid.
const BEYOND_CHANCE: f64 = 3.0;
const GRID: f64 = 0.8;
/// Fewer rows than this are not worth handing to another thread.
const SHARED_ROWS: usize = 10_000;

pub(super) struct Copies {
    /// The rows that stay, ascending.
    pub kept: Vec<usize>,
    /// How many go in all the parts, and where the first one of this part is.
    pub count: usize,
    pub place: Option<Place>,
}

/// A row, by the hashes of its task, of the features that vary within tasks, and of its targets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Print {
    task: u64,
    inputs: u64,
    targets: u64,
    row: u32,
}

pub(super) fn find(table: &Table, roles: &Roles) -> Option<Copies> {
    let prints = prints(table, roles)?;
    let groups =
        || prints.chunk_by(|a, b| (a.task, a.inputs, a.targets) == (b.task, b.inputs, b.targets));
    let team = table.team();
    let (repeats, n_rows) = (team.count(prints.len() - groups().count()), team.count(prints.len()));
    if repeats < FEWEST
        || (repeats as f64) < MATERIAL * n_rows as f64
        || !team.any(has_many_values(table, roles))
    {
        return None;
    }
    let distinct: Vec<Print> = groups().map(|group| group[0]).collect();
    let targets: HashSet<u64> = distinct.iter().map(|own| own.targets).collect();
    // A target that never varies within a task is the task's own, and is rightly the same on each of its rows.
    let varies = distinct
        .windows(2)
        .any(|pair| pair[0].task == pair[1].task && pair[0].targets != pair[1].targets);
    let equal = pairs(groups());
    let disagreeing =
        pairs(prints.chunk_by(|a, b| (a.task, a.inputs) == (b.task, b.inputs))) - equal;
    let (varies, [equal, disagreeing]) = (team.any(varies), team.sums([equal, disagreeing]));
    let chance = chance_pairs(&prints, team);
    let is_continuous = team.count(targets.len()) as f64 >= OWN_VALUES * (n_rows - repeats) as f64;
    let are_all_copies = (equal > BEYOND_CHANCE * chance && disagreeing <= BEYOND_CHANCE * chance)
        || if disagreeing > 0.0 { is_continuous } else { equal < GRID * chance };
    // Otherwise some may agree by chance, but not so that every row comes a multiple of one number of times.
    let multiple = groups().map(<[Print]>::len).fold(0, greatest_common_divisor);
    let multiple = team.gather(multiple).into_iter().fold(0, greatest_common_divisor);
    let stay = |count: usize| if are_all_copies { 1 } else { count / multiple };
    let mut kept: Vec<usize> = groups()
        .flat_map(|group| &group[..stay(group.len())])
        .map(|own| own.row as usize)
        .collect();
    kept.sort_unstable();
    let first = (0..prints.len()).find(|row| kept.get(*row) != Some(row));
    let (count, place) = (team.count(prints.len() - kept.len()), first.map(|row| table.place(row)));
    (varies && count > 0).then_some(Copies { kept, count, place })
}

/// The pairs of rows that are in one of these `groups`.
fn pairs<'a, T: 'a>(groups: impl Iterator<Item = &'a [T]>) -> f64 {
    groups.map(|group| 0.5 * group.len() as f64 * (group.len() as f64 - 1.0)).sum()
}

/// The pairs within tasks that would have the same features, if those agreed as often as they do between tasks.
fn chance_pairs(prints: &[Print], team: &Team) -> f64 {
    let mut inputs: Vec<u64> = prints.iter().map(|own| own.inputs).collect();
    inputs.par_sort_unstable();
    let alike = pairs(inputs.chunk_by(|a, b| a == b))
        - pairs(prints.chunk_by(|a, b| (a.task, a.inputs) == (b.task, b.inputs)));
    let within = pairs(prints.chunk_by(|a, b| a.task == b.task));
    let [within, alike, all] = team.sums([within, alike, pairs(std::iter::once(prints))]);
    within * alike / (all - within).max(1.0)
}

/// Each row's print, sorted.
fn prints(table: &Table, roles: &Roles) -> Option<Vec<Print>> {
    let places = |names: &[String]| {
        Vec::from_iter(names.iter().filter_map(|name| table.find(name).ok().flatten()))
    };
    let targets = places(if roles.targets.is_empty() {
        std::slice::from_ref(&roles.target)
    } else {
        &roles.targets
    });
    let (ignored, tasks) = (
        places(&roles.ignore),
        table.column(&roles.task).ok().filter(|_| roles.targets.is_empty()),
    );
    let start = |row: u32| Print {
        task: tasks.map_or(0, |own| bits(own, row as usize)),
        inputs: 0,
        targets: 0,
        row,
    };
    let mut prints: Vec<Print> = (0..u32::try_from(table.n_rows()).ok()?).map(start).collect();
    for (j, column) in table.columns().iter().enumerate().filter(|(j, _)| !ignored.contains(j)) {
        let (is_target, mut first) = (targets.contains(&j), HashMap::new());
        let differs = |own: &Print| {
            *first.entry(own.task).or_insert(bits(column, own.row as usize))
                != bits(column, own.row as usize)
        };
        if is_target || table.team().any(prints.iter().any(differs)) {
            prints.par_iter_mut().with_min_len(SHARED_ROWS).for_each(|print| {
                let own = if is_target { &mut print.targets } else { &mut print.inputs };
                *own = mix(*own, bits(column, print.row as usize));
            });
        }
    }
    prints.par_sort_unstable();
    Some(prints)
}

fn bits(column: &Column, row: usize) -> u64 {
    match column {
        Column::Numbers(values) if values[row].is_nan() => u64::MAX,
        Column::Numbers(values) => (values[row] + 0.0).to_bits(),
        Column::Text(labels) => labels.codes()[row].into(),
        Column::Times(times) => times[row].map_or(u64::MAX, |own| own.days().to_bits()),
    }
}

/// A step of a hash, in which every bit of `value` reaches every bit of the result.
fn mix(hash: u64, value: u64) -> u64 {
    let product = |a: u64, b: u64| (a ^ (a >> 32)).wrapping_mul(b);
    let mixed = product(
        product(hash.wrapping_add(0x9e37_79b9_7f4a_7c15) ^ value, 0xd6e8_feb8_6659_fd93),
        0xd6e8_feb8_6659_fd93,
    );
    mixed ^ (mixed >> 32)
}

/// Whether some column other than the task does.
fn has_many_values(table: &Table, roles: &Roles) -> bool {
    let task = table.find(&roles.task).ok().flatten();
    table.columns().iter().enumerate().filter(|(j, _)| Some(*j) != task).any(|(_, column)| {
        let mut seen = HashSet::new();
        (0..column.len()).any(|row| seen.insert(bits(column, row)) && seen.len() > MANY_VALUES)
    })
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
