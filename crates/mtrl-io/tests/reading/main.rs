//! Reading tables through the public interface.

mod binary;
mod damage;
mod refusals;
mod spellings;
mod threads;

use mtrl_data::{Column, ColumnKind, Table};
use mtrl_io::{Chunks, ReadError, ReadOptions, Reader};

/// Starts reading with `task` as ids, `y` as the target and the rest inferred.
fn start<'a>(bytes: &'a [u8], options: &ReadOptions) -> Result<Chunks<'a>, ReadError> {
    let reader = Reader::new(bytes, "t", options)?;
    let kind = |name: &String| match name.as_str() {
        "task" => ColumnKind::Id,
        "y" => ColumnKind::Target,
        "skip" => ColumnKind::Skip,
        _ => ColumnKind::Infer,
    };
    let kinds: Vec<_> = reader.names().iter().map(kind).collect();
    reader.select(&kinds)
}

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<(Table, String), String> {
    let mut chunks = start(bytes.as_ref(), options).map_err(|error| error.to_string())?;
    let table = chunks.read_all(|_| {}).map_err(|error| error.to_string())?;
    Ok((table, chunks.take_notices().join("\n")))
}

fn read(bytes: impl AsRef<[u8]>) -> Result<(Table, String), String> {
    read_with(bytes, &ReadOptions::default())
}

fn options(set: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    set(&mut options);
    options
}

/// One line for each column, with text in quotes and `_` for a missing cell.
fn show(table: &Table) -> String {
    let line = |(name, column): (&String, &Column)| {
        let cell = |row| match column {
            _ if column.is_missing(row) => "_".to_owned(),
            Column::Numbers(values) => values[row].to_string(),
            Column::Times(times) => times[row].unwrap().to_string(),
            Column::Text(labels) => format!("{:?}", labels.get(row).unwrap()),
        };
        format!("{name}: {}", (0..column.len()).map(cell).collect::<Vec<_>>().join(" "))
    };
    table.names().iter().zip(table.columns()).map(line).collect::<Vec<_>>().join("\n")
}

const CLEAN: &str = "task,y,x,drink\n007,1.5,-2,café\n7,0.25,1234.5,tea\nNA,3,,tea\n";
const SHOWN: &str = r#"task: "007" "7" "NA"
y: 1.5 0.25 3
x: -2 1234.5 _
drink: "café" "tea" "tea""#;
