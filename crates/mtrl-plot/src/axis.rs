//! Axes: from values to pixels.

use crate::svg::shorten;
use crate::ticks;

/// Values beyond this are left out, so that no difference of two overflows.
pub(crate) const LARGEST: f64 = 1e300;
/// The pixels that one category's name needs along its axis.
pub(crate) const NAME_PITCH: f64 = 15.0;

#[derive(Debug, Clone)]
enum Kind {
    Linear,
    Log,
    Categories(Vec<String>),
}

/// One axis of a [`Panel`](crate::Panel). It spans the data unless given a range.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(crate) label: String,
    kind: Kind,
    range: Option<(f64, f64)>,
    ticks: Option<Vec<f64>>,
}

impl Axis {
    fn new(label: impl Into<String>, kind: Kind) -> Self {
        Self { label: label.into(), kind, range: None, ticks: None }
    }

    /// An evenly spaced axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self::new(label, Kind::Linear)
    }

    /// A logarithmic axis.
    pub fn log(label: impl Into<String>) -> Self {
        Self::new(label, Kind::Log)
    }

    /// An axis with the i-th name at the value i, running rightwards or downwards. The panel
    /// grows to make room for the names.
    pub fn categories(
        label: impl Into<String>,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self::new(label, Kind::Categories(names.into_iter().map(Into::into).collect()))
    }

    /// Shows exactly `low` to `high`. A range that the axis cannot show is ignored.
    pub fn range(mut self, low: f64, high: f64) -> Self {
        self.range = self.forward(low).zip(self.forward(high)).filter(|(low, high)| low < high);
        self
    }

    /// Puts the ticks of a numeric axis at these values.
    pub fn ticks(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        self.ticks = Some(values.into_iter().collect());
        self
    }

    pub(crate) fn n_categories(&self) -> Option<usize> {
        match &self.kind {
            Kind::Categories(names) => Some(names.len()),
            _ => None,
        }
    }

    /// `value` in the coordinate along which the axis is even, if the axis can show it.
    pub(crate) fn forward(&self, value: f64) -> Option<f64> {
        let even = if matches!(self.kind, Kind::Log) { value.log10() } else { value };
        (value.abs() <= LARGEST && even.is_finite()).then_some(even)
    }

    /// Lays the axis over `length` pixels so that it spans `extent`, which is in even
    /// coordinates, with a margin if `padded`. Bars start at zero, which then needs no margin.
    pub(crate) fn scale(&self, extent: &[f64], padded: bool, bars: bool, length: f64) -> Scale<'_> {
        let (low, high) = match (self.n_categories(), self.range) {
            (Some(count), _) => (-0.5, count.max(1) as f64 - 0.5),
            (None, Some(range)) => widen(range),
            (None, None) => {
                let (low, high) = widen(span(extent.iter().copied()).unwrap_or((0.0, 1.0)));
                let margin = if padded { 0.06 * (high - low) } else { 0.0 };
                let from_zero = bars && matches!(self.kind, Kind::Linear);
                let pad = |end: f64| if from_zero && end == 0.0 { 0.0 } else { margin };
                (low - pad(low), high + pad(high))
            }
        };
        Scale { axis: self, low, high, length, reversed: false }
    }
}

/// The least and greatest of `values`.
pub(crate) fn span(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Opens a range whose ends cannot be told apart.
pub(crate) fn widen((low, high): (f64, f64)) -> (f64, f64) {
    let size = low.abs().max(high.abs());
    if high - low > (1e-12 * size).max(1.0 / LARGEST) {
        return (low, high);
    }
    let half = if size > 1e-290 { 0.1 * size } else { 1.0 };
    (low - half, high + half)
}

/// An axis laid over pixels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scale<'a> {
    pub axis: &'a Axis,
    low: f64,
    high: f64,
    pub length: f64,
    reversed: bool,
}

impl Scale<'_> {
    /// The same scale for a vertical axis, where numbers rise against the pixels.
    pub fn upright(self) -> Self {
        Self { reversed: self.axis.n_categories().is_none(), ..self }
    }

    /// The pixel of an even coordinate.
    pub fn place(&self, even: f64) -> f64 {
        let share = ((even - self.low) / (self.high - self.low)).clamp(-1e3, 1e3);
        self.length * if self.reversed { 1.0 - share } else { share }
    }

    pub fn pixel(&self, value: f64) -> Option<f64> {
        self.axis.forward(value).map(|even| self.place(even))
    }

    /// The pixel of `value`, or the axis's low end if it cannot show it: where bars stop.
    pub fn pixel_or_floor(&self, value: f64) -> f64 {
        self.pixel(value).unwrap_or(self.place(self.low))
    }

    /// Pixels and labels, about `spacing` apart on a numeric axis.
    pub fn ticks(&self, spacing: f64) -> Vec<(f64, String)> {
        let count = (self.length / spacing).clamp(3.0, 12.0);
        let ticks = match (&self.axis.kind, &self.axis.ticks) {
            (Kind::Categories(names), _) => {
                let stride = (0.8 * NAME_PITCH * names.len() as f64 / self.length).ceil().max(1.0);
                let names = names.iter().enumerate().step_by(stride as usize);
                names.map(|(i, name)| (i as f64, shorten(name, 32))).collect()
            }
            (_, Some(values)) => values.iter().map(|v| (*v, ticks::plain(*v))).collect(),
            (Kind::Linear, None) => ticks::linear(self.low, self.high, count),
            (Kind::Log, None) => {
                let [low, high] = [self.low, self.high].map(|e| 10f64.powf(e.clamp(-305.0, 305.0)));
                ticks::log(low, high, count)
            }
        };
        let placed = ticks.into_iter().filter_map(|(v, label)| Some((self.pixel(v)?, label)));
        placed.filter(|(pixel, _)| (-0.01..self.length + 0.01).contains(pixel)).collect()
    }
}
