//! Splitting rows into cells on other threads, ahead of the reader.
//!
//! A worker guesses that a row starts after a line end, which is wrong inside quotes. But a row's
//! cells depend only on the bytes from its start, so the reader takes a row that starts where it
//! stands, and splits any other itself. Errors and notices are all left to it.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::tokens::{Step, Tokenizer};
use crate::read::record::{Record, Records, Want};

/// About how many bytes a thread takes at a time.
const PIECE: usize = 32 << 10;
/// More threads than this would only wait for the reader.
const MOST_HELPERS: usize = 3;

/// The work on one filling of the reader's buffer.
pub(super) struct Ahead {
    job: Arc<Job>,
    /// For the pieces that the reader splits. One is slow to make.
    tokenizer: Tokenizer,
    /// The reader's piece, and its next row there.
    piece: usize,
    row: usize,
}

struct Job {
    buffer: Arc<Vec<u8>>,
    wants: Vec<Want>,
    pieces: Vec<(Range<usize>, OnceLock<Piece>)>,
    claimed: AtomicUsize,
}

#[derive(Default)]
struct Piece {
    records: Records,
    /// Each record's bytes and number of lines.
    spans: Vec<(Range<usize>, u64)>,
}

impl Ahead {
    /// The threads that can work beside the reader.
    pub fn helpers() -> usize {
        (rayon::current_num_threads() - 1).min(MOST_HELPERS)
    }

    /// Starts on `buffer` from `start` on.
    pub fn new(buffer: &Arc<Vec<u8>>, mut start: usize, separator: u8, wants: &[Want]) -> Self {
        let mut pieces = Vec::new();
        while start < buffer.len() {
            let least = buffer.len().min(start + PIECE);
            let end =
                memchr::memchr(b'\n', &buffer[least..]).map_or(buffer.len(), |at| least + at + 1);
            pieces.push((start..end, OnceLock::new()));
            start = end;
        }
        let (buffer, wants, claimed) = (buffer.clone(), wants.to_vec(), AtomicUsize::new(0));
        let job = Arc::new(Job { buffer, wants, pieces, claimed });
        for _ in 0..Self::helpers() {
            // A helper that starts late must not keep the buffer alive.
            let job = Arc::downgrade(&job);
            rayon::spawn(move || {
                let mut tokenizer = Tokenizer::new(separator);
                while job.upgrade().is_some_and(|job| job.split_one(&mut tokenizer)) {}
            });
        }
        Self { job, tokenizer: Tokenizer::new(separator), piece: 0, row: 0 }
    }

    /// Fills the cleared `record` with the row that starts at `at`, if it has been split.
    pub fn row(&mut self, at: usize, record: &mut Record) -> Option<Step> {
        while self.job.pieces.get(self.piece)?.0.end <= at {
            (self.piece, self.row) = (self.piece + 1, 0);
        }
        let piece = &self.job.pieces[self.piece].1;
        // The reader helps too, so it never waits for a thread that has not started.
        while piece.get().is_none() && self.job.split_one(&mut self.tokenizer) {}
        let Piece { records, spans } = piece.wait();
        while spans.get(self.row)?.0.start < at {
            self.row += 1;
        }
        let (span, lines) = spans.get(self.row).filter(|(span, _)| span.start == at)?;
        records.copy(self.row, record);
        Some(Step::Row { bytes: span.len(), lines: *lines })
    }
}

impl Job {
    /// Splits the next piece, up to its first row that is at all unusual. False if none is left.
    fn split_one(&self, tokenizer: &mut Tokenizer) -> bool {
        let next = self.pieces.get(self.claimed.fetch_add(1, Ordering::Relaxed));
        let Some((Range { start, end }, slot)) = next else { return false };
        let (mut at, mut piece) = (*start, Piece::default());
        let mut record = Record::default();
        tokenizer.legacy_line = None;
        while let Step::Row { bytes, lines } =
            tokenizer.row(&self.buffer[at..*end], &self.wants, &mut record)
            && tokenizer.legacy_line.is_none()
            && record.fault.is_none()
        {
            piece.records.push(&record);
            piece.spans.push((at..at + bytes, lines));
            record.clear(0);
            at += bytes;
        }
        slot.set(piece).is_ok()
    }
}
