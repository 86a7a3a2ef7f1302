//! Flags that say how to read a table, and the reading itself.

use std::path::Path;

use crate::headings;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;
use mtrl_data::{ColumnKind, Table, find_name};
use mtrl_io::{Decimal, ReadOptions, Reader};
use mtrl_model::{Error, Model, Purpose, Roles, Settings};

use crate::output;
use crate::progress::Progress;

/// Everything needed to read a training table.
#[derive(Debug, Clone, clap::Args)]
pub struct TableFlags {
    #[command(flatten)]
    pub columns: ColumnFlags,
    #[command(flatten)]
    pub file: FileFlags,
}

impl TableFlags {
    /// Refuses, before the table is read, flags that do not go with each other or with `settings`.
    pub fn check(&self, settings: &Settings) -> anyhow::Result<()> {
        Ok(settings.validate_with(&self.columns.roles()).map(drop)?)
    }

    /// Reads the columns that the flags give a role, and returns those roles.
    pub fn load(&self, path: &Path) -> anyhow::Result<(Table, Roles)> {
        let roles = self.columns.roles().missing(&self.file.missing);
        roles.validate().map_err(Error::Table)?;
        let reader = self.file.open(path, roles.expected())?;
        let mut kinds = roles
            .column_kinds(reader.names())
            .map_err(Error::Table)
            .map_err(in_file(reader.name()))?;
        skip_index(&reader, &roles, &mut kinds);
        Ok((read_all(reader, &kinds)?, roles))
    }
}

/// Leaves out the columns of a data frame's index that would be features only by default.
fn skip_index(reader: &Reader<'_>, roles: &Roles, kinds: &mut [ColumnKind]) {
    let time = roles.time.as_ref().and_then(|name| find_name(reader.names(), name).ok().flatten());
    for (j, name) in reader.names().iter().enumerate() {
        let is_default =
            roles.formula.is_none() && roles.features.is_empty() && kinds[j] == ColumnKind::Infer;
        if is_default && Some(j) != time && reader.index_names().contains(name) {
            kinds[j] = ColumnKind::Skip;
            output::warn(format_args!(
                "{}: left out `{name}`, which is the data frame's index (--features can name it)",
                reader.name()
            ));
        }
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Columns")]
pub struct ColumnFlags {
    /// The column that names each row's task [default: task, or a formula's first grouping]
    #[arg(long, value_name = "COL")]
    task: Option<String>,
    /// The column to predict
    #[arg(long, value_name = "COL", default_value = "y")]
    target: String,
    /// A wide table: each of these columns is a task, and blank cells are unlabelled
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with_all = ["task", "target"])]
    targets: Vec<String>,
    /// The features; A:B is an interaction [default: every other column]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    features: Vec<String>,
    /// Columns that are not features
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Numeric codes that are categories; text columns are categories anyway
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// Columns in which a value such as -999 is real, and no code for "missing"
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    literal: Vec<String>,
    /// Count every row, even those that look like copies of others
    #[arg(long)]
    keep_repeats: bool,
    /// The model as lme4 writes it, such as 'y ~ x * a + (1 + x | g)'; it is fitted as stated
    #[arg(long, value_name = "FORMULA", conflicts_with_all = ["target", "targets", "features"], help_heading = headings::STATED)]
    formula: Option<String>,
    /// Beside --formula, the model of extra zeros, such as '~ x + (1 | g)'; implies --zeros
    #[arg(long, value_name = "FORMULA", help_heading = headings::STATED)]
    zeros_formula: Option<String>,
    /// The level that a category's others are given against [default: its first]
    #[arg(long, value_name = "COL=LEVEL", value_parser = crate::flags::assignment, help_heading = headings::STATED)]
    reference: Vec<(String, String)>,
    /// How many rows each row stands for
    #[arg(long, value_name = "COL", help_heading = headings::STATED)]
    frequency: Option<String>,
    /// Row weights, such as precisions; for counts of rows use --frequency
    #[arg(long, value_name = "COL")]
    weight: Option<String>,
    /// The positive class [default: the one that sorts last]
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true, help_heading = headings::TARGET)]
    positive: Option<String>,
    /// What each count or amount was summed over; implies --loss negative-binomial
    #[arg(long, value_name = "COL", help_heading = headings::TARGET)]
    exposure: Option<String>,
    /// The trials that each row's successes are out of; implies --loss binomial
    #[arg(long, value_name = "COL", help_heading = headings::TARGET)]
    trials: Option<String>,
    /// The target's classes, lowest first; implies --loss ordinal
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', allow_hyphen_values = true, help_heading = headings::TARGET)]
    order: Vec<String>,
    /// Numbers or dates; validation holds out each task's latest rows
    #[arg(long, value_name = "COL", conflicts_with = "group", help_heading = headings::TIME)]
    time: Option<String>,
    /// Validation keeps together the rows that agree in this column
    #[arg(long, value_name = "COL", help_heading = headings::TIME)]
    group: Option<String>,
}

impl ColumnFlags {
    pub fn roles(&self) -> Roles {
        let mut roles = Roles::new()
            .target(&self.target)
            .targets(&self.targets)
            .features(&self.features)
            .ignore(&self.ignore)
            .categorical(&self.categorical)
            .literal(&self.literal)
            .keep_repeats(self.keep_repeats)
            .order(self.order.iter().map(|class| mtrl_data::tidy(class)));
        if let Some(formula) = &self.formula {
            roles = roles.formula(formula);
        }
        roles.task = self.task.clone().unwrap_or(roles.task);
        roles.reference = self.reference.iter().cloned().collect();
        roles.zeros_formula = self.zeros_formula.clone();
        roles.frequency = self.frequency.clone();
        roles.exposure = self.exposure.clone();
        roles.trials = self.trials.clone();
        roles.weight = self.weight.clone();
        roles.positive = self.positive.clone();
        roles.time = self.time.clone();
        roles.group = self.group.clone();
        roles
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "File format (worked out from the file unless given)")]
pub struct FileFlags {
    /// The character between cells, or `tab` or `space`
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", value_parser = decimal())]
    decimal: Option<Decimal>,
    /// The text encoding, such as windows-1251 or shift_jis
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The line or spreadsheet row that holds the column names
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    header_row: Option<u64>,
    /// The sheet of a workbook, by name or number
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// More spellings of a missing cell, such as -999; a model remembers them
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !byte.is_ascii_alphanumeric() => Ok(byte),
        _ => Err("expected one punctuation mark, `tab` or `space`"),
    }
}

fn decimal() -> impl TypedValueParser<Value = Decimal> {
    let named = |name, mark| clap::builder::PossibleValue::new(name).alias(mark);
    PossibleValuesParser::new([named("point", "."), named("comma", ",")])
        .map(|name| if matches!(&*name, "point" | ".") { Decimal::Point } else { Decimal::Comma })
}

impl FileFlags {
    /// Reads the header of a table that should have the `expected` columns.
    pub fn open(&self, path: &Path, expected: Vec<String>) -> anyhow::Result<Reader<'static>> {
        let mut options = ReadOptions::default();
        options.separator = self.separator;
        options.decimal = self.decimal;
        options.encoding = self.encoding.clone();
        options.header_row = self.header_row;
        options.sheet = self.sheet.clone();
        options.missing = self.missing.clone();
        options.expected = expected;
        options.parallel = true;
        options.max_memory = Some(mtrl_model::limits::memory());
        let _progress = Progress::new(format!("opening {}", path.display()), None);
        Ok(Reader::open(path, &options)?)
    }

    /// Reads the header of a table that `model` is to be applied to, and says how to read its columns.
    pub fn open_for(
        &self,
        path: &Path,
        model: &Model,
        purpose: Purpose<'_>,
    ) -> anyhow::Result<(Reader<'static>, Vec<ColumnKind>)> {
        let features = model.feature_columns().into_iter().map(|own| own.0);
        let (roles, mut flags) = (model.roles(), self.clone());
        flags.missing.extend_from_slice(&roles.missing);
        let reader = flags.open(path, roles.expected().into_iter().chain(features).collect())?;
        let kinds = model.column_kinds(reader.names(), purpose).map_err(in_file(reader.name()))?;
        Ok((reader, kinds))
    }

    /// Reads the whole of a table that `model` is to be applied to.
    pub fn load_for(
        &self,
        path: &Path,
        model: &Model,
        purpose: Purpose<'_>,
    ) -> anyhow::Result<Table> {
        let (reader, kinds) = self.open_for(path, model, purpose)?;
        read_all(reader, &kinds)
    }
}

/// Puts a file's name in front of an error about its columns.
pub fn in_file<E: Into<anyhow::Error>>(name: &str) -> impl FnOnce(E) -> anyhow::Error {
    move |error| error.into().context(name.to_owned())
}

pub fn read_all(reader: Reader<'_>, kinds: &[ColumnKind]) -> anyhow::Result<Table> {
    let name = reader.name().to_owned();
    let progress = Progress::new(format!("reading {name}"), None);
    let mut chunks = reader.select(kinds)?;
    let table = chunks.read_all(|read| show(&progress, "reading", read));
    chunks.take_notices().into_iter().for_each(output::warn);
    let table = table?;
    anyhow::ensure!(table.n_rows() > 0, "{name}: there are no rows below the header");
    Ok(table)
}

/// Shows how much of a table has been read.
pub fn show(bar: &ProgressBar, doing: &str, read: mtrl_io::Progress) {
    bar.set_message(format!("{doing}: {} rows", read.rows));
    if let Some(fraction) = read.fraction {
        bar.set_length(1000);
        bar.set_position((fraction * 1000.0) as u64);
    }
}
