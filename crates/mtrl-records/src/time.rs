//! The records of what forecasts.

use mtrl_linalg::Matrix;

use crate::{Record, record};

record! {
    pub struct Timeline for mtrl_time::Timeline {
        clock: Clock,
        grid: Grid,
        covariates: Vec<Covariate>,
        last: Vec<f64>,
        size_input: Option<usize>,
        usual_sizes: Vec<f64>,
        is_whole: bool,
        fringe: Option<Fringe>,
        forecaster: Forecaster,
        weight: f64,
    }
}

record! {
    pub struct Forecaster for mtrl_time::Forecaster {
        unit: f64,
        levels: Vec<Option<f64>>,
        least_level: Option<f64>,
        surges: Vec<usize>,
        members: Vec<Member>,
        converged: bool,
    }
}

record! {
    pub struct Member for mtrl_time::Member {
        transform: Transform,
        population: Population,
        common: Option<Common>,
        distances: Vec<Option<f64>>,
        memory: Memory,
        weight: f64,
    }
}

record! {
    pub struct Process for mtrl_time::Process {
        noise: f64,
        level: f64,
        drift: f64,
        trend: Autoregression,
        memory: Autoregression,
        seasons: Vec<Season>,
    }
}

record! { pub struct Clock for mtrl_time::Clock { input: usize, centre: f64, scale: f64, } }
record! { pub struct Fringe for mtrl_time::Fringe { start: f64, end: f64, } }
record! { pub struct Grid for mtrl_time::Grid { notation: Notation, unit: Unit, origin: f64, step: f64, closed: Vec<u32>, } }
record! { pub enum Notation for mtrl_time::Notation { Number, Days, YearMonthDay, YearMonth, YearWeek, } }
record! { pub enum Unit for mtrl_time::Unit { Even, Months, MonthEnds, } }
record! { pub enum Covariate for mtrl_time::Covariate { Number { input: usize }, Level { input: usize, level: usize }, } }
record! { pub enum Transform for mtrl_time::Transform { Plain, Ratio, Logarithm, } }
record! { pub struct Population for mtrl_time::Population { process: Process, effects: Vec<Effect>, scales: Scales, } }
record! { pub struct Effect for mtrl_family::Normal { mean: f64, variance: f64, } }
record! { pub struct Scales for mtrl_time::Scales { typical: f64, power: f64, freedom: f64, } }
record! { pub struct Autoregression for mtrl_time::Autoregression { variance: f64, correlation: f64, } }
record! { pub struct Season for mtrl_time::Season { period: f64, harmonics: usize, variance: f64, smoothness: f64, change: f64, } }
record! { pub struct Common for mtrl_time::Common { positions: Vec<f64>, values: Vec<f64>, turnout: f64, population: Population, state: State, } }
record! { pub struct State for mtrl_time::State { position: f64, mean: Vec<f64>, covariance: Matrix, squares: f64, count: f64, surprise: f64, } }
record! { pub struct Memory for mtrl_time::Memory { states: Vec<Option<Kept>>, covariances: Vec<Vec<f32>>, } }
record! { pub struct Kept for mtrl_time::Kept { position: f64, mean: Vec<f64>, covariance: usize, squares: f64, count: f64, surprise: f64, } }
