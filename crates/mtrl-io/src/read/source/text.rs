//! Delimited text, read through a buffer that holds only a few rows.

use std::io::Read;
use std::sync::Arc;

use encoding_rs::{Encoding, GB18030, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use mtrl_data::Place;

use super::ahead::Ahead;
use super::tokens::{Step, Tokenizer};
use super::{Input, Source, Stream, dialect, unread};
use crate::read::header::too_many_columns;
use crate::read::record::{Record, Want};
use crate::read::{ReadError, ReadOptions, limits};

const BLOCK: usize = 256 << 10;
/// A block that is worth dividing among threads.
const SHARED_BLOCK: usize = 1 << 20;

struct Text<'a> {
    stream: Stream<'a>,
    origin: Place,
    tokenizer: Tokenizer,
    /// Bytes from `start` on are unread. At the end of the stream they end in a line end.
    buffer: Arc<Vec<u8>>,
    start: usize,
    parallel: bool,
    /// Other threads' work on this filling of the buffer.
    ahead: Option<Ahead>,
    ended: bool,
    line: u64,
    /// The encoding that the stream is known to have.
    encoding: Option<&'static Encoding>,
}

pub(super) fn open<'a>(
    stream: Stream<'a>,
    head: &[u8],
    name: &str,
    options: &ReadOptions,
) -> Result<Input<'a>, ReadError> {
    let refuse = |cause: String| ReadError::file(name, cause);
    let given = options.encoding.as_ref().map(|label| {
        dialect::encoding(label).ok_or_else(|| {
            refuse(format!(
                "--encoding `{label}` is unknown; try utf-8, windows-1250, shift_jis or gbk"
            ))
        })
    });
    let given = given.transpose()?;
    dialect::check_is_text(head).map_err(|cause| refuse(cause.into()))?;
    let encoding = match Encoding::for_bom(head) {
        Some((marked, _)) if marked != UTF_8 || given.is_some() => Some(marked),
        _ => dialect::unmarked_utf16(head).or(given),
    };
    // UTF-8 passes through, and each cell is checked as it is read.
    let (converted, mut decoder) =
        (encoding.filter(|own| *own != UTF_8), DecodeReaderBytesBuilder::new());
    decoder.encoding(converted).utf8_passthru(converted.is_none()).strip_bom(true);
    let stream = Box::new(decoder.build(stream));
    let origin = Place::line(name, 0);
    let tokenizer = Tokenizer::new(b',');
    let mut text = Text {
        stream,
        origin: origin.clone(),
        tokenizer,
        buffer: Arc::default(),
        start: 0,
        parallel: options.parallel && Ahead::helpers() > 0,
        ahead: None,
        ended: false,
        line: 1,
        encoding,
    };
    text.fill()?;
    // Excel's way of declaring a separator.
    let declared = match text.unread() {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => Some(*separator),
        _ => None,
    };
    let header_row = options.header_row.unwrap_or(1).max(1 + u64::from(declared.is_some()));
    while text.line < header_row && text.skip_line()? {}
    text.fill_rows()?;
    if let Some(format) = dialect::other_format(text.unread()) {
        return Err(unread(name, format));
    }
    let separator =
        options.separator.or(declared).unwrap_or_else(|| dialect::separator(text.unread()));
    if !separator.is_ascii()
        || separator.is_ascii_alphanumeric()
        || b"\"\r\n.+-".contains(&separator)
    {
        return Err(refuse(format!("`{}` cannot be a separator", separator.escape_ascii())));
    }
    text.tokenizer = Tokenizer::new(separator);
    Ok(Input { separator: Some(separator), ..Input::new(text, origin) })
}

impl Text<'_> {
    fn unread(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Reads a block, or as much again as is unread, so that a long row is rescanned few times.
    fn fill(&mut self) -> Result<(), ReadError> {
        let block = if self.ahead.take().is_some() { SHARED_BLOCK } else { BLOCK };
        let buffer = Arc::make_mut(&mut self.buffer);
        buffer.drain(..self.start);
        self.start = 0;
        let wanted = block.max(buffer.len());
        buffer.reserve(wanted + 1);
        let read = self.stream.by_ref().take(wanted as u64).read_to_end(buffer);
        self.ended = read.map_err(|cause| ReadError::io(self.origin.source(), cause))? < wanted;
        if self.ended && buffer.last().is_some_and(|&b| b != b'\n') {
            buffer.push(b'\n');
        }
        Ok(())
    }

    /// Makes sure that there are a few rows to judge the separator by, however wide they are.
    fn fill_rows(&mut self) -> Result<(), ReadError> {
        while !self.ended
            && self.unread().len() < limits::LINE_BYTES / 2
            && memchr::memchr2_iter(b'\n', b'\r', self.unread()).nth(20).is_none()
        {
            self.fill()?;
        }
        Ok(())
    }

    fn skip_line(&mut self) -> Result<bool, ReadError> {
        loop {
            let unread = self.unread();
            match memchr::memchr2(b'\n', b'\r', unread) {
                Some(at) if unread[at..] != *b"\r" => {
                    self.start += at + 1 + usize::from(unread[at..].starts_with(b"\r\n"));
                    self.line += 1;
                    return Ok(true);
                }
                _ if self.ended => return Ok(false),
                _ => self.extend_row(false)?,
            }
        }
    }

    fn split_row(&mut self, record: &mut Record, wants: &[Want]) -> Step {
        // Until the columns are chosen, only a few rows are read.
        if self.parallel && !wants.is_empty() {
            let start = || Ahead::new(&self.buffer, self.start, self.tokenizer.separator(), wants);
            if let Some(step) = self.ahead.get_or_insert_with(start).row(self.start, record) {
                return step;
            }
        }
        self.tokenizer.row(&self.buffer[self.start..], wants, record)
    }

    fn extend_row(&mut self, in_quotes: bool) -> Result<(), ReadError> {
        if !self.ended && self.unread().len() <= limits::LINE_BYTES {
            return self.fill();
        }
        Err(match in_quotes {
            true => self
                .refuse("a double quote opens a cell and is never closed; close it or remove it"),
            false => self.too_long(),
        })
    }

    /// Whether the `row` that was just read is no text in its `encoding`. A decoder puts U+FFFD in place of what it cannot read,
    /// but the encodings of all Unicode can hold that character themselves.
    fn is_garbled(&self, row: &[u8], encoding: &'static Encoding) -> bool {
        let is_unicode = encoding.output_encoding() == UTF_8 || encoding == GB18030;
        self.tokenizer.legacy_line.is_some()
            || (!is_unicode && memchr::memmem::find(row, "\u{fffd}".as_bytes()).is_some())
    }

    fn too_long(&self) -> ReadError {
        self.refuse(format!(
            "this line is longer than {} MiB, which is the limit; each row goes on a line of its own",
            limits::LINE_BYTES >> 20
        ))
    }

    fn refuse(&self, cause: impl ToString) -> ReadError {
        ReadError::row(self.origin.at(self.line), cause)
    }
}

impl Source for Text<'_> {
    fn next(&mut self, record: &mut Record, wants: &[Want]) -> Result<bool, ReadError> {
        while !(self.ended && self.unread().is_empty()) {
            record.clear(self.line);
            match self.split_row(record, wants) {
                Step::Unfinished { in_quotes } => self.extend_row(in_quotes)?,
                Step::TooManyCells => return Err(self.refuse(too_many_columns())),
                Step::Row { bytes, .. } if bytes > limits::LINE_BYTES => {
                    return Err(self.too_long());
                }
                Step::Row { bytes, lines } => {
                    if let Some(encoding) = self.encoding
                        && self.is_garbled(&self.unread()[..bytes], encoding)
                    {
                        let name = encoding.name();
                        return Err(
                            self.refuse(format!("this is not valid {name} text; check --encoding"))
                        );
                    }
                    self.start += bytes;
                    self.line += lines;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn notice(&self) -> Option<String> {
        let place = self.origin.at(self.tokenizer.legacy_line?);
        Some(format!(
            "{place}: read text that is not UTF-8 as Windows-1252 (--encoding names another)"
        ))
    }
}
