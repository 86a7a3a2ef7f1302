//! Rows that a join or a paste has repeated. They would pass for evidence, and be validated against themselves.
//!
//! Equal rows are natural where every column takes few values, and where repeated measurements may agree by chance. So
//! they count as copies only if some column takes many values, and if chance cannot be why they are equal.

use std::collections::HashSet;

use mtrl_data::{Column, Place, Table};
use rayon::prelude::*;

use crate::columns::roles::Roles;

/// Fewer copies than this number, or than this share of the rows, change no result that matters.
const FEWEST: usize = 10;
const MATERIAL: f64 = 0.05;
/// A column takes many values if it has more than this many.
const MANY_VALUES: usize = 32;
/// A target is continuous if this share of the distinct rows have a value of their own.
const OWN_VALUES: f64 = 0.99;

pub(super) struct Copies {
    /// The rows that stay, ascending.
    pub kept: Vec<usize>,
    /// Where the first one that goes is.
    pub place: Place,
}

/// A row, by the hashes of its task, of all but its targets, and of its targets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Print {
    task: u32,
    inputs: u64,
    targets: u64,
    row: u32,
}

pub(super) fn find(table: &Table, roles: &Roles) -> Option<Copies> {
    let prints = prints(table, roles)?;
    let groups = || prints.chunk_by(|a, b| (a.inputs, a.targets) == (b.inputs, b.targets));
    let repeats = prints.len() - groups().count();
    if repeats < FEWEST
        || (repeats as f64) < MATERIAL * prints.len() as f64
        || !has_many_values(table, roles)
    {
        return None;
    }
    let distinct: Vec<Print> = groups().map(|group| group[0]).collect();
    let targets: HashSet<u64> = distinct.iter().map(|own| own.targets).collect();
    // A target that never varies within a task is the task's own, and is rightly the same on each of its rows.
    let varies = distinct
        .windows(2)
        .any(|pair| pair[0].task == pair[1].task && pair[0].targets != pair[1].targets);
    let never_disagree = distinct.windows(2).all(|pair| pair[0].inputs != pair[1].inputs);
    let are_all_copies =
        never_disagree || targets.len() as f64 >= OWN_VALUES * distinct.len() as f64;
    // Otherwise some may agree by chance, but not so that every row comes a multiple of one number of times.
    let multiple = groups().map(<[Print]>::len).fold(0, greatest_common_divisor);
    let stay = |count: usize| if are_all_copies { 1 } else { count / multiple };
    let mut kept: Vec<usize> = groups()
        .flat_map(|group| &group[..stay(group.len())])
        .map(|own| own.row as usize)
        .collect();
    kept.sort_unstable();
    let first = (0..prints.len()).find(|row| kept.get(*row) != Some(row)).filter(|_| varies)?;
    Some(Copies { kept, place: table.place(first) })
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
    let (ignored, task) = (
        places(&roles.ignore),
        table.find(&roles.task).ok().flatten().filter(|_| roles.targets.is_empty()),
    );
    let blank = |row| Print { task: 0, inputs: 0, targets: 0, row };
    let mut prints: Vec<Print> = (0..u32::try_from(table.n_rows()).ok()?).map(blank).collect();
    for (j, column) in table.columns().iter().enumerate().filter(|(j, _)| !ignored.contains(j)) {
        let is_target = targets.contains(&j);
        for print in &mut prints {
            let own = if is_target { &mut print.targets } else { &mut print.inputs };
            *own = mix(*own, bits(column, print.row as usize));
            if Some(j) == task {
                print.task = mix(0, bits(column, print.row as usize)) as u32;
            }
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
