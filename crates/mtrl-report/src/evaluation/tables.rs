//! The tables and sentences that the terminal and the page have in common.

use mtrl_evaluate::{
    Backtest, Bound, Comparison, Evaluation, Finding, Gain, Measure, ModelResult, Quantity,
    TaskResult, TrainingBounds,
};

use crate::text::{Grid, counted, mean_count, number, plain};

pub fn scope(comparison: &Comparison) -> String {
    let Comparison { rows, tasks, method, .. } = comparison;
    format!("{} of {} scored. {method}", counted(*rows, "row"), counted(*tasks, "task"))
}

fn gain(gain: Gain) -> String {
    let spread = gain.standard_error.map(|error| format!(" ± {:.1}%", 100.0 * error));
    format!("{:+.1}%{}", 100.0 * gain.relative, spread.unwrap_or_default())
}

pub fn comparison(comparison: &Comparison, measure: Measure) -> Grid {
    let ranks = |result: &ModelResult| {
        let (least, most) = (result.ranks.iter().min()?, result.ranks.iter().max()?);
        Some(if least == most { least.to_string() } else { format!("{least} to {most}") })
    };
    let apart = measure != Measure::ErrorRate;
    Grid::new(
        &comparison.models,
        &[
            ("model", &|result| Some(result.model.to_string())),
            (measure.label(), &|result| Some(number(result.error))),
            ("RMSE", &|result| result.scores.rmse.map(number)),
            ("error rate", &|result| result.scores.error_rate.filter(|_| apart).map(number)),
            ("AUC", &|result| result.scores.auc.map(number)),
            ("gain over independent", &|result| result.over_independent.map(gain)),
            ("gain over pooled", &|result| result.over_pooled.map(gain)),
            ("rank", &ranks),
        ],
    )
}

/// A sentence on how the forecasts were made, and their errors.
pub fn backtest(Backtest { origins, horizon, rows, methods, .. }: &Backtest) -> (String, Grid) {
    let sentence = format!(
        "{} scored, from {} with a horizon of {horizon}. The scaled error is a task's RMSE over its usual change from one row to the next.",
        counted(*rows, "row"),
        counted(*origins, "rolling origin")
    );
    let grid = Grid::new(
        methods,
        &[
            ("method", &|own| Some(own.method.clone())),
            ("scaled error", &|own| Some(number(own.scaled_error))),
            ("RMSE", &|own| Some(number(own.rmse))),
            ("90% intervals cover", &|own| {
                own.coverage.map(|share| format!("{:.0}%", 100.0 * share))
            }),
        ],
    );
    (sentence, grid)
}

pub fn curve(evaluation: &Evaluation) -> Grid {
    let names = evaluation.settings.iter().map(|settings| settings.model.to_string());
    let rows = evaluation.curve.iter().map(|point| {
        let errors = point.models.iter().map(|result| number(result.error));
        [mean_count(point.rows_per_task)].into_iter().chain(errors).collect()
    });
    Grid { header: ["rows".to_owned()].into_iter().chain(names).collect(), rows: rows.collect() }
}

/// A sentence on the tasks that sharing hurt, and the worst `most` of them.
pub fn hurt(evaluation: &Evaluation, most: usize) -> (String, Option<Grid>) {
    let all = &evaluation.by_task;
    let worse = all.iter().filter(|task| task.error > task.independent_error).count();
    let judged = all.iter().filter(|task| task.gain.standard_error.is_some()).count();
    let mut hurt: Vec<_> = all.iter().filter(|task| task.gain.finding == Finding::Hurts).collect();
    let mut sentence = format!(
        "{worse} of {} did worse with {} than alone",
        counted(all.len(), "task"),
        evaluation.model
    );
    sentence += &match hurt.len() {
        _ if worse == 0 => ".".into(),
        0 if judged == 0 => "; none has enough scored rows to tell that from chance.".into(),
        0 => ", none of them clearly.".into(),
        count => format!(
            ", {count} of them clearly (by 2%, and beyond a 95% interval; if sharing made no \
             difference, chance would mark 1 task in 40 or more).{}",
            if count > most { format!(" The worst {most}:") } else { String::new() }
        ),
    };
    hurt.truncate(most);
    let name = |task: &&TaskResult| Some(plain(&task.task));
    let grid = Grid::new(
        &hurt,
        &[
            ("task", &name),
            ("rows", &|task| Some(task.rows.to_string())),
            ("independent", &|task| Some(number(task.independent_error))),
            (evaluation.model.name(), &|task| Some(number(task.error))),
            ("gain", &|task| Some(gain(task.gain))),
        ],
    );
    (sentence, (!hurt.is_empty()).then_some(grid))
}

/// What introduces the certificates.
pub fn certified(evaluation: &Evaluation) -> String {
    format!(
        "Certificates for one fit of {}, each with 95% confidence if tasks and \
         rows are independent draws:",
        evaluation.model
    )
}

/// What introduces the bounds that hold no row out, and a sentence on each.
pub fn training_bounds(
    TrainingBounds { pac_bayes, paper, rank, .. }: &TrainingBounds,
) -> (&'static str, Vec<String>) {
    let own = format!(
        "PAC-Bayes: on further rows, heads drawn from the default model's posteriors err at most {:.1}% of the time, and {:.1}% in training.",
        (1000.0 * pac_bayes.bound).ceil() / 10.0,
        100.0 * pac_bayes.training_error
    );
    let of_paper = paper.iter().map(|bound| {
        let remark = if bound.vacuous { ", which says nothing" } else { "" };
        format!("The paper's Theorem 4: for a dictionary of rank {rank} with heads of norm 1, the risk exceeds the training loss by at most {}{remark}.", number(bound.value))
    });
    (
        "Bounds that hold no row out, each with 95% confidence if rows are independent draws:",
        [own].into_iter().chain(of_paper).collect(),
    )
}

pub fn claim(bound: &Bound) -> String {
    // Rounded up, so that what is shown still holds.
    let percent = (1000.0 * bound.value).ceil() / 10.0;
    let place = match bound.quantity {
        Quantity::RiskDifference if percent < 0.0 => {
            return format!(
                "On a new task, its error rate is at least {:.1} points below independent's.",
                -percent
            );
        }
        Quantity::RiskDifference => {
            return "On a new task, a lower error rate than independent's is not certified.".into();
        }
        Quantity::TransferRisk => "On a new task",
        _ => "Averaged over the scored tasks",
    };
    let remark = if percent >= 50.0 { ", which a coin would match" } else { "" };
    format!("{place}, its error rate is at most {:.1}%{remark}.", percent.min(100.0))
}
