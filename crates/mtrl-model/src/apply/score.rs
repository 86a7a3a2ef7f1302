//! How well a model predicts a labelled table, whole or chunk by chunk.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use mtrl_data::Table;
use mtrl_family::{LossKind, Support, poisson_deviance};
use mtrl_frame::{Examples, LeftOut, Notice, Strangers, Tally, Target, finite};

use super::answer::{Answer, Answerer, Question};
use crate::apply::outcome::{Outcome, Outcomes, Scores, Totals};
use crate::error::Error;
use crate::model::Model;

/// Probabilities are kept this far from 0 and 1 in the log loss, so that it is finite.
const SUREST: f64 = 1e-15;
/// The probability of the intervals whose coverage is measured.
const COVERAGE: f64 = 0.9;

/// Scores the chunks of one table. Its memory grows with the tasks and not with the rows, except
/// that the AUC of two classes needs each row's score.
#[derive(Debug)]
pub struct Scorer<'a> {
    model: &'a Model,
    /// A number for each task so far.
    tasks: HashMap<String, usize>,
    totals: Totals,
    tallies: Vec<Tally>,
    unknown: Strangers,
    unweighted: Option<Notice>,
    left_out: LeftOut,
    /// The tasks that had no target in some chunk.
    empty: BTreeSet<String>,
}

impl Model {
    /// The model's accuracy on a table laid out as its training table was. Unknown tasks get the
    /// population's prediction.
    pub fn score(&self, table: &Table) -> Result<(Scores, Vec<Notice>), Error> {
        let mut scorer = self.scorer();
        scorer.add(table)?;
        scorer.finish()
    }

    /// Starts on a table that comes in chunks.
    pub fn scorer(&self) -> Scorer<'_> {
        Scorer {
            model: self,
            tasks: HashMap::new(),
            totals: Totals::default(),
            tallies: self.encoding.tallies(),
            unknown: Strangers::default(),
            unweighted: None,
            left_out: LeftOut::default(),
            empty: BTreeSet::new(),
        }
    }

    /// The prediction and loss behind [`Model::score`], target by target. If `targets` is not
    /// empty the table is wide and those columns are its tasks.
    pub fn outcomes(&self, table: &Table, targets: &[String]) -> Result<Outcomes, Error> {
        self.outcomes_with(table, targets, self.has_intervals().then_some(COVERAGE))
    }

    /// As [`Model::outcomes`], with intervals only if they have a `coverage`.
    #[doc(hidden)]
    pub fn outcomes_with(
        &self,
        table: &Table,
        targets: &[String],
        coverage: Option<f64>,
    ) -> Result<Outcomes, Error> {
        let (mut notices, mut tallies, mut unknown) =
            (Vec::new(), self.encoding.tallies(), Strangers::default());
        let table = &*self.encoding.with_targets(Cow::Borrowed(table))?;
        let examples = self.encoding.examples(table, targets, &mut notices)?;
        let outcomes =
            self.predict_examples(table, &examples, coverage, &mut tallies, &mut unknown)?;
        notices.extend(self.encoding.notices(&tallies).into_iter().chain(unknown.as_tasks()));
        Ok(Outcomes {
            tasks: examples.tasks,
            outcomes,
            classes: self.encoding.target.has_classes(),
            notices,
        })
    }

    fn predict_examples(
        &self,
        table: &Table,
        examples: &Examples,
        coverage: Option<f64>,
        tallies: &mut [Tally],
        unknown: &mut Strangers,
    ) -> Result<Vec<Outcome>, Error> {
        let heads: Vec<_> = examples.tasks.iter().map(|name| self.head(name)).collect();
        let (n_inputs, kind) = (self.encoding.n_inputs(), self.support());
        let predict_block = |range: Range<usize>, inputs: &[f64]| {
            let (mut outcomes, mut answerer) = (Vec::new(), Answerer::new(self, table));
            for (i, inputs) in range.zip(inputs.chunks_exact(n_inputs)) {
                let (row, given) = (examples.rows[i], examples.weights.as_ref().map(|all| all[i]));
                let size = examples.sizes.as_ref().map_or(1.0, |all| all[i]);
                for example in examples.on(i) {
                    let (task, target) = (example.task as usize, example.value);
                    let question = Question {
                        head: heads[task],
                        inputs,
                        coverage,
                        quantiles: &[],
                        weight: given,
                    };
                    let Answer { score, interval, .. } =
                        answerer.answer(question, || table.place(row))?;
                    let probability = match answerer.probabilities[..] {
                        [only] => Some(only),
                        ref each => each.get(target as usize).copied(),
                    };
                    let weight = given.unwrap_or(1.0);
                    let outcome = Outcome {
                        row,
                        task,
                        target,
                        score,
                        probability,
                        loss: 0.0,
                        weight,
                        kind,
                        size,
                        interval,
                    };
                    outcomes.push(Outcome { loss: finite(self.loss_of(&outcome)), ..outcome });
                }
            }
            Ok::<_, Error>(outcomes)
        };
        let mut outcomes = Vec::with_capacity(examples.examples.len());
        for block in self.encoding.map_blocks(table, &examples.rows, tallies, predict_block)? {
            outcomes.extend(block?);
        }
        let strangers = outcomes.iter().filter(|outcome| heads[outcome.task].index.is_none());
        strangers.for_each(|outcome| unknown.add(&examples.tasks[outcome.task]));
        Ok(outcomes)
    }

    fn loss_of(&self, outcome: &Outcome) -> f64 {
        let Outcome { target, score, size, .. } = *outcome;
        let surprise = |probability: f64| -probability.max(SUREST).ln();
        let hinge = (1.0 - target * score / self.settings.margin.unwrap_or(1.0)).max(0.0);
        match (outcome.kind, outcome.probability) {
            (Support::TwoClasses, Some(p)) => surprise(if target > 0.0 { p } else { 1.0 - p }),
            (Support::Successes, Some(p)) => {
                (target * surprise(p) + (size - target) * surprise(1.0 - p)) / size
            }
            (_, Some(p)) => surprise(p),
            _ if self.encoding.target == Target::Count => poisson_deviance(target, score),
            _ => match self.loss() {
                LossKind::Hinge => hinge,
                LossKind::TruncatedHinge => hinge.min(1.0),
                _ => (score - target).powi(2),
            },
        }
    }
}

impl Scorer<'_> {
    /// Scores the targets of `chunk`, which may have none.
    pub fn add(&mut self, chunk: &Table) -> Result<(), Error> {
        let model = self.model;
        let chunk = &*model.encoding.with_targets(Cow::Borrowed(chunk))?;
        let examples = model.encoding.some_examples(chunk, &[])?;
        let coverage = model.has_intervals().then_some(COVERAGE);
        let outcomes = model.predict_examples(
            chunk,
            &examples,
            coverage,
            &mut self.tallies,
            &mut self.unknown,
        )?;
        self.unweighted = model.encoding.unweighted(&examples);
        let mut number = |name: String| {
            let next = self.tasks.len();
            *self.tasks.entry(name).or_insert(next)
        };
        let numbers: Vec<usize> = examples.tasks.into_iter().map(&mut number).collect();
        outcomes.iter().for_each(|outcome| {
            self.totals.add(&Outcome { task: numbers[outcome.task], ..*outcome })
        });
        self.left_out.unlabelled += examples.left_out.unlabelled;
        self.left_out.weightless += examples.left_out.weightless;
        self.left_out.sizeless += examples.left_out.sizeless;
        self.empty.extend(examples.left_out.tasks);
        Ok(())
    }

    /// The measures over all the chunks, and what was filled in or left out. It is an error if no
    /// chunk had a target.
    pub fn finish(mut self) -> Result<(Scores, Vec<Notice>), Error> {
        self.left_out.tasks =
            self.empty.into_iter().filter(|name| !self.tasks.contains_key(name)).collect();
        let mut notices = Vec::from_iter(self.unweighted);
        notices.extend(self.left_out.notices(!self.tasks.is_empty())?);
        notices.extend(
            self.model.encoding.notices(&self.tallies).into_iter().chain(self.unknown.as_tasks()),
        );
        Ok((Scores { tasks: self.tasks.len(), ..self.totals.scores() }, notices))
    }
}
