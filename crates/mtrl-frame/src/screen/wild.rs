//! Finds the cells that lie far from all the others in their column, as typing errors do.

use mtrl_data::Place;

use crate::notice::Notice;

/// With fewer values there is no telling what is far.
const FEWEST_VALUES: usize = 20;
/// One cell in this many may be wild on each side. More than that are a group of their own.
const RAREST: usize = 5;
/// A gap counts if it is this many times the range of the values on its near side. The tail of a skewed column is long,
/// but has no such gap.
const GAP: f64 = 3.0;

/// A notice about the wild ones among `values`, which skips NaN. `place` gives the place and the column of a value's
/// position.
pub fn find(
    values: impl Iterator<Item = f64> + Clone,
    place: impl Fn(usize) -> (Place, String),
) -> Option<Notice> {
    let mut all: Vec<f64> = values.clone().filter(|value| !value.is_nan()).collect();
    if all.len() < FEWEST_VALUES {
        return None;
    }
    let (tail, last) = (all.len() / RAREST, all.len() - 1);
    let low = *all.select_nth_unstable_by(tail, f64::total_cmp).1;
    let high = *all[tail..].select_nth_unstable_by(last - 2 * tail, f64::total_cmp).1;
    let above = all[last - tail..].iter().copied();
    let others =
        [-last_tame(all[..=tail].iter().map(|x| -x), -low, -high), last_tame(above, high, low)];
    outside(values, others, others, place)
}

/// The greatest value of a `tail` that comes before any gap. The bulk of the values runs from `bottom` to `top`.
fn last_tame(tail: impl Iterator<Item = f64>, top: f64, bottom: f64) -> f64 {
    let mut tail: Vec<f64> = tail.collect();
    let most = tail.iter().copied().fold(top, f64::max);
    if most - top <= GAP * (top - bottom) {
        return most;
    }
    tail.sort_unstable_by(f64::total_cmp);
    // Where the bulk is one value, as zero is among amounts, the range must come from half of the other values.
    let start =
        if top > bottom { 0 } else { tail.partition_point(|own| *own <= top).midpoint(tail.len()) };
    let gap = tail[start..].windows(2).find(|pair| pair[1] - pair[0] > GAP * (pair[0] - bottom));
    gap.map_or(most, |pair| pair[0])
}

/// A notice about the `values` beyond `limits`, if there are any. The rest run from one to the other of `others`.
pub fn outside(
    values: impl Iterator<Item = f64>,
    [least, most]: [f64; 2],
    others: [f64; 2],
    place: impl Fn(usize) -> (Place, String),
) -> Option<Notice> {
    let mut wild = values.enumerate().filter(|(_, value)| *value < least || *value > most);
    let (position, value) = wild.next()?;
    let (place, column) = place(position);
    Some(Notice::WildCells {
        column,
        count: 1 + wild.count(),
        place: place.to_string(),
        value,
        others,
    })
}
