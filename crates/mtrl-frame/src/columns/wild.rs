//! Finds the cells that lie far from all the others in their column, as typing errors and codes for
//! "missing" do.

use mtrl_data::Place;

use crate::notice::Notice;

/// With fewer values there is no telling what is far.
const FEWEST_VALUES: usize = 20;
/// At most this many cells on each side are wild, and at most one in twenty.
const MOST_WILD: usize = 20;
/// A gap counts if it is this many times the range of the values on its near side. The tail of a
/// skewed column is long, but has no such gap.
const GAP: f64 = 3.0;

/// The largest of some values, descending, with their positions.
struct Largest {
    values: Vec<(f64, usize)>,
    keep: usize,
}

impl Largest {
    #[inline]
    fn offer(&mut self, value: f64, position: usize) {
        if self.values.len() < self.keep || value > self.values[self.keep - 1].0 {
            self.values
                .insert(self.values.partition_point(|own| own.0 >= value), (value, position));
            self.values.truncate(self.keep);
        }
    }

    /// How many lie beyond a gap, if the other values reach down to `bottom`.
    fn beyond_gap(&self, bottom: f64) -> usize {
        let is_gap = |pair: &[(f64, usize)]| {
            let range = pair[1].0 - bottom;
            range > 0.0 && pair[0].0 - pair[1].0 > GAP * range
        };
        self.values.windows(2).rposition(is_gap).map_or(0, |at| at + 1)
    }
}

/// A notice about the wild ones among `values`, which skips NaN. `place` gives the place and the
/// column of a value's position.
pub fn find(
    values: impl ExactSizeIterator<Item = f64>,
    place: impl Fn(usize) -> (Place, String),
) -> Option<Notice> {
    let keep = (values.len() / FEWEST_VALUES).min(MOST_WILD) + 1;
    let [mut high, mut low] = [(); 2].map(|()| Largest { values: Vec::new(), keep });
    let mut count = 0;
    for (position, value) in values.enumerate().filter(|(_, value)| !value.is_nan()) {
        high.offer(value, position);
        low.offer(-value, position);
        count += 1;
    }
    if count < FEWEST_VALUES.max(4 * keep) {
        return None;
    }
    let (above, below) =
        (high.beyond_gap(-low.values[keep - 1].0), low.beyond_gap(-high.values[keep - 1].0));
    let (value, position) = match (above, below) {
        (0, 0) => return None,
        (0, _) => (-low.values[0].0, low.values[0].1),
        _ => high.values[0],
    };
    let ((place, column), others) = (place(position), [-low.values[below].0, high.values[above].0]);
    Some(Notice::WildCells {
        column,
        count: above + below,
        place: place.to_string(),
        value,
        others,
    })
}
