//! The native part of the R package: one function, which takes a request and answers it. A model crosses as the bytes of its
//! file, so an R object holds no pointer and survives `saveRDS`.

#![cfg(feature = "r")]

mod request;
mod stated;
mod table;
mod worker;

use savvy::{
    FunctionSexp, ListSexp, OwnedListSexp, OwnedRawSexp, OwnedStringSexp, RawSexp, Sexp, savvy,
};

use crate::request::{Answer, Request};

/// Answers a `request` in JSON about a `model` and some `tables`, with JSON and any new model. `poll` lets R act on an interrupt.
#[savvy]
fn answer(
    request: &str,
    model: RawSexp,
    tables: ListSexp,
    poll: FunctionSexp,
) -> savvy::Result<Sexp> {
    let request: Request = serde_json::from_str(request)?;
    let (model, tables) =
        (model.to_vec(), tables.values_iter().map(table::read).collect::<savvy::Result<Vec<_>>>()?);
    let Answer { json, model } =
        worker::run(&poll, |observer| request.answer(&model, tables, observer))?;
    let mut list = OwnedListSexp::new(2, false)?;
    list.set_value(0, OwnedStringSexp::try_from_scalar(json)?)?;
    list.set_value(1, OwnedRawSexp::try_from_slice(model)?)?;
    list.into()
}
