//! Small tables, and short ways to fit them.

use mtrl_linalg::Random;
use mtrl_model::{Column, Error, Family, Fitted, Model, PredictOptions, Roles, Settings, Table};

/// A table from rows of comma-separated cells. A column is text if any cell is not a number, or
/// if it is called `task`.
pub fn table(text: &str) -> Table {
    let rows: Vec<Vec<&str>> =
        text.split_whitespace().map(|row| row.split(',').collect()).collect();
    let column = |j: usize| {
        let cells = || rows[1..].iter().map(|row| Some(row[j]).filter(|cell| !cell.is_empty()));
        match cells().map(|cell| cell.map_or(Ok(f64::NAN), str::parse)).collect() {
            Ok(numbers) if rows[0][j] != "task" => Column::Numbers(numbers),
            _ => Column::Text(cells().collect()),
        }
    };
    Table::new((0..rows[0].len()).map(|j| (rows[0][j], column(j)))).unwrap()
}

pub fn text<S: AsRef<str>>(cells: impl IntoIterator<Item = S>) -> Column {
    Column::Text(cells.into_iter().map(Some).collect())
}

/// Twelve rows for each task, with columns `task`, `y`, `x1`, `x2` and `colour`.
pub fn shops(tasks: std::ops::Range<u64>, seed: u64) -> Table {
    let mut lines = String::from("task,y,x1,x2,colour");
    for t in tasks {
        let (own, mut random) = (Random::new(7, &[t]).normal(), Random::new(seed, &[t]));
        for i in 0..12 {
            let (x1, x2) = (random.normal(), 10.0 + 3.0 * random.normal());
            let y = own + (2.0 + own) * x1 - 0.3 * x2 + (i % 3) as f64 + 0.2 * random.normal();
            lines += &format!(" t{t},{y},{x1},{x2},{}", ["red", "green", "blue"][i % 3]);
        }
    }
    table(&lines)
}

/// `table` with the column `name` replaced, or added at the end.
pub fn with(table: &Table, name: &str, column: Column) -> Table {
    let (mut columns, _) = table.clone().into_parts();
    match columns.iter_mut().find(|own| own.0 == name) {
        Some(own) => own.1 = column,
        None => columns.push((name.into(), column)),
    }
    Table::new(columns).unwrap()
}

pub fn only(table: &Table, names: &[&str]) -> Table {
    Table::new(names.iter().map(|name| (*name, table.column(name).unwrap().clone()))).unwrap()
}

pub fn numbers(table: &Table, name: &str) -> Vec<f64> {
    match table.column(name).unwrap() {
        Column::Times(_) => unreachable!("the tests draw no times"),
        Column::Numbers(values) => values.clone(),
        Column::Text(_) => panic!("{name} is text"),
    }
}

pub fn mapped(table: &Table, name: &str, map: impl Fn(f64) -> f64) -> Table {
    with(table, name, Column::Numbers(numbers(table, name).into_iter().map(map).collect()))
}

/// `table` with `y` cut into two classes.
pub fn classes(table: &Table, labels: [&str; 2]) -> Table {
    let cells = numbers(table, "y").into_iter().map(|y| labels[usize::from(y > -2.0)]);
    let column = match cells.clone().map(str::parse).collect() {
        Ok(values) => Column::Numbers(values),
        Err(_) => text(cells),
    };
    with(table, "y", column)
}

pub fn shuffled(table: &Table, seed: u64) -> Table {
    let mut rows: Vec<usize> = (0..table.n_rows()).collect();
    Random::new(seed, &[]).shuffle(&mut rows);
    table.select(&rows)
}

/// A convex model with nothing left to tune.
pub fn fixed() -> Settings {
    let settings = Settings::new(Family::SharedOffset).penalty(0.05).shared_penalty(0.001);
    settings.intercept_penalty(0.05).tolerance(1e-12)
}

pub fn try_fit(table: &Table, roles: &Roles) -> Result<Fitted, Error> {
    Model::fit(table.clone(), roles, &fixed(), None)
}

pub fn fit(table: &Table) -> Model {
    try_fit(table, &Roles::new()).unwrap().model
}

pub fn predict(model: &Model, table: &Table) -> Vec<f64> {
    model.predict(table, &PredictOptions::new()).unwrap().0.scores
}

pub fn json(model: &Model) -> String {
    let mut bytes = Vec::new();
    model.write_json(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        assert!((a - b).abs() <= tolerance, "{a} is not within {tolerance} of {b}");
    }
}

/// Checks that `result` is an error whose message has all of `words`, and returns it.
#[track_caller]
pub fn refused<T>(result: Result<T, Error>, words: &[&str]) -> Error {
    let Err(error) = result else { panic!("expected an error about {words:?}") };
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
    error
}
