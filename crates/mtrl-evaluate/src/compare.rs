//! From held-out predictions to errors, paired differences and their standard errors.
//!
//! With weights wᵢ that add up to one, the mean of values vᵢ is m = Σ wᵢvᵢ. Its variance over C
//! clusters is C/(C − 1) · Σ_c (Σ_{i ∈ c} wᵢ(vᵢ − m))²: the cluster-robust estimate of a mean.

use std::collections::{BTreeMap, BTreeSet};

use mtrl_frame::{Moments, finite};
use mtrl_model::{Family, Outcome, Scores};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::error::Error;
use crate::plan::Plan;
use crate::result::{
    Comparison, CurvePoint, Finding, Gain, INDEPENDENT, Measure, ModelResult, POOLED, TaskResult,
};
use crate::trial::Trial;

/// A difference matters from this share of the baseline's error.
pub(crate) const MATERIAL: f64 = 0.02;
/// A gain is shown to be small if its interval ends below this share.
const SMALL: f64 = 0.05;
/// An interval reaches at least this many standard errors each way.
const STANDARD_ERRORS: f64 = 2.0;
/// The rows or groups that one task needs for a standard error of its own.
const FEWEST_UNITS: usize = 5;
/// Standardised errors are capped here, so that the squares of their squares stay finite.
const LARGEST: f64 = 1e60;

/// A cluster, a weight and a value.
pub(crate) type Entry = (usize, f64, f64);

/// A mean over clusters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Mean {
    pub mean: f64,
    pub standard_error: Option<f64>,
    pub clusters: usize,
}

impl Mean {
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            mean: factor * self.mean,
            standard_error: self.standard_error.map(|own| factor * own),
            ..self
        }
    }

    /// The standard errors that a 95% interval reaches each way. With few clusters, the standard error
    /// is itself uncertain.
    fn reach(&self) -> f64 {
        let t = StudentsT::new(0.0, 1.0, self.clusters.clamp(2, 100) as f64 - 1.0);
        t.map_or(STANDARD_ERRORS, |t| t.inverse_cdf(0.975).max(STANDARD_ERRORS))
    }
}

/// The weighted mean and, given `fewest` clusters, its standard error.
pub(crate) fn clustered(entries: impl Iterator<Item = Entry>, fewest: usize) -> Mean {
    let mut clusters: BTreeMap<usize, (f64, f64)> = BTreeMap::new();
    for (cluster, weight, value) in entries {
        let sums = clusters.entry(cluster).or_default();
        *sums = (sums.0 + weight, sums.1 + weight * value);
    }
    let total: f64 = clusters.values().map(|sums| sums.0).sum();
    let mean = clusters.values().map(|sums| sums.1).sum::<f64>() / total;
    let part = |(weight, sum): &(f64, f64)| ((sum - weight * mean) / total).powi(2);
    let (squares, count) = (clusters.values().map(part).sum::<f64>(), clusters.len() as f64);
    let standard_error =
        (clusters.len() >= fewest).then(|| (squares * count / (count - 1.0)).sqrt());
    Mean { mean, standard_error, clusters: clusters.len() }
}

impl Gain {
    /// From the baseline's error, and the mean fall from it.
    pub(crate) fn new(baseline: f64, fall: Mean) -> Self {
        let share = |value: f64| match if baseline > 0.0 { baseline } else { fall.mean.abs() } {
            0.0 => 0.0,
            unit => finite(value / unit),
        };
        let (relative, standard_error) = (share(fall.mean), fall.standard_error.map(share));
        let interval = standard_error
            .map(|error| [-1.0, 1.0].map(|side| finite(relative + side * fall.reach() * error)));
        let finding = match interval {
            Some([lower, _]) if lower > 0.0 && relative >= MATERIAL => Finding::Helps,
            Some([_, upper]) if upper < 0.0 && relative <= -MATERIAL => Finding::Hurts,
            Some([_, upper]) if upper < SMALL => Finding::NoMaterialGain,
            _ => Finding::Undecided,
        };
        Self { relative, standard_error, interval, finding }
    }
}

/// A plan with its results.
pub(crate) struct Board<'a> {
    pub plan: &'a Plan<'a>,
    /// For each model, a trial for each round.
    pub trials: Vec<Vec<Trial>>,
    measure: Measure,
    /// The standard deviation of the scored targets.
    deviation: f64,
}

impl<'a> Board<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        trials: Vec<Vec<Trial>>,
        measure: Measure,
    ) -> Result<Self, Error> {
        let mut board = Self { plan, trials, measure, deviation: 1.0 };
        let (targets, weights): (Vec<f64>, Vec<f64>) =
            board.outcomes(INDEPENDENT, 0).map(|o| (o.target, o.weight)).unzip();
        board.deviation =
            Moments::of_columns(&targets, 1, |i| weights[i], &mtrl_data::Team::ALONE)[0].deviation;
        if measure == Measure::Nmse && board.deviation == 0.0 {
            return Err(Error::ConstantTargets);
        }
        Ok(board)
    }

    /// The index of the outcomes with every row to adapt on.
    pub fn last(&self) -> usize {
        self.plan.sizes.len().saturating_sub(1)
    }

    fn outcomes(&self, model: usize, point: usize) -> impl Iterator<Item = &Outcome> {
        self.trials[model].iter().flat_map(move |trial| &trial.outcomes[point])
    }

    fn loss(&self, outcome: &Outcome) -> f64 {
        match self.measure {
            Measure::Nmse => {
                ((outcome.score - outcome.target) / self.deviation).abs().min(LARGEST).powi(2)
            }
            Measure::LogLoss | Measure::Deviance => outcome.loss.min(LARGEST),
            Measure::ErrorRate => f64::from(outcome.is_error()),
        }
    }

    pub fn error(&self, model: usize, point: usize) -> Mean {
        clustered(self.outcomes(model, point).map(|o| (o.task, o.loss_weight(), self.loss(o))), 2)
    }

    /// The baseline's error less the model's, row by row.
    pub fn fall(&self, model: usize, baseline: usize, point: usize) -> Mean {
        let pairs = self.outcomes(model, point).zip(self.outcomes(baseline, point));
        clustered(
            pairs.map(|(o, other)| (o.task, o.loss_weight(), self.loss(other) - self.loss(o))),
            2,
        )
    }

    fn gain(&self, model: usize, baseline: usize, point: usize) -> Gain {
        Gain::new(self.error(baseline, point).mean, self.fall(model, baseline, point))
    }

    fn scores(&self, model: usize, point: usize) -> Scores {
        // Scores of different fits cannot be ranked together, so each round has its own curves.
        let count = self.plan.sample.tasks.len();
        let (mut outcomes, mut tasks, mut mixed) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for (round, trial) in self.trials[model].iter().enumerate() {
            let mut first = BTreeMap::new();
            for outcome in &trial.outcomes[point] {
                let mut renumbered = *outcome;
                renumbered.task += round * count;
                outcomes.push(renumbered);
                tasks.insert(outcome.task);
                if *first.entry(outcome.task).or_insert(outcome.target) != outcome.target {
                    mixed.insert(outcome.task);
                }
            }
        }
        let classes = self.plan.sample.classes;

        let auc_tasks = classes.then_some(mixed.len());
        let mut scores = Scores::of(&outcomes);
        (scores.tasks, scores.auc_tasks, scores.mean_task_nmse) = (tasks.len(), auc_tasks, None);
        scores
    }

    fn models(&self, families: &[Family], point: usize) -> Vec<ModelResult> {
        let result = |(m, family): (usize, &Family)| {
            let Mean { mean: error, standard_error, .. } = self.error(m, point);
            ModelResult {
                model: *family,
                error,
                standard_error,
                over_independent: (m > INDEPENDENT).then(|| self.gain(m, INDEPENDENT, point)),
                over_pooled: (m > POOLED).then(|| self.gain(m, POOLED, point)),
                scores: self.scores(m, point),
                ranks: self.trials[m].iter().filter_map(|trial| trial.rank).collect(),
            }
        };
        families.iter().enumerate().map(result).collect()
    }

    pub fn comparison(&self, families: &[Family]) -> Comparison {
        let models = self.models(families, self.last());
        let Scores { tasks, rows, .. } = models[INDEPENDENT].scores;
        Comparison { method: self.plan.method.clone(), tasks, rows, models }
    }

    pub fn curve(&self, families: &[Family]) -> Vec<CurvePoint> {
        let pools = || self.plan.rounds.iter().flat_map(|round| &round.pools);
        let point = |(point, size): (usize, &usize)| {
            let rows: usize = pools().map(|pool| pool.len().min(*size)).sum();
            let rows_per_task = rows as f64 / pools().count() as f64;
            CurvePoint { rows_per_task, models: self.models(families, point) }
        };
        self.plan.sizes.iter().enumerate().map(point).collect()
    }

    pub fn by_task(&self, model: usize) -> Vec<TaskResult> {
        let (sample, point) = (self.plan.sample, self.last());
        let mut tasks: BTreeMap<usize, Vec<(usize, f64, [f64; 2])>> = BTreeMap::new();
        let cells = self.plan.rounds.iter().flat_map(|round| &round.scored);
        let pairs = self.outcomes(model, point).zip(self.outcomes(INDEPENDENT, point));
        for (cell, (own, alone)) in cells.zip(pairs) {
            let entry = (sample.unit(*cell), own.loss_weight(), [own, alone].map(|o| self.loss(o)));
            tasks.entry(own.task).or_default().push(entry);
        }
        let result = |(task, rows): (usize, Vec<(usize, f64, [f64; 2])>)| {
            let mean = |value: fn([f64; 2]) -> f64| {
                clustered(rows.iter().map(|row| (row.0, row.1, value(row.2))), FEWEST_UNITS)
            };
            let independent_error = mean(|[_, alone]| alone).mean;
            TaskResult {
                task: sample.tasks[task].clone(),
                rows: rows.len(),
                error: mean(|[own, _]| own).mean,
                independent_error,
                gain: Gain::new(independent_error, mean(|[own, alone]| alone - own)),
            }
        };
        let mut results: Vec<TaskResult> = tasks.into_iter().map(result).collect();
        let rise = |task: &TaskResult| task.error - task.independent_error;
        results.sort_by(|a, b| rise(b).total_cmp(&rise(a)));
        results
    }
}
