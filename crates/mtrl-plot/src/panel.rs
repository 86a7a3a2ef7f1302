//! One pair of axes and what is drawn between them.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::axis::{NAME_PITCH, Scale};
use crate::series::Slot;
use crate::svg::{Anchor, Canvas, INK, NORMAL, Occupied, Pixel, SMALL};
use crate::svg::{rectangle, round, text_width, through};
use crate::{Axis, HeatMap, Series, legend};

const TITLE: f64 = 13.0;
const TICK: f64 = 4.0;

/// One chart of a [`Figure`](crate::Figure).
#[derive(Debug, Clone)]
pub struct Panel {
    x: Axis,
    y: Axis,
    title: String,
    size: Option<Pixel>,
    heat_map: Option<HeatMap>,
    series: Vec<Series>,
    rules: [Vec<f64>; 2],
}

/// A drawn panel. The origin is the top left corner of the area between its axes.
pub(crate) struct Drawn {
    pub canvas: Canvas,
    /// How far it reaches leftwards and upwards from the origin.
    pub before: Pixel,
    /// How far it reaches rightwards and downwards.
    pub after: Pixel,
}

impl Drawn {
    /// Makes room for a text of this width centred on `x`.
    fn fit(&mut self, x: f64, width: f64) {
        self.before.0 = self.before.0.max(width / 2.0 - x);
        self.after.0 = self.after.0.max(x + width / 2.0);
    }
}

impl Panel {
    /// An empty panel with these horizontal and vertical axes.
    pub fn new(x: Axis, y: Axis) -> Self {
        let (title, series, rules) = Default::default();
        Self { x, y, title, size: None, heat_map: None, series, rules }
    }

    /// Writes a title above the panel.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Sets the size in pixels of the area between the axes, from 40 to 4,000 each way. It is 320
    /// by 260 unless categories call for another.
    pub fn size(mut self, width: u32, height: u32) -> Self {
        self.size = Some((width.clamp(40, 4000).into(), height.clamp(40, 4000).into()));
        self
    }

    /// Draws a heat map beneath any series. The axes then span the map.
    pub fn heat_map(mut self, heat_map: HeatMap) -> Self {
        self.heat_map = Some(heat_map);
        self
    }

    /// Adds a series, over those added before.
    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Draws a vertical reference line at `x`.
    pub fn rule_x(mut self, x: f64) -> Self {
        self.rules[0].push(x);
        self
    }

    /// Draws a horizontal reference line at `y`.
    pub fn rule_y(mut self, y: f64) -> Self {
        self.rules[1].push(y);
        self
    }

    fn sideways(&self) -> bool {
        self.y.n_categories().is_some()
    }

    fn scales(&self) -> (Scale<'_>, Scale<'_>) {
        let (width, height) = self.size.unwrap_or_else(|| {
            let room = |count: usize| count as f64 * NAME_PITCH;
            let width = self.x.n_categories().map_or(320.0, |n| room(n).clamp(320.0, 1500.0));
            // Short lists get double spacing, and a colour bar needs some height.
            let least = if self.heat_map.is_some() { 120.0 } else { 60.0 };
            let rows = |n| room(n).max((2.0 * room(n)).min(260.0)).clamp(least, 3000.0);
            (width, self.y.n_categories().map_or(260.0, rows))
        });
        let [xs, ys] = match &self.heat_map {
            Some(map) => map.edges(&self.x, &self.y),
            None => {
                let [mut xs, mut ys] = self.rules.clone();
                for (x, y) in self.series.iter().flat_map(|one| one.extent(self.sideways())) {
                    xs.push(x);
                    ys.push(y);
                }
                let even = |values: Vec<f64>, axis: &Axis| {
                    values.into_iter().filter_map(|value| axis.forward(value)).collect()
                };
                [even(xs, &self.x), even(ys, &self.y)]
            }
        };
        let (padded, bars) = (self.heat_map.is_none(), self.series.iter().any(Series::is_bars));
        let x = self.x.scale(&xs, padded, bars && self.sideways(), width);
        (x, self.y.scale(&ys, padded, bars && !self.sideways(), height).upright())
    }

    pub(crate) fn draw(&self) -> Drawn {
        let (x, y) = self.scales();
        let area @ (width, height) = (x.length, y.length);
        let mut drawn = Drawn { canvas: Canvas::default(), before: (0.0, 6.0), after: area };
        // An inner svg element clips what it holds.
        let (w, h) = (round(width), round(height));
        drawn.canvas.raw(format_args!(r#"<svg width="{w}" height="{h}">"#));
        self.draw_data(&mut drawn.canvas, &x, &y);
        drawn.canvas.raw("</svg>");
        drawn.canvas.stroke(&rectangle((0.0, 0.0), area), INK, 0.8, false);
        if let Some(map) = &self.heat_map {
            drawn.after.0 += map.draw_bar(&mut drawn.canvas, area);
        }
        draw_y_axis(&mut drawn, &y);
        draw_x_axis(&mut drawn, &x, height);
        drawn.after.1 += legend::draw(&mut drawn.canvas, &self.series, width, drawn.after.1);
        if !self.title.is_empty() {
            drawn.canvas.text((width / 2.0, -15.0), &self.title, TITLE, Anchor::Middle);
            drawn.fit(width / 2.0, text_width(&self.title, TITLE));
            drawn.before.1 = drawn.before.1.max(24.0);
        }
        drawn
    }

    fn draw_data(&self, canvas: &mut Canvas, x: &Scale, y: &Scale) {
        let vertical = |at| through(&[(at, 0.0), (at, y.length)]);
        let horizontal = |at| through(&[(0.0, at), (x.length, at)]);
        let mut taken = Occupied::new((x.length, y.length));
        if let Some(map) = &self.heat_map {
            map.draw(canvas, x, y, &mut taken);
        } else {
            let grid: String = match self.sideways() {
                true => x_ticks(x).iter().map(|tick| vertical(tick.0)).collect(),
                false => y_ticks(y).iter().map(|tick| horizontal(tick.0)).collect(),
            };
            canvas.stroke(&grid, "#e6e6e6", 0.8, false);
        }
        let rules = (self.rules[0].iter().filter_map(|at| x.pixel(*at)).map(vertical))
            .chain(self.rules[1].iter().filter_map(|at| y.pixel(*at)).map(horizontal));
        rules.for_each(|rule| canvas.stroke(&rule, "#666", 1.0, true));

        let count_bars = |series: &[Series]| series.iter().filter(|one| one.is_bars()).count();
        let slot = |index| {
            let bar = (count_bars(&self.series[..index]), count_bars(&self.series));
            Slot { index, bar, sideways: self.sideways() }
        };
        for (index, series) in self.series.iter().enumerate() {
            series.draw(canvas, (x, y), slot(index), &mut taken);
        }
        for (index, series) in self.series.iter().enumerate() {
            series.draw_labels(canvas, (x, y), slot(index), &mut taken);
        }
    }
}

fn x_ticks(x: &Scale) -> Vec<(f64, String)> {
    x.ticks(55.0)
}

fn y_ticks(y: &Scale) -> Vec<(f64, String)> {
    y.ticks(45.0)
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, label)| text_width(label, SMALL)).fold(0.0, f64::max)
}

fn draw_y_axis(drawn: &mut Drawn, y: &Scale) {
    let ticks = y_ticks(y);
    for (at, label) in &ticks {
        drawn.canvas.stroke(&through(&[(-TICK, *at), (0.0, *at)]), INK, 0.8, false);
        drawn.canvas.text((-TICK - 3.0, *at), label, SMALL, Anchor::End);
    }
    drawn.before.0 = TICK + 3.0 + widest(&ticks);
    if !y.axis.label.is_empty() {
        let at = (-drawn.before.0 - 13.0, y.length / 2.0);
        drawn.canvas.turned_text(at, &y.axis.label, NORMAL, Anchor::Middle, 90.0);
        drawn.before.0 += 21.0;
        let overhang = (text_width(&y.axis.label, NORMAL) - y.length) / 2.0;
        drawn.before.1 = drawn.before.1.max(overhang);
    }
}

fn draw_x_axis(drawn: &mut Drawn, x: &Scale, top: f64) {
    let ticks = x_ticks(x);
    let width = |tick: &(f64, String)| text_width(&tick.1, SMALL);
    let crowded = (ticks.windows(2)).any(|pair| {
        (pair[1].0 - pair[0].0).abs() < width(&pair[0]).midpoint(width(&pair[1])) + 4.0
    });
    for tick @ (at, label) in &ticks {
        drawn.canvas.stroke(&through(&[(*at, top), (*at, top + TICK)]), INK, 0.8, false);
        if crowded {
            drawn.canvas.turned_text((*at, top + 10.0), label, SMALL, Anchor::End, 45.0);
            drawn.before.0 = drawn.before.0.max(FRAC_1_SQRT_2 * width(tick) + 4.0 - at);
        } else {
            drawn.canvas.text((*at, top + 13.0), label, SMALL, Anchor::Middle);
            drawn.fit(*at, width(tick));
        }
    }
    drawn.after.1 = top + if crowded { 15.0 + FRAC_1_SQRT_2 * widest(&ticks) } else { 20.0 };
    if !x.axis.label.is_empty() {
        let at = (x.length / 2.0, drawn.after.1 + 11.0);
        drawn.canvas.text(at, &x.axis.label, NORMAL, Anchor::Middle);
        drawn.fit(at.0, text_width(&x.axis.label, NORMAL));
        drawn.after.1 += 20.0;
    }
}
