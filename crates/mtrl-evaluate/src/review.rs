//! A model beside a table's rows: its residuals, whether its uncertainty is honest, and a few tasks'
//! own fits beside the pooled and the lone ones.

use std::borrow::Cow;
use std::sync::Arc;

use mtrl_data::{Column, Table};
use mtrl_frame::{Framing, Target, cells};
use mtrl_model::{
    Family, LossKind, Model, Observer, Outcome, PredictOptions, Roles, Settings, Support,
    check_refit,
};

use crate::error::Error;
use crate::options::EvaluateOptions;
use crate::plan::Plan;
use crate::sample::{Problem, Sample};

/// Rows beyond this many add nothing to a picture.
const MOST_ROWS: usize = 4000;
const LEVELS: [f64; 4] = [0.5, 0.8, 0.9, 0.95];
const BINS: usize = 10;
const PROFILES: usize = 6;
const MOST_PROFILE_ROWS: usize = 150;

/// What a table's rows show of a model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Review {
    /// How well the predictions hold.
    pub checks: Checks,
    /// The feature that the profiles run along, and whether it is a date. With none, each task's rows
    /// are in the order of their pooled predictions.
    pub axis: Option<(String, bool)>,
    /// What the profiles' heights are, in words.
    pub quantity: String,
    /// A few tasks, from one with few rows to one with many.
    pub profiles: Vec<Profile>,
}

/// Predictions against targets, on an even sample of the rows.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Checks {
    /// Whether the model that was checked is known not to have seen these rows.
    pub held_out: bool,
    /// For numbers and counts, each row's prediction and its target less that.
    pub residuals: Vec<[f64; 2]>,
    /// For each probability of an interval, the share of the targets inside.
    pub coverage: Vec<[f64; 2]>,
    /// For bins of predicted probability: their mean, the observed share, and its standard error.
    pub calibration: Vec<[f64; 3]>,
}

/// One task's rows, along the review's axis.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// The task's name.
    pub task: String,
    /// How many rows it has in the table.
    pub rows: usize,
    /// Ascending.
    pub points: Vec<ProfilePoint>,
}

/// One row of a profile.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ProfilePoint {
    /// Its place on the axis.
    pub x: f64,
    /// Its target.
    pub target: f64,
    /// The model's prediction.
    pub own: f64,
    /// That of one model for all the table's tasks.
    pub pooled: f64,
    /// That of a model of this task alone.
    pub lone: f64,
}

impl Review {
    /// Reviews `model` on `table`, to which the pooled and the lone models are fitted.
    pub fn new(
        model: &Model,
        table: &Table,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Self, Error> {
        let table = &*model.encoding().with_targets(Cow::Borrowed(table))?;
        check_refit(table)?;
        let own = model.outcomes_with(table, &[], None)?;
        let mut roles = model.roles();
        (roles.time, roles.group, roles.frequency, roles.is_screened) = (None, None, None, true);
        roles.weight.take_if(|name| !matches!(table.find(name), Ok(Some(_))));
        if let Some(formula) = roles.formula.clone() {
            roles = Framing::new(&formula, &roles, table.names())?.roles;
        }
        (roles.formula, roles.zeros_formula, roles.reference) = Default::default();
        roles.targets.retain(|name| matches!(table.find(name), Ok(Some(_))));
        let mut settings = Settings::default().seed(model.settings().seed);
        match model.support() {
            Support::TwoClasses => settings.loss = Some(LossKind::Logistic),
            // These rows may have values that a chosen likelihood does not take.
            _ if model.settings().model == Family::Auto
                && model.encoding().target == Target::Plain =>
            {
                settings.loss = Some(LossKind::Squared)
            }
            _ => {
                settings = settings
                    .loss(model.loss())
                    .zeros(model.settings().zeros)
                    .hurdle(model.settings().hurdle)
            }
        }
        let baseline = |family: Family| {
            let settings = settings.clone().model(family);
            let fitted = Model::fit_by(table.clone(), &roles, &settings, true, observer.clone())?;
            Ok::<_, Error>(fitted.model.outcomes_with(table, &[], None)?.outcomes)
        };
        let (pooled, lone) = (baseline(Family::Pooled)?, baseline(Family::Independent)?);
        let axis = Axis::choose(model, table, &own.outcomes)?;
        let profile = |rows: Vec<usize>| {
            let point = |k: &usize| ProfilePoint {
                x: axis
                    .as_ref()
                    .map_or(height(&pooled[*k]).1, |axis| axis.values[own.outcomes[*k].row]),
                target: height(&own.outcomes[*k]).0,
                own: height(&own.outcomes[*k]).1,
                pooled: height(&pooled[*k]).1,
                lone: height(&lone[*k]).1,
            };
            let sampled = rows.iter().step_by(rows.len().div_ceil(MOST_PROFILE_ROWS));
            let mut points: Vec<ProfilePoint> =
                sampled.map(point).filter(|point| point.x.is_finite()).collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            if axis.is_none() {
                (1..).zip(&mut points).for_each(|(rank, point)| point.x = f64::from(rank));
            }
            Profile {
                task: own.tasks[own.outcomes[rows[0]].task].clone(),
                rows: rows.len(),
                points,
            }
        };
        Ok(Self {
            checks: Checks::new(model, table, &own.outcomes)?,
            quantity: quantity(model),
            profiles: some_tasks(&own.outcomes, own.tasks.len()).into_iter().map(profile).collect(),
            axis: axis.map(|axis| (axis.name, axis.is_date)),
        })
    }
}

/// What [`height`] gives, in words.
fn quantity(model: &Model) -> String {
    let target = if model.is_wide() { "target".into() } else { model.roles().target };
    match (model.support(), model.classes()) {
        (Support::TwoClasses, [_, positive]) => format!("chance of {positive}"),
        (Support::Successes, _) => format!("share of {target}"),
        (Support::OrderedClasses | Support::Classes, _) => {
            format!("chance of the true {target}")
        }
        _ => target,
    }
}

/// An outcome's target and its prediction, on one scale.
fn height(outcome: &Outcome) -> (f64, f64) {
    let probability = outcome.probability.unwrap_or(f64::from(outcome.score > 0.0));
    match outcome.kind {
        Support::Number | Support::Count | Support::Amount | Support::Share => {
            (outcome.target, outcome.score)
        }
        Support::TwoClasses => (f64::from(outcome.target > 0.0), probability),
        Support::Successes => (outcome.target / outcome.size, probability),
        Support::OrderedClasses | Support::Classes => (1.0, probability),
    }
}

/// The places among `outcomes` of each of a few tasks, evenly spread by their number of rows.
fn some_tasks(outcomes: &[Outcome], count: usize) -> Vec<Vec<usize>> {
    let mut tasks = vec![Vec::new(); count];
    outcomes.iter().enumerate().for_each(|(k, outcome)| tasks[outcome.task].push(k));
    tasks.sort_by_key(Vec::len);
    // One or two rows show no shape.
    let small = tasks.partition_point(|rows| rows.len() < 3).min(count.saturating_sub(PROFILES));
    let (left, shown) = (count - small, PROFILES.min(count - small));
    (0..shown)
        .map(|k| std::mem::take(&mut tasks[small + k * (left - 1) / (shown - 1).max(1)]))
        .collect()
}

/// The numeric feature that profiles run along.
struct Axis {
    name: String,
    is_date: bool,
    values: Vec<f64>,
}

impl Axis {
    /// The most important of the numbers that take several values within tasks.
    fn choose(model: &Model, table: &Table, outcomes: &[Outcome]) -> Result<Option<Self>, Error> {
        let important = model.importances();
        let mut numbers: Vec<_> = model
            .encoding()
            .features
            .iter()
            .filter(|own| !own.is_category() && !own.blank && own.factors.is_empty())
            .collect();
        numbers
            .sort_by_cached_key(|own| important.iter().position(|other| other.feature == own.name));
        for feature in numbers.into_iter().take(20) {
            let j = table.require(&feature.name)?;
            let column: &Column = &table.columns()[j];
            let values = match feature.date {
                Some(order) => cells::days(column, order, &feature.name, table.places())?,
                None => cells::numbers_in(table, j)?.into_owned(),
            };
            let mut cells: Vec<(usize, u64)> =
                outcomes.iter().map(|own| (own.task, values[own.row].to_bits())).collect();
            cells.sort_unstable();
            cells.dedup();
            if 2 * cells.len() > 3 * cells.chunk_by(|a, b| a.0 == b.0).count()
                && cells.chunk_by(|a, b| a.0 == b.0).any(|own| own.len() > 2)
            {
                return Ok(Some(Self {
                    name: feature.name.clone(),
                    is_date: feature.date.is_some(),
                    values,
                }));
            }
        }
        Ok(None)
    }
}

impl Checks {
    /// Fits `settings` on three quarters of `table`, and checks it on the rest. There is no check if
    /// nothing can be held out.
    pub fn held_out(
        table: &Table,
        roles: &Roles,
        settings: &Settings,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Option<Self>, Error> {
        let spelled = roles.spell_out(Cow::Borrowed(table), &mut Vec::new())?;
        let (table, roles) = (&*spelled.table, &spelled.roles);
        let problem = Problem::new(
            table,
            roles,
            &EvaluateOptions::new().settings(settings.clone()),
            &mut Vec::new(),
        )?;
        let data = Sample::read(table, &problem, &mut Vec::new())?;
        let plan = Plan::row_folds(&data, 4, settings.seed, &mut Vec::new())?;
        let Some(round) = plan.as_ref().and_then(|plan| plan.rounds.last()) else {
            return Ok(None);
        };
        let model = Model::fit(
            data.select(&round.train)?,
            problem.roles_for(settings),
            settings,
            observer,
        )?
        .model;
        let held_out = data.select(&round.scored)?;
        let outcomes = model.outcomes_with(&held_out, &[], None)?.outcomes;
        Ok(Some(Self { held_out: true, ..Self::new(&model, &held_out, &outcomes)? }))
    }

    /// `outcomes` are those of `model` on `table`.
    fn new(model: &Model, table: &Table, outcomes: &[Outcome]) -> Result<Self, Error> {
        let mut rows: Vec<usize> = outcomes
            .iter()
            .step_by(outcomes.len().div_ceil(MOST_ROWS))
            .map(|own| own.row)
            .collect();
        rows.dedup();
        let (sample, mut checks) = (table.select(&rows), Self::default());
        for level in LEVELS.into_iter().filter(|_| model.has_intervals()) {
            let coverage = model.outcomes_with(&sample, &[], Some(level))?.scores().coverage;
            checks.coverage.extend(coverage.map(|share| [level, share]));
        }
        let sampled = || outcomes.iter().step_by(outcomes.len().div_ceil(MOST_ROWS));
        match model.support() {
            Support::Number
            | Support::Count
            | Support::Amount
            | Support::Share
            | Support::Successes => {
                checks.residuals =
                    sampled().map(|own| [own.score, own.target - own.score]).collect();
            }
            Support::TwoClasses if model.n_probabilities() > 0 => {
                checks.calibration = calibration(outcomes.iter().map(height).collect());
            }
            Support::OrderedClasses | Support::Classes if !model.is_wide() => {
                let predicted = model.predict(&sample, &PredictOptions::new())?.0.probabilities;
                let rows = sampled().zip(predicted.chunks_exact(model.classes().len()));
                let pairs = rows.flat_map(|(own, all)| {
                    (0..).zip(all).map(|(k, p)| (f64::from(own.target == f64::from(k)), *p))
                });
                checks.calibration = calibration(pairs.collect());
            }
            Support::TwoClasses | Support::OrderedClasses | Support::Classes => {}
        }
        Ok(checks)
    }
}

/// Bins of equally many `pairs`, each of an outcome and its predicted probability.
fn calibration(mut pairs: Vec<(f64, f64)>) -> Vec<[f64; 3]> {
    /// A bin has at least about this many pairs.
    const FEWEST: usize = 20;
    pairs.sort_by(|a, b| a.1.total_cmp(&b.1));
    let bin = |own: &[(f64, f64)]| {
        let count = own.len() as f64;
        let [seen, said] =
            [own.iter().map(|pair| pair.0).sum::<f64>(), own.iter().map(|pair| pair.1).sum()];
        let chance: f64 = own.iter().map(|pair| pair.1 * (1.0 - pair.1)).sum();
        [said / count, seen / count, chance.sqrt() / count]
    };
    pairs
        .chunks(pairs.len().div_ceil((pairs.len() / FEWEST).clamp(1, BINS)).max(1))
        .map(bin)
        .collect()
}
