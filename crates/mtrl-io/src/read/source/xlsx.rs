//! Excel workbooks. A sheet is streamed, so only its shared strings are held whole.

use std::fs::File;
use std::io::BufReader;
use std::sync::mpsc::{Receiver, sync_channel};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use mtrl_data::{Place, find_name};

use super::merges::Merges;
use super::{Input, Source, contained, date};
use crate::read::header::{SEARCHED_ROWS, count_numbers, matches};
use crate::read::record::{Cell, Record, Want};
use crate::read::{ReadError, ReadOptions};

type Workbook = Xlsx<BufReader<File>>;

/// The most columns that a sheet can have.
const COLUMNS: usize = 16_384;

const UNCOMPUTED: &str = "the cell holds a formula that was never computed; open the workbook in a \
                          spreadsheet program and save it again";

struct Sheet {
    name: String,
    /// Batches of rows, ending in an empty one.
    batches: Receiver<Result<Vec<Record>, String>>,
    batch: std::vec::IntoIter<Record>,
    ended: bool,
}

fn damaged(name: &str, cause: &str) -> ReadError {
    let cause =
        format!("it is a damaged workbook, or a zip archive that is no .xlsx file ({cause})");
    ReadError::file(name, cause)
}

pub(super) fn open<'a>(
    file: File,
    name: &str,
    options: &ReadOptions,
) -> Result<Input<'a>, ReadError> {
    let mut workbook =
        contained(|| Workbook::new(BufReader::new(file))).map_err(|c| damaged(name, &c))?;
    let sheet = choose(&mut workbook, name, options)?;
    let name = match workbook.sheet_names().len() {
        1 => name.to_owned(),
        _ => format!("{name}, sheet `{sheet}`"),
    };
    // The cell reader borrows the workbook, so both live on a thread, which ends when the rows do
    // or when nobody is listening.
    let (sender, batches) = sync_channel(2);
    let first = options.header_row.unwrap_or(0);
    let send_rows = move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let result = contained(|| {
            let mut merges = Merges::new(workbook.merge_cells_by_sheet_name(&sheet)?);
            visit(&mut workbook, &sheet, |mut record| {
                merges.fill(&mut record);
                bytes += record.size();
                batch.extend((record.number >= first).then_some(record));
                if bytes < 1 << 18 || batch.is_empty() {
                    return true;
                }
                bytes = 0;
                sender.send(Ok(std::mem::take(&mut batch))).is_ok()
            })
        });
        let _ = sender.send(result.map(|()| batch)).and_then(|()| sender.send(Ok(Vec::new())));
    };
    std::thread::Builder::new().spawn(send_rows).map_err(|cause| ReadError::io(&name, cause))?;
    let origin = Place::row(name.as_str(), 0);
    Ok(Input::new(Sheet { name, batches, batch: Vec::new().into_iter(), ended: false }, origin))
}

/// The sheet that was asked for, or else the only one that looks like the table.
fn choose(workbook: &mut Workbook, name: &str, options: &ReadOptions) -> Result<String, ReadError> {
    let list = |sheets: &[String]| format!("`{}`", sheets.join("`, `"));
    if let Some(wanted) = &options.sheet {
        let sheets = workbook.sheet_names();
        let index = find_name(&sheets, wanted).ok().flatten();
        let index = index.or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1));
        return index.and_then(|index| sheets.get(index).cloned()).ok_or_else(|| {
            ReadError::file(
                name,
                format!("there is no sheet `{wanted}`; the sheets are {}", list(&sheets)),
            )
        });
    }
    let sheets: Vec<String> = (workbook.sheets_metadata().iter())
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect();
    let (mut best, mut leaders) = ((0, false, false), Vec::new());
    for sheet in sheets {
        let mut rows = Vec::new();
        let sample = |record| {
            rows.push(record);
            rows.len() < SEARCHED_ROWS
        };
        contained(|| visit(workbook, &sheet, sample)).map_err(|cause| damaged(name, &cause))?;
        let names = matches(&rows, &options.expected).into_iter().max().unwrap_or(0);
        let has_data =
            rows.iter().filter(|row| row.cells.len() > 1 && count_numbers(row) > 0).count() > 1;
        let score = (names, has_data, !rows.is_empty());
        if score > best {
            (best, leaders) = (score, vec![sheet]);
        } else if score == best && !rows.is_empty() {
            leaders.push(sheet);
        }
    }
    match &leaders[..] {
        [] => Err(ReadError::file(name, "it is empty: no visible sheet has any cells")),
        [sheet] => Ok(sheet.clone()),
        _ => {
            let cause = format!(
                "the table could be on any of the sheets {}; choose with --sheet",
                list(&leaders)
            );
            Err(ReadError::file(name, cause))
        }
    }
}

/// Passes each row that has cells to `accept`, for as long as that returns true.
fn visit(
    workbook: &mut Workbook,
    sheet: &str,
    mut accept: impl FnMut(Record) -> bool,
) -> Result<(), XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let mut record = Record::default();
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        let (number, column) = (u64::from(cell.pos.0) + 1, cell.pos.1 as usize);
        if cell.value == DataRef::Empty && cell.formula.is_none() {
            continue;
        }
        if number != record.number {
            if !record.is_blank() && !accept(std::mem::take(&mut record)) {
                return Ok(());
            }
            record.clear(number);
        }
        if !(record.cells.len()..COLUMNS).contains(&column) {
            return Err(XlsxError::Unexpected("a cell is out of place"));
        }
        record.cells.resize(column, Cell::Blank);
        push(&mut record, &cell.value);
    }
    if !record.is_blank() {
        accept(record);
    }
    Ok(())
}

fn push(record: &mut Record, value: &DataRef<'_>) {
    match value {
        // A formula that gives an empty text has that text as its value.
        DataRef::Empty => record.cells.push(Cell::Unreadable(UNCOMPUTED)),
        DataRef::Int(value) => record.cells.push(Cell::Integer(*value)),
        DataRef::Float(value) => record.cells.push(Cell::Number(*value)),
        DataRef::Bool(value) => record.push_text(if *value { "TRUE" } else { "FALSE" }),
        DataRef::SharedString(text) => record.push_text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            record.push_text(text);
        }
        DataRef::Error(error) => record.push_text(&error.to_string()),
        DataRef::DateTime(time) => {
            // Less than a day is a time of day, and the last day that a sheet can show is near 3e6.
            let is_date = time.is_datetime() && (1.0..3e6).contains(&time.as_f64());
            match is_date.then(|| time.as_datetime()).flatten() {
                Some(moment) => record.push_text(&date::iso(moment)),
                None => record.cells.push(Cell::Days(time.as_f64())),
            }
        }
    }
}

impl Source for Sheet {
    fn next(&mut self, record: &mut Record, _: &[Want]) -> Result<bool, ReadError> {
        if self.batch.len() == 0 && !self.ended {
            let batch = self.batches.recv().unwrap_or_else(|_| Err("reading stopped".into()));
            self.batch = batch.map_err(|cause| damaged(&self.name, &cause))?.into_iter();
            self.ended = self.batch.len() == 0;
        }
        Ok(self.batch.next().map(|next| *record = next).is_some())
    }
}
