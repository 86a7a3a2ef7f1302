//! Seeded tables whose true means are known, and the errors of predictions for them.

use mtrl_linalg::Random;

use crate::util::{Csv, Scratch};

/// One drawn row. `cells` are its features, as the file spells them.
#[derive(Clone)]
pub struct Row {
    pub task: usize,
    pub cells: Vec<String>,
    pub target: f64,
    pub truth: f64,
}

impl Row {
    /// A row of numbers, with normal noise of this `deviation`.
    pub fn noisy(task: usize, x: &[f64], truth: f64, deviation: f64, random: &mut Random) -> Self {
        let cells = x.iter().map(f64::to_string).collect();
        Self { task, cells, target: truth + deviation * random.normal(), truth }
    }
}

/// Training rows and test rows.
#[derive(Clone)]
pub struct Study {
    pub training: Vec<Row>,
    pub test: Vec<Row>,
}

impl Study {
    /// `each` training rows and `tests` test rows for each of `tasks` tasks.
    pub fn draw(
        tasks: usize,
        [each, tests]: [usize; 2],
        mut row: impl FnMut(usize) -> Row,
    ) -> Self {
        let [training, test] = [each, tests].map(|count| {
            (0..tasks).flat_map(|task| std::iter::repeat_n(task, count)).map(&mut row).collect()
        });
        Self { training, test }
    }

    pub fn rows(&mut self) -> impl Iterator<Item = &mut Row> {
        self.training.iter_mut().chain(&mut self.test)
    }

    /// A directory with train.csv and test.csv.
    pub fn write(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("train.csv", csv(&self.training));
        scratch.write("test.csv", csv(&self.test));
        scratch
    }

    /// Fits with `flags`, and predicts the test rows with `predict_flags`.
    #[track_caller]
    pub fn fit(&self, flags: &str, predict_flags: &str) -> Outcome<'_> {
        let scratch = self.write();
        let fitted = scratch.run(&format!("fit train.csv -o model.json --json {flags}"));
        let report: serde_json::Value = serde_json::from_str(&fitted.stdout).unwrap();
        assert_eq!(report["converged"], true, "{}", fitted.stderr);
        let predicted = scratch.run(&format!("predict model.json test.csv {predict_flags}"));
        let (predictions, said) =
            (Csv::parse(&predicted.stdout), fitted.stderr + &predicted.stderr);
        Outcome { test: &self.test, scratch, report, predictions, said }
    }
}

/// The columns are task, y, x0, x1 and so on.
pub fn csv(rows: &[Row]) -> String {
    let names: String = (0..rows[0].cells.len()).map(|j| format!(",x{j}")).collect();
    let line = |row: &Row| format!("t{},{},{}\n", row.task, row.target, row.cells.join(","));
    format!("task,y{names}\n") + &rows.iter().map(line).collect::<String>()
}

/// A fit, and its predictions for the test rows.
pub struct Outcome<'a> {
    test: &'a [Row],
    pub scratch: Scratch,
    pub report: serde_json::Value,
    pub predictions: Csv,
    /// What both commands wrote to stderr.
    pub said: String,
}

impl Outcome<'_> {
    /// The predictions' root mean squared distance from the truth.
    pub fn rmse(&self) -> f64 {
        let pairs = self.predictions.numbers("prediction").into_iter().zip(self.test);
        mean(pairs.map(|(prediction, row)| (prediction - row.truth).powi(2))).sqrt()
    }

    /// The share of the `chosen` rows whose targets lie in their intervals.
    pub fn coverage(&self, chosen: impl Fn(&Row) -> bool) -> f64 {
        let [lower, upper] = ["lower", "upper"].map(|name| self.predictions.numbers(name));
        let rows = self.test.iter().enumerate().filter(|(_, row)| chosen(row));
        mean(rows.map(|(i, row)| f64::from((lower[i]..=upper[i]).contains(&row.target))))
    }

    /// The chosen rows' 90% intervals must cover 85% to 95% of them.
    #[track_caller]
    pub fn assert_covers(&self, chosen: impl Fn(&Row) -> bool) {
        let coverage = self.coverage(chosen);
        assert!((0.85..=0.95).contains(&coverage), "the coverage is {coverage}");
    }

    pub fn score(&self, key: &str) -> f64 {
        self.scratch.json("score model.json test.csv")[key].as_f64().unwrap()
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.into_iter().collect();
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn normals(count: usize, deviation: f64, random: &mut Random) -> Vec<f64> {
    (0..count).map(|_| deviation * random.normal()).collect()
}

pub fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

/// A line in one number for each task. `noise` gives a task's standard deviation.
pub fn lines(seed: u64, tasks: usize, each: usize, noise: impl Fn(usize) -> f64) -> Study {
    let random = &mut Random::new(seed, &[]);
    let (intercepts, slopes) = (normals(tasks, 1.0, random), normals(tasks, 0.5, random));
    Study::draw(tasks, [each, 40], |task| {
        let x = random.normal();
        Row::noisy(task, &[x], intercepts[task] + (1.0 + slopes[task]) * x, noise(task), random)
    })
}

/// Tasks whose weights on `dim` numbers vary in two directions around a shared mean.
pub fn related(seed: u64, tasks: usize, each: usize, dim: usize) -> Study {
    let (random, unit) = (&mut Random::new(seed, &[]), (dim as f64).sqrt().recip());
    let [shared, first, second] = [unit; 3].map(|deviation| normals(dim, deviation, random));
    let heads: Vec<Vec<f64>> = (0..tasks).map(|_| normals(3, 0.7, random)).collect();
    Study::draw(tasks, [each, 30], |task| {
        let (x, head) = (normals(dim, 1.0, random), &heads[task]);
        let along = |weights: &[f64]| mtrl_linalg::dot(weights, &x);
        let truth = along(&shared) + head[0] * along(&first) + head[1] * along(&second) + head[2];
        Row::noisy(task, &x, truth, 0.5, random)
    })
}
