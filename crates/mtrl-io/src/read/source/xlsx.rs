//! Excel workbooks. A sheet is streamed, so only its shared strings are held whole.

use std::fs::File;
use std::io::{BufReader, Read};
use std::sync::mpsc::sync_channel;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use mtrl_data::{Place, Time, find_name};

use super::batches::Batches;
use super::merges::Merges;
use super::typed::{self, decoding};
use super::{Input, unread};
use crate::read::header::{SEARCHED_ROWS, count_numbers, matches};
use crate::read::record::{Cell, Record, Want};
use crate::read::{ReadError, ReadOptions};

type Workbook = Xlsx<BufReader<File>>;

/// The most columns that a sheet can have.
const COLUMNS: usize = 16_384;

const UNCOMPUTED: &str = "the cell holds a formula that was never computed; open the workbook in a \
                          spreadsheet program and save it again";

const EARLY: &str = "a sheet has no dates before 1900, and no times below zero; write them as text";
const FORMAT: &str = "a workbook";

/// Whether the workbook asks to be computed when it is opened. Its writer then saves zero for a formula whose value it was not told.
fn is_uncomputed(file: &File, name: &str) -> Result<bool, ReadError> {
    let mut archive = decoding(name, "a zip archive or a workbook", || zip::ZipArchive::new(file))?;
    let has = |part: &str| archive.index_for_name(part).is_some();
    if has("mimetype") || has("xl/workbook.bin") {
        return Err(unread(
            name,
            if has("mimetype") { "an OpenDocument file" } else { "an .xlsb workbook" },
        ));
    } else if !has("[Content_Types].xml") {
        return Err(unread(name, "a zip archive that is no .xlsx workbook"));
    }
    let settings = archive
        .by_name("xl/workbook.xml")
        .ok()
        .and_then(|own| std::io::read_to_string(own.take(1 << 24)).ok());
    Ok(settings.is_some_and(|text| {
        text.contains("fullCalcOnLoad=\"1\"") || text.contains("fullCalcOnLoad=\"true\"")
    }))
}

pub(super) fn open<'a>(
    file: File,
    name: &str,
    options: &ReadOptions,
) -> Result<Input<'a>, ReadError> {
    let is_uncomputed = is_uncomputed(&file, name)?;
    let mut workbook = decoding(name, FORMAT, || Workbook::new(BufReader::new(file)))?;
    let sheet = choose(&mut workbook, name, options)?;
    let name = match workbook.sheet_names().len() {
        1 => name.to_owned(),
        _ => format!("{name}, sheet `{sheet}`"),
    };
    // The cell reader borrows the workbook, so both live on a thread, which ends when the rows do
    // or when nobody is listening.
    let (sender, batches) = sync_channel(2);
    let (first, own_name) = (options.header_row.unwrap_or(0), name.clone());
    let send_rows = move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let result = decoding(&own_name, FORMAT, || {
            let mut merges = Merges::new(workbook.merge_cells_by_sheet_name(&sheet)?);
            visit(&mut workbook, &sheet, is_uncomputed, |mut record| {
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
        let _ = sender.send(result.map(|()| batch));
    };
    std::thread::Builder::new().spawn(send_rows).map_err(|cause| ReadError::io(&name, cause))?;
    Ok(Input::new(
        Batches::new(move |_: &[Want]| batches.recv().unwrap_or(Ok(Vec::new()))),
        Place::row(name, 0),
    ))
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
        decoding(name, FORMAT, || visit(workbook, &sheet, false, sample))?;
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
    is_uncomputed: bool,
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
        let is_stand_in = is_uncomputed
            && cell.formula.is_some()
            && matches!(cell.value, DataRef::Float(0.0) | DataRef::Int(0));
        push(&mut record, if is_stand_in { &DataRef::Empty } else { &cell.value });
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
        DataRef::DateTime(time) => record.cells.push(match time.as_f64() {
            ..0.0 if time.is_datetime() => Cell::Unreadable(EARLY),
            // Less than a day is a time of day, and the last day that a sheet can show is near 3e6.
            1.0..3e6 if time.is_datetime() => typed::time(time.as_datetime().map(Time::Local)),
            days => typed::time(Time::span(
                (days * 86_400_000.0).round().clamp(-1e20, 1e20) as i128 * 1_000_000,
            )),
        }),
    }
}
