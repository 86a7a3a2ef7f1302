//! `mtrl adapt` and `mtrl update`.

use std::path::PathBuf;

use mtrl_model::{AdaptOptions, Fitted, Model, Purpose};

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
    #[command(flatten)]
    job: Job,
    /// Fit a task that the model already has anew, forgetting its earlier rows
    #[arg(long, help_heading = None)]
    replace: bool,
}

/// Add rows for known and new tasks, without forgetting the earlier ones
///
/// What the tasks share stays as it is. A warning says when the new rows no longer fit it, and it is
/// time to refit. Give each row once: a row that is given again counts twice.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  mtrl update model.json march.csv -o updated.json")]
pub struct UpdateArgs {
    #[command(flatten)]
    job: Job,
}

#[derive(Debug, clap::Args)]
struct Job {
    /// The model
    model: PathBuf,
    /// The new rows, with the training table's columns; - is stdin
    data: PathBuf,
    /// Where to save the new model; a name that ends in .mtrl gets the compact form
    #[arg(short, long, value_name = "MODEL2")]
    output: PathBuf,
    /// DATA is wide, and these columns are its tasks
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    targets: Vec<String>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { job, replace }: Args) -> anyhow::Result<()> {
    let (model, options) =
        (job.start()?, AdaptOptions::new().replace(replace).targets(&job.targets));
    let table = job.file.load_for(&job.data, &model, Purpose::Adapt(&options))?;
    let fitted = models::watched("adapting", |observer| model.adapt(table, &options, observer))?;
    job.finish(&model, &fitted, "replaced")
}

pub fn update(UpdateArgs { job }: UpdateArgs) -> anyhow::Result<()> {
    let (model, options) = (job.start()?, AdaptOptions::new().targets(&job.targets));
    model.check_updatable()?;
    let table = job.file.load_for(&job.data, &model, Purpose::Adapt(&options))?;
    let fitted = models::watched("updating", |observer| model.update(table, &options, observer))?;
    job.finish(&model, &fitted, "updated")
}

impl Job {
    fn start(&self) -> anyhow::Result<Model> {
        models::check_destination(&self.output, &[&self.model, &self.data])?;
        self.compute.start()?;
        models::load(&self.model)
    }

    /// Saves the new model and counts its tasks. `fate` is what became of those that `old` had.
    fn finish(&self, old: &Model, fitted: &Fitted, fate: &str) -> anyhow::Result<()> {
        models::tell(&fitted.notices);
        models::save(&fitted.model, &self.output)?;
        let tasks = fitted.model.tasks().len();
        let added = tasks - old.tasks().len();
        let counts = [
            ("added", added),
            (fate, fitted.tasks - added),
            ("rows", fitted.rows),
            ("tasks", tasks),
        ];
        if self.format.json {
            let mut report = serde_json::to_value(&fitted.report)?;
            counts.iter().for_each(|(name, count)| report[name] = (*count).into());
            return models::json(&report, &fitted.notices);
        }
        let labels = ["tasks added", &format!("tasks {fate}"), "rows used", "tasks in all"];
        let rows =
            labels.iter().zip(counts).map(|(label, (_, n))| vec![label.to_string(), n.to_string()]);
        output::line(mtrl_report::table(&[], rows))
    }
}
