//! `mtrl fit`.

use std::path::PathBuf;

use mtrl_model::{Family, Model};

use crate::flags::{Compute, Format};
use crate::settings::{SettingFlags, choice};
use crate::table::TableFlags;
use crate::{models, output};

/// Fit a model to a table of tasks; settings that you leave out are chosen on its rows
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mtrl fit train.csv -o model.json
  mtrl fit sleep.csv --formula 'reaction ~ days + (days | subject)' -o model.json
  mtrl fit exams.xlsx --task school --target score --ignore pupil -o model.json
  mtrl fit visits.csv --task patient --target visits --exposure months -o model.json
  mtrl fit assays.csv --targets a1,a2,a3 --model dictionary --rank 2 -o model.json")]
pub struct Args {
    /// The table: CSV, TSV, xlsx, Parquet, Stata or SPSS; - is stdin
    data: PathBuf,
    /// Where to save the model; a name that ends in .mtrl gets the compact form
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The family of models
    #[arg(long, value_name = "NAME", default_value_t, value_parser = choice(Family::ALL, Family::name))]
    model: Family,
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
    let settings = args.settings.settings(args.model, args.compute.seed)?;
    args.table.check(&settings)?;
    let inputs =
        Vec::from_iter([&*args.data].into_iter().chain(args.settings.neighbours.as_deref()));
    models::check_destination(&args.output, &inputs)?;
    let (table, roles) = args.table.load(&args.data)?;
    let fitted =
        models::watched("fitting", |observer| Model::fit(table, &roles, &settings, observer))?;
    models::tell(&fitted.notices);
    models::save(&fitted.model, &args.output)?;
    match args.format.json {
        true => models::json(&fitted.model.summary(), &fitted.notices),
        false => output::line(mtrl_report::describe(&fitted.model)),
    }
}
