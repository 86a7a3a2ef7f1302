//! Flags that set a model's settings.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mtrl_data::ColumnKind;
use mtrl_model::{
    Activation, Constraint, Family, LossKind, Method, Neighbours, Settings, Solver, TaskPrior,
};

use crate::headings;
use crate::table::{self, FileFlags};

/// A `value_parser` for one of the library's named choices, such as `choice(Family::ALL, Family::name)`.
pub fn choice<T>(all: &'static [T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + FromStr<Err = mtrl_data::UnknownName> + Send + Sync,
{
    PossibleValuesParser::new(all.iter().map(|choice| name(*choice))).try_map(|text| text.parse())
}

/// Every setting but the family, which commands name in their own ways, and the seed.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = headings::PENALISED)]
pub struct SettingFlags {
    /// The loss [default: logistic for two values, multiclass for other text, else squared, or the choice of `auto`]
    #[arg(long, value_name = "NAME", value_parser = choice(LossKind::ALL, LossKind::name), help_heading = headings::TARGET)]
    loss: Option<LossKind>,
    /// Give extra zeros a model of their own: inflation for counts, a hurdle for amounts
    #[arg(long, help_heading = headings::TARGET)]
    zeros: bool,
    /// Give counts a hurdle too; implies --zeros
    #[arg(long, help_heading = headings::TARGET)]
    hurdle: bool,
    /// What --formula is fitted by [default: reml for the squared loss, else ml]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = choice(Method::ALL, Method::name), help_heading = headings::STATED)]
    method: Option<Method>,
    /// Shared directions or learned features
    #[arg(long, value_name = "K", allow_negative_numbers = true, help_heading = headings::SHARING)]
    rank: Option<usize>,
    /// Strength of the model's penalty
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    penalty: Option<f64>,
    /// Penalty on the shared part of `shared-offset`
    #[arg(long, value_name = "L0", allow_negative_numbers = true)]
    shared_penalty: Option<f64>,
    /// Bound on the norm of each task's head
    #[arg(long, value_name = "B", allow_negative_numbers = true)]
    head_norm: Option<f64>,
    /// How strongly the tasks' intercepts are drawn to their mean
    #[arg(long, value_name = "R", allow_negative_numbers = true)]
    intercept_penalty: Option<f64>,
    /// Margin of the hinge losses [default: 1]
    #[arg(long, value_name = "C", allow_negative_numbers = true)]
    margin: Option<f64>,
    /// The set that the atoms of `dictionary` lie in
    #[arg(long, value_name = "NAME", value_parser = choice(Constraint::ALL, Constraint::name))]
    constraint: Option<Constraint>,
    /// The function that `dictionary` applies to each atom's response
    #[arg(long, value_name = "NAME", value_parser = choice(Activation::ALL, Activation::name))]
    activation: Option<Activation>,
    /// How `dictionary` is fitted
    #[arg(long, value_name = "NAME", value_parser = choice(Solver::ALL, Solver::name))]
    solver: Option<Solver>,
    /// Widths of the hidden layers of `network`
    #[arg(long, value_name = "N,M", value_delimiter = ',')]
    layers: Option<Vec<usize>>,
    /// Bandwidth of the Gaussian `kernel`
    #[arg(long, value_name = "S", allow_negative_numbers = true)]
    bandwidth: Option<f64>,
    /// Training rows that `kernel` keeps, in the model file too
    #[arg(long, value_name = "M")]
    landmarks: Option<usize>,
    /// The features whose effects may differ between tasks, or `none` [default: all that vary within tasks]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = headings::SHARING)]
    slopes: Option<Vec<String>>,
    /// The steps in a season of --time, where its dates do not say
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = headings::TIME)]
    season: Option<f64>,
    /// How tasks are spread: normally, with outliers, or in clusters [default: normal, or the choice of `auto`]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = choice(TaskPrior::ALL, TaskPrior::name), help_heading = headings::SHARING)]
    task_prior: Option<TaskPrior>,
    /// The number of clusters; implies --task-prior mixture
    #[arg(long, value_name = "K", help_heading = headings::SHARING)]
    clusters: Option<usize>,
    /// A table of two task columns and perhaps a weight; neighbours are drawn together as far as that helps
    #[arg(long, visible_alias = "neighbors", value_name = "EDGES", help_heading = headings::SHARING)]
    pub neighbours: Option<PathBuf>,
    /// Fit no intercepts
    #[arg(long, help_heading = headings::FITTING)]
    no_intercept: bool,
    /// Leave features and targets in the file's units
    #[arg(long, help_heading = headings::FITTING)]
    no_standardize: bool,
    /// The solver's stopping tolerance
    #[arg(long, value_name = "E", allow_negative_numbers = true, help_heading = headings::FITTING)]
    tolerance: Option<f64>,
    /// The most iterations that the solver may take
    #[arg(long, value_name = "N", help_heading = headings::FITTING)]
    max_iterations: Option<usize>,
}

impl SettingFlags {
    /// The settings as given. [`Settings::validate`] says whether they suit `model`.
    pub fn settings(&self, model: Family, seed: u64) -> anyhow::Result<Settings> {
        let mut settings = Settings::new(model)
            .seed(seed)
            .zeros(self.zeros)
            .hurdle(self.hurdle)
            .intercept(!self.no_intercept)
            .standardize(!self.no_standardize);
        settings.loss = self.loss;
        settings.method = self.method;
        settings.rank = self.rank;
        settings.penalty = self.penalty;
        settings.shared_penalty = self.shared_penalty;
        settings.head_norm = self.head_norm;
        settings.intercept_penalty = self.intercept_penalty;
        settings.margin = self.margin;
        settings.constraint = self.constraint;
        settings.activation = self.activation;
        settings.solver = self.solver;
        settings.layers = self.layers.clone();
        settings.bandwidth = self.bandwidth;
        settings.landmarks = self.landmarks;
        settings.slopes = self.slopes.clone();
        settings.season = self.season;
        settings.tolerance = self.tolerance;
        settings.max_iterations = self.max_iterations;
        (settings.task_prior, settings.clusters) = (self.task_prior, self.clusters);
        settings.neighbours = self.neighbours.as_deref().map(read_neighbours).transpose()?;
        Ok(settings)
    }
}

fn read_neighbours(path: &Path) -> anyhow::Result<Neighbours> {
    let reader = FileFlags::default().open(path, Vec::new())?;
    let (name, mut kinds) = (reader.name().to_owned(), vec![ColumnKind::Id; reader.names().len()]);
    if let [_, _, weight] = &mut kinds[..] {
        *weight = ColumnKind::Number;
    }
    Neighbours::new(&table::read_all(reader, &kinds)?).map_err(table::in_file(&name))
}
