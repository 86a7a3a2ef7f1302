//! `mtrl adapt`.

use std::path::PathBuf;

use mtrl_model::{AdaptOptions, Purpose};

use crate::flags::{Compute, Format};
use crate::table::FileFlags;
use crate::{models, output};

/// Learn new tasks with a model's representation frozen
///
/// The new model holds the old tasks, unchanged, and the tasks of DATA.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl adapt model.json new.csv -o adapted.json")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Rows of the new tasks, with the training table's columns; - is stdin
    data: PathBuf,
    /// Where to save the new model
    #[arg(short, long, value_name = "MODEL2")]
    output: PathBuf,
    /// Fit a task that the model already has anew, forgetting its earlier rows
    #[arg(long)]
    replace: bool,
    /// DATA is wide, and these columns are the new tasks
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    targets: Vec<String>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    models::check_destination(&args.output, &[&args.model, &args.data])?;
    args.compute.start()?;
    let model = models::load(&args.model)?;
    let options = AdaptOptions::new().replace(args.replace).targets(args.targets);
    let table = args.file.load_for(&args.data, &model, Purpose::Adapt(&options))?;
    let fitted = models::watched("adapting", |observer| model.adapt(table, &options, observer))?;
    models::tell(&fitted.notices);
    models::save(&fitted.model, &args.output)?;
    let tasks = fitted.model.tasks().len();
    let added = tasks - model.tasks().len();
    let counts = [
        ("added", added),
        ("replaced", fitted.tasks - added),
        ("rows", fitted.rows),
        ("tasks", tasks),
    ];
    if args.format.json {
        let mut report = serde_json::to_value(&fitted.report)?;
        counts.iter().for_each(|(name, count)| report[name] = (*count).into());
        return models::json(&report, &fitted.notices);
    }
    let labels = ["tasks added", "tasks replaced", "rows used", "tasks in all"];
    let rows =
        labels.iter().zip(counts).map(|(label, (_, n))| vec![label.to_string(), n.to_string()]);
    output::line(output::table(&[], rows))
}
