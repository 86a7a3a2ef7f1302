//! `mtrl bounds model`.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use mtrl_data::{Task, Tasks};
use mtrl_linalg::Random;
use mtrl_model::{Family, Model, Notice, Purpose};
use mtrl_opt::{Learned, Options};
use mtrl_theory::{
    DataBounds, Inequality, Report, certify_new_tasks, certify_same_tasks, truncated_hinge,
};

use super::data::caveats;
use super::{Common, blame, size};
use crate::progress::Progress;
use crate::table::FileFlags;
use crate::{models, output};

/// Bound a fitted model's risk, from its training rows or from held-out ones
///
/// On training rows, the bound is the training loss plus Theorem 4's gap, which covers dictionary
/// and sparse-coding models and is often vacuous. Held-out rows certify any model, far more
/// tightly. A regression's loss is its absolute error in standard units, cut off at 1.
#[derive(Debug, clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  mtrl bounds model model.json train.csv --delta 0.05
  mtrl bounds model model.json test.csv --held-out
  mtrl bounds model model.json new.csv --new-task-samples 10"
)]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Rows with the training table's columns; - is stdin
    data: PathBuf,
    /// The probability that the bound fails
    #[arg(long, value_name = "P", default_value_t = 0.05)]
    delta: f64,
    /// DATA holds fresh rows of the model's tasks, which guided no choice
    #[arg(long)]
    held_out: bool,
    /// DATA holds new tasks: fit each one's head on N of its rows and test it on the others
    #[arg(long, value_name = "N", value_parser = size, conflicts_with = "held_out")]
    new_task_samples: Option<usize>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    common: Common,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.common.compute.start()?;
    let model = models::load(&args.model)?;
    let table = args.file.load_for(&args.data, &model, Purpose::Score)?;
    let progress = Progress::new("scoring", None);
    let notices = model.score(&table)?.1;
    let (tasks, names) = model.encode(table)?;
    let mut report = match args.new_task_samples {
        Some(samples) => args.on_new_tasks(&model, &tasks, &names, samples)?,
        None if args.held_out => args.on_held_out_rows(&model, &tasks, &heads(&model, &names)?)?,
        None => args.on_training_rows(&model, &tasks, &heads(&model, &names)?)?,
    };
    drop(progress);
    report.notes.extend(caveats(&model.roles()));
    let about_cells = |notice: &_| !matches!(notice, Notice::UnknownTasks { .. });
    let notices: Vec<_> = notices.into_iter().filter(about_cells).collect();
    models::tell(&notices);
    args.common.show_with(&report, &notices)
}

/// The model's head for each name.
fn heads(model: &Model, names: &[String]) -> anyhow::Result<Vec<usize>> {
    let head = |name: &String| match model.task_index(name) {
        Some(head) => Ok(head),
        None => bail!("the model has no task `{name}`; for new tasks, give --new-task-samples"),
    };
    names.iter().map(head).collect()
}

/// A loss in [0, 1].
#[derive(Clone, Copy)]
enum UnitLoss {
    Mistake,
    TruncatedHinge { margin: f64 },
    CutAbsolute,
}

impl UnitLoss {
    /// For a certificate, which needs no Lipschitz constant.
    fn held_out(model: &Model) -> Self {
        if model.classes().is_some() { Self::Mistake } else { Self::CutAbsolute }
    }

    fn mean(self, learned: &Learned, head: usize, task: Task<'_>) -> f64 {
        let loss = |(x, y): (&[f64], &f64)| {
            let score = learned.score(Some(head), x);
            match self {
                _ if score.is_nan() => 1.0,
                Self::Mistake => f64::from((score > 0.0) != (*y > 0.0)),
                Self::TruncatedHinge { margin } => truncated_hinge(y * score / margin),
                Self::CutAbsolute => (score - y).abs().min(1.0),
            }
        };
        task.inputs.iter().zip(task.targets).map(loss).sum::<f64>() / task.len() as f64
    }

    fn note(self) -> String {
        match self {
            Self::Mistake => "The risk is the error rate, with tasks weighing equally.".into(),
            Self::TruncatedHinge { margin } => format!(
                "The loss is the truncated hinge at margin {margin}, so the bound also covers the \
                 error rate. B is the head norm over that margin."
            ),
            Self::CutAbsolute => "The loss is the absolute error, cut off at 1, in the units of the \
                                  fit: the target's standard deviations unless it used --no-standardize."
                .into(),
        }
    }

    fn of_each(self, learned: &Learned, heads: &[usize], tasks: &Tasks) -> Vec<f64> {
        heads.iter().zip(tasks.iter()).map(|(head, task)| self.mean(learned, *head, task)).collect()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn start_report(model: &Model, tasks: &Tasks, rows: &str, loss: UnitLoss) -> Report {
    let (family, count) = (model.settings().model, tasks.n_tasks());
    let mut report = Report::new(format!("Risk of a {family} model, from {rows} of {count} tasks"));
    report.notes.push(loss.note());
    report
}

impl Args {
    fn on_training_rows(
        &self,
        model: &Model,
        tasks: &Tasks,
        heads: &[usize],
    ) -> anyhow::Result<Report> {
        let (settings, learned) = (model.settings(), model.learned());
        let margin = settings.margin.unwrap_or(1.0);
        let loss = match model.classes() {
            Some(_) => UnitLoss::TruncatedHinge { margin },
            None => UnitLoss::CutAbsolute,
        };
        let training_loss = mean(&loss.of_each(learned, heads, tasks));
        let mut report = start_report(model, tasks, "training rows", loss);
        report.add_figure("training_loss", training_loss)?;
        // Sparse coding's class lies inside the dictionary's, since ‖c‖₂ ≤ ‖c‖₁.
        let covered = matches!(settings.model, Family::Dictionary | Family::SparseCoding);
        match (covered, learned.rank(), settings.head_norm) {
            _ if model.is_wide() => report.notes.push(
                "No gap bound applies: the tasks of a wide table share their rows.".into(),
            ),
            (true, Some(rank), Some(head_norm)) => {
                let sizes = heads.iter().map(|head| learned.intercept(Some(*head)).abs() / margin);
                let intercept = settings.intercept.then(|| sizes.fold(0.0, f64::max));
                let inputs: Vec<_> = tasks.iter().map(|task| task.inputs).collect();
                let class = DataBounds::new(rank, head_norm / margin, self.delta);
                report.bounds.push(class.risk(&inputs, training_loss, intercept).map_err(blame)?);
                report.add_figure("rank", rank as f64)?;
                report.add_figure("head_norm", head_norm)?;
                let note = "The bound takes the rank, the head norm and the features' scaling as \
                            fixed, and does not pay for choosing them on these rows.";
                report.notes.push(note.into());
            }
            _ => report.notes.push(
                "No gap bound applies: Theorem 4 is computed for dictionary and sparse-coding models."
                    .into(),
            ),
        }
        if report.bounds.iter().all(|bound| bound.vacuous) {
            let note = "For a bound that says something, give fresh rows with --held-out.";
            report.notes.push(note.into());
        }
        Ok(report)
    }

    fn on_held_out_rows(
        &self,
        model: &Model,
        tasks: &Tasks,
        heads: &[usize],
    ) -> anyhow::Result<Report> {
        let loss = UnitLoss::held_out(model);
        let mut report = start_report(model, tasks, "held-out rows", loss);
        let mut losses = loss.of_each(model.learned(), heads, tasks);
        let least = tasks.iter().map(|task| task.len()).min().unwrap_or(0);
        report.add_figure("least_rows_in_a_task", least as f64)?;
        if model.is_wide() {
            losses = vec![mean(&losses)];
            report.notes.push("The tasks share their rows, so each row is counted once.".into());
        }
        report.bounds.push(certify_same_tasks(&losses, least, self.delta).map_err(blame)?);
        Ok(report)
    }

    fn on_new_tasks(
        &self,
        model: &Model,
        tasks: &Tasks,
        names: &[String],
        samples: usize,
    ) -> anyhow::Result<Report> {
        ensure!(
            !model.is_wide(),
            "a wide table's tasks share their rows, so they are not independent"
        );
        let mut trains = vec![false; tasks.n_rows()];
        for (t, name) in names.iter().enumerate() {
            let own = &mut trains[tasks.range(t)];
            ensure!(model.task_index(name).is_none(), "task `{name}` is not new: the model has it");
            ensure!(
                own.len() > samples,
                "task `{name}` has {} rows, which leaves none to test on after {samples}",
                own.len()
            );
            own[..samples].fill(true);
            Random::new(self.common.compute.seed, &[t as u64]).shuffle(own);
        }
        let all: Vec<_> = (0..names.len()).collect();
        let part = |train: bool| tasks.subset(0..names.len(), |_, row| trains[row] == train);
        let fit = model.learned().adapt(&part(true), &Options::new(model.learned().loss()))?;
        if !fit.report.converged() {
            output::warn("the new tasks' heads did not converge");
        }
        let loss = UnitLoss::held_out(model);
        let mut report = start_report(model, tasks, "held-out rows", loss);
        let losses = loss.of_each(&fit.learned, &all, &part(false));
        report
            .bounds
            .push(certify_new_tasks(&losses, Inequality::Best, self.delta).map_err(blame)?);
        report.add_figure("new_task_samples", samples as f64)?;
        Ok(report)
    }
}
