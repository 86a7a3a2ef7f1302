//! What `mtrl evaluate` shows.

mod page;
mod tables;

use mtrl_evaluate::Evaluation;
pub use page::evaluation_page;

/// Tasks that the terminal lists as hurt.
const LISTED: usize = 10;

/// The verdict and its tables, for a terminal.
pub fn evaluation_text(evaluation: &Evaluation) -> String {
    let mut parts = vec![evaluation.summary.clone()];
    parts.extend(
        evaluation
            .forecasts
            .iter()
            .map(tables::backtest)
            .map(|(sentence, grid)| format!("Forecasts: {sentence}\n{}", grid.text())),
    );
    let sections = [("Known tasks", &evaluation.known_tasks), ("New tasks", &evaluation.new_tasks)];
    for (title, comparison) in sections {
        parts.extend(comparison.iter().map(|comparison| {
            let grid = tables::comparison(comparison, evaluation.measure).text();
            format!("{title}: {}\n{grid}", tables::scope(comparison))
        }));
    }
    if evaluation.curve.len() > 1 {
        let grid = tables::curve(evaluation).text();
        parts.push(format!("New tasks' {} by rows adapted on\n{grid}", evaluation.measure.label()));
    }
    let (sentence, hurt) = tables::hurt(evaluation, LISTED);
    parts.push(hurt.map_or(sentence.clone(), |grid| format!("{sentence}\n{}", grid.text())));
    if !evaluation.certificates.is_empty() {
        let lines = evaluation.certificates.iter().map(|b| format!("\n  {}", tables::claim(b)));
        parts.push(tables::certified(evaluation) + &lines.collect::<String>());
    }
    parts.extend(
        evaluation
            .training_bounds
            .iter()
            .map(tables::training_bounds)
            .map(|(title, lines)| format!("{title}\n  {}", lines.join("\n  "))),
    );
    if !evaluation.notes.is_empty() {
        parts.push(evaluation.notes.join("\n"));
    }
    parts.join("\n\n")
}
