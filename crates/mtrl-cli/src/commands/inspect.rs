//! `mtrl inspect`.

use std::path::{Path, PathBuf};

use mtrl_io::Writer;
use mtrl_model::{Coefficients, Family, Model, Summary};

use crate::exit::usage;
use crate::flags::Format;
use crate::progress::Progress;
use crate::{models, output, rows};

/// How many features, and how many directions, the text shows.
const SHOWN_FEATURES: usize = 30;
const SHOWN_ATOMS: usize = 10;

/// Show what a model is and what it has learned
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl inspect model.json --coefficients coefficients.csv")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Write each task's intercept and weights as CSV, in the table's units; - is stdout
    #[arg(long, value_name = "FILE")]
    coefficients: Option<PathBuf>,
    /// Do not escape text that a spreadsheet would run as a formula
    #[arg(long, requires = "coefficients")]
    raw: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(serde::Serialize)]
struct Inspection<'a> {
    #[serde(flatten)]
    summary: Summary,
    task_names: &'a [String],
    task_rows: &'a [usize],
    /// What predicts an unknown task, if the model is linear.
    population: Option<Coefficients>,
    atoms: Vec<Vec<f64>>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let to_stdout = args.coefficients.as_deref() == Some(Path::new("-"));
    if to_stdout && args.format.json {
        return Err(usage("--json and `--coefficients -` cannot both have stdout"));
    }
    let model = models::load(&args.model)?;
    if let Some(path) = &args.coefficients {
        write_coefficients(&model, rows::writer(path, &[&args.model], args.raw)?)?;
    }
    if to_stdout {
        return Ok(());
    }
    let inspection = Inspection {
        summary: model.summary(),
        task_names: model.tasks(),
        task_rows: model.task_rows(),
        population: model.coefficients(None).ok(),
        atoms: model.atoms(),
    };
    if args.format.json {
        return output::json(&inspection);
    }
    let Inspection { summary, population, atoms, .. } = inspection;
    output::line(models::describe(&summary)?)?;
    if let Some(population) = population {
        output::line("\nCoefficients for a task with no rows, in the table's units")?;
        output::line(show_coefficients(&summary.features, &population))?;
    }
    if !atoms.is_empty() {
        output::line("\nShared directions by their largest entries, in standard units")?;
        output::line(show_atoms(&summary, &atoms))?;
    }
    Ok(())
}

fn write_coefficients(model: &Model, mut writer: Writer<'_>) -> anyhow::Result<()> {
    // A model that has none is refused before the header is written.
    model.coefficients(None)?;
    let names = ["task", "intercept"].map(String::from).into_iter().chain(model.feature_names());
    rows::header(&mut writer, names)?;
    let progress = Progress::new("writing coefficients", Some(model.tasks().len() as u64));
    for (task, name) in model.tasks().iter().enumerate() {
        let coefficients = model.coefficients(Some(task))?;
        writer.text(name).number(coefficients.intercept);
        for weight in coefficients.weights {
            writer.number(weight);
        }
        writer.end_row()?;
        progress.inc(1);
    }
    Ok(writer.finish()?)
}

fn show_coefficients(features: &[String], coefficients: &Coefficients) -> String {
    let weights =
        features.iter().map(String::as_str).zip(&coefficients.weights).take(SHOWN_FEATURES);
    let rows = [("intercept", &coefficients.intercept)].into_iter().chain(weights);
    let rows = rows.map(|(name, value)| vec![name.to_owned(), output::number(*value)]);
    output::table(&[], rows) + &remainder(features.len(), SHOWN_FEATURES)
}

fn show_atoms(summary: &Summary, atoms: &[Vec<f64>]) -> String {
    let features = &summary.features;
    let row = |(k, atom): (usize, &Vec<f64>)| {
        let mut entries: Vec<_> =
            atom.iter().zip(features).filter(|entry| *entry.0 != 0.0).collect();
        entries.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let largest: Vec<_> =
            entries.iter().take(5).map(|(value, name)| format!("{name} {value:+.2}")).collect();
        let is_mean =
            k == 0 && matches!(summary.model, Family::Hierarchical | Family::SharedOffset);
        vec![format!("h{}{}", k + 1, if is_mean { " (mean)" } else { "" }), largest.join(", ")]
    };
    output::table(&[], atoms.iter().take(SHOWN_ATOMS).enumerate().map(row))
        + &remainder(atoms.len(), SHOWN_ATOMS)
}

fn remainder(count: usize, shown: usize) -> String {
    match count.saturating_sub(shown) {
        0 => String::new(),
        more => format!("\nand {more} more, which --json lists"),
    }
}
