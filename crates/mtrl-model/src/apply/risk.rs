//! Bounds on a fitted model's risk, from its training rows or from held-out ones.

use std::borrow::Cow;

use mtrl_data::{Matrix, Table, Task, Tasks};
use mtrl_family::Support;
use mtrl_frame::Notice;
use mtrl_linalg::Random;
use mtrl_theory::{
    DataBounds, Inequality, Report, certify_new_tasks, certify_same_tasks, truncated_hinge,
};

use crate::body::engines::Body;
use crate::error::{Error, SettingError, Unsuited};
use crate::model::Model;
use crate::names::Family;

/// What the rows given to [`Model::bound_risk`] are to the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// Its training rows. Theorem 4 then covers dictionary and sparse-coding models.
    TrainingRows,
    /// Fresh rows of its tasks, which guided no choice.
    HeldOutRows,
    /// Tasks that it has not seen. Each gets a head from some of its rows and is tested on the rest.
    NewTasks {
        /// The rows that a head is fitted on.
        samples: usize,
        /// The seed that draws them.
        seed: u64,
    },
}

impl Model {
    /// Bounds the risk with probability 1 − `delta`, under a loss in [0, 1] that the report names.
    pub fn bound_risk(
        &self,
        table: Table,
        evidence: Evidence,
        delta: f64,
    ) -> Result<(Report, Vec<Notice>), Error> {
        self.check_dense("bounds")?;
        if !matches!(self.support(), Support::Number | Support::TwoClasses) {
            return Err(Unsuited::NoBounds(self.loss()).into());
        }
        let table = self.encoding.with_targets(Cow::Owned(table))?.into_owned();
        // Besides giving the notices, this refuses a row that overflows, and names its place.
        let mut notices = self.outcomes_with(&table, &[], None)?.notices;
        notices.retain(|notice| !matches!(notice, Notice::UnknownTasks { .. }));
        let examples = self.encoding.examples(&table, &[], &mut Vec::new())?;
        let encoded = self.encode_later(&self.encoding, table, examples, &mut Vec::new())?;
        let (tasks, names) = (encoded.tasks, encoded.names);
        let mut report = match evidence {
            Evidence::TrainingRows => on_training_rows(self, &tasks, &heads(self, &names)?, delta)?,
            Evidence::HeldOutRows => on_held_out_rows(self, &tasks, &heads(self, &names)?, delta)?,
            Evidence::NewTasks { samples, seed } => {
                let trains = split_new_tasks(self, &tasks, &names, samples, seed)?;
                let mut report = on_new_tasks(self, &tasks, &trains, delta, &mut notices)?;
                report.add_figure("new_task_samples", samples as f64)?;
                report
            }
        };
        report.notes.extend(self.roles().caveats());
        Ok((report, notices))
    }
}

/// The model's head for each name.
fn heads(model: &Model, names: &[String]) -> Result<Vec<usize>, Error> {
    let head = |name: &String| {
        Ok(model.task_index(name).ok_or_else(|| Unsuited::UnknownTask(name.clone()))?)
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
        if model.classes().is_empty() { Self::CutAbsolute } else { Self::Mistake }
    }

    fn mean(self, body: &Body, head: usize, task: Task<'_>) -> f64 {
        let loss = |(score, y): (f64, &f64)| match self {
            _ if score.is_nan() => 1.0,
            Self::Mistake => f64::from((score > 0.0) != (*y > 0.0)),
            Self::TruncatedHinge { margin } => truncated_hinge(y * score / margin),
            Self::CutAbsolute => (score - y).abs().min(1.0),
        };
        body.scores(head, task.inputs).into_iter().zip(task.targets).map(loss).sum::<f64>()
            / task.len() as f64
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

    fn of_each(self, body: &Body, heads: &[usize], tasks: &Tasks) -> Vec<f64> {
        heads.iter().zip(tasks.iter()).map(|(head, task)| self.mean(body, *head, task)).collect()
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

fn on_training_rows(
    model: &Model,
    tasks: &Tasks,
    heads: &[usize],
    delta: f64,
) -> Result<Report, Error> {
    let settings = model.settings();
    let margin = settings.margin.unwrap_or(1.0);
    let loss = if model.classes().is_empty() {
        UnitLoss::CutAbsolute
    } else {
        UnitLoss::TruncatedHinge { margin }
    };
    let training_loss = mean(&loss.of_each(&model.body, heads, tasks));
    let mut report = start_report(model, tasks, "training rows", loss);
    report.add_figure("training_loss", training_loss)?;
    // Sparse coding's class lies inside the dictionary's, since ‖c‖₂ ≤ ‖c‖₁.
    let covered = matches!(settings.model, Family::Dictionary | Family::SparseCoding);
    match (covered, model.rank(), settings.head_norm) {
        _ if model.is_wide() => report
            .notes
            .push("No gap bound applies: the tasks of a wide table share their rows.".into()),
        (true, Some(rank), Some(head_norm)) => {
            // A zero input has no features, so its score is the intercept.
            let origin = Matrix::zeros(1, tasks.dim());
            let sizes =
                heads.iter().map(|head| model.body.scores(*head, origin.rows())[0].abs() / margin);
            let intercept = settings.intercept.then(|| sizes.fold(0.0, f64::max));
            let inputs: Vec<_> = tasks.iter().map(|task| task.inputs).collect();
            let class = DataBounds::new(rank, head_norm / margin, delta);
            report.bounds.push(class.risk(&inputs, training_loss, intercept)?);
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
    model: &Model,
    tasks: &Tasks,
    heads: &[usize],
    delta: f64,
) -> Result<Report, Error> {
    let loss = UnitLoss::held_out(model);
    let mut report = start_report(model, tasks, "held-out rows", loss);
    let mut losses = loss.of_each(&model.body, heads, tasks);
    let least = tasks.iter().map(|task| task.len()).min().unwrap_or(0);
    report.add_figure("least_rows_in_a_task", least as f64)?;
    if model.is_wide() {
        losses = vec![mean(&losses)];
        report.notes.push("The tasks share their rows, so each row is counted once.".into());
    }
    report.bounds.push(certify_same_tasks(&losses, least, delta)?);
    Ok(report)
}

/// For each row, whether its task's head is fitted on it.
fn split_new_tasks(
    model: &Model,
    tasks: &Tasks,
    names: &[String],
    samples: usize,
    seed: u64,
) -> Result<Vec<bool>, Error> {
    if samples == 0 {
        return Err(SettingError::Conflict("--new-task-samples must be at least 1").into());
    }
    if model.is_wide() {
        return Err(Unsuited::DependentTasks.into());
    }
    let mut trains = vec![false; tasks.n_rows()];
    for (t, name) in names.iter().enumerate() {
        let own = &mut trains[tasks.range(t)];
        if model.task_index(name).is_some() {
            return Err(Unsuited::NotNew(name.clone()).into());
        }
        if own.len() <= samples {
            return Err(
                Unsuited::TooFewRows { task: name.clone(), rows: own.len(), samples }.into()
            );
        }
        own[..samples].fill(true);
        Random::new(seed, &[t as u64]).shuffle(own);
    }
    Ok(trains)
}

fn on_new_tasks(
    model: &Model,
    tasks: &Tasks,
    trains: &[bool],
    delta: f64,
    notices: &mut Vec<Notice>,
) -> Result<Report, Error> {
    let all: Vec<_> = (0..tasks.n_tasks()).collect();
    let part = |train: bool| tasks.subset(0..all.len(), |_, row| trains[row] == train);
    let fit = model.body.adapt((&part(true), None), &[], (None, 0), None)?;
    if !fit.report.converged {
        notices.push(Notice::NotConverged { iterations: fit.report.iterations });
    }
    let loss = UnitLoss::held_out(model);
    let mut report = start_report(model, tasks, "held-out rows", loss);
    let losses = loss.of_each(&fit.body, &all, &part(false));
    report.bounds.push(certify_new_tasks(&losses, Inequality::Best, delta)?);
    Ok(report)
}
