//! What the ending of a file's name promises.

use std::io;
use std::path::Path;

use crate::atomic::WriteError;

/// The endings by which other programs know a format.
const FORMATS: &str = "7z arrow avro br bz2 csv docx dta feather gz h5 htm html ipc json jsonl lz4 lzma mtrl ndjson npy npz ods orc \
    parq parquet pdf pickle pkl png pq rar rda rdata rds sas7bdat sav sqlite svg tar tgz tsv xls xlsb xlsm xlsx xml xz z zip zst zstd";

/// Refuses a name that ends as those of a known format do, unless that ending is among the `written` ones.
pub fn check_ending(path: &Path, written: &[&str]) -> Result<(), WriteError> {
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if written.contains(&&*ending) || FORMATS.split(' ').all(|known| known != ending) {
        return Ok(());
    }
    let cause = format!(
        "this output is not written as .{ending}; end the name in .{}",
        written.join(" or .")
    );
    Err(WriteError::new(path, io::Error::new(io::ErrorKind::InvalidInput, cause)))
}
