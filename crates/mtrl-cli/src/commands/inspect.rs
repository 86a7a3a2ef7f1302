//! `mtrl inspect`.

use std::path::{Path, PathBuf};

use mtrl_evaluate::Review;
use mtrl_io::Writer;
use mtrl_model::{GroupEffects, Model, Purpose};
use mtrl_report::Inspection;

use crate::exit::usage;
use crate::flags::{Compute, Format};
use crate::progress::Progress;
use crate::table::FileFlags;
use crate::{models, output, pages, rows};

/// Show what a model is and what it has learned
///
/// For a mixed model: each effect with its standard error, its interval and its spread between tasks,
/// each category's spread, and the noise, all in the table's units. A model with a formula also has its
/// tests and its likelihood.
#[derive(Debug, clap::Args)]
#[command(group(clap::ArgGroup::new("csv").args(["coefficients", "effects"]).multiple(true)))]
#[command(after_help = "Examples:
  mtrl inspect model.json --coefficients coefficients.csv
  mtrl inspect model.json --effects effects.csv
  mtrl inspect model.json --data test.csv --report report.html")]
pub struct Args {
    /// The model
    model: PathBuf,
    /// Write each task's intercept and weights as CSV, in the table's units; - is stdout
    #[arg(long, value_name = "FILE")]
    coefficients: Option<PathBuf>,
    /// Write the own effects of each task, or of each level of a formula's groupings, as CSV; - is stdout
    #[arg(long, value_name = "FILE")]
    effects: Option<PathBuf>,
    /// Do not escape text that a spreadsheet would run as a formula
    #[arg(long, requires = "csv")]
    raw: bool,
    /// Also write a self-contained page to hand to a colleague
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Rows with targets: adds their scores and, to the page, some tasks' fits and the residuals
    #[arg(long, value_name = "DATA")]
    data: Option<PathBuf>,
    #[command(flatten)]
    file: FileFlags,
    #[command(flatten)]
    compute: Compute,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let inputs: Vec<&Path> = [&*args.model].into_iter().chain(args.data.as_deref()).collect();
    let to_stdout = args.check_outputs(&inputs)?;
    args.compute.start()?;
    let model = models::load(&args.model)?;
    if let Some(path) = &args.coefficients {
        write_coefficients(&model, rows::writer(path, &inputs, args.raw)?)?;
    }
    if let Some(path) = &args.effects {
        write_effects(&model, rows::writer(path, &inputs, args.raw)?)?;
    }
    let table = args
        .data
        .as_ref()
        .map(|path| args.file.load_for(path, &model, Purpose::Score))
        .transpose()?;
    let progress = Progress::new("inspecting", None);
    let scored = table.as_ref().map(|table| model.score(table)).transpose()?;
    scored.iter().for_each(|(_, notices)| models::tell(notices));
    let inspection = Inspection::new(&model);
    drop(progress);
    if let Some(path) = &args.report {
        let review = |table| {
            models::watched("fitting for the report", |observer| {
                Review::new(&model, table, observer)
            })
        };
        let review = table.as_ref().map(review).transpose()?;
        let _progress = Progress::new("drawing the report", None);
        pages::write(path, &inspection.page(review.as_ref()))?;
    }
    let scores = scored.map(|(scores, _)| scores);
    match (to_stdout, args.format.json) {
        (true, _) => Ok(()),
        (_, true) => output::json(&Scored { inspection, scores }),
        _ => {
            let scores = scores.map(|own| {
                format!("\n\nOn the rows of --data\n{}", mtrl_report::scores_text(&own))
            });
            output::line(inspection.text() + &scores.unwrap_or_default())
        }
    }
}

#[derive(serde::Serialize)]
struct Scored<'a> {
    #[serde(flatten)]
    inspection: Inspection<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scores: Option<mtrl_model::Scores>,
}

impl Args {
    /// Refuses outputs that would share a place, and says whether a CSV goes to stdout.
    fn check_outputs(&self, inputs: &[&Path]) -> anyhow::Result<bool> {
        let outputs = [
            ("coefficients", &self.coefficients),
            ("effects", &self.effects),
            ("report", &self.report),
        ];
        let outputs: Vec<_> =
            outputs.iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?))).collect();
        for (k, (flag, path)) in outputs.iter().enumerate() {
            if let Some((other, _)) =
                outputs[..k].iter().find(|other| mtrl_io::is_same_output(other.1, path))
            {
                return Err(usage(format!("--{other} and --{flag} name the same file")));
            }
        }
        self.report.iter().try_for_each(|path| pages::check(path, inputs))?;
        match outputs.iter().find(|(_, path)| *path == Path::new("-")) {
            Some((flag, _)) if self.format.json => {
                Err(usage(format!("--json and `--{flag} -` cannot both have stdout")))
            }
            found => Ok(found.is_some()),
        }
    }
}

/// A multiclass model has a row for each task and class.
fn write_coefficients(model: &Model, mut writer: Writer<'_>) -> anyhow::Result<()> {
    // A model that has none is refused before the header is written.
    model.score_coefficients(None, 0)?;
    let classes = Some(model.classes()).filter(|_| model.n_scores() > 1);
    let leading =
        ["task"].into_iter().chain(classes.as_ref().map(|_| "class")).chain(["intercept"]);
    rows::header(&mut writer, leading.map(String::from).chain(model.feature_names()))?;
    let progress = Progress::new("writing coefficients", Some(model.tasks().len() as u64));
    for (task, name) in model.tasks().iter().enumerate() {
        for score in 0..model.n_scores() {
            let coefficients = model.score_coefficients(Some(task), score)?;
            writer.text(name);
            if let Some(classes) = &classes {
                writer.text(&classes[score]);
            }
            writer.number(coefficients.intercept);
            for weight in coefficients.weights {
                writer.number(weight);
            }
            writer.end_row()?;
        }
        progress.inc(1);
    }
    Ok(writer.finish()?)
}

fn write_effects(model: &Model, mut writer: Writer<'_>) -> anyhow::Result<()> {
    let all = model.group_effects()?;
    let leading = ["task", "feature"].into_iter().chain((model.n_scores() > 1).then_some("class"));
    let trailing = ["group", "deviation", "deviation_sd"].into_iter().filter(|_| model.is_stated());
    rows::header(
        &mut writer,
        leading
            .chain(["estimate", "standard_error", "lower", "upper"])
            .chain(trailing)
            .map(String::from),
    )?;
    let _progress = Progress::new("writing effects", None);
    for GroupEffects { group, feature, class, levels, effects, .. } in all {
        for (name, own) in levels.iter().zip(effects) {
            writer.text(name).text(&feature);
            if let Some(class) = &class {
                writer.text(class);
            }
            writer
                .number(own.estimate)
                .number(own.standard_error)
                .number(own.lower)
                .number(own.upper);
            if let Some([deviation, sd]) = own.deviation {
                writer.text(&group).number(deviation).number(sd);
            }
            writer.end_row()?;
        }
    }
    Ok(writer.finish()?)
}
