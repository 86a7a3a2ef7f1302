//! `mtrl forecast`.

use std::path::{Path, PathBuf};

use mtrl_model::{PredictOptions, Purpose};

use crate::flags::Compute;
use crate::table::{self, FileFlags};
use crate::{models, pages, rows};

/// Forecast the next steps of every task, as CSV
///
/// The model comes from fit --model auto --time COLUMN. The columns are task, the time and prediction. If the model has other
/// features, such as prices, put their future values in a table and use predict.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mtrl forecast model.json --horizon 8 --interval 0.9
  mtrl forecast model.json --horizon 8 --report fans.html --data sales.csv -o forecasts.csv")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// How many steps after each task's last row
    #[arg(long, value_name = "H")]
    horizon: usize,
    /// Add lower and upper ends that hold the target with this probability
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    interval: Option<f64>,
    /// Add the values that the target stays at or below with these probabilities
    #[arg(long, value_name = "P,Q", value_delimiter = ',', allow_negative_numbers = true)]
    quantiles: Vec<f64>,
    /// Where to write the table; .tsv, .parquet, .gz and .zst are honoured
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Do not escape text that a spreadsheet would run as a formula
    #[arg(long)]
    raw: bool,
    /// Also write a self-contained page of fan charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Earlier rows to draw on that page, since a model keeps none
    #[arg(long, value_name = "DATA", requires = "report")]
    data: Option<PathBuf>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    compute: Compute,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    args.compute.start()?;
    let inputs: Vec<&Path> = [&*args.model].into_iter().chain(args.data.as_deref()).collect();
    args.report.iter().try_for_each(|path| pages::check(path, &inputs))?;
    let mut writer = rows::writer(&args.output, &inputs, args.raw)?;
    let model = models::load(&args.model)?;
    let mut options = PredictOptions::new().quantiles(args.quantiles);
    options.interval = args.interval;
    let forecasts = model.forecast(args.horizon, &options)?;

    // The report comes first, because a reader that closes stdout ends the run.
    if let Some(path) = &args.report {
        let read = |data: &PathBuf| {
            args.file
                .open_for(data, &model, Purpose::Score)
                .and_then(|(reader, kinds)| table::read_all(reader, &kinds))
        };
        let history = args.data.as_ref().map(read).transpose()?;
        pages::write(path, &mtrl_report::forecast_page(&model, args.horizon, history.as_ref())?)?;
    }
    let names = ["task", &forecasts.time_column, "prediction"].map(String::from);
    rows::header(&mut writer, names.into_iter().chain(options.columns()))?;
    let (all, count) = (&forecasts.predictions, options.quantiles.len());
    for (row, (task, time)) in forecasts.tasks.iter().zip(&forecasts.times).enumerate() {
        writer.text(&model.tasks()[*task]);
        if forecasts.are_dates {
            writer.text(&forecasts.spell(*time))
        } else {
            writer.number(*time)
        };
        let ends = all.intervals.iter().flat_map(|all| &all[row]);
        for value in
            [&all.scores[row]].into_iter().chain(ends).chain(&all.quantiles[row * count..][..count])
        {
            writer.number(*value);
        }
        writer.end_row()?;
    }
    Ok(writer.finish()?)
}
