//! `--formula`, `mtrl means` and `mtrl compare`.

mod findings;
mod identities;
mod references;
mod table;
