//! The engine against independent calculations, and on data drawn from known models.

mod dictionary;
mod exact;
mod flexible;
mod likelihoods;
mod rank;
mod support;
