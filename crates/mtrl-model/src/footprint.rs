//! The memory that a fit needs, so that one that cannot have it is refused before it starts.

use mtrl_data::{Column, Table};
use mtrl_family::LossKind;
use mtrl_frame::{Encoding, Examples};
use mtrl_spec::Kernel;

use crate::error::Error;
use crate::limits::{DEFAULT_LAYERS, memory};
use crate::names::Family;
use crate::settings::values::Settings;

/// The size of an encoded problem.
#[derive(Debug, Clone, Copy)]
struct Size {
    rows: usize,
    examples: usize,
    tasks: usize,
    /// The cells in a row of inputs.
    features: usize,
    mixed: Option<MixedSize>,
}

/// What else the mixed-model engine's memory depends on.
#[derive(Debug, Clone, Copy)]
struct MixedSize {
    /// A row's scores, and the rows of the largest task.
    scores: usize,
    largest_task: usize,
    /// The features, counting each level.
    columns: usize,
}

/// Refuses a fit to `examples` whose main arrays alone would exceed the memory that it may have.
pub(crate) fn check(
    encoding: &Encoding,
    examples: &Examples,
    settings: &Settings,
) -> Result<(), Error> {
    let mixed = encoding.indexed.then(|| MixedSize {
        scores: if settings.loss == Some(LossKind::Multiclass) {
            encoding.target.classes().len()
        } else {
            1
        },
        largest_task: examples.task_sizes().into_iter().max().unwrap_or(0),
        columns: encoding.width(),
    });
    let (rows, tasks, features) = (examples.rows.len(), examples.tasks.len(), encoding.n_inputs());
    let size = Size { rows, examples: examples.examples.len(), tasks, features, mixed };
    let (needed, present) = (8.0 * numbers_needed(size, settings), memory() as f64);
    if needed <= present && u32::try_from(rows).is_ok() {
        return Ok(());
    }
    let levels = if encoding.indexed { "" } else { " (one for each level of a category)" };
    let work = format!("fitting {tasks} tasks on {rows} rows and {features} features{levels}");
    let advice = "leave out columns with --ignore, lower --rank, --layers or --landmarks, or fit a sample \
              of the tasks and adapt to the rest";
    Err(Error::Memory { work, needed, present, advice })
}

/// Refuses a table that leaves no room beside it for the rows of one fit.
#[doc(hidden)]
pub fn check_refit(table: &Table) -> Result<(), Error> {
    let cell = |column: &Column| match column {
        Column::Numbers(_) => size_of::<f64>(),
        Column::Text(_) => size_of::<u32>(),
        Column::Times(_) => size_of::<mtrl_data::Time>(),
    };
    let (rows, row) = (table.n_rows(), table.columns().iter().map(cell).sum::<usize>());
    let (needed, present) = (2.0 * rows as f64 * row as f64, memory() as f64);
    if needed <= present {
        return Ok(());
    }
    let advice = "leave out columns with --ignore, or use a sample of the tasks";
    Err(Error::Memory { work: format!("comparing fits on {rows} rows"), needed, present, advice })
}

fn numbers_needed(size: Size, settings: &Settings) -> f64 {
    /// A solver keeps about this many copies of its parameters.
    const COPIES: f64 = 8.0;
    let (rows, tasks, features) = (size.rows as f64, size.tasks as f64, size.features as f64);
    let (examples, rank) = (size.examples as f64, settings.rank.unwrap_or(1) as f64);
    let table = rows * features + 4.0 * examples;
    if let Some(MixedSize { scores, largest_task, columns }) = size.mixed {
        // A higher rank is refused for its own reason.
        let rank = rank.min(columns as f64 + 1.0);
        let head = features + rank;
        // Each task's root in single precision, and a few copies of the largest task's design.
        let roots = 0.5 * head * examples.min(0.5 * tasks * head);
        let scratch =
            8.0 * largest_task as f64 * head + 3.0 * COPIES * rank * (columns as f64 + rank);
        let boosting = f64::from(settings.model == Family::Auto)
            * examples
            * boosting_numbers_a_row(size, head, scores as f64);
        return table
            + scratch
            + boosting
            + scores as f64 * (5.0 * examples + 2.0 * tasks * head + 2.0 * roots);
    }
    let own = match settings.model {
        Family::Kernel => {
            let landmarks = settings.landmarks.unwrap_or(mtrl_opt::Kernel::DEFAULT_LANDMARKS);
            let landmarks = (landmarks as f64).min(rows);
            landmarks * (2.0 * rows + 6.0 * landmarks + tasks + features)
        }
        Family::Network => {
            let layers = settings.layers.as_deref().unwrap_or(&DEFAULT_LAYERS);
            let weigh =
                |(sum, before), width: &usize| (sum + before * *width as f64, *width as f64);
            let (weights, last) = layers.iter().fold((0.0, features), weigh);
            COPIES * (weights + last * rank) + 2.0 * rows / tasks * last
        }
        _ => 0.0,
    };
    table + 2.0 * tasks * features + COPIES * rank * (features + tasks + rank) + own
}

/// Boosting keeps each row's head features. Each of its folds keeps a few numbers for the row, and its
/// part of its task's V⁻¹ in single precision.
fn boosting_numbers_a_row(size: Size, head: f64, scores: f64) -> f64 {
    let folds = mtrl_auto::boosting_folds(size.examples) as f64;
    let rows_a_task = size.examples as f64 / size.tasks as f64;
    // Kernel features are held as they are made, beside the rows, and in the heads.
    let kernel = 3.0
        * Kernel::MOST_FEATURES as f64
        * f64::from(mtrl_auto::may_try_kernel(size.examples, size.tasks, size.features));
    kernel + head + folds * scores * (8.0 + 0.5 * head.min(rows_a_task))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_is_expected_to_need_what_its_folds_hold() {
        let mixed = Some(MixedSize { scores: 1, largest_task: 50, columns: 20 });
        let size = Size { rows: 500_000, examples: 500_000, tasks: 10_000, features: 20, mixed };
        let bytes_a_row = |family| 8.0 * numbers_needed(size, &Settings::new(family)) / 500_000.0;
        let more = bytes_a_row(Family::Auto) - bytes_a_row(Family::Hierarchical);
        // The heads' features in double precision, and four folds' factors in single.
        assert!(more > 20.0 * (8.0 + 4.0 * 4.0) && more < 1000.0, "{more}");
    }
}
