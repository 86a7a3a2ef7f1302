//! A small table with a known answer, and ways to rearrange it.

use crate::util::{Csv, Scratch};

/// Settings that leave nothing to tune.
pub const FIXED: &str =
    "--model shared-offset --penalty 0.0001 --shared-penalty 0.0001 --intercept-penalty 0.0001";

/// Sixty rows of tasks `a`, `b` and `c`, where y = s·x1 − x2 + 2·[colour is red] for s = 1, 2, 3.
pub fn sample() -> Csv {
    let row = |i: usize| {
        let (x1, x2) = ((i * 7 % 23) as f64 / 4.0 - 2.5, (i * 5 % 17) as f64 / 8.0);
        let colour = ["red", "green", "blue", "green"][i % 4];
        let y = (i % 3 + 1) as f64 * x1 - x2 + if colour == "red" { 2.0 } else { 0.0 };
        vec![
            ["a", "b", "c"][i % 3].into(),
            y.to_string(),
            x1.to_string(),
            x2.to_string(),
            colour.into(),
        ]
    };
    let header = ["task", "y", "x1", "x2", "colour"].map(String::from).into();
    Csv { header, rows: (0..60).map(row).collect() }
}

/// The sample with y replaced by the second label where it is above one, and the first elsewhere.
pub fn labelled(labels: [&str; 2]) -> Csv {
    sample().change("y", |_, y| labels[usize::from(y.parse::<f64>().unwrap() > 1.0)].into())
}

impl Csv {
    /// Replaces each cell of a column, given its row and text.
    pub fn change(mut self, name: &str, change: impl Fn(usize, &str) -> String) -> Self {
        let j = self.header.iter().position(|column| column == name).unwrap();
        self.rows.iter_mut().enumerate().for_each(|(i, row)| row[j] = change(i, &row[j]));
        self
    }

    pub fn set(self, name: &str, row: usize, cell: &str) -> Self {
        self.change(name, |i, old| if i == row { cell } else { old }.into())
    }

    pub fn add(mut self, name: &str, cell: impl Fn(usize) -> String) -> Self {
        self.header.push(name.into());
        self.rows.iter_mut().enumerate().for_each(|(i, row)| row.push(cell(i)));
        self
    }

    pub fn only(&self, names: &[&str]) -> Self {
        let empty = Self { header: Vec::new(), rows: vec![Vec::new(); self.rows.len()] };
        names.iter().fold(empty, |table, name| {
            let cells = self.column(name);
            table.add(name, |i| cells[i].into())
        })
    }

    pub fn pick(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self {
            header: self.header.clone(),
            rows: rows.into_iter().map(|i| self.rows[i].clone()).collect(),
        }
    }

    /// The cells joined by commas, with no quoting.
    pub fn text(&self) -> String {
        [&self.header].into_iter().chain(&self.rows).map(|row| row.join(",") + "\n").collect()
    }
}

impl Scratch {
    /// A directory with `table` in `train.csv` and a model of it in `model`.
    #[track_caller]
    pub fn fitted(table: &Csv) -> Self {
        let scratch = Self::new();
        scratch.write("train.csv", table.text());
        scratch.run(&format!("fit train.csv -o model {FIXED}"));
        scratch
    }

    /// The predictions of `model` for `table`, and what was said on stderr.
    #[track_caller]
    pub fn predict(&self, table: &Csv) -> (Csv, String) {
        self.write("asked.csv", table.text());
        let printed = self.run("predict model asked.csv");
        (Csv::parse(&printed.stdout), printed.stderr)
    }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
    }
}
