//! Heat maps, their contours and their colour bars.

use std::collections::BTreeMap;

use crate::axis::{Axis, LARGEST, Scale, span, widen};
use crate::svg::{Anchor, Canvas, INK, NORMAL, Occupied, Pixel, SMALL};
use crate::svg::{rectangle, text_width, through};
use crate::{contour, ticks};

/// Odd, so that zero has a shade of its own on a diverging scale.
const SHADES: usize = 101;
const BAR_GAP: f64 = 12.0;
const BAR_WIDTH: f64 = 12.0;
/// The length of the arrow on an end of the bar that the data exceeds.
const ARROW: f64 = 9.0;

/// Values on a grid, drawn as coloured cells with a colour bar. Missing values are grey.
#[derive(Debug, Clone)]
pub struct HeatMap {
    xs: Vec<f64>,
    ys: Vec<f64>,
    values: Vec<f64>,
    label: String,
    diverging: bool,
    limits: Option<(f64, f64)>,
    contours: Vec<f64>,
    boundary: Option<f64>,
}

impl HeatMap {
    /// Cells centred on the ascending positions `xs` × `ys`, with `value(i, j)` at `xs[i]`, `ys[j]`.
    pub fn from_fn(xs: &[f64], ys: &[f64], mut value: impl FnMut(usize, usize) -> f64) -> Self {
        let values = (0..xs.len() * ys.len()).map(|k| value(k % xs.len(), k / xs.len()));
        Self {
            xs: xs.to_vec(),
            ys: ys.to_vec(),
            values: values.map(|v| if v.abs() <= LARGEST { v } else { f64::NAN }).collect(),
            label: String::new(),
            diverging: false,
            limits: None,
            contours: Vec::new(),
            boundary: None,
        }
    }

    /// Cells for two axes of categories, with `value(i, j)` in column i and row j.
    pub fn table(columns: usize, rows: usize, value: impl FnMut(usize, usize) -> f64) -> Self {
        let places = |count| (0..count).map(|i| i as f64).collect::<Vec<_>>();
        Self::from_fn(&places(columns), &places(rows), value)
    }

    /// Names the colour bar.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    /// Colours from blue through white at zero to red, in place of viridis.
    pub fn diverging(mut self) -> Self {
        self.diverging = true;
        self
    }

    /// Fixes the ends of the colour scale. A diverging scale widens them to be symmetric. An arrow
    /// on the bar shows that values lie beyond an end.
    pub fn limits(mut self, low: f64, high: f64) -> Self {
        self.limits = (-LARGEST <= low && low < high && high <= LARGEST).then_some((low, high));
        self
    }

    /// Draws thin, labelled contours at `levels`.
    pub fn contours(mut self, levels: impl IntoIterator<Item = f64>) -> Self {
        self.contours.extend(levels);
        self
    }

    /// Draws one heavy, labelled contour at `level`, and marks it on the colour bar.
    pub fn boundary(mut self, level: f64) -> Self {
        self.boundary = Some(level);
        self
    }

    fn extremes(&self) -> (f64, f64) {
        span(self.values.iter().copied().filter(|v| !v.is_nan())).unwrap_or((0.0, 0.0))
    }

    fn color_range(&self) -> (f64, f64) {
        let (low, high) = self.limits.unwrap_or_else(|| self.extremes());
        let size = low.abs().max(high.abs());
        widen(if self.diverging { (-size, size) } else { (low, high) })
    }

    fn color(&self, shade: usize) -> String {
        let share = shade as f64 / (SHADES - 1) as f64;
        let color = match self.diverging {
            // The darkest ends of the scheme would hide contours.
            true => colorous::RED_BLUE.eval_continuous(0.94 - 0.88 * share),
            false => colorous::VIRIDIS.eval_continuous(share),
        };
        format!("#{color:x}")
    }

    /// The cells' edges along each axis, in even coordinates.
    pub(crate) fn edges(&self, x: &Axis, y: &Axis) -> [Vec<f64>; 2] {
        [edges(&shown(&self.xs, x)), edges(&shown(&self.ys, y))]
    }

    pub(crate) fn draw(&self, canvas: &mut Canvas, x: &Scale, y: &Scale, taken: &mut Occupied) {
        let (columns, rows) = (shown(&self.xs, x.axis), shown(&self.ys, y.axis));
        let values: Vec<f64> = (rows.iter())
            .flat_map(|(j, _)| columns.iter().map(move |(i, _)| self.values[j * self.xs.len() + i]))
            .collect();
        if values.is_empty() {
            return;
        }
        let [x_edges, y_edges] = self.edges(x.axis, y.axis);
        let corner = |i: usize, j: usize| (x.place(x_edges[i]), y.place(y_edges[j]));
        let (low, high) = self.color_range();
        let shade = |value: &f64| {
            let share = (value - low) / (high - low);
            (!value.is_nan()).then_some(((share * SHADES as f64) as usize).min(SHADES - 1))
        };
        // One path for each shade, and one rectangle for each run of it, keep the file small.
        let mut paths = BTreeMap::<Option<usize>, String>::new();
        for (j, row) in values.chunks(columns.len()).enumerate() {
            let mut i = 0;
            for run in row.chunk_by(|a, b| shade(a) == shade(b)) {
                let cells = rectangle(corner(i, j), corner(i + run.len(), j + 1));
                paths.entry(shade(&run[0])).or_default().push_str(&cells);
                i += run.len();
            }
        }
        for (shade, data) in paths {
            canvas.tile(&data, &shade.map_or("#bbb".into(), |shade| self.color(shade)));
        }

        let xs: Vec<f64> = columns.iter().map(|(_, even)| x.place(*even)).collect();
        let ys: Vec<f64> = rows.iter().map(|(_, even)| y.place(*even)).collect();
        let thin = self.contours.iter().map(|level| (*level, 0.6));
        let mut labels = Vec::new();
        for (level, width) in self.boundary.map(|level| (level, 1.8)).into_iter().chain(thin) {
            let lines = contour::trace(&xs, &ys, &values, level);
            let Some(longest) = lines.iter().max_by_key(|line| line.len()) else { continue };
            let data: String = lines.iter().map(|line| through(line)).collect();
            canvas.stroke(&data, INK, width, false);
            labels.push((ticks::plain(level), longest.clone()));
        }
        labels.iter().for_each(|(text, line)| label_line(canvas, text, line, taken));
    }

    /// The colour bar's axis, and whether it has an arrow at the bottom and at the top.
    fn bar(&self) -> (Axis, [bool; 2]) {
        let ((low, high), (least, most)) = (self.color_range(), self.extremes());
        (Axis::linear("").range(low, high), [least < low, most > high])
    }

    /// Draws the colour bar beside a panel of this size, and returns the room that it took.
    pub(crate) fn draw_bar(&self, canvas: &mut Canvas, (width, height): Pixel) -> f64 {
        let (axis, arrows) = self.bar();
        let [below, above] = arrows.map(|arrow| if arrow { ARROW } else { 0.0 });
        let scale = axis.scale(&[], false, false, height - below - above).upright();
        let (left, right, bottom) = (width + BAR_GAP, width + BAR_GAP + BAR_WIDTH, height - below);
        let edge = |shade: usize| bottom - scale.length * shade as f64 / SHADES as f64;
        for k in 0..SHADES {
            canvas.tile(&rectangle((left, edge(k)), (right, edge(k + 1))), &self.color(k));
        }
        let middle = (left + right) / 2.0;
        let foot = [(left, bottom), (middle, height), (right, bottom)];
        let head = [(right, above), (middle, 0.0), (left, above)];
        canvas.tile(&through(&foot), &self.color(0));
        canvas.tile(&through(&head), &self.color(SHADES - 1));
        canvas.stroke(&(through(&[foot, head].concat()) + "z"), INK, 0.8, false);
        let boundary = self.boundary.and_then(|level| scale.pixel(level));
        if let Some(y) = boundary.filter(|y| (0.0..=scale.length).contains(y)) {
            canvas.stroke(&through(&[(left, above + y), (right, above + y)]), INK, 1.8, false);
        }
        let mut end = right;
        for (y, label) in scale.ticks(45.0) {
            let y = above + y;
            canvas.stroke(&through(&[(right, y), (right + 3.0, y)]), INK, 0.8, false);
            canvas.text((right + 6.0, y), &label, SMALL, Anchor::Start);
            end = end.max(right + 6.0 + text_width(&label, SMALL));
        }
        canvas.turned_text((end + 12.0, height / 2.0), &self.label, NORMAL, Anchor::Middle, 90.0);
        end - width + if self.label.is_empty() { 0.0 } else { 20.0 }
    }
}

/// The index and even coordinate of each position that `axis` can show.
fn shown(positions: &[f64], axis: &Axis) -> Vec<(usize, f64)> {
    positions.iter().enumerate().filter_map(|(i, v)| Some((i, axis.forward(*v)?))).collect()
}

/// The points halfway between centres, and as far beyond the first and the last.
fn edges(centres: &[(usize, f64)]) -> Vec<f64> {
    let inner: Vec<f64> = centres.windows(2).map(|pair| pair[0].1.midpoint(pair[1].1)).collect();
    match centres {
        [] => Vec::new(),
        [(_, only)] => vec![only - 0.5, only + 0.5],
        [(_, first), .., (_, last)] => {
            let ends = [2.0 * first - inner[0], 2.0 * last - inner[inner.len() - 1]];
            [&ends[..1], &inner, &ends[1..]].concat()
        }
    }
}

/// Writes `text` on `line`, as near its middle as there is room.
fn label_line(canvas: &mut Canvas, text: &str, line: &[Pixel], taken: &mut Occupied) {
    let (width, height) = (text_width(text, 9.0) + 4.0, 11.0);
    let mut places: Vec<usize> = (0..line.len()).collect();
    places.sort_by_key(|i| i.abs_diff(line.len() / 2));
    let mut places = places.into_iter().map(|i| line[i]);
    if let Some((x, y)) = places.find(|at| taken.claim(*at, (width + 6.0, height + 4.0))) {
        let (dx, dy) = (width / 2.0, height / 2.0);
        canvas.fill(&rectangle((x - dx, y - dy), (x + dx, y + dy)), "#fff", 0.85);
        canvas.text((x, y), text, 9.0, Anchor::Middle);
    }
}
