//! `mtrl evaluate`.

use std::path::{Path, PathBuf};

use mtrl_data::{Column, ColumnKind, Table, find_name};
use mtrl_evaluate::{EvaluateOptions, Evaluation};
use mtrl_model::{Family, Roles};

use crate::exit::usage;
use crate::flags::{Compute, Format};
use crate::settings::{SettingFlags, choice};
use crate::table::{self, FileFlags, TableFlags};
use crate::{models, output, pages};

/// Find out whether sharing helps on your table
///
/// Compares a multitask model with a separate model for each task (independent) and with one model
/// for all (pooled), on held-out rows of known tasks and on held-out tasks. Every fold is encoded
/// and tuned without its held-out rows. "Helps" means an error that is lower than independent's by
/// at least 2%, with a 95% interval, clustered by task, that leaves out no gain.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mtrl evaluate train.csv --report report.html
  mtrl evaluate sales.csv --task shop --target units --time week
  mtrl evaluate train.csv --test test.csv --models trace,dictionary --json")]
pub struct Args {
    /// The table: CSV, TSV, xlsx, Parquet, Stata or SPSS; - is stdin
    data: PathBuf,
    /// Models to compare with independent and pooled; the verdict is on the first
    #[arg(long, visible_alias = "model", value_name = "A,B", value_delimiter = ',')]
    #[arg(default_values_t = [Family::default()], value_parser = choice(Family::ALL, Family::name))]
    models: Vec<Family>,
    /// Fit on all of DATA and score this table; tasks that only it has are the new tasks
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Folds of rows, and of tasks
    #[arg(long, value_name = "N", default_value_t = EvaluateOptions::new().folds)]
    folds: usize,
    /// Also write a self-contained page to hand to a colleague
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    settings: SettingFlags,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let settings = args.settings.settings(Family::default(), args.compute.seed)?;
    let options = EvaluateOptions::new().models(args.models).settings(settings).folds(args.folds);
    options.validate()?;
    let inputs: Vec<&Path> = [&*args.data].into_iter().chain(args.test.as_deref()).collect();
    check_paths(&inputs, args.report.as_deref())?;
    let (table, roles) = args.table.load(&args.data)?;
    let test = args.test.as_ref().map(|path| load_test(&args.table.file, path, &table, &roles));
    let test = test.transpose()?;
    let evaluation = models::watched("evaluating", |observer| {
        Evaluation::run(&table, test.as_ref(), &roles, &options, observer)
    })?;
    models::tell(&evaluation.notices);
    if evaluation.unconverged > 0 {
        output::warn("some fits did not converge; raise --max-iterations or --tolerance");
    }
    // The report comes first, because a reader that closes stdout ends the run.
    let written = args.report.as_ref().map_or(Ok(()), |path| {
        let page = models::watched("fitting for the report", |observer| {
            mtrl_report::evaluation_page(
                pages::name(&args.data).as_deref(),
                &evaluation,
                &table,
                &roles,
                observer,
            )
        })?;
        pages::write(path, &page)
    });
    let printed = match args.format.json {
        true => output::json(&evaluation),
        false => output::line(mtrl_report::evaluation_text(&evaluation)),
    };
    written.and(printed)
}

fn check_paths(inputs: &[&Path], report: Option<&Path>) -> anyhow::Result<()> {
    let stream = Path::new("-");
    match (inputs, report) {
        ([data, test], _) if *data == stream && *test == stream => {
            Err(usage("DATA and --test cannot both be stdin"))
        }
        ([data, test], _) if data == test => {
            Err(usage("--test names DATA itself, so nothing would be held out"))
        }
        (_, Some(path)) => pages::check(path, inputs),
        _ => Ok(()),
    }
}

/// Reads the columns that `training` has, with the types that they have there.
fn load_test(
    file: &FileFlags,
    path: &Path,
    training: &Table,
    roles: &Roles,
) -> anyhow::Result<Table> {
    let reader = file.open(path, training.names().to_vec())?;
    let mut kinds = vec![ColumnKind::Skip; reader.names().len()];
    let read_as = roles.column_kinds(training.names())?;
    for ((name, column), kind) in training.names().iter().zip(training.columns()).zip(read_as) {
        if let Some(j) = find_name(reader.names(), name).map_err(table::in_file(reader.name()))? {
            kinds[j] = match (kind, column) {
                (ColumnKind::Infer, Column::Numbers(_)) => ColumnKind::Number,
                (ColumnKind::Infer, Column::Text(_)) => ColumnKind::Text,
                (ColumnKind::Infer, Column::Times(_)) => ColumnKind::Time,
                _ => kind,
            };
        }
    }
    table::read_all(reader, &kinds)
}
