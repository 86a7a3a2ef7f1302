//! Lines, scattered points and bars.

use crate::axis::Scale;
use crate::svg::{Anchor, Canvas, INK, Occupied, Pixel};
use crate::svg::{rectangle, shorten, text_width, through};

/// Okabe and Ito's colours, which stay distinct under colour blindness.
const PALETTE: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777"];
/// The size of points' labels.
const LABEL: f64 = 10.0;

/// One datum of a [`Series`]. A pair `(x, y)` converts into it.
#[derive(Debug, Clone)]
pub struct Point {
    x: f64,
    y: f64,
    /// How far its bar reaches below and above it.
    error: [f64; 2],
    label: String,
}

impl Point {
    /// A point with no error bar or label.
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y, error: [0.0; 2], label: String::new() }
    }

    /// Adds an error bar that reaches this far each way: along y, or along x when the y axis
    /// holds categories.
    pub fn error(mut self, error: f64) -> Self {
        self.error = [if error.is_finite() { error.abs() } else { 0.0 }; 2];
        self
    }

    /// The same for a bar with these ends, which need not lie evenly around its y.
    pub fn between(mut self, lower: f64, upper: f64) -> Self {
        self.error = [self.y - lower, upper - self.y]
            .map(|reach| if reach.is_finite() { reach } else { 0.0 });
        self
    }

    /// Names the point in a tooltip and, where there is room, beside it. Earlier points get the
    /// room first.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Self {
        Self::new(x, y)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mark {
    Line,
    Scatter,
    Bars,
}

/// Points that are drawn alike and share an entry in the legend.
#[derive(Debug, Clone)]
pub struct Series {
    mark: Mark,
    points: Vec<Point>,
    pub(crate) name: String,
    color: Option<&'static str>,
    dashed: bool,
    band: bool,
    markers: bool,
}

/// Where a series stands among the others of its panel.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slot {
    /// Its place among all the series.
    pub index: usize,
    /// Its place among the bar series, and their number.
    pub bar: (usize, usize),
    /// Whether values, and so bars and errors, run along x.
    pub sideways: bool,
}

impl Series {
    fn new(mark: Mark, points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        let points = points.into_iter().map(Into::into).collect();
        let markers = mark == Mark::Scatter;
        Self { mark, points, name: String::new(), color: None, dashed: false, band: false, markers }
    }

    /// A line through `points` in order, broken wherever one cannot be shown.
    pub fn line(points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self::new(Mark::Line, points)
    }

    /// A dot at each point.
    pub fn scatter(points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self::new(Mark::Scatter, points)
    }

    /// A bar from zero to each point, horizontal when the y axis holds categories. The bars of
    /// several series stand side by side.
    pub fn bars(points: impl IntoIterator<Item = impl Into<Point>>) -> Self {
        Self::new(Mark::Bars, points)
    }

    /// Lists the series in the legend.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Uses colour number `index` of the palette, in place of the next in turn.
    pub fn color(mut self, index: usize) -> Self {
        self.color = Some(PALETTE[index % PALETTE.len()]);
        self
    }

    /// Uses black.
    pub fn black(mut self) -> Self {
        self.color = Some(INK);
        self
    }

    /// Dashes a line.
    pub fn dashed(mut self) -> Self {
        self.dashed = true;
        self
    }

    /// Shows a line's errors as a shaded band, in place of bars.
    pub fn band(mut self) -> Self {
        self.band = self.mark == Mark::Line;
        self
    }

    /// Puts a dot on each of a line's points.
    pub fn markers(mut self) -> Self {
        self.markers = true;
        self
    }

    pub(crate) fn is_bars(&self) -> bool {
        self.mark == Mark::Bars
    }

    /// Points that the axes must span.
    pub(crate) fn extent(&self, sideways: bool) -> Vec<(f64, f64)> {
        let mut extent = Vec::new();
        let reach = if self.is_bars() { self.bar_pitch(sideways) / 2.0 } else { 0.0 };
        for point in &self.points {
            let (place, value) = turn(sideways, (point.x, point.y));
            let base = if self.is_bars() { 0.0 } else { value };
            let ends =
                [(place - reach, value - point.error[0]), (place + reach, value + point.error[1])];
            extent.extend([ends[0], ends[1], (place, value), (place, base)]);
        }
        extent.into_iter().map(|pair| turn(sideways, pair)).collect()
    }

    /// The least distance between two bars' places.
    fn bar_pitch(&self, sideways: bool) -> f64 {
        let mut places: Vec<f64> =
            self.points.iter().map(|p| turn(sideways, (p.x, p.y)).0).collect();
        places.sort_by(f64::total_cmp);
        let gaps = places.windows(2).map(|pair| pair[1] - pair[0]);
        gaps.filter(|gap| gap.is_normal()).reduce(f64::min).unwrap_or(1.0)
    }

    fn paint(&self, index: usize) -> &'static str {
        self.color.unwrap_or(PALETTE[index % PALETTE.len()])
    }

    /// The legend's sample, 20 pixels wide from `at`.
    pub(crate) fn draw_key(&self, canvas: &mut Canvas, index: usize, (x, y): Pixel) {
        let color = self.paint(index);
        match self.mark {
            Mark::Line => {
                canvas.stroke(&through(&[(x, y), (x + 20.0, y)]), color, 1.8, self.dashed)
            }
            Mark::Bars => canvas.tile(&rectangle((x + 5.0, y - 5.0), (x + 20.0, y + 5.0)), color),
            Mark::Scatter => {}
        }
        if self.markers {
            canvas.dot((x + 10.0, y), 3.0, color, "");
        }
    }

    pub(crate) fn draw(
        &self,
        canvas: &mut Canvas,
        (x, y): (&Scale, &Scale),
        slot: Slot,
        taken: &mut Occupied,
    ) {
        let color = self.paint(slot.index);
        let placed = self.place(x, y, slot);
        let at = |place, value| turn(slot.sideways, (place, value));
        for run in placed.split(Option::is_none).filter(|run| !run.is_empty()) {
            let run = run.iter().flatten();
            if self.band {
                let lower = run.clone().map(|p| at(p.place, p.error[0]));
                let upper = run.clone().rev().map(|p| at(p.place, p.error[1]));
                canvas.fill(&through(&lower.chain(upper).collect::<Vec<_>>()), color, 0.2);
            }
            let line: Vec<Pixel> = run.map(|p| at(p.place, p.value)).collect();
            match (self.mark, &line[..]) {
                // A line through one point would be invisible.
                (Mark::Line, [only]) => canvas.dot(*only, 2.0, color, ""),
                (Mark::Line, _) => canvas.stroke(&through(&line), color, 1.8, self.dashed),
                _ => {}
            }
        }
        let base = turn(slot.sideways, (x, y)).1.pixel_or_floor(0.0);
        let radius = if self.points.len() > 300 { 1.8 } else { 3.0 };
        for p in placed.iter().flatten() {
            if self.is_bars() {
                let (from, to) = (at(p.place - p.half, base), at(p.place + p.half, p.value));
                canvas.fill(&rectangle(from, to), color, 0.85);
            }
            if p.error[0] != p.error[1] && !self.band {
                let cap = |end| through(&[at(p.place - 3.0, end), at(p.place + 3.0, end)]);
                let stem = through(&p.error.map(|end| at(p.place, end)));
                let ink = if self.is_bars() { INK } else { color };
                canvas.stroke(&(stem + &p.error.map(cap).concat()), ink, 1.1, false);
            }
            if self.markers {
                canvas.dot(at(p.place, p.value), radius, color, p.label);
                taken.cover(at(p.place, p.value), (2.0 * radius, 2.0 * radius));
            }
        }
    }

    pub(crate) fn draw_labels(
        &self,
        canvas: &mut Canvas,
        (x, y): (&Scale, &Scale),
        slot: Slot,
        taken: &mut Occupied,
    ) {
        for p in self.place(x, y, slot).iter().flatten().filter(|p| !p.label.is_empty()) {
            let text = shorten(p.label, 20);
            let width = text_width(&text, LABEL);
            let (x, y) = turn(slot.sideways, (p.place, p.value));
            let dx = width / 2.0 + 5.0;
            let beside = [(x + dx, y), (x - dx, y), (x, y - 10.0), (x, y + 10.0)];
            if let Some(at) = beside.into_iter().find(|at| taken.claim(*at, (width + 2.0, 12.0))) {
                canvas.text(at, &text, LABEL, Anchor::Middle);
            }
        }
    }

    fn place(&self, x: &Scale, y: &Scale, slot: Slot) -> Vec<Option<Placed<'_>>> {
        let (across, along) = turn(slot.sideways, (x, y));
        let pitch = match across.axis.n_categories() {
            None if self.is_bars() => self.bar_pitch(slot.sideways),
            _ => 1.0,
        };
        let placed = self.points.iter().map(|point| {
            let (place, value) = turn(slot.sideways, (point.x, point.y));
            let (mut pixel, mut half) = (across.pixel(place)?, 0.0);
            if self.is_bars() {
                let (index, count) = (slot.bar.0 as f64, slot.bar.1 as f64);
                half = 0.36 * (across.pixel(place + pitch)? - pixel).abs() / count;
                pixel += half * (2.0 * index + 1.0 - count);
            }
            let error =
                [value - point.error[0], value + point.error[1]].map(|v| along.pixel_or_floor(v));
            let value = along.pixel(value)?;
            Some(Placed { place: pixel, half, value, error, label: &point.label })
        });
        placed.collect()
    }
}

/// A point in pixels: across the direction of its value, and along it.
struct Placed<'a> {
    place: f64,
    /// Half the thickness of its bar.
    half: f64,
    value: f64,
    error: [f64; 2],
    label: &'a str,
}

/// Converts between (x, y) and (place, value), either way.
fn turn<T>(sideways: bool, (a, b): (T, T)) -> (T, T) {
    if sideways { (b, a) } else { (a, b) }
}
