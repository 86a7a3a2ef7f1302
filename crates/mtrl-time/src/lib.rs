//! Forecasts of many short series. One series cannot learn how fast its level wanders, how its trend dies away or how
//! smooth its season is, but many together can. Each keeps its own state and its own scale.
//!
//! A [`Forecaster`] works on [`Series`]. A [`Timeline`] makes those from a model's rows, on a [`Grid`] of steps.
//!
//! ```
//! use mtrl_time::{Forecaster, Series, Shape};
//!
//! // Twenty shops of different sizes, with four years of quarters that peak in winter.
//! let shop = |size: f64| {
//!     let sales = |t: f64| size * (10.0 + 5.0 * f64::from(t % 4.0 == 0.0) + 0.3 * (t * size).sin());
//!     Series::new((0..16).map(f64::from).map(|t| (t, sales(t))))
//! };
//! let shops = Vec::from_iter((1..=20).map(f64::from).map(shop));
//! let shape = Shape { periods: vec![4.0], has_common_times: true };
//! let forecaster = Forecaster::learn(&shops, &shape, &|| true).unwrap();
//! let winter = forecaster.forecast(1, 16.0, &[]).unwrap();
//! assert!((winter.mean() - 30.0).abs() < 1.0 && winter.quantile(0.05) > 25.0);
//! ```

mod backtest;
mod common;
mod contest;
mod covariate;
mod evidence;
mod forecaster;
mod grid;
mod learn;
mod member;
mod memory;
mod minimise;
mod population;
mod process;
mod sample;
mod series;
#[cfg(test)]
mod tests;
mod timeline;
mod transform;

pub use common::Common;
pub use contest::Contest;
pub use covariate::Covariate;
pub use forecaster::{Cancelled, Forecast, Forecaster, Observer, Shape};
pub use grid::{Grid, Notation, Unit};
pub use member::Member;
pub use memory::{Kept, Memory};
pub use population::{Population, Scales, State};
pub use process::{Autoregression, Process, Season};
pub use series::Series;
pub use timeline::{Clock, Fringe, Rows, Timeline};
pub use transform::Transform;
