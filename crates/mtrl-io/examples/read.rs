//! Reads a whole table and prints its size and how long that took.
//!
//! `cargo run --release -p mtrl-io --example read -- FILE`

use std::time::Instant;

use mtrl_data::ColumnKind;
use mtrl_io::{ReadOptions, Reader};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a file")?;
    let start = Instant::now();
    let reader = Reader::open(path, &ReadOptions::default())?;
    let kinds = vec![ColumnKind::Infer; reader.names().len()];
    let table = reader.select(&kinds)?.read_all(|_| {})?;
    let seconds = start.elapsed().as_secs_f64();
    println!("{} rows, {} columns, {seconds:.3} s", table.n_rows(), kinds.len());
    Ok(())
}
