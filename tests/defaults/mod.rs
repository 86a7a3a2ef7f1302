//! With no formula and no flag, a result is right or the command says why there is none.

mod advice;
mod cells;
mod effects;
mod new_tasks;
mod predictions;

const MODELS: [&str; 2] = ["--model hierarchical", "--model auto"];
