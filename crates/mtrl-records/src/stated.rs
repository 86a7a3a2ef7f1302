//! The records of what a stated model reports.

use mtrl_exact::Method;
use mtrl_linalg::Matrix;

use crate::{Record, record};

record! {
    pub struct Study for mtrl_stated::Study {
        method: Method,
        coefficients: Vec<Coefficient>,
        inference: Inference,
        separated: Vec<usize>,
        terms: Vec<TermTest>,
        random: Vec<RandomPart>,
        levels: Vec<LevelEffects>,
        likelihoods: Option<Likelihoods>,
        noise_interval: Option<[f64; 2]>,
        variances: Option<VarianceParts>,
        residuals: Residuals,
        variables: Vec<Variable>,
        rows: f64,
        totals: Vec<f64>,
    }
}

record! {
    pub struct Inference for mtrl_exact::Inference {
        coefficients: Vec<f64>,
        root: Matrix,
        noise_freedom: Option<f64>,
        sensitivities: Vec<Matrix>,
        aliased: Vec<usize>,
        null_space: Matrix,
    }
}

record! {
    pub struct TermTest for mtrl_stated::TermTest {
        term: String,
        columns: Vec<String>,
        df: usize,
        df_error: Option<f64>,
        statistic: f64,
        p_value: f64,
    }
}

record! {
    pub struct RandomPart for mtrl_stated::RandomPart {
        group: String,
        levels: usize,
        effects: Vec<String>,
        component: Component,
        #[serde(skip_serializing_if = "Option::is_none")] process: Option<Process>,
    }
}

record! {
    pub struct Component for mtrl_exact::Component {
        covariance: Matrix,
        intervals: Vec<Option<[f64; 2]>>,
        is_singular: bool,
    }
}

record! {
    pub struct LevelEffects for mtrl_exact::LevelEffects {
        term: usize,
        score: usize,
        deviations: Matrix,
        conditional_errors: Matrix,
        total_errors: Matrix,
    }
}

record! {
    pub struct Likelihoods for mtrl_stated::Likelihoods {
        log_likelihood: f64,
        by_laplace: Option<f64>,
        parameters: usize,
    }
}

record! {
    pub enum Values for mtrl_stated::Values {
        Levels(levels: Vec<String>),
        Numbers { points: Vec<f64>, deviation: f64, is_date: bool },
    }
}

record! { pub struct Process for mtrl_stated::Process { time: String, phi: f64, } }
record! { pub struct Coefficient for mtrl_stated::Coefficient { name: String, column: usize, score: usize, } }
record! { pub struct VarianceParts for mtrl_exact::VarianceParts { fixed: f64, random: f64, residual: f64, } }
record! { pub struct Residuals for mtrl_exact::Residuals { chi_square: f64, quantiles: Vec<[f64; 2]>, } }
record! { pub struct Variable for mtrl_stated::Variable { column: String, values: Values, } }
