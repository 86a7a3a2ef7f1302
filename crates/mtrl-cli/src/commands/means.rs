//! `mtrl means`.

use std::path::PathBuf;

use mtrl_model::MeansOptions;

use crate::flags::{Format, assignment};
use crate::{models, output};

/// Give a stated model's marginal means or slopes, and compare them in pairs
///
/// Other categories are averaged over with equal weights, and other numbers are held at their means. The
/// results are on the link's scale, and the p-values are adjusted by Tukey's method.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mtrl means model.json --of temperature --by recipe
  mtrl means model.json --of diet --at time=21
  mtrl means model.json --of diet --slope time")]
pub struct Args {
    /// A model that was fitted with --formula
    model: PathBuf,
    /// The columns whose levels are compared
    #[arg(long, value_name = "A,B", value_delimiter = ',', required_unless_present = "slope")]
    of: Vec<String>,
    /// Compare them within each level of these
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    by: Vec<String>,
    /// Hold a column at a value, or at several such as dose=1,2,4
    #[arg(long, value_name = "X=VALUE", value_parser = assignment)]
    at: Vec<(String, String)>,
    /// Give the slopes of this number in place of the means
    #[arg(long, value_name = "X")]
    slope: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (model, mut options) = (models::load(&args.model)?, MeansOptions::of(args.of));
    (options.by, options.slope) = (args.by, args.slope);
    for (column, values) in args.at {
        let each: Vec<&str> =
            if model.has_name(&values) { vec![&values] } else { values.split(',').collect() };
        options.at.extend(each.into_iter().map(|value| (column.clone(), value.trim().into())));
    }
    let means = model.means(&options)?;
    match args.format.json {
        true => output::json(&means),
        false => output::line(mtrl_report::means_text(&model, &means)),
    }
}
