//! Reads tables as people save them, and writes files so that none is ever left half written.
//!
//! The format is recognised from a file's bytes, and its separator, header row, encoding and
//! decimal mark from its first rows. What is ambiguous is an error that names the place and the
//! setting that settles it; what was left out or assumed is reported as a notice.
//!
//! ```
//! # #[cfg(feature = "csv")] {
//! use mtrl_data::{Column, ColumnKind};
//! use mtrl_io::{ReadOptions, Reader};
//!
//! let saved = "Exam results\r\n\r\nschool;score\r\n007;12,5\r\n7;NA\r\n";
//! let reader = Reader::new(saved.as_bytes(), "exams.csv", &ReadOptions::default())?;
//! assert_eq!(reader.names(), ["school", "score"]);
//! let table = reader.select(&[ColumnKind::Id, ColumnKind::Infer])?.read_all(|_| {})?;
//! assert!(matches!(table.column("score")?, Column::Numbers(score) if score[0] == 12.5));
//! assert_eq!(table.place(1).to_string(), "exams.csv, line 5");
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | none | [`AtomicFile`], [`write_atomically`], [`check_output`], [`check_ending`], [`discard_unfinished`] |
//! | `csv` | `Reader` and `Writer` for delimited text |
//! | `gzip`, `zstd`, `xlsx`, `parquet`, `stata`, `spss` | Those formats |

// Each format uses its own share of the reader's types.
#![cfg_attr(
    not(all(
        feature = "parquet",
        feature = "spss",
        feature = "stata",
        feature = "xlsx",
        feature = "zstd"
    )),
    allow(dead_code, unused)
)]

mod atomic;
mod ending;
#[cfg(feature = "csv")]
mod read;
#[cfg(feature = "csv")]
mod write;

pub use atomic::{
    AtomicFile, WriteError, check_output, discard_unfinished, is_same_output, write_atomically,
};
pub use ending::check_ending;
#[cfg(feature = "csv")]
pub use read::{Chunk, Chunks, Decimal, Progress, ReadError, ReadOptions, Reader, limits};
#[cfg(feature = "csv")]
pub use write::Writer;
