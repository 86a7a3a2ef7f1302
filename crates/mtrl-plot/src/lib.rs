//! Heat maps, line, scatter and bar charts as SVG, and self-contained HTML pages around them.
//! The `png` feature adds `Figure::to_png`, with a bundled font.
//!
//! A [`Figure`] is a grid of [`Panel`]s. A panel has two [`Axis`] values and draws a [`HeatMap`],
//! any number of [`Series`], or both.
//!
//! ```
//! use mtrl_plot::{Axis, Figure, HeatMap, Page, Panel, Point, Series};
//!
//! // On an axis of categories, the i-th name sits at i.
//! let errors = [Point::new(0.73, 0.0).error(0.02), Point::new(0.63, 1.0).error(0.01)];
//! let bars = Panel::new(Axis::linear("error"), Axis::categories("", ["alone", "shared"]))
//!     .series(Series::bars(errors));
//!
//! let grid = [1.0, 2.0, 3.0];
//! let gap = HeatMap::from_fn(&grid, &grid, |i, j| grid[i] - grid[j]).diverging().boundary(0.0);
//! let map = Panel::new(Axis::linear("x"), Axis::linear("y")).heat_map(gap.label("x − y"));
//!
//! let figure = Figure::new(2, [bars, map]);
//! assert!(figure.to_svg().starts_with("<svg"));
//! let html = Page::new("Results").paragraph("a < b").figure(&figure, "Two panels").to_html();
//! assert!(html.contains("a &lt; b"));
//! ```
//!
//! Drawing cannot fail: values that an axis cannot show (NaN, infinities, zero on a log axis) are
//! left out, and all text is escaped.

mod axis;
mod contour;
mod figure;
mod heat;
mod legend;
mod page;
mod panel;
#[cfg(feature = "png")]
mod png;
mod series;
mod svg;
mod ticks;

pub use axis::Axis;
pub use figure::Figure;
pub use heat::HeatMap;
pub use page::Page;
pub use panel::Panel;
#[cfg(feature = "png")]
pub use png::PngError;
pub use series::{Point, Series};
