//! Writing tables, and streaming one row out for each row in.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use mtrl_data::{ColumnKind, require_name};
use mtrl_io::{Chunk, Reader, Writer};

use crate::output;
use crate::progress::{self, Progress};
use crate::table::{in_file, show};

/// About how many results are held at a time.
const CHUNK_CELLS: usize = 1 << 18;

#[derive(Debug, Clone, clap::Args)]
pub struct RowFlags {
    /// Where to write the table; .tsv, .parquet, .gz and .zst are honoured [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Input columns to copy, such as row ids
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    keep: Vec<String>,
    /// Do not escape text that a spreadsheet would run as a formula
    #[arg(long)]
    raw: bool,
}

/// Stdout, which shares the terminal with progress bars.
struct Stdout;

impl std::io::Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let mut stdout = std::io::stdout();
        if !stdout.is_terminal() {
            return progress::suspend(|| stdout.write(bytes));
        }
        let text = output::inert(&String::from_utf8_lossy(bytes));
        progress::suspend(|| stdout.write_all(text.as_bytes())).map(|()| bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stdout().flush()
    }
}

/// A writer to `path`, which must be none of `inputs`, or to stdout for `-`.
pub fn writer(path: &Path, inputs: &[&Path], raw: bool) -> anyhow::Result<Writer<'static>> {
    if path == Path::new("-") {
        return Ok(Writer::new(Stdout, "to standard output").raw(raw));
    }
    mtrl_io::check_output(path, inputs)?;
    Ok(Writer::create(path)?.raw(raw))
}

/// Writes a header. A name that is taken gets `input_` in front, since it came from the input.
pub fn header(
    writer: &mut Writer<'_>,
    names: impl IntoIterator<Item = String>,
) -> anyhow::Result<()> {
    let mut taken = HashSet::new();
    for mut name in names {
        while !taken.insert(name.clone()) {
            name.insert_str(0, "input_");
        }
        writer.text(&name);
    }
    Ok(writer.end_row()?)
}

/// A table to read, and the columns to write for each of its rows.
pub struct Job {
    pub reader: Reader<'static>,
    pub kinds: Vec<ColumnKind>,
    /// The input column to write first, as `task`, unless that is among the results.
    pub task: Option<usize>,
    pub results: Vec<String>,
    pub doing: &'static str,
}

impl RowFlags {
    pub fn writer(&self, inputs: &[&Path]) -> anyhow::Result<Writer<'static>> {
        writer(self.output.as_deref().unwrap_or(Path::new("-")), inputs, self.raw)
    }

    /// Writes the task, the results and the kept columns of every row. `compute` works on a chunk,
    /// and `write` adds the results of one of its rows.
    pub fn stream<T>(
        &self,
        job: Job,
        mut writer: Writer<'_>,
        mut compute: impl FnMut(&mtrl_data::Table) -> Result<T, mtrl_model::Error>,
        write: impl Fn(&T, usize, &mut Writer<'_>),
    ) -> anyhow::Result<()> {
        let Job { reader, kinds, task, results, doing } = job;
        let mut copied = Vec::from_iter(task);
        let mut names = Vec::from_iter(task.map(|_| "task".to_owned()));
        let (leading, chunk_rows) = (names.len(), CHUNK_CELLS / results.len().max(1));
        names.extend(results);
        for name in &self.keep {
            let j = require_name(reader.names(), name).map_err(in_file("--keep"))?;
            let is_written =
                copied[leading..].contains(&j) || (Some(j) == task && reader.names()[j] == "task");
            if !is_written {
                copied.push(j);
                names.push(reader.names()[j].clone());
            }
        }
        let name = reader.name().to_owned();
        let mut chunks =
            reader.select_and_keep(&kinds, &copied)?.chunk_rows(chunk_rows).keep_totals();
        let progress = Progress::new(doing, None);
        let mut names = Some(names);
        while let Some(Chunk { table, kept, .. }) = chunks.next_chunk()? {
            chunks.take_notices().into_iter().for_each(output::warn);
            let computed = compute(&table)?;
            // Not before now, so that a table that fails at once leaves stdout empty.
            names.take().map(|names| header(&mut writer, names)).transpose()?;
            let (tasks, kept) = kept.split_at(leading);
            for row in 0..table.n_rows() {
                for column in tasks {
                    writer.text(column.get(row).unwrap_or_default());
                }
                write(&computed, row, &mut writer);
                for column in kept {
                    writer.text(column.get(row).unwrap_or_default());
                }
                writer.end_row()?;
            }
            show(&progress, doing, chunks.progress());
        }
        chunks.take_notices().into_iter().for_each(output::warn);
        if chunks.progress().rows == 0 {
            output::warn(format_args!("{name}: there are no rows below the header"));
        }
        Ok(writer.finish()?)
    }
}
