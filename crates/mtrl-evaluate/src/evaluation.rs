//! The comparison of models on held-out rows and on held-out tasks.

use std::borrow::Cow;
use std::sync::Arc;

use mtrl_data::Table;
use mtrl_model::{Family, Observer, Roles};

use crate::compare::Board;
use crate::error::Error;
use crate::options::EvaluateOptions;
use crate::plan::Plan;
use crate::result::Evaluation;
use crate::sample::{Problem, Sample};
use crate::{certify, trial, verdict};

/// With fewer clusters than this, a standard error is itself rough.
const FEW_TASKS: usize = 10;

impl Evaluation {
    /// Compares the models of `options`, and the two baselines, by cross-validation on `table`.
    ///
    /// With `test`, they are fitted on all of `table` and scored on `test`. Tasks that only `test`
    /// has then serve as the new tasks.
    pub fn run(
        table: &Table,
        test: Option<&Table>,
        roles: &Roles,
        options: &EvaluateOptions,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Self, Error> {
        let mut notices = Vec::new();
        let spelled = roles.spell_out(Cow::Borrowed(table), &mut notices)?;
        let (table, roles) = (&*spelled.table, &spelled.roles);
        let problem = Problem::new(table, roles, options, &mut notices)?;
        let data = Sample::read(table, &problem, &mut Vec::new())?;
        if let [only] = &data.tasks[..] {
            return Err(Error::OneTask(only.clone()));
        }
        let test = test.map(|test| spelled.alike(test, &mut notices)).transpose();
        let test = test.map_err(|error| Error::Test(Error::from(error).into()))?;
        let test = test.as_ref().map(|test| Sample::read(test, &problem, &mut notices)).transpose();
        let test = test.map_err(|error| Error::Test(error.into()))?;
        let mut notes = Vec::new();
        let plans = Plan::both(&data, test.as_ref(), options, &mut notes)?;

        let measure = problem.measure();
        let [known, new] = plans.each_ref().map(Option::as_ref);
        let play = |plan| Board::new(plan, trial::run(&data, plan, &problem, &observer)?, measure);
        let (known, new) = (known.map(play).transpose()?, new.map(play).transpose()?);
        let Some(main) = known.as_ref().or(new.as_ref()) else {
            return Err(Error::NothingHeldOut(notes));
        };

        let subject = problem.subject();
        if test.is_some() {
            // Those of other runs are about folds of the training table, and would mislead.
            let of_test = known.iter().flat_map(|board| &board.trials[subject][0].notices);
            notices.extend(of_test.filter(|n| !notices.contains(n)).cloned().collect::<Vec<_>>());
        }
        let boards = || known.iter().chain(&new);
        let (mut unconverged, families) = (0, problem.models.iter().map(|s| s.model));
        let families: Vec<Family> = families.collect();
        for (m, family) in families.iter().enumerate() {
            let trials = || boards().flat_map(|board| &board.trials[m]);
            let count = trials().filter(|trial| !trial.converged).count();
            unconverged += count;
            notes.extend((count > 0).then(|| {
                let all = trials().count();
                format!("{count} of the {all} fits of {family} did not converge.")
            }));
        }
        let comparison = main.comparison(&families);
        if (2..FEW_TASKS).contains(&comparison.tasks) {
            let count = comparison.tasks;
            notes.push(format!(
                "The standard errors rest on only {count} tasks, so they are rough."
            ));
        }
        notes.extend(problem.note());
        let (verdict, summary) = verdict::judge(&comparison, subject, measure, known.is_some());
        let backtest = || crate::backtest::run(&data, &problem, options.folds, &observer);
        let forecasts = test.is_none().then(backtest).transpose()?.flatten();
        let rank = comparison.models[subject].ranks.iter().copied().fold(1, usize::max);
        Ok(Self {
            training_bounds: crate::pac_bayes::TrainingBounds::of(
                &data,
                &problem,
                rank,
                certify::DELTA,
                &observer,
            )?,
            forecasts,
            verdict,
            summary,
            model: families[subject],
            measure,
            tasks: data.tasks.len(),
            rows: data.cells.len(),
            by_task: main.by_task(subject),
            known_tasks: known.as_ref().map(|board| board.comparison(&families)),
            new_tasks: new.as_ref().map(|board| board.comparison(&families)),
            curve: new.as_ref().map_or_else(Vec::new, |board| board.curve(&families)),
            certificates: certify::all(known.as_ref(), new.as_ref(), &problem, &mut notes)?,
            settings: problem.models,
            unconverged,
            notes,
            notices,
        })
    }
}
