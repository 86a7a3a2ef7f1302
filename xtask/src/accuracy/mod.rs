//! `cargo xtask accuracy`.

mod classic;
mod few_shot;
mod folder;
mod grouped;
mod new_tasks;
mod panels;

use anyhow::{bail, ensure};
use folder::Folder;
use mtrl_model::{Family, Settings};

/// Fit a model on each data set in the folders MTRL_DATA and MTRL_GROUPED, and print its test scores
/// as Markdown
///
/// A data set is NAME.csv, with the columns task, y and features, and NAME.splits.csv, with a
/// column for each split in which 1 marks a training row and 0 a test row. Regressions are scored
/// by nMSE, and classifications by each task's ROC AUC, averaged. If the folder has peers.csv
/// (dataset, method, metric, mean, splits), its scores are shown too.
///
/// A folder with index.csv may hold every kind of target, and is scored by a loss. docs/accuracy.md
/// describes its files.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  MTRL_DATA=data cargo xtask accuracy school camera --model trace"
)]
pub struct Args {
    /// The data sets [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The model, tuned as `mtrl fit` tunes it
    #[arg(long, default_value_t, value_name = "NAME")]
    model: Family,
    /// Use only the first N splits
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    splits: Option<u16>,
    /// Use only the split of this name, in a folder with index.csv
    #[arg(long, value_name = "NAME", conflicts_with = "splits")]
    split: Option<String>,
    /// Score tasks that the fit has not seen, with none of their rows and with three
    #[arg(long)]
    new_tasks: bool,
    /// Score the few-shot text tasks of the Parquet files in this folder instead
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["names", "new_tasks"])]
    few_shot: Option<std::path::PathBuf>,
    /// Score forecasts of the panels in this folder instead, by `auto`, and time AutoETS on them if Python has statsforecast
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["new_tasks", "few_shot"])]
    panels: Option<std::path::PathBuf>,
    #[command(flatten)]
    compute: crate::Compute,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let settings = Settings::new(args.model).seed(args.compute.seed);
    if let Some(folder) = &args.few_shot {
        return few_shot::print(folder, &settings);
    }
    if let Some(folder) = &args.panels {
        return panels::print(folder, &args.names, &settings.model(Family::Auto));
    }
    let paths = ["MTRL_DATA", "MTRL_GROUPED"].into_iter().filter_map(std::env::var_os);
    let mut folders = paths.map(Folder::open).collect::<anyhow::Result<Vec<_>>>()?;
    ensure!(!folders.is_empty(), "set MTRL_DATA to the folder that holds the data sets");
    let found: Vec<String> = folders.iter().flat_map(|folder| folder.names.clone()).collect();
    if let Some(name) = args.names.iter().find(|name| !found.contains(name)) {
        bail!("there is no data set {name}; there are {}", found.join(", "));
    }
    let most_splits = args.splits.map_or(usize::MAX, usize::from);
    for folder in &mut folders {
        folder.names.retain(|name| args.names.is_empty() || args.names.contains(name));
        match folder.has("index.csv") {
            _ if folder.names.is_empty() => {}
            true if args.new_tasks => new_tasks::print(folder, &settings)?,
            false if args.new_tasks => {}
            true => grouped::print(folder, &settings, &|k, name| {
                k < most_splits && args.split.as_ref().is_none_or(|own| own == name)
            })?,
            false => classic::print(folder, &settings, most_splits)?,
        }
    }
    Ok(())
}

/// The head of a Markdown table.
fn header(names: &[impl AsRef<str>]) -> String {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    format!("\n| {} |\n{}|", names.join(" | "), "|---".repeat(names.len()))
}
