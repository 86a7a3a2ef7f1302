//! Whether the tasks' heads come from one normal population, or have outliers, clusters or neighbours.
//!
//! The evidence proposes another prior, and held-out rows must agree. Evidence alone also rewards a prior for taking up what
//! the model lacks elsewhere, such as noise that differs between tasks, and that predicts worse.

use std::sync::Arc;

use mtrl_data::{Folds, Order, Tasks};
use mtrl_linalg::dot;
use mtrl_mixed::{Error, Model};
use mtrl_related::{
    Factor, Field, Graph, Learned, Prior, Relations, Split, mixture, normal, refine, student,
};

use crate::options::{Options, Problem, TaskPrior};

/// Fewer tasks cannot show the shape of their population.
const FEWEST_TASKS: usize = 20;
/// The work grows with the cube of a head's width, so wider ones get another prior only on request.
const WIDEST_HEAD: usize = 48;
/// A prior is learned from as many tasks as take about this many products a step, and at least from these.
const BUDGET: usize = 1_500_000;
const ENOUGH_TASKS: usize = 150;
/// It must gain this much log evidence,
const EVIDENCE: f64 = 5.0;
/// and lower the loss of held-out rows by this share, and by this many standard errors.
const MATERIAL: f64 = 0.005;
const STANDARD_ERRORS: f64 = 2.0;
const FOLDS: usize = 4;
/// Folds are tried until this many rows have been held out.
const ENOUGH_ROWS: usize = 20_000;

/// Gives the `model` the prior that the options ask for. If they leave it open, it is the `usual` one or else the best. Of a table
/// in parts, the lead learns it from its own tasks.
pub(crate) fn relate(
    model: &mut Model,
    problem: &Problem<'_>,
    options: &Options,
    usual: Option<TaskPrior>,
) -> Result<(), Error> {
    if !problem.tasks.team().leads() {
        return Ok(());
    }
    let n_tasks = options.graph.as_ref().map_or(0, |graph| graph.n_tasks());
    let own = problem.tasks.alone();
    let tasks = model.spec().response.checked(&own)?;
    let trial = Trial { model, problem: &Problem { tasks: &tasks, ..problem.clone() }, options };
    let mut relations = None;
    if model.head_width() > 0 {
        relations =
            options.graph.as_ref().map(|graph| trial.of_graph(graph)).transpose()?.flatten();
        if relations.is_none() {
            relations = trial
                .of_heads(options.task_prior.or(usual))?
                .map(|prior| Relations { prior, field: None });
        }
    }
    model.pad(n_tasks)?;
    relations.map_or(Ok(()), |own| model.relate(own.into()))
}

/// A model under its normal prior, and its rows.
struct Trial<'a> {
    model: &'a Model,
    problem: &'a Problem<'a>,
    options: &'a Options,
}

impl Trial<'_> {
    fn is_normal(&self) -> bool {
        self.model.likelihood().gaussian_variance().is_some()
    }

    /// Rows to learn from, each time with those that are held out.
    fn splits(&self) -> Result<Vec<(Tasks, Tasks)>, Error> {
        let (tasks, seed) = (self.problem.tasks, self.options.seed);
        let folds = match self.problem.order {
            Order::Groups(groups) => Folds::by_group(tasks, groups, FOLDS, seed)?,
            Order::Exchangeable | Order::Time(_) => Folds::random(tasks, FOLDS, seed),
        };
        let count = (ENOUGH_ROWS * FOLDS).div_ceil(tasks.n_rows()).min(folds.count());
        Ok((0..count).map(|fold| folds.split(tasks, fold)).collect())
    }

    /// The model with its heads learned from these rows alone.
    fn on(&self, tasks: &Tasks) -> Result<Model, Error> {
        Ok(self.model.adapt(tasks, self.problem.observer)?.model)
    }

    fn of_graph(&self, graph: &Graph) -> Result<Option<Relations>, Error> {
        let factors = |tasks: &Tasks| {
            let mut model = self.on(tasks)?;
            model.pad(graph.n_tasks())?;
            model.factors()
        };
        let split = |(training, held_out): &(Tasks, Tasks)| {
            Ok(Split { training: factors(training)?, held_out: factors(held_out)? })
        };
        let splits = self.splits()?.iter().map(split).collect::<Result<Vec<_>, Error>>()?;
        let found = Field::learn(graph, &splits, self.is_normal(), self.problem.observer)?;
        Ok(found.map(|(field, prior)| Relations { prior, field: Some(field) }))
    }

    fn of_heads(&self, asked: Option<TaskPrior>) -> Result<Option<Prior>, Error> {
        let is_open = self.model.n_tasks() >= FEWEST_TASKS
            && self.model.head_width() <= WIDEST_HEAD
            && !matches!(self.problem.order, Order::Time(_));
        if asked == Some(TaskPrior::Normal) || (asked.is_none() && !is_open) {
            return Ok(None);
        }
        let (is_normal, observer) = (self.is_normal(), self.problem.observer);
        let factors = &sample(self.model.factors()?, self.options.clusters);
        let found = match asked {
            _ if factors.is_empty() => return Ok(None),
            Some(TaskPrior::Student) => student(factors, is_normal, observer)?,
            Some(_) => mixture(factors, self.options.clusters, is_normal, observer)?,
            None => {
                let least = normal(factors, is_normal, observer)?.evidence + EVIDENCE;
                let mut rivals = vec![
                    student(factors, is_normal, observer)?,
                    mixture(factors, None, is_normal, observer)?,
                ];
                rivals.retain(|own| own.evidence > least && own.prior.components.len() > 1);
                return self.best_of(rivals);
            }
        };
        Ok(Some(found.prior))
    }

    /// Of the `rivals` that clearly lower the loss of held-out rows, the one with the best evidence.
    fn best_of(&self, mut rivals: Vec<Learned>) -> Result<Option<Prior>, Error> {
        if rivals.is_empty() {
            return Ok(None);
        }
        rivals.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        let (mut usual, mut gains) = (0.0, vec![vec![0.0; self.model.n_tasks()]; rivals.len()]);
        for (training, held_out) in self.splits()? {
            let mut model = self.on(&training)?;
            let (losses, factors) = (model.losses(&held_out), sample(model.factors()?, None));
            usual += losses.iter().sum::<f64>();
            for (rival, gains) in rivals.iter().zip(&mut gains) {
                // The centres must forget the rows that are held out.
                let prior =
                    refine(&factors, rival.prior.clone(), 2, false, self.problem.observer)?.prior;
                model.relate(Arc::new(Relations { prior, field: None }))?;
                gains
                    .iter_mut()
                    .zip(losses.iter().zip(model.losses(&held_out)))
                    .for_each(|(gain, (usual, own))| *gain += usual - own);
            }
        }
        let is_clear = |gains: &[f64]| {
            gains.iter().sum::<f64>()
                > (MATERIAL * usual.abs()).max(STANDARD_ERRORS * dot(gains, gains).sqrt())
        };
        Ok(rivals.into_iter().zip(gains).find(|own| is_clear(&own.1)).map(|own| own.0.prior))
    }
}

/// Evenly spread tasks that have rows, in the order of their measurements, so that names do not matter. There are enough for
/// any given number of `clusters`.
fn sample(mut factors: Vec<Factor>, clusters: Option<usize>) -> Vec<Factor> {
    factors.retain(|factor| !factor.targets.is_empty());
    factors.sort_by_cached_key(|factor| {
        (factor.targets.len(), (dot(&factor.targets, &factor.targets) as f32).to_bits())
    });
    let work: usize =
        factors.iter().map(|own| 1000 + own.rows.values().len() * own.rows.n_columns()).sum();
    let fewest = ENOUGH_TASKS.max(20 * clusters.unwrap_or(0));
    let stride = work.div_ceil(BUDGET).min(factors.len() / fewest).max(1);
    factors.into_iter().skip(stride / 2).step_by(stride).collect()
}
