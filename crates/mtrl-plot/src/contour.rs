//! Marching squares. Lines end at the grid's border and at missing values; they are never closed
//! along either, which would draw a contour where there is none.

use std::collections::BTreeMap;

use crate::svg::Pixel;

/// A side of a square, as the indices of its two ends in the values, the smaller first.
type Side = (usize, usize);

/// The lines on which `values`, given row by row at `xs` × `ys`, equal `level`.
pub fn trace(xs: &[f64], ys: &[f64], values: &[f64], level: f64) -> Vec<Vec<Pixel>> {
    let crossing = |(from, to): Side| {
        let share = (level - values[from]) / (values[to] - values[from]);
        let between = |a: f64, b: f64| a + share * (b - a);
        let width = xs.len();
        (between(xs[from % width], xs[to % width]), between(ys[from / width], ys[to / width]))
    };
    let mut links = link_sides(xs.len(), ys.len(), values, level);
    // Open lines must be walked from an end; what is left after them is loops.
    let mut starts: Vec<Side> = links.keys().copied().collect();
    starts.sort_by_key(|side| links[side].len());
    let mut lines = Vec::new();
    for mut side in starts {
        let mut line = vec![crossing(side)];
        while let Some(next) = links.get_mut(&side).and_then(Vec::pop) {
            links.entry(next).or_default().retain(|other| *other != side);
            line.push(crossing(next));
            side = next;
        }
        if line.len() > 1 {
            lines.push(line);
        }
    }
    lines
}

/// For each side that the contour crosses, the sides that it reaches next.
fn link_sides(
    width: usize,
    height: usize,
    values: &[f64],
    level: f64,
) -> BTreeMap<Side, Vec<Side>> {
    let mut links = BTreeMap::<Side, Vec<Side>>::new();
    for end in (1..height).flat_map(|j| (1..width).map(move |i| j * width + i)) {
        let corners = [end - width - 1, end - width, end, end - 1];
        if corners.iter().any(|corner| values[*corner].is_nan()) {
            continue;
        }
        let mut crossed: Vec<Side> = (0..4)
            .map(|k| (corners[k], corners[(k + 1) % 4]))
            .filter(|(a, b)| (values[*a] > level) != (values[*b] > level))
            .map(|(a, b)| (a.min(b), a.max(b)))
            .collect();
        // At a saddle, the two corners that agree with the centre stay connected.
        let centre: f64 = corners.iter().map(|corner| values[*corner] / 4.0).sum();
        if crossed.len() == 4 && (centre > level) != (values[corners[0]] > level) {
            crossed.rotate_right(1);
        }
        for pair in crossed.chunks_exact(2) {
            links.entry(pair[0]).or_default().push(pair[1]);
            links.entry(pair[1]).or_default().push(pair[0]);
        }
    }
    links
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contour(f: impl Fn(f64, f64) -> f64, level: f64) -> Vec<Vec<Pixel>> {
        let grid: Vec<f64> = (-20..=20).map(|i| f64::from(i) / 10.0).collect();
        let values: Vec<f64> = (0..41 * 41).map(|k| f(grid[k % 41], grid[k / 41])).collect();
        trace(&grid, &grid, &values, level)
    }

    #[test]
    fn a_circle_is_one_closed_line() {
        let lines = contour(f64::hypot, 1.234);
        assert_eq!(lines.len(), 1);
        assert_eq!(lines[0].first(), lines[0].last());
        assert!(lines[0].iter().all(|(x, y)| (x.hypot(*y) - 1.234).abs() < 2e-3));
    }

    #[test]
    fn lines_stop_at_the_border_and_at_gaps() {
        let plane = |x: f64, y: f64| y - 0.5 * x;
        let lines = contour(plane, 0.013);
        assert_eq!(lines.len(), 1);
        assert!(lines[0].iter().all(|(x, y)| (plane(*x, *y) - 0.013).abs() < 1e-12));
        assert_eq!(lines[0][0].0 * lines[0][lines[0].len() - 1].0, -4.0);
        assert_eq!(contour(|x, y| if x == 0.0 { f64::NAN } else { plane(x, y) }, 0.013).len(), 2);
        assert!(contour(plane, -10.0).is_empty());
    }

    #[test]
    fn a_saddle_keeps_the_branches_of_a_hyperbola_apart() {
        for level in [-1e-4, 1e-4] {
            let lines = contour(|x, y| (x - 0.05) * (y - 0.05), level);
            assert_eq!(lines.len(), 2);
            for line in lines {
                assert!(line.iter().all(|(x, _)| (*x > 0.05) == (line[0].0 > 0.05)));
            }
        }
    }
}
