//! What the two models predict together, and how they take in more rows.

use mtrl_data::Tasks;
use mtrl_family::{Support, Zeros, interval_of};
use mtrl_mixed::{Error, Fit, Model, Observer, Predictor};

use crate::rows::{chance_of_zero, inflated_rows, positive_rows, zeros_rows};

/// Under inflation, the two models take this many turns on an update's rows.
const TURNS: usize = 5;

/// Two models of the same tasks and inputs.
#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    /// That of the rows which are no extra zeros.
    pub sizes: &'a Model,
    /// That of whether a row is one.
    pub zeros: &'a Model,
}

/// Predicts row after row.
#[derive(Debug)]
pub struct PairPredictor<'a> {
    sizes: Predictor<'a>,
    zeros: Predictor<'a>,
    /// The chance that the last row is an extra zero.
    chance: f64,
}

impl<'a> Pair<'a> {
    /// Whether the two go together.
    pub fn is_sound(self) -> bool {
        self.sizes.likelihood().support().has_log_link()
            && self.zeros.likelihood().support() == Support::TwoClasses
            && (self.sizes.n_tasks(), self.sizes.n_inputs())
                == (self.zeros.n_tasks(), self.zeros.n_inputs())
    }

    /// Starts predicting.
    pub fn predictor(self) -> PairPredictor<'a> {
        PairPredictor { sizes: self.sizes.predictor(), zeros: self.zeros.predictor(), chance: 0.0 }
    }

    /// As [`Model::update`] for each. The fit has the model of sizes, and the report on both; that of zeros comes beside it.
    pub fn update(
        self,
        tasks: &Tasks,
        earlier: &[Option<usize>],
        observer: Observer<'_>,
    ) -> Result<(Fit, Model), Error> {
        let (mut sizes, zeros) = match self.sizes.likelihood().zeros() {
            Zeros::Hurdle => {
                let (zeros, others) = (
                    self.zeros.update(&zeros_rows(tasks, |_| 0.0)?, earlier, observer)?,
                    positive_rows(tasks),
                );
                if others.n_rows() == 0 {
                    let mut fit = zeros;
                    let zeros = std::mem::replace(
                        &mut fit.model,
                        self.sizes.unchanged(tasks.n_tasks(), earlier),
                    );
                    return Ok((fit, zeros));
                }
                (self.sizes.update(&others, earlier, observer)?, zeros)
            }
            Zeros::Inflation => self.take_turns(tasks, earlier, observer)?,
        };
        sizes.report.converged &= zeros.report.converged;
        sizes.report.objective += zeros.report.objective;
        sizes.diagnostics.drift = sizes.diagnostics.drift.max(zeros.diagnostics.drift);
        Ok((sizes, zeros.model))
    }

    fn take_turns(
        self,
        tasks: &Tasks,
        earlier: &[Option<usize>],
        observer: Observer<'_>,
    ) -> Result<(Fit, Fit), Error> {
        let turn = |zeros: &Model| {
            let extra = on_rows(zeros, tasks, |predictor, t, row| {
                predictor.forecast(Some(t), row);
                predictor.expectations()[0]
            });
            let sizes =
                self.sizes.update(&inflated_rows(tasks, |i| extra[i])?, earlier, observer)?;
            let plain = on_rows(&sizes.model, tasks, |predictor, t, row| {
                chance_of_zero(
                    self.sizes.likelihood(),
                    predictor.forecast(Some(t), row)[0],
                    predictor.size(),
                )
            });
            Ok((sizes, self.zeros.update(&zeros_rows(tasks, |i| plain[i])?, earlier, observer)?))
        };
        (1..TURNS)
            .try_fold(turn(&self.zeros.unchanged(tasks.n_tasks(), earlier))?, |(_, zeros), _| {
                turn(&zeros.model)
            })
    }
}

/// What `ask` finds of each row of `tasks` under `model`.
fn on_rows(
    model: &Model,
    tasks: &Tasks,
    ask: impl Fn(&mut Predictor<'_>, usize, &[f64]) -> f64,
) -> Vec<f64> {
    let mut predictor = model.predictor();
    let rows =
        tasks.iter().enumerate().flat_map(|(t, task)| task.inputs.iter().map(move |row| (t, row)));
    rows.map(|(t, row)| ask(&mut predictor, t, row)).collect()
}

impl PairPredictor<'_> {
    /// Moves to `row` of `task`, and gives the mean of its target. That is NaN if a score overflows.
    pub fn mean(&mut self, task: Option<usize>, row: &[f64]) -> f64 {
        if !(self.sizes.forecast(task, row)[0].is_finite()
            && self.zeros.forecast(task, row)[0].is_finite())
        {
            return f64::NAN;
        }
        self.chance = self.zeros.expectations()[0];
        (1.0 - self.chance) * self.sizes.expectations()[0]
    }

    /// The value that the last row's target stays at or below with this `probability`.
    pub fn quantile(&self, probability: f64) -> Option<f64> {
        if probability <= self.chance {
            return Some(0.0);
        }
        self.sizes.quantile((probability - self.chance) / (1.0 - self.chance), None)
    }

    /// An interval that holds it with probability `level`.
    pub fn interval(&self, level: f64) -> Option<[f64; 2]> {
        interval_of(level, f64::INFINITY, |probability| self.quantile(probability))
    }
}
